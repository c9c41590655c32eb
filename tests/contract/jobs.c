#include "jobs.h"

quern_executor *lane(quern_lane which) {
    return quern_pool_lane(runtime(), which);
}

quern_stats snapshot(void) {
    quern_stats stats;
    assert_ok(quern_runtime_stats(runtime(), &stats));
    return stats;
}

quern_executor *start_lone_worker(quern_config config) {
    config.lanes[QUERN_LANE_NORMAL] = (quern_lane_config){.workers = 1, .isolated = true};
    return quern_pool(start_runtime(config));
}

struct test_job *new_job(void) {
    struct test_job *job = NEW(struct test_job);
    assert_ok(quern_op_set_ticket(&job->job.op, &job->probe.ticket));
    return job;
}

quern_job_spec lasting(uint64_t estimate_ns) {
    return (quern_job_spec){.has_estimate = true, .estimate_ns = estimate_ns};
}

static void on_done(quern_op *op) {
    probe_run(&QUERN_CONTAINER_OF(op, struct test_job, job.op)->probe.task);
}

struct test_job *submit_job(struct test_job *job, quern_executor *executor, quern_job_spec spec,
                            quern_job_fn *run) {
    assert_ok(quern_job_submit(&job->job, executor, &spec, run, on_done));
    return job;
}

int job_wait(struct test_job *job) {
    return counter_wait(&job->probe.completions, 1) ? job->job.op.status : PROBE_STUCK;
}

size_t begin_slice(quern_job *job) {
    static atomic_size_t started;
    struct test_job *own = test_job_of(job);
    if (counter_value(&own->slices) == 0)
        own->started = atomic_fetch_add_explicit(&started, 1, memory_order_relaxed);
    return counter_add(&own->slices);
}

int run_once(quern_job *job) {
    begin_slice(job);
    return test_job_of(job)->result;
}

int run_until_released(quern_job *job) {
    begin_slice(job);
    while (!gate_is_open(&test_job_of(job)->gate))
        if (quern_job_should_yield(job))
            return QUERN_JOB_MORE;
    return QUERN_OK;
}
