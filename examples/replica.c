/* replica NAME [PORT]: one of several processes that serve one port. It tells each client its name,
 * until SIGTERM. It shares PORT of 127.0.0.1, or else takes over the listener at descriptor 3. */
#include <quern.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_INHERITED = 3
};

static quern_runtime *runtime;
static const char *name;

static void accept_next(quern_op *op);

static void check(int status, const char *what) {
    if (status < 0) {
        fprintf(stderr, "replica: %s: %s\n", what, quern_strerror(status));
        exit(EXIT_FAILURE);
    }
}

static void on_closed(quern_op *op) {
    free(op);
}

static void on_sent(quern_op *op) {
    quern_close_gracefully(op, op->handle, 5 * QUERN_SECOND, on_closed);
}

static void on_accepted(quern_op *op) {
    if (op->status == QUERN_ECANCELED) { /* Draining: leave new clients to the others. */
        quern_close(op, op->handle, on_closed);
        return;
    }
    check(op->status == QUERN_EINVAL ? op->status : 0, "the socket is not listening");
    if (op->status < 0) {
        fprintf(stderr, "replica: cannot accept: %s\n", quern_strerror(op->status));
        quern_sleep(op, quern_pool(runtime), 100 * QUERN_MILLISECOND, accept_next);
    } else if (quern_send(calloc(1, sizeof *op), op->opened, name, strlen(name), on_sent) < 0) {
        quern_close_abortively(op, op->opened, accept_next); /* There is no memory for it. */
    } else {
        accept_next(op);
    }
}

/* The operation's context is the listener. */
static void accept_next(quern_op *op) {
    quern_accept(op, op->context, NULL, on_accepted);
}

static void on_signal(quern_op *op) {
    if (op->status == 0)
        quern_runtime_stop(runtime);
}

static quern_handle *share_port(const char *port) {
    char *rest;
    long number = strtol(port, &rest, 10);
    quern_address address;
    check(quern_address_parse(&address, NULL, rest == port || *rest ? -1 : number), "bad port");

    quern_handle *listener;
    quern_socket_config config = {.reuse_port = true};
    check(quern_listen(quern_pool(runtime), &address, &config, &listener), "cannot listen");
    return listener;
}

static quern_handle *inherit_listener(void) {
    quern_handle *listener;
    check(quern_socket_adopt(quern_pool(runtime), FIRST_INHERITED, &listener), "descriptor 3");
    return listener;
}

int main(int argc, char **argv) {
    check(argc == 2 || argc == 3 ? 0 : QUERN_EINVAL, "give a name, and perhaps a port");
    name = argv[1];
    check(quern_runtime_create(NULL, &runtime), "cannot start");
    quern_handle *listener = argc == 3 ? share_port(argv[2]) : inherit_listener();
    quern_address address;
    check(quern_local_address(listener, &address), "cannot tell the port");

    static quern_op waiting;
    quern_signal *watch;
    check(quern_signal_create(runtime, QUERN_SIGTERM, &watch), "cannot watch SIGTERM");
    quern_signal_wait(&waiting, watch, quern_pool(runtime), on_signal);
    quern_op *accepting = calloc(1, sizeof *accepting);
    check(accepting ? 0 : QUERN_ENOMEM, "cannot start");
    accepting->context = listener;
    accept_next(accepting);

    char text[QUERN_ADDRESS_TEXT_SIZE];
    printf("listening on %s (%s, %u workers)\n", quern_address_format(&address, text),
           quern_runtime_backend(runtime), (unsigned)quern_runtime_workers(runtime));
    check(fflush(stdout) != 0 || ferror(stdout) ? QUERN_EIO : 0, "cannot write");
    quern_runtime_wait(runtime);
    check(quern_runtime_shutdown(runtime, 5 * QUERN_SECOND, QUERN_FOREVER, NULL), "cannot stop");
}
