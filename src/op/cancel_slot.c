#include "op/cancel_slot.h"

#include "base/clock.h"
#include "op/operations.h"

#include <assert.h>
#include <quern/timer.h>

static void cancel_locked(struct guard *guard, int status) {
    if (guard->op && LOAD_RELAXED(&guard->reason) == 0) {
        STORE_RELAXED(&guard->reason, status);
        guard_cancel_steps(guard, status);
        guard->cancel(guard->op, status);
    }
}

static void cancel(struct guard *guard, int status) {
    spin_lock(&guard->lock);
    cancel_locked(guard, status);
    spin_unlock(&guard->lock);
}

void guard_cancel_steps(struct guard *guard, int status) {
    for (struct link *link = guard->steps.next; link != &guard->steps; link = link->next)
        cancel(QUERN_CONTAINER_OF(link, struct guard, sibling), status);
}

static void ring(struct alarm *alarm, uint64_t now_ns) {
    struct guard *guard = QUERN_CONTAINER_OF(alarm, struct guard, alarm);
    spin_lock(&guard->lock);
    if (guard->deadline_ns <= now_ns)
        cancel_locked(guard, QUERN_ETIMEDOUT);
    spin_unlock(&guard->lock);
}

void guard_forgo(quern_op *op) {
    struct op_state *state = op_state(op);
    if (state->ticket)
        *state->ticket = (quern_ticket){NULL, 0};
    state->guard = NULL;
}

/* Of an operation that is not armed yet. */
static uint64_t given_deadline(const struct op_state *state) {
    uint64_t own_ns = state->flags & OP_HAS_DEADLINE ? state->deadline_ns : QUERN_FOREVER;
    return state->parent ? SMALLER(own_ns, state->parent->deadline_ns) : own_ns;
}

int op_why_not_start(quern_op *op) {
    const struct op_state *state = op_state(op);
    int reason = state->parent ? LOAD_RELAXED(&state->parent->reason) : 0;
    if (reason < 0 || scheduler_is_cancelling(state->executor->scheduler))
        return reason < 0 ? reason : QUERN_ECANCELED;
    uint64_t deadline_ns = given_deadline(state);
    return deadline_ns != QUERN_FOREVER && deadline_ns <= clock_now() ? QUERN_ETIMEDOUT : 0;
}

int op_arm_guarded(quern_op *op, op_cancel_fn *on_cancel, uint64_t deadline_ns) {
    struct op_state *state = op_state(op);
    struct scheduler *scheduler = state->executor->scheduler;
    struct guard *guard = slab_take(&scheduler->operations->guards), *parent = state->parent;
    if (!guard) {
        guard_forgo(op);
        return QUERN_ENOMEM;
    }
    if (parent) {
        spin_lock(&parent->lock);
        assert(parent->op && !parent->completed);
        list_append(&parent->steps, &guard->sibling);
    }
    spin_lock(&guard->lock);
    if (!guard->scheduler)
        guard->scheduler = scheduler;
    guard->op = op;
    guard->cancel = on_cancel;
    guard->parent = parent;
    guard->cancel_is_posted = guard->completed = false;
    STORE_RELAXED(&guard->reason, 0);
    list_init(&guard->steps);
    guard->deadline_ns = SMALLER(deadline_ns, given_deadline(state));
    bool needs_alarm = guard->deadline_ns < (parent ? parent->deadline_ns : QUERN_FOREVER);
    guard->shard = needs_alarm ? shard_for(state->executor) : NULL;
    int refusal = op_why_not_start(op);
    state->guard = guard;
    if (state->ticket)
        *state->ticket = (quern_ticket){guard, guard->generation};
    if (refusal < 0)
        cancel_locked(guard, refusal);
    else if (needs_alarm)
        shard_set_alarm(guard->shard, &guard->alarm, guard->deadline_ns, ring);
    spin_unlock(&guard->lock);
    if (parent)
        spin_unlock(&parent->lock);
    return 0;
}

static void unlock_and_free_if_unused(struct guard *guard) {
    bool unused = !guard->op && list_is_empty(&guard->steps);
    struct scheduler *scheduler = guard->scheduler;
    spin_unlock(&guard->lock);
    if (unused)
        slab_give(&scheduler->operations->guards, guard);
}

void guard_release(struct guard *guard) {
    if (guard->parent) {
        spin_lock(&guard->parent->lock);
        link_remove(&guard->sibling);
        unlock_and_free_if_unused(guard->parent);
    }
    spin_lock(&guard->lock);
    assert(guard->op && !guard->cancel_is_posted);
    guard->op = NULL;
    guard->generation++;
    if (guard->shard)
        wheel_remove(&guard->shard->wheel, &guard->alarm);
    unlock_and_free_if_unused(guard);
}

void guard_cancel_current(void *object) {
    cancel(object, QUERN_ECANCELED);
}

void quern_cancel(quern_ticket ticket) {
    struct guard *guard = ticket.record;
    if (!guard || scheduler_is_forked(guard->scheduler))
        return;
    spin_lock(&guard->lock);
    if (guard->generation == ticket.generation)
        cancel_locked(guard, QUERN_ECANCELED);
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
    status = op_why_not_start(op);
    if (status < 0)
        return op_finish_early(op, status);
    status =
        op_arm_guarded(op, given_deadline(op_state(op)) < end_ns ? op_post : end_sleep, end_ns);
    if (status < 0)
        op_post(op, status);
    return 0;
}
