/* The life of a pool's objects and of their callbacks; cleanup groups; and work, the plainest
 * object. */
#include "compat/pool/pool.h"

struct _TP_CLEANUP_GROUP {
    struct object object;
    pthread_mutex_t lock;
    struct link members;
};

static const struct pool_object_type *type_of(const struct pool_object *object) {
    return (const struct pool_object_type *)object->object.type;
}

void *compat_pool_object_create(const struct pool_object_type *type, size_t size,
                                void (*callback)(void), void *context,
                                const TP_CALLBACK_ENVIRON *environment) {
    TP_CALLBACK_ENVIRON chosen = environment ? *environment : (TP_CALLBACK_ENVIRON){.Version = 1};
    if (chosen.Version == 1) /* It had no priority. */
        chosen.CallbackPriority = TP_CALLBACK_PRIORITY_NORMAL;
    if (!callback || (chosen.Version != 1 && chosen.Version != 3) ||
        (unsigned)chosen.CallbackPriority >= TP_CALLBACK_PRIORITY_COUNT)
        return compat_fail_null(ERROR_INVALID_PARAMETER);
    if (!(chosen.Pool = compat_pool_use(chosen.Pool)))
        return NULL;
    struct pool_object *object = compat_object_create(&type->object, size);
    if (!object || uv_cond_init(&object->idle) < 0) {
        free(object);
        CloseThreadpool(chosen.Pool);
        return compat_fail_null(ERROR_NOT_ENOUGH_MEMORY);
    }
    pthread_mutex_init(&object->lock, NULL);
    object->environment = chosen;
    object->callback = callback;
    object->context = context;
    return object;
}

void *compat_pool_object_publish(struct pool_object *object) {
    PTP_CLEANUP_GROUP group = object ? object->environment.CleanupGroup : NULL;
    if (!group)
        return object;
    compat_retain(group);
    pthread_mutex_lock(&group->lock);
    object->group = group;
    object->grouped = true;
    list_append(&group->members, &object->in_group);
    pthread_mutex_unlock(&group->lock);
    return object;
}

void compat_pool_object_destroy(struct object *counted) {
    struct pool_object *object = (struct pool_object *)counted;
    CloseThreadpool(object->environment.Pool);
    compat_release(object->group);
    uv_cond_destroy(&object->idle);
    pthread_mutex_destroy(&object->lock);
}

static void enqueue_if_pending(struct pool_object *object) {
    if (object->pending != 0 && !object->queued) {
        object->queued = true;
        compat_pool_enqueue(object);
    }
}

void compat_pool_object_submit(struct pool_object *object) {
    object->pending++;
    enqueue_if_pending(object);
}

/* What WaitForThreadpoolWorkCallbacks() and its kin wait for. */
static size_t outstanding(const struct pool_object *object) {
    return object->expected + object->pending + object->running;
}

void compat_pool_object_unlock(struct pool_object *object) {
    void *held = NULL;
    if (outstanding(object) == 0) {
        uv_cond_broadcast(&object->idle);
        if (object->closed) {
            held = object->held;
            object->held = NULL;
        }
    }
    pthread_mutex_unlock(&object->lock);
    compat_release(held);
}

void compat_pool_object_call(struct pool_object *object, const OVERLAPPED_ENTRY *result) {
    TP_CALLBACK_INSTANCE instance = {.object = object, .result = *result};
    object->running++;
    pthread_mutex_unlock(&object->lock);
    type_of(object)->call(&instance);
    if (instance.section)
        LeaveCriticalSection(instance.section);
    if (instance.mutex)
        ReleaseMutex(instance.mutex);
    if (instance.semaphore)
        ReleaseSemaphore(instance.semaphore, (LONG)instance.semaphore_count, NULL);
    if (instance.event)
        SetEvent(instance.event);
    if (type_of(object)->closes_itself)
        compat_pool_object_close(object);
    pthread_mutex_lock(&object->lock);
    --*(instance.disassociated ? &object->disassociated : &object->running);
    compat_pool_object_unlock(object);
}

static OVERLAPPED_ENTRY take_pending(struct pool_object *object) {
    OVERLAPPED_ENTRY result = {0};
    object->pending--;
    if (type_of(object)->take)
        type_of(object)->take(object, &result);
    return result;
}

void compat_pool_object_dequeued(struct pool_object *object) {
    pthread_mutex_lock(&object->lock);
    object->queued = false;
    if (object->pending == 0) {
        pthread_mutex_unlock(&object->lock);
    } else {
        OVERLAPPED_ENTRY result = take_pending(object);
        enqueue_if_pending(object);
        compat_pool_object_call(object, &result);
    }
    compat_release(object);
}

static void cancel_pending(struct pool_object *object) {
    pthread_mutex_lock(&object->lock);
    object->expected = 0;
    while (object->pending != 0)
        take_pending(object);
    compat_pool_object_unlock(object);
}

/* Returns whether the object is still open. */
static bool await_callbacks(struct pool_object *object, bool disassociated_too) {
    pthread_mutex_lock(&object->lock);
    while (outstanding(object) != 0 || (disassociated_too && object->disassociated != 0))
        compat_sleep_until(&object->idle, &object->lock, QUERN_FOREVER);
    bool open = !object->closed;
    pthread_mutex_unlock(&object->lock);
    return open;
}

void compat_pool_object_wait(struct pool_object *object, bool cancel) {
    compat_retain(object); /* A callback may close it. */
    if (cancel)
        cancel_pending(object);
    await_callbacks(object, false);
    compat_release(object);
}

static void stop(struct pool_object *object) {
    if (type_of(object)->stop)
        type_of(object)->stop(object);
}

/* A callback may close an object that its group is closing too, so only the first close counts. */
void compat_pool_object_close(struct pool_object *object) {
    stop(object);
    if (object->group) {
        pthread_mutex_lock(&object->group->lock);
        if (object->grouped)
            link_remove(&object->in_group);
        object->grouped = false;
        pthread_mutex_unlock(&object->group->lock);
    }
    pthread_mutex_lock(&object->lock);
    bool first = !object->closed;
    object->closed = true;
    compat_pool_object_unlock(object);
    if (first)
        compat_release(object);
}

static void destroy_group(struct object *object) {
    pthread_mutex_destroy(&((PTP_CLEANUP_GROUP)object)->lock);
}

PTP_CLEANUP_GROUP CreateThreadpoolCleanupGroup(void) {
    static const struct object_type type = {.destroy = destroy_group};
    PTP_CLEANUP_GROUP group = compat_object_create(&type, sizeof *group);
    if (group) {
        pthread_mutex_init(&group->lock, NULL);
        list_init(&group->members);
    }
    return group;
}

void CloseThreadpoolCleanupGroup(PTP_CLEANUP_GROUP group) {
    compat_release(group);
}

/* Moves the members to `taken`, with a reference each. Returns whether there were any. */
static bool take_members(PTP_CLEANUP_GROUP group, struct link *taken) {
    list_init(taken);
    pthread_mutex_lock(&group->lock);
    if (!list_is_empty(&group->members))
        list_move(&group->members, taken);
    FOR_EACH_IN_LIST(struct pool_object, object, taken, in_group) {
        compat_retain(object);
        object->grouped = false;
    }
    pthread_mutex_unlock(&group->lock);
    return !list_is_empty(taken);
}

void CloseThreadpoolCleanupGroupMembers(PTP_CLEANUP_GROUP group, BOOL cancel, PVOID context) {
    /* The callbacks that it waits for may add members. */
    for (struct link taken; take_members(group, &taken);) {
        FOR_EACH_IN_LIST(struct pool_object, object, &taken, in_group) {
            stop(object);
            if (cancel)
                cancel_pending(object);
        }
        /* A running callback may still use any member, so none is closed before all are idle. */
        FOR_EACH_IN_LIST(struct pool_object, object, &taken, in_group)
            await_callbacks(object, true);
        FOR_EACH_IN_LIST(struct pool_object, object, &taken, in_group) {
            if (await_callbacks(object, true) && cancel &&
                object->environment.CleanupGroupCancelCallback)
                object->environment.CleanupGroupCancelCallback(object->context, context);
            compat_pool_object_close(object);
            compat_release(object);
        }
    }
}

void DisassociateCurrentThreadFromCallback(PTP_CALLBACK_INSTANCE instance) {
    if (instance->disassociated)
        return;
    instance->disassociated = true;
    pthread_mutex_lock(&instance->object->lock);
    instance->object->running--;
    instance->object->disassociated++;
    compat_pool_object_unlock(instance->object);
}

void LeaveCriticalSectionWhenCallbackReturns(PTP_CALLBACK_INSTANCE instance,
                                             PCRITICAL_SECTION section) {
    instance->section = section;
}

void ReleaseMutexWhenCallbackReturns(PTP_CALLBACK_INSTANCE instance, HANDLE mutex) {
    instance->mutex = mutex;
}

void ReleaseSemaphoreWhenCallbackReturns(PTP_CALLBACK_INSTANCE instance, HANDLE semaphore,
                                         DWORD count) {
    instance->semaphore = semaphore;
    instance->semaphore_count = count;
}

void SetEventWhenCallbackReturns(PTP_CALLBACK_INSTANCE instance, HANDLE event) {
    instance->event = event;
}

static void call_work(PTP_CALLBACK_INSTANCE instance) {
    struct pool_object *object = instance->object;
    ((PTP_WORK_CALLBACK)object->callback)(instance, object->context, (PTP_WORK)object);
}

PTP_WORK CreateThreadpoolWork(PTP_WORK_CALLBACK callback, PVOID context,
                              PTP_CALLBACK_ENVIRON environment) {
    static const struct pool_object_type type = {.object.destroy = compat_pool_object_destroy,
                                                 .call = call_work};
    return compat_pool_object_publish(compat_pool_object_create(
        &type, sizeof(struct pool_object), (void (*)(void))callback, context, environment));
}

void SubmitThreadpoolWork(PTP_WORK work) {
    struct pool_object *object = (struct pool_object *)work;
    pthread_mutex_lock(&object->lock);
    compat_pool_object_submit(object);
    pthread_mutex_unlock(&object->lock);
}

void WaitForThreadpoolWorkCallbacks(PTP_WORK work, BOOL cancel) {
    compat_pool_object_wait((struct pool_object *)work, cancel);
}

void CloseThreadpoolWork(PTP_WORK work) {
    compat_pool_object_close((struct pool_object *)work);
}

BOOL compat_pool_submit_once(const struct pool_object_type *type, void (*callback)(void),
                             void *context, const TP_CALLBACK_ENVIRON *environment) {
    assert(type->closes_itself);
    struct pool_object *object =
        compat_pool_object_create(type, sizeof *object, callback, context, environment);
    if (!object)
        return FALSE;
    /* Pending before it joins its group, whose close must either wait for it or cancel it. */
    object->pending = 1;
    object->queued = true;
    compat_retain(object);
    compat_pool_enqueue(compat_pool_object_publish(object));
    compat_release(object);
    return TRUE;
}

static void call_simple(PTP_CALLBACK_INSTANCE instance) {
    ((PTP_SIMPLE_CALLBACK)instance->object->callback)(instance, instance->object->context);
}

BOOL TrySubmitThreadpoolCallback(PTP_SIMPLE_CALLBACK callback, PVOID context,
                                 PTP_CALLBACK_ENVIRON environment) {
    static const struct pool_object_type type = {
        .object.destroy = compat_pool_object_destroy, .call = call_simple, .closes_itself = true};
    return compat_pool_submit_once(&type, (void (*)(void))callback, context, environment);
}
