#include "op/cancel_slot.h"

#include "base/clock.h"
#include "op/operations.h"
#include "op/scope.h"

#include <assert.h>
#include <quern/timer.h>

/* With the lock held. Returns false if there is nothing left to cancel. */
static bool set_reason(struct cancel_slot *slot, int status) {
    if (!(slot->op || slot->is_scope) || LOAD_RELAXED(&slot->reason) != 0)
        return false;
    STORE_RELAXED(&slot->reason, status);
    return true;
}

/* With the lock of a join's slot held. Gives its fiber's scope the reason and returns its slot,
 * locked; or NULL if there is nothing left to cancel. */
static struct cancel_slot *lock_joined(struct cancel_slot *join, int status) {
    quern_scope *scope = op_state(join->op)->data;
    if (join->completed)
        return NULL;
    spin_lock(&scope->slot.lock);
    if (scope->waiter == join->op && set_reason(&scope->slot, status)) {
        scope->is_cancelled_by_join = true;
        return &scope->slot;
    }
    spin_unlock(&scope->slot.lock);
    return NULL;
}

void cancel_slot_cancel_join(quern_op *op, int status) {
    struct cancel_slot *joined = lock_joined(op_state(op)->slot, status);
    if (joined) {
        cancel_slot_cancel_children(joined, status);
        spin_unlock(&joined->lock);
    }
}

/* It walks the tree without recursion, since fibers nest and join each other to any depth. A joined
 * fiber counts as a child of its join. Each slot between `root` and the current one stays locked.
 */
void cancel_slot_cancel_children(struct cancel_slot *root, int status) {
    struct cancel_slot *slot = root;
    struct link *link = root->children.next;
    while (link != &root->children) {
        if (link == &slot->children) {
            struct cancel_slot *finished = slot;
            if (finished->is_scope && scope_of(finished)->is_cancelled_by_join) {
                finished = op_state(scope_of(slot)->waiter)->slot;
                spin_unlock(&slot->lock);
            } else if (finished->op && finished->kind != OP_JOIN) {
                finished->cancel(finished->op, status);
            } else if (finished->op && (slot = lock_joined(finished, status))) {
                link = slot->children.next;
                continue;
            }
            link = finished->sibling.next;
            slot = finished->parent;
            spin_unlock(&finished->lock);
            continue;
        }
        struct cancel_slot *child = QUERN_CONTAINER_OF(link, struct cancel_slot, sibling);
        spin_lock(&child->lock);
        if (!child->is_shielded && set_reason(child, status)) {
            slot = child;
            link = child->children.next;
        } else {
            spin_unlock(&child->lock);
            link = link->next;
        }
    }
}

void cancel_slot_cancel_locked(struct cancel_slot *slot, int status) {
    if (set_reason(slot, status)) {
        cancel_slot_cancel_children(slot, status);
        if (slot->op)
            slot->cancel(slot->op, status);
    }
}

void cancel_slot_cancel(struct cancel_slot *slot, int status) {
    spin_lock(&slot->lock);
    cancel_slot_cancel_locked(slot, status);
    spin_unlock(&slot->lock);
}

static void on_alarm(struct alarm *alarm, uint64_t now_ns) {
    struct cancel_slot *slot = QUERN_CONTAINER_OF(alarm, struct cancel_slot, alarm);
    spin_lock(&slot->lock);
    if (slot->deadline_ns <= now_ns)
        cancel_slot_cancel_locked(slot, QUERN_ETIMEDOUT);
    spin_unlock(&slot->lock);
}

void cancel_slot_skip(quern_op *op) {
    struct op_state *state = op_state(op);
    if (state->ticket)
        *state->ticket = (quern_ticket){NULL, 0};
    state->slot = NULL;
    if (state->parent && state->parent->is_scope && !op_is_awaited(state) &&
        scope_try_hold(scope_of(state->parent)))
        state->slot = state->parent;
}

/* These three are about an operation that is not armed yet. */

static bool is_shielded(const struct op_state *state) {
    return state->kind == OP_CLOSE && state->parent && state->parent->is_scope;
}

static uint64_t own_deadline(const struct op_state *state) {
    return state->flags & OP_HAS_DEADLINE ? state->deadline_ns : QUERN_FOREVER;
}

static uint64_t given_deadline(const struct op_state *state) {
    bool inherits = state->parent && !is_shielded(state);
    return SMALLER(own_deadline(state), inherits ? state->parent->deadline_ns : QUERN_FOREVER);
}

int op_why_not_start(quern_op *op) {
    const struct op_state *state = op_state(op);
    int reason = state->parent && !is_shielded(state) ? LOAD_RELAXED(&state->parent->reason) : 0;
    if (reason < 0 || scheduler_is_cancelling(state->executor->scheduler))
        return reason < 0 ? reason : QUERN_ECANCELED;
    uint64_t deadline_ns = given_deadline(state);
    return deadline_ns != QUERN_FOREVER && deadline_ns <= clock_now() ? QUERN_ETIMEDOUT : 0;
}

static uint64_t inherited_deadline(const struct cancel_slot *slot) {
    return slot->parent && !slot->is_shielded ? slot->parent->deadline_ns : QUERN_FOREVER;
}

/* With the lock held. */
static void reset(struct cancel_slot *slot, bool is_shielded, uint64_t deadline_ns) {
    slot->is_shielded = is_shielded;
    slot->started_ns = scheduler_recent_time();
    slot->cancel_is_posted = slot->completed = false;
    STORE_RELAXED(&slot->reason, 0);
    slot->deadline_ns = SMALLER(deadline_ns, inherited_deadline(slot));
    slot->shard = NULL;
}

void cancel_slot_begin_setup(struct cancel_slot *slot, struct scheduler *scheduler,
                             struct cancel_slot *parent, bool is_shielded, uint64_t deadline_ns) {
    if (parent) {
        spin_lock(&parent->lock);
        assert(parent->scheduler == scheduler);
        assert(parent->op || parent->is_scope);
        if (UNLIKELY(parent->completed && parent->is_scope)) {
            assert(scope_of(parent)->is_fiber);
            spin_unlock(&parent->lock);
            parent = NULL;
        } else {
            assert(!parent->completed);
            list_append(&parent->children, &slot->sibling);
        }
    }
    spin_lock(&slot->lock);
    if (!slot->scheduler)
        slot->scheduler = scheduler;
    slot->parent = parent;
    list_init(&slot->children);
    reset(slot, is_shielded, deadline_ns);
}

static void start_and_unlock(struct cancel_slot *slot, quern_executor *executor, int refusal) {
    if (refusal < 0) {
        cancel_slot_cancel_locked(slot, refusal);
    } else if (slot->deadline_ns < inherited_deadline(slot)) {
        slot->shard = shard_for(executor);
        shard_set_alarm(slot->shard, &slot->alarm, slot->deadline_ns, on_alarm);
    }
    spin_unlock(&slot->lock);
}

void cancel_slot_end_setup(struct cancel_slot *slot, quern_executor *executor, int refusal) {
    struct cancel_slot *parent = slot->parent;
    start_and_unlock(slot, executor, refusal);
    if (parent)
        spin_unlock(&parent->lock);
}

/* Where `parent` keeps a slot for this operation, or NULL. */
static struct cancel_slot **spare_place(struct cancel_slot *parent, const struct op_state *state) {
    bool is_own = parent && parent->is_scope && scope_of(parent)->mailbox == state->executor;
    return is_own ? &scope_of(parent)->spare : NULL;
}

int op_arm_named(quern_op *op, op_cancel_fn *on_cancel, uint64_t deadline_ns, const char *name) {
    struct op_state *state = op_state(op);
    struct scheduler *scheduler = state->executor->scheduler;
    struct cancel_slot **spare = spare_place(state->parent, state);
    bool is_listed = spare && *spare;
    struct cancel_slot *slot = is_listed ? *spare : slab_take(&scheduler->operations->cancel_slots);
    if (!slot) {
        cancel_slot_skip(op);
        return QUERN_ENOMEM;
    }
    deadline_ns = SMALLER(deadline_ns, own_deadline(state));
    if (is_listed) {
        /* A cancel of the parent sets its reason and then takes this lock. So it either finds the
         * operation, or op_why_not_start finds the reason. */
        *spare = NULL;
        spin_lock(&slot->lock);
        reset(slot, is_shielded(state), deadline_ns);
    } else {
        cancel_slot_begin_setup(slot, scheduler, state->parent, is_shielded(state), deadline_ns);
    }
    slot->op = op;
    slot->cancel = on_cancel;
    slot->name = name;
    slot->kind = state->kind;
    slot->handle = op->handle;
    int refusal = op_why_not_start(op);
    state->slot = slot;
    if (state->ticket)
        *state->ticket = (quern_ticket){slot, slot->generation};
    quern_executor *executor = op_is_awaited(state) ? scheduler_pool(scheduler) : state->executor;
    if (is_listed)
        start_and_unlock(slot, executor, refusal);
    else
        cancel_slot_end_setup(slot, executor, refusal);
    return 0;
}

static void unlock_and_free_if_unused(struct cancel_slot *slot) {
    bool unused = !slot->op && list_is_empty(&slot->children);
    struct scheduler *scheduler = slot->scheduler;
    spin_unlock(&slot->lock);
    if (unused)
        slab_give(&scheduler->operations->cancel_slots, slot);
}

/* With the lock held. */
static void end_start(struct cancel_slot *slot) {
    assert(slot->op && !slot->cancel_is_posted);
    slot->op = NULL;
    slot->generation++;
    if (slot->shard)
        wheel_remove(&slot->shard->wheel, &slot->alarm);
}

/* A cancelled scope keeps none, and so neither does that of a fiber which has returned. */
static bool keep_as_spare(struct cancel_slot *slot) {
    struct cancel_slot **spare = spare_place(slot->parent, op_state(slot->op));
    if (!spare || *spare || LOAD_RELAXED(&slot->parent->reason) != 0)
        return false;
    spin_lock(&slot->lock);
    bool is_kept = list_is_empty(&slot->children);
    if (is_kept) {
        end_start(slot);
        *spare = slot;
    }
    spin_unlock(&slot->lock);
    return is_kept;
}

void cancel_slot_drop_spare(quern_scope *scope) {
    if (scope->spare) {
        link_remove(&scope->spare->sibling);
        slab_give(&scope->slot.scheduler->operations->cancel_slots, scope->spare);
        scope->spare = NULL;
    }
}

quern_scope *cancel_slot_release(struct cancel_slot *slot, bool has_callback) {
    if (slot->is_scope)
        return scope_of(slot);
    if (!has_callback && keep_as_spare(slot))
        return NULL;
    struct cancel_slot *parent = slot->parent;
    quern_scope *held = NULL;
    if (parent) {
        spin_lock(&parent->lock);
        link_remove(&slot->sibling);
        if (parent->is_scope && has_callback) {
            held = scope_of(parent);
            held->holds++;
            spin_unlock(&parent->lock);
        } else if (parent->is_scope) {
            scope_unlock(scope_of(parent));
        } else {
            unlock_and_free_if_unused(parent);
        }
    }
    spin_lock(&slot->lock);
    end_start(slot);
    unlock_and_free_if_unused(slot);
    return held;
}

void quern_cancel(quern_ticket ticket) {
    struct cancel_slot *slot = ticket.record;
    struct scheduler *scheduler = slot ? LOAD_RELAXED(&slot->scheduler) : NULL;
    if (!scheduler || scheduler_is_forked(scheduler))
        return;
    spin_lock(&slot->lock);
    if (slot->generation == ticket.generation)
        cancel_slot_cancel_locked(slot, QUERN_ECANCELED);
    spin_unlock(&slot->lock);
}

/* A sleep is nothing but a cancel slot, whose deadline is the awaited result. */
static void end_sleep(quern_op *op, int status) {
    const struct cancel_slot *slot = op_state(op)->slot;
    /* A parent can also time out by a deadline that its children do not know of. */
    bool is_over = status == QUERN_ETIMEDOUT && (!slot->parent || slot->deadline_ns <= clock_now());
    op_post(op, is_over ? 0 : status);
}

int quern_sleep(quern_op *op, quern_executor *executor, uint64_t delay_ns, quern_op_fn *done) {
    int status = op_prepare(op, OP_SLEEP, executor, done);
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
