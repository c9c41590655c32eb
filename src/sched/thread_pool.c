#include "sched/thread_pool.h"

#include "base/clock.h"
#include "base/system.h"
#include "sched/parking.h"

struct pool_thread {
    struct thread_pool *pool;
    uv_thread_t thread;
    uv_cond_t called;
    struct link idle;
    bool spin_pays;
};

enum {
    SPIN_NS = 40000,
    /* As for a worker: it spins only if its last wait was about this short. */
    SHORT_WAIT_NS = 3 * SPIN_NS,
    LONE_YIELD_NS = 2000, /* A longer one has run another thread. */
    /* A task that takes less is over before another thread could have been woken. */
    BRIEF_TASK_NS = 8000,
    TASKS_A_TIMING = 16,
    STAND_BY_NS = 200000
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
    const quern_config *config = pool->executor.scheduler->config;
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
    pool->starting = true;
    return true;
}

static void list_idle(struct thread_pool *pool, struct pool_thread *thread) {
    list_prepend(&pool->idle, &thread->idle);
    pool->idle_count++;
}

static void unlist(struct thread_pool *pool, struct pool_thread *thread) {
    link_remove(&thread->idle);
    pool->idle_count--;
}

/* With the mutex held. */
static void call_idle_thread(struct thread_pool *pool) {
    struct pool_thread *thread = QUERN_CONTAINER_OF(pool->idle.next, struct pool_thread, idle);
    unlist(pool, thread);
    atomic_fetch_add(&pool->seekers, 1);
    uv_cond_signal(&thread->called);
}

/* If no thread can be started, the monitor keeps trying. */
static NEVER_INLINE void call_thread(struct thread_pool *pool) {
    bool starved = false;
    mutex_lock_soon(&pool->mutex);
    if (atomic_load(&pool->seekers) == 0 && !inbox_is_empty(&pool->queue)) {
        if (!list_is_empty(&pool->idle))
            call_idle_thread(pool);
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
    else if (atomic_load(&pool->seekers) == 0)
        call_thread(pool);
}

quern_task *thread_pool_take(struct thread_pool *pool) {
    void *task = NULL;
    inbox_take(&pool->queue, &task, 1);
    return task;
}

void thread_pool_finish(struct thread_pool *pool) {
    atomic_fetch_add(&pool->finished, 1);
}

/* The queue looks empty while a thread sorts it, but that thread then comes here. */
static void pass_on(struct thread_pool *pool) {
    atomic_thread_fence(memory_order_seq_cst);
    if (atomic_load(&pool->seekers) == 0 && !inbox_is_empty(&pool->queue))
        call_thread(pool);
}

static void set_brisk(struct thread_pool *pool, bool brisk) {
    if (LOAD_RELAXED(&pool->brisk) != brisk)
        STORE_RELAXED(&pool->brisk, brisk);
}

/* Returns how many it ran, which is fewer than TASKS_A_TIMING only if no more wait. */
static unsigned run_tasks(struct thread_pool *pool) {
    uint64_t start_ns = clock_now();
    unsigned count = 0;
    for (quern_task *task; count < TASKS_A_TIMING && (task = thread_pool_take(pool)); count++) {
        pass_on(pool);
        /* A stand-in observes the tasks that it runs. */
        if (pool->role == QUERN_THREAD_STAND_IN)
            task->run(task);
        else
            scheduler_run(pool->executor.scheduler, task);
        thread_pool_finish(pool);
    }
    if (count != 0 && pool->role == QUERN_THREAD_BLOCKING)
        set_brisk(pool, clock_now() - start_ns < (uint64_t)count * BRIEF_TASK_NS);
    return count;
}

/* Only one thread spins, and it yields, since the poster may need its processor. If a yield shows
 * that it does, the thread sleeps next time, so that it can be woken on another. Returns whether a
 * task has come. */
static bool spin(struct pool_thread *self, uint64_t start_ns) {
    struct thread_pool *pool = self->pool;
    if (!self->spin_pays || atomic_exchange(&pool->spinning, true))
        return false;
    atomic_fetch_add(&pool->seekers, 1);
    for (uint64_t before_ns = start_ns, now_ns;
         inbox_is_empty(&pool->queue) && before_ns < start_ns + SPIN_NS; before_ns = now_ns) {
        system_yield();
        now_ns = clock_now();
        self->spin_pays &= now_ns - before_ns < LONE_YIELD_NS;
    }
    STORE_RELAXED(&pool->spinning, false);
    atomic_fetch_sub(&pool->seekers, 1);
    /* Pairs with inbox_post and pass_on, which may have counted on this seeker. */
    atomic_thread_fence(memory_order_seq_cst);
    return !inbox_is_empty(&pool->queue);
}

static uint32_t others_at_work(const struct thread_pool *pool) {
    return pool->threads - pool->idle_count - pool->starting - 1;
}

/* With the mutex held. A wait this short may end at once, as on Windows, and repeating it would
 * spin. */
static void nap(struct pool_thread *self) {
    struct thread_pool *pool = self->pool;
    uint64_t end_ns = clock_after(STAND_BY_NS);
    condition_wait_until(&self->called, &pool->mutex, end_ns);
    uint64_t left_ns = clock_until(end_ns);
    if (pool->standing_by == self && left_ns != 0) {
        uv_mutex_unlock(&pool->mutex);
        system_sleep(left_ns);
        uv_mutex_lock(&pool->mutex);
    }
}

/* With the mutex held. Naps once, and returns whether the threads at work have kept up meanwhile.
 * A long queue of brief tasks may have up to half the processors; its posters need the rest. */
static bool others_keep_up(struct pool_thread *self) {
    struct thread_pool *pool = self->pool;
    uint64_t posted = atomic_load(&pool->posted), before = atomic_load(&pool->finished);
    nap(self);
    if (pool->standing_by != self)
        return false;
    uint64_t finished = atomic_load(&pool->finished), working = others_at_work(pool);
    bool brisk = (finished - before) * BRIEF_TASK_NS >= LARGER(working, 1) * STAND_BY_NS;
    if (!brisk)
        set_brisk(pool, false);
    return brisk && (finished + working >= posted || 2 * (working + 1) > pool->processors);
}

/* With the mutex held. Returns false if the thread was made idle while it stood by. */
static bool answer_call(struct pool_thread *self) {
    struct thread_pool *pool = self->pool;
    if (LOAD_RELAXED(&pool->brisk) && !pool->standing_by && !pool->stopping &&
        others_at_work(pool) != 0) {
        pool->standing_by = self;
        while (others_keep_up(self))
            continue;
        if (pool->standing_by != self)
            return false;
        pool->standing_by = NULL;
    }
    atomic_fetch_sub(&pool->seekers, 1);
    return true;
}

/* With the mutex held, on an idle or a called thread. Returns false if it should retire. */
static bool wait_for_call(struct pool_thread *self, uint64_t linger_ns) {
    struct thread_pool *pool = self->pool;
    do {
        uint64_t deadline_ns = pool->stopping ? 0 : clock_after(linger_ns);
        while (link_is_listed(&self->idle)) {
            if (!condition_wait_until(&self->called, &pool->mutex, deadline_ns)) {
                unlist(pool, self);
                return false;
            }
        }
    } while (!answer_call(self));
    return true;
}

/* With the mutex held. Returns false, and stays at work, if a task has come meanwhile. */
static bool go_idle(struct pool_thread *self) {
    struct thread_pool *pool = self->pool;
    /* The next task must not wait for the end of a sleep. */
    if (pool->standing_by) {
        list_idle(pool, pool->standing_by);
        pool->standing_by = NULL;
        atomic_fetch_sub(&pool->seekers, 1);
    }
    /* Pairs with inbox_post and pass_on, which may have counted on the thread that stood by. */
    atomic_thread_fence(memory_order_seq_cst);
    if (!inbox_is_empty(&pool->queue))
        return false;
    list_idle(pool, self);
    return true;
}

/* With the mutex held, which it releases meanwhile. Returns when it last ran out of work. */
static uint64_t work_until_idle(struct pool_thread *self) {
    struct thread_pool *pool = self->pool;
    uint64_t now_ns;
    do {
        uv_mutex_unlock(&pool->mutex);
        do {
            while (run_tasks(pool) == TASKS_A_TIMING)
                continue;
            now_ns = clock_now();
        } while (spin(self, now_ns));
        mutex_lock_soon(&pool->mutex);
    } while (!go_idle(self));
    return now_ns;
}

static void run_thread(void *argument) {
    struct pool_thread *self = argument;
    struct thread_pool *pool = self->pool;
    struct scheduler *scheduler = pool->executor.scheduler;
    scheduler_enter_thread(scheduler, pool->role);

    uv_mutex_lock(&pool->mutex);
    pool->starting = false;
    atomic_fetch_add(&pool->seekers, 1);
    for (uint64_t idle_since_ns = 0; wait_for_call(self, scheduler->config->thread_linger_ns);) {
        self->spin_pays = scheduler->may_spin && clock_now() - idle_since_ns < SHORT_WAIT_NS;
        idle_since_ns = work_until_idle(self);
    }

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
    pool->processors = system_cpu_count();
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
    call_thread(pool);
    return LOAD_RELAXED(&pool->starved);
}

struct thread_pool_state thread_pool_state(struct thread_pool *pool) {
    /* In this order, so that no task is seen finished but not posted. */
    uint64_t finished = atomic_load(&pool->finished), posted = atomic_load(&pool->posted);
    uv_mutex_lock(&pool->mutex);
    struct thread_pool_state state = {(uint32_t)(posted - finished), pool->threads, posted};
    uv_mutex_unlock(&pool->mutex);
    return state;
}
