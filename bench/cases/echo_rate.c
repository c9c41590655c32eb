/* echo and echo-pipelined: how many requests a server on one core answers, and at what cost.
 *
 * Over loopback the load generator does as much kernel work as the server. `busy` is the share of
 * its core that the server used: well below 100%, the generator set the rate. The sides take
 * turns in short slices, since the machine drifts by far more than they differ. */
#include "echo.h"

#define MEASURED_NS (500 * QUERN_MILLISECOND)

void echo_measure(bench_server server, size_t connections, size_t depth, double *values) {
    /* Long enough for every connection to go round more than once. */
    uint64_t slice_ns = 15 * QUERN_MILLISECOND + connections * 10 * QUERN_MICROSECOND;
    echo_load_connect(&server, connections, connections, depth * ECHO_REQUEST_SIZE);
    rate_measure(&server, echo_load_run, (int)(MEASURED_NS / slice_ns), slice_ns, values);
    values[0] *= (double)depth;
    values[1] /= (double)depth;
}

static void measure(bench_serve_fn *serve, size_t depth, const bench_trial *trial, double *values) {
    echo_measure(bench_server_start(serve, trial), (size_t)trial->parameter, depth, values);
}

static void with_quern(const bench_trial *trial, double *values) {
    measure(echo_serve_quern, 1, trial, values);
}

static void with_libuv(const bench_trial *trial, double *values) {
    measure(echo_serve_libuv, 1, trial, values);
}

#define CONNECTIONS(count)                                                                         \
    {                                                                                              \
        .name = "main", .setting = #count, .parameter = (count), .quern = with_quern,              \
        .peer = with_libuv, .peer_name = "libuv", .target = 0.97                                   \
    }

static const bench_variant echo_variants[] = {CONNECTIONS(64), CONNECTIONS(1000),
                                              CONNECTIONS(10000)};

static const bench_case echo = {
    .name = "echo",
    .summary = "64 B ping-pong on 64, 1,000 and 10,000 connections, server on one core",
    .per_backend = true,
    .rounds = 3,
    .metrics = {{.name = "rate", .unit = "requests/s", .better = BENCH_HIGHER},
                {.name = "cpu", .unit = "ns/request", .targeted = true},
                {.name = "busy", .unit = "%", .better = BENCH_NEITHER}},
    .variants = echo_variants,
    .variant_count = BENCH_COUNT(echo_variants),
};
BENCH_REGISTER(echo)

static void with_quern_each(const bench_trial *trial, double *values) {
    measure(echo_serve_quern_each, ECHO_PIPELINE_DEPTH, trial, values);
}

static void with_libuv_each(const bench_trial *trial, double *values) {
    measure(echo_serve_libuv_each, ECHO_PIPELINE_DEPTH, trial, values);
}

static void with_libuv_merged(const bench_trial *trial, double *values) {
    measure(echo_serve_libuv_merged, ECHO_PIPELINE_DEPTH, trial, values);
}

static const bench_variant pipelined_variants[] = {
    {.name = "main",
     .parameter = 64,
     .quern = with_quern_each,
     .peer = with_libuv_merged,
     .peer_name = "libuv merging by hand",
     .target = 1},
    {.name = "naive",
     .parameter = 64,
     .quern = with_quern_each,
     .peer = with_libuv_each,
     .peer_name = "libuv, a write a reply"},
};

static const bench_case echo_pipelined = {
    .name = "echo-pipelined",
    .summary = "16 requests in flight on each of 64 connections, one send call a reply",
    .per_backend = true,
    .rounds = 3,
    .metrics = {{.name = "rate", .unit = "requests/s", .better = BENCH_HIGHER},
                {.name = "cpu", .unit = "ns/request"},
                {.name = "busy", .unit = "%", .better = BENCH_NEITHER}},
    .variants = pipelined_variants,
    .variant_count = BENCH_COUNT(pipelined_variants),
};
BENCH_REGISTER(echo_pipelined)
