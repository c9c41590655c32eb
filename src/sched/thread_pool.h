/* An elastic pool of threads over one queue: the blocking pool, and the stand-ins' threads.
 *
 * While tasks wait, some thread is a *seeker*, bound to look at the queue soon. A poster, and a
 * thread that has taken a task and left others, each call one if there is none; so tasks that
 * block each get a thread, one after another. A seeker looks once more after it has stepped down,
 * and the fence on each side means that it sees the task or else the other sees it gone. The most
 * recently idle thread is called first, so that spare ones stay idle and retire. With none idle, a
 * new one is started, and becomes a seeker once its start hook, which may be slow, has returned.
 *
 * More threads only slow a stream of tasks that take a few microseconds each. While the pool is
 * *brisk* like that, a called thread *stands by*: it stays the seeker, and sleeps for as long as
 * the others keep up. Neither posting nor taking then needs the mutex. */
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
    uint32_t processors;
    atomic_bool starved; /* Tasks wait for a thread that could not be started. */
    atomic_bool brisk;
    atomic_bool spinning;
    atomic_uint seekers; /* Called, standing by, or spinning. */
    char padding[CACHE_LINE_BYTES];

    _Atomic uint64_t posted;
    struct inbox queue;
    _Atomic uint64_t finished;
    char more_padding[CACHE_LINE_BYTES];

    uv_mutex_t mutex;
    /* Guarded by the mutex. */
    uv_cond_t emptied;
    struct link idle;
    struct pool_thread *standing_by;
    struct pool_thread *retired; /* The last to exit, which nobody has joined yet. */
    uint32_t threads;
    uint32_t idle_count;
    bool starting; /* A new thread is not yet a seeker. There is one at a time. */
    bool stopping;
};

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
