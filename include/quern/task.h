/** @file
 *  Tasks: functions that run once on an executor.
 *
 *  @snippet scheduling.c task.h */
#ifndef QUERN_TASK_H
#define QUERN_TASK_H

#include <quern/types.h>

QUERN_BEGIN_DECLS

/** A function to run on an executor. Embed it in your own struct. */
typedef struct quern_task quern_task;

/** A task's function. It may free the task, or post it again. */
typedef void quern_task_fn(quern_task *task);

/** A task. The caller owns it, and need not initialise it. */
struct quern_task {
    quern_task *next;   /**< Private. */
    quern_task_fn *run; /**< Private. */
};

/** Runs @p run on @p executor, once, and never on this call's stack.
 *
 *  @p task must stay valid, and must not be posted again, until @p run starts. Posting allocates
 *  nothing. A strand or port runs tasks in the order posted; a lane promises no order, and a worker
 *  tends to run first the task that it posted last. Any thread.
 *  @return 0; `QUERN_EINVAL` for a NULL argument; `QUERN_EFORKED`; in a debug build,
 *  `QUERN_EINFLIGHT` if it notices that @p task is posted already. */
QUERN_API int quern_post(quern_task *task, quern_executor *executor, quern_task_fn *run);

QUERN_END_DECLS

#endif
