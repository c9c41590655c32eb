/* Winsock. */
#ifndef QUERN_IOCP_WINSOCK2_H
#define QUERN_IOCP_WINSOCK2_H

/* FD_SETSIZE is the program's to choose, but the system has one too. */
#if defined(FD_SETSIZE) && !defined(FD_SET)
enum {
    QUERN_IOCP_SET_SIZE = FD_SETSIZE
};
#undef FD_SETSIZE
#else
enum {
    QUERN_IOCP_SET_SIZE = 1024
};
#endif

#include "ws2def.h"

#include "windows.h"

#define WSAAPI
#define WINSOCK_VERSION MAKEWORD(2, 2)
#define INVALID_SOCKET (~(SOCKET)0)
#define SOCKET_ERROR (-1)
#define SOMAXCONN_HINT(backlog) (backlog)
#define SD_RECEIVE 0
#define SD_SEND 1
#define SD_BOTH 2
#define WSA_FLAG_OVERLAPPED 0x01
#define WSA_FLAG_NO_HANDLE_INHERIT 0x80
#define WSA_FLAG_REGISTERED_IO 0x100
#ifndef SO_DONTLINGER
#define SO_DONTLINGER 0x7101
#endif
#define SO_EXCLUSIVEADDRUSE 0x7102
#define MSG_PARTIAL 0x10000000
#define SIO_GET_EXTENSION_FUNCTION_POINTER 0xC8000006u
#define SIO_GET_MULTIPLE_EXTENSION_FUNCTION_POINTER 0xC8000024u

typedef struct WSAData {
    WORD wVersion, wHighVersion, iMaxSockets, iMaxUdpDg;
    char *lpVendorInfo;
    char szDescription[257];
    char szSystemStatus[129];
} WSADATA, *LPWSADATA;

typedef struct _WSABUF {
    ULONG len;
    CHAR *buf;
} WSABUF, *LPWSABUF;

#define _WSAOVERLAPPED _OVERLAPPED
typedef OVERLAPPED WSAOVERLAPPED, *LPWSAOVERLAPPED;
typedef void (*LPWSAOVERLAPPED_COMPLETION_ROUTINE)(DWORD error, DWORD bytes,
                                                   LPWSAOVERLAPPED overlapped, DWORD flags);
typedef unsigned GROUP;
/* These have no definition: only NULL can be passed. */
typedef struct quern_iocp_not_provided *LPWSAPROTOCOL_INFO, *LPWSAPROTOCOL_INFOA,
    *LPWSAPROTOCOL_INFOW, *LPQOS, *LPCONDITIONPROC;

QUERN_IOCP_API int WSAStartup(WORD version, LPWSADATA data);
QUERN_IOCP_API int WSACleanup(void);
QUERN_IOCP_API int WSAGetLastError(void);
QUERN_IOCP_API void WSASetLastError(int error);

QUERN_IOCP_BSD(SOCKET, socket, int family, int type, int protocol);
QUERN_IOCP_BSD(int, bind, SOCKET handle, const struct sockaddr *address, int size);
QUERN_IOCP_BSD(int, listen, SOCKET handle, int backlog);
QUERN_IOCP_BSD(SOCKET, accept, SOCKET handle, struct sockaddr *address, int *size);
QUERN_IOCP_BSD(int, connect, SOCKET handle, const struct sockaddr *address, int size);
QUERN_IOCP_BSD(int, shutdown, SOCKET handle, int how);
QUERN_IOCP_BSD(int, recv, SOCKET handle, char *data, int size, int flags);
QUERN_IOCP_BSD(int, recvfrom, SOCKET handle, char *data, int size, int flags, struct sockaddr *from,
               int *from_size);
QUERN_IOCP_BSD(int, send, SOCKET handle, const char *data, int size, int flags);
QUERN_IOCP_BSD(int, sendto, SOCKET handle, const char *data, int size, int flags,
               const struct sockaddr *to, int to_size);
QUERN_IOCP_BSD(int, getsockname, SOCKET handle, struct sockaddr *address, int *size);
QUERN_IOCP_BSD(int, getpeername, SOCKET handle, struct sockaddr *address, int *size);
QUERN_IOCP_BSD(int, getsockopt, SOCKET handle, int level, int name, char *value, int *size);
QUERN_IOCP_BSD(int, setsockopt, SOCKET handle, int level, int name, const char *value, int size);
QUERN_IOCP_BSD(struct hostent *, gethostbyname, const char *name);
QUERN_IOCP_BSD(char *, inet_ntoa, struct in_addr address);
QUERN_IOCP_API int closesocket(SOCKET handle);
QUERN_IOCP_API int ioctlsocket(SOCKET handle, long command, quern_iocp_dword_pointer value);

QUERN_IOCP_API SOCKET WSASocketA(int family, int type, int protocol, LPWSAPROTOCOL_INFO provider,
                                 GROUP group, DWORD flags);
QUERN_IOCP_API SOCKET WSAAccept(SOCKET handle, struct sockaddr *address, LPINT size,
                                LPCONDITIONPROC condition, DWORD_PTR argument);
QUERN_IOCP_API int WSAConnect(SOCKET handle, const struct sockaddr *address, int size,
                              LPWSABUF caller_data, LPWSABUF callee_data, LPQOS quality,
                              LPQOS group_quality);
QUERN_IOCP_API int WSARecv(SOCKET handle, LPWSABUF buffers, DWORD count,
                           quern_iocp_dword_pointer bytes, quern_iocp_dword_pointer flags,
                           LPWSAOVERLAPPED overlapped, LPWSAOVERLAPPED_COMPLETION_ROUTINE routine);
QUERN_IOCP_API int WSARecvFrom(SOCKET handle, LPWSABUF buffers, DWORD count,
                               quern_iocp_dword_pointer bytes, quern_iocp_dword_pointer flags,
                               struct sockaddr *from, LPINT from_size, LPWSAOVERLAPPED overlapped,
                               LPWSAOVERLAPPED_COMPLETION_ROUTINE routine);
QUERN_IOCP_API int WSASend(SOCKET handle, LPWSABUF buffers, DWORD count,
                           quern_iocp_dword_pointer bytes, DWORD flags, LPWSAOVERLAPPED overlapped,
                           LPWSAOVERLAPPED_COMPLETION_ROUTINE routine);
QUERN_IOCP_API int WSASendTo(SOCKET handle, LPWSABUF buffers, DWORD count,
                             quern_iocp_dword_pointer bytes, DWORD flags, const struct sockaddr *to,
                             int to_size, LPWSAOVERLAPPED overlapped,
                             LPWSAOVERLAPPED_COMPLETION_ROUTINE routine);
QUERN_IOCP_API BOOL WSAGetOverlappedResult(SOCKET handle, LPWSAOVERLAPPED overlapped,
                                           quern_iocp_dword_pointer bytes, BOOL wait,
                                           quern_iocp_dword_pointer flags);
QUERN_IOCP_API int WSAIoctl(SOCKET handle, DWORD command, LPVOID input, DWORD input_size,
                            LPVOID output, DWORD output_size, quern_iocp_dword_pointer bytes,
                            LPWSAOVERLAPPED overlapped, LPWSAOVERLAPPED_COMPLETION_ROUTINE routine);
QUERN_IOCP_API INT WSAAddressToStringA(LPSOCKADDR address, DWORD size, LPWSAPROTOCOL_INFOA provider,
                                       LPSTR text, quern_iocp_dword_pointer room);
QUERN_IOCP_API INT WSAAddressToStringW(LPSOCKADDR address, DWORD size, LPWSAPROTOCOL_INFOW provider,
                                       LPWSTR text, quern_iocp_dword_pointer room);
QUERN_IOCP_API INT WSAStringToAddressA(LPSTR text, INT family, LPWSAPROTOCOL_INFOA provider,
                                       LPSOCKADDR address, LPINT size);
QUERN_IOCP_API INT WSAStringToAddressW(LPWSTR text, INT family, LPWSAPROTOCOL_INFOW provider,
                                       LPSOCKADDR address, LPINT size);
QUERN_IOCP_API int GetHostNameW(PWSTR name, int size);
#define WSAAddressToString QUERN_IOCP_AW(WSAAddressToString)
#define WSAStringToAddress QUERN_IOCP_AW(WSAStringToAddress)
#define WSASocket WSASocketA
#define WSASocketW WSASocketA

typedef HANDLE WSAEVENT, *LPWSAEVENT;
#define WSA_INVALID_EVENT ((WSAEVENT)NULL)
#define WSA_INFINITE INFINITE
#define WSA_MAXIMUM_WAIT_EVENTS MAXIMUM_WAIT_OBJECTS
#define WSA_WAIT_EVENT_0 WAIT_OBJECT_0
#define WSA_WAIT_FAILED WAIT_FAILED
#define WSA_WAIT_IO_COMPLETION WAIT_IO_COMPLETION
#define WSA_WAIT_TIMEOUT WAIT_TIMEOUT
#define WSACreateEvent() CreateEventA(NULL, TRUE, FALSE, NULL)
#define WSACloseEvent CloseHandle
#define WSASetEvent SetEvent
#define WSAResetEvent ResetEvent
#define WSAWaitForMultipleEvents WaitForMultipleObjectsEx

#define FD_READ_BIT 0
#define FD_WRITE_BIT 1
#define FD_ACCEPT_BIT 3
#define FD_CONNECT_BIT 4
#define FD_CLOSE_BIT 5
#define FD_MAX_EVENTS 10
#define FD_READ (1 << FD_READ_BIT)
#define FD_WRITE (1 << FD_WRITE_BIT)
#define FD_ACCEPT (1 << FD_ACCEPT_BIT)
#define FD_CONNECT (1 << FD_CONNECT_BIT)
#define FD_CLOSE (1 << FD_CLOSE_BIT)

typedef struct _WSANETWORKEVENTS {
    LONG lNetworkEvents;
    int iErrorCode[FD_MAX_EVENTS];
} WSANETWORKEVENTS, *LPWSANETWORKEVENTS;

QUERN_IOCP_API int WSAEventSelect(SOCKET handle, WSAEVENT event, long events);
QUERN_IOCP_API int WSAEnumNetworkEvents(SOCKET handle, WSAEVENT event, LPWSANETWORKEVENTS events);

typedef struct quern_iocp_fd_set {
    UINT fd_count;
    SOCKET fd_array[QUERN_IOCP_SET_SIZE];
} quern_iocp_fd_set, *PFD_SET, *LPFD_SET;

QUERN_IOCP_API int quern_iocp_select(int ignored, quern_iocp_fd_set *reading,
                                     quern_iocp_fd_set *writing, quern_iocp_fd_set *failing,
                                     const struct timeval *timeout);
QUERN_IOCP_API int __WSAFDIsSet(SOCKET handle, const quern_iocp_fd_set *set);
QUERN_IOCP_API void quern_iocp_set_add(SOCKET handle, quern_iocp_fd_set *set, UINT capacity);
QUERN_IOCP_API void quern_iocp_set_remove(SOCKET handle, quern_iocp_fd_set *set);

#ifndef QUERN_IOCP_BUILDING
#undef FD_SETSIZE
#undef FD_ZERO
#undef FD_SET
#undef FD_CLR
#undef FD_ISSET
#define fd_set quern_iocp_fd_set
typedef quern_iocp_fd_set FD_SET;
#define FD_SETSIZE QUERN_IOCP_SET_SIZE
#define FD_ZERO(set) ((void)((set)->fd_count = 0))
#define FD_SET(handle, set) quern_iocp_set_add((handle), (set), FD_SETSIZE)
#define FD_CLR(handle, set) quern_iocp_set_remove((handle), (set))
#define FD_ISSET(handle, set) __WSAFDIsSet((handle), (set))

#if defined(__cplusplus) && defined(QUERN_IOCP_HIDES_SYSTEM)
/* After `using namespace std`, std::bind would be a better match for a call with `sizeof`, and
 * would do nothing. A function is preferred to a template that matches as well. */
#define QUERN_IOCP_EXACT_BIND(Address, Size)                                                       \
    extern "C++" inline int bind(SOCKET handle, Address *address, Size size) {                     \
        return bind(handle, (const sockaddr *)address, (int)size);                                 \
    }
QUERN_IOCP_EXACT_BIND(const sockaddr, size_t)
QUERN_IOCP_EXACT_BIND(sockaddr, size_t)
QUERN_IOCP_EXACT_BIND(sockaddr, int)
#endif

#ifdef __cplusplus
extern "C++" inline int select(int ignored, fd_set *reading, fd_set *writing, fd_set *failing,
                               struct timeval *timeout) {
    return quern_iocp_select(ignored, reading, writing, failing, timeout);
}
extern "C++" inline int select(int ignored, fd_set *reading, fd_set *writing, fd_set *failing,
                               const struct timeval *timeout) {
    return quern_iocp_select(ignored, reading, writing, failing, timeout);
}
#else
#undef select
#define select quern_iocp_select
#define ioctlsocket(handle, command, value) ioctlsocket(handle, command, QUERN_IOCP_DWORD(value))
#define WSAAddressToStringA(address, size, provider, text, room)                                   \
    WSAAddressToStringA(address, size, provider, text, QUERN_IOCP_DWORD(room))
#define WSAAddressToStringW(address, size, provider, text, room)                                   \
    WSAAddressToStringW(address, size, provider, text, QUERN_IOCP_DWORD(room))
#define WSARecv(handle, buffers, count, bytes, flags, ...)                                         \
    WSARecv(handle, buffers, count, QUERN_IOCP_DWORD(bytes), QUERN_IOCP_DWORD(flags), __VA_ARGS__)
#define WSARecvFrom(handle, buffers, count, bytes, flags, ...)                                     \
    WSARecvFrom(handle, buffers, count, QUERN_IOCP_DWORD(bytes), QUERN_IOCP_DWORD(flags),          \
                __VA_ARGS__)
#define WSASend(handle, buffers, count, bytes, ...)                                                \
    WSASend(handle, buffers, count, QUERN_IOCP_DWORD(bytes), __VA_ARGS__)
#define WSASendTo(handle, buffers, count, bytes, ...)                                              \
    WSASendTo(handle, buffers, count, QUERN_IOCP_DWORD(bytes), __VA_ARGS__)
#define WSAGetOverlappedResult(handle, overlapped, bytes, wait, flags)                             \
    WSAGetOverlappedResult(handle, overlapped, QUERN_IOCP_DWORD(bytes), wait,                      \
                           QUERN_IOCP_DWORD(flags))
#define WSAIoctl(handle, command, input, input_size, output, output_size, bytes, ...)              \
    WSAIoctl(handle, command, input, input_size, output, output_size, QUERN_IOCP_DWORD(bytes),     \
             __VA_ARGS__)
#endif
#endif

#endif
