/* fiber-echo: the load of `echo`, on the README's server, which has a fiber for each connection. */
#include "echo.h"
#include "peer.h"

static int echo(quern_handle *client, void *context) {
    (void)context;
    char data[2048];
    quern_op op = {0};
    while (QUERN_AWAIT(quern_receive, &op, client, data, sizeof data) == 0 && op.bytes > 0)
        if (QUERN_AWAIT(quern_send, &op, client, data, op.bytes) < 0)
            break;
    return op.status;
}

static void serve_fibers(const bench_trial *trial, int listener) {
    quern_executor *pool = quern_pool(bench_runtime(trial));
    quern_server_config config = {.serve = echo};
    quern_op op = {0};
    bench_check(quern_socket_adopt(pool, listener, &config.listener), "quern_socket_adopt");
    bench_check(QUERN_AWAIT(quern_serve, &op, pool, &config), "quern_serve");
}

static void serve_go(const bench_trial *trial, int listener) {
    (void)trial;
    peer_serve("go/echo", 0, listener);
}

static void measure(bench_serve_fn *serve, const bench_trial *trial, double *values) {
    echo_measure(bench_server_start(serve, trial), (size_t)trial->parameter, 1, values);
}

static void with_quern(const bench_trial *trial, double *values) {
    measure(serve_fibers, trial, values);
}

static void with_callbacks(const bench_trial *trial, double *values) {
    measure(echo_serve_quern, trial, values);
}

static void with_go(const bench_trial *trial, double *values) {
    measure(serve_go, trial, values);
}

#define CONNECTIONS(count)                                                                         \
    {.name = "main",                                                                               \
     .setting = #count,                                                                            \
     .parameter = (count),                                                                         \
     .quern = with_quern,                                                                          \
     .peer = with_callbacks,                                                                       \
     .peer_name = "Quern's callbacks",                                                             \
     .target = 0.97},                                                                              \
    {                                                                                              \
        .name = "go", .setting = #count, .parameter = (count), .quern = with_quern,                \
        .peer = with_go, .peer_name = "Go"                                                         \
    }

static const bench_variant variants[] = {CONNECTIONS(1000), CONNECTIONS(10000)};

static const bench_case fiber_echo = {
    .name = "fiber-echo",
    .summary = "64 B ping-pong with a fiber a connection, server on one core",
    .rounds = 3,
    .metrics = {{.name = "rate", .unit = "requests/s", .better = BENCH_HIGHER},
                {.name = "cpu", .unit = "ns/request", .targeted = true},
                {.name = "busy", .unit = "%", .better = BENCH_NEITHER}},
    .variants = variants,
    .variant_count = BENCH_COUNT(variants),
};
BENCH_REGISTER(fiber_echo)
