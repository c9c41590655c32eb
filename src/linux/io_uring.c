/* The io_uring backend.
 *
 * Idle sockets wait in epoll. Ready ones transfer in batches through the worker's own ring, with
 * MSG_DONTWAIT, so each batch completes inside its one system call and nothing is ever parked
 * there. A parked request would complete only when its submitter returned from a callback, or else
 * interrupt that callback's own system calls, and would be cancelled if the submitter exited.
 *
 * Files do have to wait in a ring, so theirs is driven by a thread that runs no user code. That
 * thread also creates the workers' rings: closing a ring signals every thread that has used it, and
 * none of those may be the program's. */
#include "base/compiler.h"
#include "base/status.h"
#include "linux/file_ring.h"
#include "linux/page_cache.h"
#include "linux/poller.h"
#include "posix/calls.h"

#include <errno.h>
#include <sys/socket.h>

enum {
    BATCH_ENTRIES = 32,
    FEWEST_WORTH_A_BATCH = 3
};

extern const struct backend_type io_uring_backend;

struct uring {
    struct poller poller;
    struct file_rings files;
    uint32_t wanted_rings;
    uint32_t ring_count;
    struct io_uring rings[]; /* One for each worker. */
};

static struct uring *uring_of(struct backend *backend) {
    return QUERN_CONTAINER_OF(backend, struct uring, poller.backend);
}

static int create_rings(void *context) {
    struct uring *uring = context;
    for (; uring->ring_count < uring->wanted_rings; uring->ring_count++) {
        int status = ring_create(&uring->rings[uring->ring_count], BATCH_ENTRIES, 0);
        if (status < 0)
            return status;
    }
    return 0;
}

static void close_rings(struct uring *uring) {
    for (uint32_t i = 0; i < uring->ring_count; i++)
        io_uring_queue_exit(&uring->rings[i]);
    poller_close(&uring->poller.backend);
}

static int open_backend(const quern_config *config, struct backend **backend, const char **step) {
    size_t size = sizeof(struct uring) + config->workers * sizeof(struct io_uring);
    int status = poller_open(&io_uring_backend, config, size, backend, step);
    if (status < 0)
        return status;
    struct uring *uring = uring_of(*backend);
    uring->wanted_rings = config->workers;
    status = file_rings_start(&uring->files, config, create_rings, uring, step);
    if (status < 0)
        close_rings(uring);
    return status;
}

static void close_backend(struct backend *backend) {
    file_rings_stop(&uring_of(backend)->files);
    close_rings(uring_of(backend));
}

static bool suits_a_batch(const struct request *request) {
    return (request->name.verb == VERB_RECEIVE || request->name.verb == VERB_SEND) &&
           !(request->name.endpoint->traits & TRAIT_PIPE);
}

static void prepare(struct io_uring_sqe *entry, struct request *request, struct msghdr *message) {
    int socket = posix_descriptor(request);
    if (request->name.verb == VERB_RECEIVE) {
        io_uring_prep_recv(entry, socket, request->slices->data, request->size, MSG_DONTWAIT);
    } else if (request->slice_count == 1) {
        io_uring_prep_send(entry, socket, request->slices->data, request->size,
                           MSG_DONTWAIT | MSG_NOSIGNAL);
    } else {
        *message =
            (struct msghdr){.msg_iov = posix_vectors(request), .msg_iovlen = request->slice_count};
        io_uring_prep_sendmsg(entry, socket, message, MSG_DONTWAIT | MSG_NOSIGNAL);
    }
    io_uring_sqe_set_data(entry, request);
}

/* Short of memory, the kernel may take only some entries. The rest are withdrawn, which is safe
 * because it reads the queue only during a call. */
static void withdraw(struct io_uring *ring, struct backend *backend) {
    unsigned head = *ring->sq.khead;
    for (unsigned i = head; i != ring->sq.sqe_tail; i++) {
        uint64_t request = ring->sq.sqes[i & ring->sq.ring_mask].user_data;
        posix_perform(backend, (struct request *)(uintptr_t)request);
    }
    *ring->sq.ktail = ring->sq.sqe_head = ring->sq.sqe_tail = head;
}

static void run_batch(struct io_uring *ring, struct backend *backend, unsigned count) {
    int taken = io_uring_submit(ring);
    if (UNLIKELY(taken != (int)count))
        withdraw(ring, backend);
    for (int i = 0; i < taken;) {
        struct io_uring_cqe *completion;
        if (UNLIKELY(io_uring_wait_cqe(ring, &completion) < 0))
            continue;
        struct request *request = io_uring_cqe_get_data(completion);
        if (UNLIKELY(completion->res == -EINTR || completion->res == -ENOMEM))
            posix_perform(backend, request);
        else
            posix_set_outcome(request, completion->res);
        io_uring_cqe_seen(ring, completion);
        i++;
    }
}

static void submit_batches(struct uring *uring, struct io_uring *ring, struct request *requests,
                           size_t count) {
    struct msghdr messages[BATCH_ENTRIES];
    unsigned prepared = 0;
    for (struct request *request = requests; request < requests + count; request++) {
        if (!suits_a_batch(request)) {
            page_cache_submit(&uring->poller.backend, request);
            continue;
        }
        if (prepared == ring->sq.ring_entries) {
            run_batch(ring, &uring->poller.backend, prepared);
            prepared = 0;
        }
        prepare(io_uring_get_sqe(ring), request, &messages[prepared++]);
    }
    if (prepared != 0)
        run_batch(ring, &uring->poller.backend, prepared);
}

/* The kernel gives a sync or a buffered write to a helper thread of its own, so through the ring
 * they would pass one more thread than through the blocking pool. */
static bool suits_the_file_ring(const struct request *request) {
    return request->name.verb == VERB_READ ||
           (request->name.verb == VERB_WRITE && (request->name.endpoint->traits & TRAIT_DIRECT));
}

static void submit(struct backend *backend, struct request *requests, size_t count, uint32_t slot) {
    struct uring *uring = uring_of(backend);
    if (count >= FEWEST_WORTH_A_BATCH && slot < uring->ring_count) {
        submit_batches(uring, &uring->rings[slot], requests, count);
        return;
    }
    for (struct request *request = requests; request < requests + count; request++) {
        page_cache_submit(backend, request);
        if (request->outcome.status == STATUS_UNSUPPORTED && suits_the_file_ring(request))
            file_rings_submit(&uring->files, request);
    }
}

const struct backend_type io_uring_backend = {
    .name = "io_uring",
    .calls = &posix_calls,
    .edge_triggered = true,
    .reports_reset_once = true,
    .open = open_backend,
    .close = close_backend,
    .attach = poller_attach,
    .detach = poller_detach,
    .submit = submit,
    .poll = poller_poll,
    .wake = poller_wake,
};
