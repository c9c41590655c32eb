/* The affinity and the priority of threads.
 *
 * The program sees one group and one NUMA node, with the processors of GetSystemInfo(). Processor n
 * is the nth of those that the process may use. A priority is a nice value. */
#include "compat/crt/wide.h"
#include "compat/sync/wait.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

static DWORD_PTR every_processor(void) {
    SYSTEM_INFO info;
    GetSystemInfo(&info);
    return info.dwActiveProcessorMask;
}

/* Only on Linux has each thread a number that takes both. Each `apply_` returns 0 or an errno. */
#ifdef __linux__
#include <sys/syscall.h>

static cpu_set_t allowed;
static int normal_nice;

static void read_defaults(void) {
    sched_getaffinity(getpid(), sizeof allowed, &allowed);
    normal_nice = getpriority(PRIO_PROCESS, (id_t)getpid());
}

static void prepare(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_defaults);
}

static long own_system_id(void) {
    return syscall(SYS_gettid);
}

static int apply_affinity(long id, DWORD_PTR mask) {
    prepare();
    cpu_set_t chosen = allowed;
    bool all = mask == 0;
    for (size_t cpu = 0; cpu < CPU_SETSIZE && !all; cpu++) {
        if (CPU_ISSET(cpu, &allowed) && !(mask & 1))
            CPU_CLR(cpu, &chosen);
        mask >>= CPU_ISSET(cpu, &allowed) != 0;
    }
    return sched_setaffinity((pid_t)id, sizeof chosen, &chosen) < 0 ? errno : 0;
}

static int apply_priority(long id, int priority) {
    prepare();
    int steps = abs(priority) == THREAD_PRIORITY_TIME_CRITICAL ? priority : priority * 3;
    return setpriority(PRIO_PROCESS, (id_t)id, normal_nice - steps) < 0 ? errno : 0;
}

static int apply_name(long id, const char *name) {
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%ld/comm", id);
    int file = open(path, O_WRONLY | O_CLOEXEC);
    int error = file < 0 || write(file, name, strlen(name)) < 0 ? errno : 0;
    if (file >= 0)
        close(file);
    return error;
}

DWORD GetCurrentProcessorNumber(void) {
    prepare();
    DWORD number = 0;
    int own = sched_getcpu();
    for (int cpu = min(own, CPU_SETSIZE); cpu > 0; cpu--)
        number += CPU_ISSET((size_t)cpu - 1, &allowed) != 0;
    return number % GetActiveProcessorCount(0);
}
#else
static int apply_name(long id, const char *name) {
    (void)id, (void)name;
    return EOPNOTSUPP;
}

/* A thread may have moved by the time that it looks at this, so any processor is a fair answer. */
DWORD GetCurrentProcessorNumber(void) {
    return GetCurrentThreadId() / 4 % GetActiveProcessorCount(0);
}

static long own_system_id(void) {
    return 1;
}

static int apply_affinity(long id, DWORD_PTR mask) {
    (void)id;
    return mask == 0 ? 0 : EOPNOTSUPP;
}

static int apply_priority(long id, int priority) {
    (void)id;
    return priority == THREAD_PRIORITY_NORMAL ? 0 : EOPNOTSUPP;
}
#endif

void compat_scheduling_begin(struct thread *thread) {
    long id = own_system_id();
    /* On Windows a new thread has the defaults, and not the settings of its creator. */
    if (thread->inherits_scheduling) {
        apply_affinity(id, 0);
        apply_priority(id, THREAD_PRIORITY_NORMAL);
    }
    pthread_mutex_lock(&thread->lock);
    thread->scheduling.system_id = id;
    pthread_mutex_unlock(&thread->lock);
}

/* The thread, held and locked, once it exists; or NULL with the last error set. */
static struct thread *lock_thread(HANDLE handle) {
    struct thread *thread = compat_thread_get(handle);
    while (thread) {
        pthread_mutex_lock(&thread->lock);
        if (thread->scheduling.system_id != 0 || thread->exiting)
            break;
        pthread_mutex_unlock(&thread->lock);
        sched_yield();
    }
    return thread;
}

static BOOL unlock_thread(struct thread *thread, int error) {
    pthread_mutex_unlock(&thread->lock);
    compat_release(thread);
    return error == 0 || compat_win32_result(compat_from_errno(error));
}

BOOL SetThreadPriority(HANDLE handle, int priority) {
    if ((priority < THREAD_PRIORITY_LOWEST || priority > THREAD_PRIORITY_HIGHEST) &&
        priority != THREAD_PRIORITY_IDLE && priority != THREAD_PRIORITY_TIME_CRITICAL)
        return compat_fail(ERROR_INVALID_PARAMETER);
    struct thread *thread = lock_thread(handle);
    if (!thread)
        return FALSE;
    int error = thread->exiting ? 0 : apply_priority(thread->scheduling.system_id, priority);
    if (error == 0)
        thread->scheduling.priority = priority;
    return unlock_thread(thread, error);
}

int GetThreadPriority(HANDLE handle) {
    struct thread *thread = lock_thread(handle);
    if (!thread)
        return THREAD_PRIORITY_ERROR_RETURN;
    int priority = thread->scheduling.priority;
    unlock_thread(thread, 0);
    return priority;
}

/* Returns the earlier mask, or 0 if it fails. A mask of 0 changes nothing. */
static DWORD_PTR exchange_affinity(HANDLE handle, DWORD_PTR mask) {
    DWORD_PTR all = every_processor(), wanted = mask == all ? 0 : mask;
    struct thread *thread = lock_thread(handle);
    if (!thread)
        return 0;
    DWORD_PTR before = thread->scheduling.affinity ? thread->scheduling.affinity : all;
    int error = mask & ~all ? EINVAL : 0;
    if (error == 0 && mask != 0 && !thread->exiting)
        error = apply_affinity(thread->scheduling.system_id, wanted);
    if (error == 0 && mask != 0)
        thread->scheduling.affinity = wanted;
    return unlock_thread(thread, error) ? before : 0;
}

DWORD_PTR SetThreadAffinityMask(HANDLE handle, DWORD_PTR mask) {
    if (mask == 0)
        return (DWORD_PTR)compat_fail(ERROR_INVALID_PARAMETER);
    /* Windows lets all ones stand for every processor. */
    return exchange_affinity(handle, mask == UINTPTR_MAX ? every_processor() : mask);
}

BOOL SetThreadGroupAffinity(HANDLE handle, const GROUP_AFFINITY *affinity,
                            PGROUP_AFFINITY previous) {
    if (!affinity || affinity->Group != 0)
        return compat_fail(ERROR_INVALID_PARAMETER);
    DWORD_PTR before =
        exchange_affinity(handle, affinity->Mask ? affinity->Mask : every_processor());
    if (before != 0 && previous)
        *previous = (GROUP_AFFINITY){.Mask = before};
    return before != 0;
}

BOOL GetThreadGroupAffinity(HANDLE handle, PGROUP_AFFINITY affinity) {
    if (!affinity)
        return compat_fail(ERROR_INVALID_PARAMETER);
    *affinity = (GROUP_AFFINITY){.Mask = exchange_affinity(handle, 0)};
    return affinity->Mask != 0;
}

/* The system takes no such hint, which binds Windows to nothing either. It is only remembered. */
DWORD SetThreadIdealProcessor(HANDLE handle, DWORD processor) {
    bool valid = processor == MAXIMUM_PROCESSORS || processor < GetActiveProcessorCount(0);
    struct thread *thread = lock_thread(handle);
    if (!thread)
        return (DWORD)-1;
    DWORD before = thread->scheduling.ideal_processor;
    if (valid && processor != MAXIMUM_PROCESSORS)
        thread->scheduling.ideal_processor = processor;
    return unlock_thread(thread, valid ? 0 : EINVAL) ? before : (DWORD)-1;
}

BOOL GetProcessAffinityMask(HANDLE process, PDWORD_PTR own, PDWORD_PTR system) {
    if (process != GetCurrentProcess() || !own || !system)
        return compat_fail(own && system ? ERROR_INVALID_HANDLE : ERROR_INVALID_PARAMETER);
    *own = *system = every_processor();
    return TRUE;
}

BOOL GetNumaNodeProcessorMaskEx(USHORT node, PGROUP_AFFINITY processors) {
    if (node != 0 || !processors)
        return compat_fail(ERROR_INVALID_PARAMETER);
    *processors = (GROUP_AFFINITY){.Mask = every_processor()};
    return TRUE;
}

DWORD GetActiveProcessorCount(WORD group) {
    if (group != 0 && group != ALL_PROCESSOR_GROUPS)
        return (DWORD)compat_fail(ERROR_INVALID_PARAMETER);
    return (DWORD)__builtin_popcountll(every_processor());
}

/* The system has these two only for each thread, so the process keeps what it started with. */
BOOL SetProcessAffinityMask(HANDLE process, DWORD_PTR mask) {
    if (process != GetCurrentProcess())
        return compat_fail(ERROR_INVALID_HANDLE);
    if (mask == 0 || (mask & ~every_processor()))
        return compat_fail(ERROR_INVALID_PARAMETER);
    return mask == every_processor() || compat_fail(ERROR_NOT_SUPPORTED);
}

BOOL SetPriorityClass(HANDLE process, DWORD priority) {
    return GetPriorityClass(process) != 0 &&
           (priority == NORMAL_PRIORITY_CLASS || compat_fail(ERROR_NOT_SUPPORTED));
}

DWORD GetPriorityClass(HANDLE process) {
    return process == GetCurrentProcess() ? NORMAL_PRIORITY_CLASS
                                          : (DWORD)compat_fail(ERROR_INVALID_HANDLE);
}

HRESULT SetThreadDescription(HANDLE handle, PCWSTR wide) {
    char name[16] = ""; /* All that the system keeps. */
    if (wide)
        compat_utf16_to_utf8(wide, quern_iocp_wcslen(wide), name, sizeof name - 1);
    struct thread *thread = lock_thread(handle);
    return thread && unlock_thread(thread, thread->exiting
                                               ? 0
                                               : apply_name(thread->scheduling.system_id, name))
               ? S_OK
               : HRESULT_FROM_WIN32(GetLastError());
}
