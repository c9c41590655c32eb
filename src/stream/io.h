/* The I/O layer of one runtime. It is the scheduler's driver, over one backend. */
#ifndef STREAM_IO_H
#define STREAM_IO_H

#include "op/op.h"
#include "sched/scheduler.h"
#include "sched/task_list.h"
#include "stream/backend.h"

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

/* See splice.h. */
struct pipe_pool {
    atomic_uint count; /* Lent or not. */
    struct alarm alarm;
    /* Guarded by the lock. */
    struct spin lock;
    bool alarm_is_set;
    struct splice_pipe *idle;
};

struct io {
    struct scheduler scheduler;
    struct resource resource;
    struct driver driver;
    quern_executor executor; /* See quern_io_executor(). */
    struct backend *backend;
    const struct system_calls *calls;

    struct slab handles;
    struct slab extras;
    struct slab files;
    struct slab blocking_requests;
    struct buffer_pool buffers;
    struct pipe_pool pipes;
    struct event events[EVENTS_A_POLL]; /* Of the thread that waits in the backend. */
};

static inline struct io *io_of(const quern_executor *executor) {
    return QUERN_CONTAINER_OF(executor->scheduler, struct io, scheduler);
}

static inline quern_executor *io_shared_lane(struct io *io) {
    return scheduler_shared_lane(&io->scheduler);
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
int io_init(struct io *io, const quern_config *config, struct backend *backend);

/* No thread is running, and no handle is open. Closes the backend. */
void io_destroy(struct io *io);

#endif
