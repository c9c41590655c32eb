/* handover CONTROL NAME [PORT]: answers each client's line with NAME, on 127.0.0.1.
 *
 * Started again with the same CONTROL, the name of a local listener, it takes the listener over
 * from the running server, which finishes its clients and exits. The listener is never closed, so
 * no client is refused. */
#include <quern.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PATIENCE_NS (10 * QUERN_SECOND)

static const char *control_name;
static char reply[64];
static long port;

static int answer(quern_handle *client, void *context) {
    (void)context;
    char line[256];
    quern_op op = {0};
    if (QUERN_AWAIT(quern_receive_until, &op, client, "\n", line, sizeof line) == 0 && op.bytes > 0)
        QUERN_AWAIT(quern_send, &op, client, reply, strlen(reply));
    return op.status;
}

/* The successor confirms with a byte. If it dies before that, this server goes on. */
static bool give_listener(quern_handle *successor, quern_handle *listener) {
    quern_credentials peer;
    quern_op op = {0};
    char byte;
    if (quern_peer_credentials(successor, &peer) < 0 || !peer.is_same_user)
        return false;
    quern_set_option(successor, QUERN_OPTION_PROGRESS_TIMEOUT_NS, PATIENCE_NS);
    return QUERN_AWAIT(quern_send_handle, &op, successor, listener) == 0 &&
           QUERN_AWAIT(quern_receive, &op, successor, &byte, 1) == 0 && op.bytes == 1;
}

/* The predecessor ends the stream once it has given up the control name. */
static int take_listener(quern_handle *predecessor, quern_handle **listener) {
    quern_credentials peer;
    quern_op op = {0};
    char byte = 0;
    if (quern_peer_credentials(predecessor, &peer) < 0 || !peer.is_same_user)
        return QUERN_EACCES;
    if (QUERN_AWAIT(quern_receive_handle, &op, predecessor, quern_current_executor()) < 0)
        return op.status;
    *listener = op.opened;
    if (*listener == NULL)
        return QUERN_ECONNREFUSED;
    if (QUERN_AWAIT(quern_send, &op, predecessor, &byte, 1) == 0)
        QUERN_AWAIT(quern_receive, &op, predecessor, &byte, 1);
    return op.status;
}

/* A file that was named by mistake refuses connections too. */
static int remove_socket(void) {
    quern_op op = {0};
    quern_file_info info = {0};
    if (QUERN_AWAIT(quern_stat, &op, quern_current_executor(), control_name, false, &info) < 0)
        return op.status;
    if (info.type != QUERN_FILE_OTHER)
        return QUERN_ENOTSOCK;
    return QUERN_AWAIT(quern_unlink, &op, quern_current_executor(), control_name);
}

static int get_listener(quern_handle **listener) {
    quern_op op = {0};
    int status = QUERN_AWAIT(quern_local_connect, &op, quern_current_executor(), control_name);
    if (status == 0) {
        status = take_listener(op.opened, listener);
        quern_discard(op.opened);
        return status;
    }
    quern_address address;
    if (status == QUERN_ECONNREFUSED) /* A server that crashed has left its name. */
        status = remove_socket();
    if (status < 0 && status != QUERN_ENOENT)
        return status;
    status = quern_address_parse(&address, NULL, port);
    return status < 0 ? status : quern_listen(quern_current_executor(), &address, NULL, listener);
}

/* Returns once a successor has the listener, or with the error that ends the wait. */
static int wait_for_successor(quern_handle *control, quern_handle *listener) {
    for (quern_op op = {0};; quern_discard(op.opened)) {
        if (QUERN_AWAIT(quern_accept, &op, control, NULL) < 0)
            return op.status;
        if (give_listener(op.opened, listener)) {
            quern_handle *successor = op.opened;
            QUERN_AWAIT(quern_close, &op, control);
            return QUERN_AWAIT(quern_close, &op, successor);
        }
    }
}

static int run(void *argument) {
    (void)argument;
    quern_handle *listener = NULL, *control = NULL;
    quern_address address = {0};
    int status = get_listener(&listener);
    if (status == 0)
        status = quern_local_address(listener, &address);
    if (status == 0)
        status = quern_local_listen(quern_current_executor(), control_name, &control);
    if (status < 0)
        return status;
    printf("listening on port %d\n", address.port);
    fflush(stdout);

    quern_op serving = {0};
    quern_server_config config = {.serve = answer, .listener = quern_handle_retain(listener)};
    QUERN_START(quern_serve, &serving, quern_current_executor(), &config);
    status = wait_for_successor(control, listener);
    quern_scope_cancel(quern_current_scope()); /* It stops accepting, and drains. */
    quern_await(&serving);
    quern_handle_release(listener);
    return status == QUERN_ECANCELED ? serving.status : status;
}

int main(int argc, char **argv) {
    char *rest = "";
    port = argc == 4 ? strtol(argv[3], &rest, 10) : 0;
    if (argc < 3 || argc > 4 || *rest != '\0' ||
        (size_t)snprintf(reply, sizeof reply, "%s\n", argv[2]) >= sizeof reply) {
        fprintf(stderr, "handover: give CONTROL, a NAME of up to 62 bytes, and perhaps a PORT\n");
        return 2;
    }
    control_name = argv[1];
    int status = quern_main(NULL, run, NULL);
    if (status < 0)
        fprintf(stderr, "handover: cannot serve with '%s': %s\n", control_name,
                quern_strerror(status));
    return status < 0;
}
