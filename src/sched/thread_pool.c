#include "sched/thread_pool.h"

#include "base/clock.h"
#include "sched/parking.h"

#include <assert.h>

struct pool_thread {
    struct thread_pool *pool;
    uv_thread_t thread;
    uv_cond_t woken;
    struct link idle;
    struct idle_history idle_history;
};

THREAD_LOCAL struct thread_pool *current_pool;

static void free_thread(struct pool_thread *thread) {
    uv_cond_destroy(&thread->woken);
    memory_release(thread->pool->executor.scheduler->allocator, thread);
}

static void join_thread(struct pool_thread *thread) {
    if (thread) {
        uv_thread_join(&thread->thread);
        free_thread(thread);
    }
}

static void run_thread(void *argument);

static bool start_thread(struct thread_pool *pool) {
    const quern_config *config = pool->executor.scheduler->config;
    struct pool_thread *thread = memory_zeroed(&config->allocator, sizeof *thread);
    if (!thread || uv_cond_init(&thread->woken) != 0) {
        memory_release(&config->allocator, thread);
        return false;
    }
    thread->pool = pool;
    if (thread_start(&thread->thread, config->thread_stack_size, run_thread, thread) < 0) {
        free_thread(thread);
        return false;
    }
    pool->threads++;
    pool->starting = true;
    return true;
}

/* With the mutex held. */
static void wake_idle_thread(struct thread_pool *pool) {
    struct pool_thread *thread = QUERN_CONTAINER_OF(pool->idle.next, struct pool_thread, idle);
    link_remove(&thread->idle);
    atomic_fetch_add(&pool->searching, 1);
    uv_cond_signal(&thread->woken);
}

/* If no thread can be started, the monitor keeps trying. */
static NEVER_INLINE void wake_thread(struct thread_pool *pool) {
    bool starved = false;
    mutex_lock_soon(&pool->mutex);
    if (atomic_load(&pool->searching) == 0 && !inbox_is_empty(&pool->queue)) {
        if (!list_is_empty(&pool->idle))
            wake_idle_thread(pool);
        else if (!pool->starting && pool->threads < pool->limit)
            starved = !start_thread(pool);
    }
    bool newly_starved = starved && !LOAD_RELAXED(&pool->starved);
    STORE_RELAXED(&pool->starved, starved);
    if (newly_starved)
        parking_wake_monitor(pool->executor.scheduler);
    uv_mutex_unlock(&pool->mutex);
}

static void post(quern_executor *executor, quern_task *task, enum post_kind kind) {
    (void)kind;
    struct thread_pool *pool = QUERN_CONTAINER_OF(executor, struct thread_pool, executor);
    atomic_fetch_add(&pool->posted, 1);
    inbox_post(&pool->queue, task);
    if (UNLIKELY(executor->scheduler->simulator))
        executor->scheduler->simulator->call_thread(executor->scheduler);
    else if (atomic_load(&pool->searching) == 0)
        wake_thread(pool);
}

quern_task *thread_pool_take(struct thread_pool *pool) {
    void *task = NULL;
    inbox_take(&pool->queue, &task, 1);
    return task;
}

void thread_pool_finish(struct thread_pool *pool) {
    atomic_fetch_add(&pool->finished, 1);
}

static void run_tasks(struct thread_pool *pool) {
    for (quern_task *task; (task = thread_pool_take(pool));) {
        /* The queue looked empty while this thread sorted it, so others rely on this check. */
        atomic_thread_fence(memory_order_seq_cst);
        if (atomic_load(&pool->searching) == 0 && !inbox_is_empty(&pool->queue))
            wake_thread(pool);
        /* A stand-in observes the tasks that it runs. */
        if (pool->role == QUERN_THREAD_STAND_IN)
            task->run(task);
        else
            scheduler_run(pool->executor.scheduler, task);
        thread_pool_finish(pool);
    }
}

static bool has_tasks(void *pool, uint64_t now_ns) {
    (void)now_ns;
    return !inbox_is_empty(&((struct thread_pool *)pool)->queue);
}

/* Only one thread spins at a time. Returns whether a task has come. */
static bool spin(struct pool_thread *self) {
    struct thread_pool *pool = self->pool;
    struct scheduler *scheduler = pool->executor.scheduler;
    if (pool->role != QUERN_THREAD_BLOCKING || !idle_should_spin(&self->idle_history, scheduler) ||
        atomic_exchange(&pool->spinning, true))
        return false;
    atomic_fetch_add(&pool->searching, 1);
    bool found = idle_spin(&self->idle_history, scheduler, QUERN_FOREVER, has_tasks, pool);
    STORE_RELAXED(&pool->spinning, false);
    atomic_fetch_sub(&pool->searching, 1);
    return found;
}

/* With the mutex held. Returns false if the thread should exit. */
static bool wait_for_tasks(struct pool_thread *self) {
    struct thread_pool *pool = self->pool;
    /* Pairs with inbox_post and run_tasks, which may have counted on this thread's search. */
    atomic_thread_fence(memory_order_seq_cst);
    if (!inbox_is_empty(&pool->queue))
        return true;
    uint64_t deadline_ns =
        pool->stopping ? 0 : clock_after(pool->executor.scheduler->config->thread_linger_ns);
    list_prepend(&pool->idle, &self->idle);
    while (link_is_listed(&self->idle)) {
        if (!condition_wait_until(&self->woken, &pool->mutex, deadline_ns)) {
            link_remove(&self->idle);
            return false;
        }
    }
    assert(atomic_load(&pool->searching) != 0);
    atomic_fetch_sub(&pool->searching, 1);
    return true;
}

static void run_thread(void *argument) {
    struct pool_thread *self = argument;
    struct thread_pool *pool = current_pool = self->pool;
    struct scheduler *scheduler = pool->executor.scheduler;
    scheduler_enter_thread(scheduler, pool->role);

    uv_mutex_lock(&pool->mutex);
    pool->starting = false;
    while (wait_for_tasks(self)) {
        uv_mutex_unlock(&pool->mutex);
        do
            run_tasks(pool);
        while (spin(self));
        mutex_lock_soon(&pool->mutex);
    }

    current_pool = NULL;
    struct pool_thread *previous = pool->retired;
    pool->retired = self;
    if (--pool->threads == 0)
        uv_cond_signal(&pool->emptied);
    uv_mutex_unlock(&pool->mutex);

    scheduler_leave_thread(scheduler, pool->role);
    join_thread(previous);
}

int thread_pool_init(struct thread_pool *pool, struct scheduler *scheduler, quern_thread_role role,
                     uint32_t limit) {
    static const struct executor_type type = {.post = post};
    pool->executor = (quern_executor){&type, scheduler};
    pool->role = role;
    pool->limit = limit;
    list_init(&pool->idle);
    return waitable_init(&pool->mutex, &pool->emptied);
}

void thread_pool_stop(struct thread_pool *pool) {
    uv_mutex_lock(&pool->mutex);
    pool->stopping = true;
    while (!list_is_empty(&pool->idle))
        wake_idle_thread(pool);
    while (pool->threads != 0)
        uv_cond_wait(&pool->emptied, &pool->mutex);
    struct pool_thread *last = pool->retired;
    pool->retired = NULL;
    uv_mutex_unlock(&pool->mutex);
    join_thread(last);
}

void thread_pool_destroy(struct thread_pool *pool) {
    waitable_destroy(&pool->mutex, &pool->emptied);
}

bool thread_pool_retry(struct thread_pool *pool) {
    if (!LOAD_RELAXED(&pool->starved))
        return false;
    wake_thread(pool);
    return LOAD_RELAXED(&pool->starved);
}

uint32_t thread_pool_capacity(struct thread_pool *pool) {
    return LOAD_RELAXED(&pool->starved) ? thread_pool_state(pool).threads : pool->limit;
}

void thread_pool_move_if_starved(struct thread_pool *pool, quern_executor *executor) {
    for (quern_task *task; thread_pool_capacity(pool) == 0 && (task = thread_pool_take(pool));) {
        executor_post(executor, task, POST_QUEUED);
        thread_pool_finish(pool);
    }
}

struct thread_pool_state thread_pool_state(struct thread_pool *pool) {
    /* In this order, so that no task is seen finished but not posted. */
    uint64_t finished = atomic_load(&pool->finished), posted = atomic_load(&pool->posted);
    uv_mutex_lock(&pool->mutex);
    struct thread_pool_state state = {(uint32_t)(posted - finished), pool->threads, posted};
    uv_mutex_unlock(&pool->mutex);
    return state;
}
