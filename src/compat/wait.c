#include "wait.h"

#include <sched.h>

#define UNDECIDED WAIT_FAILED

struct waiter {
    struct thread *thread;
    DWORD count, result;
    bool all;
    struct entry {
        struct link link;
        struct waiter *wait;
        struct waitable *waitable;
    } entries[MAXIMUM_WAIT_OBJECTS];
};

pthread_mutex_t compat_wait_lock = PTHREAD_MUTEX_INITIALIZER;

struct waitable *compat_waitable_create(const struct object_type *type, size_t size) {
    struct waitable *waitable = compat_object_create(type, size);
    if (waitable)
        list_init(&waitable->waiters);
    return waitable;
}

struct waitable *compat_waitable_get(HANDLE handle, unsigned kinds) {
    struct thread *self =
        handle == GetCurrentThread() && (kinds & KIND_THREAD) ? compat_thread() : NULL;
    if (!self)
        return compat_handle_get(handle, kinds);
    compat_retain(self);
    return &self->waitable;
}

void compat_mutex_take(struct waitable *mutex, struct thread *thread) {
    if (mutex->count++ == 0) {
        mutex->owner = thread;
        compat_retain(mutex);
        list_append(&thread->mutexes, &mutex->in_owner);
    }
}

void compat_mutex_give_up(struct waitable *mutex) {
    mutex->count = 0;
    mutex->owner = NULL;
    link_remove(&mutex->in_owner);
    compat_waitable_signalled(mutex);
}

static bool is_ready(const struct waitable *waitable, const struct thread *thread) {
    if (waitable->object.type->kind == KIND_MUTEX)
        return !waitable->owner || waitable->owner == thread;
    return waitable->count > 0;
}

static DWORD take(struct waitable *waitable, struct thread *thread) {
    DWORD result = waitable->abandoned ? WAIT_ABANDONED_0 : WAIT_OBJECT_0;
    waitable->abandoned = false;
    if (waitable->object.type->kind == KIND_MUTEX)
        compat_mutex_take(waitable, thread);
    else if (!waitable->stays_signalled)
        waitable->count--;
    return result;
}

static bool try_to_satisfy(struct waiter *wait) {
    for (DWORD i = 0; i < wait->count; i++) {
        bool ready = is_ready(wait->entries[i].waitable, wait->thread);
        if (wait->all && !ready)
            return false;
        if (!wait->all && ready) {
            wait->result = take(wait->entries[i].waitable, wait->thread) + i;
            return true;
        }
    }
    if (!wait->all)
        return false;
    wait->result = WAIT_OBJECT_0;
    for (DWORD i = 0; i < wait->count; i++)
        wait->result |= take(wait->entries[i].waitable, wait->thread);
    return true;
}

void compat_waitable_signalled(struct waitable *waitable) {
    for (struct link *link = waitable->waiters.next;
         link != &waitable->waiters && is_ready(waitable, NULL); link = link->next) {
        struct waiter *wait = CONTAINING_RECORD(link, struct entry, link)->wait;
        if (wait->result == UNDECIDED && try_to_satisfy(wait))
            uv_cond_signal(&wait->thread->wake);
    }
}

bool compat_sleep_until(uv_cond_t *condition, pthread_mutex_t *lock, uint64_t deadline_ns) {
    uint64_t left_ns = compat_time_left(deadline_ns);
    if (left_ns == 0)
        return false;
    quern_port_block_begin();
    if (left_ns == QUERN_FOREVER)
        uv_cond_wait(condition, lock);
    else
        (void)uv_cond_timedwait(condition, lock, left_ns);
    quern_port_block_end();
    return true;
}

static DWORD await(struct waiter *wait, DWORD timeout_ms, bool alertable) {
    uint64_t deadline_ns = compat_deadline(timeout_ms);
    struct thread *thread = wait->thread;
    pthread_mutex_lock(&compat_wait_lock);
    try_to_satisfy(wait);
    for (DWORD i = 0; i < wait->count; i++)
        list_append(&wait->entries[i].waitable->waiters, &wait->entries[i].link);
    while (wait->result == UNDECIDED) {
        if (alertable && !list_is_empty(&thread->apcs))
            wait->result = WAIT_IO_COMPLETION;
        else if (!compat_sleep_until(&thread->wake, &compat_wait_lock, deadline_ns))
            wait->result = WAIT_TIMEOUT;
    }
    for (DWORD i = 0; i < wait->count; i++)
        link_remove(&wait->entries[i].link);
    pthread_mutex_unlock(&compat_wait_lock);
    return wait->result;
}

static DWORD wait_for(DWORD count, const HANDLE *handles, bool all, DWORD timeout_ms,
                      bool alertable) {
    struct waiter wait;
    wait.thread = compat_thread();
    wait.result = UNDECIDED;
    wait.all = all;
    DWORD error = wait.thread ? 0 : ERROR_NOT_ENOUGH_MEMORY;
    for (wait.count = 0; wait.count < count && error == 0; wait.count++) {
        struct waitable *waitable = compat_waitable_get(handles[wait.count], KINDS_WAITABLE);
        wait.entries[wait.count] = (struct entry){.wait = &wait, .waitable = waitable};
        error = waitable ? 0 : ERROR_INVALID_HANDLE;
        for (DWORD i = 0; all && i < wait.count; i++)
            if (wait.entries[i].waitable == waitable)
                error = ERROR_INVALID_PARAMETER;
    }
    DWORD result = error == 0 ? await(&wait, timeout_ms, alertable) : WAIT_FAILED;
    for (DWORD i = 0; i < wait.count; i++)
        compat_release(wait.entries[i].waitable);
    if (error != 0)
        SetLastError(error);
    else if (result == WAIT_IO_COMPLETION)
        compat_apcs_run(wait.thread, false);
    return result;
}

DWORD WaitForMultipleObjectsEx(DWORD count, const HANDLE *handles, BOOL all, DWORD timeout_ms,
                               BOOL alertable) {
    if (count != 0 && count <= MAXIMUM_WAIT_OBJECTS && handles)
        return wait_for(count, handles, all, timeout_ms, alertable);
    SetLastError(ERROR_INVALID_PARAMETER);
    return WAIT_FAILED;
}

DWORD WaitForMultipleObjects(DWORD count, const HANDLE *handles, BOOL all, DWORD timeout_ms) {
    return WaitForMultipleObjectsEx(count, handles, all, timeout_ms, FALSE);
}

DWORD WaitForSingleObjectEx(HANDLE handle, DWORD timeout_ms, BOOL alertable) {
    return wait_for(1, &handle, false, timeout_ms, alertable);
}

DWORD WaitForSingleObject(HANDLE handle, DWORD timeout_ms) {
    return wait_for(1, &handle, false, timeout_ms, false);
}

DWORD SleepEx(DWORD duration_ms, BOOL alertable) {
    if (wait_for(0, NULL, false, duration_ms, alertable) == WAIT_IO_COMPLETION)
        return WAIT_IO_COMPLETION;
    if (duration_ms == 0)
        sched_yield();
    return 0;
}

void Sleep(DWORD duration_ms) {
    SleepEx(duration_ms, FALSE);
}
