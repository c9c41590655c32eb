/** @file
 *  Streams of your own.
 *
 *  @snippet extending.c transport.h
 *
 *  A transport is a few functions that move bytes without waiting. quern_stream_create() makes an
 *  ordinary handle of them. Order, merging of sends, deadlines, cancelling, pooled buffers, sending
 *  a file and closing then work as on a socket.
 *
 *  A transport may be stacked on another stream, the *lower* one. It then uses quern_try_receive()
 *  and quern_try_send_vectored() on that, and is called again when the lower stream is ready. A
 *  quern_try_receive() of 0 bytes gives `QUERN_EAGAIN` if the lower stream is known to be empty. */
#ifndef QUERN_TRANSPORT_H
#define QUERN_TRANSPORT_H

#include <quern/op.h>

QUERN_BEGIN_DECLS

/** The functions of a stream. Each returns 0, an error, or `QUERN_EAGAIN` if it has done nothing
 *  and must be called again after quern_stream_notify() or an event of the lower stream. After an
 *  error, operations in that direction fail with it; an error in receiving ends sending too.
 *
 *  They are called on any thread, and must not block. Calls for one stream never overlap. */
typedef struct quern_transport {
    /** Stores up to @p size bytes, which is not 0, and how many in @p received. That is 0 at the
     *  end of the stream, and must stay so. */
    int (*receive)(void *context, void *data, size_t size, size_t *received);
    /** Takes any leading part of the slices, at least one byte, and stores how many in @p sent. No
     *  slice is empty. The sends that one brief callback started come in one call. */
    int (*send)(void *context, const quern_slice *slices, size_t count, size_t *sent);
    /** Optional, for a transport that keeps output of its own: passes it on, and returns
     *  `QUERN_EAGAIN` while any is left. It is called after each of the others, and a send
     *  completes only once it has returned 0. If the send is cancelled first, the bytes that
     *  were kept count as sent. A plain close drops them. */
    int (*flush)(void *context);
    /** Optional: marks the end of what is sent. Quern then flushes, and shuts the lower stream
     *  down. */
    int (*shutdown)(void *context);
    /** Optional, and called last: frees @p context. Unless @p abortive, it may try a last send.
     *  Quern then closes the lower stream. At the end of a shutdown no callback runs any more, so
     *  give up other handles with quern_discard(). */
    void (*close)(void *context, bool abortive);
    /** Optional, and called before a #close that is not abortive. Unless it returns 0, the lower
     *  stream is closed gracefully with that timeout, whose passing is no error. */
    uint64_t (*linger_ns)(void *context);
    /** A #receive that stores some bytes, but fewer than it could, has taken all that there is. As
     *  after `QUERN_EAGAIN`, the next call waits for a notification or an event. */
    bool short_receive_drains;
    /** Room to grow. Leave it zero. */
    void *reserved[3];
} quern_transport;

/** Makes a stream whose callbacks run on @p executor. @p transport must outlive it. Any thread.
 *
 *  @p lower is NULL, or a connected stream with nothing pending. It then belongs to the new stream,
 *  which closes it, and which has its addresses and socket options. Only the transport may use it,
 *  and only through the `try` calls: operations on it fail with `QUERN_EBUSY`.
 *  @return 0; `QUERN_EINVAL`; `QUERN_ENOMEM`; `QUERN_EFORKED`; or, about @p lower, `QUERN_ECLOSED`,
 *  `QUERN_EBUSY`, or `QUERN_ENOTSUP` if the `try` calls do not work on it. After an error @p lower
 *  and @p context are still the caller's. */
QUERN_API int quern_stream_create(quern_executor *executor, const quern_transport *transport,
                                  void *context, quern_handle *lower, quern_handle **stream);

/** Says that a function of the transport that returned `QUERN_EAGAIN` may now get further. None is
 *  called on this call's stack, so it is safe inside them and under their locks. Any thread, until
 *  quern_transport::close has returned. */
QUERN_API void quern_stream_notify(quern_handle *stream);

/** The context of @p stream if it was made from @p transport and is not closed; otherwise NULL. Any
 *  thread. */
QUERN_API void *quern_stream_context(quern_handle *stream, const quern_transport *transport);

/** Makes two streams that are connected to each other in memory. Each direction holds up to
 *  @p capacity bytes. Close both. Any thread.
 *  @return 0; `QUERN_EINVAL`; `QUERN_ENOMEM`; `QUERN_EFORKED`. */
QUERN_API int quern_stream_pair(quern_executor *executor, size_t capacity, quern_handle **first,
                                quern_handle **second);

/** Something that a server stacks on each stream that it accepts, such as quern_tls_layer(). */
typedef struct quern_stream_layer {
    /** Starts an operation that takes over @p stream, closes it on failure, and otherwise gives the
     *  stacked stream in `op->opened`. After misuse, @p stream is still the caller's. */
    int (*start)(quern_op *op, quern_handle *stream, const struct quern_stream_layer *layer,
                 quern_op_fn *done);
    /** Optional, for a layer that must be loaded first. A server calls it on the blocking pool
     *  before it listens, and then uses @p opened in place of @p layer. It returns a status, and
     *  may write the cause of an error to @p error_text, whose @p size may be 0. */
    int (*open)(const struct quern_stream_layer *layer, const struct quern_stream_layer **opened,
                char *error_text, size_t size);
    /** With #open: frees what that gave, once the server's clients are closed. */
    void (*close)(const struct quern_stream_layer *opened);
} quern_stream_layer;

QUERN_END_DECLS

#endif
