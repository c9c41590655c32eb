#include "op/scope.h"

#include "base/clock.h"
#include "op/operations.h"

void scope_begin_setup(quern_scope *scope, struct scheduler *scheduler, quern_scope *parent,
                       bool is_shielded, uint64_t deadline_ns) {
    cancel_slot_begin_setup(&scope->slot, scheduler, parent ? &parent->slot : NULL, is_shielded,
                            deadline_ns);
    scope->slot.is_scope = true;
    scope->slot.name = NULL;
    scope->on_end = NULL;
    scope->waiter = NULL;
    scope->mailbox = NULL;
    scope->spare = NULL;
    scope->holds = 0;
    scope->failure = 0;
    scope->cancel_on_failure = scope->is_fiber = scope->is_unwatched = false;
    scope->is_cancelled_by_join = false;
    if (parent && !is_shielded)
        STORE_RELAXED(&scope->slot.reason, LOAD_RELAXED(&parent->slot.reason));
}

void scope_end_setup(quern_scope *scope) {
    struct cancel_slot *slot = &scope->slot;
    cancel_slot_end_setup(slot, scheduler_pool(slot->scheduler), LOAD_RELAXED(&slot->reason));
}

int quern_scope_create(quern_runtime *runtime, quern_scope *parent,
                       const quern_scope_config *config, quern_scope **scope) {
    static const quern_scope_config defaults;
    config = config ? config : &defaults;
    struct scheduler *scheduler = scheduler_of(runtime);
    if (!scope || (parent && parent->slot.scheduler != scheduler) ||
        !memory_is_zero(config->reserved, sizeof config->reserved))
        return QUERN_EINVAL;
    int status = runtime_check(runtime);
    if (status < 0)
        return status;
    quern_scope *created = slab_take(&scheduler->operations->scopes);
    if (!created)
        return QUERN_ENOMEM;
    uint64_t deadline_ns =
        SMALLER(config->deadline_ns ? config->deadline_ns : QUERN_FOREVER,
                clock_after(config->timeout_ns ? config->timeout_ns : QUERN_FOREVER));
    scope_begin_setup(created, scheduler, parent, config->shielded, deadline_ns);
    created->slot.name = config->name;
    created->cancel_on_failure = config->cancel_on_failure;
    scope_end_setup(created);
    *scope = created;
    return 0;
}

void quern_scope_cancel(quern_scope *scope) {
    if (scope && !scheduler_is_forked(scope->slot.scheduler))
        cancel_slot_cancel(&scope->slot, QUERN_ECANCELED);
}

int quern_scope_cancelled(const quern_scope *scope) {
    if (!scope)
        return 0;
    int reason = LOAD_RELAXED(&((quern_scope *)scope)->slot.reason);
    return reason == 0 && scheduler_is_cancelling(scope->slot.scheduler) ? QUERN_ECANCELED : reason;
}

bool scope_try_hold(quern_scope *scope) {
    spin_lock(&scope->slot.lock);
    bool is_held = !scope->slot.completed;
    assert(is_held || scope->is_fiber);
    scope->holds += is_held;
    spin_unlock(&scope->slot.lock);
    return is_held;
}

void scope_release(quern_scope *scope) {
    spin_lock(&scope->slot.lock);
    assert(scope->holds > 0);
    scope->holds--;
    scope_unlock(scope);
}

/* Returns true if the caller must end it. */
static bool unlock_and_test(quern_scope *scope) {
    struct cancel_slot *slot = &scope->slot;
    assert(!slot->completed);
    bool ends = scope->holds == 0 && scope->on_end && list_is_empty(&slot->children);
    if (ends) {
        slot->completed = true;
        if (slot->shard)
            wheel_remove(&slot->shard->wheel, &slot->alarm);
    }
    spin_unlock(&slot->lock);
    return ends;
}

/* With the parent's lock held. */
static void report_failure(quern_scope *parent, const quern_scope *member) {
    /* A fiber cancels what it leaves behind, and that is no failure of its own. */
    bool is_expected = parent->is_fiber && member->failure == QUERN_ECANCELED;
    if (member->is_unwatched && !is_expected &&
        (parent->failure == 0 || parent->failure == QUERN_ECANCELED))
        parent->failure = member->failure;
    if (member->is_fiber && parent->cancel_on_failure)
        cancel_slot_cancel_locked(&parent->slot, QUERN_ECANCELED);
}

void scope_unlock(quern_scope *scope) {
    for (bool ends = unlock_and_test(scope); ends;) {
        quern_scope *parent = scope_parent(scope);
        ends = false;
        if (parent) {
            spin_lock(&parent->slot.lock);
            link_remove(&scope->slot.sibling);
            if (scope->failure < 0)
                report_failure(parent, scope);
            ends = unlock_and_test(parent);
        }
        scope->on_end(scope);
        scope = parent;
    }
}

static void finish_close(quern_scope *scope) {
    quern_op *op = scope->waiter;
    int status = scope->failure;
    slab_give(&scope->slot.scheduler->operations->scopes, scope);
    if (op)
        op_post(op, status);
}

static void begin_close(quern_scope *scope, quern_op *op) {
    spin_lock(&scope->slot.lock);
    assert(!scope->on_end);
    scope->on_end = finish_close;
    scope->waiter = op;
    scope->is_unwatched = !op;
    scope_unlock(scope);
}

void scope_abandon(quern_scope *scope) {
    begin_close(scope, NULL);
}

int quern_scope_close(quern_op *op, quern_scope *scope, quern_executor *executor,
                      quern_op_fn *done) {
    if (!scope || !executor || scope->is_fiber || executor->scheduler != scope->slot.scheduler)
        return QUERN_EINVAL;
    int status = op_prepare(op, OP_CLOSE_SCOPE, executor, done);
    if (status < 0)
        return status;
    /* So that the parent's close waits for this one's callback. */
    struct op_state *state = op_state(op);
    if (!state->parent || state->parent == &scope->slot)
        state->parent = scope->slot.parent;
    op_hold_executor(op);
    cancel_slot_skip(op);
    begin_close(scope, op);
    return 0;
}
