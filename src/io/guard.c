#include "io/guard.h"

#include "base/clock.h"

#include <quern/timer.h>

/* With the lock held. */
static void trip(struct guard *guard, int status) {
    if (guard->op && !guard->spent) {
        guard->spent = true;
        guard->cancel(guard->op, status);
    }
}

static void ring(struct alarm *alarm, uint64_t now_ns) {
    struct guard *guard = QUERN_CONTAINER_OF(alarm, struct guard, alarm);
    spin_lock(&guard->lock);
    if (guard->deadline_ns <= now_ns)
        trip(guard, QUERN_ETIMEDOUT);
    spin_unlock(&guard->lock);
}

void guard_forgo(quern_op *op) {
    struct op_state *state = op_state(op);
    if (state->ticket)
        *state->ticket = (quern_ticket){NULL, 0};
    state->guard = NULL;
}

static uint64_t own_deadline(const struct op_state *state) {
    return state->flags & OP_HAS_DEADLINE ? state->deadline_ns : QUERN_FOREVER;
}

int op_why_not_start(quern_op *op) {
    const struct op_state *state = op_state(op);
    if (scheduler_is_cancelling(state->executor->scheduler))
        return QUERN_ECANCELED;
    uint64_t deadline_ns = own_deadline(state);
    return deadline_ns != QUERN_FOREVER && deadline_ns <= clock_now() ? QUERN_ETIMEDOUT : 0;
}

int op_arm_guarded(quern_op *op, op_cancel_fn *cancel, uint64_t deadline_ns) {
    struct op_state *state = op_state(op);
    struct io *io = io_of(state->executor);
    struct guard *guard = slab_take(&io->guards);
    if (!guard) {
        guard_forgo(op);
        return QUERN_ENOMEM;
    }
    spin_lock(&guard->lock);
    if (!guard->io)
        guard->io = io;
    guard->op = op;
    guard->cancel = cancel;
    guard->spent = false;
    guard->deadline_ns = SMALLER(deadline_ns, own_deadline(state));
    int refusal = op_why_not_start(op);
    state->guard = guard;
    if (state->ticket)
        *state->ticket = (quern_ticket){guard, guard->generation};
    guard->shard = guard->deadline_ns == QUERN_FOREVER ? NULL : shard_for(state->executor);
    if (refusal < 0)
        trip(guard, refusal);
    else if (guard->shard)
        shard_set_alarm(guard->shard, &guard->alarm, guard->deadline_ns, ring);
    spin_unlock(&guard->lock);
    return 0;
}

void guard_release(struct guard *guard) {
    struct io *io = guard->io;
    spin_lock(&guard->lock);
    guard->op = NULL;
    guard->generation++;
    if (guard->shard)
        wheel_remove(&guard->shard->wheel, &guard->alarm);
    spin_unlock(&guard->lock);
    slab_give(&io->guards, guard);
}

void guard_cancel_current(void *object) {
    struct guard *guard = object;
    spin_lock(&guard->lock);
    trip(guard, QUERN_ECANCELED);
    spin_unlock(&guard->lock);
}

void quern_cancel(quern_ticket ticket) {
    struct guard *guard = ticket.record;
    if (!guard || scheduler_is_forked(&guard->io->scheduler))
        return;
    spin_lock(&guard->lock);
    if (guard->generation == ticket.generation)
        trip(guard, QUERN_ECANCELED);
    spin_unlock(&guard->lock);
}

/* A sleep is nothing but a guard, whose deadline is the awaited result. */
static void end_sleep(quern_op *op, int status) {
    op_post(op, status == QUERN_ETIMEDOUT ? 0 : status);
}

int quern_sleep(quern_op *op, quern_executor *executor, uint64_t delay_ns, quern_op_fn *done) {
    int status = op_prepare(op, OP_WAIT, executor, done);
    if (status < 0)
        return status;
    op_hold_executor(op);
    uint64_t end_ns = clock_after(delay_ns);
    status = op_arm_guarded(op, own_deadline(op_state(op)) < end_ns ? op_post : end_sleep, end_ns);
    if (status < 0)
        op_post(op, status);
    return 0;
}
