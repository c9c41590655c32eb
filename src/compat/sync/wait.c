#include "compat/sync/wait.h"

#include "compat/io/channel.h"

#include <sched.h>

#define UNDECIDED WAIT_FAILED

struct waiter {
    struct thread *thread;
    DWORD count, listed, result;
    bool all;
    struct wait_entry entries[MAXIMUM_WAIT_OBJECTS];
};

static pthread_mutex_t joint_lock = PTHREAD_MUTEX_INITIALIZER;

struct waitable *compat_waitable_create(const struct object_type *type, size_t size) {
    struct waitable *waitable = compat_object_create(type, size);
    if (!waitable)
        return NULL;
    pthread_mutex_init(&waitable->lock, NULL);
    list_init(&waitable->waiters);
    return waitable;
}

void compat_waitable_destroy(struct object *object) {
    pthread_mutex_destroy(&((struct waitable *)object)->lock);
}

static pthread_mutex_t *guard_of(struct waitable *waitable) {
    return waitable->joint_waits != 0 ? &joint_lock : &waitable->lock;
}

void compat_waitable_lock(struct waitable *waitable) {
    for (pthread_mutex_t *held = &waitable->lock, *guard;; held = guard) {
        pthread_mutex_lock(held);
        if ((guard = guard_of(waitable)) == held)
            return;
        pthread_mutex_unlock(held);
    }
}

void compat_waitable_unlock(struct waitable *waitable) {
    pthread_mutex_unlock(guard_of(waitable));
}

struct waitable *compat_waitable_get(HANDLE handle, unsigned kinds) {
    static const struct object_type process_type = {.kind = KIND_PROCESS};
    static struct waitable process = {.object = {.type = &process_type, .references = 1},
                                      .lock = PTHREAD_MUTEX_INITIALIZER,
                                      .waiters = {&process.waiters, &process.waiters}};
    if (handle == GetCurrentProcess() && (kinds & KIND_PROCESS)) {
        compat_retain(&process);
        return &process;
    }
    struct thread *self =
        handle == GetCurrentThread() && (kinds & KIND_THREAD) ? compat_thread() : NULL;
    if (!self) {
        struct waitable *waitable = compat_handle_get(compat_unmarked(handle), kinds);
        return waitable || !(kinds & KIND_EVENT) ? waitable : compat_channel_signal(handle);
    }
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
    if (waitable->object.type->kind == KIND_MUTEX) {
        assert(thread); /* A wait of the thread pool refuses a mutex. */
        compat_mutex_take(waitable, thread);
    } else if (!waitable->stays_signalled) {
        waitable->count--;
    }
    return result;
}

/* Returns the result of the wait, which may still be UNDECIDED. */
static DWORD take_all(struct waiter *wait) {
    for (DWORD i = 0; i < wait->count; i++)
        if (!is_ready(wait->entries[i].waitable, wait->thread))
            return UNDECIDED;
    DWORD result = WAIT_OBJECT_0;
    for (DWORD i = 0; i < wait->count; i++)
        result |= take(wait->entries[i].waitable, wait->thread);
    return result;
}

/* With the lock of the entry's object, which is ready. */
static void offer(struct wait_entry *entry) {
    struct waiter *wait = entry->wait;
    if (!wait) {
        take(entry->waitable, NULL);
        link_remove(&entry->link);
        entry->satisfied(entry);
        return;
    }
    pthread_mutex_lock(&wait->thread->lock);
    if (wait->result == UNDECIDED) {
        wait->result = wait->all
                           ? take_all(wait)
                           : take(entry->waitable, wait->thread) + (DWORD)(entry - wait->entries);
        if (wait->result != UNDECIDED)
            uv_cond_signal(&wait->thread->wake);
    }
    pthread_mutex_unlock(&wait->thread->lock);
}

void compat_waitable_signalled(struct waitable *waitable) {
    for (struct link *link = waitable->waiters.next, *next;
         link != &waitable->waiters && is_ready(waitable, NULL); link = next) {
        next = link->next;
        offer(CONTAINING_RECORD(link, struct wait_entry, link));
    }
}

void compat_wait_entry_add(struct wait_entry *entry) {
    assert(!entry->wait && entry->waitable->object.type->kind != KIND_MUTEX);
    compat_waitable_lock(entry->waitable);
    list_append(&entry->waitable->waiters, &entry->link);
    if (is_ready(entry->waitable, NULL))
        offer(entry);
    compat_waitable_unlock(entry->waitable);
}

bool compat_wait_entry_remove(struct wait_entry *entry) {
    compat_waitable_lock(entry->waitable);
    bool waiting = link_is_listed(&entry->link);
    if (waiting)
        link_remove(&entry->link);
    compat_waitable_unlock(entry->waitable);
    return waiting;
}

/* With the joint lock held. */
static void count_joint_wait(struct waitable *waitable, int change) {
    pthread_mutex_lock(&waitable->lock);
    waitable->joint_waits += (uint32_t)change;
    pthread_mutex_unlock(&waitable->lock);
}

static void list_for_all(struct waiter *wait) {
    pthread_mutex_lock(&joint_lock);
    for (struct wait_entry *entry = wait->entries; entry < wait->entries + wait->count; entry++) {
        count_joint_wait(entry->waitable, 1);
        list_append(&entry->waitable->waiters, &entry->link);
    }
    wait->listed = wait->count;
    offer(wait->entries);
    pthread_mutex_unlock(&joint_lock);
}

/* In order, so that an object which is signalled meanwhile still goes before the later ones. */
static void list_for_any(struct waiter *wait) {
    for (bool ready = false; !ready && wait->listed < wait->count;) {
        struct wait_entry *entry = &wait->entries[wait->listed];
        compat_waitable_lock(entry->waitable);
        ready = is_ready(entry->waitable, wait->thread);
        if (ready)
            offer(entry);
        else
            list_append(&entry->waitable->waiters, &entry->link);
        compat_waitable_unlock(entry->waitable);
        wait->listed += !ready;
    }
}

static void unlist(struct waiter *wait) {
    for (struct wait_entry *entry = wait->entries; entry < wait->entries + wait->listed; entry++) {
        compat_waitable_lock(entry->waitable);
        pthread_mutex_t *held = guard_of(entry->waitable);
        link_remove(&entry->link);
        if (wait->all)
            count_joint_wait(entry->waitable, -1);
        pthread_mutex_unlock(held);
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
    (wait->all ? list_for_all : list_for_any)(wait);
    pthread_mutex_lock(&thread->lock);
    while (wait->result == UNDECIDED) {
        if (alertable && !list_is_empty(&thread->apcs))
            wait->result = WAIT_IO_COMPLETION;
        else if (!compat_sleep_until(&thread->wake, &thread->lock, deadline_ns))
            wait->result = WAIT_TIMEOUT;
    }
    pthread_mutex_unlock(&thread->lock);
    unlist(wait);
    return wait->result;
}

static DWORD wait_for(DWORD count, const HANDLE *handles, bool all, DWORD timeout_ms,
                      bool alertable) {
    struct waiter wait;
    wait.thread = compat_thread();
    wait.result = UNDECIDED;
    wait.listed = 0;
    wait.all = all && count > 1;
    DWORD error = wait.thread ? 0 : ERROR_NOT_ENOUGH_MEMORY;
    for (wait.count = 0; wait.count < count && error == 0; wait.count++) {
        struct waitable *waitable = compat_waitable_get(handles[wait.count], KINDS_WAITABLE);
        wait.entries[wait.count] = (struct wait_entry){.wait = &wait, .waitable = waitable};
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
