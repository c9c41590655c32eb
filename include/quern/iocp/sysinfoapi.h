/* The machine's name, memory and load, and the process's share of them. */
#ifndef QUERN_IOCP_SYSINFOAPI_H
#define QUERN_IOCP_SYSINFOAPI_H

#include "winbase.h"

#define MAX_COMPUTERNAME_LENGTH 15

typedef struct _MEMORYSTATUSEX {
    DWORD dwLength, dwMemoryLoad;
    DWORDLONG ullTotalPhys, ullAvailPhys;
} MEMORYSTATUSEX, *LPMEMORYSTATUSEX;

QUERN_IOCP_API BOOL GlobalMemoryStatusEx(LPMEMORYSTATUSEX status);
QUERN_IOCP_API BOOL GetSystemTimes(PFILETIME idle, PFILETIME kernel, PFILETIME user);
QUERN_IOCP_API BOOL GetProcessTimes(HANDLE process, LPFILETIME created, LPFILETIME exited,
                                    LPFILETIME kernel, LPFILETIME user);
QUERN_IOCP_API BOOL GetComputerNameA(LPSTR name, quern_iocp_dword_pointer size);
QUERN_IOCP_API BOOL GetComputerNameW(LPWSTR name, quern_iocp_dword_pointer size);
#define GetComputerName QUERN_IOCP_AW(GetComputerName)
#define GetNativeSystemInfo GetSystemInfo

#if !defined(__cplusplus) && !defined(QUERN_IOCP_BUILDING)
#define GetComputerNameA(name, size) GetComputerNameA(name, QUERN_IOCP_DWORD(size))
#define GetComputerNameW(name, size) GetComputerNameW(name, QUERN_IOCP_DWORD(size))
#endif

#endif
