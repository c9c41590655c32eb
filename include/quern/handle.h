/** @file
 *  What all handles share: closing, references, options.
 *
 *  @snippet core.c handle.h
 *
 *  A handle is given an executor when it is made. A socket's callbacks never overlap: if that
 *  executor is a strand the socket shares it, and otherwise it gets a strand of its own there. A
 *  file's callbacks run directly on the executor. */
#ifndef QUERN_HANDLE_H
#define QUERN_HANDLE_H

#include <quern/op.h>

QUERN_BEGIN_DECLS

/** Starts closing @p handle. Sends that the OS takes at once still go out, and so do changes to a
 *  file and all sends to a stream of quern_descriptor_open(). Everything else that is pending is
 *  cancelled. @p done runs last, after the handle's other callbacks have returned, even those of
 *  operations that they started. The handle is valid until @p done returns, unless retained.
 *
 *  Operations started from now on complete with `QUERN_ECLOSED`. Close works during shutdown, and
 *  cannot be cancelled.
 *  @completion `op->status` is 0; `QUERN_ECLOSED` for a second close; or a late error of a write to
 *  a file or of a buffered send, such as `QUERN_EIO`, after which the handle is closed too. */
QUERN_API int quern_close(quern_op *op, quern_handle *handle, quern_op_fn *done);

/** Like quern_close(), but a connected stream first flushes its queued sends, sends FIN, and
 *  discards what arrives until the peer ends its side.
 *  @completion `op->status` is as for quern_close(); `QUERN_ETIMEDOUT` if @p timeout_ns passes
 *  first; `QUERN_ECANCELED`; or the connection's error, such as `QUERN_ECONNRESET`. The handle is
 *  closed in every case. */
QUERN_API int quern_close_gracefully(quern_op *op, quern_handle *handle, uint64_t timeout_ns,
                                     quern_op_fn *done);

/** Like quern_close(), but a connected stream drops its unsent bytes and resets the connection.
 *  @completion As for quern_close(). */
QUERN_API int quern_close_abortively(quern_op *op, quern_handle *handle, quern_op_fn *done);

/** Like quern_close() with no callback, for a handle on which nothing is pending: one that must be
 *  given up because a later step of setting up has failed, say. Any thread. */
QUERN_API void quern_discard(quern_handle *handle);

/** Cancels every operation that is pending on @p handle, as quern_cancel() does. Any thread. */
QUERN_API void quern_cancel_all(quern_handle *handle);

/** Keeps @p handle valid, though not open, for another owner. Any thread.
 *  @return @p handle. */
QUERN_API quern_handle *quern_handle_retain(quern_handle *handle);

/** Drops a reference taken by quern_handle_retain(). This does not close. Any thread. */
QUERN_API void quern_handle_release(quern_handle *handle);

/** Where the callbacks of @p handle run; for a socket, its strand. Give it to timers, tasks and
 *  other handles to serialise them with this one. Any thread. */
QUERN_API quern_executor *quern_handle_executor(quern_handle *handle);

/** Stores a pointer of yours, which is also the key of the handle's packets on a port. Set it
 *  before starting operations. */
QUERN_API void quern_handle_set_context(quern_handle *handle, void *context);

/** What quern_handle_set_context() stored, or NULL. */
QUERN_API void *quern_handle_context(const quern_handle *handle);

/** The OS's own socket or file, for calls that Quern does not wrap. It stays Quern's: do not close
 *  it, transfer on it, or use it once a close has started. Any thread.
 *  @return 0; `QUERN_ECLOSED`; `QUERN_ENOTSUP` for a transport that is stacked on none. */
QUERN_API int quern_handle_native(quern_handle *handle, quern_native *native);

/** Options of a socket. Switches are 0 or 1. */
typedef enum quern_option {
    /** Send small segments at once (`TCP_NODELAY`). On by default, since Quern merges queued
     *  sends itself. */
    QUERN_OPTION_NO_DELAY,
    /** Nanoseconds of silence before keep-alive probes, rounded up to seconds; 0 is off. */
    QUERN_OPTION_KEEP_ALIVE_NS,
    /** The kernel's send buffer, in bytes. The OS may adjust the value. */
    QUERN_OPTION_SEND_BUFFER,
    /** The kernel's receive buffer, in bytes. The OS may adjust the value. */
    QUERN_OPTION_RECEIVE_BUFFER,
    /** The IP time to live, or IPv6 hop limit. */
    QUERN_OPTION_HOP_LIMIT,
    /** When operations are pending on a stream and no byte moves either way for this many
     *  nanoseconds, they complete with `QUERN_ETIMEDOUT`; 0, the default, is off. */
    QUERN_OPTION_PROGRESS_TIMEOUT_NS,
    /** How many bytes may wait for a peer that reads too slowly. While the OS takes no more, a send
     *  that takes quern_queued_bytes() above this fails with `QUERN_ENOBUFS` and sends nothing,
     *  unless it is first in the queue. Sends that the OS has room for are never refused. 0, the
     *  default, is no limit. */
    QUERN_OPTION_SEND_LIMIT,
    /** UDP: allow sending to broadcast addresses. Off by default. */
    QUERN_OPTION_BROADCAST,
    /** UDP: this machine receives its own multicasts. On by default. */
    QUERN_OPTION_MULTICAST_LOOP,
    /** UDP: how many hops multicasts go; 1 by default. */
    QUERN_OPTION_MULTICAST_HOPS,
    /** The kernel takes no more while it holds this many bytes that it has not yet sent
     *  (`TCP_NOTSENT_LOWAT`). Unlike a small send buffer, this does not limit the bytes in flight.
     *  0 is the OS's default. `QUERN_ENOPROTOOPT` where the OS has no such option. */
    QUERN_OPTION_UNSENT_LIMIT,
    /** When sends are pending and the OS takes no byte of them for this many nanoseconds, they
     *  complete with `QUERN_ETIMEDOUT`, and so does a graceful close that waits for them. Receives
     *  are not limited, so a peer that is merely silent is left alone. 0, the default, is off. */
    QUERN_OPTION_SEND_TIMEOUT_NS,
    /** UDP: no datagram is fragmented, here or on its way. One that is too large for the interface
     *  fails with `QUERN_EMSGSIZE`. Off by default. */
    QUERN_OPTION_DONT_FRAGMENT
} quern_option;

/** Sets an option. Any thread.
 *  @return 0; `QUERN_EINVAL`; `QUERN_ENOTSOCK`; `QUERN_ECLOSED`; or the OS's error. */
QUERN_API int quern_set_option(quern_handle *handle, quern_option option, uint64_t value);

/** Reads an option. Any thread. Errors are those of quern_set_option(). */
QUERN_API int quern_get_option(quern_handle *handle, quern_option option, uint64_t *value);

QUERN_END_DECLS

#endif
