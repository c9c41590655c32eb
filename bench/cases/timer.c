/* timer: re-arm a random one of a million armed timers.
 *
 * Both sides draw the same timers and the same delays, too long to pass during the trial, and both
 * re-arm on the thread that would run the callbacks. libuv counts a delay from the time that its
 * loop last cached, while quern_timer_start() reads the clock; the variant `deadline` caches the
 * time for Quern too. In the variant `outside`, Quern's timers are re-armed from another thread,
 * which libuv does not allow. Afterwards a sample is re-armed to fire, and only it may. */
#include "bench.h"

#include <stdatomic.h>
#include <uv.h>

enum {
    TIMERS = 1000000,
    REARMS = 1000000,
    SAMPLE_STRIDE = 1000,
    SHORTEST_DELAY_MS = 60000,
    DELAY_RANGE_MS = 60000
};

enum style {
    DELAY_ON_WORKER,
    DEADLINE_ON_WORKER,
    DELAY_FROM_OUTSIDE
};

typedef void arm_fn(uint32_t index, uint64_t delay_ms);

static atomic_uint fired;

static void count_firing(size_t index) {
    if (index % SAMPLE_STRIDE != 0)
        bench_fail("a timer fired early");
    atomic_fetch_add(&fired, 1);
}

static void check_firings(void) {
    if (atomic_load(&fired) != TIMERS / SAMPLE_STRIDE)
        bench_fail("%u timers fired, not %d", atomic_load(&fired), TIMERS / SAMPLE_STRIDE);
}

static void measure(arm_fn *arm, double *values) {
    uint64_t seed = 1;
    for (uint32_t i = 0; i < TIMERS; i++)
        arm(i, SHORTEST_DELAY_MS + bench_random(&seed, DELAY_RANGE_MS));

    uint64_t cpu_ns = bench_cpu_ns(0);
    uint64_t start_ns = bench_now_ns();
    for (uint32_t i = 0; i < REARMS; i++) {
        uint32_t index = bench_random(&seed, TIMERS);
        arm(index, SHORTEST_DELAY_MS + bench_random(&seed, DELAY_RANGE_MS));
    }
    values[0] = (double)(bench_now_ns() - start_ns) / REARMS;
    values[1] = (double)(bench_cpu_ns(0) - cpu_ns) / REARMS;

    for (uint32_t i = 0; i < TIMERS; i += SAMPLE_STRIDE)
        arm(i, 1);
}

static quern_timer **quern_timers;
static uint64_t cached_now_ns;

static void on_quern_timer(quern_timer *timer, void *index) {
    (void)timer;
    count_firing((uintptr_t)index);
}

static void arm_quern_delay(uint32_t index, uint64_t delay_ms) {
    bench_check(quern_timer_start(quern_timers[index], delay_ms * QUERN_MILLISECOND, 0),
                "quern_timer_start");
}

static void arm_quern_deadline(uint32_t index, uint64_t delay_ms) {
    uint64_t deadline_ns = cached_now_ns + delay_ms * QUERN_MILLISECOND;
    bench_check(quern_timer_start_at(quern_timers[index], deadline_ns, 0), "quern_timer_start_at");
}

struct job {
    quern_task task;
    quern_runtime *runtime;
    arm_fn *arm;
    double *values;
};

static void run_job(quern_task *task) {
    struct job *job = QUERN_CONTAINER_OF(task, struct job, task);
    quern_timers = bench_allocate(TIMERS, sizeof *quern_timers);
    for (uintptr_t i = 0; i < TIMERS; i++)
        bench_check(quern_timer_create(quern_pool(job->runtime), on_quern_timer, (void *)i,
                                       &quern_timers[i]),
                    "quern_timer_create");
    cached_now_ns = quern_now();
    measure(job->arm, job->values);
    quern_runtime_stop(job->runtime);
}

static void with_quern(const bench_trial *trial, double *values) {
    static struct job job;
    job.runtime = bench_runtime(trial);
    job.arm = trial->parameter == DEADLINE_ON_WORKER ? arm_quern_deadline : arm_quern_delay;
    job.values = values;
    if (trial->parameter == DELAY_FROM_OUTSIDE)
        run_job(&job.task);
    else
        bench_check(quern_post(&job.task, quern_pool(job.runtime), run_job), "quern_post");
    bench_check(quern_runtime_wait(job.runtime), "quern_runtime_wait");
    while (atomic_load(&fired) < TIMERS / SAMPLE_STRIDE)
        bench_sleep(QUERN_MILLISECOND);
    check_firings();
}

static uv_timer_t *libuv_timers;

static void on_libuv_timer(uv_timer_t *timer) {
    count_firing((size_t)(timer - libuv_timers));
}

static void arm_libuv(uint32_t index, uint64_t delay_ms) {
    bench_check_uv(uv_timer_start(&libuv_timers[index], on_libuv_timer, delay_ms, 0),
                   "uv_timer_start");
}

static void with_libuv(const bench_trial *trial, double *values) {
    (void)trial;
    uv_loop_t *loop = uv_default_loop();
    libuv_timers = bench_allocate(TIMERS, sizeof *libuv_timers);
    for (size_t i = 0; i < TIMERS; i++)
        bench_check_uv(uv_timer_init(loop, &libuv_timers[i]), "uv_timer_init");
    measure(arm_libuv, values);
    while (atomic_load(&fired) < TIMERS / SAMPLE_STRIDE)
        uv_run(loop, UV_RUN_NOWAIT);
    check_firings();
}

#define SIDES .quern = with_quern, .peer = with_libuv, .peer_name = "libuv"

static const bench_variant variants[] = {
    {.name = "main", .parameter = DELAY_ON_WORKER, SIDES, .target = 4},
    {.name = "deadline", .parameter = DEADLINE_ON_WORKER, SIDES},
    {.name = "outside", .parameter = DELAY_FROM_OUTSIDE, SIDES},
};

static const bench_case timer = {
    .name = "timer",
    .summary = "re-arm a random one of a million timers",
    .rounds = 5,
    .metrics = {{.name = "time", .unit = "ns/re-arm"}, {.name = "cpu", .unit = "ns/re-arm"}},
    .variants = variants,
    .variant_count = BENCH_COUNT(variants),
};
BENCH_REGISTER(timer)
