/* mixed-tail and mixed-load: the response times of short requests among long ones.
 *
 * Both sides get the same Poisson arrivals, and a response counts from the intended arrival. With
 * one worker, a thread on the other core submits them. With two there is no core to spare, so
 * running requests submit those that come due. A thread of the idle class fills each worker's core
 * while it sleeps, since a halted virtual CPU can take longer to wake than all that is measured.
 *
 * One pause of the machine that lasts 0.5% of a trial decides its p99, whatever the scheduler. So
 * trials are short and many, each round with other arrivals, and the median is an undisturbed one
 * unless most are disturbed. No request is left out of a trial's figures. */
#include "mixed_tail.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>

enum {
    SHORT_NS = 10000,
    LONG_NS = 5000000,
    ONE_LONG_IN = 200,
    /* A longer gap between two readings of the clock is a pause by the OS, and not work. */
    LONGEST_STEP_NS = 1000,
    /* Gaps longer than this are added up, to show how much the machine disturbed a trial. */
    STALL_NS = 100000,
    DURATION_NS = 200000000,
    MOST_REQUESTS = 20000
};

static const mixed_subject *subject;
static const mixed_plan *plan;
static mixed_request *requests;
static size_t count;
static atomic_size_t submitted, finished;
static _Atomic uint64_t stalled_ns;

/* Renews `*now_ns`, and returns by how much. */
static uint64_t read_clock(uint64_t *now_ns) {
    uint64_t gap_ns = bench_now_ns() - *now_ns;
    *now_ns += gap_ns;
    if (gap_ns > STALL_NS)
        atomic_fetch_add(&stalled_ns, gap_ns);
    return gap_ns;
}

/* How many trials each side has run, which seeds its next. It outlives their processes. */
static uint64_t *trials_run;

__attribute__((constructor)) static void share_trials_run(void) {
    trials_run = mmap(NULL, 2 * sizeof *trials_run, PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (trials_run == MAP_FAILED)
        bench_fail("out of memory");
}

void mixed_pin_worker(void) {
    static atomic_int workers;
    bench_pin(atomic_fetch_add(&workers, 1) == 0 ? BENCH_SERVER_CORE : BENCH_LOAD_CORE);
}

/* Returns whether it submitted one. */
static bool submit_if_due(uint64_t now_ns) {
    size_t next = atomic_load_explicit(&submitted, memory_order_relaxed);
    bool due = next < count && requests[next].arrival_ns <= now_ns &&
               atomic_compare_exchange_strong(&submitted, &next, next + 1);
    if (due)
        subject->submit(&requests[next]);
    return due;
}

bool mixed_work(mixed_request *request, uint64_t *now_ns) {
    if (plan->two_workers)
        submit_if_due(*now_ns);
    uint64_t gap_ns = read_clock(now_ns);
    uint64_t step_ns = gap_ns < LONGEST_STEP_NS ? gap_ns : LONGEST_STEP_NS;
    request->left_ns -= step_ns < request->left_ns ? step_ns : request->left_ns;
    return request->left_ns != 0;
}

void mixed_finish(mixed_request *request) {
    if (request->left_ns != 0 || request->finished_ns != 0)
        bench_fail("a request finished early, or twice");
    request->finished_ns = bench_now_ns();
    atomic_fetch_add(&finished, 1);
}

static double uniform(uint64_t *random) {
    return (bench_random(random, 1 << 30) + 0.5) / (1 << 30);
}

/* The heavy tail is Pareto's, with shape 1.1, from 10 microseconds up to 20 ms. */
static uint64_t draw_size_ns(uint64_t *random) {
    if (plan->heavy_tailed)
        return (uint64_t)fmin(SHORT_NS / pow(uniform(random), 1 / 1.1), 4.0 * LONG_NS);
    return bench_random(random, ONE_LONG_IN) == 0 ? LONG_NS : SHORT_NS;
}

/* Draws sizes until they add up to the load, and then spreads them over the duration. */
static void draw_requests(void) {
    requests = bench_allocate(MOST_REQUESTS, sizeof *requests);
    double work_ns = (double)DURATION_NS * plan->load_percent / 100 * (plan->two_workers ? 2 : 1);
    uint64_t random = ++trials_run[subject == &mixed_quern], time_ns = 0;
    for (; work_ns > 0; count++) {
        if (count == MOST_REQUESTS)
            bench_fail("too many requests");
        requests[count].size_ns = requests[count].left_ns = draw_size_ns(&random);
        work_ns -= (double)requests[count].size_ns;
        time_ns += (uint64_t)(-1e6 * log(uniform(&random)));
        requests[count].arrival_ns = time_ns;
    }
    uint64_t start_ns = bench_now_ns() + 10 * QUERN_MILLISECOND;
    for (size_t i = 0; i < count; i++)
        requests[i].arrival_ns =
            start_ns + (uint64_t)((double)requests[i].arrival_ns / (double)time_ns * DURATION_NS);
}

static void summarise(double *values) {
    double *responses_us = bench_allocate(count, sizeof *responses_us);
    double sum_us = 0, long_sum_us = 0, long_count = 0;
    for (size_t i = 0; i < count; i++) {
        responses_us[i] = (double)(requests[i].finished_ns - requests[i].arrival_ns) / 1e3;
        sum_us += responses_us[i];
        if (requests[i].size_ns >= QUERN_MILLISECOND) {
            long_sum_us += responses_us[i];
            long_count++;
        }
    }
    values[0] = bench_quantile(responses_us, count, 0.99);
    values[1] = sum_us / (double)count;
    values[2] = bench_quantile(responses_us, count, 0.5);
    values[3] = long_count == 0 ? 0 : long_sum_us / long_count;
    values[4] = (double)atomic_load(&stalled_ns) * 100 / DURATION_NS;
}

static void *fill_core(void *core) {
    bench_pin((bench_cores)(uintptr_t)core);
    bench_check_os(sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0}), "SCHED_IDLE");
    /* The kernel gives even this class a small share, which yielding hands back at once. */
    while (atomic_load(&finished) < count)
        if (!plan->two_workers || !submit_if_due(bench_now_ns()))
            sched_yield();
    return NULL;
}

static void measure(const mixed_subject *chosen, const bench_trial *trial, double *values) {
    subject = chosen;
    plan = trial->plan;
    subject->start(trial, plan);
    draw_requests();
    pthread_t fillers[2];
    uintptr_t workers = plan->two_workers ? 2 : 1;
    for (uintptr_t i = 0; i < workers; i++)
        if (pthread_create(&fillers[i], NULL, fill_core, (void *)(BENCH_SERVER_CORE + i)) != 0)
            bench_fail("cannot start a thread");
    if (!plan->two_workers) {
        bench_pin(BENCH_LOAD_CORE);
        for (uint64_t now_ns = bench_now_ns(); atomic_load(&submitted) < count; read_clock(&now_ns))
            submit_if_due(now_ns);
    }
    for (uintptr_t i = 0; i < workers; i++)
        pthread_join(fillers[i], NULL);
    subject->stop();
    summarise(values);
}

static void with_quern(const bench_trial *trial, double *values) {
    measure(&mixed_quern, trial, values);
}

static void with_asio(const bench_trial *trial, double *values) {
    measure(&mixed_asio, trial, values);
}

#define PLAN(percent, ...)                                                                         \
    .quern = with_quern, .peer = with_asio, .plan = &(const mixed_plan) {                          \
        .load_percent = percent, .estimates = __VA_ARGS__                                          \
    }
#define SLICED(...) .peer_name = "Asio, sliced", PLAN(__VA_ARGS__)
#define WHOLE(...) .peer_name = "Asio, whole", PLAN(__VA_ARGS__, .peer_never_yields = true)
#define METRICS                                                                                    \
    {                                                                                              \
        {.name = "p99", .unit = "us"}, {.name = "mean", .unit = "us"},                             \
            {.name = "p50", .unit = "us"}, {.name = "long_mean", .unit = "us"},                    \
            {.name = "stalled", .unit = "%", .better = BENCH_NEITHER},                             \
    }

static const bench_variant tail_variants[] = {
    {.name = "main", .setting = "given", SLICED(70, MIXED_GIVEN), .target = 3},
    {.name = "main", .setting = "learned", SLICED(70, MIXED_LEARNED), .target = 3},
    {.name = "no-estimates", SLICED(70, MIXED_UNKNOWN)},
    {.name = "two-workers", SLICED(70, MIXED_GIVEN, .two_workers = true)},
    {.name = "heavy-tailed", SLICED(70, MIXED_GIVEN, .heavy_tailed = true)},
    {.name = "never-yield", WHOLE(70, MIXED_GIVEN, .never_yields = true)},
};

static const bench_case mixed_tail = {
    .name = "mixed-tail",
    .summary = "response times when 99.5% of jobs take 10 us and 0.5% take 5 ms, at 70% load",
    .rounds = 13,
    .metrics = METRICS,
    .variants = tail_variants,
    .variant_count = BENCH_COUNT(tail_variants),
};
BENCH_REGISTER(mixed_tail)

#define AT_LOAD(percent)                                                                           \
    {.name = "given", .setting = #percent, SLICED(percent, MIXED_GIVEN)}, {                        \
        .name = "no-estimates", .setting = #percent, WHOLE(percent, MIXED_UNKNOWN)                 \
    }

static const bench_variant load_variants[] = {AT_LOAD(10), AT_LOAD(30), AT_LOAD(50), AT_LOAD(70),
                                              AT_LOAD(90)};

static const bench_case mixed_load = {
    .name = "mixed-load",
    .summary = "the jobs of mixed-tail at each percentage of one worker",
    .rounds = 7,
    .metrics = METRICS,
    .variants = load_variants,
    .variant_count = BENCH_COUNT(load_variants),
};
BENCH_REGISTER(mixed_load)
