#include <quern.h>
#include <stdio.h>
#include <stdlib.h>

struct client {
    quern_op op;
    char data[4096];
};

static quern_handle *listener;

static void accept_next(quern_op *op);
static void on_received(quern_op *op);

static void check(int status, const char *what) {
    if (status < 0) {
        fprintf(stderr, "server: %s: %s\n", what, quern_strerror(status));
        exit(EXIT_FAILURE);
    }
}

static void flush(void) {
    check(fflush(stdout) != 0 || ferror(stdout) ? QUERN_EIO : 0, "cannot write");
}

static long number(const char *text) {
    char *rest;
    long value = strtol(text, &rest, 10);
    check(rest == text || *rest || value < 0 || value > 65535 ? QUERN_EINVAL : 0, text);
    return value;
}

static void on_closed(quern_op *op) {
    free(QUERN_CONTAINER_OF(op, struct client, op));
}

static uint64_t patience_ns;

static void receive(struct client *client, quern_handle *socket) {
    quern_op_set_timeout(&client->op, patience_ns);
    quern_receive(&client->op, socket, client->data, sizeof client->data, on_received);
}

static void on_sent(quern_op *op) {
    if (op->status < 0)
        quern_close(op, op->handle, on_closed);
    else
        receive(QUERN_CONTAINER_OF(op, struct client, op), op->handle);
}

static void on_farewell_sent(quern_op *op) {
    quern_close_gracefully(op, op->handle, patience_ns, on_closed);
}

static void on_received(quern_op *op) {
    static const char farewell[] = "too slow, goodbye\n";
    struct client *client = QUERN_CONTAINER_OF(op, struct client, op);
    quern_op_set_timeout(op, patience_ns);
    if (op->status == QUERN_ETIMEDOUT)
        quern_send(op, op->handle, farewell, sizeof farewell - 1, on_farewell_sent);
    else if (op->status < 0 || op->bytes == 0)
        quern_close(op, op->handle, on_closed);
    else
        quern_send(op, op->handle, client->data, op->bytes, on_sent);
}

static void on_listener_closed(quern_op *op) {
    (void)op;
    puts("no longer listening");
    fflush(stdout); /* An error must not cut the drain short, so main reports it. */
}

static void on_accepted(quern_op *op) {
    if (op->status == QUERN_ECANCELED) { /* The runtime is draining. */
        quern_close(op, op->handle, on_listener_closed);
        return;
    }
    if (op->status < 0) {
        fprintf(stderr, "server: cannot accept: %s\n", quern_strerror(op->status));
        quern_sleep(op, quern_handle_executor(listener), 100 * QUERN_MILLISECOND, accept_next);
        return;
    }
    struct client *client = calloc(1, sizeof *client);
    if (client == NULL) {
        quern_close(op, op->opened, accept_next);
        return;
    }
    receive(client, op->opened);
    accept_next(op);
}

static void accept_next(quern_op *op) {
    quern_accept(op, listener, NULL, on_accepted);
}

static void serve(quern_runtime *runtime, long port) {
    static quern_op accepting;
    quern_address address;
    check(quern_address_parse(&address, "127.0.0.1", port), "bad address");
    check(quern_listen(quern_pool(runtime), &address, NULL, &listener), "cannot listen");
    check(quern_local_address(listener, &address), "cannot tell the port");
    accept_next(&accepting);

    char text[QUERN_ADDRESS_TEXT_SIZE];
    printf("listening on %s (%s, %u workers)\n", quern_address_format(&address, text),
           quern_runtime_backend(runtime), (unsigned)quern_runtime_workers(runtime));
    flush();
}

static void on_signal(quern_op *op) {
    if (op->status == 0)
        quern_runtime_stop(op->context);
}

static quern_signal *stop_on(quern_runtime *runtime, int signal_number, quern_op *op) {
    quern_signal *watch;
    check(quern_signal_create(runtime, signal_number, &watch), "cannot watch a signal");
    *op = (quern_op){.context = runtime};
    quern_signal_wait(op, watch, quern_pool(runtime), on_signal);
    return watch;
}

int main(int argc, char **argv) {
    patience_ns = (uint64_t)(argc > 2 ? number(argv[2]) : 10) * QUERN_SECOND;
    quern_runtime *runtime;
    check(quern_runtime_create(NULL, &runtime), "cannot start");
    static quern_op waits[2];
    quern_signal *interrupt = stop_on(runtime, QUERN_SIGINT, &waits[0]);
    quern_signal *terminate = stop_on(runtime, QUERN_SIGTERM, &waits[1]);
    serve(runtime, argc > 1 ? number(argv[1]) : 7000);
    quern_runtime_wait(runtime);

    quern_signal_destroy(interrupt);
    quern_signal_destroy(terminate);
    check(quern_runtime_shutdown(runtime, patience_ns, 30 * QUERN_SECOND, NULL), "work is stuck");
    puts("stopped");
    flush();
}
