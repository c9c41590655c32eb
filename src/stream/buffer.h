/* Pooled buffers.
 *
 * A stream's first buffer is always granted and counted nowhere else, so peers that do not read
 * cannot starve the others, and a simple server touches no shared counter. Further buffers come out
 * of the shared limit. A stream that finds it used up waits in line, and is handed a buffer when
 * one comes back. */
#ifndef STREAM_BUFFER_H
#define STREAM_BUFFER_H

#include "stream/handle.h"

struct quern_buffer {
    quern_handle *handle; /* The stream that it is charged to. */
    size_t size;
    atomic_size_t references;
    _Alignas(8) char data[];
};

void buffer_pool_init(struct buffer_pool *pool, const quern_config *config);

/* With the handle's lock held. Sets `op->buffer`. On QUERN_EAGAIN the caller pauses the input side,
 * which is resumed when it is worth asking again. */
int buffer_lend(quern_handle *handle, quern_op *op);

/* With the handle's lock held. Takes back `op->buffer`, if there is one. */
void buffer_take_back(quern_handle *handle, quern_op *op);

/* With the handle's lock held, as it closes. */
void buffer_stop_waiting(quern_handle *handle);

#endif
