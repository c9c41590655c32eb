/* idle-memory: how much a server's resident memory grows for each connection that has echoed once
 * and is then silent.
 *
 * A few connections come first, so that code and what is allocated only once do not count. The
 * variant `burst` then has every connection echo again, all at once, and looks three seconds later.
 */
#include "echo.h"

enum {
    CONNECTIONS = 10000,
    WARM_UP_CONNECTIONS = 16
};

enum traffic {
    ONE_AT_A_TIME,
    BURST
};

static double settled_bytes(const bench_server *server) {
    bench_sleep(50 * QUERN_MILLISECOND);
    return (double)bench_resident_bytes(server->process);
}

static void measure(bench_serve_fn *serve, const bench_trial *trial, double *values) {
    bench_server server = bench_server_start(serve, trial);
    echo_load_connect(&server, WARM_UP_CONNECTIONS, WARM_UP_CONNECTIONS, ECHO_REQUEST_SIZE);
    double before = settled_bytes(&server);
    echo_load_connect(&server, CONNECTIONS, CONNECTIONS, ECHO_REQUEST_SIZE);
    if (trial->parameter == BURST) {
        echo_load_run(&server, 0);
        uint64_t end_ns = bench_now_ns() + 3 * QUERN_SECOND;
        bench_pass_turn(); /* All sides wait at once. */
        bench_sleep_until(end_ns);
    }
    double after = settled_bytes(&server);
    bench_server_stop(&server);
    values[0] = (after - before) / CONNECTIONS;
    values[1] = after / 1024;
}

static void with_quern(const bench_trial *trial, double *values) {
    measure(echo_serve_quern, trial, values);
}

static void with_libuv(const bench_trial *trial, double *values) {
    measure(echo_serve_libuv, trial, values);
}

#define SIDES .quern = with_quern, .peer = with_libuv, .peer_name = "libuv"

static const bench_variant variants[] = {
    {.name = "main", .parameter = ONE_AT_A_TIME, SIDES, .target = 0.8, .limit = 320},
    {.name = "burst", .parameter = BURST, SIDES, .target = 0.8, .limit = 320},
};

static const bench_case idle_memory = {
    .name = "idle-memory",
    .summary = "server memory for each of 10,000 silent connections",
    .per_backend = true,
    .rounds = 1,
    .metrics = {{.name = "growth", .unit = "B/connection"}, {.name = "resident", .unit = "KiB"}},
    .variants = variants,
    .variant_count = BENCH_COUNT(variants),
};
BENCH_REGISTER(idle_memory)
