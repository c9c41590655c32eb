/* echo-latency: the round trip of one connection, from a client that makes plain blocking calls.
 *
 * The server's threads are pinned to one core and the client to the other, but Quern's runtime sees
 * both CPUs, as it would in a program that pins nothing. In `main` Quern is asked to busy poll, and
 * libuv is not; `busy` shows the price, as the share of a core that the server uses. In `polling`
 * libuv polls too, and in `default` neither does. */
#include "echo.h"

#include <uv.h>

#define WARM_UP_NS (30 * QUERN_MILLISECOND)
#define MEASURED_NS (150 * QUERN_MILLISECOND)

enum {
    MOST_TRIPS = 200000,
    BUSY_POLL_NS = 1000000
};

static void measure(bench_serve_fn *serve, const bench_trial *trial, double *values) {
    bench_server server = bench_server_start(serve, trial);
    int stream = bench_connect(&server.address);
    double *times_us = bench_allocate(MOST_TRIPS, sizeof *times_us);
    uint32_t count = 0;
    for (uint64_t end_ns = bench_now_ns() + WARM_UP_NS; bench_now_ns() < end_ns;)
        echo_round_trip(stream, count++);

    uint64_t cpu_ns = bench_cpu_ns(server.process), start_ns = bench_now_ns(), now_ns = start_ns;
    for (count = 0; count < MOST_TRIPS && now_ns - start_ns < MEASURED_NS; count++) {
        uint64_t before_ns = now_ns;
        echo_round_trip(stream, count);
        now_ns = bench_now_ns();
        times_us[count] = (double)(now_ns - before_ns) / QUERN_MICROSECOND;
    }
    double used_us = (double)(bench_cpu_ns(server.process) - cpu_ns) / QUERN_MICROSECOND;
    bench_server_stop(&server);

    double elapsed_us = (double)(now_ns - start_ns) / QUERN_MICROSECOND;
    values[0] = elapsed_us / count;
    values[1] = bench_quantile(times_us, count, 0.5);
    values[2] = bench_quantile(times_us, count, 0.99);
    values[3] = used_us / count;
    values[4] = 100 * used_us / elapsed_us;
}

static void serve_quern(const bench_trial *trial, int listener) {
    quern_config config = {.backend = trial->backend, .busy_poll_ns = (uint64_t)trial->parameter};
    echo_serve_quern_on(trial, bench_pin_runtime(config, BENCH_SERVER_CORE), listener);
}

static void on_idle(uv_idle_t *idle) {
    (void)idle;
}

/* A loop that has an idle handle never sleeps. */
static void serve_libuv_polling(const bench_trial *trial, int listener) {
    static uv_idle_t idle;
    bench_check_uv(uv_idle_init(uv_default_loop(), &idle), "uv_idle_init");
    bench_check_uv(uv_idle_start(&idle, on_idle), "uv_idle_start");
    echo_serve_libuv(trial, listener);
}

static void with_quern(const bench_trial *trial, double *values) {
    measure(serve_quern, trial, values);
}

static void with_libuv(const bench_trial *trial, double *values) {
    measure(echo_serve_libuv, trial, values);
}

static void with_libuv_polling(const bench_trial *trial, double *values) {
    measure(serve_libuv_polling, trial, values);
}

#define SIDES .quern = with_quern, .peer = with_libuv, .peer_name = "libuv"

static const bench_variant variants[] = {
    {.name = "main", .parameter = BUSY_POLL_NS, SIDES, .target = 2},
    {.name = "polling",
     .parameter = BUSY_POLL_NS,
     .quern = with_quern,
     .peer = with_libuv_polling,
     .peer_name = "libuv, polling"},
    {.name = "default", SIDES},
};

static const bench_case echo_latency = {
    .name = "echo-latency",
    .summary = "the round trip of 64 B on one connection, with busy polling and without",
    .per_backend = true,
    .rounds = 5,
    .metrics = {{.name = "mean", .unit = "us"},
                {.name = "p50", .unit = "us"},
                {.name = "p99", .unit = "us"},
                {.name = "cpu", .unit = "us/trip"},
                {.name = "busy", .unit = "%", .better = BENCH_NEITHER}},
    .variants = variants,
    .variant_count = BENCH_COUNT(variants),
};
BENCH_REGISTER(echo_latency)
