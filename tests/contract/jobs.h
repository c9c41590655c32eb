/* A job that records what happens to it, for the tests of jobs, lanes and statistics. */
#ifndef QUERN_TESTS_JOBS_H
#define QUERN_TESTS_JOBS_H

#include "harness.h"

struct test_job {
    quern_job job;
    /* Records the job's completion. Its operation is free for the job to wait on. */
    struct probe probe;
    struct counter slices, gate;
    /* Its place among the first slices of all jobs. */
    size_t started;
    int result;
};

static inline struct test_job *test_job_of(quern_job *job) {
    return QUERN_CONTAINER_OF(job, struct test_job, job);
}

quern_executor *lane(quern_lane which);
quern_stats snapshot(void);
/* One worker, on a lane that no stand-in serves, so that holding it keeps jobs queued. */
quern_executor *start_lone_worker(quern_config config);

struct test_job *new_job(void);
quern_job_spec lasting(uint64_t estimate_ns);
struct test_job *submit_job(struct test_job *job, quern_executor *executor, quern_job_spec spec,
                            quern_job_fn *run);
/* The job's status once it has completed; PROBE_STUCK if it never does. */
int job_wait(struct test_job *job);

/* Counts a slice, and returns how many there have been. */
size_t begin_slice(quern_job *job);
/* Returns `result`. */
int run_once(quern_job *job);
/* Computes, and yields when told to, until its gate opens. */
int run_until_released(quern_job *job);

#endif
