/* Starting the operations of quern/stream.h. */
#include "stream/input.h"
#include "stream/side.h"
#include "stream/transport.h"
#include "stream/vector.h"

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
        return BAD_ARGUMENT;
    int status = handle_prepare(stream, op, OP_SEND_FILE, done);
    if (status < 0)
        return status;
    struct op_state *state = op_state(op);
    state->size = size;
    state->offset = offset;
    return side_enqueue_or_refuse(op, KIND_BIT(ENDPOINT_STREAM), hold_file(state, file));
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

/* This does not claim the side. It marks its request as in flight and already cancelled, so that
 * side_has_work is false and no other thread pumps the side meanwhile. */
static int transfer_now(quern_handle *stream, struct request *request, size_t *bytes) {
    if (!stream || !bytes)
        return QUERN_EINVAL;
    if (handle_is_forked(stream))
        return QUERN_EFORKED;
    struct io *io = handle_io(stream);
    enum verb verb = request->name.verb;
    struct side *side = &stream->sides[verb_direction(verb)];
    request->name.endpoint = &stream->endpoint;
    request->flags = REQUEST_IMMEDIATE;

    handle_lock(stream);
    if (UNLIKELY(input_is_buffered(stream)) && verb == VERB_RECEIVE &&
        stream->state == HANDLE_OPEN && !side->queue.first) {
        *bytes = input_take(stream, request->slices->data, request->size);
        handle_advance_and_unlock(stream);
        return 0;
    }
    int status = why_not_now(stream, side);
    /* A stacked transport is told of each event, so it need not ask the OS before one has come. */
    if (status == 0 && transport_upper(stream) && verb != VERB_SHUTDOWN &&
        !(side->flags & SIDE_READY))
        status = QUERN_EAGAIN;
    if (status == 0 && (request->size != 0 || verb == VERB_SHUTDOWN)) {
        side->asked = (uint32_t)request->size;
        side->flags = (side->flags & ~SIDE_READY) | SIDE_IN_FLIGHT | SIDE_CANCEL_SENT;
        handle_advance_and_unlock(stream);
        if (handle_has_transport(stream)) {
            transport_submit(request);
        } else {
            io->backend->type->submit(io->backend, request, 1, NO_SLOT);
            scheduler_count(&io->scheduler, COUNTER_SOCKET_REQUESTS, 1);
            scheduler_count(&io->scheduler, verb_counter(verb), request->outcome.bytes);
        }
        handle_lock(stream);
        status = side_finish_try(stream, side, &request->outcome);
    }
    *bytes = request->outcome.bytes;
    handle_advance_and_unlock(stream);
    return status;
}

static int transfer_block_now(quern_handle *stream, enum verb verb, void *data, size_t size,
                              size_t *bytes) {
    quern_slice slice = {data, SMALLER(size, REQUEST_MOST_BYTES)};
    struct request request = {
        .name.verb = verb, .slice_count = 1, .slices = &slice, .size = slice.size};
    return data || size == 0 ? transfer_now(stream, &request, bytes) : QUERN_EINVAL;
}

int quern_try_send(quern_handle *stream, const void *data, size_t size, size_t *sent) {
    return transfer_block_now(stream, VERB_SEND, (void *)data, size, sent);
}

int quern_try_send_vectored(quern_handle *stream, const quern_slice *slices, size_t count,
                            size_t *sent) {
    if (!vector_is_valid(slices, count))
        return QUERN_EINVAL;
    quern_slice room[REQUEST_MOST_SLICES];
    struct gather gather = {room, 0, REQUEST_MOST_SLICES, 0};
    for (size_t i = 0; i < count && gather_add(&gather, slices[i].data, slices[i].size);)
        i++;
    struct request request = {.name.verb = VERB_SEND};
    gather_into_request(&gather, &request);
    return transfer_now(stream, &request, sent);
}

int quern_try_receive(quern_handle *stream, void *data, size_t size, size_t *received) {
    return transfer_block_now(stream, VERB_RECEIVE, data, size, received);
}

int stream_try_shutdown(quern_handle *stream) {
    size_t none;
    if (stream->endpoint.traits & TRAIT_PIPE)
        return QUERN_ENOTSUP;
    return transfer_now(stream, &(struct request){.name.verb = VERB_SHUTDOWN}, &none);
}

uint64_t quern_queued_bytes(quern_handle *stream) {
    if (!stream || stream->endpoint.kind == ENDPOINT_FILE || handle_is_forked(stream))
        return 0;
    handle_lock(stream);
    uint64_t bytes = stream->queued_bytes;
    handle_advance_and_unlock(stream);
    return bytes;
}
