/* echo-latency: the round trip of one connection, closed-loop.
 *
 * The server's threads are pinned to one core and the client's to the other, but Quern's runtimes
 * see both CPUs, as they would in a program that pins nothing. In `main` each library is at both
 * ends; in `neutral` both servers face one client that makes plain blocking calls. CPU time is that
 * of both ends together, and `busy` is the same as a share of one core. */
#include "echo.h"

#include <string.h>
#include <uv.h>

#define WARM_UP_NS (50 * QUERN_MILLISECOND)
#define MEASURED_NS (300 * QUERN_MILLISECOND)

enum {
    MOST_TRIPS = 200000
};

static bench_server server;

/* The client's progress, which only its callbacks touch while it runs. */
static struct {
    uint32_t sequence;
    size_t received;
    uint64_t warm_ns;
    uint64_t start_ns; /* 0 during the warm-up. */
    uint64_t last_ns;
    uint64_t start_cpu_ns;
    double *times_us;
    size_t count;
} trips;

static uint64_t both_cpu_ns(void) {
    return bench_cpu_ns(0) + bench_cpu_ns(server.process);
}

/* Records a round trip, and says whether another should follow. */
static bool finish_trip(void) {
    uint64_t now_ns = bench_now_ns();
    trips.sequence++;
    trips.received = 0;
    if (trips.start_ns == 0) {
        if (now_ns >= trips.warm_ns) {
            trips.start_cpu_ns = both_cpu_ns();
            trips.start_ns = trips.last_ns = bench_now_ns();
        }
        return true;
    }
    trips.times_us[trips.count++] = (double)(now_ns - trips.last_ns) / QUERN_MICROSECOND;
    trips.last_ns = now_ns;
    return trips.count < MOST_TRIPS && now_ns - trips.start_ns < MEASURED_NS;
}

/* Checks part of a reply, and says whether the reply is now whole. */
static bool take_reply(const char *data, size_t size) {
    const char *expected = echo_payload(trips.sequence, ECHO_REQUEST_SIZE) + trips.received;
    trips.received += size;
    if (trips.received > ECHO_REQUEST_SIZE || memcmp(data, expected, size) != 0)
        bench_fail("a reply differs from its request");
    return trips.received == ECHO_REQUEST_SIZE;
}

static void run_neutral_client(const bench_trial *trial, int stream) {
    (void)trial;
    do
        echo_round_trip(stream, trips.sequence);
    while (finish_trip());
}

static char reply[2 * ECHO_REQUEST_SIZE];

static void on_quern_received(quern_op *op);

static void receive_with_quern(quern_op *op) {
    bench_check(op->status, "send");
    bench_check(quern_receive(op, op->handle, reply, sizeof reply, on_quern_received),
                "quern_receive");
}

static void send_with_quern(quern_op *op, quern_handle *stream) {
    const char *request = echo_payload(trips.sequence, ECHO_REQUEST_SIZE);
    bench_check(quern_send(op, stream, request, ECHO_REQUEST_SIZE, receive_with_quern),
                "quern_send");
}

static void on_quern_received(quern_op *op) {
    bench_check(op->status, "receive");
    if (op->bytes == 0)
        bench_fail("the server closed the connection");
    if (!take_reply(reply, op->bytes))
        receive_with_quern(op);
    else if (finish_trip())
        send_with_quern(op, op->handle);
    else
        quern_runtime_stop(op->context);
}

static void run_quern_client(const bench_trial *trial, int socket) {
    static quern_op op;
    quern_runtime *runtime = bench_pinned_runtime(trial, BENCH_LOAD_CORE);
    quern_handle *stream;
    bench_check(quern_socket_adopt(quern_pool(runtime), socket, &stream), "quern_socket_adopt");
    op.context = runtime;
    send_with_quern(&op, stream);
    bench_check(quern_runtime_wait(runtime), "quern_runtime_wait");
}

static void send_with_libuv(uv_stream_t *stream) {
    uv_buf_t request = {.base = (char *)echo_payload(trips.sequence, ECHO_REQUEST_SIZE),
                        .len = ECHO_REQUEST_SIZE};
    if (uv_try_write(stream, &request, 1) != ECHO_REQUEST_SIZE)
        bench_fail("uv_try_write did not take a whole request");
}

static void lend_reply_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    (void)handle;
    (void)suggested;
    *buffer = (uv_buf_t){.base = reply, .len = sizeof reply};
}

static void on_libuv_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer) {
    bench_check_uv((int)size, "read");
    if (!take_reply(buffer->base, (size_t)size))
        return;
    if (finish_trip())
        send_with_libuv(stream);
    else
        uv_stop(stream->loop);
}

static void run_libuv_client(const bench_trial *trial, int socket) {
    static uv_tcp_t tcp;
    uv_stream_t *stream = (uv_stream_t *)&tcp;
    (void)trial;
    bench_check_uv(uv_tcp_init(uv_default_loop(), &tcp), "uv_tcp_init");
    bench_check_uv(uv_tcp_open(&tcp, socket), "uv_tcp_open");
    bench_check_uv(uv_read_start(stream, lend_reply_buffer, on_libuv_read), "uv_read_start");
    send_with_libuv(stream);
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

enum client {
    OWN_CLIENT,
    NEUTRAL_CLIENT
};

static void measure(bench_serve_fn *serve, void (*own_client)(const bench_trial *, int socket),
                    const bench_trial *trial, double *values) {
    server = bench_server_start(serve, trial);
    int stream = bench_connect(&server.address);
    trips.times_us = bench_allocate(MOST_TRIPS, sizeof *trips.times_us);
    trips.warm_ns = bench_now_ns() + WARM_UP_NS;
    (trial->parameter == NEUTRAL_CLIENT ? run_neutral_client : own_client)(trial, stream);
    double used_us = (double)(both_cpu_ns() - trips.start_cpu_ns) / QUERN_MICROSECOND;
    bench_server_stop(&server);

    double elapsed_us = (double)(trips.last_ns - trips.start_ns) / QUERN_MICROSECOND;
    values[0] = elapsed_us / (double)trips.count;
    values[1] = bench_quantile(trips.times_us, trips.count, 0.5);
    values[2] = bench_quantile(trips.times_us, trips.count, 0.99);
    values[3] = used_us / (double)trips.count;
    values[4] = 100 * used_us / elapsed_us;
}

static void with_quern(const bench_trial *trial, double *values) {
    measure(echo_serve_quern_pinning_threads, run_quern_client, trial, values);
}

static void with_libuv(const bench_trial *trial, double *values) {
    measure(echo_serve_libuv, run_libuv_client, trial, values);
}

#define SIDES .quern = with_quern, .peer = with_libuv, .peer_name = "libuv"

static const bench_variant variants[] = {
    {.name = "main", .parameter = OWN_CLIENT, SIDES, .target = 2},
    {.name = "neutral", .parameter = NEUTRAL_CLIENT, SIDES},
};

static const bench_case echo_latency = {
    .name = "echo-latency",
    .summary = "the round trip of 64 B on one connection",
    .per_backend = true,
    .rounds = 9,
    .metrics = {{.name = "mean", .unit = "us"},
                {.name = "p50", .unit = "us"},
                {.name = "p99", .unit = "us"},
                {.name = "cpu", .unit = "us/trip"},
                {.name = "busy", .unit = "%", .better = BENCH_NEITHER}},
    .variants = variants,
    .variant_count = BENCH_COUNT(variants),
};
BENCH_REGISTER(echo_latency)
