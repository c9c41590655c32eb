/* An elastic pool of threads over one queue: the blocking pool, and the stand-ins' threads.
 *
 * Threads are called one at a time: each that takes a task calls the next if more are queued. A
 * burst of short tasks therefore needs few threads, and tasks that block each get one. The most
 * recently idle thread is called first, so that spare ones stay idle and retire. */
#ifndef RUNTIME_THREAD_POOL_H
#define RUNTIME_THREAD_POOL_H

#include "base/compiler.h"
#include "base/list.h"
#include "base/thread.h"
#include "sched/executor.h"
#include "sched/task_list.h"

#include <quern/runtime.h>

struct thread_pool {
    quern_executor executor;
    quern_thread_role role;
    uint32_t limit;
    atomic_bool starved; /* Tasks wait for a thread that could not be started. */

    uv_mutex_t mutex;
    /* Guarded by the mutex. */
    uv_cond_t emptied;
    struct task_list queue;
    struct link idle;
    struct pool_thread *retired; /* The last to exit, which nobody has joined yet. */
    uint32_t threads;
    uint32_t unfinished; /* Tasks queued or running. */
    uint64_t posted;
    bool calling; /* A thread has been woken or started, and has not yet looked at the queue. */
    bool stopping;
};

int thread_pool_init(struct thread_pool *pool, quern_runtime *runtime, quern_thread_role role,
                     uint32_t limit);

/* Lets the queued tasks finish, and joins every thread. */
void thread_pool_stop(struct thread_pool *pool);
void thread_pool_destroy(struct thread_pool *pool);

/* Tries again to start a thread that is needed. Returns true if the pool is still starved. */
bool thread_pool_retry(struct thread_pool *pool);

struct thread_pool_state {
    uint32_t unfinished;
    uint32_t threads;
    uint64_t posted;
};
struct thread_pool_state thread_pool_state(struct thread_pool *pool);

#endif
