/* The rings that files wait in. A thread always submits to the same one.
 *
 * Other threads post records to an inbox. A ring's thread never has more in flight than the ring
 * has entries, so the completion queue cannot overflow; the rest wait in the inbox. It sleeps in
 * the ring, with a standing read of an eventfd by which a poster wakes it. */
#include "linux/file_ring.h"

#include "base/slab.h"
#include "base/status.h"
#include "base/system.h"
#include "base/thread.h"
#include "posix/calls.h"
#include "sched/inbox.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

#ifdef QUERN_TINY_QUEUES
enum {
    FILE_ENTRIES = 4
};
#else
enum {
    FILE_ENTRIES = 256
};
#endif
enum {
    WORKERS_A_RING = 8,
    FEWEST_ENTRIES = 4,
    RECORD_SLICES = 16,
    TAKE_BATCH = 32,
    BUSY_DEPTH = 8,
    GATHER_NS = 200000,
    RETRY_NS = 100000,
    MOST_COPIED_BYTES = 256 * 1024
};

struct file_ring {
    struct slab records;
    struct inbox submitted;
    atomic_bool asleep;
    atomic_bool stop;
    int wake_event;
    uv_thread_t thread;

    /* The thread's own. */
    struct io_uring ring;
    unsigned in_flight;
    bool wake_read_pending;
    uint64_t wake_count;
};

struct record {
    quern_task link;
    struct request request;
    quern_slice slices[RECORD_SLICES];
};

int ring_create(struct io_uring *ring, unsigned entries, unsigned flags) {
    int error = io_uring_queue_init(entries, ring, flags);
    while (error == -ENOMEM && entries > FEWEST_ENTRIES)
        error = io_uring_queue_init(entries /= 2, ring, flags);
    return status_from_system(-error);
}

void file_rings_submit(struct file_rings *rings, struct request *request) {
    if (request->size > MOST_COPIED_BYTES && !(request->name.endpoint->traits & TRAIT_DIRECT))
        return;
    struct file_ring *files = &rings->each[thread_number() % rings->count];
    struct record *record = slab_take(&files->records);
    request->outcome.status = record ? STATUS_PENDING : QUERN_ENOMEM;
    if (!record)
        return;
    request_copy(&record->request, request, record->slices, RECORD_SLICES);
    inbox_post(&files->submitted, &record->link);
    /* Pairs with the thread's store of `asleep`, after which it looks at the inbox again. */
    if (atomic_load(&files->asleep) && atomic_exchange(&files->asleep, false))
        eventfd_write(files->wake_event, 1);
}

static void prepare(struct io_uring_sqe *entry, struct record *record) {
    const struct request *request = &record->request;
    bool read = request->name.verb == VERB_READ;
    if (request->slice_count == 1)
        io_uring_prep_rw(read ? IORING_OP_READ : IORING_OP_WRITE, entry, posix_descriptor(request),
                         request->slices->data, (unsigned)request->slices->size, request->offset);
    else
        io_uring_prep_rw(read ? IORING_OP_READV : IORING_OP_WRITEV, entry,
                         posix_descriptor(request), request->slices, request->slice_count,
                         request->offset);
    io_uring_sqe_set_data(entry, record);
}

/* One entry is kept for the standing read. */
static unsigned room(const struct file_ring *files) {
    return files->ring.sq.ring_entries - 1 - files->in_flight;
}

static void fill(struct file_ring *files) {
    if (!files->wake_read_pending) {
        struct io_uring_sqe *entry = io_uring_get_sqe(&files->ring);
        io_uring_prep_read(entry, files->wake_event, &files->wake_count, sizeof files->wake_count,
                           0);
        io_uring_sqe_set_data(entry, NULL);
        files->wake_read_pending = true;
    }
    while (room(files) != 0 && !inbox_is_empty(&files->submitted)) {
        void *records[TAKE_BATCH];
        size_t count = inbox_take(&files->submitted, records, SMALLER(room(files), TAKE_BATCH));
        for (size_t i = 0; i < count; i++)
            prepare(io_uring_get_sqe(&files->ring), records[i]);
        files->in_flight += (unsigned)count;
    }
}

static void finish(struct file_ring *files, struct record *record, int result) {
    files->in_flight--;
    if (result == -EINTR) {
        inbox_post(&files->submitted, &record->link);
        return;
    }
    posix_set_outcome(&record->request, result);
    struct event event = {EVENT_FINISHED, record->request.name, record->request.outcome};
    slab_give(&files->records, record);
    io_dispatch(&event);
}

static void reap(struct file_ring *files) {
    for (struct io_uring_cqe *completion; io_uring_peek_cqe(&files->ring, &completion) == 0;) {
        struct record *record = io_uring_cqe_get_data(completion);
        int result = completion->res;
        io_uring_cqe_seen(&files->ring, completion);
        if (record)
            finish(files, record, result);
        else
            files->wake_read_pending = false;
    }
}

/* Submits, and waits for a completion or a new record. */
static int submit_and_sleep(struct file_ring *files) {
    atomic_store(&files->asleep, room(files) != 0);
    atomic_thread_fence(memory_order_seq_cst);
    bool more = room(files) != 0 && !inbox_is_empty(&files->submitted);
    int result = io_uring_submit_and_wait(&files->ring, more ? 0 : 1);
    STORE_RELAXED(&files->asleep, false);
    return result;
}

/* While the disk has plenty to do, new records are left to gather: telling a device of a request
 * costs about as much as telling it of many. */
static int submit_and_gather(struct file_ring *files) {
    struct __kernel_timespec patience = {0, GATHER_NS};
    struct io_uring_cqe *first;
    return io_uring_submit_and_wait_timeout(&files->ring, &first, files->in_flight / 2, &patience,
                                            NULL);
}

/* It stops only once the standing read is over, so that the kernel holds no pointer of ours. */
static void drive(struct file_ring *files) {
    bool flowing = false;
    do {
        fill(files);
        int result = flowing && files->in_flight >= BUSY_DEPTH ? submit_and_gather(files)
                                                               : submit_and_sleep(files);
        if (result < 0 && result != -EINTR && result != -ETIME)
            system_nap(RETRY_NS);
        flowing = io_uring_cq_ready(&files->ring) != 0;
        reap(files);
    } while (files->wake_read_pending || !atomic_load(&files->stop));
}

struct start {
    struct file_ring *files;
    int (*set_up)(void *context);
    void *context;
    const char *step;
    int status;
    uv_sem_t finished;
};

/* Linux 5.12 made the ring's helpers threads of the process; older rings are not trusted. */
static int open_ring(struct start *start) {
    struct io_uring *ring = &start->files->ring;
    /* These spare the thread an interrupt for each completion; kernels before 6.1 refuse them. */
    int status =
        ring_create(ring, FILE_ENTRIES, IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN);
    if (status == QUERN_EINVAL)
        status = ring_create(ring, FILE_ENTRIES, 0);
    if (status < 0)
        return status;
    if (!(ring->features & IORING_FEAT_NATIVE_WORKERS)) {
        start->step = "the check for Linux 5.12 or later";
        status = QUERN_ENOTSUP;
    } else if ((status = io_uring_submit_and_get_events(ring)) < 0) {
        start->step = "io_uring_enter";
        status = status_from_system(-status);
    } else if (start->set_up) {
        status = start->set_up(start->context);
    }
    if (status < 0)
        io_uring_queue_exit(ring);
    return status;
}

static void run_thread(void *argument) {
    struct start *start = argument;
    struct file_ring *files = start->files;
    int status = start->status = open_ring(start);
    uv_sem_post(&start->finished);
    if (status == 0) {
        drive(files);
        io_uring_queue_exit(&files->ring);
    }
}

static int start_thread(struct start *start, const char **step) {
    int status = status_from_uv(uv_sem_init(&start->finished, 0));
    if (status < 0)
        return status;
    *step = "starting a thread";
    status = thread_start(&start->files->thread, 0, run_thread, start);
    if (status == 0) {
        uv_sem_wait(&start->finished);
        status = start->status;
        *step = start->step;
        if (status < 0)
            uv_thread_join(&start->files->thread);
    }
    uv_sem_destroy(&start->finished);
    return status;
}

static int start_ring(struct file_ring *files, const quern_allocator *allocator,
                      int (*set_up)(void *context), void *context, const char **step) {
    slab_init(&files->records, allocator, sizeof(struct record), 0);
    files->wake_event = eventfd(0, EFD_CLOEXEC);
    if (files->wake_event < 0)
        return status_from_system(errno);
    struct start start = {
        .files = files, .set_up = set_up, .context = context, .step = "io_uring_setup"};
    int status = start_thread(&start, step);
    if (status < 0)
        close(files->wake_event);
    return status;
}

static void stop_ring(struct file_ring *files) {
    atomic_store(&files->stop, true);
    eventfd_write(files->wake_event, 1);
    uv_thread_join(&files->thread);
    close(files->wake_event);
    slab_destroy(&files->records);
}

int file_rings_start(struct file_rings *rings, const quern_config *config,
                     int (*set_up)(void *context), void *context, const char **step) {
    uint32_t wanted = (config->workers + WORKERS_A_RING - 1) / WORKERS_A_RING;
    rings->allocator = &config->allocator;
    rings->count = 0;
    rings->each = memory_zeroed(rings->allocator, wanted * sizeof *rings->each);
    if (!rings->each)
        return QUERN_ENOMEM;
    int status = 0;
    while (status == 0 && rings->count < wanted) {
        status = start_ring(&rings->each[rings->count], rings->allocator,
                            rings->count == 0 ? set_up : NULL, context, step);
        rings->count += status == 0;
    }
    if (status < 0)
        file_rings_stop(rings);
    return status;
}

void file_rings_stop(struct file_rings *rings) {
    for (uint32_t i = 0; i < rings->count; i++)
        stop_ring(&rings->each[i]);
    memory_release(rings->allocator, rings->each);
}
