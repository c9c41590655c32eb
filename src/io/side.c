#include "io/side.h"

#include "io/buffer.h"
#include "io/close.h"
#include "io/datagram.h"
#include "io/vector.h"
#include "io/watchdog.h"

/* Bounds the walk over a long queue of sends, whose data may all be one run of memory. */
enum {
    MOST_SENDS_A_REQUEST = 1024
};

static struct side *side_of_op(quern_handle *handle, const struct op_state *state) {
    return &handle->sides[state->kind >= OP_SEND ? DIRECTION_OUT : DIRECTION_IN];
}

static bool is_send(const struct op_state *state) {
    return state->kind == OP_SEND || state->kind == OP_SEND_FILE;
}

static bool is_closing_plainly(const quern_handle *handle) {
    return handle->state != HANDLE_OPEN && !(handle->flags & HANDLE_GRACEFUL);
}

/* The first error stands. Being ready lets the operations that are queued meet it. */
static void break_side(struct side *side, int error) {
    if (side->error == 0)
        side->error = (int16_t)error;
    side->flags |= SIDE_READY;
}

static NEVER_INLINE void fail(quern_handle *handle, struct side *side, struct op_state *state,
                              int status) {
    quern_op *op = op_of(state);
    if (side->queue.first == state && !(side->flags & SIDE_IN_FLIGHT)) {
        side->flags &= ~SIDE_PAUSED;
        side->flags |= SIDE_READY;
    }
    op_queue_remove(&side->queue, state);
    if (state->kind == OP_CONNECT) {
        close_after_failed_connect(handle, state, status);
        return;
    }
    if (is_send(state)) {
        handle->queued_bytes -= vector_left(state);
        if (op->bytes != 0)
            break_side(side, QUERN_EPIPE);
    } else if (state->kind == OP_RECEIVE_POOLED) {
        buffer_take_back(handle, op);
    }
    handle_complete(handle, state, status);
}

static inline void succeed(quern_handle *handle, struct side *side, struct op_state *state) {
    op_queue_remove(&side->queue, state);
    handle_complete(handle, state, 0);
}

void side_append(quern_handle *handle, struct side *side, struct op_state *state) {
    if (UNLIKELY(handle->extras))
        watchdog_note_start(handle);
    /* These need no readiness, and no event may come for them. */
    if (UNLIKELY(side->error != 0 || state->kind == OP_SHUTDOWN ||
                 (handle->endpoint.kind == ENDPOINT_FOREIGN && !state->repeated)))
        side->flags |= SIDE_READY;
    op_queue_append(&side->queue, state);
}

static bool is_over_limit(const quern_handle *handle, size_t size) {
    uint64_t limit = handle->extras->send_limit, queued = handle->queued_bytes;
    return limit != 0 && queued != 0 && (queued > limit || size > limit - queued);
}

int side_enqueue(quern_op *op, unsigned kinds) {
    quern_handle *handle = op->handle;
    struct op_state *state = op_state(op);
    size_t size = is_send(state) ? vector_left(state) : 0;
    if (!handle_admit(op, kinds))
        return 0;
    if (UNLIKELY(handle->extras) && is_send(state) && is_over_limit(handle, size)) {
        handle_refuse(handle, state, QUERN_ENOBUFS);
        return 0;
    }
    handle->queued_bytes += size;
    side_append(handle, side_of_op(handle, state), state);
    handle_unlock(handle);
    return 0;
}

static bool prepare_send(quern_handle *handle, struct side *side, struct request *request,
                         const struct request_room *room) {
    struct op_state *state = side->queue.first;
    if (UNLIKELY(vector_is_done(state))) {
        succeed(handle, side, state);
        return false;
    }
    if (UNLIKELY(state->kind == OP_SEND_FILE)) {
        request->name.verb = VERB_SEND_FILE;
        request->source = &state->file->endpoint;
        request->offset = state->offset;
        request->size = SMALLER(state->size, REQUEST_MOST_BYTES);
        return true;
    }
    struct gather gather = {room->slices, 0, room->slice_count, 0};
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
        fail(handle, side, op_state(op), status);
    else
        receive_into(request, room, op->buffer->data, handle_io(handle)->buffers.buffer_size);
    request->flags = status == 0 ? REQUEST_POOLED : 0;
    return status == 0;
}

/* Returns false if it has completed the first operation, or paused the side, instead. */
static bool prepare_first(quern_handle *handle, struct side *side, struct request *request,
                          const struct request_room *room) {
    struct op_state *state = side->queue.first;
    if (UNLIKELY(side->error != 0) && (state->kind != OP_SHUTDOWN || side->error != QUERN_EPIPE)) {
        fail(handle, side, state, side->error);
        return false;
    }
    if (UNLIKELY(handle->endpoint.kind == ENDPOINT_DATAGRAM)) {
        if (state->kind == OP_RECEIVE_POOLED && !prepare_pooled(handle, side, request, room))
            return false;
        datagram_prepare(handle, side, request, room);
        return true;
    }
    switch (state->kind) {
    case OP_WAIT_READABLE:
    case OP_WAIT_WRITABLE:
        /* The event is answer enough, unless an end or an error may lie behind the data. */
        if (state->repeated && !(handle->flags & HANDLE_IRREGULAR)) {
            succeed(handle, side, state);
            if (!side->queue.first)
                side->flags &= ~SIDE_READY;
            return false;
        }
        request->name.verb =
            state->kind == OP_WAIT_READABLE ? VERB_WAIT_READABLE : VERB_WAIT_WRITABLE;
        return true;
    case OP_SEND_FILE:
    case OP_SEND:
        return prepare_send(handle, side, request, room);
    case OP_RECEIVE_POOLED:
        return prepare_pooled(handle, side, request, room);
    case OP_RECEIVE:
        receive_into(request, room, state->data, state->size);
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
            fail(handle, side, state, QUERN_ENOTSUP);
        else if (side->flags & SIDE_ENDED)
            succeed(handle, side, state);
        else
            return true;
        return false;
    }
}

/* A graceful close makes requests of its own once the queue is empty. */
static bool prepare_grace(quern_handle *handle, struct side *side, struct request *request,
                          const struct request_room *room) {
    if (side->error != 0 && side->error != QUERN_EPIPE) {
        close_give_up(handle, side->error);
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
            if (UNLIKELY(is_closing_plainly(handle)))
                side->flags |= SIDE_WANTS_CANCEL;
            return true;
        }
    }
    if (UNLIKELY(handle->flags & HANDLE_GRACEFUL))
        close_check_grace(handle);
    return false;
}

/* Some systems tell only one call of a reset. If a send may be hearing of it right now, this end
 * of the stream is asked for again once that send is over. */
static bool end_is_unsure(quern_handle *handle) {
    struct side *input = &handle->sides[DIRECTION_IN];
    if (!(handle->sides[DIRECTION_OUT].flags & SIDE_IN_FLIGHT) ||
        (handle->endpoint.traits & TRAIT_PIPE) || (input->flags & SIDE_ENDED) ||
        (handle->flags & HANDLE_END_UNSURE) ||
        !handle_io(handle)->backend->type->reports_reset_once)
        return false;
    handle->flags |= HANDLE_END_UNSURE;
    input->flags |= SIDE_PAUSED;
    return true;
}

/* Updates the side from the outcome of a receive, and returns the status to report. */
static inline int judge_receive(quern_handle *handle, struct side *side, enum verb verb,
                                const struct outcome *outcome) {
    int status = outcome->status;
    if (LIKELY(status == 0 && outcome->bytes != 0)) {
        if (outcome->bytes == side->asked || !(handle->endpoint.traits & TRAIT_TCP) ||
            (handle->flags & HANDLE_IRREGULAR) || !handle_io(handle)->backend->type->edge_triggered)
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
        break_side(side, status);
        if (!(handle->endpoint.traits & TRAIT_PIPE))
            break_side(&handle->sides[DIRECTION_OUT], status);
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
    quern_op *op = op_of(state);
    op->bytes = status == 0 ? outcome->bytes : 0;
    if (state->kind == OP_RECEIVE_POOLED) {
        op->buffer->size = op->bytes;
        if (op->bytes == 0)
            buffer_take_back(handle, op);
    }
    if (status == 0)
        succeed(handle, side, state);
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
        succeed(handle, side, state);
    }
    return judge_send(handle, side, outcome->status);
}

/* An error of the file is no fault of the stream. */
static int finish_send_file(quern_handle *handle, struct side *side, struct op_state *state,
                            const struct outcome *outcome) {
    int status = outcome->status == 0 && outcome->bytes == 0 ? QUERN_EEOF : outcome->status;
    handle->queued_bytes -= outcome->bytes;
    op_of(state)->bytes += outcome->bytes;
    state->offset += outcome->bytes;
    state->size -= outcome->bytes;
    if (state->size == 0)
        succeed(handle, side, state);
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
        break_side(side, QUERN_EPIPE);
        if (state)
            succeed(handle, side, state);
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
        succeed(handle, side, state);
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

/* The request is over: operations that it covered and did not complete wait again, unless a cancel
 * reached them meanwhile. So do those that side_cancel_all marked behind them. */
static NEVER_INLINE void deactivate(quern_handle *handle, struct side *side) {
    struct op_state *state = side->queue.first;
    while (state && (state->place == PLACE_ACTIVE || state->reason != REASON_NONE)) {
        struct op_state *next = op_queue_next(&side->queue, state);
        state->place = PLACE_QUEUED;
        if (state->reason != REASON_NONE)
            fail(handle, side, state, op_reason(state));
        state = next;
    }
}

void side_finish(quern_handle *handle, const struct request_name *name,
                 const struct outcome *outcome, quern_handle *opened) {
    struct side *side = &handle->sides[verb_direction(name->verb)];
    struct op_state *state = name->cookie;
    side->flags &= ~(SIDE_IN_FLIGHT | SIDE_WANTS_CANCEL | SIDE_CANCEL_SENT);
    int status;
    if (name->verb == VERB_RECEIVE || name->verb == VERB_PEEK)
        status = finish_receive(handle, side, state, name->verb, outcome);
    else if (name->verb == VERB_SEND)
        status = finish_send(handle, side, outcome);
    else if (name->verb == VERB_RECEIVE_DATAGRAMS || name->verb == VERB_SEND_DATAGRAMS)
        status = datagram_finish(handle, side, outcome);
    else if (name->verb == VERB_SEND_FILE)
        status = finish_send_file(handle, side, state, outcome);
    else if (name->verb == VERB_SHUTDOWN)
        status = finish_shutdown(handle, side, state, outcome);
    else
        status = finish_waiting(handle, side, state, outcome->status,
                                name->verb == VERB_CONNECT ? handle : opened);

    if (UNLIKELY(status < 0 && status != QUERN_EAGAIN)) {
        if (side->queue.first && side->queue.first->place == PLACE_ACTIVE)
            fail(handle, side, side->queue.first, status);
        close_give_up(handle, status);
    }
    if (side->queue.first)
        deactivate(handle, side);
    if (UNLIKELY(handle->extras) && outcome->bytes != 0)
        watchdog_note_progress(handle);
    if (UNLIKELY(handle->state != HANDLE_OPEN)) {
        if (is_closing_plainly(handle) && status == QUERN_EAGAIN)
            side_cancel_all(handle, side, QUERN_ECANCELED);
        close_check_grace(handle);
    }
}

int side_finish_try(quern_handle *handle, struct side *side, const struct outcome *outcome) {
    side->flags &= ~(SIDE_IN_FLIGHT | SIDE_WANTS_CANCEL | SIDE_CANCEL_SENT);
    int status = side->direction == DIRECTION_OUT
                     ? judge_send(handle, side, outcome->status)
                     : judge_receive(handle, side, VERB_RECEIVE, outcome);
    deactivate(handle, side);
    if (UNLIKELY(handle->extras) && outcome->bytes != 0)
        watchdog_note_progress(handle);
    if (is_closing_plainly(handle))
        side_stop_waiting(handle, side);
    close_check_grace(handle);
    return status;
}

void side_cancel(quern_handle *handle, struct op_state *state, int status) {
    struct side *side = side_of_op(handle, state);
    op_leave_reason(state, status);
    if (state->place == PLACE_ACTIVE)
        side->flags |= SIDE_WANTS_CANCEL;
    else
        fail(handle, side, state, op_reason(state));
}

/* Behind a request in flight they are only marked, so that they still complete in order. */
void side_cancel_all(quern_handle *handle, struct side *side, int status) {
    for (struct op_state *state = side->queue.first; state;
         state = op_queue_next(&side->queue, state))
        op_leave_reason(state, status);
    if (side->flags & SIDE_IN_FLIGHT)
        side->flags |= SIDE_WANTS_CANCEL;
    else
        deactivate(handle, side);
}

void side_stop_waiting(quern_handle *handle, struct side *side) {
    if (side->flags & SIDE_IN_FLIGHT)
        side->flags |= SIDE_WANTS_CANCEL;
    else if (!side_has_work(handle, side))
        side_cancel_all(handle, side, QUERN_ECANCELED);
}
