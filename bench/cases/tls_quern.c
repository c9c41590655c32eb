/* The TLS echo server on Quern. A connection is an operation, and when pipelined one for each
 * reply. */
#include "tls.h"

#include <quern/tls.h>
#include <stdlib.h>
#include <string.h>

static quern_tls_context *context;
static size_t operations;

static void on_received(quern_op *op);

static void on_closed(quern_op *op) {
    free(op);
}

static void on_sent(quern_op *op) {
    quern_buffer_release(op->buffer);
    if (op->status < 0)
        quern_close(op, op->handle, on_closed);
    else
        quern_receive_pooled(op, op->handle, on_received);
}

/* Sends complete in order, and after one fails so do the rest: the last one speaks for all. */
static void on_earlier_reply_sent(quern_op *op) {
    (void)op;
}

static void on_received(quern_op *op) {
    if (!op->buffer) {
        quern_close(op, op->handle, on_closed);
        return;
    }
    const char *request = quern_buffer_data(op->buffer);
    size_t left = op->bytes;
    for (size_t i = 1; i < operations && left > ECHO_REQUEST_SIZE; i++) {
        quern_send(op + i, op->handle, request, ECHO_REQUEST_SIZE, on_earlier_reply_sent);
        request += ECHO_REQUEST_SIZE;
        left -= ECHO_REQUEST_SIZE;
    }
    quern_send(op, op->handle, request, left, on_sent);
}

static void on_secured(quern_op *op) {
    if (op->status < 0)
        free(op);
    else
        quern_receive_pooled(op, op->opened, on_received);
}

static void on_accepted(quern_op *accept) {
    bench_check(accept->status, "accept");
    size_t size = operations * sizeof(quern_op);
    quern_tls_start_server(memset(bench_malloc(size), 0, size), accept->opened, context,
                           on_secured);
    quern_accept(accept, accept->handle, NULL, on_accepted);
}

void tls_serve_quern(const bench_trial *trial, int listener) {
    const tls_plan *plan = trial->plan;
    operations = plan->pipelined ? TLS_PIPELINE_DEPTH : 1;
    quern_tls_config config = {.certificates = &(quern_tls_certificate){.chain_pem = tls_pem()},
                               .certificate_count = 1};
    bench_check(quern_tls_server_create(&config, &context), "quern_tls_server_create");
    quern_runtime *runtime = bench_runtime(trial);
    quern_handle *handle;
    quern_op accept = {0};
    bench_check(quern_socket_adopt(quern_pool(runtime), listener, &handle), "quern_socket_adopt");
    bench_check(quern_accept(&accept, handle, NULL, on_accepted), "quern_accept");
    quern_runtime_wait(runtime);
}
