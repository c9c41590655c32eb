/** @file
 *  Pooled buffers, lent by quern_receive_pooled().
 *
 *  @snippet networking.c buffer.h */
#ifndef QUERN_BUFFER_H
#define QUERN_BUFFER_H

#include <quern/types.h>

QUERN_BEGIN_DECLS

/** The bytes of @p buffer, valid while you hold a reference. Any thread. */
QUERN_API void *quern_buffer_data(quern_buffer *buffer);

/** How many bytes were received into @p buffer. Any thread. */
QUERN_API size_t quern_buffer_size(const quern_buffer *buffer);

/** Adds a reference, for example one for each send of a broadcast. Any thread.
 *  @return @p buffer. */
QUERN_API quern_buffer *quern_buffer_retain(quern_buffer *buffer);

/** Drops a reference; the last returns the buffer to the pool. A buffer may outlive its stream, but
 *  not its runtime. NULL is ignored. Any thread. */
QUERN_API void quern_buffer_release(quern_buffer *buffer);

QUERN_END_DECLS

#endif
