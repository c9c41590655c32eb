/* The io_uring backend.
 *
 * Idle sockets wait in epoll. Ready ones transfer in batches through the worker's own ring, with
 * MSG_DONTWAIT, so each batch completes inside its one system call and nothing is ever parked
 * there. A parked request would complete only when its submitter returned from a callback, or else
 * interrupt that callback's own system calls, and would be cancelled if the submitter exited.
 *
 * Files go to the blocking pool, as on epoll. A ring reads them no faster, gives wrong bytes after
 * a short read on FUSE, and keeps a killed process's file locks until its requests have ended. */
#include "base/compiler.h"
#include "base/status.h"
#include "base/thread.h"
#include "linux/page_cache.h"
#include "linux/poller.h"
#include "linux/splice.h"
#include "posix/calls.h"

#include <errno.h>
#include <liburing.h>
#include <sys/socket.h>

enum {
    BATCH_ENTRIES = 32,
    FEWEST_WORTH_A_BATCH = 3
};

struct ring {
    struct io_uring queues;
    /* The kernel once took only part of a batch. The rest is still queued, and points to requests
     * that have ended, so the ring must never be entered again. Its worker makes plain calls. */
    bool retired;
};

struct uring {
    struct poller poller;
    uint32_t ring_count;
    struct ring *rings; /* One for each worker. */
};

static struct uring *uring_of(struct backend *backend) {
    return QUERN_CONTAINER_OF(backend, struct uring, poller.backend);
}

/* A smaller ring would take the same two pages of locked memory. Returns a status. */
static int create_ring(struct ring *ring, const char **step) {
    struct io_uring_params parameters = {0};
    int error = io_uring_queue_init_params(BATCH_ENTRIES, &ring->queues, &parameters);
    *step = "io_uring_setup";
    if (error < 0)
        return status_from_system(-error);

    /* Linux 5.12 made a ring's helpers threads of the process; older rings are not trusted. A
     * seccomp filter may allow making a ring and deny using it, so that is tried too. */
    bool is_recent = parameters.features & IORING_FEAT_NATIVE_WORKERS;
    *step = is_recent ? "io_uring_enter" : "the check for Linux 5.12 or later";
    error = is_recent ? io_uring_submit_and_get_events(&ring->queues) : -ENOTSUP;
    if (error >= 0)
        return 0;
    io_uring_queue_exit(&ring->queues);
    return status_from_system(-error);
}

struct setup {
    struct uring *uring;
    uint32_t workers;
    const char **step;
    int status;
};

static void create_rings(void *argument) {
    struct setup *setup = argument;
    struct uring *uring = setup->uring;
    while (setup->status == 0 && uring->ring_count < setup->workers) {
        setup->status = create_ring(&uring->rings[uring->ring_count], setup->step);
        uring->ring_count += setup->status == 0;
    }
}

static void close_backend(struct backend *backend) {
    struct uring *uring = uring_of(backend);
    for (uint32_t i = 0; i < uring->ring_count; i++)
        io_uring_queue_exit(&uring->rings[i].queues);
    memory_release(backend->allocator, uring->rings);
    poller_close(backend);
}

/* Closing a ring interrupts every thread that has created or used it. None of those may be the
 * program's, so a short-lived thread creates the rings. */
static int open_backend(struct backend *backend, const quern_config *config, const char **step) {
    int status = poller_open(backend, config, step);
    if (status < 0)
        return status;
    struct uring *uring = uring_of(backend);
    uring->rings = memory_zeroed(backend->allocator, config->workers * sizeof *uring->rings);
    struct setup setup = {uring, config->workers, step, 0};
    uv_thread_t thread;
    *step = uring->rings ? "starting a thread" : *step;
    status = uring->rings ? thread_start(&thread, 0, create_rings, &setup) : QUERN_ENOMEM;
    if (status == 0) {
        uv_thread_join(&thread);
        status = setup.status;
    }
    if (status < 0)
        close_backend(backend);
    return status;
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

static void run_batch(struct ring *ring, struct backend *backend, struct request **batch,
                      unsigned count) {
    int submitted = io_uring_submit(&ring->queues);
    unsigned taken = (unsigned)LARGER(submitted, 0);
    for (unsigned reaped = 0; reaped < taken;) {
        struct io_uring_cqe *completion;
        if (UNLIKELY(io_uring_wait_cqe(&ring->queues, &completion) < 0))
            continue;
        struct request *request = io_uring_cqe_get_data(completion);
        int result = completion->res;
        if (UNLIKELY(result == -EINTR || result == -ENOMEM || result == -ENOBUFS))
            posix_perform(backend, request);
        else
            posix_set_outcome(request, result);
        io_uring_cqe_seen(&ring->queues, completion);
        reaped++;
    }
    /* The kernel takes entries in order, and stops early if it is short of memory. */
    for (unsigned i = taken; i < count; i++) {
        ring->retired = true;
        posix_perform(backend, batch[i]);
    }
}

static void submit(struct backend *backend, struct request *requests, size_t count, uint32_t slot) {
    struct uring *uring = uring_of(backend);
    bool batches = count >= FEWEST_WORTH_A_BATCH && slot < uring->ring_count;
    struct ring *ring = batches ? &uring->rings[slot] : NULL;
    struct request *batch[BATCH_ENTRIES];
    struct msghdr messages[BATCH_ENTRIES];
    unsigned prepared = 0;
    for (struct request *request = requests; request < requests + count; request++) {
        if (!ring || ring->retired || !suits_a_batch(request)) {
            page_cache_submit(backend, request);
            continue;
        }
        prepare(io_uring_get_sqe(&ring->queues), request, &messages[prepared]);
        batch[prepared++] = request;
        if (prepared == BATCH_ENTRIES) {
            run_batch(ring, backend, batch, prepared);
            prepared = 0;
        }
    }
    if (prepared != 0)
        run_batch(ring, backend, batch, prepared);
}

const struct backend_type io_uring_backend = {
    .name = "io_uring",
    .size = sizeof(struct uring),
    .calls = &posix_calls,
    .edge_triggered = true,
    .reports_reset_once = true,
    .open = open_backend,
    .close = close_backend,
    .attach = poller_attach,
    .detach = poller_detach,
    .set_level = poller_set_level,
    .submit = submit,
    .poll = poller_poll,
    .wake = poller_wake,
    .open_pipe = linux_open_pipe,
};
