/** @file
 *  Sending and receiving on a stream.
 *
 *  @snippet networking.c stream.h
 *
 *  Receives fill, and sends go out, in call order, and their callbacks run in that order; only one
 *  that is cancelled, or refused at its start, may overtake. On a handle that is not a connected
 *  stream or a UDP socket, these operations fail with `QUERN_ENOTSUP`. */
#ifndef QUERN_STREAM_H
#define QUERN_STREAM_H

#include <quern/op.h>

QUERN_BEGIN_DECLS

/** Starts a receive of up to @p size bytes. With a @p size of 0 it consumes nothing, and waits
 *  until there are bytes or the stream has ended.
 *  @completion `op->bytes` is how many came: 0 at the end of the stream. `op->status` is 0;
 *  `QUERN_ECONNRESET`, for every receive after a reset; or another error of the OS. */
QUERN_API int quern_receive(quern_op *op, quern_handle *stream, void *data, size_t size,
                            quern_op_fn *done);

/** Starts a receive that holds no buffer while it waits.
 *
 *  A stream can always hold one buffer. Further ones come out of quern_config::buffer_limit, of
 *  which one stream may hold an eighth; past that, the receive waits until buffers are released.
 *  @completion If bytes came, `op->buffer` is a pooled buffer with one reference, which you
 *  release; otherwise it is NULL. The rest is as for quern_receive(). */
QUERN_API int quern_receive_pooled(quern_op *op, quern_handle *stream, quern_op_fn *done);

/** Starts a send, which completes once the OS has taken all @p size bytes.
 *
 *  A failure leaves no unnoticed gap in the stream. When a send fails, so does every later one that
 *  was started before its callback began, with `QUERN_ECANCELED` unless it has a cause of its own.
 *  If it stopped part-way, all later sends fail with `QUERN_EPIPE`.
 *
 *  Sends that one callback starts on a worker or a bridge leave together, in one system call.
 *  Those of a callback that takes over a millisecond may leave before it returns.
 *  @completion `op->bytes` is how many went, also after a failure. `op->status` is 0;
 *  `QUERN_ECONNRESET`, and no signal, if the peer has gone; `QUERN_EPIPE` after quern_shutdown();
 *  `QUERN_ENOBUFS` at ::QUERN_OPTION_SEND_LIMIT; or another error of the OS. */
QUERN_API int quern_send(quern_op *op, quern_handle *stream, const void *data, size_t size,
                         quern_op_fn *done);

/** Like quern_send(), from any number of slices. The array must stay valid too.
 *  @completion As for quern_send(). */
QUERN_API int quern_send_vectored(quern_op *op, quern_handle *stream, const quern_slice *slices,
                                  size_t count, quern_op_fn *done);

/** Like quern_send(), of @p size bytes at @p offset in @p file, without copying where the OS can. A
 *  close of @p file waits for it.
 *  @completion As for quern_send(); or `op->status` is `QUERN_EEOF` if the file ends first, or an
 *  error of quern_file_read(). */
QUERN_API int quern_send_file(quern_op *op, quern_handle *stream, quern_handle *file,
                              uint64_t offset, size_t size, quern_op_fn *done);

/** Starts ending the sending direction, behind the queued sends. Later sends fail with
 *  `QUERN_EPIPE`; receiving goes on.
 *  @completion `op->status` is 0; `QUERN_ECONNRESET` if the peer has gone; or `QUERN_ENOTSUP` for a
 *  pipe or a UDP socket. */
QUERN_API int quern_shutdown(quern_op *op, quern_handle *stream, quern_op_fn *done);

/** Sends what the OS takes at once, and stores how much that was in @p sent. Any thread.
 *  @return 0; `QUERN_EAGAIN` if it takes nothing or sends are pending; or an error of
 *  quern_send(). */
QUERN_API int quern_try_send(quern_handle *stream, const void *data, size_t size, size_t *sent);

/** Like quern_try_send(), from any number of slices. */
QUERN_API int quern_try_send_vectored(quern_handle *stream, const quern_slice *slices, size_t count,
                                      size_t *sent);

/** Receives what is there, and stores how much in @p received: 0 at the end of the stream. Any
 *  thread.
 *  @return 0; `QUERN_EAGAIN` if nothing is there or receives are queued; or an error of
 *  quern_receive(). */
QUERN_API int quern_try_receive(quern_handle *stream, void *data, size_t size, size_t *received);

/** How many bytes of pending sends the OS has not yet taken; 0 for a file. Any thread. */
QUERN_API uint64_t quern_queued_bytes(quern_handle *stream);

QUERN_END_DECLS

#endif
