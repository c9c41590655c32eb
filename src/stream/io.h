/* The I/O layer of one runtime. It is the scheduler's driver, over one backend. */
#ifndef STREAM_IO_H
#define STREAM_IO_H

#include "stream/backend.h"
#include "op/wait_list.h"
#include "sched/scheduler.h"

enum {
    EVENTS_A_POLL = 128
};

struct buffer_pool {
    struct slab slab;
    uint32_t buffer_size;
    uint32_t limit;
    atomic_bool has_waiters; /* Written under the lock. */

    /* The shares of the limit that no stream holds. */
    struct {
        char padding[CACHE_LINE_BYTES];
        atomic_uint count;
    } spare[THREAD_STRIPES];
    char padding[CACHE_LINE_BYTES];

    /* Guarded by the lock, which is taken after a handle's. */
    struct spin lock;
    bool sharing_out; /* `share_out` is posted. */
    struct link waiters;
    quern_task share_out;
};

struct blocking_queue {
    struct wait_list list;
    size_t errands; /* Sent and not begun; guarded by the list's lock. */
    size_t limit;
};

struct io {
    struct scheduler scheduler;
    struct driver driver;
    struct backend *backend;
    const struct system_calls *calls;
    quern_executor *blocking;

    struct slab handles;
    struct slab extras;
    struct slab guards;
    struct slab errands;
    struct slab files;
    struct slab detours;
    struct buffer_pool buffers;
    struct blocking_queue blocking_queue;
    struct event events[EVENTS_A_POLL]; /* Of the thread that waits in the backend. */
};

static inline struct io *io_of(const quern_executor *executor) {
    return QUERN_CONTAINER_OF(executor->scheduler, struct io, scheduler);
}

static inline quern_executor *io_pool(struct io *io) {
    return &io->scheduler.lanes[QUERN_LANE_NORMAL].executor;
}

/* For the runtime's own small tasks, which must not wait behind an isolated lane. */
static inline quern_executor *io_open_lane(struct io *io) {
    for (int i = 0; i < QUERN_LANE_COUNT; i++)
        if (io->scheduler.lanes[i].crew == &io->scheduler.crews[CREW_GENERAL])
            return &io->scheduler.lanes[i].executor;
    return &io->scheduler.lanes[QUERN_LANE_HIGH].executor;
}

/* The checks of a call that makes something on `executor`. Returns a status. */
static inline int io_check(const quern_executor *executor, bool arguments_given) {
    if (!executor || !arguments_given)
        return QUERN_EINVAL;
    return scheduler_is_forked(executor->scheduler) ? QUERN_EFORKED : 0;
}

/* What counts the bytes of a socket's request. */
static inline enum counter verb_counter(enum verb verb) {
    return verb_direction(verb) == DIRECTION_IN ? COUNTER_BYTES_RECEIVED : COUNTER_BYTES_SENT;
}

/* Takes over `backend` if it succeeds. `config` is as for scheduler_init. */
int io_init(struct io *io, const quern_config *config, struct backend *backend,
            quern_executor *blocking);

/* No worker is running. Closes the handles that are left, and the backend. */
void io_destroy(struct io *io);

/* The steps of shutdown, each after the scheduler's phase has changed. */
void io_cancel_accepts(struct io *io);
void io_cancel_everything(struct io *io);

#endif
