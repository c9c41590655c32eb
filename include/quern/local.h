/** @file
 *  Streams within one machine, and readiness of descriptors that are not Quern's.
 *
 *  @snippet networking.c local.h
 *
 *  All of these streams use the operations of stream.h. A pipe cannot be half closed:
 *  quern_shutdown() fails with `QUERN_ENOTSUP`, and a graceful close flushes and then closes.
 *  Writing to one whose reader has gone gives `QUERN_EPIPE`, and no signal. */
#ifndef QUERN_LOCAL_H
#define QUERN_LOCAL_H

#include <quern/net.h>

QUERN_BEGIN_DECLS

/** Listens on a Unix socket, or on Windows a named pipe, for quern_accept(). A pipe's name is
 *  like `\\.\pipe\name`. Closing the listener removes the name, unless another file has taken
 *  it over. Any thread.
 *  @return 0; `QUERN_EADDRINUSE` if the name exists; `QUERN_ENAMETOOLONG`; `QUERN_EINVAL`;
 *  `QUERN_EFORKED`; or another error of the OS. */
QUERN_API int quern_local_listen(quern_executor *executor, const char *path,
                                 quern_handle **listener);

/** Starts connecting to such a listener. The stream's callbacks will run on @p executor. @p path is
 *  copied.
 *  @completion `op->opened` is the new stream, which you close, or NULL after a failure.
 *  `op->status` is 0; `QUERN_ENOENT` if the name is missing; `QUERN_ECONNREFUSED` if it has no
 *  server; `QUERN_EAGAIN` if the server cannot take the connection now, as when its backlog is
 *  full; or another error of the OS. */
QUERN_API int quern_local_connect(quern_op *op, quern_executor *executor, const char *path,
                                  quern_op_fn *done);

/** quern_local_listen() with a config, which may be NULL. Its `local`, `reuse_port` and `ipv6_only`
 *  give `QUERN_EINVAL`. A named pipe ignores the backlog and the sizes of buffers. */
QUERN_API int quern_local_listen_with(quern_executor *executor, const char *path,
                                      const quern_socket_config *config, quern_handle **listener);

/** quern_local_connect() with a config, as for quern_local_listen_with(). It is copied.
 *  @completion As for quern_local_connect(); or `op->status` is `QUERN_EINVAL` for a bad config, or
 *  an error of quern_socket_config::configure. */
QUERN_API int quern_local_connect_with(quern_op *op, quern_executor *executor, const char *path,
                                       const quern_socket_config *config, quern_op_fn *done);

/** Creates a pipe. Any thread.
 *  @return 0; `QUERN_EINVAL`; `QUERN_EFORKED`; or the OS's error. */
QUERN_API int quern_pipe(quern_executor *executor, quern_handle **reader, quern_handle **writer);

/** The standard descriptors. */
enum quern_standard_descriptor {
    QUERN_STDIN,  /**< Standard input. */
    QUERN_STDOUT, /**< Standard output. */
    QUERN_STDERR  /**< Standard error. */
};

/** Makes a stream of a copy of a C library descriptor, such as ::QUERN_STDIN, whether it is a
 *  terminal, a pipe, a socket, a file or a device. The original stays open, and its mode is left
 *  alone, since other programs may share it.
 *
 *  Transfers therefore go through the blocking pool, and the `try` calls give `QUERN_ENOTSUP`. On
 *  Windows, only shutdown cancels a send that has begun. If the descriptor is a file, check the
 *  status of the stream's close: some file systems report a failed write only then. Any thread.
 *  @return 0; `QUERN_EBADF`; `QUERN_EINVAL`; `QUERN_EFORKED`; or the OS's error. */
QUERN_API int quern_descriptor_open(quern_executor *executor, int descriptor,
                                    quern_handle **stream);

/** Closes a C library descriptor of your own, so that its lock or port is free on return. On Unix
 *  a child has a copy of every descriptor until its program is loaded, so this first waits for a
 *  quern_process_spawn() in progress. Any thread.
 *  @return 0; `QUERN_EBADF`; or a late error of a write, after which it is closed too. */
QUERN_API int quern_descriptor_close(int descriptor);

/** Makes a handle for waiting on a socket that stays another library's, such as a database
 *  client's. On Unix it may be any descriptor that `poll` can wait on. Quern never transfers on it
 *  or closes it; let the handle's close complete before its owner closes it. For a library that
 *  cannot wait for that, see poll.h. Any thread.
 *  @return 0; `QUERN_EBADF`; `QUERN_EINVAL`; `QUERN_EFORKED`; or the OS's error. */
QUERN_API int quern_foreign_open(quern_executor *executor, quern_native native,
                                 quern_handle **foreign);

/** Starts waiting until reading from @p foreign would not block; it may be so already.
 *  @completion `op->status` is 0, also if the read would fail; or the OS's error if it cannot watch
 *  the descriptor. */
QUERN_API int quern_wait_readable(quern_op *op, quern_handle *foreign, quern_op_fn *done);

/** Starts waiting until writing to @p foreign would not block, or its connect has ended.
 *  @completion As for quern_wait_readable(). */
QUERN_API int quern_wait_writable(quern_op *op, quern_handle *foreign, quern_op_fn *done);

QUERN_END_DECLS

#endif
