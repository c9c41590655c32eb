/* Watching each callback, for the trace and for the report of slow ones. Unless one of those is
 * on, all of this costs a branch. */
#ifndef OBSERVE_OBSERVE_H
#define OBSERVE_OBSERVE_H

#include "sched/scheduler.h"

/* One run of a callback. */
struct span {
    const char *kind;
    const char *name; /* The program's, or NULL. */
    any_fn *callback;
    uint64_t start_ns;
};

/* The scheduler's `run_observed`. */
void observe_task(struct scheduler *scheduler, quern_task *task);

/* Around a callback that observe_task cannot see. */
void observe_begin(const struct span *span);
void observe_end(quern_runtime *runtime, const struct span *span);

/* From the monitor. Has the program's hook told, on the blocking pool. */
void observe_report_slow(quern_runtime *runtime, struct worker *worker, uint32_t index,
                         quern_lane lane, uint64_t held_ns);

#endif
