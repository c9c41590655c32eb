/* Joins of two functions, on which parallel loops are built. */
#ifndef SCHED_FORK_H
#define SCHED_FORK_H

#include "sched/scheduler.h"

/* Not NULL while the calling thread is inside a join, where it must not switch stacks. */
extern THREAD_LOCAL struct fork_stack *current_forks;

/* The lane on which other threads help with work that was started on `executor`. */
struct lane *fork_lane_of(quern_executor *executor);

/* Shares the calling thread's pending forks now. For work that goes on long without forking. */
void fork_share_pending(void);

#endif
