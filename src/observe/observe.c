#include "observe/observe.h"

#include "base/clock.h"
#include "op/job.h"
#include "op/op.h"
#include "sched/strand.h"
#include "sched/timer.h"

static struct span describe(quern_task *task) {
    if (task->run == op_deliver) {
        const struct op_state *state = op_state(op_of_task(task));
        return (struct span){op_name(state), NULL, (any_fn *)state->done, 0};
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
    struct span span = describe(task);
    span.start_ns = scheduler->tracer ? clock_now() : 0;
    scheduler_begin_span(&span);
    task->run(task);
    scheduler_end_span(scheduler, &span);
}
