#include "op/op.h"

#include "base/clock.h"
#include "op/scope.h"
#include "op/wait_list.h"
#include "sched/strand.h"

#include <quern/buffer.h>
#include <quern/handle.h>

THREAD_LOCAL mailbox_fn *deliver_thread_mailbox;

const char *op_kind_name(enum op_kind kind) {
    static const char *const names[] = {[OP_RECEIVE] = "receive",
                                        [OP_RECEIVE_POOLED] = "receive",
                                        [OP_RECEIVE_MESSAGE] = "receive message",
                                        [OP_RECEIVE_BATCH] = "receive batch",
                                        [OP_RECEIVE_EXACTLY] = "receive exactly",
                                        [OP_RECEIVE_UNTIL] = "receive until",
                                        [OP_PEEK] = "peek",
                                        [OP_RECEIVE_TO_PIPE] = "splice in",
                                        [OP_RECEIVE_HANDLE] = "receive handle",
                                        [OP_SEND_FROM_PIPE] = "splice out",
                                        [OP_SEND_HANDLE] = "send handle",
                                        [OP_ACCEPT] = "accept",
                                        [OP_SEND] = "send",
                                        [OP_SEND_MESSAGE] = "send message",
                                        [OP_SHUTDOWN] = "shutdown",
                                        [OP_CONNECT] = "connect",
                                        [OP_READ] = "read",
                                        [OP_WRITE] = "write",
                                        [OP_OPEN] = "open",
                                        [OP_WAIT_READABLE] = "readable",
                                        [OP_WAIT_WRITABLE] = "writable",
                                        [OP_SEND_FILE] = "send file",
                                        [OP_APPEND] = "append",
                                        [OP_SYNC] = "sync",
                                        [OP_CONTROL] = "file",
                                        [OP_PATH] = "path",
                                        [OP_CLOSE] = "close",
                                        [OP_JOB] = "job done",
                                        [OP_CLOSE_SCOPE] = "close scope",
                                        [OP_JOIN] = "join",
                                        [OP_CUSTOM] = "custom",
                                        [OP_SLEEP] = "sleep",
                                        [OP_BLOCKING] = "blocking call",
                                        [OP_CHANNEL] = "channel",
                                        [OP_SEMAPHORE] = "semaphore, lock or event",
                                        [OP_WAIT_GROUP] = "wait group",
                                        [OP_WAIT] = "wait"};
    return names[kind];
}

const char *op_name(const struct op_state *state) {
    const struct cancel_slot *slot = state->slot;
    return slot && !slot->is_scope && slot->name ? slot->name
                                                 : op_kind_name((enum op_kind)state->kind);
}

static int check_idle(quern_op *op) {
    if (!op)
        return QUERN_EINVAL;
    return LOAD_ACQUIRE(&op_state(op)->in_flight) ? QUERN_EINFLIGHT : 0;
}

int quern_op_set_deadline(quern_op *op, uint64_t deadline_ns) {
    int status = check_idle(op);
    if (status == 0) {
        op_state(op)->deadline_ns = deadline_ns;
        op_state(op)->flags |= OP_HAS_DEADLINE;
    }
    return status;
}

int quern_op_set_timeout(quern_op *op, uint64_t timeout_ns) {
    return quern_op_set_deadline(op, clock_after(timeout_ns));
}

int quern_op_set_ticket(quern_op *op, quern_ticket *ticket) {
    int status = check_idle(op);
    if (status == 0)
        op_state(op)->ticket = ticket;
    return status;
}

int quern_op_set_parent(quern_op *step, quern_op *parent) {
    int status = check_idle(parent) == QUERN_EINFLIGHT ? check_idle(step) : QUERN_EINVAL;
    if (status == 0)
        op_state(step)->parent = op_state(parent)->slot;
    return status;
}

int quern_op_set_scope(quern_op *op, quern_scope *scope) {
    int status = scope ? check_idle(op) : QUERN_EINVAL;
    if (status == 0)
        op_state(op)->parent = &scope->slot;
    return status;
}

void quern_await_done(quern_op *op) {
    (void)op;
}

int quern_op_set_executor(quern_op *op, quern_executor *executor) {
    int status = executor ? check_idle(op) : QUERN_EINVAL;
    if (status == 0) {
        op_state(op)->executor = executor;
        op_state(op)->flags |= OP_DIRECTED;
    }
    return status;
}

int op_choose_executor(struct op_state *state, quern_executor *executor, quern_op_fn *done) {
    quern_executor *chosen = state->flags & OP_DIRECTED ? state->executor : executor;
    /* Without a callback there is nothing for a strand to serialise. */
    if (!done)
        chosen = executor_base(chosen);
    /* The mailbox of a thread of the program's own serves any runtime. */
    if (!chosen->scheduler)
        chosen->scheduler = executor->scheduler;
    if (chosen->scheduler != executor->scheduler || (!done && !chosen->type->hand_out))
        return QUERN_EINVAL;
    state->executor = chosen;
    if (state->flags & OP_DIRECTED)
        op_hold_executor(op_of(state));
    return 0;
}

void op_hold_executor(quern_op *op) {
    struct op_state *state = op_state(op);
    if (!(state->flags & OP_HOLDS_EXECUTOR)) {
        quern_executor_retain(state->executor);
        state->flags |= OP_HOLDS_EXECUTOR;
    }
}

void op_hold_home(quern_op *op, quern_executor *home) {
    op_state(op)->home = quern_executor_retain(home);
    op_state(op)->flags |= OP_HOLDS_HOME;
}

int op_finish_early(quern_op *op, int status) {
    op_hold_executor(op);
    cancel_slot_skip(op);
    op_post(op, status);
    return 0;
}

/* Nobody will see this completion, so what it carries is given back. */
static void drop(quern_op *op, enum op_kind kind) {
    if (kind == OP_RECEIVE_POOLED)
        quern_buffer_release(op->buffer);
    else if ((kind == OP_ACCEPT || kind == OP_RECEIVE_HANDLE || kind == OP_CONNECT ||
              kind == OP_OPEN) &&
             op->opened)
        quern_discard(op->opened);
}

static void hand_out(quern_op *op, quern_executor *executor, enum op_kind kind, unsigned flags) {
    bool own_key = !op->handle || kind == OP_CONNECT || (flags & OP_DIRECTED);
    if (!executor->type->hand_out(executor, op,
                                  own_key ? op->context : quern_handle_context(op->handle)))
        drop(op, kind);
}

static NEVER_INLINE void release_arguments(struct op_state *state) {
    if (state->flags & OP_HOLDS_HOME)
        quern_executor_release(state->home);
    if (state->flags & OP_HOLDS_FILE)
        handle_end_use(state->file);
    if (state->flags & OP_HOLDS_LIST)
        resource_release(&state->list->resource);
    if (state->flags & OP_HOLDS_ARGUMENTS) {
        quern_executor_release(state->arguments->home);
        memory_release(state->executor->scheduler->allocator, state->arguments);
    }
}

void op_deliver(quern_task *task) {
    quern_op *op = op_of_task(task);
    struct op_state *state = op_state(op);
    quern_executor *executor = state->executor;
    struct scheduler *scheduler = executor->scheduler;
    quern_scope *scope =
        state->slot ? cancel_slot_release(state->slot, !op_is_awaited(state)) : NULL;
    if (UNLIKELY(state->flags &
                 (OP_HOLDS_HOME | OP_HOLDS_FILE | OP_HOLDS_LIST | OP_HOLDS_ARGUMENTS)))
        release_arguments(state);
    if (scheduler_counts_pending(scheduler))
        executor_count_pending(executor, -1);
    if (UNLIKELY(op->status < 0) && op_is_sequential(state))
        handle_report_failure(op->handle);

    quern_handle *handle = op->handle;
    quern_op_fn *done = state->done;
    unsigned flags = state->flags;
    enum op_kind kind = (enum op_kind)state->kind;
    bool counted = state->counted, closes = state->closes;
    if (UNLIKELY(closes && kind == OP_CONNECT))
        op->handle = NULL;
    state->flags = 0;
    state->parent = NULL;
    state->ticket = NULL;
    state->slot = NULL;
    STORE_RELEASE(&state->in_flight, false);

    if (LIKELY(done))
        done(op);
    else
        hand_out(op, executor, kind, flags);

    if (UNLIKELY(counted))
        handle_uncount(handle);
    if (UNLIKELY(closes))
        quern_handle_release(handle);
    if (UNLIKELY(flags & OP_HOLDS_EXECUTOR))
        quern_executor_release(executor);
    if (UNLIKELY(scope))
        scope_release(scope);
    scheduler_count(scheduler, COUNTER_OPS_DELIVERED, 1);
}
