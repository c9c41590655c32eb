/* echo_server PORT: sends back what each client sends, on 127.0.0.1, until SIGINT or SIGTERM. */
#include <quern.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static quern_runtime *runtime;
static quern_handle *listener;
static void on_received(quern_op *op);

static void check(int status, const char *what) {
    if (status < 0) {
        fprintf(stderr, "echo_server: %s: %s\n", what, quern_strerror(status));
        exit(EXIT_FAILURE);
    }
}

static void on_closed(quern_op *op) {
    free(op);
}

static void on_sent(quern_op *op) {
    quern_buffer_release(op->buffer);
    quern_receive_pooled(op, op->handle, on_received); /* If the send failed, this ends too. */
}

static void on_received(quern_op *op) {
    if (op->buffer == NULL) /* The end of the stream, an error, or shutdown. */
        quern_close(op, op->handle, on_closed);
    else
        quern_send(op, op->handle, quern_buffer_data(op->buffer), op->bytes, on_sent);
}

/* After a failed accept, or with no memory for the client, it pauses and then runs again. */
static void on_accepted(quern_op *op) {
    if (op->status == 0 &&
        (!op->opened || quern_receive_pooled(calloc(1, sizeof *op), op->opened, on_received) == 0))
        quern_accept(op, listener, NULL, on_accepted);
    else if (op->status != QUERN_ECANCELED) /* That is shutdown. */
        quern_sleep(op, quern_pool(runtime), 100 * QUERN_MILLISECOND, on_accepted);
}

static void on_signal(int number) {
    signal(number, SIG_IGN); /* Neither signal may come again: the runtime will be gone. */
    signal(number == SIGINT ? SIGTERM : SIGINT, SIG_IGN);
    quern_runtime_stop(runtime); /* NOLINT(bugprone-signal-handler): it is safe here. */
}

int main(int argc, char **argv) {
    char *rest = "";
    long port = argc == 2 && *argv[1] != '\0' ? strtol(argv[1], &rest, 10) : -1;
    quern_address address;
    check(quern_address_parse(&address, NULL, *rest ? -1 : port), "give one port, 0 to 65535");
    check(quern_runtime_create(NULL, &runtime), "cannot start");
    signal(SIGINT, on_signal);
    signal(SIGTERM, on_signal);
    check(quern_listen(quern_pool(runtime), &address, NULL, &listener), "cannot listen");
    quern_accept(&(quern_op){0}, listener, NULL, on_accepted); /* The op lasts as long as main. */
    return quern_runtime_wait(runtime) < 0 || quern_runtime_destroy(runtime) < 0; /* Closes all. */
}
