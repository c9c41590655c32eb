/* Operations of the program's own: the public form of op_prepare, op_arm and op_post.
 *
 * The guard's lock stands in for the source's. A cancel only posts the operation's own task, which
 * runs the program's function with no lock held. A completion that comes while that task is posted
 * or running is left for it to pass on. */
#include "op/cancel_slot.h"

#include <assert.h>
#include <quern/handle.h>

static void post_completion(quern_op *op) {
    struct op_state *state = op_state(op);
    quern_executor_release(state->on_cancel.executor);
    state->task.run = op_deliver;
    op_post(op, op->status);
}

static void run_cancel(quern_task *task) {
    quern_op *op = op_of_task(task);
    struct op_state *state = op_state(op);
    struct guard *guard = state->guard;
    spin_lock(&guard->lock);
    if (!guard->completed) {
        spin_unlock(&guard->lock);
        state->on_cancel.function(op, LOAD_RELAXED(&guard->reason), state->on_cancel.context);
        spin_lock(&guard->lock);
    }
    guard->cancel_is_posted = false;
    bool completed = guard->completed;
    spin_unlock(&guard->lock);
    if (completed)
        post_completion(op);
}

/* With the guard's lock held. */
static void post_cancel(quern_op *op, int status) {
    (void)status;
    struct op_state *state = op_state(op);
    if (state->on_cancel.function && !state->guard->completed) {
        state->guard->cancel_is_posted = true;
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
    int refusal = op_arm_guarded(op, post_cancel, QUERN_FOREVER);
    state->name = name;
    if (refusal == 0)
        refusal = quern_op_cancelled(op);
    if (refusal < 0)
        op_post(op, refusal);
    return refusal == 0;
}

static struct guard *guard_of(quern_op *op) {
    assert(op_state(op)->kind == OP_CUSTOM && LOAD_RELAXED(&op_state(op)->in_flight));
    return op_state(op)->guard;
}

void quern_op_on_cancel(quern_op *op, quern_executor *executor, quern_cancel_fn *cancel,
                        void *context) {
    struct op_state *state = op_state(op);
    struct guard *guard = guard_of(op);
    quern_executor_retain(executor);
    spin_lock(&guard->lock);
    assert(!state->on_cancel.function && !guard->completed);
    state->on_cancel.function = cancel;
    state->on_cancel.executor = executor;
    state->on_cancel.context = context;
    if (LOAD_RELAXED(&guard->reason) < 0)
        post_cancel(op, 0);
    spin_unlock(&guard->lock);
}

int quern_op_cancelled(quern_op *op) {
    return LOAD_RELAXED(&guard_of(op)->reason);
}

uint64_t quern_op_deadline(quern_op *op) {
    return guard_of(op)->deadline_ns;
}

static void complete(quern_op *op, struct guard *guard, int status) {
    spin_lock(&guard->lock);
    assert(!guard->completed);
    op->status = status;
    guard->completed = true;
    guard_cancel_steps(guard, QUERN_ECANCELED);
    bool left_to_cancel_task = guard->cancel_is_posted;
    spin_unlock(&guard->lock);
    if (!left_to_cancel_task)
        post_completion(op);
}

void quern_op_complete(quern_op *op, int status) {
    complete(op, guard_of(op), status);
}

void quern_op_complete_opened(quern_op *op, quern_handle *handle) {
    struct op_state *state = op_state(op);
    struct guard *guard = guard_of(op);
    op->handle = op->opened = handle;
    state->kind = OP_CONNECT;
    if (state->done && !(state->flags & OP_DIRECTED)) {
        quern_executor *before = state->executor;
        state->executor = quern_executor_retain(quern_handle_executor(handle));
        executor_count_pending(state->executor, 1);
        executor_count_pending(before, -1);
        quern_executor_release(before);
    }
    complete(op, guard, 0);
}
