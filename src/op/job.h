/* The jobs of each lane. */
#ifndef OP_JOB_H
#define OP_JOB_H

#include "base/list.h"
#include "base/spin.h"
#include "sched/fair.h"
#include "sched/scheduler.h"

#include <quern/job.h>
#include <quern/task.h>

struct job_lane {
    struct lane *lane;
    struct spin lock;
    /* Guarded by the lock. */
    quern_fair_queue queue;
    struct link running;
};

extern const char *const lane_names[QUERN_LANE_COUNT];

void jobs_init(struct scheduler *scheduler);
void jobs_destroy(struct scheduler *scheduler);

/* Calls `visit` for each job that is running or queued, with its lane's lock held. */
void jobs_visit(struct scheduler *scheduler,
                void (*visit)(quern_job *job, bool is_running, void *context), void *context);

/* Once the runtime is cancelling. */
void jobs_cancel_all(struct scheduler *scheduler);

/* The function of each lane's `next_job`. */
void jobs_run_next(quern_task *task);

#endif
