/* bulk: a server on one core answers each byte with 8 MiB, in sends of 256 KiB, one after another.
 *
 * So that the server sets the rate, the generator has the kernel discard most of what arrives. It
 * counts every byte, and compares one receive in sixteen. */
#include "rate.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <uv.h>

enum {
    MOST_STREAMS = 8,
    MEBIBYTE = 1024 * 1024,
    SEND_SIZE = 256 * 1024,
    SENDS = 32,
    REPLY_SIZE = SENDS * SEND_SIZE
};

static char payload[2 * SEND_SIZE]; /* Twice over, so that a comparison never wraps. */

static struct connection {
    quern_op op;
    uv_tcp_t stream;
    uv_write_t write;
    unsigned sends;
    bool writing;
    char request;
} connections[MOST_STREAMS];
static size_t accepted;

static struct connection *new_connection(void) {
    if (accepted == MOST_STREAMS)
        bench_fail("too many connections");
    return &connections[accepted++];
}

static void on_progress(quern_op *op) {
    struct connection *connection = QUERN_CONTAINER_OF(op, struct connection, op);
    bench_check(op->status, "a transfer");
    if (connection->sends++ < SENDS) {
        bench_check(quern_send(op, op->handle, payload, SEND_SIZE, on_progress), "quern_send");
        return;
    }
    connection->sends = 0;
    bench_check(quern_receive(op, op->handle, &connection->request, 1, on_progress),
                "quern_receive");
}

static void on_accepted(quern_op *op) {
    bench_check(op->status, "accept");
    struct connection *connection = new_connection();
    bench_check(quern_receive(&connection->op, op->opened, &connection->request, 1, on_progress),
                "quern_receive");
    bench_check(quern_accept(op, op->handle, NULL, on_accepted), "quern_accept");
}

static void serve_quern(const bench_trial *trial, int socket) {
    static quern_op accepting;
    quern_runtime *runtime = bench_runtime(trial);
    quern_handle *listener;
    bench_check(quern_socket_adopt(quern_pool(runtime), socket, &listener), "quern_socket_adopt");
    bench_check(quern_accept(&accepting, listener, NULL, on_accepted), "quern_accept");
    bench_check(quern_runtime_wait(runtime), "quern_runtime_wait");
}

static void on_written(uv_write_t *write, int status) {
    struct connection *connection = QUERN_CONTAINER_OF(write, struct connection, write);
    bench_check_uv(status, "write");
    connection->writing = connection->sends > 0;
    if (!connection->writing)
        return;
    connection->sends--;
    uv_buf_t buffer = {.base = payload, .len = SEND_SIZE};
    bench_check_uv(uv_write(write, (uv_stream_t *)&connection->stream, &buffer, 1, on_written),
                   "uv_write");
}

static void lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    static char shared[16];
    (void)handle;
    (void)suggested;
    *buffer = (uv_buf_t){.base = shared, .len = sizeof shared};
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer) {
    struct connection *connection = QUERN_CONTAINER_OF(stream, struct connection, stream);
    (void)buffer;
    bench_check_uv((int)size, "read");
    connection->sends += (unsigned)size * SENDS;
    /* Otherwise the last write's callback is still to come, and carries on. */
    if (!connection->writing)
        on_written(&connection->write, 0);
}

static void on_connection(uv_stream_t *listener, int status) {
    bench_check_uv(status, "accept");
    uv_tcp_t *stream = &new_connection()->stream;
    bench_check_uv(uv_tcp_init(listener->loop, stream), "uv_tcp_init");
    bench_check_uv(uv_accept(listener, (uv_stream_t *)stream), "uv_accept");
    bench_check_uv(uv_tcp_nodelay(stream, 1), "uv_tcp_nodelay");
    bench_check_uv(uv_read_start((uv_stream_t *)stream, lend_buffer, on_read), "uv_read_start");
}

static void serve_libuv(const bench_trial *trial, int socket) {
    static uv_tcp_t listener;
    (void)trial;
    bench_check_uv(uv_tcp_init(uv_default_loop(), &listener), "uv_tcp_init");
    bench_check_uv(uv_tcp_open(&listener, socket), "uv_tcp_open");
    bench_check_uv(uv_listen((uv_stream_t *)&listener, SOMAXCONN, on_connection), "uv_listen");
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

static struct client {
    int stream;
    size_t awaited;
} clients[MOST_STREAMS];
static size_t client_count;

static void receive_some(struct client *client) {
    static char data[SEND_SIZE];
    static uint64_t random;
    static bool comparing = true;
    ssize_t count = comparing ? recv(client->stream, data, sizeof data, MSG_DONTWAIT)
                              : recv(client->stream, NULL, REPLY_SIZE, MSG_DONTWAIT | MSG_TRUNC);
    if (count < 0 && errno == EAGAIN)
        return;
    size_t size = (size_t)bench_check_os(count, "recv");
    const char *expected = payload + (REPLY_SIZE - client->awaited) % SEND_SIZE;
    if (size == 0 || size > client->awaited || (comparing && memcmp(data, expected, size) != 0))
        bench_fail("a stream's bytes are wrong");
    client->awaited -= size;
    comparing = bench_random(&random, 16) == 0;
}

static double load(const bench_server *server, uint64_t end_ns) {
    (void)server;
    double mebibytes = 0;
    for (bool active = true; active;) {
        bool asking = mebibytes == 0 || bench_now_ns() < end_ns;
        active = asking;
        for (struct client *client = clients; client < clients + client_count; client++) {
            if (client->awaited == 0 && asking) {
                bench_check_os(send(client->stream, "?", 1, 0), "send");
                client->awaited = REPLY_SIZE;
                mebibytes += (double)REPLY_SIZE / MEBIBYTE;
            }
            if (client->awaited > 0) {
                receive_some(client);
                active = true;
            }
        }
    }
    return mebibytes;
}

static void measure(bench_serve_fn *serve, const bench_trial *trial, double *values) {
    uint64_t seed = 0;
    for (size_t i = 0; i < SEND_SIZE; i++)
        payload[i] = payload[SEND_SIZE + i] = (char)bench_random(&seed, 256);
    bench_server server = bench_server_start(serve, trial);
    client_count = (size_t)trial->parameter;
    for (size_t i = 0; i < client_count; i++)
        clients[i].stream = bench_connect(&server.address);
    rate_measure(&server, load, 20, 20 * QUERN_MILLISECOND, values);
}

static void with_quern(const bench_trial *trial, double *values) {
    measure(serve_quern, trial, values);
}

static void with_libuv(const bench_trial *trial, double *values) {
    measure(serve_libuv, trial, values);
}

#define STREAMS(count)                                                                             \
    {                                                                                              \
        .name = "main", .setting = #count, .parameter = (count), .quern = with_quern,              \
        .peer = with_libuv, .peer_name = "libuv", .target = 1                                      \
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
