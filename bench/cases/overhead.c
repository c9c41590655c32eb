/* overhead: what a yield check, a job and observation cost, on one worker with nothing else to do.
 * There is no peer. */
#include "bench.h"

#include <stdlib.h>
#include <unistd.h>

enum subject {
    YIELD_CHECK,
    JOB,
    TASK,
    TASK_WITH_HOOK,
    TASK_WITH_TRACE
};

static quern_runtime *runtime;
static quern_executor *pool;
static uint64_t left;

static void on_checked(quern_op *op) {
    bench_check(op->status, "a job");
    quern_runtime_stop(runtime);
}

static int check_for_yield(quern_job *job) {
    while (--left != 0)
        if (quern_job_should_yield(job))
            return QUERN_JOB_MORE;
    return 0;
}

static int do_nothing(quern_job *job) {
    (void)job;
    return 0;
}

static void submit_again(quern_op *op) {
    bench_check(op->status, "a job");
    if (left-- == 0)
        quern_runtime_stop(runtime);
    else
        quern_job_submit(QUERN_CONTAINER_OF(op, quern_job, op), pool, NULL, do_nothing,
                         submit_again);
}

static void post_again(quern_task *task) {
    if (--left == 0)
        quern_runtime_stop(runtime);
    else
        quern_post(task, pool, post_again);
}

static void ignore(const quern_slow_callback *slow, void *context) {
    (void)slow;
    (void)context;
}

static void with_quern(const bench_trial *trial, double *values) {
    static const uint64_t counts[] = {50000000, 500000, 10000000, 10000000, 200000};
    static quern_job job;
    static quern_task task;
    char path[] = "/tmp/quern-trace-XXXXXX";
    if (trial->parameter == TASK_WITH_TRACE) {
        close((int)bench_check_os(mkstemp(path), "mkstemp"));
        setenv("QUERN_TRACE", path, 1);
    }
    quern_config config = {.backend = trial->backend,
                           .workers = 1,
                           .on_slow_callback = trial->parameter == TASK_WITH_HOOK ? ignore : NULL};
    runtime = bench_configured_runtime(config);
    if (trial->parameter == TASK_WITH_TRACE)
        unlink(path);
    pool = quern_pool(runtime);
    left = counts[trial->parameter];

    uint64_t start_ns = bench_now_ns();
    if (trial->parameter == YIELD_CHECK)
        quern_job_submit(&job, pool, NULL, check_for_yield, on_checked);
    else if (trial->parameter == JOB)
        submit_again(&job.op);
    else
        quern_post(&task, pool, post_again);
    quern_runtime_wait(runtime);
    values[0] = (double)(bench_now_ns() - start_ns) / (double)counts[trial->parameter];
    bench_check(quern_runtime_destroy(runtime), "quern_runtime_destroy");
}

#define ALONE .quern = with_quern, .peer_name = "none"

static const bench_variant variants[] = {
    {.name = "yield-check", .parameter = YIELD_CHECK, ALONE},
    {.name = "job", .parameter = JOB, ALONE},
    {.name = "task", .setting = "unobserved", .parameter = TASK, ALONE},
    {.name = "task", .setting = "slow-hook", .parameter = TASK_WITH_HOOK, ALONE},
    {.name = "task", .setting = "traced", .parameter = TASK_WITH_TRACE, ALONE},
};

static const bench_case overhead = {
    .name = "overhead",
    .summary = "the cost of a yield check, of an empty job, and of observing an empty task",
    .rounds = 9,
    .metrics = {{.name = "time", .unit = "ns"}},
    .variants = variants,
    .variant_count = BENCH_COUNT(variants),
};
BENCH_REGISTER(overhead)
