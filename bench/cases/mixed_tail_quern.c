/* mixed-tail on Quern: each request is a job. Only the number of workers is configured. */
#include "mixed_tail.h"

static quern_runtime *runtime;
static const mixed_plan *plan;

static int run_slice(quern_job *job) {
    mixed_request *request = QUERN_CONTAINER_OF(job, mixed_request, job);
    uint64_t now_ns = bench_now_ns();
    while (mixed_work(request, &now_ns))
        if (!plan->never_yields && quern_job_should_yield(job))
            return QUERN_JOB_MORE;
    return 0;
}

static void on_done(quern_op *op) {
    bench_check(op->status, "a job");
    mixed_finish(QUERN_CONTAINER_OF(op, mixed_request, job.op));
}

static void submit(mixed_request *request) {
    static quern_job_class classes[2];
    quern_job_spec spec = {0};
    if (plan->estimates == MIXED_GIVEN)
        spec = (quern_job_spec){.has_estimate = true, .estimate_ns = request->size_ns};
    else if (plan->estimates == MIXED_LEARNED)
        spec.job_class = &classes[request->size_ns > QUERN_MILLISECOND];
    bench_check(quern_job_submit(&request->job, quern_pool(runtime), &spec, run_slice, on_done),
                "quern_job_submit");
}

static void pin(quern_thread_role role, void *context) {
    (void)context;
    if (role == QUERN_THREAD_WORKER)
        mixed_pin_worker();
    else
        bench_pin(plan->two_workers ? BENCH_BOTH_CORES : BENCH_SERVER_CORE);
}

static void start(const bench_trial *trial, const mixed_plan *chosen) {
    plan = chosen;
    quern_config config = {
        .backend = trial->backend, .workers = plan->two_workers ? 2 : 1, .on_thread_start = pin};
    runtime = bench_configured_runtime(config);
}

static void stop(void) {
    bench_check(quern_runtime_destroy(runtime), "quern_runtime_destroy");
}

const mixed_subject mixed_quern = {start, submit, stop};
