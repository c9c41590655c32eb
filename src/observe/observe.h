/* Watching each callback, for the trace and for the report of slow ones. Unless one of those is
 * on, all of this costs a branch. */
#ifndef OBSERVE_OBSERVE_H
#define OBSERVE_OBSERVE_H

#include "sched/scheduler.h"

/* The scheduler's `run_observed`. */
void observe_task(struct scheduler *scheduler, quern_task *task);

#endif
