/* Singly linked lists that threads share. */
#ifndef QUERN_IOCP_INTERLOCKEDAPI_H
#define QUERN_IOCP_INTERLOCKEDAPI_H

#include "windef.h"

/* Windows aligns an entry to 16 bytes on a 64-bit system. Nothing here depends on that. */
typedef struct DECLSPEC_ALIGN(__SIZEOF_POINTER__ == 8 ? 16 : 4) _SLIST_ENTRY {
    struct _SLIST_ENTRY *Next;
} SLIST_ENTRY, *PSLIST_ENTRY;

typedef struct DECLSPEC_ALIGN(2 * __SIZEOF_POINTER__) _SLIST_HEADER {
    PSLIST_ENTRY first;
    USHORT depth;
    BOOLEAN locked;
} SLIST_HEADER, *PSLIST_HEADER;

QUERN_IOCP_API void InitializeSListHead(PSLIST_HEADER list);
QUERN_IOCP_API PSLIST_ENTRY InterlockedPushEntrySList(PSLIST_HEADER list, PSLIST_ENTRY entry);
QUERN_IOCP_API PSLIST_ENTRY InterlockedPushListSListEx(PSLIST_HEADER list, PSLIST_ENTRY first,
                                                       PSLIST_ENTRY last, ULONG count);
QUERN_IOCP_API PSLIST_ENTRY InterlockedPopEntrySList(PSLIST_HEADER list);
QUERN_IOCP_API PSLIST_ENTRY InterlockedFlushSList(PSLIST_HEADER list);
QUERN_IOCP_API USHORT QueryDepthSList(PSLIST_HEADER list);
#define InterlockedPushListSList InterlockedPushListSListEx

#endif
