/* pipe and unix-socket: one thread sends a message into one end and receives it from the other. */
#include "echo_load.h"
#include "laps.h"
#include "serve.h"

#include <string.h>

enum {
    BUFFER_SIZE = 65536
};

static size_t size, received;
static uint32_t sequence;
static int unfinished; /* Of the message's send and its arrival. */
static void (*send_message)(char *message);

static void start(void) {
    received = 0;
    unfinished = 2;
    send_message((char *)echo_payload(++sequence, size));
}

static void finish_half(void) {
    if (--unfinished == 0 && laps_again())
        start();
}

static void take(const char *data, size_t count) {
    const char *expected = echo_payload(sequence, size) + received;
    received += count;
    if (received > size || memcmp(data, expected, count) != 0)
        bench_fail("a message is wrong");
    if (received == size)
        finish_half();
}

static void prepare(const bench_trial *trial, void (*sender)(char *message)) {
    size = (size_t)trial->parameter;
    send_message = sender;
    bench_pin(BENCH_SERVER_CORE);
}

static quern_handle *reader, *writer;
static char buffer[BUFFER_SIZE];

static void on_sent(quern_op *op) {
    bench_check(op->status, "send");
    finish_half();
}

static void send_with_quern(char *message) {
    static quern_op op;
    bench_check(quern_send(&op, writer, message, size, sweep_then(&op, on_sent)), "quern_send");
}

static void on_received(quern_op *op) {
    bench_check(op->status, "receive");
    if (op->bytes != 0)
        take(buffer, op->bytes);
    bench_check(quern_receive(op, reader, buffer, sizeof buffer, sweep_then(op, on_received)),
                "quern_receive");
}

static quern_executor *open_quern(const bench_trial *trial) {
    prepare(trial, send_with_quern);
    return sweep_open(trial, 1);
}

static void measure_quern(double *values) {
    static quern_op op;
    on_received(&op);
    laps_measure_quern(start, 1, values);
}

static void pipe_with_quern(const bench_trial *trial, double *values) {
    bench_check(quern_pipe(open_quern(trial), &reader, &writer), "quern_pipe");
    measure_quern(values);
}

static void socket_with_quern(const bench_trial *trial, double *values) {
    int ends[2];
    bench_check_os(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), "socketpair");
    quern_executor *executor = open_quern(trial);
    bench_check(quern_socket_adopt(executor, ends[0], &reader), "quern_socket_adopt");
    bench_check(quern_socket_adopt(executor, ends[1], &writer), "quern_socket_adopt");
    measure_quern(values);
}

static uv_pipe_t pipes[2];

static void on_written(uv_write_t *request, int status) {
    (void)request;
    bench_check_uv(status, "write");
    finish_half();
}

static void send_with_libuv(char *message) {
    static uv_write_t request;
    uv_buf_t rest = {.base = message, .len = size};
    int written = uv_try_write((uv_stream_t *)&pipes[1], &rest, 1);
    bench_check_uv(written, "uv_try_write");
    rest.base += written;
    rest.len -= (size_t)written;
    if (rest.len == 0)
        finish_half();
    else
        bench_check_uv(uv_write(&request, (uv_stream_t *)&pipes[1], &rest, 1, on_written),
                       "uv_write");
}

static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *lent) {
    (void)stream;
    bench_check_uv((int)count, "read");
    if (count != 0)
        take(lent->base, (size_t)count);
}

static void measure_libuv(const bench_trial *trial, const int *ends, double *values) {
    prepare(trial, send_with_libuv);
    for (int i = 0; i < 2; i++) {
        bench_check_uv(uv_pipe_init(uv_default_loop(), &pipes[i], 0), "uv_pipe_init");
        bench_check_uv(uv_pipe_open(&pipes[i], ends[i]), "uv_pipe_open");
    }
    bench_check_uv(uv_read_start((uv_stream_t *)pipes, serve_lend_buffer, on_read),
                   "uv_read_start");
    laps_measure_libuv(start, 1, values);
}

static void pipe_with_libuv(const bench_trial *trial, double *values) {
    int ends[2];
    bench_check_uv(uv_pipe(ends, UV_NONBLOCK_PIPE, UV_NONBLOCK_PIPE), "uv_pipe");
    measure_libuv(trial, ends, values);
}

static void socket_with_libuv(const bench_trial *trial, double *values) {
    int ends[2];
    bench_check_os(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), "socketpair");
    measure_libuv(trial, ends, values);
}

static const bench_variant pipe_sizes[] = {
    {SWEEP_SIDES("700B", 700, pipe_with_quern, pipe_with_libuv)},
    {SWEEP_SIDES("1MiB", 1100000, pipe_with_quern, pipe_with_libuv)}};

SWEEP_CASE(pipe_case, "pipe", "message", 3, pipe_sizes, "a message through a pipe, in one thread")

static const bench_variant socket_sizes[] = {
    {SWEEP_SIDES("700B", 700, socket_with_quern, socket_with_libuv)},
    {SWEEP_SIDES("1MiB", 1100000, socket_with_quern, socket_with_libuv)}};

SWEEP_CASE(unix_socket, "unix-socket", "message", 3, socket_sizes,
           "a message through a Unix socket, in one thread")
