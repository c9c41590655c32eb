/* Events, mutexes and semaphores. */
#include "compat/sync/wait.h"

static struct waitable *create(const struct object_type *type, const SECURITY_ATTRIBUTES *security,
                               const char *name) {
    if ((name && *name) || (security && security->lpSecurityDescriptor))
        return compat_fail_null(ERROR_NOT_SUPPORTED);
    SetLastError(ERROR_SUCCESS); /* Programs look for ERROR_ALREADY_EXISTS after success. */
    return compat_waitable_create(type, sizeof(struct waitable));
}

HANDLE CreateEventA(LPSECURITY_ATTRIBUTES security, BOOL manual_reset, BOOL set, LPCSTR name) {
    static const struct object_type type = {KIND_EVENT, NULL, compat_waitable_destroy};
    struct waitable *event = create(&type, security, name);
    if (!event)
        return NULL;
    event->stays_signalled = manual_reset;
    event->count = set != FALSE;
    return compat_handle_open(event);
}

void compat_event_set(struct waitable *event, bool set) {
    compat_waitable_lock(event);
    event->count = set;
    compat_waitable_signalled(event);
    compat_waitable_unlock(event);
}

static BOOL change_event(HANDLE handle, bool set) {
    struct waitable *event = compat_handle_get(handle, KIND_EVENT);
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

HANDLE CreateMutexA(LPSECURITY_ATTRIBUTES security, BOOL owned, LPCSTR name) {
    static const struct object_type type = {KIND_MUTEX, NULL, compat_waitable_destroy};
    struct thread *thread = compat_thread();
    struct waitable *mutex = thread ? create(&type, security, name) : NULL;
    if (mutex && owned) {
        compat_waitable_lock(mutex);
        compat_mutex_take(mutex, thread);
        compat_waitable_unlock(mutex);
    }
    return mutex ? compat_handle_open(mutex) : NULL;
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
    static const struct object_type type = {KIND_SEMAPHORE, NULL, compat_waitable_destroy};
    if (count < 0 || most < 1 || count > most)
        return compat_fail_null(ERROR_INVALID_PARAMETER);
    struct waitable *semaphore = create(&type, security, name);
    if (!semaphore)
        return NULL;
    semaphore->count = count;
    semaphore->most = most;
    return compat_handle_open(semaphore);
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
