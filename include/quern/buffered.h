/** @file
 *  Buffered receives and sends, on any stream.
 *
 *  @snippet networking.c buffered.h
 *
 *  There is nothing to set up. A stream gets a buffer when it has bytes to keep, and gives it back
 *  when they have gone. These operations take their turn with those of stream.h, and a plain
 *  receive gets the buffered bytes first. While any are left, quern_stream_create() refuses the
 *  stream with `QUERN_EBUSY`, so that plaintext is never taken for part of TLS.
 *
 *  A buffered receive that fails consumes nothing, so no byte is lost to a timeout or a cancel. At
 *  the end of the stream it succeeds with `op->bytes` 0 if nothing is buffered, and otherwise fails
 *  with `QUERN_EEOF`. */
#ifndef QUERN_BUFFERED_H
#define QUERN_BUFFERED_H

#include <quern/op.h>

QUERN_BEGIN_DECLS

/** The most bytes that quern_send_buffered() copies and keeps waiting to be sent. */
#define QUERN_SEND_BUFFER_SIZE ((size_t)64 * 1024)

/** Starts receiving exactly @p size bytes, which is not 0.
 *  @completion `op->bytes` is @p size, or 0 at the end of the stream. `op->status` is as for
 *  quern_receive(), or `QUERN_EEOF` if the stream ends part-way. */
QUERN_API int quern_receive_exactly(quern_op *op, quern_handle *stream, void *data, size_t size,
                                    quern_op_fn *done);

/** Starts receiving up to and including the first @p delimiter, a string that is not empty and
 *  stays valid. No NUL is added.
 *  @completion `op->bytes` is how many came, with the delimiter, or 0 at the end of the stream.
 *  `op->status` is as for quern_receive_exactly(), or `QUERN_EMSGSIZE` as soon as @p size bytes
 *  have come without a delimiter. */
QUERN_API int quern_receive_until(quern_op *op, quern_handle *stream, const char *delimiter,
                                  void *data, size_t size, quern_op_fn *done);

/** Starts waiting until at least @p size bytes, which is not 0, are buffered, and consumes none.
 *  @completion @p view shows all the buffered bytes, and `op->bytes` is their number. The view is
 *  valid until the stream's next receive, peek, skip or close, and is empty after a failure.
 *  `op->status` is as for quern_receive_exactly(). */
QUERN_API int quern_peek(quern_op *op, quern_handle *stream, size_t size, quern_slice *view,
                         quern_op_fn *done);

/** Consumes @p size buffered bytes. Any thread.
 *  @return 0; `QUERN_EINVAL` if fewer are buffered; `QUERN_EBUSY` if a receive is pending;
 *  `QUERN_ECLOSED`; `QUERN_EFORKED`. */
QUERN_API int quern_skip(quern_handle *stream, size_t size);

/** Like quern_send(), but if the bytes fit in the buffer, copies them and completes at once. If
 *  they do not, it waits until they have gone, which holds back a writer whose peer is slow.
 *
 *  Copied bytes leave together, at the latest when the caller next waits. If they cannot be sent,
 *  every later send fails with the cause, and so do quern_flush() and quern_close_gracefully(). Use
 *  one of those last. A plain close does not wait: if it has to drop copied bytes, it resets the
 *  connection and fails with the cause, or with `QUERN_ECANCELED`.
 *  @completion As for quern_send(), except that copied bytes count as sent. */
QUERN_API int quern_send_buffered(quern_op *op, quern_handle *stream, const void *data, size_t size,
                                  quern_op_fn *done);

/** Copies all @p size bytes as quern_send_buffered() does, unless that would take
 *  quern_queued_bytes() above @p limit, which is on top of the megabytes that the OS may hold. It
 *  suits a broadcast, which must not wait for one peer. Any thread.
 *  @return 0; `QUERN_EAGAIN` if they do not fit; `QUERN_ENOMEM`; or an error of quern_send(). */
QUERN_API int quern_try_send_buffered(quern_handle *stream, const void *data, size_t size,
                                      size_t limit);

/** Starts waiting until the OS has taken all that was sent before. It is a send of no bytes.
 *  @completion `op->status` is 0, or an error of quern_send(). */
QUERN_API int quern_flush(quern_op *op, quern_handle *stream, quern_op_fn *done);

QUERN_END_DECLS

#endif
