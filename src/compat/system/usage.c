/* The machine's name, memory and load, and the process's share of them. */
#include "compat/crt/wide.h"
#include "compat/system/calendar.h"

#include <psapi.h>
#include <unistd.h>
#include <uv.h>

static FILETIME started;

__attribute__((constructor)) static void note_start(void) {
    GetSystemTimeAsFileTime(&started);
}

BOOL GetComputerNameA(LPSTR name, DWORD *size) {
    char host[UV_MAXHOSTNAMESIZE];
    if (uv_os_gethostname(host, &(size_t){sizeof host}) < 0)
        return compat_fail(ERROR_GEN_FAILURE);
    DWORD length = (DWORD)min(strcspn(host, "."), MAX_COMPUTERNAME_LENGTH);
    bool fits = name && length < *size;
    *size = length + !fits;
    if (!fits)
        return compat_fail(ERROR_BUFFER_OVERFLOW);
    for (DWORD i = 0; i < length; i++)
        name[i] = (char)toupper((unsigned char)host[i]);
    name[length] = '\0';
    return TRUE;
}

BOOL GetComputerNameW(LPWSTR name, DWORD *size) {
    char narrow[MAX_COMPUTERNAME_LENGTH + 1];
    if (!GetComputerNameA(name ? narrow : NULL, size))
        return FALSE;
    *size = (DWORD)compat_copy_wide(narrow, name, *size + 1);
    return TRUE;
}

BOOL GlobalMemoryStatusEx(LPMEMORYSTATUSEX status) {
    if (!status || status->dwLength != sizeof *status)
        return compat_fail(ERROR_INVALID_PARAMETER);
    uint64_t total = uv_get_total_memory(), available = uv_get_free_memory();
    if (total == 0)
        return compat_fail(ERROR_NOT_SUPPORTED);
    *status =
        (MEMORYSTATUSEX){sizeof *status, (DWORD)(100 - available * 100 / total), total, available};
    return TRUE;
}

static void store_time(PFILETIME time, uint64_t microseconds) {
    if (time)
        *time = compat_file_time(microseconds * 10);
}

/* As on Windows, the kernel's time includes the idle time. */
BOOL GetSystemTimes(PFILETIME idle, PFILETIME kernel, PFILETIME user) {
    uv_cpu_info_t *processors;
    int count;
    uint64_t idle_ms = 0, kernel_ms = 0, user_ms = 0;
    if (uv_cpu_info(&processors, &count) < 0)
        return compat_fail(ERROR_NOT_SUPPORTED);
    for (int i = 0; i < count; i++) {
        idle_ms += processors[i].cpu_times.idle;
        kernel_ms += processors[i].cpu_times.sys + processors[i].cpu_times.irq;
        user_ms += processors[i].cpu_times.user + processors[i].cpu_times.nice;
    }
    uv_free_cpu_info(processors, count);
    store_time(idle, idle_ms * 1000);
    store_time(kernel, (kernel_ms + idle_ms) * 1000);
    store_time(user, user_ms * 1000);
    return TRUE;
}

static bool get_usage(HANDLE process, uv_rusage_t *usage) {
    if (process == GetCurrentProcess() && uv_getrusage(usage) == 0)
        return true;
    SetLastError(process == GetCurrentProcess() ? ERROR_NOT_SUPPORTED : ERROR_INVALID_HANDLE);
    return false;
}

static uint64_t microseconds_of(uv_timeval_t time) {
    return (uint64_t)time.tv_sec * 1000000 + (uint64_t)time.tv_usec;
}

BOOL GetProcessTimes(HANDLE process, LPFILETIME created, LPFILETIME exited, LPFILETIME kernel,
                     LPFILETIME user) {
    uv_rusage_t usage;
    if (!get_usage(process, &usage))
        return FALSE;
    if (created)
        *created = started;
    store_time(exited, 0);
    store_time(kernel, microseconds_of(usage.ru_stime));
    store_time(user, microseconds_of(usage.ru_utime));
    return TRUE;
}

BOOL GetProcessMemoryInfo(HANDLE process, PPROCESS_MEMORY_COUNTERS counters, DWORD size) {
    uv_rusage_t usage;
    size_t resident;
    if (!counters || size < sizeof *counters)
        return compat_fail(ERROR_INSUFFICIENT_BUFFER);
    if (!get_usage(process, &usage))
        return FALSE;
    if (uv_resident_set_memory(&resident) < 0)
        return compat_fail(ERROR_NOT_SUPPORTED);
    *counters = (PROCESS_MEMORY_COUNTERS){sizeof *counters,
                                          (DWORD)(usage.ru_minflt + usage.ru_majflt),
                                          max((size_t)usage.ru_maxrss * 1024, resident),
                                          resident,
                                          resident,
                                          0,
                                          0};
    if (size >= sizeof(PROCESS_MEMORY_COUNTERS_EX))
        ((PROCESS_MEMORY_COUNTERS_EX *)(void *)counters)->PrivateUsage = resident;
    return TRUE;
}

BOOL GetPerformanceInfo(PPERFORMANCE_INFORMATION facts, DWORD size) {
    if (!facts || size < sizeof *facts)
        return compat_fail(ERROR_BAD_LENGTH);
    SIZE_T page = (SIZE_T)sysconf(_SC_PAGESIZE);
    *facts = (PERFORMANCE_INFORMATION){sizeof *facts,
                                       (SIZE_T)(uv_get_total_memory() / page),
                                       (SIZE_T)(uv_get_free_memory() / page),
                                       page,
                                       0,
                                       0};
    return TRUE;
}

HANDLE OpenProcess(DWORD access, BOOL inherit, DWORD id) {
    (void)access, (void)inherit;
    return id == GetCurrentProcessId() ? GetCurrentProcess()
                                       : compat_fail_null(ERROR_ACCESS_DENIED);
}
