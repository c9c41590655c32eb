/* Performance counters. There are none here, so each call fails with PDH_NOT_IMPLEMENTED. */
#ifndef QUERN_IOCP_PDH_H
#define QUERN_IOCP_PDH_H

#include "windows.h"

typedef LONG PDH_STATUS;
typedef HANDLE PDH_HQUERY, HQUERY, PDH_HCOUNTER, HCOUNTER;

typedef struct _PDH_FMT_COUNTERVALUE {
    DWORD CStatus;
    __extension__ union {
        LONGLONG largeValue;
        LONG longValue;
        double doubleValue;
    };
} PDH_FMT_COUNTERVALUE, *PPDH_FMT_COUNTERVALUE;

#define PDH_FMT_LONG 0x100
#define PDH_FMT_DOUBLE 0x200
#define PDH_FMT_LARGE 0x400
#define PDH_FMT_NOSCALE 0x1000
#define PDH_FMT_NOCAP100 0x8000
#define PERF_DETAIL_WIZARD 400
#define PDH_MAX_COUNTER_PATH 2048
#define PDH_CSTATUS_VALID_DATA 0
#define PDH_CSTATUS_NEW_DATA 1
#define PDH_MORE_DATA ((PDH_STATUS)0x800007D2)
#define PDH_NOT_IMPLEMENTED ((PDH_STATUS)0xC0000BD3)

/* No text is read, so one function serves for both forms. */
QUERN_IOCP_API PDH_STATUS PdhOpenQuery(LPCVOID source, DWORD_PTR argument, PDH_HQUERY *query);
QUERN_IOCP_API PDH_STATUS PdhAddCounter(PDH_HQUERY query, LPCVOID path, DWORD_PTR argument,
                                        PDH_HCOUNTER *counter);
QUERN_IOCP_API PDH_STATUS PdhCollectQueryData(PDH_HQUERY query);
QUERN_IOCP_API PDH_STATUS PdhGetFormattedCounterValue(PDH_HCOUNTER counter, DWORD format,
                                                      LPDWORD type, PPDH_FMT_COUNTERVALUE value);
QUERN_IOCP_API PDH_STATUS PdhEnumObjectItems(LPCVOID source, LPCVOID machine, LPCVOID object,
                                             LPVOID counters, LPDWORD counters_size,
                                             LPVOID instances, LPDWORD instances_size, DWORD detail,
                                             DWORD flags);
#define PdhOpenQueryA PdhOpenQuery
#define PdhOpenQueryW PdhOpenQuery
#define PdhAddCounterA PdhAddCounter
#define PdhAddCounterW PdhAddCounter
#define PdhAddEnglishCounter PdhAddCounter
#define PdhAddEnglishCounterA PdhAddCounter
#define PdhAddEnglishCounterW PdhAddCounter
#define PdhEnumObjectItemsA PdhEnumObjectItems
#define PdhEnumObjectItemsW PdhEnumObjectItems
#define PdhRemoveCounter PdhCollectQueryData
#define PdhCloseQuery PdhCollectQueryData

#endif
