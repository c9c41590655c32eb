/* Pooled tasks: a function and its argument, for work that has no task of its own to post.
 *
 * They are the one way in which the runtime's own work reaches the blocking pool. */
#ifndef SCHED_POOLED_TASK_H
#define SCHED_POOLED_TASK_H

#include "sched/scheduler.h"

struct pooled_task {
    quern_task task;
    struct scheduler *scheduler;
    void (*run)(void *context);
    void *context;
};

static inline void pooled_task_destroy(struct pooled_task *task) {
    slab_give(&task->scheduler->pooled_tasks, task);
}

static inline void pooled_task_run(quern_task *task) {
    struct pooled_task pooled = *QUERN_CONTAINER_OF(task, struct pooled_task, task);
    pooled_task_destroy(QUERN_CONTAINER_OF(task, struct pooled_task, task));
    pooled.run(pooled.context);
}

/* NULL when memory has run out. Post it or destroy it. */
static inline struct pooled_task *pooled_task_create(struct scheduler *scheduler,
                                                     void (*run)(void *context), void *context) {
    struct pooled_task *task = slab_take(&scheduler->pooled_tasks);
    if (task)
        *task = (struct pooled_task){{NULL, pooled_task_run}, scheduler, run, context};
    return task;
}

/* Creates one and posts it. Returns a status. */
static inline int pooled_task_post(quern_executor *executor, void (*run)(void *context),
                                   void *context) {
    struct pooled_task *task = pooled_task_create(executor->scheduler, run, context);
    if (task)
        executor_post(executor, &task->task, POST_EVENT);
    return task ? 0 : QUERN_ENOMEM;
}

#endif
