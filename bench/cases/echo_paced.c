/* echo-paced: what a request costs a server that is far from saturated.
 *
 * Requests arrive at random on 50 connections. Each server has its default threads, and it and the
 * generator may use both cores. The generator polls, so its own waking is in no latency. */
#include "echo.h"
#include "peer.h"

#define SLICE_NS (50 * QUERN_MILLISECOND)

enum {
    CONNECTIONS = 50,
    SLICES = 5
};

static bench_serve_fn *serve_chosen;

static void serve_unpinned(const bench_trial *trial, int listener) {
    bench_pin(BENCH_BOTH_CORES);
    serve_chosen(trial, listener);
}

static void measure(bench_serve_fn *serve, const bench_trial *trial, double *values) {
    serve_chosen = serve;
    bench_server server = bench_server_start(serve_unpinned, trial);
    bench_pin(BENCH_BOTH_CORES);
    echo_load_connect(&server, CONNECTIONS, CONNECTIONS, ECHO_REQUEST_SIZE);
    double rate = (double)trial->parameter;
    size_t count = (size_t)(rate * SLICE_NS / QUERN_SECOND), total = SLICES * count;
    double *times_us = bench_allocate(total, sizeof *times_us);
    echo_load_pace(rate, count, times_us);

    uint64_t used_ns = 0, elapsed_ns = 0;
    for (size_t slice = 0; slice < SLICES; slice++) {
        bench_pass_turn();
        uint64_t cpu_ns = bench_server_cpu_ns(&server), start_ns = bench_now_ns();
        echo_load_pace(rate, count, times_us + slice * count);
        elapsed_ns += bench_now_ns() - start_ns;
        used_ns += bench_server_cpu_ns(&server) - cpu_ns;
    }
    bench_server_stop(&server);
    values[0] = (double)used_ns / (double)total;
    values[1] = bench_quantile(times_us, total, 0.5);
    values[2] = bench_quantile(times_us, total, 0.99);
    values[3] = 100 * (double)used_ns / (double)elapsed_ns;
    values[4] = (double)total * QUERN_SECOND / (double)elapsed_ns;
}

static void serve_tokio(const bench_trial *trial, int listener) {
    (void)trial;
    peer_serve("rust/echo", 0, listener);
}

static void with_quern(const bench_trial *trial, double *values) {
    measure(echo_serve_quern, trial, values);
}

static void with_libuv(const bench_trial *trial, double *values) {
    measure(echo_serve_libuv, trial, values);
}

static void with_tokio(const bench_trial *trial, double *values) {
    measure(serve_tokio, trial, values);
}

#define AT(rate) .setting = #rate, .parameter = (rate), .quern = with_quern
#define LIBUV .name = "main", .peer = with_libuv, .peer_name = "libuv", .target = 0.85

static const bench_variant variants[] = {
    {LIBUV, AT(1000)},
    {LIBUV, AT(10000)},
    {LIBUV, AT(20000)},
    {LIBUV, AT(50000)},
    {.name = "tokio", .peer = with_tokio, .peer_name = "Tokio", AT(10000)},
};

static const bench_case echo_paced = {
    .name = "echo-paced",
    .summary = "server CPU time at 1,000 to 50,000 requests a second, with nothing pinned",
    .per_backend = true,
    .rounds = 3,
    .metrics = {{.name = "cpu", .unit = "CPU ns/request"},
                {.name = "p50", .unit = "us", .targeted = true, .target = 1},
                {.name = "p99", .unit = "us"},
                {.name = "busy", .unit = "%", .better = BENCH_NEITHER},
                {.name = "rate", .unit = "requests/s", .better = BENCH_NEITHER}},
    .variants = variants,
    .variant_count = BENCH_COUNT(variants),
};
BENCH_REGISTER(echo_paced)
