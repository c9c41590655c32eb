/* What a worker does with its time. */
#ifndef SCHED_WORKER_H
#define SCHED_WORKER_H

#include "sched/scheduler.h"

/* Runs one round without blocking. Returns false if there was nothing to do. */
bool worker_step(struct worker *worker);

/* Steps and sleeps on the calling thread until parking_dismiss. */
void worker_run(struct worker *worker);

#endif
