/* The thread pool's older calls: work items, timer queues and registered waits.
 *
 * A registration is held by its handle, and by its pool object until that is closed and idle. A
 * queue is held by its handle and by its timers. So the last reference to either goes just when the
 * last callback has returned, and that sets the event which was given to the call that deleted it.
 */
#include "compat/pool/pool.h"

#define ONE_THREAD (WT_EXECUTEINWAITTHREAD | WT_EXECUTEINTIMERTHREAD | WT_EXECUTEINPERSISTENTTHREAD)
#define KNOWN_FLAGS                                                                                \
    (ONE_THREAD | WT_EXECUTEINIOTHREAD | WT_EXECUTEONLYONCE | WT_EXECUTELONGFUNCTION |             \
     WT_TRANSFER_IMPERSONATION)

/* A timer, a wait or a timer queue. */
struct registration {
    struct object object;
    struct waitable *when_done;  /* Held, or NULL. */
    struct registration *queue;  /* Held, or NULL. */
    struct link in_queue;        /* Of a queue, its timers. Guarded by `queues_lock`. */
    struct pool_object *trigger; /* Held. A queue has none. */
    HANDLE handle;
    WAITORTIMERCALLBACK callback;
    void *context;
    ULONG flags;
    struct waitable *awaited; /* Held. Only a wait has one. */
    DWORD timeout_ms;
};

static pthread_mutex_t queues_lock = PTHREAD_MUTEX_INITIALIZER;
static PTP_POOL one_thread_pool;
/* The wait whose callback this thread is running as the wait thread. */
static _Thread_local struct registration *own_wait;

static void create_one_thread_pool(void) {
    if ((one_thread_pool = CreateThreadpool(NULL)))
        SetThreadpoolThreadMaximum(one_thread_pool, 1);
}

static bool choose_environment(ULONG flags, TP_CALLBACK_ENVIRON *environment) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (flags & ~(ULONG)KNOWN_FLAGS)
        return compat_fail(ERROR_INVALID_PARAMETER);
    InitializeThreadpoolEnvironment(environment);
    environment->LongFunction = (flags & WT_EXECUTELONGFUNCTION) != 0;
    environment->Persistent = (flags & (ONE_THREAD | WT_EXECUTEINIOTHREAD)) != 0;
    if (!(flags & ONE_THREAD))
        return true;
    pthread_once(&once, create_one_thread_pool);
    environment->Pool = one_thread_pool;
    return one_thread_pool || compat_fail(ERROR_NOT_ENOUGH_MEMORY);
}

static void call_work_item(PTP_CALLBACK_INSTANCE instance) {
    ((LPTHREAD_START_ROUTINE)instance->object->callback)(instance->object->context);
}

BOOL QueueUserWorkItem(LPTHREAD_START_ROUTINE function, PVOID argument, ULONG flags) {
    static const struct pool_object_type type = {.object.destroy = compat_pool_object_destroy,
                                                 .call = call_work_item,
                                                 .closes_itself = true};
    TP_CALLBACK_ENVIRON environment;
    return choose_environment(flags, &environment) &&
           compat_pool_submit_once(&type, (void (*)(void))function, argument, &environment);
}

static void destroy(struct object *object) {
    struct registration *registration = (struct registration *)object;
    /* The queue first, so that deleting it after this timer finds nothing still running. */
    compat_release(registration->queue);
    if (registration->when_done)
        compat_event_set(registration->when_done, true);
    compat_release(registration->when_done);
    compat_release(registration->awaited);
    compat_release(registration->trigger);
}

static void close_registration(struct object *object) {
    struct registration *registration = (struct registration *)object;
    if (registration->queue) {
        pthread_mutex_lock(&queues_lock);
        if (link_is_listed(&registration->in_queue))
            link_remove(&registration->in_queue);
        pthread_mutex_unlock(&queues_lock);
    }
    compat_pool_object_close(registration->trigger);
}

static void close_queue(struct object *object) {
    struct link *timers = &((struct registration *)object)->in_queue;
    pthread_mutex_lock(&queues_lock);
    while (!list_is_empty(timers)) {
        HANDLE timer = CONTAINING_RECORD(timers->next, struct registration, in_queue)->handle;
        link_remove(timers->next);
        pthread_mutex_unlock(&queues_lock);
        compat_handle_close(timer, KIND_REGISTRATION);
        pthread_mutex_lock(&queues_lock);
    }
    pthread_mutex_unlock(&queues_lock);
}

static void on_timer(PTP_CALLBACK_INSTANCE instance, void *context, PTP_TIMER timer) {
    (void)instance, (void)timer;
    struct registration *registration = context;
    registration->callback(registration->context, TRUE);
}

static void start_waiting(struct registration *registration) {
    compat_pool_wait_set((PTP_WAIT)registration->trigger, registration->awaited,
                         compat_deadline(registration->timeout_ms));
}

/* The wait thread of Windows waits again as soon as it has handed the callback to another. */
static void on_wait(PTP_CALLBACK_INSTANCE instance, void *context, PTP_WAIT wait,
                    TP_WAIT_RESULT result) {
    (void)instance, (void)wait;
    struct registration *registration = context;
    bool repeats = !(registration->flags & WT_EXECUTEONLYONCE);
    bool in_wait_thread = registration->flags & WT_EXECUTEINWAITTHREAD;
    if (repeats && !in_wait_thread)
        start_waiting(registration);
    own_wait = in_wait_thread ? registration : NULL;
    registration->callback(registration->context, result == WAIT_TIMEOUT);
    own_wait = NULL;
    if (repeats && in_wait_thread)
        start_waiting(registration);
}

/* Makes a wait on `awaited`, or a timer if that is NULL, and stores its handle. Returns a
 * reference. */
static struct registration *create(PHANDLE handle, struct waitable *awaited,
                                   WAITORTIMERCALLBACK callback, void *context, ULONG flags) {
    static const struct object_type type = {KIND_REGISTRATION, close_registration, destroy};
    TP_CALLBACK_ENVIRON environment;
    if (!handle || !callback)
        return compat_fail_null(ERROR_INVALID_PARAMETER);
    struct registration *made =
        choose_environment(flags, &environment) ? compat_object_create(&type, sizeof *made) : NULL;
    if (made)
        made->trigger = awaited ? (void *)CreateThreadpoolWait(on_wait, made, &environment)
                                : (void *)CreateThreadpoolTimer(on_timer, made, &environment);
    if (!made || !made->trigger) {
        compat_release(made);
        return NULL;
    }
    compat_retain(made->trigger);
    compat_retain(made->trigger->held = made);
    if (awaited)
        compat_retain(made->awaited = awaited);
    made->callback = callback;
    made->context = context;
    made->flags = flags;
    compat_retain(made);
    if ((*handle = made->handle = compat_handle_open(made)))
        return made;
    compat_release(made);
    return NULL;
}

/* `event` is one to set, NULL, or INVALID_HANDLE_VALUE in order to wait. */
static BOOL unregister(HANDLE handle, unsigned kind, HANDLE event) {
    bool waits = event == INVALID_HANDLE_VALUE;
    if (waits && !(event = CreateEventA(NULL, TRUE, FALSE, NULL)))
        return FALSE;
    struct waitable *when_done = compat_handle_get(event, KIND_EVENT);
    struct registration *registration =
        when_done || !event ? compat_handle_get(handle, kind) : NULL;
    DWORD error = ERROR_INVALID_HANDLE;
    if (registration && compat_handle_close(handle, kind)) {
        registration->when_done = when_done;
        when_done = NULL;
        bool is_idle =
            registration == own_wait || atomic_load(&registration->object.references) == 1;
        error = waits || is_idle ? 0 : ERROR_IO_PENDING;
    }
    compat_release(when_done);
    compat_release(registration);
    if (waits && error == 0)
        WaitForSingleObject(event, INFINITE);
    if (waits)
        CloseHandle(event);
    return error == 0 || compat_fail(error);
}

HANDLE CreateTimerQueue(void) {
    static const struct object_type type = {KIND_TIMER_QUEUE, close_queue, destroy};
    struct registration *queue = compat_object_create(&type, sizeof *queue);
    if (!queue)
        return NULL;
    list_init(&queue->in_queue);
    return compat_handle_open(queue);
}

static void set_timer(struct registration *timer, DWORD due_ms, DWORD period_ms, bool changes) {
    /* A timer that is due at INFINITE can still be changed, so it must count as set. */
    compat_pool_timer_set((PTP_TIMER)timer->trigger, min(compat_deadline(due_ms), INT64_MAX),
                          timer->flags & WT_EXECUTEONLYONCE ? 0 : period_ms, changes);
}

BOOL CreateTimerQueueTimer(PHANDLE handle, HANDLE queue_handle, WAITORTIMERCALLBACK callback,
                           PVOID context, DWORD due_ms, DWORD period_ms, ULONG flags) {
    struct registration *queue = compat_handle_get(queue_handle, KIND_TIMER_QUEUE);
    if (queue_handle && !queue)
        return compat_fail(ERROR_INVALID_HANDLE);
    struct registration *timer = create(handle, NULL, callback, context, flags);
    if (!timer) {
        compat_release(queue);
        return FALSE;
    }
    bool listed = !queue;
    if ((timer->queue = queue)) {
        pthread_mutex_lock(&queues_lock);
        /* A callback may add a timer to a queue that is being deleted. */
        if ((listed = atomic_load(&queue->object.handles) != 0))
            list_append(&queue->in_queue, &timer->in_queue);
        pthread_mutex_unlock(&queues_lock);
    }
    if (listed)
        set_timer(timer, due_ms, period_ms, false);
    else
        compat_handle_close(timer->handle, KIND_REGISTRATION);
    compat_release(timer);
    return listed || compat_fail(ERROR_INVALID_HANDLE);
}

/* As on Windows, a timer knows its queue, and one that has fired for the last time stays as it is.
 */
BOOL ChangeTimerQueueTimer(HANDLE queue, HANDLE handle, ULONG due_ms, ULONG period_ms) {
    (void)queue;
    struct registration *timer = compat_handle_get(handle, KIND_REGISTRATION);
    bool valid = timer && !timer->awaited;
    if (valid)
        set_timer(timer, due_ms, period_ms, true);
    compat_release(timer);
    return valid || compat_fail(ERROR_INVALID_HANDLE);
}

BOOL DeleteTimerQueueTimer(HANDLE queue, HANDLE timer, HANDLE event) {
    (void)queue;
    return timer ? unregister(timer, KIND_REGISTRATION, event)
                 : compat_fail(ERROR_INVALID_PARAMETER);
}

BOOL DeleteTimerQueueEx(HANDLE queue, HANDLE event) {
    return unregister(queue, KIND_TIMER_QUEUE, event);
}

BOOL DeleteTimerQueue(HANDLE queue) {
    return DeleteTimerQueueEx(queue, NULL) || GetLastError() == ERROR_IO_PENDING;
}

BOOL RegisterWaitForSingleObject(PHANDLE handle, HANDLE object, WAITORTIMERCALLBACK callback,
                                 PVOID context, ULONG timeout_ms, ULONG flags) {
    struct waitable *awaited = compat_waitable_get(object, KINDS_WAITABLE);
    struct registration *wait = NULL;
    if (!awaited)
        SetLastError(ERROR_INVALID_HANDLE);
    else if (awaited->object.type->kind == KIND_MUTEX) /* No thread would own it. */
        SetLastError(ERROR_NOT_SUPPORTED);
    else
        wait = create(handle, awaited, callback, context, flags);
    compat_release(awaited);
    if (!wait)
        return FALSE;
    wait->timeout_ms = timeout_ms;
    start_waiting(wait);
    compat_release(wait);
    return TRUE;
}

BOOL UnregisterWaitEx(HANDLE wait, HANDLE event) {
    return unregister(wait, KIND_REGISTRATION, event);
}

BOOL UnregisterWait(HANDLE wait) {
    return UnregisterWaitEx(wait, NULL);
}
