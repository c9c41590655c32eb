#include "runtime/thread_pool.h"

#include "base/clock.h"
#include "runtime/runtime.h"
#include "sched/parking.h"

struct pool_thread {
    struct thread_pool *pool;
    uv_thread_t thread;
    uv_cond_t called;
    struct link idle;
    atomic_bool is_called; /* A hint for its spin. */
    bool spin_pays;
};

/* As for a worker: it spins only if its last wait was about this short. */
enum {
    SPIN_NS = 40000,
    SHORT_WAIT_NS = 3 * SPIN_NS
};

static void free_thread(struct pool_thread *thread) {
    uv_cond_destroy(&thread->called);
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
    const quern_config *config = &runtime_of(&pool->executor)->config;
    struct pool_thread *thread = memory_zeroed(&config->allocator, sizeof *thread);
    if (!thread || uv_cond_init(&thread->called) != 0) {
        memory_release(&config->allocator, thread);
        return false;
    }
    thread->pool = pool;
    if (thread_start(&thread->thread, config->thread_stack_size, run_thread, thread) < 0) {
        free_thread(thread);
        return false;
    }
    pool->threads++;
    return true;
}

static void call_idle_thread(struct thread_pool *pool) {
    struct pool_thread *thread = QUERN_CONTAINER_OF(pool->idle.next, struct pool_thread, idle);
    link_remove(&thread->idle);
    STORE_RELAXED(&thread->is_called, true);
    uv_cond_signal(&thread->called);
}

/* With the mutex held. If no thread can be started, the monitor keeps trying. */
static void call_thread(struct thread_pool *pool) {
    bool starved = false;
    if (!pool->calling && !task_list_is_empty(&pool->queue)) {
        if (!list_is_empty(&pool->idle)) {
            call_idle_thread(pool);
            pool->calling = true;
        } else if (pool->threads < pool->limit) {
            pool->calling = start_thread(pool);
            starved = !pool->calling;
        }
    }
    bool newly_starved = starved && !LOAD_RELAXED(&pool->starved);
    STORE_RELAXED(&pool->starved, starved);
    if (newly_starved)
        parking_wake_watcher(pool->executor.scheduler);
}

/* With the mutex held. Only a thread that is the pool's last at work spins, and it yields, since
 * the one that it waits for may need its processor. */
static void spin(struct pool_thread *self, uint64_t end_ns) {
    uv_mutex_unlock(&self->pool->mutex);
    while (!LOAD_RELAXED(&self->is_called) && clock_now() < end_ns)
        system_yield();
    /* The caller is about to unlock, and sleeping for that would undo the spin. */
    for (int tries = 0; tries < 64; tries++, cpu_relax())
        if (uv_mutex_trylock(&self->pool->mutex) == 0)
            return;
    uv_mutex_lock(&self->pool->mutex);
}

/* With the mutex held. Returns false if the thread should retire. */
static bool wait_for_call(struct pool_thread *self, uint64_t linger_ns) {
    struct thread_pool *pool = self->pool;
    uint64_t start_ns = clock_now();
    uint64_t deadline_ns = pool->stopping ? 0 : clock_add(start_ns, linger_ns);
    list_prepend(&pool->idle, &self->idle);
    STORE_RELAXED(&self->is_called, false);
    if (self->spin_pays && pool->unfinished == 0)
        spin(self, start_ns + SPIN_NS);
    while (link_is_listed(&self->idle)) {
        if (!condition_wait_until(&self->called, &pool->mutex, deadline_ns)) {
            link_remove(&self->idle);
            return false;
        }
    }
    self->spin_pays = pool->executor.scheduler->may_spin && clock_now() - start_ns < SHORT_WAIT_NS;
    return true;
}

static void run_thread(void *argument) {
    struct pool_thread *self = argument;
    struct thread_pool *pool = self->pool;
    quern_runtime *runtime = runtime_of(&pool->executor);
    runtime_enter_thread(runtime, pool->role);

    uv_mutex_lock(&pool->mutex);
    do {
        pool->calling = false;
        for (quern_task *task; (task = task_list_pop(&pool->queue));) {
            call_thread(pool);
            uv_mutex_unlock(&pool->mutex);
            /* A stand-in observes the tasks that it runs. */
            if (pool->role == QUERN_THREAD_STAND_IN)
                task->run(task);
            else
                scheduler_run(pool->executor.scheduler, task);
            uv_mutex_lock(&pool->mutex);
            pool->unfinished--;
        }
    } while (wait_for_call(self, runtime->config.thread_linger_ns));

    struct pool_thread *previous = pool->retired;
    pool->retired = self;
    if (--pool->threads == 0)
        uv_cond_signal(&pool->emptied);
    uv_mutex_unlock(&pool->mutex);

    runtime_leave_thread(runtime, pool->role);
    join_thread(previous);
}

static void post(quern_executor *executor, quern_task *task, enum post_kind kind) {
    (void)kind;
    struct thread_pool *pool = QUERN_CONTAINER_OF(executor, struct thread_pool, executor);
    uv_mutex_lock(&pool->mutex);
    task_list_append(&pool->queue, task);
    pool->unfinished++;
    pool->posted++;
    if (UNLIKELY(executor->scheduler->simulator))
        executor->scheduler->simulator->call_thread(executor->scheduler);
    else
        call_thread(pool);
    uv_mutex_unlock(&pool->mutex);
}

int thread_pool_init(struct thread_pool *pool, quern_runtime *runtime, quern_thread_role role,
                     uint32_t limit) {
    static const struct executor_type type = {.post = post};
    pool->executor = (quern_executor){&type, &runtime->io.scheduler};
    pool->role = role;
    pool->limit = limit;
    list_init(&pool->idle);
    return waitable_init(&pool->mutex, &pool->emptied);
}

void thread_pool_stop(struct thread_pool *pool) {
    uv_mutex_lock(&pool->mutex);
    pool->stopping = true;
    while (!list_is_empty(&pool->idle))
        call_idle_thread(pool);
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
    uv_mutex_lock(&pool->mutex);
    call_thread(pool);
    uv_mutex_unlock(&pool->mutex);
    return LOAD_RELAXED(&pool->starved);
}

struct thread_pool_state thread_pool_state(struct thread_pool *pool) {
    uv_mutex_lock(&pool->mutex);
    struct thread_pool_state state = {pool->unfinished, pool->threads, pool->posted};
    uv_mutex_unlock(&pool->mutex);
    return state;
}
