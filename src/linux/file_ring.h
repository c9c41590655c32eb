/* The rings that files wait in, each with a thread that drives it. */
#ifndef LINUX_FILE_RING_H
#define LINUX_FILE_RING_H

#include "io/backend.h"

#include <liburing.h>

struct file_rings {
    const quern_allocator *allocator;
    struct file_ring *each;
    uint32_t count;
};

/* Creates a ring of up to `entries`, fewer if locked memory is short. Returns a status. */
int ring_create(struct io_uring *ring, unsigned entries, unsigned flags);

/* Starts a ring for every few workers. The first one's thread also calls `set_up`, before this
 * returns. */
int file_rings_start(struct file_rings *rings, const quern_config *config,
                     int (*set_up)(void *context), void *context, const char **step);

/* No request is pending. */
void file_rings_stop(struct file_rings *rings);

/* Leaves a large buffered transfer unsupported, for the blocking pool: a ring's one thread would
 * have to copy it, while every other file waited. */
void file_rings_submit(struct file_rings *rings, struct request *request);

#endif
