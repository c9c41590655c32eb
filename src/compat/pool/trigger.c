/* A pool's timers and waits, which submit a callback when a time comes or an object is signalled.
 */
#include "compat/pool/pool.h"

#include "compat/sync/exception.h"

struct trigger {
    struct pool_object base;
    pthread_mutex_t lock; /* Guards the alarm, and the setting of the timer or wait. */
    struct alarm alarm;
};

struct _TP_TIMER {
    struct trigger trigger;
    bool is_set; /* As on Windows, it stays so after its only firing. */
};

struct _TP_WAIT {
    struct trigger trigger;
    struct wait_entry entry; /* Holds its object, which may be NULL. */
    size_t signalled;        /* How many of the pending callbacks are not for a timeout. */
};

static void destroy(struct object *object) {
    pthread_mutex_destroy(&((struct trigger *)object)->lock);
    compat_pool_object_destroy(object);
}

static void *create(const struct pool_object_type *type, size_t size, quern_timer_fn *fire,
                    void (*callback)(void), void *context, PTP_CALLBACK_ENVIRON environment) {
    struct trigger *trigger = compat_pool_object_create(type, size, callback, context, environment);
    if (!trigger)
        return NULL;
    pthread_mutex_init(&trigger->lock, NULL);
    if (compat_alarm_open(&trigger->alarm, trigger, fire))
        return compat_pool_object_publish(&trigger->base);
    compat_release(trigger);
    return NULL;
}

/* The callback that a change sets off may close the object before that change has returned. */
static void lock(struct trigger *trigger) {
    compat_retain(trigger);
    pthread_mutex_lock(&trigger->lock);
}

static void unlock(struct trigger *trigger) {
    pthread_mutex_unlock(&trigger->lock);
    compat_release(trigger);
}

static uint64_t deadline_of(const FILETIME *time) {
    return time ? compat_due_time(compat_ticks_of(*time)) : QUERN_FOREVER;
}

static void expire_timer(struct trigger *trigger) {
    if (compat_alarm_expire(&trigger->alarm))
        SubmitThreadpoolWork((PTP_WORK)trigger);
}

static void fire_timer(quern_timer *native, void *trigger) {
    (void)native;
    lock(trigger);
    expire_timer(trigger);
    unlock(trigger);
}

static void stop_timer(struct pool_object *object) {
    struct trigger *trigger = (struct trigger *)object;
    lock(trigger);
    compat_alarm_close(&trigger->alarm);
    unlock(trigger);
}

static void call_timer(PTP_CALLBACK_INSTANCE instance) {
    struct pool_object *object = instance->object;
    ((PTP_TIMER_CALLBACK)object->callback)(instance, object->context, (PTP_TIMER)object);
}

PTP_TIMER CreateThreadpoolTimer(PTP_TIMER_CALLBACK callback, PVOID context,
                                PTP_CALLBACK_ENVIRON environment) {
    static const struct pool_object_type type = {
        .object.destroy = destroy, .call = call_timer, .stop = stop_timer};
    return create(&type, sizeof(TP_TIMER), fire_timer, (void (*)(void))callback, context,
                  environment);
}

bool compat_pool_timer_set(PTP_TIMER timer, uint64_t due_ns, DWORD period_ms, bool only_if_set) {
    lock(&timer->trigger);
    bool was_set = timer->trigger.alarm.due_ns != QUERN_FOREVER;
    if (was_set || !only_if_set) {
        timer->is_set = due_ns != QUERN_FOREVER;
        compat_alarm_set(&timer->trigger.alarm, due_ns, period_ms);
        expire_timer(&timer->trigger);
    }
    unlock(&timer->trigger);
    return was_set;
}

BOOL SetThreadpoolTimerEx(PTP_TIMER timer, PFILETIME due, DWORD period_ms, DWORD window_ms) {
    (void)window_ms; /* It only allows a delay. */
    return compat_pool_timer_set(timer, deadline_of(due), period_ms, false);
}

void SetThreadpoolTimer(PTP_TIMER timer, PFILETIME due, DWORD period_ms, DWORD window_ms) {
    SetThreadpoolTimerEx(timer, due, period_ms, window_ms);
}

BOOL IsThreadpoolTimerSet(PTP_TIMER timer) {
    lock(&timer->trigger);
    bool is_set = timer->is_set;
    unlock(&timer->trigger);
    return is_set;
}

void WaitForThreadpoolTimerCallbacks(PTP_TIMER timer, BOOL cancel) {
    compat_pool_object_wait(&timer->trigger.base, cancel);
}

void CloseThreadpoolTimer(PTP_TIMER timer) {
    compat_pool_object_close(&timer->trigger.base);
}

static void on_signalled(struct wait_entry *entry) {
    PTP_WAIT wait = CONTAINING_RECORD(entry, TP_WAIT, entry);
    pthread_mutex_lock(&wait->trigger.base.lock);
    wait->signalled++;
    compat_pool_object_submit(&wait->trigger.base);
    pthread_mutex_unlock(&wait->trigger.base.lock);
}

/* Returns whether it was still waiting. Whoever takes the entry out of its list decides the result.
 */
static bool end_wait(PTP_WAIT wait) {
    struct waitable *waitable = wait->entry.waitable;
    bool was_waiting = waitable && compat_wait_entry_remove(&wait->entry);
    wait->entry.waitable = NULL;
    compat_release(waitable);
    return was_waiting;
}

static void expire_wait(PTP_WAIT wait) {
    if (compat_alarm_expire(&wait->trigger.alarm) && end_wait(wait))
        SubmitThreadpoolWork((PTP_WORK)wait);
}

static void fire_wait(quern_timer *native, void *wait) {
    (void)native;
    lock(wait);
    expire_wait(wait);
    unlock(wait);
}

static void stop_wait(struct pool_object *object) {
    PTP_WAIT wait = (PTP_WAIT)object;
    lock(&wait->trigger);
    end_wait(wait);
    compat_alarm_close(&wait->trigger.alarm);
    unlock(&wait->trigger);
}

static void take_result(struct pool_object *object, OVERLAPPED_ENTRY *result) {
    PTP_WAIT wait = (PTP_WAIT)object;
    result->Internal = wait->signalled != 0 ? WAIT_OBJECT_0 : WAIT_TIMEOUT;
    wait->signalled -= wait->signalled != 0;
}

static void call_wait(PTP_CALLBACK_INSTANCE instance) {
    struct pool_object *object = instance->object;
    ((PTP_WAIT_CALLBACK)object->callback)(instance, object->context, (PTP_WAIT)object,
                                          (TP_WAIT_RESULT)instance->result.Internal);
}

PTP_WAIT CreateThreadpoolWait(PTP_WAIT_CALLBACK callback, PVOID context,
                              PTP_CALLBACK_ENVIRON environment) {
    static const struct pool_object_type type = {
        .object.destroy = destroy, .call = call_wait, .take = take_result, .stop = stop_wait};
    return create(&type, sizeof(TP_WAIT), fire_wait, (void (*)(void))callback, context,
                  environment);
}

bool compat_pool_wait_set(PTP_WAIT wait, struct waitable *waitable, uint64_t deadline_ns) {
    lock(&wait->trigger);
    bool was_waiting = end_wait(wait);
    compat_alarm_set(&wait->trigger.alarm, waitable ? deadline_ns : QUERN_FOREVER, 0);
    if (waitable && wait->trigger.alarm.timer) {
        compat_retain(waitable);
        wait->entry = (struct wait_entry){.waitable = waitable, .satisfied = on_signalled};
        compat_wait_entry_add(&wait->entry);
        expire_wait(wait);
    }
    unlock(&wait->trigger);
    return was_waiting;
}

BOOL SetThreadpoolWaitEx(PTP_WAIT wait, HANDLE handle, PFILETIME timeout, PVOID reserved) {
    (void)reserved;
    struct waitable *waitable = compat_waitable_get(handle, KINDS_WAITABLE & ~(unsigned)KIND_MUTEX);
    if (handle && !waitable)
        compat_raise(STATUS_THREADPOOL_HANDLE_EXCEPTION,
                     "SetThreadpoolWait was given a mutex, or a handle that cannot be waited for");
    bool was_waiting = compat_pool_wait_set(wait, waitable, deadline_of(waitable ? timeout : NULL));
    compat_release(waitable);
    return was_waiting;
}

void SetThreadpoolWait(PTP_WAIT wait, HANDLE handle, PFILETIME timeout) {
    SetThreadpoolWaitEx(wait, handle, timeout, NULL);
}

void WaitForThreadpoolWaitCallbacks(PTP_WAIT wait, BOOL cancel) {
    compat_pool_object_wait(&wait->trigger.base, cancel);
}

void CloseThreadpoolWait(PTP_WAIT wait) {
    compat_pool_object_close(&wait->trigger.base);
}
