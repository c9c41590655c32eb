/* Quern's echo servers. */
#include "echo.h"

#include <stdlib.h>

/* An allocation whose first operation does a connection's receives and its close. */
static size_t connection_size;
static quern_op_fn *on_received;

static void on_closed(quern_op *op) {
    free(op);
}

static void close_connection(quern_op *op) {
    bench_check(quern_close(op, op->handle, on_closed), "quern_close");
}

static void on_sent(quern_op *op) {
    quern_buffer_release(op->buffer);
    if (op->status < 0)
        close_connection(op);
    else
        bench_check(quern_receive_pooled(op, op->handle, on_received), "quern_receive_pooled");
}

static void reply_whole(quern_op *op) {
    if (op->status < 0 || op->bytes == 0)
        close_connection(op);
    else
        bench_check(quern_send(op, op->handle, quern_buffer_data(op->buffer), op->bytes, on_sent),
                    "quern_send");
}

/* Sends complete in order, and after one fails so do the rest: the last one speaks for all. */
static void on_earlier_reply_sent(quern_op *op) {
    (void)op;
}

static void reply_to_each(quern_op *op) {
    if (op->status < 0 || op->bytes == 0) {
        close_connection(op);
        return;
    }
    if (op->bytes > ECHO_PIPELINE_DEPTH * ECHO_REQUEST_SIZE)
        bench_fail("more requests arrived than were in flight");
    const char *request = quern_buffer_data(op->buffer);
    size_t left = op->bytes;
    for (quern_op *reply = op + 1; left > ECHO_REQUEST_SIZE; reply++) {
        bench_check(
            quern_send(reply, op->handle, request, ECHO_REQUEST_SIZE, on_earlier_reply_sent),
            "quern_send");
        request += ECHO_REQUEST_SIZE;
        left -= ECHO_REQUEST_SIZE;
    }
    bench_check(quern_send(op, op->handle, request, left, on_sent), "quern_send");
}

static void on_accepted(quern_op *op) {
    bench_check(op->status, "accept");
    quern_op *connection = calloc(1, connection_size);
    if (!connection)
        bench_fail("out of memory");
    bench_check(quern_receive_pooled(connection, op->opened, on_received), "quern_receive_pooled");
    bench_check(quern_accept(op, op->handle, NULL, on_accepted), "quern_accept");
}

static void serve(quern_runtime *runtime, int socket, quern_op_fn *reply, size_t operations) {
    static quern_op accepting;
    on_received = reply;
    connection_size = operations * sizeof(quern_op);
    quern_handle *listener;
    bench_check(quern_socket_adopt(quern_pool(runtime), socket, &listener), "quern_socket_adopt");
    bench_check(quern_accept(&accepting, listener, NULL, on_accepted), "quern_accept");
    bench_check(quern_runtime_wait(runtime), "quern_runtime_wait");
}

void echo_serve_quern(const bench_trial *trial, int listener) {
    serve(bench_runtime(trial), listener, reply_whole, 1);
}

void echo_serve_quern_pinning_threads(const bench_trial *trial, int listener) {
    serve(bench_pinned_runtime(trial, BENCH_SERVER_CORE), listener, reply_whole, 1);
}

void echo_serve_quern_each(const bench_trial *trial, int listener) {
    serve(bench_runtime(trial), listener, reply_to_each, ECHO_PIPELINE_DEPTH);
}
