/* A pool's threads and its queue.
 *
 * Up to one thread for each processor starts as soon as work waits. Beyond that, while work waits,
 * one more starts each millisecond in which the callbacks averaged longer than that. So short
 * callbacks share few threads, and none waits for ever behind those that block or compute. */
#include "compat/pool/pool.h"

enum {
    DEFAULT_MOST_THREADS = 500,
    GROWTH_MS = 1,
    LINGER_MS = 20000
};

struct _TP_POOL {
    struct object object; /* Its threads hold it, and so do its users together. */
    atomic_size_t users;  /* Its creator, and its objects. */
    DWORD processors;
    bool is_default; /* It is never closed, so its users are not counted. */

    pthread_mutex_t lock;
    uv_cond_t wake;
    struct link queues[TP_CALLBACK_PRIORITY_COUNT];
    size_t queued, dequeued_lately;
    DWORD threads, fewest, most;
    DWORD idle; /* Threads that sleep, or are starting. */
    bool closed;
    struct alarm growth;
};

static PTP_POOL default_pool;

static struct pool_object *dequeue(PTP_POOL pool) {
    struct link *queue = pool->queues;
    while (list_is_empty(queue))
        queue++;
    pool->queued--;
    pool->dequeued_lately++;
    return TAKE_FROM_LIST(struct pool_object, queue, in_pool);
}

/* Returns false if the thread is to exit. One whose exit would cancel a transfer stays. */
static bool await_work(PTP_POOL pool, bool persistent) {
    while (pool->queued == 0 && !pool->closed && pool->threads <= pool->most) {
        if (atomic_load(&compat_thread()->has_new_apc))
            return true;
        bool stays = persistent || pool->threads <= pool->fewest;
        uint64_t deadline_ns = compat_deadline(stays ? INFINITE : LINGER_MS);
        compat_sleep_until(&pool->wake, &pool->lock, deadline_ns);
        if (pool->queued == 0 && compat_time_left(deadline_ns) == 0 &&
            pool->threads > pool->fewest && atomic_load(&compat_thread()->bound_requests) == 0)
            return false;
    }
    return pool->queued != 0 && pool->threads <= pool->most;
}

static void rouse(PTP_POOL pool) {
    pthread_mutex_lock(&pool->lock);
    uv_cond_broadcast(&pool->wake);
    pthread_mutex_unlock(&pool->lock);
}

/* A persistent thread runs APCs, such as the completion routines of what its callbacks began. */
static void set_alertable(struct thread *thread, PTP_POOL pool) {
    pthread_mutex_lock(&thread->lock);
    thread->alertable_pool = pool;
    thread->rouse = rouse;
    pthread_mutex_unlock(&thread->lock);
}

static DWORD work(void *argument) {
    PTP_POOL pool = argument;
    struct thread *self = compat_thread();
    bool persistent = false;
    pthread_mutex_lock(&pool->lock);
    while (await_work(pool, persistent)) {
        struct pool_object *object = pool->queued != 0 ? dequeue(pool) : NULL;
        pool->idle--;
        pthread_mutex_unlock(&pool->lock);
        if (object && object->environment.Persistent && !persistent) {
            persistent = true;
            set_alertable(self, pool);
        }
        if (object)
            compat_pool_object_dequeued(object);
        if (persistent && atomic_exchange(&self->has_new_apc, false))
            compat_apcs_run(self, false);
        pthread_mutex_lock(&pool->lock);
        pool->idle++;
    }
    pool->idle--;
    pool->threads--;
    /* It may have been woken for work that it leaves to the others. */
    uv_cond_signal(&pool->wake);
    pthread_mutex_unlock(&pool->lock);
    set_alertable(self, NULL);
    compat_release(pool);
    return 0;
}

static bool add_thread(PTP_POOL pool) {
    HANDLE thread = pool->threads < pool->most ? CreateThread(NULL, 0, work, pool, 0, NULL) : NULL;
    if (!thread)
        return false;
    compat_retain(pool); /* The thread is still waiting for the lock. */
    pool->threads++;
    pool->idle++;
    return CloseHandle(thread);
}

static void plan_growth(PTP_POOL pool) {
    if (pool->queued > pool->idle && pool->threads < pool->most &&
        pool->growth.due_ns == QUERN_FOREVER) {
        pool->dequeued_lately = 0;
        compat_alarm_set(&pool->growth, compat_deadline(GROWTH_MS), 0);
    }
}

static void grow(quern_timer *timer, void *context) {
    (void)timer;
    PTP_POOL pool = context;
    pthread_mutex_lock(&pool->lock);
    if (compat_alarm_expire(&pool->growth) && pool->queued > pool->idle &&
        pool->dequeued_lately <= pool->threads)
        add_thread(pool);
    plan_growth(pool);
    pthread_mutex_unlock(&pool->lock);
}

void compat_pool_enqueue(struct pool_object *object) {
    PTP_POOL pool = object->environment.Pool;
    compat_retain(object);
    pthread_mutex_lock(&pool->lock);
    list_append(&pool->queues[object->environment.CallbackPriority], &object->in_pool);
    if (++pool->queued <= pool->idle)
        uv_cond_signal(&pool->wake);
    else if (pool->threads < pool->processors || object->environment.LongFunction)
        add_thread(pool);
    plan_growth(pool);
    pthread_mutex_unlock(&pool->lock);
}

BOOL CallbackMayRunLong(PTP_CALLBACK_INSTANCE instance) {
    PTP_POOL pool = instance->object->environment.Pool;
    pthread_mutex_lock(&pool->lock);
    bool has_another = pool->idle != 0 || add_thread(pool);
    pthread_mutex_unlock(&pool->lock);
    return has_another;
}

static void destroy(struct object *object) {
    uv_cond_destroy(&((PTP_POOL)object)->wake);
    pthread_mutex_destroy(&((PTP_POOL)object)->lock);
}

PTP_POOL CreateThreadpool(PVOID reserved) {
    static const struct object_type type = {.destroy = destroy};
    (void)reserved;
    PTP_POOL pool = compat_object_create(&type, sizeof *pool);
    if (!pool || uv_cond_init(&pool->wake) < 0) {
        free(pool);
        return compat_fail_null(ERROR_NOT_ENOUGH_MEMORY);
    }
    pthread_mutex_init(&pool->lock, NULL);
    if (!compat_alarm_open(&pool->growth, pool, grow)) {
        compat_release(pool);
        return NULL;
    }
    for (size_t i = 0; i < ARRAYSIZE(pool->queues); i++)
        list_init(&pool->queues[i]);
    atomic_init(&pool->users, 1);
    pool->processors = quern_runtime_workers(quern_iocp_runtime());
    pool->most = DEFAULT_MOST_THREADS;
    return pool;
}

static void create_default_pool(void) {
    if ((default_pool = CreateThreadpool(NULL)))
        default_pool->is_default = true;
}

PTP_POOL compat_pool_use(PTP_POOL pool) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (pool) {
        atomic_fetch_add(&pool->users, 1);
        return pool;
    }
    pthread_once(&once, create_default_pool);
    return default_pool ? default_pool : compat_fail_null(ERROR_NOT_ENOUGH_MEMORY);
}

bool compat_pool_is_default(PTP_POOL pool) {
    return pool->is_default;
}

void CloseThreadpool(PTP_POOL pool) {
    if (pool->is_default || atomic_fetch_sub(&pool->users, 1) != 1)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->closed = true;
    compat_alarm_close(&pool->growth);
    uv_cond_broadcast(&pool->wake);
    pthread_mutex_unlock(&pool->lock);
    compat_release(pool);
}

void SetThreadpoolThreadMaximum(PTP_POOL pool, DWORD most) {
    pthread_mutex_lock(&pool->lock);
    pool->most = max(most, 1);
    pool->fewest = min(pool->fewest, pool->most);
    uv_cond_broadcast(&pool->wake);
    plan_growth(pool);
    pthread_mutex_unlock(&pool->lock);
}

BOOL SetThreadpoolThreadMinimum(PTP_POOL pool, DWORD fewest) {
    pthread_mutex_lock(&pool->lock);
    pool->most = max(pool->most, fewest);
    while (pool->threads < fewest && add_thread(pool)) {
    }
    bool reached = pool->threads >= fewest;
    if (reached)
        pool->fewest = fewest;
    uv_cond_broadcast(&pool->wake);
    pthread_mutex_unlock(&pool->lock);
    return reached;
}

void InitializeThreadpoolEnvironment(PTP_CALLBACK_ENVIRON environment) {
    *environment =
        (TP_CALLBACK_ENVIRON){.Version = 3, .CallbackPriority = TP_CALLBACK_PRIORITY_NORMAL};
}

void DestroyThreadpoolEnvironment(PTP_CALLBACK_ENVIRON environment) {
    (void)environment; /* It owns nothing. */
}

void SetThreadpoolCallbackPool(PTP_CALLBACK_ENVIRON environment, PTP_POOL pool) {
    environment->Pool = pool;
}

void SetThreadpoolCallbackCleanupGroup(PTP_CALLBACK_ENVIRON environment, PTP_CLEANUP_GROUP group,
                                       PTP_CLEANUP_GROUP_CANCEL_CALLBACK on_cancel) {
    environment->CleanupGroup = group;
    environment->CleanupGroupCancelCallback = on_cancel;
}

void SetThreadpoolCallbackRunsLong(PTP_CALLBACK_ENVIRON environment) {
    environment->LongFunction = TRUE;
}

void SetThreadpoolCallbackPersistent(PTP_CALLBACK_ENVIRON environment) {
    environment->Persistent = TRUE;
}

void SetThreadpoolCallbackPriority(PTP_CALLBACK_ENVIRON environment,
                                   TP_CALLBACK_PRIORITY priority) {
    environment->CallbackPriority = priority;
}
