/* A FILETIME counts ticks of 100 ns from the year 1601. */
#ifndef COMPAT_CALENDAR_H
#define COMPAT_CALENDAR_H

#include "compat/status.h"

#include <time.h>

#define TICKS_A_SECOND INT64_C(10000000)
#define SECONDS_FROM_1601_TO_1970 INT64_C(11644473600)

static inline LONGLONG compat_ticks_of(FILETIME time) {
    return (LONGLONG)((ULONGLONG)time.dwHighDateTime << 32 | time.dwLowDateTime);
}

static inline FILETIME compat_file_time(ULONGLONG ticks) {
    return (FILETIME){(DWORD)ticks, (DWORD)(ticks >> 32)};
}

static inline FILETIME compat_unix_time(int64_t seconds, int64_t nanoseconds) {
    return compat_file_time((ULONGLONG)(seconds + SECONDS_FROM_1601_TO_1970) * TICKS_A_SECOND +
                            (ULONGLONG)nanoseconds / 100);
}

#endif
