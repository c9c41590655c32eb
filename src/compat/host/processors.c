/* What ntdll and the registry tell of the processors. */
#include "compat/crt/wide.h"

#include <uv.h>
#include <winternl.h>

enum {
    TICKS_PER_MS = 10000
};

static const char processor_key[] = "HARDWARE\\DESCRIPTION\\System\\CentralProcessor\\0";

/* Kernel time includes idle time, as on Windows. */
static SYSTEM_PROCESSOR_PERFORMANCE_INFORMATION describe(const struct uv_cpu_times_s *ms) {
    return (SYSTEM_PROCESSOR_PERFORMANCE_INFORMATION){
        .IdleTime.QuadPart = (LONGLONG)ms->idle * TICKS_PER_MS,
        .KernelTime.QuadPart = (LONGLONG)(ms->idle + ms->sys + ms->irq) * TICKS_PER_MS,
        .UserTime.QuadPart = (LONGLONG)(ms->user + ms->nice) * TICKS_PER_MS,
        .Reserved1[1].QuadPart = (LONGLONG)ms->irq * TICKS_PER_MS};
}

NTSTATUS NtQuerySystemInformation(SYSTEM_INFORMATION_CLASS kind, PVOID rows, ULONG size,
                                  PULONG needed) {
    bool times = kind == SystemProcessorPerformanceInformation;
    if (!times && kind != SystemInterruptInformation)
        return (NTSTATUS)0xC0000003; /* STATUS_INVALID_INFO_CLASS */
    uv_cpu_info_t *processors;
    int count;
    if (uv_cpu_info(&processors, &count) != 0)
        return STATUS_NOT_SUPPORTED;
    size_t row = times ? sizeof(SYSTEM_PROCESSOR_PERFORMANCE_INFORMATION)
                       : sizeof(SYSTEM_INTERRUPT_INFORMATION);
    size_t given = rows ? min(size / row, (size_t)count) : 0;
    if (given != 0)
        memset(rows, 0, given * row);
    for (size_t i = 0; times && i < given; i++)
        ((SYSTEM_PROCESSOR_PERFORMANCE_INFORMATION *)rows)[i] = describe(&processors[i].cpu_times);
    if (needed)
        *needed = (ULONG)((given != 0 ? given : (size_t)count) * row);
    uv_free_cpu_info(processors, count);
    return given != 0 ? STATUS_SUCCESS : (NTSTATUS)0xC0000004; /* STATUS_INFO_LENGTH_MISMATCH */
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
BOOL QueryIdleProcessorCycleTime(PULONG size, PULONG64 cycles) {
    (void)size, (void)cycles;
    return compat_fail(ERROR_NOT_SUPPORTED);
}

LSTATUS RegOpenKeyExA(HKEY parent, LPCSTR name, DWORD options, REGSAM access, PHKEY key) {
    if (!key || options != 0)
        return ERROR_INVALID_PARAMETER;
    *key = NULL;
    if (parent != HKEY_LOCAL_MACHINE || !name || strcasecmp(name, processor_key) != 0)
        return ERROR_FILE_NOT_FOUND;
    if (access & ~(REGSAM)KEY_READ)
        return ERROR_ACCESS_DENIED;
    *key = (HKEY)processor_key;
    return ERROR_SUCCESS;
}

LSTATUS RegOpenKeyExW(HKEY parent, LPCWSTR name, DWORD options, REGSAM access, PHKEY key) {
    WITH_NARROW(LSTATUS, name, ERROR_NOT_ENOUGH_MEMORY,
                RegOpenKeyExA(parent, narrow, options, access, key));
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
LSTATUS RegQueryValueExA(HKEY key, LPCSTR name, LPDWORD reserved, LPDWORD type, LPBYTE data,
                         LPDWORD size) {
    if (key != (HKEY)processor_key)
        return ERROR_INVALID_HANDLE;
    if (reserved || (data && !size))
        return ERROR_INVALID_PARAMETER;
    uv_cpu_info_t *processors;
    int count;
    if (!name || strcasecmp(name, "~MHz") != 0 || uv_cpu_info(&processors, &count) != 0)
        return ERROR_FILE_NOT_FOUND;
    DWORD speed = (DWORD)processors[0].speed;
    uv_free_cpu_info(processors, count);
    bool fits = !data || *size >= sizeof speed;
    if (data && fits)
        memcpy(data, &speed, sizeof speed);
    if (type)
        *type = REG_DWORD;
    if (size)
        *size = sizeof speed;
    return fits ? ERROR_SUCCESS : ERROR_MORE_DATA;
}

LSTATUS RegQueryValueExW(HKEY key, LPCWSTR name, LPDWORD reserved, LPDWORD type, LPBYTE data,
                         LPDWORD size) {
    WITH_NARROW(LSTATUS, name, ERROR_NOT_ENOUGH_MEMORY,
                RegQueryValueExA(key, narrow, reserved, type, data, size));
}

LSTATUS RegCloseKey(HKEY key) {
    return key == (HKEY)processor_key ? ERROR_SUCCESS : ERROR_INVALID_HANDLE;
}
