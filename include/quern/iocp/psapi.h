/* The memory of the process and of the machine. There are no kernel pools, so their sizes are 0.
 * Private memory is counted as the resident set is. */
#ifndef QUERN_IOCP_PSAPI_H
#define QUERN_IOCP_PSAPI_H

#include "windef.h"

#define QUERN_IOCP_MEMORY_COUNTERS                                                                 \
    DWORD cb, PageFaultCount;                                                                      \
    SIZE_T PeakWorkingSetSize, WorkingSetSize, PagefileUsage, QuotaPagedPoolUsage,                 \
        QuotaNonPagedPoolUsage

typedef struct _PROCESS_MEMORY_COUNTERS {
    QUERN_IOCP_MEMORY_COUNTERS;
} PROCESS_MEMORY_COUNTERS, *PPROCESS_MEMORY_COUNTERS;

typedef struct _PROCESS_MEMORY_COUNTERS_EX {
    QUERN_IOCP_MEMORY_COUNTERS;
    SIZE_T PrivateUsage;
} PROCESS_MEMORY_COUNTERS_EX, *PPROCESS_MEMORY_COUNTERS_EX;

typedef struct _PERFORMANCE_INFORMATION {
    DWORD cb;
    SIZE_T PhysicalTotal, PhysicalAvailable, PageSize, KernelPaged, KernelNonpaged;
} PERFORMANCE_INFORMATION, *PPERFORMANCE_INFORMATION;

QUERN_IOCP_API BOOL GetPerformanceInfo(PPERFORMANCE_INFORMATION facts, DWORD size);
QUERN_IOCP_API BOOL GetProcessMemoryInfo(HANDLE process, PPROCESS_MEMORY_COUNTERS counters,
                                         DWORD size);

#endif
