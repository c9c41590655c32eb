/* How the scheduler sleeps and moves I/O along without knowing what I/O is. */
#ifndef SCHED_DRIVER_H
#define SCHED_DRIVER_H

#include <stddef.h>
#include <stdint.h>

/* I/O work is the driver's own, such as sending what a stream has queued. Its items are opaque, run
 * no callback, and are cheaper in a batch. Workers queue and steal them like tasks. */
enum {
    IO_WORK_BATCH = 32
};

/* The `slot` of a thread that is not one of the permanent workers. */
#define NO_SLOT UINT32_MAX

struct driver {
    uint32_t queue_count; /* Of events; at least 1, and no more than there are shards. */
    /* Turns a queue's events into I/O work and tasks, without waiting. Any thread. */
    void (*poll)(struct driver *driver, uint32_t queue);
    /* Waits for events in any queue, until the deadline or a wake. One thread at a time calls
     * this and then `dispatch`. Returns how many events came. */
    size_t (*wait)(struct driver *driver, uint64_t deadline_ns);
    /* Turns those events into I/O work and tasks. */
    void (*dispatch)(struct driver *driver, size_t count);
    /* Ends the current wait, or else the next. Any thread. */
    void (*wake)(struct driver *driver);
    /* Does up to IO_WORK_BATCH items. `slot` numbers the calling worker. */
    void (*do_io_work)(struct driver *driver, void **items, size_t count, uint32_t slot);
};

#endif
