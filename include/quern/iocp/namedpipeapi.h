/* Named and anonymous pipes. */
#ifndef QUERN_IOCP_NAMEDPIPEAPI_H
#define QUERN_IOCP_NAMEDPIPEAPI_H

#include "fileapi.h"

#define PIPE_ACCESS_INBOUND 0x1
#define PIPE_ACCESS_OUTBOUND 0x2
#define PIPE_ACCESS_DUPLEX 0x3
#define FILE_FLAG_FIRST_PIPE_INSTANCE 0x00080000u

#define PIPE_WAIT 0x0
#define PIPE_NOWAIT 0x1
#define PIPE_READMODE_BYTE 0x0
#define PIPE_READMODE_MESSAGE 0x2
#define PIPE_TYPE_BYTE 0x0
#define PIPE_TYPE_MESSAGE 0x4
#define PIPE_ACCEPT_REMOTE_CLIENTS 0x0
#define PIPE_REJECT_REMOTE_CLIENTS 0x8
#define PIPE_CLIENT_END 0x0
#define PIPE_SERVER_END 0x1
#define PIPE_UNLIMITED_INSTANCES 255

#define NMPWAIT_USE_DEFAULT_WAIT 0u
#define NMPWAIT_NOWAIT 1u
#define NMPWAIT_WAIT_FOREVER 0xFFFFFFFFu

/* These limit what a server may do in its client's name. Here it can do nothing. */
#define SECURITY_SQOS_PRESENT 0x00100000u
#define SECURITY_ANONYMOUS 0x00000u
#define SECURITY_IDENTIFICATION 0x10000u
#define SECURITY_IMPERSONATION 0x20000u

QUERN_IOCP_API BOOL CreatePipe(PHANDLE reader, PHANDLE writer, LPSECURITY_ATTRIBUTES security,
                               DWORD size);
QUERN_IOCP_API HANDLE CreateNamedPipeA(LPCSTR name, DWORD open_mode, DWORD pipe_mode,
                                       DWORD most_instances, DWORD out_size, DWORD in_size,
                                       DWORD timeout_ms, LPSECURITY_ATTRIBUTES security);
QUERN_IOCP_API HANDLE CreateNamedPipeW(LPCWSTR name, DWORD open_mode, DWORD pipe_mode,
                                       DWORD most_instances, DWORD out_size, DWORD in_size,
                                       DWORD timeout_ms, LPSECURITY_ATTRIBUTES security);
QUERN_IOCP_API BOOL ConnectNamedPipe(HANDLE pipe, LPOVERLAPPED overlapped);
QUERN_IOCP_API BOOL DisconnectNamedPipe(HANDLE pipe);
QUERN_IOCP_API BOOL WaitNamedPipeA(LPCSTR name, DWORD timeout_ms);
QUERN_IOCP_API BOOL WaitNamedPipeW(LPCWSTR name, DWORD timeout_ms);
QUERN_IOCP_API BOOL PeekNamedPipe(HANDLE pipe, LPVOID data, DWORD size,
                                  quern_iocp_dword_pointer bytes,
                                  quern_iocp_dword_pointer available,
                                  quern_iocp_dword_pointer left_in_message);
QUERN_IOCP_API BOOL TransactNamedPipe(HANDLE pipe, LPVOID request, DWORD request_size, LPVOID reply,
                                      DWORD reply_size, quern_iocp_dword_pointer bytes,
                                      LPOVERLAPPED overlapped);
QUERN_IOCP_API BOOL CallNamedPipeA(LPCSTR name, LPVOID request, DWORD request_size, LPVOID reply,
                                   DWORD reply_size, quern_iocp_dword_pointer bytes,
                                   DWORD timeout_ms);
QUERN_IOCP_API BOOL CallNamedPipeW(LPCWSTR name, LPVOID request, DWORD request_size, LPVOID reply,
                                   DWORD reply_size, quern_iocp_dword_pointer bytes,
                                   DWORD timeout_ms);
QUERN_IOCP_API BOOL SetNamedPipeHandleState(HANDLE pipe, LPDWORD mode, LPDWORD collect_count,
                                            LPDWORD collect_ms);
QUERN_IOCP_API BOOL GetNamedPipeHandleStateA(HANDLE pipe, LPDWORD mode, LPDWORD instances,
                                             LPDWORD collect_count, LPDWORD collect_ms, LPSTR user,
                                             DWORD user_size);
QUERN_IOCP_API BOOL GetNamedPipeHandleStateW(HANDLE pipe, LPDWORD mode, LPDWORD instances,
                                             LPDWORD collect_count, LPDWORD collect_ms, LPWSTR user,
                                             DWORD user_size);
QUERN_IOCP_API BOOL GetNamedPipeInfo(HANDLE pipe, LPDWORD flags, LPDWORD out_size, LPDWORD in_size,
                                     LPDWORD most_instances);
QUERN_IOCP_API BOOL GetNamedPipeClientProcessId(HANDLE pipe, PULONG process);
QUERN_IOCP_API BOOL GetNamedPipeServerProcessId(HANDLE pipe, PULONG process);

#define CreateNamedPipe QUERN_IOCP_AW(CreateNamedPipe)
#define WaitNamedPipe QUERN_IOCP_AW(WaitNamedPipe)
#define CallNamedPipe QUERN_IOCP_AW(CallNamedPipe)
#define GetNamedPipeHandleState QUERN_IOCP_AW(GetNamedPipeHandleState)

#if !defined(__cplusplus) && !defined(QUERN_IOCP_BUILDING)
#define PeekNamedPipe(pipe, data, size, bytes, available, left)                                    \
    PeekNamedPipe(pipe, data, size, QUERN_IOCP_DWORD(bytes), QUERN_IOCP_DWORD(available),          \
                  QUERN_IOCP_DWORD(left))
#define TransactNamedPipe(pipe, request, request_size, reply, reply_size, bytes, ...)              \
    TransactNamedPipe(pipe, request, request_size, reply, reply_size, QUERN_IOCP_DWORD(bytes),     \
                      __VA_ARGS__)
#define CallNamedPipeA(name, request, request_size, reply, reply_size, bytes, timeout_ms)          \
    CallNamedPipeA(name, request, request_size, reply, reply_size, QUERN_IOCP_DWORD(bytes),        \
                   timeout_ms)
#define CallNamedPipeW(name, request, request_size, reply, reply_size, bytes, timeout_ms)          \
    CallNamedPipeW(name, request, request_size, reply, reply_size, QUERN_IOCP_DWORD(bytes),        \
                   timeout_ms)
#endif

#endif
