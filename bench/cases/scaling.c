/* scaling: echo, tasks and jobs on 1, 2, 4... workers, up to one for each CPU. Nothing is pinned.
 *
 * The peer is Quern on one worker, so the ratio is the speed-up. Echo has a generator for each
 * worker, and they share the machine: expect it to level off at half of the CPUs. Tasks take about
 * 0.2 us and jobs 2 us, and each starts a successor as it ends. */
#include "echo.h"

#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define WARM_UP_NS (30 * QUERN_MILLISECOND)
#define MEASURED_NS (150 * QUERN_MILLISECOND)

enum {
    CHAINS_A_WORKER = 16,
    CONNECTIONS_A_WORKER = 64,
    TASK_STEPS = 200,
    JOB_STEPS = 2000,
    MOST_COUNTS = 12
};

static uint32_t workers;

static quern_runtime *start_runtime(const bench_trial *trial) {
    bench_pin(BENCH_ALL_CORES);
    return bench_configured_runtime((quern_config){.backend = trial->backend, .workers = workers});
}

static void store(double units, uint64_t elapsed_ns, uint64_t cpu_ns, double *values) {
    values[0] = units * QUERN_SECOND / (double)elapsed_ns;
    values[1] = (double)cpu_ns / units;
}

static void serve(const bench_trial *trial, int listener) {
    echo_serve_quern_on(trial, start_runtime(trial), listener);
}

/* Shared with the generators. */
struct start_line {
    atomic_uint ready;
    _Atomic uint64_t end_ns, requests;
};

static void generate(const bench_server *server, struct start_line *line) {
    echo_load_connect(server, CONNECTIONS_A_WORKER, CONNECTIONS_A_WORKER, ECHO_REQUEST_SIZE);
    echo_load_run(server, bench_now_ns() + WARM_UP_NS);
    line->ready++;
    while (line->end_ns == 0)
        bench_sleep(100 * QUERN_MICROSECOND);
    line->requests += (uint64_t)echo_load_run(server, line->end_ns);
    _exit(0);
}

static bool reap_generator(int options) {
    int status = 0;
    bool ended = bench_check_os(waitpid(-1, &status, options), "waitpid") != 0;
    if (status != 0)
        bench_fail("a generator or the server failed");
    return ended;
}

static void measure_echo(const bench_trial *trial, double *values) {
    struct start_line *line =
        mmap(NULL, sizeof *line, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    bench_check_os(line == MAP_FAILED ? -1 : 0, "mmap");
    bench_server server = bench_server_start(serve, trial);
    bench_pin(BENCH_ALL_CORES);
    for (uint32_t i = 0; i < workers; i++)
        if (bench_fork() == 0)
            generate(&server, line);
    while (line->ready < workers && !reap_generator(WNOHANG))
        bench_sleep(QUERN_MILLISECOND);

    uint64_t cpu_ns = bench_server_cpu_ns(&server), start_ns = bench_now_ns();
    line->end_ns = start_ns + MEASURED_NS;
    for (uint32_t i = 0; i < workers; i++)
        reap_generator(0);
    uint64_t elapsed_ns = bench_now_ns() - start_ns;
    store((double)line->requests, elapsed_ns, bench_server_cpu_ns(&server) - cpu_ns, values);
    bench_server_stop(&server);
}

struct chain {
    quern_job job;
    quern_task task;
    uint64_t random;
    _Atomic uint64_t runs;
    char padding[128];
};

static quern_executor *pool;

static void compute(struct chain *chain, int steps) {
    uint64_t random = chain->random;
    for (int i = 0; i < steps; i++)
        bench_random(&random, 1);
    chain->random = random;
    uint64_t runs = atomic_load_explicit(&chain->runs, memory_order_relaxed);
    atomic_store_explicit(&chain->runs, runs + 1, memory_order_relaxed);
}

static void run_task(quern_task *task) {
    compute(QUERN_CONTAINER_OF(task, struct chain, task), TASK_STEPS);
    bench_check(quern_post(task, pool, run_task), "quern_post");
}

static void start_tasks(struct chain *chain) {
    run_task(&chain->task);
}

static int run_job(quern_job *job) {
    compute(QUERN_CONTAINER_OF(job, struct chain, job), JOB_STEPS);
    return 0;
}

static void submit_job(quern_op *op) {
    bench_check(op->status, "a job");
    bench_check(
        quern_job_submit(QUERN_CONTAINER_OF(op, quern_job, op), pool, NULL, run_job, submit_job),
        "quern_job_submit");
}

static void start_jobs(struct chain *chain) {
    submit_job(&chain->job.op);
}

static uint64_t total_runs(struct chain *chains, size_t count) {
    uint64_t runs = 0;
    for (size_t i = 0; i < count; i++)
        runs += chains[i].runs;
    return runs;
}

static void measure_chains(void (*start)(struct chain *), const bench_trial *trial,
                           double *values) {
    size_t count = (size_t)CHAINS_A_WORKER * workers;
    struct chain *chains = bench_allocate(count, sizeof *chains);
    pool = quern_pool(start_runtime(trial));
    for (size_t i = 0; i < count; i++)
        start(&chains[i]);
    bench_sleep(WARM_UP_NS);
    uint64_t cpu_ns = bench_cpu_ns(0), start_ns = bench_now_ns(), runs = total_runs(chains, count);
    bench_sleep(MEASURED_NS);
    runs = total_runs(chains, count) - runs;
    store((double)runs, bench_now_ns() - start_ns, bench_cpu_ns(0) - cpu_ns, values);
}

struct work {
    const char *name;
    void (*start)(struct chain *chain); /* NULL for echo. */
};

static const struct work works[] = {{"echo", NULL}, {"tasks", start_tasks}, {"jobs", start_jobs}};

static void measure(const bench_trial *trial, uint32_t count, double *values) {
    const struct work *work = trial->plan;
    workers = count;
    if (work->start)
        measure_chains(work->start, trial, values);
    else
        measure_echo(trial, values);
}

static void with_many(const bench_trial *trial, double *values) {
    measure(trial, (uint32_t)trial->parameter, values);
}

static void with_one(const bench_trial *trial, double *values) {
    measure(trial, 1, values);
}

static bench_variant variants[BENCH_COUNT(works) * MOST_COUNTS];

static bench_case scaling = {
    .name = "scaling",
    .summary = "echo, tasks and jobs on up to one worker for each CPU, against one worker",
    .rounds = 3,
    .metrics = {{.name = "rate", .unit = "1/s", .better = BENCH_HIGHER},
                {.name = "cpu", .unit = "ns"}},
    .variants = variants,
};

__attribute__((constructor)) static void register_scaling(void) {
    static char settings[MOST_COUNTS][24];
    long cpus = bench_cpu_count();
    for (const struct work *work = works; work < works + BENCH_COUNT(works); work++) {
        for (long i = 0, count = 1; i < MOST_COUNTS && count < cpus; i++) {
            count = 2 * count < cpus ? 2 * count : cpus;
            snprintf(settings[i], sizeof settings[i], "%ld", count);
            variants[scaling.variant_count++] = (bench_variant){.name = work->name,
                                                                .setting = settings[i],
                                                                .parameter = count,
                                                                .plan = work,
                                                                .quern = with_many,
                                                                .peer = with_one,
                                                                .peer_name = "one worker"};
        }
    }
    bench_register(&scaling);
}
