/* fiber-channel: a number goes back and forth between two fibers, over two channels that hold one
 * item each. Every side has its default threads on both cores, and awaits each send and receive. */
#include "fiber.h"
#include "peer.h"

enum {
    TRIPS = 500000
};

static quern_executor *pool;
static quern_channel *there, *back;

static int serve(void *argument) {
    (void)argument;
    quern_op op = {0};
    for (uint64_t number = 0; QUERN_AWAIT(quern_channel_receive, &op, there, &number, pool) == 0;) {
        number++;
        bench_check(QUERN_AWAIT(quern_channel_send, &op, back, &number, pool), "send");
    }
    return op.status;
}

static int ask(void *trips) {
    quern_op op = {0};
    bench_check(quern_fiber_spawn(NULL, NULL, serve, NULL, NULL), "spawn");
    for (uint64_t trip = 0, number = 0; trip < *(uint64_t *)trips; trip++) {
        bench_check(QUERN_AWAIT(quern_channel_send, &op, there, &trip, pool), "send");
        bench_check(QUERN_AWAIT(quern_channel_receive, &op, back, &number, pool), "receive");
        if (number != trip + 1)
            bench_fail("a wrong number came back");
    }
    return 0;
}

static void run(uint64_t trips) {
    quern_op op = {0};
    bench_check(QUERN_AWAIT(quern_fiber_run, &op, pool, ask, &trips), "the fiber");
}

static void with_quern(const bench_trial *trial, double *values) {
    quern_runtime *runtime = bench_runtime(trial);
    pool = quern_pool(runtime);
    bench_check(quern_channel_create(runtime, sizeof(uint64_t), 1, &there), "quern_channel_create");
    bench_check(quern_channel_create(runtime, sizeof(uint64_t), 1, &back), "quern_channel_create");
    run(TRIPS / 10);
    bench_measure(run, TRIPS, TRIPS, values);
}

static void with_go(const bench_trial *trial, double *values) {
    (void)trial;
    peer_measure("go/channel", TRIPS, values);
}

static void with_boost(const bench_trial *trial, double *values) {
    (void)trial;
    fiber_boost_channel(TRIPS / 10);
    bench_measure(fiber_boost_channel, TRIPS, TRIPS, values);
}

static const bench_variant variants[] = {
    {.name = "main", .quern = with_quern, .peer = with_go, .peer_name = "Go", .target = 2},
    {.name = "boost",
     .quern = with_quern,
     .peer = with_boost,
     .peer_name = "Boost.Fiber, one thread"},
};

static const bench_case fiber_channel = {
    .name = "fiber-channel",
    .summary = "a round trip over two channels, between two fibers on the pool",
    .rounds = 5,
    .metrics = {{.name = "time", .unit = "ns/trip"}, {.name = "cpu", .unit = "ns/trip"}},
    .variants = variants,
    .variant_count = BENCH_COUNT(variants),
};
BENCH_REGISTER(fiber_channel)
