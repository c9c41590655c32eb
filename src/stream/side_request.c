/* Turning the operations at the head of a side into its next request. */
#include "stream/side.h"

#include "stream/buffer.h"
#include "stream/close.h"
#include "stream/input.h"
#include "stream/transport.h"
#include "stream/vector.h"

/* Bounds the walk over a long queue of sends, whose data may all be one run of memory. */
enum {
    MOST_SENDS_A_REQUEST = 1024
};

/* A send of no bytes also waits for what a transport keeps from a `try` call or a cancelled send.
 * An event follows when that has gone. */
static void serve_flush(quern_handle *handle, struct side *side) {
    if (!handle_has_transport(handle) || !transport_of(handle)->keeps_output)
        side_succeed(handle, side, side->queue.first);
    else if (handle_close_ends_waits(handle))
        side_cancel_all(handle, side, QUERN_ECANCELED);
    else
        side->flags &= ~SIDE_READY;
}

static bool prepare_send(quern_handle *handle, struct side *side, struct request *request,
                         const struct request_room *room) {
    struct op_state *state = side->queue.first;
    if (UNLIKELY(vector_is_done(state))) {
        serve_flush(handle, side);
        return false;
    }
    if (UNLIKELY(state->kind != OP_SEND)) {
        request->name.verb = state->kind == OP_SEND_FILE     ? VERB_SEND_FILE
                             : state->kind == OP_SEND_HANDLE ? VERB_SEND_HANDLE
                                                             : VERB_SEND_FROM_PIPE;
        request->source = state->kind == OP_SEND_FROM_PIPE ? state->pipe : &state->file->endpoint;
        request->offset = state->offset;
        request->flags = state->repeated ? REQUEST_REPEATED : 0;
        state->repeated = true;
        request->size = SMALLER(state->size, REQUEST_MOST_BYTES);
        return true;
    }
    struct gather gather = {room->slices, 0, REQUEST_MOST_SLICES, 0};
    for (int i = 0; i < MOST_SENDS_A_REQUEST && state && state->kind == OP_SEND; i++) {
        state->place = PLACE_ACTIVE;
        if (!vector_gather(state, &gather))
            break;
        state = op_queue_next(&side->queue, state);
    }
    request->name.verb = VERB_SEND;
    gather_into_request(&gather, request);
    return true;
}

static void receive_into(struct request *request, const struct request_room *room, void *data,
                         size_t size) {
    request->name.verb = size == 0 ? VERB_PEEK : VERB_RECEIVE;
    request->size = SMALLER(size, REQUEST_MOST_BYTES);
    room->slices[0] = (quern_slice){data, request->size};
    request->slice_count = 1;
}

static bool prepare_pooled(quern_handle *handle, struct side *side, struct request *request,
                           const struct request_room *room) {
    quern_op *op = op_of(side->queue.first);
    int status = op->buffer ? 0 : buffer_lend(handle, op);
    if (status == QUERN_EAGAIN)
        side->flags |= SIDE_PAUSED;
    else if (status < 0)
        side_fail(handle, side, op_state(op), status);
    else
        receive_into(request, room, op->buffer->data, handle_io(handle)->buffers.buffer_size);
    request->flags = status == 0 ? REQUEST_POOLED : 0;
    return status == 0;
}

static bool prepare_buffered(quern_handle *handle, struct side *side, struct request *request,
                             const struct request_room *room) {
    quern_slice free;
    unsigned flags;
    int status = input_prepare(handle, &free, &flags);
    if (status < 0) {
        side_fail(handle, side, side->queue.first, status);
        return false;
    }
    receive_into(request, room, free.data, free.size);
    request->flags = flags;
    return true;
}

/* Returns false if it has completed the first operation, or paused the side, instead. */
static bool prepare_first(quern_handle *handle, struct side *side, struct request *request,
                          const struct request_room *room) {
    struct op_state *state = side->queue.first;
    if (UNLIKELY(input_is_buffered(handle)) && side->direction == DIRECTION_IN &&
        (input_serve(handle) || (side->flags & SIDE_PAUSED)))
        return false;
    if (UNLIKELY(side->error != 0) && (state->kind != OP_SHUTDOWN || side->error != QUERN_EPIPE)) {
        side_fail(handle, side, state, side->error);
        return false;
    }
    if (UNLIKELY(handle->endpoint.kind == ENDPOINT_DATAGRAM)) {
        if (state->kind == OP_RECEIVE_POOLED && !prepare_pooled(handle, side, request, room))
            return false;
        return datagram_prepare(handle, side, request, room);
    }
    switch (state->kind) {
    case OP_WAIT_READABLE:
    case OP_WAIT_WRITABLE:
        request->name.verb =
            state->kind == OP_WAIT_READABLE ? VERB_WAIT_READABLE : VERB_WAIT_WRITABLE;
        return true;
    case OP_SEND_FILE:
    case OP_SEND_FROM_PIPE:
    case OP_SEND_HANDLE:
    case OP_SEND:
        return prepare_send(handle, side, request, room);
    case OP_RECEIVE_POOLED:
        return prepare_pooled(handle, side, request, room);
    case OP_RECEIVE:
        receive_into(request, room, state->data, state->size);
        return true;
    case OP_RECEIVE_EXACTLY:
    case OP_RECEIVE_UNTIL:
    case OP_PEEK:
        return prepare_buffered(handle, side, request, room);
    case OP_RECEIVE_TO_PIPE:
        if (!state->pipe) {
            side_succeed(handle, side, state);
            return false;
        }
        request->name.verb = VERB_RECEIVE_TO_PIPE;
        request->source = state->pipe;
        request->size = REQUEST_MOST_BYTES;
        return true;
    case OP_RECEIVE_HANDLE:
        receive_into(request, room, &state->byte, 1);
        request->name.verb = VERB_RECEIVE_HANDLE;
        return true;
    case OP_ACCEPT:
        request->name.verb = VERB_ACCEPT;
        return true;
    case OP_CONNECT:
        request->name.verb = VERB_CONNECT;
        request->address = &state->address;
        request->flags = state->repeated ? REQUEST_REPEATED : 0;
        state->repeated = true;
        return true;
    default:
        request->name.verb = VERB_SHUTDOWN;
        if (handle->endpoint.traits & TRAIT_PIPE)
            side_fail(handle, side, state, QUERN_ENOTSUP);
        else if (side->flags & SIDE_ENDED)
            side_succeed(handle, side, state);
        else
            return true;
        return false;
    }
}

/* A graceful close makes requests of its own once the queue is empty. */
static bool prepare_grace(quern_handle *handle, struct side *side, struct request *request,
                          const struct request_room *room) {
    if (side->error != 0 && (side->error != QUERN_EPIPE || handle->has_dropped_copies)) {
        close_end_grace(handle, side->error);
        return false;
    }
    if (handle->endpoint.traits & TRAIT_PIPE) {
        side->flags |= SIDE_ENDED;
        return false;
    }
    if (side->direction == DIRECTION_OUT) {
        request->name.verb = VERB_SHUTDOWN;
    } else {
        receive_into(request, room, room->sink.data, room->sink.size);
        request->flags = REQUEST_IMMEDIATE;
    }
    return true;
}

bool side_prepare(quern_handle *handle, struct side *side, struct request *request,
                  const struct request_room *room) {
    *request = (struct request){.name.endpoint = &handle->endpoint, .slices = room->slices};
    while (side_has_work(handle, side)) {
        struct op_state *state = side->queue.first;
        if (state ? prepare_first(handle, side, request, room)
                  : prepare_grace(handle, side, request, room)) {
            if (state)
                state->place = PLACE_ACTIVE;
            request->name.cookie = state;
            side->asked = (uint32_t)request->size;
            side->flags = (side->flags & ~SIDE_READY) | SIDE_IN_FLIGHT | SIDE_CALLING;
            if (UNLIKELY(handle_close_ends_waits(handle)))
                side->flags |= SIDE_WANTS_CANCEL;
            return true;
        }
    }
    if (UNLIKELY(handle->flags & HANDLE_GRACEFUL))
        close_check_grace(handle);
    return false;
}
