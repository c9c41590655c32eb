/* Quern's echo servers. A connection is an allocation whose first operation does its receives and
 * its close. Its own buffer, or an operation for each further reply, may follow. */
#include "echo.h"
#include "serve.h"

#include <string.h>

static echo_plan plan;
static size_t operations = 1;
static quern_op_fn *on_received;

static void close_connection(quern_op *op) {
    bench_check(quern_close(op, op->handle, sweep_then(op, serve_free_op)), "quern_close");
}

static void receive(quern_op *op, quern_handle *stream) {
    quern_op_fn *done = sweep_then(op, on_received);
    if (plan.deadline)
        bench_check(quern_op_set_timeout(op, ECHO_DEADLINE_NS), "quern_op_set_timeout");
    bench_check(plan.own_buffer ? quern_receive(op, stream, op + 1, echo_buffer_size(&plan), done)
                                : quern_receive_pooled(op, stream, done),
                "starting a receive");
}

static void on_sent(quern_op *op) {
    if (!plan.own_buffer)
        quern_buffer_release(op->buffer);
    if (op->status < 0)
        close_connection(op);
    else
        receive(op, op->handle);
}

static void reply_whole(quern_op *op) {
    if (op->status < 0 || op->bytes == 0) {
        close_connection(op);
        return;
    }
    void *data = plan.own_buffer ? op + 1 : quern_buffer_data(op->buffer);
    bench_check(quern_send(op, op->handle, data, op->bytes, sweep_then(op, on_sent)), "quern_send");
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
    if (op->bytes > (size_t)ECHO_PIPELINE_DEPTH * ECHO_REQUEST_SIZE)
        bench_fail("more requests arrived than were in flight");
    const char *request = (const char *)quern_buffer_data(op->buffer);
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

static void greet(quern_handle *stream) {
    size_t size = operations * sizeof(quern_op);
    void *connection = bench_malloc(size + (plan.own_buffer ? echo_buffer_size(&plan) : 0));
    receive((quern_op *)memset(connection, 0, size), stream);
}

void echo_serve_quern(const bench_trial *trial, int listener) {
    plan = echo_settle(trial);
    on_received = reply_whole;
    serve_quern(sweep_open(trial, plan.threads), listener, greet);
}

void echo_serve_quern_on(const bench_trial *trial, quern_runtime *runtime, int listener) {
    on_received = reply_whole;
    serve_quern(sweep_open_on(trial, runtime, 0), listener, greet);
}

void echo_serve_quern_each(const bench_trial *trial, int listener) {
    on_received = reply_to_each;
    operations = ECHO_PIPELINE_DEPTH;
    serve_quern(sweep_open(trial, 0), listener, greet);
}
