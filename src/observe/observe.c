#include "observe/observe.h"

#include "base/clock.h"
#include "runtime/runtime.h"
#include "observe/trace.h"
#include "sched/strand.h"
#include "sched/timer.h"

void observe_begin(const struct span *span) {
    if (current_worker) {
        STORE_RELAXED(&current_worker->callback, span->callback);
        STORE_RELAXED(&current_worker->callback_kind, span->kind);
    }
}

void observe_end(quern_runtime *runtime, const struct span *span) {
    if (runtime->tracing)
        trace_add(span, clock_now());
}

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
    quern_runtime *runtime = QUERN_CONTAINER_OF(scheduler, quern_runtime, io.scheduler);
    struct span span = describe(task);
    span.start_ns = runtime->tracing ? clock_now() : 0;
    observe_begin(&span);
    task->run(task);
    observe_end(runtime, &span);
}

struct slow_report {
    quern_task task;
    quern_runtime *runtime;
    quern_slow_callback slow;
};

static void tell_program(quern_task *task) {
    struct slow_report *report = QUERN_CONTAINER_OF(task, struct slow_report, task);
    const quern_config *config = &report->runtime->config;
    config->on_slow_callback(&report->slow, config->context);
    memory_release(&config->allocator, report);
}

void observe_report_slow(quern_runtime *runtime, struct worker *worker, uint32_t index,
                         quern_lane lane, uint64_t held_ns) {
    scheduler_count(&runtime->io.scheduler, COUNTER_SLOW_CALLBACKS, 1);
    if (!runtime->config.on_slow_callback)
        return;
    struct slow_report *report = memory_allocate(&runtime->config.allocator, sizeof *report);
    if (report) {
        quern_slow_callback slow = {LOAD_RELAXED(&worker->callback),
                                    LOAD_RELAXED(&worker->callback_kind), held_ns, index, lane};
        *report = (struct slow_report){{NULL, tell_program}, runtime, slow};
        executor_post(&runtime->blocking.executor, &report->task, POST_QUEUED);
    }
}
