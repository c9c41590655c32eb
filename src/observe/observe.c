#include "observe/observe.h"

#include "base/clock.h"
#include "fiber/fiber.h"
#include "observe/describe.h"
#include "op/job.h"
#include "op/op.h"
#include "sched/strand.h"
#include "sched/timer.h"

/* The span's name is written to `name`, if there is a trace. */
static struct span describe(struct scheduler *scheduler, quern_task *task, struct text *name) {
    if (task->run == op_deliver) {
        quern_op *op = op_of_task(task);
        const struct op_state *state = op_state(op);
        if (scheduler->tracer && op->handle && state->kind != OP_CUSTOM)
            describe_handle(name, op->handle);
        return (struct span){op_name(state), NULL, (any_fn *)state->done, 0};
    }
    /* Pairs with the first spawn. */
    const struct fibers *fibers = LOAD_ACQUIRE(&scheduler->operations->fibers);
    if (fibers && task->run == fibers->step) {
        const quern_fiber *fiber = QUERN_CONTAINER_OF(task, quern_fiber, step);
        if (scheduler->tracer && fiber->scope.slot.name)
            text_add(name, "%s", fiber->scope.slot.name);
        return (struct span){"fiber", NULL, (any_fn *)fiber->run, 0};
    }
    if (task->run == timer_run) {
        const quern_timer *timer = QUERN_CONTAINER_OF(task, quern_timer, task);
        return (struct span){"timer", NULL, (any_fn *)timer->fire, 0};
    }
    return (struct span){"task", NULL, (any_fn *)task->run, 0};
}

void observe_task(struct scheduler *scheduler, quern_task *task) {
    /* These show what they run themselves. */
    if (task->run == strand_run || task->run == jobs_run_next) {
        task->run(task);
        return;
    }
    char room[DESCRIPTION_BYTES];
    struct text name = text_in(room, sizeof room);
    struct span span = describe(scheduler, task, &name);
    span.name = name.length != 0 ? room : NULL;
    span.start_ns = scheduler->tracer ? clock_now() : 0;
    scheduler_begin_span(&span);
    task->run(task);
    scheduler_end_span(scheduler, &span);
}
