#include "model.h"

/* What the calls before this one have done to their end. */
struct past {
    const struct call *close;
    bool sending_ended, may_refuse_sends;
    size_t last_order[2];
    size_t last_failure_order; /* Of the sends that failed, the latest callback. */
};

static bool is_explained(const struct call *call, const struct past *past) {
    int status = call->op.status;
    if (past->close)
        return status == QUERN_ECLOSED;
    switch (status) {
    case QUERN_OK:
        return call->kind != CALL_SEND || !past->sending_ended;
    case QUERN_EAGAIN:
        return call->immediate;
    case QUERN_ECANCELED:
        return call->cancelled || (call->kind == CALL_SEND && call->follows_failure);
    case QUERN_ECONNRESET:
        return call->peer_had_closed;
    case QUERN_EPIPE:
        return call->kind != CALL_RECEIVE && (past->may_refuse_sends || call->peer_had_closed);
    case QUERN_ETIMEDOUT:
        return call->timed;
    default:
        return false;
    }
}

static void check_call(struct call *call, struct past *past) {
    const quern_op *op = &call->op;
    assert_int_equal(counter_value(&call->completions), 1);
    assert_false(call->on_starting_stack);
    /* One more callback may have begun without having been counted yet. */
    call->follows_failure = past->last_failure_order > call->callbacks_before;
    if (call->kind == CALL_SEND && past->last_failure_order > call->callbacks_after + 1)
        assert_true(op->status < 0 && op->bytes == 0);
    if (call->kind == CALL_SEND && op->status < 0 && call->order > past->last_failure_order)
        past->last_failure_order = call->order;
    if (!is_explained(call, past))
        fail_msg("call %d, of kind %d, cannot end in %s", (int)(call - call->end->calls),
                 call->kind, quern_status_name(op->status));
    if (call->kind == CALL_CLOSE) {
        for (const struct call *earlier = call->end->calls; !past->close && earlier < call;
             earlier++)
            assert_true(earlier->order < call->order);
        past->close = past->close ? past->close : call;
        return;
    }
    bool sending = call->kind != CALL_RECEIVE;
    assert_true(call->pooled || op->bytes <= call->size);
    assert_true(sending || op->status == QUERN_OK || op->bytes == 0);
    if (op->status == QUERN_OK && !call->immediate) {
        assert_true(!sending || op->bytes == call->size);
        assert_true(call->order > past->last_order[sending]);
        past->last_order[sending] = call->order;
    }
    if (sending && !call->immediate)
        past->sending_ended |=
            op->status == QUERN_OK ? call->kind == CALL_SHUTDOWN : op->bytes != 0;
    past->may_refuse_sends |= past->sending_ended || call->kind == CALL_SHUTDOWN;
}

/* The receives, in call order, hold the start of what the peer's sends reported as sent. After a
 * clean end of the stream they hold all of it. */
static size_t check_bytes(const struct end *end) {
    const struct call *send = end->peer->calls, *last = send + end->peer->count;
    size_t used = 0, received = 0, sent = 0;
    for (const struct call *call = send; call < last; call++)
        sent += call->kind == CALL_SEND ? call->op.bytes : 0;
    for (const struct call *call = end->calls; call < end->calls + end->count; call++) {
        if (call->kind != CALL_RECEIVE || call->op.status != QUERN_OK)
            continue;
        received += call->op.bytes;
        assert_true(call->op.bytes == 0 ? received == sent : received <= sent);
        for (size_t at = 0; at < call->op.bytes;) {
            for (; send->kind != CALL_SEND || used == send->op.bytes; used = 0)
                send++;
            size_t size = send->op.bytes - used, left = call->op.bytes - at;
            size = size < left ? size : left;
            assert_true(is_pattern(call->data + at, size, send->origin + used));
            at += size;
            used += size;
        }
    }
    return received;
}

size_t check_history(struct end *end) {
    struct past past = {0};
    for (size_t i = 0; i < end->count; i++)
        check_call(&end->calls[i], &past);
    assert_non_null(past.close);
    assert_int_equal(end->overlap.seen, 0);
    return check_bytes(end);
}
