/** @file
 *  Between the Win32 layer and Quern's own API, for moving a program over step by step. Not on
 *  Windows, where there is no layer. Any thread may call these.
 *
 *  @snippet iocp.c quern_iocp.h */
#ifndef QUERN_IOCP_QUERN_IOCP_H
#define QUERN_IOCP_QUERN_IOCP_H

#include <quern/port.h>

#include "winsock2.h"

/** The layer's runtime, which starts at its first use and lasts as long as the process: do not shut
 *  it down.
 *  @return NULL if it cannot start. */
QUERN_IOCP_API quern_runtime *quern_iocp_runtime(void);

/** The native port behind the port @p handle. It is valid until @p handle is closed, and is not
 *  yours to destroy.
 *
 *  The two share one queue. quern_port_wait() hands out a Win32 completion as a packet whose
 *  pointer is the OVERLAPPED. GetQueuedCompletionStatus() runs native callbacks, and hands out a
 *  native operation that has none with the quern_op in place of the OVERLAPPED.
 *  @return 0; `QUERN_EBADF` if @p handle is not a port; `QUERN_EINVAL`. */
QUERN_IOCP_API int quern_iocp_port_to_native(HANDLE handle, quern_port **port);

/** Makes a HANDLE for @p port, which must belong to quern_iocp_runtime(). The HANDLE takes it over:
 *  CloseHandle() closes and destroys it.
 *  @return 0; `QUERN_EINVAL`; `QUERN_ENOMEM`. */
QUERN_IOCP_API int quern_iocp_port_from_native(quern_port *port, HANDLE *handle);

/** Makes a native handle, whose callbacks run on @p executor, for the connected, listening or UDP
 *  socket @p handle. Both then own the socket, which ends when both are closed; to hand it over,
 *  call closesocket() next. Operations of the two are not ordered with each other.
 *  @return 0; `QUERN_ENOTSOCK`; `QUERN_ENOTCONN`; or an error of quern_socket_adopt(). */
QUERN_IOCP_API int quern_iocp_socket_to_native(SOCKET handle, quern_executor *executor,
                                               quern_handle **native);

/** The reverse: makes an overlapped SOCKET that shares the TCP or UDP socket of @p native.
 *  @return 0; `QUERN_ENOTSOCK`; `QUERN_ECLOSED`; `QUERN_EINVAL`; `QUERN_EMFILE`; `QUERN_ENOMEM`. */
QUERN_IOCP_API int quern_iocp_socket_from_native(quern_handle *native, SOCKET *handle);

#endif
