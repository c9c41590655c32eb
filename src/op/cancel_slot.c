#include "op/cancel_slot.h"

#include "base/clock.h"
#include "op/operations.h"

#include <assert.h>
#include <quern/timer.h>

static void cancel_locked(struct cancel_slot *slot, int status) {
    if (slot->op && LOAD_RELAXED(&slot->reason) == 0) {
        STORE_RELAXED(&slot->reason, status);
        cancel_slot_cancel_steps(slot, status);
        slot->cancel(slot->op, status);
    }
}

static void cancel(struct cancel_slot *slot, int status) {
    spin_lock(&slot->lock);
    cancel_locked(slot, status);
    spin_unlock(&slot->lock);
}

void cancel_slot_cancel_steps(struct cancel_slot *slot, int status) {
    for (struct link *link = slot->steps.next; link != &slot->steps; link = link->next)
        cancel(QUERN_CONTAINER_OF(link, struct cancel_slot, sibling), status);
}

static void on_alarm(struct alarm *alarm, uint64_t now_ns) {
    struct cancel_slot *slot = QUERN_CONTAINER_OF(alarm, struct cancel_slot, alarm);
    spin_lock(&slot->lock);
    if (slot->deadline_ns <= now_ns)
        cancel_locked(slot, QUERN_ETIMEDOUT);
    spin_unlock(&slot->lock);
}

void cancel_slot_skip(quern_op *op) {
    struct op_state *state = op_state(op);
    if (state->ticket)
        *state->ticket = (quern_ticket){NULL, 0};
    state->slot = NULL;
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

int op_arm_cancellable(quern_op *op, op_cancel_fn *on_cancel, uint64_t deadline_ns) {
    struct op_state *state = op_state(op);
    struct scheduler *scheduler = state->executor->scheduler;
    struct cancel_slot *slot = slab_take(&scheduler->operations->cancel_slots),
                       *parent = state->parent;
    if (!slot) {
        cancel_slot_skip(op);
        return QUERN_ENOMEM;
    }
    if (parent) {
        spin_lock(&parent->lock);
        assert(parent->op && !parent->completed);
        list_append(&parent->steps, &slot->sibling);
    }
    spin_lock(&slot->lock);
    if (!slot->scheduler)
        slot->scheduler = scheduler;
    slot->op = op;
    slot->cancel = on_cancel;
    slot->parent = parent;
    slot->cancel_is_posted = slot->completed = false;
    STORE_RELAXED(&slot->reason, 0);
    list_init(&slot->steps);
    slot->deadline_ns = SMALLER(deadline_ns, given_deadline(state));
    bool needs_alarm = slot->deadline_ns < (parent ? parent->deadline_ns : QUERN_FOREVER);
    slot->shard = needs_alarm ? shard_for(state->executor) : NULL;
    int refusal = op_why_not_start(op);
    state->slot = slot;
    if (state->ticket)
        *state->ticket = (quern_ticket){slot, slot->generation};
    if (refusal < 0)
        cancel_locked(slot, refusal);
    else if (needs_alarm)
        shard_set_alarm(slot->shard, &slot->alarm, slot->deadline_ns, on_alarm);
    spin_unlock(&slot->lock);
    if (parent)
        spin_unlock(&parent->lock);
    return 0;
}

static void unlock_and_free_if_unused(struct cancel_slot *slot) {
    bool unused = !slot->op && list_is_empty(&slot->steps);
    struct scheduler *scheduler = slot->scheduler;
    spin_unlock(&slot->lock);
    if (unused)
        slab_give(&scheduler->operations->cancel_slots, slot);
}

void cancel_slot_release(struct cancel_slot *slot) {
    if (slot->parent) {
        spin_lock(&slot->parent->lock);
        link_remove(&slot->sibling);
        unlock_and_free_if_unused(slot->parent);
    }
    spin_lock(&slot->lock);
    assert(slot->op && !slot->cancel_is_posted);
    slot->op = NULL;
    slot->generation++;
    if (slot->shard)
        wheel_remove(&slot->shard->wheel, &slot->alarm);
    unlock_and_free_if_unused(slot);
}

void cancel_slot_visit(void *object) {
    cancel(object, QUERN_ECANCELED);
}

void quern_cancel(quern_ticket ticket) {
    struct cancel_slot *slot = ticket.record;
    if (!slot || scheduler_is_forked(slot->scheduler))
        return;
    spin_lock(&slot->lock);
    if (slot->generation == ticket.generation)
        cancel_locked(slot, QUERN_ECANCELED);
    spin_unlock(&slot->lock);
}

/* A sleep is nothing but a cancel slot, whose deadline is the awaited result. */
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
        op_arm_cancellable(op, given_deadline(op_state(op)) < end_ns ? op_post : end_sleep, end_ns);
    if (status < 0)
        op_post(op, status);
    return 0;
}
