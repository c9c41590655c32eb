/* Operations of the program's own: the public form of op_prepare, op_arm and op_post.
 *
 * The cancel slot's lock stands in for the source's. A cancel only posts the operation's own task,
 * which runs the program's function with no lock held. A completion that comes while that task is
 * posted or running is left for it to pass on. */
#include "op/cancel_slot.h"

#include <assert.h>
#include <quern/handle.h>

/* The completion may be all that a shutdown waits for, and posting goes on using the scheduler
 * after that has been delivered. So shutdown also waits for a thread of the program's. */
static void post_from_any_thread(quern_op *op, int status) {
    struct scheduler *scheduler = op_state(op)->executor->scheduler;
    bool is_outside = current_scheduler != scheduler;
    if (is_outside)
        atomic_fetch_add(&scheduler->outside_posts, 1);
    op_post(op, status);
    if (is_outside)
        atomic_fetch_sub(&scheduler->outside_posts, 1);
}

static void post_completion(quern_op *op) {
    struct op_state *state = op_state(op);
    quern_executor_release(state->on_cancel.executor);
    state->task.run = op_deliver;
    post_from_any_thread(op, op->status);
}

static void run_cancel(quern_task *task) {
    quern_op *op = op_of_task(task);
    struct op_state *state = op_state(op);
    struct cancel_slot *slot = state->slot;
    spin_lock(&slot->lock);
    if (!slot->completed) {
        spin_unlock(&slot->lock);
        state->on_cancel.function(op, LOAD_RELAXED(&slot->reason), state->on_cancel.context);
        spin_lock(&slot->lock);
    }
    slot->cancel_is_posted = false;
    bool completed = slot->completed;
    spin_unlock(&slot->lock);
    if (completed)
        post_completion(op);
}

/* With the cancel slot's lock held. */
static void post_cancel(quern_op *op, int status) {
    (void)status;
    struct op_state *state = op_state(op);
    if (state->on_cancel.function && !state->slot->completed) {
        state->slot->cancel_is_posted = true;
        state->task.run = run_cancel;
        executor_post(state->on_cancel.executor, &state->task, POST_EVENT);
    }
}

bool quern_op_begin(quern_op *op, quern_executor *executor, const char *name, quern_op_fn *done,
                    int *status) {
    *status = name ? op_prepare(op, OP_CUSTOM, executor, done) : QUERN_EINVAL;
    if (*status < 0)
        return false;
    struct op_state *state = op_state(op);
    op->offset = 0;
    op_hold_executor(op);
    state->on_cancel.function = NULL;
    state->on_cancel.executor = NULL;
    int refusal = op_arm_named(op, post_cancel, QUERN_FOREVER, name);
    if (refusal == 0)
        refusal = quern_op_cancelled(op);
    if (refusal < 0)
        post_from_any_thread(op, refusal);
    return refusal == 0;
}

static struct cancel_slot *slot_of(quern_op *op) {
    assert(op_state(op)->kind == OP_CUSTOM && LOAD_RELAXED(&op_state(op)->in_flight));
    return op_state(op)->slot;
}

void quern_op_on_cancel(quern_op *op, quern_executor *executor, quern_cancel_fn *cancel,
                        void *context) {
    struct op_state *state = op_state(op);
    struct cancel_slot *slot = slot_of(op);
    quern_executor_retain(executor);
    spin_lock(&slot->lock);
    assert(!state->on_cancel.function && !slot->completed);
    state->on_cancel.function = cancel;
    state->on_cancel.executor = executor;
    state->on_cancel.context = context;
    if (LOAD_RELAXED(&slot->reason) < 0)
        post_cancel(op, 0);
    spin_unlock(&slot->lock);
}

int quern_op_cancelled(quern_op *op) {
    return LOAD_RELAXED(&slot_of(op)->reason);
}

uint64_t quern_op_deadline(quern_op *op) {
    return slot_of(op)->deadline_ns;
}

static void complete(quern_op *op, struct cancel_slot *slot, int status) {
    spin_lock(&slot->lock);
    assert(!slot->completed);
    op->status = status;
    slot->completed = true;
    cancel_slot_cancel_children(slot, QUERN_ECANCELED);
    bool left_to_cancel_task = slot->cancel_is_posted;
    spin_unlock(&slot->lock);
    if (!left_to_cancel_task)
        post_completion(op);
}

void quern_op_complete(quern_op *op, int status) {
    complete(op, slot_of(op), status);
}

void quern_op_complete_opened(quern_op *op, quern_handle *handle) {
    struct op_state *state = op_state(op);
    struct cancel_slot *slot = slot_of(op);
    op->handle = op->opened = handle;
    state->kind = OP_CONNECT;
    if (state->done && !(state->flags & OP_DIRECTED)) {
        quern_executor *before = state->executor;
        state->executor = quern_executor_retain(quern_handle_executor(handle));
        executor_count_pending(state->executor, 1);
        executor_count_pending(before, -1);
        quern_executor_release(before);
    }
    complete(op, slot, 0);
}
