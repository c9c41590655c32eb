/* An elastic pool of threads over one queue: the blocking pool, and the stand-ins' threads.
 *
 * While tasks wait, some thread is searching: it has been woken or is spinning, and will look at
 * the queue. A poster wakes a thread if none is searching, and so does a thread that has taken a
 * task and left others; so tasks that block each get a thread, one after another. A searcher looks
 * once more after it has stopped counting as one, and the fence on each side means that it sees the
 * task or else the poster sees that it has stopped.
 *
 * The most recently idle thread is woken first, so that spare ones stay idle and exit. With none
 * idle, a new one is started. It counts as searching once its start hook, which may be slow, has
 * returned. */
#ifndef SCHED_THREAD_POOL_H
#define SCHED_THREAD_POOL_H

#include "base/compiler.h"
#include "base/list.h"
#include "base/thread.h"
#include "sched/scheduler.h"

#include <quern/runtime.h>

struct thread_pool {
    quern_executor executor;
    quern_thread_role role;
    uint32_t limit;
    atomic_bool starved; /* Tasks wait for a thread that could not be started. */
    atomic_bool spinning;
    atomic_uint searching;
    struct blocking_waits waits;
    char padding[CACHE_LINE_BYTES];

    _Atomic uint64_t posted;
    struct inbox queue;
    _Atomic uint64_t finished;
    char more_padding[CACHE_LINE_BYTES];

    uv_mutex_t mutex;
    /* Guarded by the mutex. */
    uv_cond_t emptied;
    struct link idle;
    struct pool_thread *retired; /* The last to exit, which nobody has joined yet. */
    uint32_t threads;
    bool starting; /* A new thread is not yet searching. There is one at a time. */
    bool stopping;
};

/* The pool that the calling thread belongs to, or NULL. */
extern THREAD_LOCAL struct thread_pool *current_pool;

static inline struct thread_pool *blocking_pool_of(const struct scheduler *scheduler) {
    return QUERN_CONTAINER_OF(scheduler->blocking, struct thread_pool, executor);
}

int thread_pool_init(struct thread_pool *pool, struct scheduler *scheduler, quern_thread_role role,
                     uint32_t limit);

/* Lets the queued tasks finish, and joins every thread. */
void thread_pool_stop(struct thread_pool *pool);
void thread_pool_destroy(struct thread_pool *pool);

/* Tries again to start a thread that is needed. Returns true if the pool is still starved. */
bool thread_pool_retry(struct thread_pool *pool);

/* How many threads it can have: its limit, or while it is starved, those that it has. */
uint32_t thread_pool_capacity(struct thread_pool *pool);

/* If it has no thread and can start none, posts its queued tasks to `executor`. */
void thread_pool_move_if_starved(struct thread_pool *pool, quern_executor *executor);

/* What a thread does before and after each task, for the simulator's too. NULL if none waits. */
quern_task *thread_pool_take(struct thread_pool *pool);
void thread_pool_finish(struct thread_pool *pool);

struct thread_pool_state {
    uint32_t unfinished;
    uint32_t threads;
    uint64_t posted;
};
struct thread_pool_state thread_pool_state(struct thread_pool *pool);

#endif
