/* Running a fiber: from a task, or from the slices of a job. */
#include "fiber/fiber.h"

#include "sched/fork.h"
#include "sched/strand.h"

#ifdef QUERN_TINY_QUEUES
#define AWAITS_PER_TURN 1
#else
#define AWAITS_PER_TURN 128
#endif

/* The start of the Itanium C++ ABI's __cxa_eh_globals. */
struct exceptions {
    void *caught;
    unsigned uncaught;
};

static _Atomic(void *(*)(void)) get_exceptions;

int quern_fiber_use_exceptions(void *(*get_globals)(void)) {
    STORE_RELAXED(&get_exceptions, get_globals);
    return 0;
}

int *quern_errno_location(void) {
    int *volatile location = &errno; /* So that no compiler takes this for a constant function. */
    return location;
}

static void wake(quern_fiber *fiber) {
    if (UNLIKELY(fiber->job))
        quern_job_resume(&fiber->job->job);
    else
        executor_post(fiber->executor, &fiber->step, POST_EVENT);
}

static void post_to_mailbox(quern_executor *executor, quern_task *task, enum post_kind kind) {
    (void)kind;
    struct mailbox *mailbox = mailbox_of(executor);
    quern_fiber *fiber = fiber_of_mailbox(mailbox);
    if (fiber == current_fiber && !LOAD_RELAXED(&mailbox->posted))
        task_list_append(&mailbox->taken, task);
    else if (mailbox_push(mailbox, task))
        wake(fiber);
}

static void count_pending(quern_executor *executor, int change) {
    executor_count_pending(fiber_of_mailbox(mailbox_of(executor))->executor, change);
}

const struct executor_type fiber_mailbox_type = {.post = post_to_mailbox,
                                                 .count_pending = count_pending};

/* What the function left behind may still use its local variables. So the calls that end the fiber
 * need room of their own, above those. */
static NEVER_INLINE int run_below_room(quern_fiber *fiber, void *argument) {
    volatile char room[2048];
    room[0] = 0;
    int result = fiber->run(argument);
    return result + room[0];
}

static void enter(void *argument) {
    quern_fiber *fiber = argument;
    context_begin(fiber->stack->context);
    void *given = fiber->argument;
    fiber->awaited = NULL;
    if (QUERN_CHECKS)
        *fiber->locals = (struct local_ops){.stack_top = (uintptr_t)FRAME_ADDRESS()};
    fiber->result = context_exit_uses_stack() ? run_below_room(fiber, given) : fiber->run(given);
    fiber->suspension = SUSPEND_FOR_GOOD;
    context_exit(fiber->stack->context);
}

static NEVER_INLINE void swap_exceptions(quern_fiber *fiber, struct exceptions *of_thread) {
    struct exceptions others = {of_thread->caught, of_thread->uncaught};
    of_thread->caught = fiber->caught_exceptions;
    of_thread->uncaught = fiber->uncaught_exceptions;
    fiber->caught_exceptions = others.caught;
    fiber->uncaught_exceptions = others.uncaught;
}

/* This side never changes threads, so it moves the fiber's thread-local state in and out. */
static ALWAYS_INLINE enum suspension resume(quern_fiber *fiber) {
    quern_fiber *outer = current_fiber;
    void *(*get)(void) = LOAD_RELAXED(&get_exceptions);
    struct exceptions *exceptions = get ? get() : NULL;
    if (exceptions)
        swap_exceptions(fiber, exceptions);
    current_fiber = fiber;
    fiber->awaits_left = AWAITS_PER_TURN;
    int *errno_location = fiber->errno_location = &errno;
    if (fiber->stack) {
        *errno_location = fiber->error_number;
        context_resume(fiber->stack->context);
    } else {
        fiber->stack = stack_take(&fibers_of(fiber)->stacks);
        context_start(fiber->stack->context, enter, fiber);
    }
    fiber->error_number = *errno_location;
    current_fiber = outer;
    if (exceptions)
        swap_exceptions(fiber, exceptions);
    return (enum suspension)fiber->suspension;
}

static int run_slice(quern_job *job) {
    quern_fiber *fiber = QUERN_CONTAINER_OF(job, struct fiber_job, job)->fiber;
    enum suspension why = resume(fiber);
    if (why == SUSPEND_TO_END_JOB)
        return 0;
    assert(why == SUSPEND_TO_WAIT || why == SUSPEND_TO_YIELD);
    return why == SUSPEND_TO_WAIT && mailbox_try_sleep(&fiber->mailbox) ? QUERN_JOB_WAIT
                                                                        : QUERN_JOB_MORE;
}

/* A job ends only while its fiber could run. If a cancel ended it, the fiber goes on as a task. */
static void on_job_done(quern_op *op) {
    quern_fiber *fiber = QUERN_CONTAINER_OF(op, struct fiber_job, job.op)->fiber;
    fiber->job = NULL;
    wake(fiber);
}

static NEVER_INLINE void submit_job(quern_fiber *fiber) {
    quern_executor *lane = &fork_lane_of(fiber->executor)->executor;
    quern_job *job = &fiber->job->job;
    quern_op_set_scope(&job->op, fiber->current_scope);
    quern_op_set_executor(&job->op, fiber->executor);
    int status = quern_job_submit(job, lane, fiber->job->spec, run_slice, on_job_done);
    assert(status == 0);
    (void)status;
}

/* Delivers the operations that it started and did not wait for. */
static NEVER_INLINE void drain_mailbox(quern_fiber *fiber) {
    while (fiber->mailbox.pending > 0)
        if (!mailbox_deliver(&fiber->mailbox) && mailbox_try_sleep(&fiber->mailbox))
            return;
    scope_release(&fiber->scope);
}

/* Its function has returned. Its stack is kept until all that it started has ended. */
static void end_function(quern_fiber *fiber) {
    quern_scope *own = &fiber->scope;
    if (QUERN_CHECKS)
        local_ops_check(fiber->locals, &fiber->mailbox.executor, NULL);
    for (quern_scope *scope; (scope = fiber->current_scope) != own;) {
        fiber->current_scope = scope_parent(scope);
        quern_scope_cancel(scope);
        scope_abandon(scope);
    }
    spin_lock(&own->slot.lock);
    if (fiber->result < 0)
        own->failure = fiber->result;
    cancel_slot_drop_spare(own);
    cancel_slot_cancel_locked(&own->slot, QUERN_ECANCELED);
    if (fiber->mailbox.pending == 0) {
        own->holds--;
        scope_unlock(own);
    } else {
        spin_unlock(&own->slot.lock);
        drain_mailbox(fiber);
    }
}

void fiber_step(quern_task *task) {
    quern_fiber *fiber = QUERN_CONTAINER_OF(task, quern_fiber, step);
    if (UNLIKELY(fiber->suspension == SUSPEND_FOR_GOOD)) {
        drain_mailbox(fiber);
        return;
    }
    enum suspension why = resume(fiber);
    if (why == SUSPEND_TO_WAIT) {
        if (!mailbox_try_sleep(&fiber->mailbox))
            wake(fiber);
    } else if (why == SUSPEND_FOR_GOOD) {
        end_function(fiber);
    } else if (why == SUSPEND_TO_YIELD) {
        executor_post(fiber->executor, &fiber->step, POST_QUEUED);
    } else {
        assert(why == SUSPEND_TO_BEGIN_JOB);
        submit_job(fiber);
    }
}

int quern_yield(void) {
    quern_fiber *fiber = current_fiber;
    if (!fiber)
        return 0;
    fiber_check_locals(fiber);
    if (!current_forks && (!fiber->job || quern_job_should_yield(&fiber->job->job)))
        fiber_suspend(fiber, SUSPEND_TO_YIELD);
    return quern_scope_cancelled(fiber->current_scope);
}

int quern_fiber_compute(const quern_job_spec *spec, quern_fiber_fn *compute, void *argument) {
    quern_fiber *fiber = current_fiber;
    if (!fiber || !compute || fiber->is_computing || current_forks)
        return QUERN_EINVAL;
    struct fiber_job job = {.fiber = fiber, .spec = spec};
    fiber->job = &job;
    fiber_suspend(fiber, SUSPEND_TO_BEGIN_JOB);
    if (!fiber->job)
        return job.job.op.status;
    fiber->is_computing = true;
    int result = compute(argument);
    fiber->is_computing = false;
    if (fiber->job)
        fiber_suspend(fiber, SUSPEND_TO_END_JOB);
    assert(!fiber->job);
    return result; /* NOLINT(clang-analyzer-core.StackAddressEscape): on_job_done has cleared it. */
}
