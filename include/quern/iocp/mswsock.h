/* Microsoft's extensions to Winsock. */
#ifndef QUERN_IOCP_MSWSOCK_H
#define QUERN_IOCP_MSWSOCK_H

#include "mswsockdef.h"

#if defined(QUERN_PORT) && !defined(ASSERT)
#define ASSERT(condition) ((void)0) /* As in Microsoft's mswsockdef.h. */
#endif

#define SO_UPDATE_ACCEPT_CONTEXT 0x700B
#define SO_CONNECT_TIME 0x700C
#define SO_UPDATE_CONNECT_CONTEXT 0x7010
#define SIO_UDP_CONNRESET 0x9800000Cu

#define TF_DISCONNECT 0x01
#define TF_REUSE_SOCKET 0x02
#define TF_WRITE_BEHIND 0x04
#define TF_USE_DEFAULT_WORKER 0x00
#define TF_USE_SYSTEM_THREAD 0x10
#define TF_USE_KERNEL_APC 0x20

/* clang-format off */
#define WSAID_TRANSMITFILE \
    {0xB5367DF0, 0xCBAC, 0x11CF, {0x95, 0xCA, 0x00, 0x80, 0x5F, 0x48, 0xA1, 0x92}}
#define WSAID_ACCEPTEX \
    {0xB5367DF1, 0xCBAC, 0x11CF, {0x95, 0xCA, 0x00, 0x80, 0x5F, 0x48, 0xA1, 0x92}}
#define WSAID_GETACCEPTEXSOCKADDRS \
    {0xB5367DF2, 0xCBAC, 0x11CF, {0x95, 0xCA, 0x00, 0x80, 0x5F, 0x48, 0xA1, 0x92}}
#define WSAID_CONNECTEX \
    {0x25A207B9, 0xDDF3, 0x4660, {0x8E, 0xE9, 0x76, 0xE5, 0x8C, 0x74, 0x06, 0x3E}}
#define WSAID_DISCONNECTEX \
    {0x7FDA2E11, 0x8630, 0x436F, {0xA0, 0x31, 0xF5, 0x36, 0xA6, 0xEE, 0xC1, 0x57}}
#define WSAID_TRANSMITPACKETS \
    {0xD9689DA0, 0x1F90, 0x11D3, {0x99, 0x71, 0x00, 0xC0, 0x4F, 0x68, 0xC8, 0x76}}
/* clang-format on */

typedef struct _TRANSMIT_FILE_BUFFERS {
    LPVOID Head;
    DWORD HeadLength;
    LPVOID Tail;
    DWORD TailLength;
} TRANSMIT_FILE_BUFFERS, *PTRANSMIT_FILE_BUFFERS, *LPTRANSMIT_FILE_BUFFERS;

#define TP_ELEMENT_MEMORY 1
#define TP_ELEMENT_FILE 2
#define TP_ELEMENT_EOP 4
#define TP_DISCONNECT TF_DISCONNECT
#define TP_REUSE_SOCKET TF_REUSE_SOCKET
#define TP_USE_DEFAULT_WORKER TF_USE_DEFAULT_WORKER
#define TP_USE_SYSTEM_THREAD TF_USE_SYSTEM_THREAD
#define TP_USE_KERNEL_APC TF_USE_KERNEL_APC

typedef struct _TRANSMIT_PACKETS_ELEMENT {
    ULONG dwElFlags;
    ULONG cLength;
    __extension__ union {
        __extension__ struct {
            LARGE_INTEGER nFileOffset;
            HANDLE hFile;
        };
        PVOID pBuffer;
    };
} TRANSMIT_PACKETS_ELEMENT, *PTRANSMIT_PACKETS_ELEMENT, *LPTRANSMIT_PACKETS_ELEMENT;

QUERN_IOCP_API BOOL AcceptEx(SOCKET listening, SOCKET accepting, PVOID data, DWORD data_size,
                             DWORD local_size, DWORD remote_size, quern_iocp_dword_pointer bytes,
                             LPOVERLAPPED overlapped);
QUERN_IOCP_API void GetAcceptExSockaddrs(PVOID data, DWORD data_size, DWORD local_size,
                                         DWORD remote_size, struct sockaddr **local,
                                         LPINT local_length, struct sockaddr **remote,
                                         LPINT remote_length);
QUERN_IOCP_API BOOL TransmitFile(SOCKET handle, HANDLE file, DWORD size, DWORD send_size,
                                 LPOVERLAPPED overlapped, LPTRANSMIT_FILE_BUFFERS buffers,
                                 DWORD flags);

typedef __typeof__(&AcceptEx) LPFN_ACCEPTEX;
typedef __typeof__(&GetAcceptExSockaddrs) LPFN_GETACCEPTEXSOCKADDRS;
typedef __typeof__(&TransmitFile) LPFN_TRANSMITFILE;

/* As on Windows, these come only from WSAIoctl, and programs give their names to pointers. */
typedef BOOL (*LPFN_CONNECTEX)(SOCKET handle, const struct sockaddr *address, int size, PVOID data,
                               DWORD data_size, quern_iocp_dword_pointer bytes,
                               LPOVERLAPPED overlapped);
typedef BOOL (*LPFN_DISCONNECTEX)(SOCKET handle, LPOVERLAPPED overlapped, DWORD flags,
                                  DWORD reserved);
typedef BOOL (*LPFN_TRANSMITPACKETS)(SOCKET handle, LPTRANSMIT_PACKETS_ELEMENT elements,
                                     DWORD count, DWORD send_size, LPOVERLAPPED overlapped,
                                     DWORD flags);

#endif
