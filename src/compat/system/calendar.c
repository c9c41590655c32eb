/* Dates are worked out here, since a time_t may be too narrow for the years of a FILETIME. */
#include "compat/system/calendar.h"

#include "compat/crt/wide.h"

enum {
    FIRST_YEAR = 1601,
    LAST_YEAR = 30827,
    DAY_MS = 86400000,
    TICKS_A_MILLISECOND = 10000
};

/* From the start of 1601, which begins a cycle of leap years. Month 13 is the next January. */
static int64_t days_before(int year, int month) {
    static const short before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    int years = year - FIRST_YEAR, passed = years + (month > 2);
    return years * 365 + passed / 4 - passed / 100 + passed / 400 + before[month - 1];
}

BOOL FileTimeToSystemTime(const FILETIME *time, LPSYSTEMTIME parts) {
    LONGLONG ticks = compat_ticks_of(*time);
    if (ticks < 0)
        return compat_fail(ERROR_INVALID_PARAMETER);
    int64_t days = ticks / TICKS_A_MILLISECOND / DAY_MS, ms = ticks / TICKS_A_MILLISECOND % DAY_MS;
    int year = FIRST_YEAR + (int)(days / 366), month = 1;
    while (days_before(year + 1, 1) <= days)
        year++;
    while (days_before(year, month + 1) <= days)
        month++;
    *parts = (SYSTEMTIME){.wYear = (WORD)year,
                          .wMonth = (WORD)month,
                          .wDayOfWeek = (WORD)((days + 1) % 7),
                          .wDay = (WORD)(days - days_before(year, month) + 1),
                          .wHour = (WORD)(ms / 3600000),
                          .wMinute = (WORD)(ms / 60000 % 60),
                          .wSecond = (WORD)(ms / 1000 % 60),
                          .wMilliseconds = (WORD)(ms % 1000)};
    return TRUE;
}

BOOL SystemTimeToFileTime(const SYSTEMTIME *parts, LPFILETIME time) {
    int year = parts->wYear, month = parts->wMonth;
    if (year < FIRST_YEAR || year > LAST_YEAR || month < 1 || month > 12 || parts->wDay < 1 ||
        parts->wDay > days_before(year, month + 1) - days_before(year, month) ||
        parts->wHour > 23 || parts->wMinute > 59 || parts->wSecond > 59 ||
        parts->wMilliseconds > 999)
        return compat_fail(ERROR_INVALID_PARAMETER);
    int64_t seconds = (parts->wHour * 60 + parts->wMinute) * 60 + parts->wSecond;
    int64_t ms = (days_before(year, month) + parts->wDay - 1) * DAY_MS + seconds * 1000 +
                 parts->wMilliseconds;
    *time = compat_file_time((ULONGLONG)ms * TICKS_A_MILLISECOND);
    return TRUE;
}

LONG CompareFileTime(const FILETIME *first, const FILETIME *second) {
    ULONGLONG a = (ULONGLONG)compat_ticks_of(*first), b = (ULONGLONG)compat_ticks_of(*second);
    return (a > b) - (a < b);
}

/* The minutes that universal time is ahead of local time at that moment. */
static LONG bias_at(time_t moment, struct tm *local) {
    tzset();
    localtime_r(&moment, local);
    int64_t days = days_before(local->tm_year + 1900, 1) + local->tm_yday;
    int64_t seconds = ((days * 24 + local->tm_hour) * 60 + local->tm_min) * 60 + local->tm_sec;
    return (LONG)((moment + SECONDS_FROM_1601_TO_1970 - seconds) / 60);
}

/* As on Windows, the bias is today's, whatever the date. */
static BOOL shift(const FILETIME *from, LPFILETIME to, int direction) {
    LONGLONG ticks = bias_at(time(NULL), &(struct tm){0}) * TICKS_A_SECOND * 60 * direction;
    *to = compat_file_time((ULONGLONG)compat_ticks_of(*from) + (ULONGLONG)ticks);
    return TRUE;
}

BOOL FileTimeToLocalFileTime(const FILETIME *universal, LPFILETIME local) {
    return shift(universal, local, -1);
}

BOOL LocalFileTimeToFileTime(const FILETIME *local, LPFILETIME universal) {
    return shift(local, universal, 1);
}

DWORD GetTimeZoneInformation(LPTIME_ZONE_INFORMATION zone) {
    struct tm local;
    time_t now = time(NULL);
    LONG biases[2] = {0};
    bool seen[2] = {false}, is_daylight = false;
    *zone = (TIME_ZONE_INFORMATION){0};
    /* Each month of the past year, ending with this one. */
    for (time_t months = 12; months >= 0; months--) {
        char name[ARRAYSIZE(zone->StandardName)];
        LONG bias = bias_at(now - months * 30 * (DAY_MS / 1000), &local);
        is_daylight = local.tm_isdst > 0;
        biases[is_daylight] = bias;
        seen[is_daylight] = true;
        if (strftime(name, sizeof name, "%Z", &local) != 0)
            compat_copy_wide(name, is_daylight ? zone->DaylightName : zone->StandardName,
                             sizeof name);
    }
    zone->Bias = biases[!seen[0]];
    if (!seen[0] || !seen[1])
        return TIME_ZONE_ID_UNKNOWN;
    zone->DaylightBias = biases[1] - biases[0];
    return is_daylight ? TIME_ZONE_ID_DAYLIGHT : TIME_ZONE_ID_STANDARD;
}
