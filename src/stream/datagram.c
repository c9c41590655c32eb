/* A backend sees only single datagrams to send: a message is cut into its segments here. */
#include "stream/side.h"

#include "stream/buffer.h"
#include "stream/spill.h"
#include "stream/vector.h"
#include "stream/watchdog.h"

#include <assert.h>

static bool has_message(const struct op_state *state) {
    return state->kind == OP_SEND_MESSAGE || state->kind == OP_RECEIVE_MESSAGE ||
           state->kind == OP_RECEIVE_BATCH;
}

/* `slice` is where to describe data that is one block. */
static struct datagram describe(const quern_handle *handle, struct op_state *state,
                                quern_slice *slice) {
    quern_op *op = op_of(state);
    struct datagram datagram = {slice, 1, 0, state->peer, NULL, &op->bytes, &op->flags};
    if (has_message(state)) {
        datagram.message = state->message;
        bool is_addressed = state->kind != OP_SEND_MESSAGE || state->message->peer.family != 0;
        datagram.peer = is_addressed ? &state->message->peer : NULL;
    }
    if (state->flags & OP_VECTORED) {
        datagram.slices = state->data;
        datagram.slice_count = state->count;
        datagram.size = vector_left(state);
        return datagram;
    }
    if (state->kind == OP_RECEIVE_POOLED)
        *slice = (quern_slice){op->buffer->data, handle_io(handle)->buffers.buffer_size};
    else
        *slice = (quern_slice){state->data, SMALLER(state->size, REQUEST_MOST_BYTES)};
    datagram.size = slice->size;
    return datagram;
}

/* Of a send that is more than one datagram; otherwise 0. */
static size_t segment_size(const struct op_state *state) {
    size_t size = state->kind == OP_SEND_MESSAGE ? state->message->segment_size : 0;
    return size < state->size ? size : 0;
}

/* Adds as many of the operation's datagrams as fit. */
static void add(const quern_handle *handle, struct op_state *state, struct request *request,
                const struct request_room *room) {
    unsigned index = request->datagram_count++;
    room->datagrams[index] = describe(handle, state, &room->slices[index]);
    state->place = PLACE_ACTIVE;
    size_t segment = segment_size(state);
    if (segment == 0)
        return;
    struct datagram datagram = room->datagrams[index];
    for (size_t at = 0; at < state->size && index < REQUEST_MOST_DATAGRAMS; index++) {
        datagram.size = SMALLER(segment, state->size - at);
        datagram.slices = &room->slices[index];
        room->slices[index] = (quern_slice){(char *)state->data + at, datagram.size};
        room->datagrams[index] = datagram;
        at += datagram.size;
    }
    request->datagram_count = index;
}

static void finish_receive(quern_handle *handle, struct side *side, struct op_state *state) {
    quern_op *op = op_of(state);
    if (state->kind == OP_RECEIVE_POOLED) {
        op->buffer->size = op->bytes;
        if (op->bytes == 0)
            buffer_take_back(handle, op);
    } else if (state->kind == OP_RECEIVE_BATCH && state->message->segment_size == 0) {
        state->message->segment_size = op->bytes;
    }
    side_succeed(handle, side, state);
}

static bool coalesces(const quern_handle *handle) {
    return (handle->endpoint.traits & TRAIT_COALESCES) ||
           (handle->extras && handle->extras->coalesces);
}

static bool takes_any_batch(const struct op_state *state) {
    return state->kind == OP_RECEIVE_BATCH && state->size >= QUERN_BATCH_SIZE;
}

/* For a socket that coalesces, or is about to. */
static bool prepare_coalesced(quern_handle *handle, struct side *side, struct request *request,
                              const struct request_room *room) {
    struct op_state *state = side->queue.first;
    struct spill *spill = spill_of(handle);
    if (spill && spill->is_holding) {
        struct datagram datagram = describe(handle, state, room->slices);
        spill_serve(spill, &datagram, state->kind == OP_RECEIVE_BATCH);
        finish_receive(handle, side, state);
        watchdog_note_progress(handle, side);
        return false;
    }
    int status = handle_extras(handle) ? 0 : QUERN_ENOMEM;
    if (status == 0 && !takes_any_batch(state)) {
        status = spill_prepare(handle, room->datagrams);
        request->datagram_count = status == 0;
    }
    if (status < 0) {
        side_fail(handle, side, state, status);
        return false;
    }
    for (; state && takes_any_batch(state) && request->datagram_count < REQUEST_MOST_DATAGRAMS;
         state = op_queue_next(&side->queue, state))
        add(handle, state, request, room);
    request->flags |= coalesces(handle) ? 0 : REQUEST_START_COALESCING;
    handle->extras->coalesces = true;
    return true;
}

bool datagram_prepare(quern_handle *handle, struct side *side, struct request *request,
                      const struct request_room *room) {
    struct op_state *state = side->queue.first;
    bool receiving = side->direction == DIRECTION_IN;
    request->name.verb = receiving ? VERB_RECEIVE_DATAGRAMS : VERB_SEND_DATAGRAMS;
    request->flags = REQUEST_IMMEDIATE;
    request->datagrams = room->datagrams;
    request->refused_segment_size = handle->extras ? handle->extras->refused_segment_size : 0;
    bool prepared = true;
    if (receiving && (coalesces(handle) || (state->kind == OP_RECEIVE_BATCH &&
                                            (handle->endpoint.traits & TRAIT_OFFLOAD)))) {
        prepared = prepare_coalesced(handle, side, request, room);
    } else {
        for (; state && request->datagram_count < REQUEST_MOST_DATAGRAMS &&
               (state->kind != OP_RECEIVE_POOLED || op_of(state)->buffer);
             state = op_queue_next(&side->queue, state))
            add(handle, state, request, room);
    }
    request->slice_count = request->datagram_count;
    return prepared;
}

/* Takes up to `datagrams` off the first send, and returns how many that was. */
static unsigned advance_send(quern_handle *handle, struct side *side, unsigned datagrams) {
    struct op_state *state = side->queue.first;
    size_t left = vector_left(state), segment = segment_size(state);
    size_t count = segment == 0 ? 1 : (left - 1) / segment + 1;
    if (count > datagrams) {
        handle->queued_bytes -= vector_advance(state, datagrams * segment);
        return datagrams;
    }
    op_of(state)->bytes += left;
    handle->queued_bytes -= left;
    side_succeed(handle, side, state);
    return (unsigned)count;
}

int datagram_finish(quern_handle *handle, struct side *side, const struct outcome *outcome) {
    unsigned moved = outcome->datagrams;
    struct spill *spill = side->direction == DIRECTION_IN ? spill_of(handle) : NULL;
    if (spill && spill->is_reading) {
        spill->is_reading = false;
        spill->is_holding = moved != 0;
        moved = 0;
    }
    while (moved != 0) {
        assert(side->queue.first); /* Each datagram of the request came from an operation. */
        if (side->direction == DIRECTION_OUT) {
            moved -= advance_send(handle, side, moved);
        } else {
            finish_receive(handle, side, side->queue.first);
            moved--;
        }
    }
    /* Without memory to note it, the OS only refuses again. */
    if (UNLIKELY(outcome->refused_segment_size != 0) && handle_extras(handle))
        handle->extras->refused_segment_size = outcome->refused_segment_size;
    struct op_state *next = side->queue.first;
    if (outcome->status != QUERN_EAGAIN)
        side->flags |= SIDE_READY;
    else if (next && next->kind == OP_RECEIVE_POOLED)
        buffer_take_back(handle, op_of(next));
    return outcome->status;
}
