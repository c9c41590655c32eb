/* Clocks, thread-local slots, and facts about the process and the machine. */
#include "compat/handle.h"
#include "compat/system/calendar.h"

#include <unistd.h>
#include <uv.h>

enum {
    TLS_SLOTS = 64
};

/* A slot is in use while its generation is odd; a value of an earlier one reads as NULL. */
static atomic_uint tls_generations[TLS_SLOTS];
static _Thread_local struct {
    unsigned generation;
    void *value;
} tls_values[TLS_SLOTS];

DWORD TlsAlloc(void) {
    for (DWORD index = 0; index < TLS_SLOTS; index++)
        if (atomic_fetch_or(&tls_generations[index], 1) % 2 == 0)
            return index;
    SetLastError(ERROR_NO_MORE_ITEMS);
    return TLS_OUT_OF_INDEXES;
}

static unsigned generation_of(DWORD index) {
    unsigned generation = index < TLS_SLOTS ? atomic_load(&tls_generations[index]) : 0;
    return generation % 2 ? generation : (unsigned)compat_fail(ERROR_INVALID_PARAMETER);
}

BOOL TlsFree(DWORD index) {
    unsigned generation = generation_of(index);
    return generation != 0 &&
           atomic_compare_exchange_strong(&tls_generations[index], &generation, generation + 1);
}

LPVOID TlsGetValue(DWORD index) {
    SetLastError(ERROR_SUCCESS);
    unsigned generation = generation_of(index);
    return generation != 0 && tls_values[index].generation == generation ? tls_values[index].value
                                                                         : NULL;
}

BOOL TlsSetValue(DWORD index, LPVOID value) {
    unsigned generation = generation_of(index);
    if (generation != 0) {
        tls_values[index].generation = generation;
        tls_values[index].value = value;
    }
    return generation != 0;
}

ULONGLONG GetTickCount64(void) {
    return quern_now() / QUERN_MILLISECOND;
}

DWORD GetTickCount(void) {
    return (DWORD)GetTickCount64();
}

/* At Windows's usual frequency, since programs multiply before they divide. */
BOOL QueryPerformanceCounter(LARGE_INTEGER *count) {
    if (count)
        count->QuadPart = (LONGLONG)(quern_now() / (QUERN_SECOND / TICKS_A_SECOND));
    return count || compat_fail(ERROR_NOACCESS);
}

BOOL QueryPerformanceFrequency(LARGE_INTEGER *frequency) {
    if (frequency)
        frequency->QuadPart = TICKS_A_SECOND;
    return frequency || compat_fail(ERROR_NOACCESS);
}

void GetSystemTimeAsFileTime(LPFILETIME time) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    *time = compat_unix_time(now.tv_sec, now.tv_nsec);
}

static SYSTEMTIME time_by(struct tm *(*convert)(const time_t *, struct tm *)) {
    struct timespec now;
    struct tm parts = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    convert(&now.tv_sec, &parts);
    return (SYSTEMTIME){(WORD)(parts.tm_year + 1900), (WORD)(parts.tm_mon + 1),
                        (WORD)parts.tm_wday,          (WORD)parts.tm_mday,
                        (WORD)parts.tm_hour,          (WORD)parts.tm_min,
                        (WORD)parts.tm_sec,           (WORD)(now.tv_nsec / 1000000)};
}

void GetSystemTime(LPSYSTEMTIME time) {
    *time = time_by(gmtime_r);
}

void GetLocalTime(LPSYSTEMTIME time) {
    *time = time_by(localtime_r);
}

errno_t _ftime_s(struct _timeb *now) {
    struct timespec exact;
    struct tm local, universal;
    clock_gettime(CLOCK_REALTIME, &exact);
    if (!now || !localtime_r(&exact.tv_sec, &local) || !gmtime_r(&exact.tv_sec, &universal))
        return errno = EINVAL;
    /* Read as standard local time, the universal time is late by the zone's distance to the west.
     */
    *now = (struct _timeb){exact.tv_sec, (unsigned short)(exact.tv_nsec / 1000000),
                           (short)((mktime(&universal) - exact.tv_sec) / 60),
                           (short)(local.tm_isdst > 0)};
    return 0;
}

/* The runtime has a worker for each CPU that the process may use. Windows counts no more than fit
 * in the mask. */
void GetSystemInfo(LPSYSTEM_INFO info) {
    const DWORD most = sizeof(DWORD_PTR) * CHAR_BIT;
    quern_runtime *runtime = quern_iocp_runtime();
    DWORD count = runtime ? min(quern_runtime_workers(runtime), most) : 1;
    DWORD page_size = (DWORD)sysconf(_SC_PAGESIZE);
    /* Lock-free code keeps a counter in the bits of a pointer that are above these. */
#if defined(__x86_64__) && !defined(__sun)
    const uintptr_t highest = 0x7FFFFFFEFFFF;
#else
    const uintptr_t highest = UINTPTR_MAX;
#endif
    *info = (SYSTEM_INFO){page_size,       UINTPTR_MAX >> (most - count),
                          count,           page_size,
                          (LPVOID)0x10000, (LPVOID)highest};
}

DWORD GetCurrentProcessId(void) {
    return (DWORD)uv_os_getpid();
}

/* Windows stops the other threads first. Here they go on, so nothing may be destroyed under them.
 */
void ExitProcess(UINT code) {
    fflush(NULL);
    _Exit((int)code);
}
