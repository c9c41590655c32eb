/* Fibers.
 *
 * A fiber is a task that switches to the fiber's stack. The fiber switches back with the reason
 * why, and the thread then acts on it: so nothing can resume a fiber that is still on its stack.
 *
 * Code on a fiber may change threads at each fiber_suspend. It reads `current_fiber` before that,
 * and reaches other thread-locals only through calls into other folders. A compiler keeps the
 * address of a thread-local across a call, so none of those functions may be inlined here or in a
 * program's fiber. That is why the library is built without link-time optimisation. */
#ifndef FIBER_FIBER_H
#define FIBER_FIBER_H

#define QUERN_KEEP_ERRNO

#include "fiber/locals.h"
#include "fiber/mailbox.h"
#include "fiber/stack.h"
#include "op/operations.h"
#include "op/scope.h"

#include <quern/fiber.h>
#include <quern/job.h>

enum suspension {
    SUSPEND_TO_WAIT, /* Until its mailbox has something. */
    SUSPEND_TO_YIELD,
    SUSPEND_TO_BEGIN_JOB,
    SUSPEND_TO_END_JOB,
    SUSPEND_FOR_GOOD
};

/* Of quern_fiber_compute. It lies on the fiber's stack. */
struct fiber_job {
    quern_job job;
    quern_fiber *fiber;
    const quern_job_spec *spec;
};

struct quern_fiber {
    quern_scope scope; /* Its own. */
    char name[56];     /* Guarded by that scope's lock. */
    quern_task step;
    struct mailbox mailbox;
    quern_executor *executor; /* Retained. */
    quern_fiber_fn *run;
    struct stack *stack; /* From its first step on. */
    quern_scope *current_scope;
    struct fiber_job *job; /* While it runs as one. */
    union {
        void *argument;    /* Until it runs. */
        quern_op *awaited; /* The first operation that it waits for, while it does. */
    };
    /* Thread-local state, while it is suspended. */
    void *caught_exceptions;
    unsigned uncaught_exceptions;
    int error_number;

    int *errno_location;    /* That of the thread which runs it. */
    int errno_before_await; /* Starting an operation may change errno, and an await does not. */

    int result;
    uint8_t suspension;
    uint8_t awaits_left; /* Before it must yield. */
    bool is_computing;
    bool has_ended; /* Guarded by its scope's lock. */

    struct local_ops locals[]; /* One if QUERN_CHECKS, and otherwise none. */
};

/* What the fibers of one runtime share. */
struct fibers {
    struct resource resource;
    void (*step)(quern_task *task); /* fiber_step, for code that must not link this folder. */
    struct slab records;
    struct stack_pool stacks;
};

static inline quern_fiber *fiber_of_mailbox(struct mailbox *mailbox) {
    return QUERN_CONTAINER_OF(mailbox, quern_fiber, mailbox);
}

static inline struct fibers *fibers_of(const quern_fiber *fiber) {
    return LOAD_RELAXED(&fiber->scope.slot.scheduler->operations->fibers);
}

/* On the fiber's own stack. */
static ALWAYS_INLINE void fiber_suspend(quern_fiber *fiber, enum suspension why) {
    fiber->suspension = (uint8_t)why;
    context_leave(fiber->stack->context);
}

/* In a function that the program calls in order to wait. `fiber` may be NULL. */
static ALWAYS_INLINE void fiber_check_locals(quern_fiber *fiber) {
    if (QUERN_CHECKS && fiber)
        local_ops_check(fiber->locals, &fiber->mailbox.executor, FRAME_ADDRESS());
}

/* The function of `step`, and the type of a fiber's mailbox. */
void fiber_step(quern_task *task);
extern const struct executor_type fiber_mailbox_type;

#endif
