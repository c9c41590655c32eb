/* Awaiting and racing operations, on a fiber or on a thread of the program's own. */
#include "fiber/fiber.h"

#include "sched/fork.h"

#include <limits.h>

struct sleeper {
    uv_mutex_t mutex;
    uv_cond_t condition;
    bool is_woken;
};

static THREAD_LOCAL struct thread_mailbox {
    struct mailbox mailbox;
    struct sleeper *sleeper; /* While the thread sleeps. */
    quern_ticket ticket;
    struct idle_history idle_history;
} own;

static void post_to_thread(quern_executor *executor, quern_task *task, enum post_kind kind) {
    (void)kind;
    if (!mailbox_push(mailbox_of(executor), task))
        return;
    struct sleeper *sleeper =
        QUERN_CONTAINER_OF(executor, struct thread_mailbox, mailbox.executor)->sleeper;
    uv_mutex_lock(&sleeper->mutex);
    sleeper->is_woken = true;
    uv_cond_signal(&sleeper->condition);
    uv_mutex_unlock(&sleeper->mutex);
}

static bool has_completion(void *mailbox, uint64_t now_ns) {
    (void)now_ns;
    return LOAD_RELAXED(&((struct mailbox *)mailbox)->posted) != NULL;
}

/* It may return early. Returns false if a simulation has hung. */
static NEVER_INLINE bool sleep_thread(void) {
    /* The runtime outlives the operation that is awaited. */
    struct scheduler *scheduler = own.mailbox.executor.scheduler;
    if (idle_should_spin(&own.idle_history, scheduler) &&
        idle_spin(&own.idle_history, scheduler, QUERN_FOREVER, has_completion, &own.mailbox))
        return true;
    struct sleeper sleeper = {.is_woken = false};
    if (waitable_init(&sleeper.mutex, &sleeper.condition) < 0) {
        system_yield();
        return true;
    }
    bool goes_on = true;
    own.sleeper = &sleeper;
    if (mailbox_try_sleep(&own.mailbox)) {
        uv_mutex_lock(&sleeper.mutex);
        while (!sleeper.is_woken && goes_on)
            goes_on = condition_wait_until(&sleeper.condition, &sleeper.mutex, QUERN_FOREVER);
        if (!sleeper.is_woken)
            STORE_RELAXED(&own.mailbox.posted, NULL); /* A simulation has only this thread. */
        uv_mutex_unlock(&sleeper.mutex);
    }
    own.sleeper = NULL;
    waitable_destroy(&sleeper.mutex, &sleeper.condition);
    return goes_on;
}

/* In a simulation, a callback may come here while the thread sleeps further up its stack. */
static void deliver_own(void) {
    while (!own.sleeper && mailbox_deliver(&own.mailbox))
        continue;
}

/* NULL in a plain callback, and inside a join. */
static struct mailbox *current_mailbox(void) {
    if (UNLIKELY(current_forks))
        return NULL;
    if (LIKELY(current_fiber))
        return &current_fiber->mailbox;
    return current_scheduler ? NULL : &own.mailbox;
}

static bool is_in_flight(quern_op *op) {
    return op && LOAD_ACQUIRE(&op_state(op)->in_flight);
}

static bool may_wait_for(struct mailbox *mailbox, quern_op *op) {
    return !is_in_flight(op) || (mailbox && op_state(op)->executor == &mailbox->executor);
}

/* Only its mailbox's owner delivers it, so its slot stays its own. */
static void cancel(quern_op *op) {
    if (is_in_flight(op) && op_state(op)->slot)
        cancel_slot_cancel(op_state(op)->slot, QUERN_ECANCELED);
}

/* Delivers one completion and returns its operation, or NULL if a simulation has hung. */
static ALWAYS_INLINE quern_op *deliver_next(struct mailbox *mailbox, quern_op *awaited) {
    quern_fiber *fiber =
        mailbox->executor.type == &fiber_mailbox_type ? fiber_of_mailbox(mailbox) : NULL;
    quern_op *op;
    while (!(op = mailbox_deliver(mailbox))) {
        if (LIKELY(fiber)) {
            fiber->awaited = awaited;
            fiber_suspend(fiber, SUSPEND_TO_WAIT);
            fiber->awaited = NULL;
            fiber->awaits_left++; /* This await has let others run. */
        } else if (!sleep_thread()) {
            return NULL;
        }
    }
    if (QUERN_CHECKS && fiber)
        local_ops_remove(fiber->locals, op);
    if (LIKELY(fiber) && UNLIKELY(--fiber->awaits_left == 0))
        fiber_suspend(fiber, SUSPEND_TO_YIELD);
    return op;
}

/* A simulation has hung. Ending the operation lets the program shut down and report that. */
static NEVER_INLINE int give_up(struct mailbox *mailbox, quern_op *op) {
    cancel(op);
    while (is_in_flight(op) && deliver_next(mailbox, op))
        continue;
    return QUERN_EDEADLK;
}

static ALWAYS_INLINE int wait_for(struct mailbox *mailbox, quern_op *op) {
    while (is_in_flight(op))
        if (UNLIKELY(!deliver_next(mailbox, op)))
            return give_up(mailbox, op);
    return op->status;
}

bool quern_await_prepare(quern_op *op) {
    static const struct executor_type thread_type = {.post = post_to_thread};
    fiber_check_locals(current_fiber);
    struct mailbox *mailbox = current_mailbox();
    if (UNLIKELY(!mailbox || !op || is_in_flight(op)))
        return false;
    struct op_state *state = op_state(op);
    state->executor = &mailbox->executor;
    state->flags |= OP_DIRECTED;
    if (LIKELY(current_fiber)) {
        current_fiber->errno_before_await = *current_fiber->errno_location;
        if (!state->parent)
            state->parent = &current_fiber->current_scope->slot;
        return true;
    }
    deliver_thread_mailbox = deliver_own;
    if (mailbox->pending == 0)
        mailbox->executor = (quern_executor){&thread_type, NULL};
    /* That gives it a cancel slot, which a race needs. */
    if (!state->ticket)
        state->ticket = &own.ticket;
    return true;
}

int quern_await_refusal(quern_op *op) {
    return !op ? QUERN_EINVAL : is_in_flight(op) ? QUERN_EINFLIGHT : QUERN_EDEADLK;
}

/* Leaves the operation as if it had failed with `status`. */
static NEVER_INLINE int undo_prepare(quern_op *op, int status) {
    if (op && !is_in_flight(op)) {
        memset(op->internal, 0, sizeof op->internal);
        op->status = status;
        op->bytes = 0;
    }
    return status;
}

int quern_await_note_start(quern_op *op, int status) {
    if (UNLIKELY(status < 0))
        return undo_prepare(op, status);
    current_mailbox()->pending++;
    if (QUERN_CHECKS && current_fiber)
        local_ops_add(current_fiber->locals, op, FRAME_ADDRESS());
    return 0;
}

int quern_await_started(quern_op *op, int status) {
    if (UNLIKELY(status < 0))
        return undo_prepare(op, status);
    struct mailbox *mailbox = current_mailbox();
    quern_fiber *fiber = current_fiber;
    mailbox->pending++;
    status = wait_for(mailbox, op);
    if (LIKELY(fiber))
        *fiber->errno_location = fiber->errno_before_await;
    return status;
}

int quern_await(quern_op *op) {
    fiber_check_locals(current_fiber);
    struct mailbox *mailbox = current_mailbox();
    return op && may_wait_for(mailbox, op) ? wait_for(mailbox, op) : QUERN_EINVAL;
}

static bool wins(quern_op *op, bool must_succeed) {
    return op && !is_in_flight(op) && (!must_succeed || op->status == 0);
}

/* Returns the winner's index, or an error. */
static int find_winner(struct mailbox *mailbox, quern_op *const *ops, size_t count,
                       bool must_succeed) {
    size_t first = 0;
    while (!ops[first])
        first++;
    for (size_t i = first; i < count; i++)
        if (wins(ops[i], must_succeed))
            return (int)i;
    for (size_t unfinished = first;;) {
        while (unfinished < count && !is_in_flight(ops[unfinished]))
            unfinished++;
        if (unfinished == count)
            return ops[first]->status;
        quern_op *delivered = deliver_next(mailbox, ops[unfinished]);
        if (!delivered)
            return QUERN_EDEADLK;
        for (size_t i = unfinished; i < count && wins(delivered, must_succeed); i++)
            if (ops[i] == delivered)
                return (int)i;
    }
}

static bool may_race(struct mailbox *mailbox, quern_op *const *ops, size_t count) {
    bool any = false;
    for (size_t i = 0; ops && count <= INT_MAX && i < count; i++) {
        if (!may_wait_for(mailbox, ops[i]))
            return false;
        any |= ops[i] != NULL;
    }
    return any;
}

int quern_await_any(quern_op *const *ops, size_t count) {
    fiber_check_locals(current_fiber);
    struct mailbox *mailbox = current_mailbox();
    return may_race(mailbox, ops, count) ? find_winner(mailbox, ops, count, false) : QUERN_EINVAL;
}

static int race(quern_op *const *ops, size_t count, bool must_succeed) {
    fiber_check_locals(current_fiber);
    struct mailbox *mailbox = current_mailbox();
    if (!may_race(mailbox, ops, count))
        return QUERN_EINVAL;
    int winner = find_winner(mailbox, ops, count, must_succeed);
    for (size_t i = 0; i < count; i++)
        cancel(ops[i]);
    for (size_t i = 0; i < count; i++)
        if (ops[i])
            wait_for(mailbox, ops[i]);
    return winner;
}

int quern_race(quern_op *const *ops, size_t count) {
    return race(ops, count, false);
}

int quern_race_for_success(quern_op *const *ops, size_t count) {
    return race(ops, count, true);
}
