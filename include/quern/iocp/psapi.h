/* The process's memory. A counter that the system does not keep is left out. */
#ifndef QUERN_IOCP_PSAPI_H
#define QUERN_IOCP_PSAPI_H

#include "windef.h"

typedef struct _PROCESS_MEMORY_COUNTERS {
    DWORD cb, PageFaultCount;
    SIZE_T PeakWorkingSetSize, WorkingSetSize;
} PROCESS_MEMORY_COUNTERS, *PPROCESS_MEMORY_COUNTERS;

QUERN_IOCP_API BOOL GetProcessMemoryInfo(HANDLE process, PPROCESS_MEMORY_COUNTERS counters,
                                         DWORD size);

#endif
