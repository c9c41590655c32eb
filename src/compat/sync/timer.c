/* Waitable timers, and the multimedia clock. */
#include "compat/sync/alarm.h"
#include "compat/sync/name.h"

#include <timeapi.h>

enum {
    LONGEST_PERIOD_MS = 1000000
};

/* The routine of one setting. While it is queued, its thread holds a reference. */
struct routine {
    struct object object;
    struct apc apc;
    struct thread *thread; /* Held. */
    PTIMERAPCROUTINE function;
    void *argument;
    _Atomic LONGLONG fired_at;
};

/* Guarded by the waitable's lock. */
struct timer {
    struct waitable waitable;
    struct alarm alarm;
    struct routine *routine; /* Held, or NULL. */
};

static void run_routine(struct apc *apc, bool dropped) {
    struct routine *routine = CONTAINING_RECORD(apc, struct routine, apc);
    PTIMERAPCROUTINE function = routine->function;
    void *argument = routine->argument;
    ULARGE_INTEGER time = {.QuadPart = (ULONGLONG)atomic_load(&routine->fired_at)};
    compat_release(routine);
    if (!dropped)
        function(argument, time.LowPart, time.HighPart);
}

/* Firings merge while the routine is still queued. Returns false if its thread has exited. */
static bool queue_routine(struct routine *routine) {
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    atomic_store(&routine->fired_at, compat_ticks_of(now));
    pthread_mutex_lock(&routine->thread->lock);
    bool queued = link_is_listed(&routine->apc.link);
    pthread_mutex_unlock(&routine->thread->lock);
    if (queued)
        return true;
    compat_retain(routine);
    if (compat_apc_queue(routine->thread, &routine->apc))
        return true;
    compat_release(routine);
    return false;
}

/* Stops the timer, and takes back a routine that is queued. */
static void cancel(struct timer *timer) {
    struct routine *routine = timer->routine;
    compat_alarm_set(&timer->alarm, QUERN_FOREVER, 0);
    if (!routine)
        return;
    timer->routine = NULL;
    pthread_mutex_lock(&routine->thread->lock);
    bool queued = link_is_listed(&routine->apc.link);
    if (queued)
        link_remove(&routine->apc.link);
    pthread_mutex_unlock(&routine->thread->lock);
    if (queued)
        compat_release(routine);
    compat_release(routine);
}

static void expire(struct timer *timer) {
    if (!compat_alarm_expire(&timer->alarm))
        return;
    /* As on Windows, a timer that has a routine ends with the thread that set it. */
    if (timer->routine && !queue_routine(timer->routine)) {
        cancel(timer);
        return;
    }
    timer->waitable.count = 1;
    compat_waitable_signalled(&timer->waitable);
}

static void fire(quern_timer *native, void *timer) {
    (void)native;
    compat_waitable_lock(timer);
    expire(timer);
    compat_waitable_unlock(timer);
}

static void close_timer(struct object *object) {
    struct timer *timer = (struct timer *)object;
    compat_name_drop(object);
    compat_waitable_lock(&timer->waitable);
    cancel(timer);
    compat_alarm_close(&timer->alarm);
    compat_waitable_unlock(&timer->waitable);
}

HANDLE CreateWaitableTimerExA(LPSECURITY_ATTRIBUTES security, LPCSTR name, DWORD flags,
                              DWORD access) {
    static const struct object_type type = {KIND_TIMER, close_timer, compat_waitable_destroy};
    (void)access;
    if (flags &
        ~(DWORD)(CREATE_WAITABLE_TIMER_MANUAL_RESET | CREATE_WAITABLE_TIMER_HIGH_RESOLUTION))
        return compat_fail_null(ERROR_INVALID_PARAMETER);
    struct timer *timer = (struct timer *)compat_waitable_create(&type, sizeof *timer);
    if (!timer || !compat_alarm_open(&timer->alarm, timer, fire)) {
        compat_release(timer);
        return NULL;
    }
    timer->waitable.stays_signalled = flags & CREATE_WAITABLE_TIMER_MANUAL_RESET;
    return compat_name_create(&timer->waitable, security, name);
}

HANDLE CreateWaitableTimerExW(LPSECURITY_ATTRIBUTES security, LPCWSTR wide, DWORD flags,
                              DWORD access) {
    char name[NAME_SIZE];
    return CreateWaitableTimerExA(security, compat_name_narrow(wide, name), flags, access);
}

HANDLE CreateWaitableTimerA(LPSECURITY_ATTRIBUTES security, BOOL manual_reset, LPCSTR name) {
    return CreateWaitableTimerExA(
        security, name, manual_reset ? CREATE_WAITABLE_TIMER_MANUAL_RESET : 0, TIMER_ALL_ACCESS);
}

HANDLE CreateWaitableTimerW(LPSECURITY_ATTRIBUTES security, BOOL manual_reset, LPCWSTR wide) {
    char name[NAME_SIZE];
    return CreateWaitableTimerA(security, manual_reset, compat_name_narrow(wide, name));
}

static void destroy_routine(struct object *object) {
    compat_release(((struct routine *)object)->thread);
}

static struct routine *create_routine(PTIMERAPCROUTINE function, void *argument) {
    static const struct object_type type = {.destroy = destroy_routine};
    struct routine *routine = compat_thread() ? compat_object_create(&type, sizeof *routine) : NULL;
    if (!routine)
        return NULL;
    compat_retain(routine->thread = compat_thread());
    routine->apc.run = run_routine;
    routine->function = function;
    routine->argument = argument;
    return routine;
}

BOOL SetWaitableTimer(HANDLE handle, const LARGE_INTEGER *due, LONG period_ms,
                      PTIMERAPCROUTINE function, LPVOID argument, BOOL resume) {
    if (!due || period_ms < 0)
        return compat_fail(due ? ERROR_INVALID_PARAMETER : ERROR_NOACCESS);
    struct routine *routine = function ? create_routine(function, argument) : NULL;
    if (function && !routine)
        return FALSE;
    struct timer *timer = compat_handle_get(handle, KIND_TIMER);
    if (!timer) {
        compat_release(routine);
        return compat_fail(ERROR_INVALID_HANDLE);
    }
    compat_waitable_lock(&timer->waitable);
    cancel(timer);
    timer->waitable.count = 0;
    if (timer->alarm.timer)
        timer->routine = routine;
    else
        compat_release(routine); /* Another thread has just closed the handle. */
    compat_alarm_set(&timer->alarm, compat_due_time(due->QuadPart), (DWORD)period_ms);
    expire(timer);
    compat_waitable_unlock(&timer->waitable);
    compat_release(timer);
    /* This is how Windows says that the timer is set, but cannot wake the machine. */
    SetLastError(resume ? ERROR_NOT_SUPPORTED : ERROR_SUCCESS);
    return TRUE;
}

BOOL CancelWaitableTimer(HANDLE handle) {
    struct timer *timer = compat_handle_get(handle, KIND_TIMER);
    if (!timer)
        return compat_fail(ERROR_INVALID_HANDLE);
    compat_waitable_lock(&timer->waitable);
    cancel(timer);
    compat_waitable_unlock(&timer->waitable);
    compat_release(timer);
    return TRUE;
}

DWORD timeGetTime(void) {
    return GetTickCount();
}

MMRESULT timeGetDevCaps(LPTIMECAPS limits, UINT size) {
    if (!limits || size < sizeof *limits)
        return TIMERR_NOCANDO;
    *limits = (TIMECAPS){1, LONGEST_PERIOD_MS};
    return TIMERR_NOERROR;
}

/* Timers and sleeps are always at least as fine as the millisecond that can be asked for. */
MMRESULT timeBeginPeriod(UINT period_ms) {
    return period_ms >= 1 && period_ms <= LONGEST_PERIOD_MS ? TIMERR_NOERROR : TIMERR_NOCANDO;
}

MMRESULT timeEndPeriod(UINT period_ms) {
    return timeBeginPeriod(period_ms);
}
