/* quern-echo: a TCP echo server.
 *
 * A connection is one quern_op and nothing else. The operation receives into a pooled buffer, sends
 * that buffer back, and receives again; so a silent client holds no buffer, and a client that does
 * not read its replies holds one and is not read from. */
#include "common/flags.h"
#include "common/program.h"
#include "common/tls.h"

#include <stdlib.h>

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

static void on_received(quern_op *op) {
    if (op->buffer == NULL)
        quern_close(op, op->handle, on_closed);
    else
        quern_send(op, op->handle, quern_buffer_data(op->buffer), op->bytes, on_sent);
}

static bool serve(quern_handle *client) {
    quern_op *op = calloc(1, sizeof *op);
    if (op != NULL)
        quern_receive_pooled(op, client, on_received);
    return op != NULL;
}

int main(int argc, char **argv) {
    uint64_t port = 0;
    uint64_t workers = 0;
    bool busy_poll = false;
    const char *host = NULL;
    struct tls_files files = {0};
    quern_config config = {0};
    const struct flag flags[] = {
        {"--port", "N", "the port to listen on; 0 picks a free one", .required = true,
         .whole = &port, .most = UINT16_MAX},
        {"--host", "ADDR", "the address to listen on (default: 127.0.0.1)", .text = &host},
        {"--workers", "N", "how many threads serve (default: one for each CPU)", .whole = &workers,
         .least = 1, .most = 1024},
        {"--backend", "NAME", "the I/O backend (default: QUERN_BACKEND, or the best that works)",
         .text = &config.backend},
        {"--busy-poll", NULL, "poll for 1 ms before sleeping: lower latency for more CPU time",
         .on = &busy_poll},
        TLS_FLAGS(files),
        {0}};
    flags_parse("quern-echo", "Sends back what each TCP client sends, until SIGINT or SIGTERM.",
                flags, argc, argv);
    program_use_layer(tls_server_layer("quern-echo", files, NULL));
    config.workers = (uint32_t)workers;
    config.busy_poll_ns = busy_poll ? QUERN_MILLISECOND : 0;

    program_start("quern-echo", &config);
    program_serve(host, (uint16_t)port, serve);
    return program_finish();
}
