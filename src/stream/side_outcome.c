/* What the outcome of a request means for a side and its operations. */
#include "stream/side.h"

#include "stream/buffer.h"
#include "stream/close.h"
#include "stream/input.h"
#include "stream/transport.h"
#include "stream/vector.h"
#include "stream/watchdog.h"

#include <quern/udp.h>

/* Some systems report a reset to only one call, and a clean end to the others. If a send is in
 * flight it may get the reset, so the receive is repeated once that send is over. */
static bool end_is_unsure(quern_handle *handle) {
    struct side *input = &handle->sides[DIRECTION_IN];
    if (!(handle->sides[DIRECTION_OUT].flags & SIDE_IN_FLIGHT) ||
        (handle->endpoint.traits & (TRAIT_PIPE | TRAIT_TRANSPORT)) || (input->flags & SIDE_ENDED) ||
        (handle->flags & HANDLE_END_UNSURE) ||
        !handle_io(handle)->backend->type->reports_reset_once)
        return false;
    handle->flags |= HANDLE_END_UNSURE;
    input->flags |= SIDE_PAUSED;
    return true;
}

/* Whether an event will announce any input that follows a short receive. */
static inline bool short_receive_drains(const quern_handle *handle) {
    if (UNLIKELY(handle_has_transport(handle)))
        return transport_of(handle)->functions->short_receive_drains;
    return (handle->endpoint.traits & TRAIT_TCP) && !(handle->flags & HANDLE_IRREGULAR) &&
           handle_io(handle)->backend->type->edge_triggered;
}

/* Updates the side from the outcome of a receive, and returns the status to report. */
static inline int judge_receive(quern_handle *handle, struct side *side, enum verb verb,
                                const struct outcome *outcome) {
    int status = outcome->status;
    if (LIKELY(status == 0 && outcome->bytes != 0)) {
        if (outcome->bytes == side->asked || !short_receive_drains(handle))
            side->flags |= SIDE_READY;
        return 0;
    }
    if (status == QUERN_EAGAIN)
        return status;
    side->flags |= SIDE_READY;
    if (status == QUERN_ECANCELED)
        return QUERN_EAGAIN;
    if (status == 0 && verb == VERB_RECEIVE) {
        if (handle->flags & HANDLE_BROKEN)
            status = QUERN_ECONNRESET;
        else if (end_is_unsure(handle))
            return QUERN_EAGAIN;
        else
            side->flags |= SIDE_ENDED;
    }
    if (status < 0 && status != QUERN_EFAULT) {
        side_break(side, status);
        if (!(handle->endpoint.traits & TRAIT_PIPE))
            side_break(&handle->sides[DIRECTION_OUT], status);
    }
    return status;
}

static bool is_connection_error(int status) {
    return status == QUERN_EPIPE || status == QUERN_ENOTCONN || status == QUERN_ECONNABORTED ||
           status == QUERN_ECONNRESET || status == QUERN_ETIMEDOUT;
}

/* judge_receive for a send or a shutdown. */
static inline int judge_send(quern_handle *handle, struct side *side, int status) {
    if (UNLIKELY(handle->flags & HANDLE_END_UNSURE))
        handle->sides[DIRECTION_IN].flags &= ~SIDE_PAUSED;
    if (status == QUERN_EAGAIN)
        return status;
    side->flags |= SIDE_READY;
    if (LIKELY(status == 0))
        return 0;
    if (status == QUERN_ECANCELED)
        return QUERN_EAGAIN;
    /* What has arrived can still be received; it is the end after it that is not clean. */
    if (status == QUERN_ECONNRESET || status == QUERN_ETIMEDOUT || status == QUERN_ECONNABORTED)
        handle->flags |= HANDLE_BROKEN;
    if (is_connection_error(status) && status != QUERN_ETIMEDOUT)
        status = handle->endpoint.traits & TRAIT_PIPE ? QUERN_EPIPE : QUERN_ECONNRESET;
    side->error = (int16_t)status;
    return status;
}

static inline int finish_receive(quern_handle *handle, struct side *side, struct op_state *state,
                                 enum verb verb, const struct outcome *outcome) {
    int status = judge_receive(handle, side, verb, outcome);
    if (!state)
        return status;
    if (op_is_buffered_receive(state)) {
        input_finish(handle, status, outcome->bytes);
        return status;
    }
    quern_op *op = op_of(state);
    op->bytes = status == 0 ? outcome->bytes : 0;
    if (state->kind == OP_RECEIVE_POOLED) {
        op->buffer->size = op->bytes;
        if (op->bytes == 0)
            buffer_take_back(handle, op);
    }
    if (status == 0)
        side_succeed(handle, side, state);
    return status;
}

/* A splice stops when the pipe is full, so a short one has not emptied the socket. It also stops
 * for good at an urgent mark, which only a plain receive gets past. */
static int finish_receive_to_pipe(quern_handle *handle, struct side *side, struct op_state *state,
                                  const struct outcome *outcome) {
    int status = outcome->status;
    if (status < 0 && status != QUERN_EAGAIN)
        return judge_receive(handle, side, VERB_RECEIVE_TO_PIPE, outcome);
    if (status == 0 || (handle->flags & HANDLE_IRREGULAR)) {
        side->flags |= SIDE_READY;
        status = 0;
    }
    op_of(state)->bytes = outcome->bytes;
    op_queue_remove(&side->queue, state);
    handle_complete(handle, state, status);
    return status;
}

/* An error of the handle is no fault of the stream. */
static int finish_receive_handle(quern_handle *handle, struct side *side, struct op_state *state,
                                 const struct outcome *outcome, quern_handle *opened) {
    int status = outcome->status;
    if (status == QUERN_EAGAIN || status == QUERN_ECANCELED || is_connection_error(status) ||
        (status == 0 && !opened))
        status = judge_receive(handle, side, VERB_RECEIVE, outcome);
    else
        side->flags |= SIDE_READY;
    if (status == QUERN_EBUSY)
        input_put_back(handle, &state->byte, outcome->bytes);
    if (status == 0) {
        op_of(state)->opened = opened;
        op_of(state)->flags = outcome->had_surplus ? QUERN_TRUNCATED : 0;
        side_succeed(handle, side, state);
    }
    return status;
}

static inline int finish_send(quern_handle *handle, struct side *side,
                              const struct outcome *outcome) {
    size_t bytes = outcome->bytes;
    handle->queued_bytes -= bytes;
    for (struct op_state *state; (state = side->queue.first) && state->place == PLACE_ACTIVE;) {
        bytes -= vector_advance(state, bytes);
        if (!vector_is_done(state))
            break;
        side_succeed(handle, side, state);
    }
    return judge_send(handle, side, outcome->status);
}

/* Of a file, a pipe or a handle, whose own errors are no fault of the stream. */
static int finish_send_from(quern_handle *handle, struct side *side, struct op_state *state,
                            const struct outcome *outcome) {
    int status = outcome->status == 0 && outcome->bytes == 0 ? QUERN_EEOF : outcome->status;
    handle->queued_bytes -= outcome->bytes;
    op_of(state)->bytes += outcome->bytes;
    state->offset += outcome->bytes;
    state->size -= outcome->bytes;
    if (state->size == 0)
        side_succeed(handle, side, state);
    if (status == QUERN_EAGAIN || status == QUERN_ECANCELED || is_connection_error(status))
        return judge_send(handle, side, status);
    judge_send(handle, side, 0);
    return status;
}

static int finish_shutdown(quern_handle *handle, struct side *side, struct op_state *state,
                           const struct outcome *outcome) {
    int status = judge_send(handle, side, outcome->status);
    if (status == 0) {
        side->flags |= SIDE_ENDED;
        side_break(side, QUERN_EPIPE);
        if (state)
            side_succeed(handle, side, state);
    }
    return status;
}

/* For requests that move no data: accepts, connects and waits. */
static int finish_waiting(quern_handle *handle, struct side *side, struct op_state *state,
                          int status, quern_handle *opened) {
    if (status == QUERN_EAGAIN)
        return status;
    side->flags |= SIDE_READY;
    if (status == 0) {
        if (opened)
            op_of(state)->opened = opened;
        side_succeed(handle, side, state);
    }
    if (status == QUERN_ECANCELED)
        return QUERN_EAGAIN;
    if (state->kind != OP_ACCEPT || status == 0)
        return status;
    /* A connection that died while it waited is nothing that the program can act on. */
    if (status == QUERN_ECONNABORTED || status == QUERN_ECONNRESET)
        return QUERN_EAGAIN;
    if (status != QUERN_EMFILE && status != QUERN_ENFILE && status != QUERN_ENOBUFS &&
        status != QUERN_ENOMEM && status != QUERN_ENOSPC)
        return status;
    watchdog_pause(handle);
    return QUERN_EAGAIN;
}

void side_finish(quern_handle *handle, const struct request_name *name,
                 const struct outcome *outcome, quern_handle *opened) {
    struct side *side = &handle->sides[verb_direction(name->verb)];
    struct op_state *state = name->cookie;
    assert(side->flags & SIDE_IN_FLIGHT);
    side->flags &= ~(SIDE_IN_FLIGHT | SIDE_WANTS_CANCEL | SIDE_CANCEL_SENT);
    int status;
    if (name->verb == VERB_RECEIVE || name->verb == VERB_PEEK)
        status = finish_receive(handle, side, state, name->verb, outcome);
    else if (name->verb == VERB_SEND)
        status = finish_send(handle, side, outcome);
    else if (name->verb == VERB_RECEIVE_DATAGRAMS || name->verb == VERB_SEND_DATAGRAMS)
        status = datagram_finish(handle, side, outcome);
    else if (name->verb == VERB_SEND_FILE || name->verb == VERB_SEND_FROM_PIPE ||
             name->verb == VERB_SEND_HANDLE)
        status = finish_send_from(handle, side, state, outcome);
    else if (name->verb == VERB_RECEIVE_HANDLE)
        status = finish_receive_handle(handle, side, state, outcome, opened);
    else if (name->verb == VERB_RECEIVE_TO_PIPE)
        status = finish_receive_to_pipe(handle, side, state, outcome);
    else if (name->verb == VERB_SHUTDOWN)
        status = finish_shutdown(handle, side, state, outcome);
    else
        status = finish_waiting(handle, side, state, outcome->status,
                                name->verb == VERB_CONNECT ? handle : opened);

    if (UNLIKELY(status < 0 && status != QUERN_EAGAIN)) {
        if (side->queue.first && side->queue.first->place == PLACE_ACTIVE)
            side_fail(handle, side, side->queue.first, status);
        close_end_grace(handle, status);
    }
    if (side->queue.first)
        side_deactivate(handle, side);
    if (UNLIKELY(handle->extras) && outcome->bytes != 0)
        watchdog_note_progress(handle, side);
    if (UNLIKELY(handle->extras) && side->direction == DIRECTION_OUT && status == QUERN_EAGAIN)
        side_enforce_send_limit(handle);
    if (UNLIKELY(handle->state != HANDLE_OPEN)) {
        if (handle_close_ends_waits(handle) && status == QUERN_EAGAIN)
            side_cancel_all(handle, side, QUERN_ECANCELED);
        close_check_grace(handle);
    }
}

int side_finish_try(quern_handle *handle, struct side *side, const struct outcome *outcome) {
    side->flags &= ~(SIDE_IN_FLIGHT | SIDE_WANTS_CANCEL | SIDE_CANCEL_SENT);
    int status = side->direction == DIRECTION_OUT
                     ? judge_send(handle, side, outcome->status)
                     : judge_receive(handle, side, VERB_RECEIVE, outcome);
    /* The kernel lacked buffers, and no event tells when it has them again. */
    if (UNLIKELY(outcome->status == QUERN_ECANCELED))
        watchdog_notify_upper(handle);
    side_deactivate(handle, side);
    if (UNLIKELY(handle->extras) && outcome->bytes != 0)
        watchdog_note_progress(handle, side);
    if (handle_close_ends_waits(handle))
        side_stop_waiting(handle, side);
    close_check_grace(handle);
    return status;
}
