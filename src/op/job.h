/* The jobs of each lane. */
#ifndef OP_JOB_H
#define OP_JOB_H

#include "base/distribution.h"
#include "base/list.h"
#include "base/spin.h"
#include "sched/fair.h"

#include <quern/task.h>

struct job_lane {
    struct lane *lane;
    struct spin lock;
    /* Guarded by the lock. */
    quern_fair_queue queue;
    struct link running;
    uint64_t rejected;
    uint64_t cancelled;
    uint64_t preempted;
    struct distribution wait;
    struct distribution response;
};

extern const char *const lane_names[QUERN_LANE_COUNT];

void jobs_init(quern_runtime *runtime);
void jobs_destroy(quern_runtime *runtime);

/* Once the runtime is cancelling. */
void jobs_cancel_all(quern_runtime *runtime);

/* The function of each lane's `next_job`. */
void jobs_run_next(quern_task *task);

#endif
