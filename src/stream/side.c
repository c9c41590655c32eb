/* A side's queue: joining it, failing and being cancelled. */
#include "stream/side.h"

#include "stream/buffer.h"
#include "stream/close.h"
#include "stream/input.h"
#include "stream/output.h"
#include "stream/transport.h"
#include "stream/vector.h"
#include "stream/watchdog.h"

static struct side *side_of_op(quern_handle *handle, const struct op_state *state) {
    return &handle->sides[state->kind >= OP_SEND ? DIRECTION_OUT : DIRECTION_IN];
}

static void fail_one(quern_handle *handle, struct side *side, struct op_state *state, int status) {
    quern_op *op = op_of(state);
    if (side->queue.first == state && !(side->flags & SIDE_IN_FLIGHT)) {
        /* The next operation may be able to run at once. Input with no other operation
         * queued stays unready until its event. */
        bool stays_silent = side->direction == DIRECTION_IN && !(side->flags & SIDE_PAUSED) &&
                            !op_queue_next(&side->queue, state);
        side->flags = (side->flags & ~SIDE_PAUSED) | (stays_silent ? 0 : SIDE_READY);
    }
    op_queue_remove(&side->queue, state);
    if (state->kind == OP_CONNECT) {
        close_after_failed_connect(handle, state, status);
        return;
    }
    if (op_is_send(state)) {
        handle->queued_bytes -= vector_left(state);
        handle->has_dropped_copies |= op_sends_chunk(state);
        if (op_sends_chunk(state) || (op->bytes != 0 && state->kind != OP_SEND_MESSAGE))
            side_break(side, op_sends_chunk(state) ? status : QUERN_EPIPE);
    } else if (op_is_buffered_receive(state)) {
        input_take_back(handle, state);
    } else if (state->kind == OP_RECEIVE_POOLED) {
        buffer_take_back(handle, op);
    }
    handle_complete(handle, state, status);
}

struct op_state *side_fail(quern_handle *handle, struct side *side, struct op_state *state,
                           int status) {
    struct op_state *later = op_queue_next(&side->queue, state), *first_left = NULL;
    bool leaves_gap = op_is_send(state) && handle->endpoint.kind == ENDPOINT_STREAM;
    fail_one(handle, side, state, status);
    if (!leaves_gap)
        return later;
    status = side->error != 0 ? side->error : status == QUERN_ENOBUFS ? status : QUERN_ECANCELED;
    for (struct op_state *next; later; later = next) {
        next = op_queue_next(&side->queue, later);
        if (op_is_send(later))
            fail_one(handle, side, later, op_reason(later) < 0 ? op_reason(later) : status);
        else if (!first_left)
            first_left = later;
    }
    return first_left;
}

static void deactivate_from(quern_handle *handle, struct side *side, struct op_state *state) {
    while (state && (state->place == PLACE_ACTIVE || state->reason != REASON_NONE)) {
        state->place = PLACE_QUEUED;
        state = state->reason != REASON_NONE ? side_fail(handle, side, state, op_reason(state))
                                             : op_queue_next(&side->queue, state);
    }
}

void side_deactivate(quern_handle *handle, struct side *side) {
    deactivate_from(handle, side, side->queue.first);
}

void side_append(quern_handle *handle, struct side *side, struct op_state *state) {
    if (UNLIKELY(handle->extras))
        watchdog_note_start(handle, side);
    /* These need no readiness, and no event may come for them. */
    if (UNLIKELY(side->error != 0 || state->kind == OP_SHUTDOWN ||
                 (state->kind == OP_RECEIVE_TO_PIPE && state->pipe) ||
                 handle->endpoint.kind == ENDPOINT_FOREIGN))
        side->flags |= SIDE_READY;
    if (!side->queue.first)
        handle->pending_since[side->direction] = handle_time();
    op_queue_append(&side->queue, state);
}

static bool is_over_limit(const quern_handle *handle, uint64_t queued, size_t size) {
    uint64_t limit = handle->extras->send_limit;
    return limit != 0 && queued != 0 && (queued > limit || size > limit - queued);
}

void side_enforce_send_limit(quern_handle *handle) {
    struct side *side = &handle->sides[DIRECTION_OUT];
    if (!is_over_limit(handle, handle->queued_bytes, 0))
        return;
    uint64_t kept = 0;
    for (struct op_state *state = side->queue.first; state;) {
        size_t size = op_is_send(state) ? vector_left(state) : 0;
        bool is_being_sent = (side->flags & SIDE_IN_FLIGHT) && state->place == PLACE_ACTIVE;
        if (op_is_send(state) && !is_being_sent && is_over_limit(handle, kept, size)) {
            state = side_fail(handle, side, state, QUERN_ENOBUFS);
        } else {
            kept += size;
            state = op_queue_next(&side->queue, state);
        }
    }
}

void side_narrow_send(quern_handle *handle, size_t bytes) {
    struct side *side = &handle->sides[DIRECTION_OUT];
    struct op_state *state = side->queue.first;
    for (; state && bytes != 0; state = op_queue_next(&side->queue, state))
        bytes -= SMALLER(bytes, vector_left(state));
    deactivate_from(handle, side, state);
    if (handle->extras)
        side_enforce_send_limit(handle);
}

/* Whether the queued sends wait for the peer, rather than for their turn to be tried. */
static bool waits_for_peer(const quern_handle *handle, const struct side *side) {
    if (!(side->flags & SIDE_IN_FLIGHT))
        return !(side->flags & SIDE_READY);
    if (handle_has_transport(handle))
        return transport_of(handle)->keeps_output;
    bool may_pend_long =
        handle_io(handle)->backend->type->cancel || (handle->endpoint.traits & TRAIT_BLOCKING);
    return may_pend_long && !(side->flags & SIDE_CALLING) && !(handle->endpoint.traits & TRAIT_TCP);
}

static NEVER_INLINE int why_not_queue(const quern_handle *handle, const struct op_state *state,
                                      size_t size) {
    const struct side *side = &handle->sides[DIRECTION_OUT];
    if (transport_upper(handle) || !op_is_send(state))
        return transport_upper(handle) ? QUERN_EBUSY : 0;
    if (handle->extras && is_over_limit(handle, handle->queued_bytes, size) &&
        waits_for_peer(handle, side))
        return QUERN_ENOBUFS;
    if (handle->unreported_failures == 0 || handle->endpoint.kind != ENDPOINT_STREAM)
        return 0;
    return side->error != 0 ? side->error : QUERN_ECANCELED;
}

static inline void enqueue_admitted(quern_op *op, size_t size) {
    quern_handle *handle = op->handle;
    struct op_state *state = op_state(op);
    if (UNLIKELY(handle->extras || handle->unreported_failures != 0)) {
        int status = why_not_queue(handle, state, size);
        if (status < 0) {
            handle_refuse(handle, state, status);
            return;
        }
    }
    struct side *side = side_of_op(handle, state);
    handle->queued_bytes += size;
    side_append(handle, side, state);
    if (UNLIKELY(input_is_buffered(handle)) && side->direction == DIRECTION_IN &&
        side->queue.first == state && !(side->flags & SIDE_IN_FLIGHT))
        input_serve(handle);
    handle_advance_and_unlock(handle);
}

void side_enqueue_admitted(quern_op *op) {
    enqueue_admitted(op, vector_left(op_state(op)));
}

int side_enqueue(quern_op *op, unsigned kinds) {
    size_t size = op_is_send(op_state(op)) ? vector_left(op_state(op)) : 0;
    if (handle_admit(op, kinds))
        enqueue_admitted(op, size);
    return 0;
}

int side_enqueue_or_refuse(quern_op *op, unsigned kinds, int fault) {
    if (fault == 0)
        return side_enqueue(op, kinds);
    if (handle_admit(op, kinds))
        handle_refuse(op->handle, op_state(op), fault);
    return 0;
}

void side_cancel(quern_handle *handle, struct op_state *state, int status) {
    struct side *side = side_of_op(handle, state);
    op_leave_reason(state, status);
    if (state->place == PLACE_ACTIVE)
        side->flags |= SIDE_WANTS_CANCEL;
    else
        side_fail(handle, side, state, op_reason(state));
}

/* Behind a request in flight they are only marked, so that they still complete in order. */
void side_cancel_all(quern_handle *handle, struct side *side, int status) {
    for (struct op_state *state = side->queue.first; state;
         state = op_queue_next(&side->queue, state))
        op_leave_reason(state, status);
    if (side->flags & SIDE_IN_FLIGHT)
        side->flags |= SIDE_WANTS_CANCEL;
    else
        side_deactivate(handle, side);
}

void side_stop_waiting(quern_handle *handle, struct side *side) {
    if (side->flags & SIDE_IN_FLIGHT)
        side->flags |= SIDE_WANTS_CANCEL;
    else if (!side_has_work(handle, side))
        side_cancel_all(handle, side, QUERN_ECANCELED);
}
