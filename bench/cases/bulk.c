/* bulk: a server on one core answers each byte with 8 MiB, in sends of 256 KiB in turn. */
#include "reply.h"

enum {
    SEND_SIZE = 256 * 1024,
    SENDS = 32,
    SENDS_A_MEBIBYTE = 1024 * 1024 / SEND_SIZE
};

static void measure(bench_serve_fn *serve, const bench_trial *trial, double *values) {
    bench_server server = reply_start(serve, trial);
    rate_measure(&server, reply_load, 20, 20 * QUERN_MILLISECOND, values);
    values[0] /= SENDS_A_MEBIBYTE;
    values[1] *= SENDS_A_MEBIBYTE;
}

static void with_quern(const bench_trial *trial, double *values) {
    measure(reply_serve_quern, trial, values);
}

static void with_libuv(const bench_trial *trial, double *values) {
    measure(reply_serve_libuv, trial, values);
}

#define STREAMS(count)                                                                             \
    {                                                                                              \
        .name = "main", .setting = #count, .quern = with_quern, .peer = with_libuv,                \
        .peer_name = "libuv", .target = 0.97, .plan = &(const reply_plan) {                        \
            REPLY_IN_TURN, SEND_SIZE, SENDS, (count)                                               \
        }                                                                                          \
    }

static const bench_variant variants[] = {STREAMS(1), STREAMS(8)};

static const bench_case bulk = {
    .name = "bulk",
    .summary = "sends of 256 KiB on 1 and 8 streams, server on one core",
    .per_backend = true,
    .rounds = 5,
    .metrics = {{.name = "rate", .unit = "MiB/s", .better = BENCH_HIGHER},
                {.name = "cpu", .unit = "ns/MiB"},
                {.name = "busy", .unit = "%", .better = BENCH_NEITHER}},
    .variants = variants,
    .variant_count = BENCH_COUNT(variants),
};
BENCH_REGISTER(bulk)
