/* Threads. One that the layer did not start gets its object when it first needs one. */
#include "compat/io/channel.h"

#include <process.h>
#include <sched.h>
#include <unistd.h>

enum {
    SMALLEST_STACK = 1 << 20 /* Windows reserves this much, whatever is asked to be committed. */
};

static _Thread_local struct thread *current;
static _Thread_local DWORD current_id;
static pthread_key_t exit_key;
static pthread_once_t key_once = PTHREAD_ONCE_INIT;
static bool has_key;
static pthread_mutex_t threads_lock = PTHREAD_MUTEX_INITIALIZER;
static struct link threads = {&threads, &threads};

static DWORD new_id(void) {
    static atomic_uint last;
    return atomic_fetch_add(&last, 1) % (UINT32_MAX / 4) * 4 + 4;
}

DWORD GetCurrentThreadId(void) {
    if (current_id == 0)
        current_id = new_id();
    return current_id;
}

static void mark_exiting(struct thread *thread) {
    pthread_mutex_lock(&threads_lock);
    link_remove(&thread->in_process);
    pthread_mutex_unlock(&threads_lock);
    pthread_mutex_lock(&thread->lock);
    thread->exiting = true;
    pthread_mutex_unlock(&thread->lock);
}

static void on_exit_of_thread(void *value) {
    struct thread *thread = value;
    if (atomic_load(&thread->bound_requests) != 0)
        compat_handles_visit(KINDS_CHANNEL, compat_cancel_for_exit);
    mark_exiting(thread);
    compat_apcs_run(thread, true);

    while (!list_is_empty(&thread->mutexes)) {
        struct waitable *mutex = CONTAINING_RECORD(thread->mutexes.next, struct waitable, in_owner);
        compat_waitable_lock(mutex);
        mutex->abandoned = true;
        compat_mutex_give_up(mutex);
        compat_waitable_unlock(mutex);
        compat_release(mutex);
    }
    compat_release(thread->waited_port.port);
    compat_release(thread->posted_port.port);
    compat_event_set(&thread->waitable, true);
    current = NULL;
    compat_release(thread);
}

static void create_key(void) {
    has_key = pthread_key_create(&exit_key, on_exit_of_thread) == 0;
}

static void destroy(struct object *object) {
    uv_cond_destroy(&((struct thread *)object)->wake);
    pthread_mutex_destroy(&((struct thread *)object)->lock);
    compat_waitable_destroy(object);
}

static struct thread *create(DWORD id, bool has_begun, bool suspended) {
    static const struct object_type type = {.kind = KIND_THREAD, .destroy = destroy};
    pthread_once(&key_once, create_key);
    struct thread *thread =
        has_key ? (struct thread *)compat_waitable_create(&type, sizeof *thread) : NULL;
    if (!thread || uv_cond_init(&thread->wake) < 0) {
        free(thread);
        return compat_fail_null(ERROR_NOT_ENOUGH_MEMORY);
    }
    pthread_mutex_init(&thread->lock, NULL);
    thread->id = id;
    thread->waitable.stays_signalled = true;
    list_init(&thread->apcs);
    list_init(&thread->mutexes);
    thread->has_begun = has_begun;
    thread->suspensions = suspended;
    pthread_mutex_lock(&threads_lock);
    list_append(&threads, &thread->in_process);
    pthread_mutex_unlock(&threads_lock);
    return thread;
}

struct thread *compat_thread(void) {
    if (!current && (current = create(GetCurrentThreadId(), true, false))) {
        pthread_setspecific(exit_key, current);
        compat_scheduling_begin(current);
    }
    return current;
}

static void await_resumption(void) {
    while (current->suspensions != 0)
        compat_sleep_until(&current->wake, &current->lock, QUERN_FOREVER);
}

static void *run(void *argument) {
    current = argument;
    current_id = current->id;
    pthread_setspecific(exit_key, current);
    compat_scheduling_begin(current);
    pthread_mutex_lock(&current->lock);
    await_resumption();
    current->has_begun = true;
    pthread_mutex_unlock(&current->lock);

    /* ExitThread jumps here: as on Windows, it unwinds nothing. */
    jmp_buf exit;
    current->exit = &exit;
    if (setjmp(exit) == 0) {
        compat_apcs_run(current, false);
        if (current->plain_start)
            current->plain_start(current->argument);
        else
            current->exit_code = current->start(current->argument);
    }
    current->exit = NULL;
    compat_handle_close(current->own_handle, KIND_THREAD);
    quern_port_leave();
    return NULL;
}

static bool launch(struct thread *thread, size_t stack_size) {
    pthread_attr_t attributes;
    pthread_t started;
    if (stack_size > SIZE_MAX / 2 || pthread_attr_init(&attributes) != 0)
        return false;
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    if (stack_size != 0)
        pthread_attr_setstacksize(&attributes, (stack_size / SMALLEST_STACK + 1) * SMALLEST_STACK);
    bool launched = pthread_create(&started, &attributes, run, thread) == 0;
    pthread_attr_destroy(&attributes);
    return launched;
}

static HANDLE start_thread(LPTHREAD_START_ROUTINE start, void (*plain_start)(void *),
                           void *argument, size_t stack_size, DWORD flags, DWORD *id) {
    if ((!start && !plain_start) ||
        (flags & ~(DWORD)(CREATE_SUSPENDED | STACK_SIZE_PARAM_IS_A_RESERVATION)))
        return compat_fail_null(ERROR_INVALID_PARAMETER);
    struct thread *thread = create(new_id(), false, flags & CREATE_SUSPENDED);
    if (!thread)
        return NULL;
    thread->start = start;
    thread->plain_start = plain_start;
    thread->argument = argument;
    if (current) {
        pthread_mutex_lock(&current->lock);
        thread->inherits_scheduling = current->scheduling.affinity || current->scheduling.priority;
        pthread_mutex_unlock(&current->lock);
    }
    if (id)
        *id = thread->id;
    compat_retain(thread);
    HANDLE handle = compat_handle_open(thread);
    thread->own_handle = plain_start ? handle : NULL;
    if (handle && launch(thread, stack_size))
        return handle;
    mark_exiting(thread);
    compat_handle_close(handle, KIND_THREAD);
    compat_release(thread);
    return compat_fail_null(ERROR_NOT_ENOUGH_MEMORY);
}

HANDLE CreateThread(LPSECURITY_ATTRIBUTES security, SIZE_T stack_size, LPTHREAD_START_ROUTINE start,
                    LPVOID argument, DWORD flags, DWORD *id) {
    if (security && security->lpSecurityDescriptor)
        return compat_fail_null(ERROR_NOT_SUPPORTED);
    return start_thread(start, NULL, argument, stack_size, flags, id);
}

static uintptr_t runtime_result(HANDLE thread, uintptr_t failure) {
    if (!thread)
        errno = GetLastError() == ERROR_NOT_ENOUGH_MEMORY ? EAGAIN : EINVAL;
    return thread ? (uintptr_t)thread : failure;
}

uintptr_t _beginthreadex(void *security, unsigned stack_size, unsigned (*start)(void *),
                         void *argument, unsigned flags, unsigned *id) {
    return runtime_result(CreateThread(security, stack_size, start, argument, flags, id), 0);
}

uintptr_t _beginthread(void (*start)(void *), unsigned stack_size, void *argument) {
    return runtime_result(start_thread(NULL, start, argument, stack_size, 0, NULL), UINTPTR_MAX);
}

void ExitThread(DWORD code) {
    if (current)
        current->exit_code = code;
    if (current && current->exit)
        longjmp(*current->exit, 1);
    pthread_exit(NULL);
}

struct thread *compat_thread_get(HANDLE handle) {
    struct thread *thread = (struct thread *)compat_waitable_get(handle, KIND_THREAD);
    return thread ? thread : compat_fail_null(ERROR_INVALID_HANDLE);
}

HANDLE OpenThread(DWORD access, BOOL inherit, DWORD id) {
    (void)access, (void)inherit;
    struct thread *found = NULL;
    if (id == GetCurrentThreadId() && !compat_thread())
        return NULL;
    pthread_mutex_lock(&threads_lock);
    for (struct link *link = threads.next; link != &threads && !found; link = link->next)
        if (CONTAINING_RECORD(link, struct thread, in_process)->id == id)
            compat_retain(found = CONTAINING_RECORD(link, struct thread, in_process));
    pthread_mutex_unlock(&threads_lock);
    return found ? compat_handle_open(found) : compat_fail_null(ERROR_INVALID_PARAMETER);
}

/* A thread that is running cannot be stopped by another: it may hold a lock of the C library's. */
DWORD SuspendThread(HANDLE handle) {
    struct thread *thread = compat_thread_get(handle);
    if (!thread)
        return (DWORD)-1;
    pthread_mutex_lock(&thread->lock);
    bool possible = thread == current || !thread->has_begun || thread->suspensions != 0;
    DWORD before = possible ? thread->suspensions++ : (DWORD)-1;
    if (thread == current)
        await_resumption();
    pthread_mutex_unlock(&thread->lock);
    compat_release(thread);
    if (!possible)
        SetLastError(ERROR_NOT_SUPPORTED);
    return before;
}

BOOL TerminateThread(HANDLE handle, DWORD code) {
    (void)code;
    return GetThreadId(handle) != 0 && compat_fail(ERROR_NOT_SUPPORTED);
}

DWORD ResumeThread(HANDLE handle) {
    struct thread *thread = compat_thread_get(handle);
    if (!thread)
        return (DWORD)-1;
    pthread_mutex_lock(&thread->lock);
    DWORD before = thread->suspensions;
    thread->suspensions -= before != 0;
    uv_cond_signal(&thread->wake);
    pthread_mutex_unlock(&thread->lock);
    compat_release(thread);
    return before;
}

BOOL GetExitCodeThread(HANDLE handle, DWORD *code) {
    if (!code)
        return compat_fail(ERROR_NOACCESS);
    struct thread *thread = compat_thread_get(handle);
    if (!thread)
        return FALSE;
    compat_waitable_lock(&thread->waitable);
    *code = thread->waitable.count ? thread->exit_code : STILL_ACTIVE;
    compat_waitable_unlock(&thread->waitable);
    compat_release(thread);
    return TRUE;
}

DWORD GetThreadId(HANDLE handle) {
    struct thread *thread = compat_thread_get(handle);
    DWORD id = thread ? thread->id : 0;
    compat_release(thread);
    return id;
}

HANDLE GetCurrentThread(void) {
    return (HANDLE)(LONG_PTR)-2;
}

HANDLE GetCurrentProcess(void) {
    return (HANDLE)(LONG_PTR)-1;
}

BOOL TerminateProcess(HANDLE process, UINT code) {
    if (process == GetCurrentProcess())
        _Exit((int)code);
    return compat_fail(ERROR_INVALID_HANDLE);
}

BOOL SwitchToThread(void) {
    return sched_yield() == 0;
}
