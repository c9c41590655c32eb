/* The calendar and the time zone. */
#ifndef QUERN_IOCP_TIMEZONEAPI_H
#define QUERN_IOCP_TIMEZONEAPI_H

#include "winbase.h"

#define TIME_ZONE_ID_UNKNOWN 0
#define TIME_ZONE_ID_STANDARD 1
#define TIME_ZONE_ID_DAYLIGHT 2
#define TIME_ZONE_ID_INVALID 0xFFFFFFFFu

/* It lacks the dates on which the clocks change, so a program that reads them does not build. */
typedef struct _TIME_ZONE_INFORMATION {
    LONG Bias;
    WCHAR StandardName[32];
    LONG StandardBias;
    WCHAR DaylightName[32];
    LONG DaylightBias;
} TIME_ZONE_INFORMATION, *PTIME_ZONE_INFORMATION, *LPTIME_ZONE_INFORMATION;

QUERN_IOCP_API BOOL FileTimeToSystemTime(const FILETIME *time, LPSYSTEMTIME parts);
QUERN_IOCP_API BOOL SystemTimeToFileTime(const SYSTEMTIME *parts, LPFILETIME time);
QUERN_IOCP_API BOOL FileTimeToLocalFileTime(const FILETIME *universal, LPFILETIME local);
QUERN_IOCP_API BOOL LocalFileTimeToFileTime(const FILETIME *local, LPFILETIME universal);
QUERN_IOCP_API LONG CompareFileTime(const FILETIME *first, const FILETIME *second);
QUERN_IOCP_API DWORD GetTimeZoneInformation(LPTIME_ZONE_INFORMATION zone);
#define GetSystemTimePreciseAsFileTime GetSystemTimeAsFileTime

#endif
