/* udp: a server on one core sends each 64 B datagram back. */
#include "datagram.h"

static void measure(bench_serve_fn *serve, const bench_trial *trial, double *values) {
    bench_server server = datagram_start(serve, trial);
    rate_measure(&server, datagram_load, 20, 20 * QUERN_MILLISECOND, values);
}

static void with_quern(const bench_trial *trial, double *values) {
    measure(datagram_serve_quern, trial, values);
}

static void with_libuv(const bench_trial *trial, double *values) {
    measure(datagram_serve_libuv, trial, values);
}

#define VARIANT(variant, in_flight, queues, other_name)                                            \
    {                                                                                              \
        .name = (variant), .setting = #in_flight, .quern = with_quern, .peer = with_libuv,         \
        .peer_name = (other_name), .target = 1, .plan = &(const datagram_plan) {                   \
            64, (in_flight), (queues)                                                              \
        }                                                                                          \
    }

static const bench_variant variants[] = {
    VARIANT("main", 1, false, "libuv"),
    VARIANT("main", 64, false, "libuv"),
    VARIANT("queued", 64, true, "libuv with sendmmsg"),
};

static const bench_case udp = {
    .name = "udp",
    .summary = "64 B datagrams sent back, 1 and 64 in flight, server on one core",
    .per_backend = true,
    .rounds = 5,
    .metrics = {{.name = "rate", .unit = "datagrams/s", .better = BENCH_HIGHER},
                {.name = "cpu", .unit = "ns/datagram"},
                {.name = "busy", .unit = "%", .better = BENCH_NEITHER}},
    .variants = variants,
    .variant_count = BENCH_COUNT(variants),
};
BENCH_REGISTER(udp)
