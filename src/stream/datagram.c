#include "stream/datagram.h"

#include "stream/buffer.h"
#include "stream/vector.h"

#include <assert.h>

/* Returns false if there is no room for it. */
static bool describe(quern_handle *handle, struct op_state *state, struct datagram *datagram,
                     struct gather *room) {
    quern_op *op = op_of(state);
    *datagram = (struct datagram){state->data, state->count, state->peer, &op->bytes, &op->flags};
    if (state->flags & OP_VECTORED)
        return true;
    if (room->count == room->capacity || (state->kind == OP_RECEIVE_POOLED && !op->buffer))
        return false;
    quern_slice *slice = &room->slices[room->count++];
    if (state->kind == OP_RECEIVE_POOLED)
        *slice = (quern_slice){op->buffer->data, handle_io(handle)->buffers.buffer_size};
    else
        *slice = (quern_slice){state->data, SMALLER(state->size, REQUEST_MOST_BYTES)};
    datagram->slices = slice;
    datagram->slice_count = 1;
    return true;
}

void datagram_prepare(quern_handle *handle, struct side *side, struct request *request,
                      const struct request_room *room) {
    struct gather slices = {room->slices, 0, REQUEST_MOST_SLICES, 0};
    struct op_state *state = side->queue.first;
    request->name.verb =
        side->direction == DIRECTION_IN ? VERB_RECEIVE_DATAGRAMS : VERB_SEND_DATAGRAMS;
    request->flags = REQUEST_IMMEDIATE;
    request->datagrams = room->datagrams;
    while (state && request->datagram_count < REQUEST_MOST_DATAGRAMS &&
           describe(handle, state, &room->datagrams[request->datagram_count], &slices)) {
        request->datagram_count++;
        state->place = PLACE_ACTIVE;
        state = op_queue_next(&side->queue, state);
    }
    request->slice_count = slices.count;
}

int datagram_finish(quern_handle *handle, struct side *side, const struct outcome *outcome) {
    for (unsigned i = 0; i < outcome->datagrams; i++) {
        struct op_state *state = side->queue.first;
        assert(state); /* Each datagram of the request came from an operation. */
        quern_op *op = op_of(state);
        if (state->kind == OP_SEND) {
            op->bytes = vector_left(state);
            handle->queued_bytes -= op->bytes;
        } else if (state->kind == OP_RECEIVE_POOLED) {
            op->buffer->size = op->bytes;
            if (op->bytes == 0)
                buffer_take_back(handle, op);
        }
        op_queue_remove(&side->queue, state);
        handle_complete(handle, state, 0);
    }
    struct op_state *next = side->queue.first;
    if (outcome->status != QUERN_EAGAIN)
        side->flags |= SIDE_READY;
    else if (next && next->kind == OP_RECEIVE_POOLED)
        buffer_take_back(handle, op_of(next));
    return outcome->status;
}
