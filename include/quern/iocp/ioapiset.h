/* Completion ports and overlapped operations. */
#ifndef QUERN_IOCP_IOAPISET_H
#define QUERN_IOCP_IOAPISET_H

#include "windef.h"

#ifndef STATUS_PENDING
#define STATUS_PENDING ((DWORD)0x103)
#endif

typedef struct _OVERLAPPED {
    ULONG_PTR Internal;
    ULONG_PTR InternalHigh;
    __extension__ union {
        __extension__ struct {
            DWORD Offset;
            DWORD OffsetHigh;
        };
        PVOID Pointer;
    };
    HANDLE hEvent;
} OVERLAPPED, *LPOVERLAPPED;

typedef struct _OVERLAPPED_ENTRY {
    ULONG_PTR lpCompletionKey;
    LPOVERLAPPED lpOverlapped;
    ULONG_PTR Internal;
    DWORD dwNumberOfBytesTransferred;
} OVERLAPPED_ENTRY, *LPOVERLAPPED_ENTRY;

typedef void (*LPOVERLAPPED_COMPLETION_ROUTINE)(DWORD error, DWORD bytes, LPOVERLAPPED overlapped);

#define FILE_SKIP_COMPLETION_PORT_ON_SUCCESS 0x1
#define FILE_SKIP_SET_EVENT_ON_HANDLE 0x2

#define HasOverlappedIoCompleted(overlapped)                                                       \
    ((DWORD)__atomic_load_n(&(overlapped)->Internal, __ATOMIC_ACQUIRE) != (DWORD)STATUS_PENDING)

QUERN_IOCP_API HANDLE CreateIoCompletionPort(HANDLE file, HANDLE existing, ULONG_PTR key,
                                             DWORD concurrency);
QUERN_IOCP_API BOOL GetQueuedCompletionStatus(HANDLE port, quern_iocp_dword_pointer bytes,
                                              quern_iocp_key_pointer key, LPOVERLAPPED *overlapped,
                                              DWORD timeout_ms);
QUERN_IOCP_API BOOL GetQueuedCompletionStatusEx(HANDLE port, LPOVERLAPPED_ENTRY entries,
                                                ULONG capacity, quern_iocp_dword_pointer count,
                                                DWORD timeout_ms, BOOL alertable);
QUERN_IOCP_API BOOL PostQueuedCompletionStatus(HANDLE port, DWORD bytes, ULONG_PTR key,
                                               LPOVERLAPPED overlapped);
QUERN_IOCP_API BOOL BindIoCompletionCallback(HANDLE file, LPOVERLAPPED_COMPLETION_ROUTINE callback,
                                             ULONG flags);
QUERN_IOCP_API BOOL SetFileCompletionNotificationModes(HANDLE file, UCHAR modes);
QUERN_IOCP_API BOOL GetOverlappedResult(HANDLE file, LPOVERLAPPED overlapped,
                                        quern_iocp_dword_pointer bytes, BOOL wait);
QUERN_IOCP_API BOOL GetOverlappedResultEx(HANDLE file, LPOVERLAPPED overlapped,
                                          quern_iocp_dword_pointer bytes, DWORD timeout_ms,
                                          BOOL alertable);
QUERN_IOCP_API BOOL CancelIo(HANDLE file);
QUERN_IOCP_API BOOL CancelIoEx(HANDLE file, LPOVERLAPPED overlapped);

#if !defined(__cplusplus) && !defined(QUERN_IOCP_BUILDING)
#define CreateIoCompletionPort(file, existing, key, concurrency)                                   \
    CreateIoCompletionPort(file, existing, QUERN_IOCP_KEY(key), concurrency)
#define PostQueuedCompletionStatus(port, bytes, key, ...)                                          \
    PostQueuedCompletionStatus(port, bytes, QUERN_IOCP_KEY(key), __VA_ARGS__)
#define GetQueuedCompletionStatus(port, bytes, key, ...)                                           \
    GetQueuedCompletionStatus(                                                                     \
        port, QUERN_IOCP_DWORD(bytes),                                                             \
        (QUERN_IOCP_REQUIRE_SIZE(key, sizeof(ULONG_PTR)), (PULONG_PTR)(key)), __VA_ARGS__)
#define GetQueuedCompletionStatusEx(port, entries, capacity, count, ...)                           \
    GetQueuedCompletionStatusEx(port, entries, capacity, QUERN_IOCP_DWORD(count), __VA_ARGS__)
#define GetOverlappedResultEx(file, overlapped, bytes, ...)                                        \
    GetOverlappedResultEx(file, overlapped, QUERN_IOCP_DWORD(bytes), __VA_ARGS__)
#define GetOverlappedResult(file, overlapped, bytes, wait)                                         \
    GetOverlappedResult(file, overlapped, QUERN_IOCP_DWORD(bytes), wait)
#endif

#endif
