#include "stream/output.h"

#include "stream/side.h"
#include "stream/transport.h"
#include "stream/vector.h"

#include <quern/buffered.h>
#include <quern/stream.h>

/* Each chunk is four times the one before, so that a short reply takes a small one. */
enum {
    FIRST_CHUNK_BYTES = 768,
    LARGEST_CHUNK_BYTES = 48 * 1024
};

struct chunk {
    quern_op send;
    size_t size;
    size_t capacity;
    char data[];
};

void output_free_chunk(quern_op *op) {
    memory_release(handle_io(op->handle)->scheduler.allocator, op);
}

/* These two need the lock. */

static int why_not_copy(quern_handle *stream, const struct op_state *last, size_t size,
                        size_t limit) {
    const struct side *side = &stream->sides[DIRECTION_OUT];
    if (stream->state != HANDLE_OPEN)
        return QUERN_ECLOSED;
    if (stream->endpoint.kind != ENDPOINT_STREAM)
        return QUERN_ENOTSUP;
    if (transport_upper(stream))
        return QUERN_EBUSY;
    if (side->error != 0 || (last && last->kind == OP_SHUTDOWN))
        return side->error != 0 ? side->error : QUERN_EPIPE;
    if (stream->unreported_failures != 0 || scheduler_is_cancelling(&handle_io(stream)->scheduler))
        return QUERN_ECANCELED;
    return size > limit || stream->queued_bytes > limit - size ? QUERN_EAGAIN : 0;
}

static int copy(quern_handle *stream, const void *data, size_t size, size_t limit) {
    struct side *side = &stream->sides[DIRECTION_OUT];
    struct op_state *last = side->queue.first ? side->queue.first->previous : NULL;
    int status = why_not_copy(stream, last, size, limit);
    if (status < 0 || size == 0)
        return status;
    struct chunk *chunk = last && op_sends_chunk(last) ? (struct chunk *)op_of(last) : NULL;
    if (!chunk || last->place != PLACE_QUEUED || last->reason != REASON_NONE ||
        chunk->capacity - chunk->size < size) {
        size_t capacity = chunk ? 4 * SMALLER(chunk->size, (size_t)LARGEST_CHUNK_BYTES / 4) : 0;
        capacity = LARGER(LARGER(capacity, size), (size_t)FIRST_CHUNK_BYTES);
        chunk = size < SIZE_MAX / 2 ? memory_allocate(handle_io(stream)->scheduler.allocator,
                                                      sizeof *chunk + capacity)
                                    : NULL;
        if (!chunk)
            return QUERN_ENOMEM;
        *chunk = (struct chunk){.capacity = capacity};
        last = op_state(&chunk->send);
        vector_prepare_block(stream, &chunk->send, OP_SEND, chunk->data, 0, output_free_chunk);
        if (last->executor != &stream->strand.executor)
            handle_count(stream, last);
        side_append(stream, side, last);
    }
    memcpy(chunk->data + chunk->size, data, size);
    chunk->size += size;
    last->size += size;
    stream->queued_bytes += size;
    return 0;
}

int quern_try_send_buffered(quern_handle *stream, const void *data, size_t size, size_t limit) {
    if (!stream || (!data && size != 0))
        return QUERN_EINVAL;
    if (handle_is_forked(stream))
        return QUERN_EFORKED;
    handle_lock(stream);
    int status = copy(stream, data, size, limit);
    handle_advance_and_unlock(stream);
    return status;
}

int quern_send_buffered(quern_op *op, quern_handle *stream, const void *data, size_t size,
                        quern_op_fn *done) {
    int status = vector_prepare_block(stream, op, OP_SEND, data, size, done);
    if (status < 0 || !handle_admit(op, KIND_BIT(ENDPOINT_STREAM)))
        return status;
    /* Whatever keeps it from being copied, a plain send waits for or reports. */
    if (copy(stream, data, size, QUERN_SEND_BUFFER_SIZE) < 0) {
        side_enqueue_admitted(op);
        return 0;
    }
    op->bytes = size;
    handle_complete(stream, op_state(op), 0);
    handle_advance_and_unlock(stream);
    return 0;
}

int quern_flush(quern_op *op, quern_handle *stream, quern_op_fn *done) {
    int status = vector_prepare_block(stream, op, OP_SEND, NULL, 0, done);
    return status < 0 ? status : side_enqueue(op, KIND_BIT(ENDPOINT_STREAM));
}
