/* What a worker does with its time. */
#ifndef SCHED_WORKER_H
#define SCHED_WORKER_H

#include "sched/scheduler.h"

/* Runs one round without blocking. Returns false if there was nothing to do. */
bool worker_step(struct worker *worker);

/* Does the I/O work that is queued. Returns false if there was none. */
bool worker_do_io_work(struct worker *worker);

/* Follows each spin or sleep, for a caller that steps the worker itself. */
void worker_end_idle(struct worker *worker);

/* Between these the calling thread is `worker`, and counts as awake. The first returns the worker
 * that it was before, if any. */
struct worker *worker_enter(struct worker *worker);
void worker_exit(struct worker *worker, struct worker *outer);

/* Steps and sleeps on the calling thread until parking_dismiss. */
void worker_run(struct worker *worker);

/* Readies a zeroed or used `worker` as a guest. One that will sleep needs `woken` initialised. */
void worker_prepare_guest(struct worker *worker, struct scheduler *scheduler);

/* Drives the backend on the calling thread, at least once, until parking_dismiss or the timeout. */
void worker_run_guest(struct worker *worker, uint64_t timeout_ns);

#endif
