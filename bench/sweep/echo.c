/* The sweep's echo cases: sizes, numbers of connections and of threads, and ways to receive. */
#include "echo.h"

#include "quota.h"
#include "sweep.h"

echo_plan echo_settle(const bench_trial *trial) {
    echo_plan plan = {0};
    if (trial->plan)
        plan = *(const echo_plan *)trial->plan;
    if (plan.threads != 0 || plan.quota)
        bench_pin(BENCH_BOTH_CORES);
    if (plan.quota)
        quota_join();
    return plan;
}

static void measure(bench_serve_fn *serve, const bench_trial *trial, double *values) {
    const echo_plan *plan = (const echo_plan *)trial->plan;
    if (plan->quota)
        quota_create();
    bench_server server = bench_server_start(serve, trial);
    echo_load_connect(&server, plan->connections, plan->hot ? plan->hot : plan->connections,
                      plan->size);
    /* A few connections among many are cheap to measure, but dear to set up a second time. */
    if (plan->hot)
        rate_measure(&server, echo_load_run, 50, 4 * QUERN_MILLISECOND, values);
    else if (plan->connections > 1000) /* One message on each is long enough. */
        rate_measure(&server, echo_load_run, 10, 0, values);
    else
        sweep_measure(&server, echo_load_run, values);
}

static void with_quern(const bench_trial *trial, double *values) {
    measure(echo_serve_quern, trial, values);
}

static void with_libuv(const bench_trial *trial, double *values) {
    measure(echo_serve_libuv, trial, values);
}

static void with_win32(const bench_trial *trial, double *values) {
    measure(echo_serve_win32, trial, values);
}

#define SIDES(name, its_plan) SWEEP_PLANNED(name, its_plan, with_quern, with_libuv)
#define ALL_SIDES(name, its_plan) SIDES(name, its_plan), .win32 = with_win32
#define ONE_THREAD_ONLY (1u << BENCH_BRIDGE)

static const echo_plan small_one = {.size = 700, .connections = 1},
                       small = {.size = 700, .connections = 150},
                       medium = {.size = 20500, .connections = 150},
                       large = {.size = 1100000, .connections = 4};

static const bench_variant sizes[] = {{ALL_SIDES("700Bx1", small_one)},
                                      {ALL_SIDES("700Bx150", small)},
                                      {ALL_SIDES("20KiBx150", medium)},
                                      {ALL_SIDES("1MiBx4", large)}};

SWEEP_CASE(echo_sizes, "echo-sizes", "message", 3, sizes,
           "ping-pong of 700 B to 1 MiB on 1 to 150 connections, server on one core")

static const echo_plan all_hot = {.size = 700, .connections = 15000},
                       few_hot = {.size = 700, .connections = 15000, .hot = 5};

static const bench_variant crowds[] = {{ALL_SIDES("all-hot", all_hot)},
                                       {ALL_SIDES("5-hot", few_hot)}};

SWEEP_CASE(echo_crowd, "echo-crowd", "message", 1, crowds,
           "700 B ping-pong on all or five of 15,000 connections, server on one core")

static const echo_plan one = {.size = 700, .connections = 150, .threads = 1},
                       two = {.size = 700, .connections = 150, .threads = 2},
                       eight = {.size = 700, .connections = 150, .threads = 8},
                       limited = {.size = 700, .connections = 150, .quota = true};

static const bench_variant threads[] = {{ALL_SIDES("1", one)},
                                        {ALL_SIDES("2", two), .omitted = ONE_THREAD_ONLY},
                                        {ALL_SIDES("8", eight), .omitted = ONE_THREAD_ONLY},
                                        {ALL_SIDES("quota", limited)}};

SWEEP_CASE(
    echo_threads, "echo-threads", "message", 7, threads,
    "700 B on 150 connections; 1, 2 or 8 threads or a one-CPU quota, on the load's two cores")

static const echo_plan timed = {.size = 700, .connections = 150, .deadline = true},
                       owning = {.size = 700, .connections = 150, .own_buffer = true};

static const bench_variant receives[] = {{SIDES("deadline", timed)}, {SIDES("own-buffer", owning)}};

SWEEP_CASE(echo_receives, "echo-receives", "message", 3, receives,
           "700 B on 150 connections, with a deadline on each receive or the caller's buffer")
