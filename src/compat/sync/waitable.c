/* Events, mutexes and semaphores. */
#include "compat/sync/name.h"

HANDLE CreateEventExA(LPSECURITY_ATTRIBUTES security, LPCSTR name, DWORD flags, DWORD access) {
    static const struct object_type type = {KIND_EVENT, compat_name_drop, compat_waitable_destroy};
    (void)access;
    if (flags & ~(DWORD)(CREATE_EVENT_MANUAL_RESET | CREATE_EVENT_INITIAL_SET))
        return compat_fail_null(ERROR_INVALID_PARAMETER);
    struct waitable *event = compat_waitable_create(&type, sizeof *event);
    if (!event)
        return NULL;
    event->stays_signalled = flags & CREATE_EVENT_MANUAL_RESET;
    event->count = (flags & CREATE_EVENT_INITIAL_SET) != 0;
    return compat_name_create(event, security, name);
}

HANDLE CreateEventExW(LPSECURITY_ATTRIBUTES security, LPCWSTR wide, DWORD flags, DWORD access) {
    char name[NAME_SIZE];
    return CreateEventExA(security, compat_name_narrow(wide, name), flags, access);
}

HANDLE CreateEventA(LPSECURITY_ATTRIBUTES security, BOOL manual_reset, BOOL set, LPCSTR name) {
    DWORD flags =
        (manual_reset ? CREATE_EVENT_MANUAL_RESET : 0) | (set ? CREATE_EVENT_INITIAL_SET : 0);
    return CreateEventExA(security, name, flags, EVENT_ALL_ACCESS);
}

HANDLE CreateEventW(LPSECURITY_ATTRIBUTES security, BOOL manual_reset, BOOL set, LPCWSTR wide) {
    char name[NAME_SIZE];
    return CreateEventA(security, manual_reset, set, compat_name_narrow(wide, name));
}

void compat_event_set(struct waitable *event, bool set) {
    compat_waitable_lock(event);
    event->count = set;
    compat_waitable_signalled(event);
    compat_waitable_unlock(event);
}

static BOOL change_event(HANDLE handle, bool set) {
    struct waitable *event = compat_handle_get(compat_unmarked(handle), KIND_EVENT);
    if (!event)
        return compat_fail(ERROR_INVALID_HANDLE);
    compat_event_set(event, set);
    compat_release(event);
    return TRUE;
}

BOOL SetEvent(HANDLE event) {
    return change_event(event, true);
}

BOOL ResetEvent(HANDLE event) {
    return change_event(event, false);
}

BOOL PulseEvent(HANDLE handle) {
    struct waitable *event = compat_handle_get(handle, KIND_EVENT);
    if (!event)
        return compat_fail(ERROR_INVALID_HANDLE);
    compat_waitable_lock(event);
    event->count = 1;
    compat_waitable_signalled(event);
    event->count = 0;
    compat_waitable_unlock(event);
    compat_release(event);
    return TRUE;
}

HANDLE CreateMutexA(LPSECURITY_ATTRIBUTES security, BOOL owned, LPCSTR name) {
    static const struct object_type type = {KIND_MUTEX, compat_name_drop, compat_waitable_destroy};
    struct thread *thread = compat_thread();
    struct waitable *mutex = thread ? compat_waitable_create(&type, sizeof *mutex) : NULL;
    if (!mutex)
        return NULL;
    /* It is owned before another thread can open it, and given up if it is not used after all. */
    if (owned)
        compat_mutex_take(mutex, thread);
    HANDLE handle = compat_name_create(mutex, security, name);
    if (owned && GetLastError() != ERROR_SUCCESS) {
        compat_waitable_lock(mutex);
        compat_mutex_give_up(mutex);
        compat_waitable_unlock(mutex);
        compat_release(mutex);
    }
    return handle;
}

HANDLE CreateMutexW(LPSECURITY_ATTRIBUTES security, BOOL owned, LPCWSTR wide) {
    char name[NAME_SIZE];
    return CreateMutexA(security, owned, compat_name_narrow(wide, name));
}

BOOL ReleaseMutex(HANDLE handle) {
    struct thread *thread = compat_thread();
    struct waitable *mutex = compat_handle_get(handle, KIND_MUTEX);
    if (!mutex)
        return compat_fail(ERROR_INVALID_HANDLE);
    compat_waitable_lock(mutex);
    bool owned = thread && mutex->owner == thread;
    if (owned && --mutex->count == 0) {
        compat_mutex_give_up(mutex);
        compat_release(mutex);
    }
    compat_waitable_unlock(mutex);
    compat_release(mutex);
    return owned || compat_fail(ERROR_NOT_OWNER);
}

HANDLE CreateSemaphoreA(LPSECURITY_ATTRIBUTES security, LONG count, LONG most, LPCSTR name) {
    static const struct object_type type = {KIND_SEMAPHORE, compat_name_drop,
                                            compat_waitable_destroy};
    if (count < 0 || most < 1 || count > most)
        return compat_fail_null(ERROR_INVALID_PARAMETER);
    struct waitable *semaphore = compat_waitable_create(&type, sizeof *semaphore);
    if (!semaphore)
        return NULL;
    semaphore->count = count;
    semaphore->most = most;
    return compat_name_create(semaphore, security, name);
}

HANDLE CreateSemaphoreW(LPSECURITY_ATTRIBUTES security, LONG count, LONG most, LPCWSTR wide) {
    char name[NAME_SIZE];
    return CreateSemaphoreA(security, count, most, compat_name_narrow(wide, name));
}

BOOL ReleaseSemaphore(HANDLE handle, LONG count, LPLONG previous) {
    if (count < 1)
        return compat_fail(ERROR_INVALID_PARAMETER);
    struct waitable *semaphore = compat_handle_get(handle, KIND_SEMAPHORE);
    if (!semaphore)
        return compat_fail(ERROR_INVALID_HANDLE);
    compat_waitable_lock(semaphore);
    bool fits = count <= semaphore->most - semaphore->count;
    if (fits && previous)
        *previous = semaphore->count;
    if (fits) {
        semaphore->count += count;
        compat_waitable_signalled(semaphore);
    }
    compat_waitable_unlock(semaphore);
    compat_release(semaphore);
    return fits || compat_fail(ERROR_TOO_MANY_POSTS);
}

DWORD SignalObjectAndWait(HANDLE signalled, HANDLE awaited, DWORD timeout_ms, BOOL alertable) {
    struct object *first = compat_handle_get(signalled, KIND_EVENT | KIND_MUTEX | KIND_SEMAPHORE);
    struct waitable *second = compat_waitable_get(awaited, KINDS_WAITABLE);
    BOOL done = !first || !second                 ? compat_fail(ERROR_INVALID_HANDLE)
                : first->type->kind == KIND_EVENT ? SetEvent(signalled)
                : first->type->kind == KIND_MUTEX ? ReleaseMutex(signalled)
                                                  : ReleaseSemaphore(signalled, 1, NULL);
    compat_release(first);
    compat_release(second);
    return done ? WaitForSingleObjectEx(awaited, timeout_ms, alertable) : WAIT_FAILED;
}
