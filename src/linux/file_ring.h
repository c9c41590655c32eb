/* The ring that files wait in, and the thread that drives it. */
#ifndef LINUX_FILE_RING_H
#define LINUX_FILE_RING_H

#include "base/slab.h"
#include "base/thread.h"
#include "io/backend.h"
#include "sched/inbox.h"

#include <liburing.h>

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

/* Creates a ring of up to `entries`, fewer if locked memory is short. Returns a status. */
int ring_create(struct io_uring *ring, unsigned entries, unsigned flags);

/* Starts the thread, which creates its ring and then calls `set_up`. Returns when it has. */
int file_ring_start(struct file_ring *files, const quern_allocator *allocator,
                    int (*set_up)(void *context), void *context, const char **step);

/* No request is pending. */
void file_ring_stop(struct file_ring *files);

/* Leaves a large buffered transfer unsupported, for the blocking pool: the ring's one thread would
 * have to copy it, while every other file waited. */
void file_ring_submit(struct file_ring *files, struct request *request);

#endif
