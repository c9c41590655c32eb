/* fiber-spawn: one fiber starts 1,000 empty ones, joins them, and does so again. Every side has its
 * default threads on both cores. */
#include "fiber.h"
#include "peer.h"

enum {
    FIBERS = 1000000
};

static quern_executor *pool;

static int do_nothing(void *argument) {
    (void)argument;
    return 1;
}

static int spawn_batches(void *count) {
    quern_fiber *batch[FIBER_BATCH];
    quern_op op = {0};
    for (uint64_t done = 0; done < *(uint64_t *)count; done += FIBER_BATCH) {
        for (size_t i = 0; i < FIBER_BATCH; i++)
            bench_check(quern_fiber_spawn(NULL, NULL, do_nothing, NULL, &batch[i]), "spawn");
        for (size_t i = 0; i < FIBER_BATCH; i++)
            if (QUERN_AWAIT(quern_fiber_join, &op, batch[i], pool) < 0 || op.bytes != 1)
                bench_fail("a join gave a wrong result");
    }
    return 0;
}

static void run(uint64_t count) {
    quern_op op = {0};
    bench_check(QUERN_AWAIT(quern_fiber_run, &op, pool, spawn_batches, &count), "the fiber");
}

static void with_quern(const bench_trial *trial, double *values) {
    pool = quern_pool(bench_runtime(trial));
    run(FIBERS / 10);
    bench_measure(run, FIBERS, FIBERS, values);
}

static void with_tokio(const bench_trial *trial, double *values) {
    (void)trial;
    peer_measure("rust/fiber_spawn", FIBERS, values);
}

static void with_go(const bench_trial *trial, double *values) {
    (void)trial;
    peer_measure("go/fiber_spawn", FIBERS, values);
}

static void with_boost(const bench_trial *trial, double *values) {
    (void)trial;
    fiber_boost_spawn(FIBERS / 10);
    bench_measure(fiber_boost_spawn, FIBERS, FIBERS, values);
}

static const bench_variant variants[] = {
    {.name = "main", .quern = with_quern, .peer = with_tokio, .peer_name = "Tokio", .target = 2},
    {.name = "go", .quern = with_quern, .peer = with_go, .peer_name = "Go"},
    {.name = "boost",
     .quern = with_quern,
     .peer = with_boost,
     .peer_name = "Boost.Fiber, one thread"},
};

static const bench_case fiber_spawn = {
    .name = "fiber-spawn",
    .summary = "start and join empty fibers, 1,000 at a time",
    .rounds = 5,
    .metrics = {{.name = "time", .unit = "ns/fiber"}, {.name = "cpu", .unit = "ns/fiber"}},
    .variants = variants,
    .variant_count = BENCH_COUNT(variants),
};
BENCH_REGISTER(fiber_spawn)
