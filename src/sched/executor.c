#include "sched/executor.h"

#include "sched/scheduler.h"
#include "sched/strand.h"

void executor_count_pending(quern_executor *executor, int change) {
    quern_executor *base = executor_base(executor);
    if (base->type->count_pending)
        base->type->count_pending(base, change);
}

int quern_post(quern_task *task, quern_executor *executor, quern_task_fn *run) {
    if (UNLIKELY(!task || !executor || !run))
        return QUERN_EINVAL;
    if (UNLIKELY(scheduler_is_forked(executor->scheduler)))
        return QUERN_EFORKED;
    if (!posted_tasks_add(&executor->scheduler->posted_tasks, task)) {
        misuse_report(QUERN_EINFLIGHT, "task %p was posted again before it started", (void *)task);
        return QUERN_EINFLIGHT;
    }
    task->run = run;
    executor_post(executor, task, POST_SPAWNED);
    return 0;
}

quern_executor *quern_executor_retain(quern_executor *executor) {
    if (executor && executor->type->retain && !scheduler_is_forked(executor->scheduler))
        executor->type->retain(executor);
    return executor;
}

void quern_executor_release(quern_executor *executor) {
    if (executor && executor->type->release && !scheduler_is_forked(executor->scheduler))
        executor->type->release(executor);
}
