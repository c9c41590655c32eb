/* Starting the operations of quern/stream.h. */
#include "io/side.h"
#include "io/vector.h"

#include <quern/stream.h>

static inline int enqueue_transfer(quern_op *op) {
    op_state(op)->peer = NULL;
    return side_enqueue(op, KIND_BIT(ENDPOINT_STREAM) | KIND_BIT(ENDPOINT_DATAGRAM));
}

int quern_receive(quern_op *op, quern_handle *stream, void *data, size_t size, quern_op_fn *done) {
    int status = vector_prepare_block(stream, op, OP_RECEIVE, data, size, done);
    return status < 0 ? status : enqueue_transfer(op);
}

int quern_receive_pooled(quern_op *op, quern_handle *stream, quern_op_fn *done) {
    int status = handle_prepare(stream, op, OP_RECEIVE_POOLED, done);
    if (UNLIKELY(status < 0))
        return status;
    op->buffer = NULL;
    return enqueue_transfer(op);
}

int quern_send(quern_op *op, quern_handle *stream, const void *data, size_t size,
               quern_op_fn *done) {
    int status = vector_prepare_block(stream, op, OP_SEND, data, size, done);
    return status < 0 ? status : enqueue_transfer(op);
}

int quern_send_vectored(quern_op *op, quern_handle *stream, const quern_slice *slices, size_t count,
                        quern_op_fn *done) {
    int status = vector_prepare_slices(stream, op, OP_SEND, slices, count, done);
    return status < 0 ? status : enqueue_transfer(op);
}

static int hold_file(struct op_state *state, quern_handle *file) {
    if (file->endpoint.kind != ENDPOINT_FILE)
        return QUERN_ENOTSUP;
    if (state->offset > INT64_MAX || state->size > INT64_MAX - state->offset)
        return QUERN_EINVAL;
    int status = handle_begin_use(file);
    state->file = file;
    state->flags |= status == 0 ? OP_HOLDS_FILE : 0;
    return status;
}

int quern_send_file(quern_op *op, quern_handle *stream, quern_handle *file, uint64_t offset,
                    size_t size, quern_op_fn *done) {
    if (!file || !stream || handle_io(file) != handle_io(stream))
        return QUERN_EINVAL;
    int status = handle_prepare(stream, op, OP_SEND_FILE, done);
    if (status < 0)
        return status;
    struct op_state *state = op_state(op);
    state->size = size;
    state->offset = offset;
    status = hold_file(state, file);
    if (status == 0)
        return side_enqueue(op, KIND_BIT(ENDPOINT_STREAM));
    if (handle_admit(op, KIND_BIT(ENDPOINT_STREAM)))
        handle_refuse(stream, state, status);
    return 0;
}

int quern_shutdown(quern_op *op, quern_handle *stream, quern_op_fn *done) {
    int status = handle_prepare(stream, op, OP_SHUTDOWN, done);
    return status < 0 ? status : side_enqueue(op, KIND_BIT(ENDPOINT_STREAM));
}

/* With the lock held. */
static int why_not_now(quern_handle *stream, const struct side *side) {
    if (stream->state != HANDLE_OPEN)
        return QUERN_ECLOSED;
    if (stream->endpoint.kind != ENDPOINT_STREAM || (stream->endpoint.traits & TRAIT_BLOCKING))
        return QUERN_ENOTSUP;
    if (scheduler_is_cancelling(&handle_io(stream)->scheduler))
        return QUERN_ECANCELED;
    if (side->queue.first || (side->flags & (SIDE_IN_FLIGHT | SIDE_CALLING)))
        return QUERN_EAGAIN;
    bool follows_gap = side->direction == DIRECTION_OUT && stream->unreported_failures != 0;
    return side->error == 0 && follows_gap ? QUERN_EAGAIN : side->error;
}

/* The side is not claimed: a request that is in flight with its cancel sent gives no owner anything
 * to do. */
static int transfer_now(quern_handle *stream, enum verb verb, quern_slice slice, size_t *bytes) {
    if (!stream || !bytes || (!slice.data && slice.size != 0))
        return QUERN_EINVAL;
    if (handle_is_forked(stream))
        return QUERN_EFORKED;
    struct side *side = &stream->sides[verb_direction(verb)];
    slice.size = SMALLER(slice.size, REQUEST_MOST_BYTES);
    *bytes = 0;

    handle_lock(stream);
    int status = why_not_now(stream, side);
    if (status == 0 && slice.size != 0) {
        struct request request = {.name = {&stream->endpoint, NULL, verb},
                                  .flags = REQUEST_IMMEDIATE,
                                  .slice_count = 1,
                                  .slices = &slice,
                                  .size = slice.size};
        struct backend *backend = handle_io(stream)->backend;
        side->asked = (uint32_t)slice.size;
        side->flags = (side->flags & ~SIDE_READY) | SIDE_IN_FLIGHT | SIDE_CANCEL_SENT;
        handle_unlock(stream);
        backend->type->submit(backend, &request, 1, NO_SLOT);
        scheduler_count(&handle_io(stream)->scheduler, COUNTER_SOCKET_REQUESTS, 1);
        scheduler_count(&handle_io(stream)->scheduler, verb_counter(verb), request.outcome.bytes);
        handle_lock(stream);
        status = side_finish_try(stream, side, &request.outcome);
        *bytes = request.outcome.bytes;
    }
    handle_unlock(stream);
    return status;
}

int quern_try_send(quern_handle *stream, const void *data, size_t size, size_t *sent) {
    return transfer_now(stream, VERB_SEND, (quern_slice){(void *)data, size}, sent);
}

int quern_try_receive(quern_handle *stream, void *data, size_t size, size_t *received) {
    return transfer_now(stream, VERB_RECEIVE, (quern_slice){data, size}, received);
}

uint64_t quern_queued_bytes(quern_handle *stream) {
    if (!stream || handle_is_forked(stream))
        return 0;
    handle_lock(stream);
    uint64_t bytes = stream->queued_bytes;
    handle_unlock(stream);
    return bytes;
}
