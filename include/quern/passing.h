/** @file
 *  Passing handles to another process over a local stream, and learning who that process is.
 *
 *  @snippet networking.c passing.h */
#ifndef QUERN_PASSING_H
#define QUERN_PASSING_H

#include <quern/op.h>

QUERN_BEGIN_DECLS

/** Starts sending a copy of @p handle, in order with the stream's other sends. The peer must take
 *  it with quern_receive_handle(). On Unix it is one byte with `SCM_RIGHTS`, so the peer need not
 *  use Quern.
 *
 *  @p handle may be a listener, a connection or a UDP socket, and except on Windows a local
 *  listener or stream, a pipe or a file. It stays yours, and a close of it waits for this. Use a
 *  plain close: the others end a connection for both copies. The name of a local listener that has
 *  been sent is no longer removed.
 *
 *  @completion `op->status` is as for quern_send(), or:
 *  - `QUERN_ENOTSUP` if @p stream is not local, or @p handle is of another kind or has a transport;
 *  - `QUERN_EBUSY` if @p handle has buffered input or queued sends, which would be left behind;
 *  - `QUERN_ECLOSED` if @p handle is closed. */
QUERN_API int quern_send_handle(quern_op *op, quern_handle *stream, quern_handle *handle,
                                quern_op_fn *done);

/** Starts receiving a handle. Its callbacks will run on @p executor, and child processes do not
 *  inherit it.
 *
 *  Any other receive that reaches a handle loses it, and buffered receives read ahead. So put
 *  handles first, or have the peer send each one only when asked.
 *
 *  @completion `op->opened` is the handle, which you close, or NULL after a failure and at the end
 *  of the stream. If one message held several, it is the first; the others are closed, and
 *  `op->flags` has ::QUERN_TRUNCATED. `op->status` is as for quern_receive(), or:
 *  - `QUERN_EBUSY` if other bytes come first, which stay to be received;
 *  - `QUERN_EMFILE` if the process has no descriptor for it, which loses this copy;
 *  - `QUERN_ENOTSUP` if @p stream is not local, or what came cannot be a handle. */
QUERN_API int quern_receive_handle(quern_op *op, quern_handle *stream, quern_executor *executor,
                                   quern_op_fn *done);

/** Who is at the other end of a local stream. The OS tells this, so the peer cannot forge it. */
typedef struct quern_credentials {
    /** The process that connected or listened, or -1 if the OS does not tell. */
    int64_t process;
    /** Its effective user, or -1 on Windows. */
    int64_t user;
    /** Its effective group, or -1 on Windows. */
    int64_t group;
    /** Whether it runs as the same user as this process. Every system tells this. */
    bool is_same_user;
} quern_credentials;

/** Learns who the peer of @p stream is. Any thread.
 *  @return 0; `QUERN_ENOTSUP` if @p stream is not local; `QUERN_ECLOSED`; `QUERN_EINVAL`;
 *  `QUERN_EFORKED`; or the OS's error. */
QUERN_API int quern_peer_credentials(quern_handle *stream, quern_credentials *credentials);

QUERN_END_DECLS

#endif
