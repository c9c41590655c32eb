/* connect: in one thread, connect and accept; the accepted end shuts down; each end sees the
 * other's end of stream, and closes. A lap is over when the accepted end has closed. */
#include "laps.h"
#include "serve.h"
#include "win32.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static size_t at_once;
static struct sockaddr_in address;
static char path[64]; /* Empty for TCP. */
static void (*dial)(void);

static void start(void) {
    for (size_t i = 0; i < at_once; i++)
        dial();
}

static void prepare(const bench_trial *trial, void (*dialler)(void)) {
    at_once = (size_t)trial->parameter;
    dial = dialler;
    bench_pin(BENCH_SERVER_CORE);
}

static void finish_lap(void) {
    if (laps_again())
        dial();
}

static quern_executor *executor;

static quern_op *new_op(void) {
    return (quern_op *)bench_allocate(1, sizeof(quern_op));
}

static void await_end(quern_op *op, quern_handle *stream, quern_op_fn *next) {
    static char byte;
    bench_check(quern_receive(op, stream, &byte, 1, sweep_then(op, next)), "quern_receive");
}

static void close_ended(quern_op *op, quern_op_fn *next) {
    if (op->status != 0 || op->bytes != 0)
        bench_fail("a stream did not end cleanly");
    bench_check(quern_close(op, op->handle, sweep_then(op, next)), "quern_close");
}

static void on_server_ended(quern_op *op) {
    close_ended(op, serve_free_op);
}

static void on_connected(quern_op *op) {
    bench_check(op->status, "connect");
    await_end(op, op->opened, on_server_ended);
}

static void dial_with_quern(void) {
    quern_op *op = new_op();
    quern_address peer = {QUERN_IPV4, ntohs(address.sin_port), 0, {127, 0, 0, 1}};
    quern_op_fn *done = sweep_then(op, on_connected);
    bench_check(*path ? quern_local_connect(op, executor, path, done)
                      : quern_connect(op, executor, &peer, NULL, done),
                "starting to connect");
}

static void on_closed(quern_op *op) {
    free(op);
    finish_lap();
}

static void on_client_ended(quern_op *op) {
    close_ended(op, on_closed);
}

static void on_shut_down(quern_op *op) {
    bench_check(op->status, "shutdown");
    await_end(op, op->handle, on_client_ended);
}

static void on_accepted(quern_op *op) {
    bench_check(op->status, "accept");
    quern_op *ending = new_op();
    bench_check(quern_shutdown(ending, op->opened, sweep_then(ending, on_shut_down)),
                "quern_shutdown");
    bench_check(quern_accept(op, op->handle, NULL, sweep_then(op, on_accepted)), "quern_accept");
}

static void with_quern(const bench_trial *trial, double *values) {
    static quern_op op;
    quern_handle *listener;
    prepare(trial, dial_with_quern);
    executor = sweep_open(trial, 1);
    bench_check(*path ? quern_local_listen(executor, path, &listener)
                      : quern_socket_adopt(executor, bench_listen(&address), &listener),
                "listening");
    bench_check(quern_accept(&op, listener, NULL, sweep_then(&op, on_accepted)), "quern_accept");
    laps_measure_quern(start, at_once, values);
}

struct end {
    union {
        uv_stream_t stream;
        uv_tcp_t tcp;
        uv_pipe_t pipe;
    };
    union {
        uv_connect_t connect;
        uv_shutdown_t shutdown;
    };
    uv_close_cb closed;
};

static struct end *new_end(uv_close_cb closed) {
    struct end *end = (struct end *)bench_malloc(sizeof *end);
    end->closed = closed;
    bench_check_uv(*path ? uv_pipe_init(uv_default_loop(), &end->pipe, 0)
                         : uv_tcp_init(uv_default_loop(), &end->tcp),
                   "making a stream");
    return end;
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer) {
    (void)buffer;
    if (size != UV_EOF)
        bench_fail("a stream did not end cleanly");
    uv_close((uv_handle_t *)stream, ((struct end *)stream)->closed);
}

static void read_to_end(uv_stream_t *stream, int status) {
    bench_check_uv(status, "a connect or shutdown");
    bench_check_uv(uv_read_start(stream, serve_lend_buffer, on_read), "uv_read_start");
}

static void on_libuv_connected(uv_connect_t *request, int status) {
    read_to_end(request->handle, status);
}

static void on_libuv_shut_down(uv_shutdown_t *request, int status) {
    read_to_end(request->handle, status);
}

/* Quern's connections have TCP_NODELAY, which the accepted ones inherit. */
static void dial_with_libuv(void) {
    struct end *end = new_end(serve_free_handle);
    if (*path) {
        uv_pipe_connect(&end->connect, &end->pipe, path, on_libuv_connected);
        return;
    }
    bench_check_uv(uv_tcp_nodelay(&end->tcp, 1), "uv_tcp_nodelay");
    bench_check_uv(
        uv_tcp_connect(&end->connect, &end->tcp, (struct sockaddr *)&address, on_libuv_connected),
        "uv_tcp_connect");
}

static void on_libuv_closed(uv_handle_t *handle) {
    free(handle);
    finish_lap();
}

static void on_connection(uv_stream_t *listener, int status) {
    bench_check_uv(status, "accept");
    struct end *end = new_end(on_libuv_closed);
    bench_check_uv(uv_accept(listener, &end->stream), "uv_accept");
    bench_check_uv(uv_shutdown(&end->shutdown, &end->stream, on_libuv_shut_down), "uv_shutdown");
}

static void with_libuv(const bench_trial *trial, double *values) {
    static struct end *listener;
    prepare(trial, dial_with_libuv);
    listener = new_end(NULL);
    bench_check_uv(*path ? uv_pipe_bind(&listener->pipe, path)
                         : uv_tcp_open(&listener->tcp, bench_listen(&address)),
                   "binding");
    bench_check_uv(uv_listen(&listener->stream, SOMAXCONN, on_connection), "uv_listen");
    laps_measure_libuv(start, at_once, values);
}

static void locally(bench_trial_fn *measure, const bench_trial *trial, double *values) {
    snprintf(path, sizeof path, P_tmpdir "/quern-bench-%d.socket", (int)getpid());
    measure(trial, values);
    bench_check_os(unlink(path), path);
}

static void locally_with_quern(const bench_trial *trial, double *values) {
    locally(with_quern, trial, values);
}

static void locally_with_libuv(const bench_trial *trial, double *values) {
    locally(with_libuv, trial, values);
}

static const bench_variant variants[] = {
    {SWEEP_SIDES("tcp-1", 1, with_quern, with_libuv), .win32 = connect_with_win32},
    {SWEEP_SIDES("tcp-20", 20, with_quern, with_libuv), .win32 = connect_with_win32},
    {SWEEP_SIDES("unix-1", 1, locally_with_quern, locally_with_libuv)},
    {SWEEP_SIDES("unix-20", 20, locally_with_quern, locally_with_libuv)}};

SWEEP_CASE(connect_case, "connect", "connection", 3, variants,
           "connect, accept, shut down and close both ends in one thread, 1 and 20 at once")
