/* churn: a server on one core accepts, answers one 64 B request, and closes. */
#include "echo.h"
#include "serve.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    MOST_AT_ONCE = 32
};

struct connection {
    union {
        quern_op op;
        uv_tcp_t stream;
    };
    char data[ECHO_REQUEST_SIZE];
};

static void on_sent(quern_op *op) {
    bench_check(op->status, "send");
    bench_check(quern_close(op, op->handle, serve_free_op), "quern_close");
}

static void on_received(quern_op *op) {
    bench_check(op->status, "receive");
    char *data = QUERN_CONTAINER_OF(op, struct connection, op)->data;
    bench_check(quern_send(op, op->handle, data, op->bytes, on_sent), "quern_send");
}

static void greet_with_quern(quern_handle *stream) {
    struct connection *connection = bench_malloc(sizeof *connection);
    connection->op = (quern_op){0};
    bench_check(quern_receive(&connection->op, stream, connection->data, sizeof connection->data,
                              on_received),
                "quern_receive");
}

static void answer_with_quern(const bench_trial *trial, int listener) {
    serve_quern(sweep_open(trial, 0), listener, greet_with_quern);
}

static void lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    (void)suggested;
    *buffer =
        uv_buf_init(QUERN_CONTAINER_OF(handle, struct connection, stream)->data, ECHO_REQUEST_SIZE);
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer) {
    bench_check_uv((int)size, "read");
    if (size == 0)
        return;
    uv_buf_t reply = {.base = buffer->base, .len = (size_t)size};
    bench_check_uv(uv_try_write(stream, &reply, 1), "uv_try_write");
    uv_close((uv_handle_t *)stream, serve_free_handle);
}

static void greet_with_libuv(uv_tcp_t *stream) {
    bench_check_uv(uv_read_start((uv_stream_t *)stream, lend_buffer, on_read), "uv_read_start");
}

static void answer_with_libuv(const bench_trial *trial, int listener) {
    (void)trial;
    serve_libuv(listener, 1, sizeof(struct connection), greet_with_libuv);
}

static uint32_t at_once;

static int send_request(const bench_server *server, uint32_t sequence) {
    int stream = bench_connect(&server->address);
    bench_check_os(send(stream, echo_payload(sequence, ECHO_REQUEST_SIZE), ECHO_REQUEST_SIZE, 0),
                   "send");
    return stream;
}

/* It polls, so that the server never pays for waking it. */
static void check_reply(int stream, uint32_t sequence) {
    char data[2 * ECHO_REQUEST_SIZE];
    size_t received = 0;
    for (ssize_t count = -1; count != 0;) {
        count = recv(stream, data + received, sizeof data - received, MSG_DONTWAIT);
        if (count >= 0 || errno != EAGAIN)
            received += (size_t)bench_check_os(count, "recv");
    }
    if (received != ECHO_REQUEST_SIZE ||
        memcmp(data, echo_payload(sequence, ECHO_REQUEST_SIZE), received) != 0)
        bench_fail("a reply differs from its request");
    close(stream);
}

static double load(const bench_server *server, uint64_t end_ns) {
    int streams[MOST_AT_ONCE] = {0};
    uint32_t opened = 0;
    uint32_t closed = 0;
    do {
        for (; opened - closed < at_once; opened++)
            streams[opened % MOST_AT_ONCE] = send_request(server, opened);
        check_reply(streams[closed % MOST_AT_ONCE], closed);
        closed++;
    } while (bench_now_ns() < end_ns);
    for (; closed < opened; closed++)
        check_reply(streams[closed % MOST_AT_ONCE], closed);
    return closed;
}

static void measure(bench_serve_fn *serve, const bench_trial *trial, double *values) {
    at_once = (uint32_t)trial->parameter;
    bench_server server = bench_server_start(serve, trial);
    rate_measure(&server, load, 20, 20 * QUERN_MILLISECOND, values);
}

static void with_quern(const bench_trial *trial, double *values) {
    measure(answer_with_quern, trial, values);
}

static void with_libuv(const bench_trial *trial, double *values) {
    measure(answer_with_libuv, trial, values);
}

#define AT_ONCE(count)                                                                             \
    {                                                                                              \
        .name = "main", .setting = #count, .parameter = (count), .quern = with_quern,              \
        .peer = with_libuv, .peer_name = "libuv", .target = 0.97                                   \
    }

static const bench_variant variants[] = {AT_ONCE(1), AT_ONCE(32)};

static const bench_case churn = {
    .name = "churn",
    .summary = "connect, one 64 B exchange, close; 1 and 32 at once, server on one core",
    .per_backend = true,
    .rounds = 5,
    .metrics = {{.name = "rate", .unit = "connections/s", .better = BENCH_HIGHER},
                {.name = "cpu", .unit = "ns/connection"},
                {.name = "busy", .unit = "%", .better = BENCH_NEITHER}},
    .variants = variants,
    .variant_count = BENCH_COUNT(variants),
};
BENCH_REGISTER(churn)
