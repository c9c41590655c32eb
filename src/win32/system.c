/* base/system.h for Windows. */
#include "base/system.h"

#include "base/spin.h"
#include "win32/timer.h"

#include <winternl.h>

unsigned system_fork_generation;

int system_watch_forks(void) {
    return 0;
}

/* The mask is 0 for a process that spans processor groups. */
static uint32_t affinity_count(void) {
    DWORD_PTR mask = 0, system_mask = 0;
    uint32_t count = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &mask, &system_mask);
    for (mask = mask == system_mask ? 0 : mask; mask != 0; mask &= mask - 1)
        count++;
    return count != 0 ? count : UINT32_MAX;
}

/* A container's limit is its job's hard cap, in hundredths of a percent of the machine. */
static uint32_t job_quota(uint32_t machine_count) {
    const DWORD capped = JOB_OBJECT_CPU_RATE_CONTROL_ENABLE | JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP;
    JOBOBJECT_CPU_RATE_CONTROL_INFORMATION rate = {0};
    QueryInformationJobObject(NULL, JobObjectCpuRateControlInformation, &rate, sizeof rate, NULL);
    return (rate.ControlFlags & capped) == capped ? machine_count * rate.CpuRate / 10000
                                                  : machine_count;
}

/* libuv before 1.49 knows neither limit. */
uint32_t system_cpu_count(void) {
    uint32_t allowed = affinity_count(), quota = job_quota(uv_available_parallelism());
    return LARGER(SMALLER(allowed, quota), 1);
}

static void (*at_thread_exit)(void *argument);

static void WINAPI call_at_thread_exit(void *argument) {
    at_thread_exit(argument);
}

bool system_at_thread_exit(void (*run)(void *argument), void *argument) {
    static struct spin lock;
    static DWORD slot = FLS_OUT_OF_INDEXES;
    spin_lock(&lock);
    if (slot == FLS_OUT_OF_INDEXES) {
        /* The callback lies in this module, which must therefore never be unloaded. */
        HMODULE self;
        GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                           (const WCHAR *)(void *)&slot, &self);
        at_thread_exit = run;
        slot = FlsAlloc(call_at_thread_exit);
    }
    DWORD own_slot = slot;
    spin_unlock(&lock);
    return own_slot != FLS_OUT_OF_INDEXES && FlsSetValue(own_slot, argument);
}

/* A process never gains privileges by being started with another's environment. */
bool system_is_privileged(void) {
    return false;
}

size_t system_page_size(void) {
    SYSTEM_INFO info;
    GetSystemInfo(&info);
    return info.dwPageSize;
}

/* Zeroing would take a decommit, during which a reader would crash. */
void system_zero_pages(void *pages, size_t size) {
    (void)pages, (void)size;
}

/* Unlocking pages that are not locked takes them out of the working set. */
void system_discard_pages(void *pages, size_t size) {
    if (VirtualAlloc(pages, size, MEM_RESET, PAGE_READWRITE))
        VirtualUnlock(pages, size);
}

void system_yield(void) {
    SwitchToThread();
}

void system_sleep(uint64_t duration_ns) {
    HANDLE timer = fine_timer_create();
    if (timer && fine_timer_set(timer, duration_ns))
        WaitForSingleObject(timer, INFINITE);
    else
        Sleep(1);
    if (timer)
        CloseHandle(timer);
}

/* A thread that wakes preempts only those of a lower priority. */
void system_prefer_latency(void) {
    SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_HIGHEST);
}

/* Not FlushProcessWriteBuffers, which does nothing under Wine 8. */
bool system_barrier_prepare(void) {
    return false;
}

bool system_barrier(void) {
    return false;
}

void system_probe_open(struct thread_probe *probe) {
    DWORD id = GetCurrentThreadId();
    *probe = (struct thread_probe){(intptr_t)OpenThread(THREAD_QUERY_INFORMATION, FALSE, id), id};
}

void system_probe_close(struct thread_probe *probe) {
    if (probe->clock)
        CloseHandle((HANDLE)probe->clock);
}

static uint64_t nanoseconds_of(FILETIME time) {
    return ((uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime) * 100;
}

/* It advances a tick at a time, so the thread's state does most of the telling. */
uint64_t system_probe_cpu_ns(const struct thread_probe *probe) {
    FILETIME created, exited, kernel = {0}, user = {0};
    GetThreadTimes((HANDLE)probe->clock, &created, &exited, &kernel, &user);
    return nanoseconds_of(kernel) + nanoseconds_of(user);
}

enum {
    THREAD_SYSTEM_INFORMATION_CLASS = 40,
    THREAD_STATE_WAITING = 5
};

/* SYSTEM_THREAD_INFORMATION, whose fields each SDK names differently. */
struct thread_information {
    LARGE_INTEGER times[3];
    ULONG wait_time;
    void *start_address;
    HANDLE process, thread;
    LONG priority, base_priority;
    ULONG context_switches, state, wait_reason;
};

int system_probe_is_runnable(const struct thread_probe *probe) {
    struct thread_information information;
    return NtQueryInformationThread((HANDLE)probe->clock,
                                    (THREADINFOCLASS)THREAD_SYSTEM_INFORMATION_CLASS, &information,
                                    sizeof information, NULL) >= 0 &&
           information.state != THREAD_STATE_WAITING;
}
