/* Snapshots of threads, which crash handlers take. None can be made here. */
#ifndef QUERN_IOCP_TLHELP32_H
#define QUERN_IOCP_TLHELP32_H

#include "windef.h"

#define TH32CS_SNAPTHREAD 0x4

typedef struct tagTHREADENTRY32 {
    DWORD dwSize, cntUsage, th32ThreadID, th32OwnerProcessID;
    LONG tpBasePri, tpDeltaPri;
    DWORD dwFlags;
} THREADENTRY32, *PTHREADENTRY32, *LPTHREADENTRY32;

QUERN_IOCP_API HANDLE CreateToolhelp32Snapshot(DWORD flags, DWORD process_id);
QUERN_IOCP_API BOOL Thread32First(HANDLE snapshot, LPTHREADENTRY32 entry);
QUERN_IOCP_API BOOL Thread32Next(HANDLE snapshot, LPTHREADENTRY32 entry);

#endif
