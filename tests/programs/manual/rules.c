/* The snippets of doc/promises.md, doc/threads.md and doc/errors.md. */
#include <quern.h>
#include <stdio.h>

struct client {
    quern_handle *socket;
    quern_timer *heartbeat;
    quern_op connect;
    quern_ticket ticket;
};

extern quern_runtime *runtime;
quern_op_fn on_received, on_connected;
quern_timer_fn on_heartbeat;

void receive_in_time(struct client *client, quern_op *op, quern_handle *socket, void *data,
                     size_t size) {
    quern_op_set_timeout(op, 5 * QUERN_SECOND); /* Both apply to the next start only. */
    quern_op_set_ticket(op, &client->ticket);   /* For quern_cancel(client->ticket). */
    quern_receive(op, socket, data, size, on_received);
}

void share_a_strand(struct client *client, quern_address upstream) {
    quern_executor *strand = quern_handle_executor(client->socket);
    quern_timer_create(strand, on_heartbeat, client, &client->heartbeat);
    quern_connect(&client->connect, strand, &upstream, NULL, on_connected);
}

void start_runtime(void) {
    char cause[256];
    quern_config config = {.error_text = cause, .error_text_size = sizeof cause};
    if (quern_runtime_create(&config, &runtime) < 0)
        fprintf(stderr, "cannot start: %s\n", cause);
}
