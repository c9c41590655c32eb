/* Splicing between sockets: the pipes that it needs, and its two operations.
 *
 * Pipes count against the process's descriptors and the user's quota, so a runtime has few. They
 * are lent only while they hold bytes, and those that are not lent are closed within a second. */
#ifndef STREAM_SPLICE_H
#define STREAM_SPLICE_H

#include "stream/handle.h"

struct splice_pipe {
    struct splice_pipe *next;
    struct endpoint ends[2]; /* By enum direction: the end to read, and the end to write. */
};

bool splice_is_possible(const quern_handle *from, const quern_handle *to);

/* An empty pipe, or NULL. */
struct splice_pipe *splice_take_pipe(struct io *io);

/* A pipe that still holds bytes is closed. */
void splice_return_pipe(struct io *io, struct splice_pipe *pipe, bool is_empty);

void splice_close_idle_pipes(struct io *io);

/* Starts filling `pipe`, and never waits: QUERN_EAGAIN if nothing has come. Success with 0 bytes
 * says that a plain receive must go on from here. With no pipe, it waits until it is worth trying.
 */
void splice_receive(quern_op *op, quern_handle *stream, const struct splice_pipe *pipe,
                    quern_op_fn *done);

/* Like quern_send, of the `size` bytes that `pipe` holds. */
void splice_send(quern_op *op, quern_handle *stream, const struct splice_pipe *pipe, size_t size,
                 quern_op_fn *done);

#endif
