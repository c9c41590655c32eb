/* The snippets of doc/streams.md. */
#include <quern.h>

struct client {
    quern_op op;
    quern_handle *socket;
    char data[4096];
};

struct reply {
    quern_op head, body;
    const char *header;
    size_t header_size;
};

quern_op_fn on_closed, on_sent, on_head_sent, on_body_sent;

static void on_received(quern_op *op) {
    struct client *client = QUERN_CONTAINER_OF(op, struct client, op);
    if (op->status < 0 || op->bytes == 0)
        quern_close(op, client->socket, on_closed);
    else
        quern_send(op, client->socket, client->data, op->bytes, on_sent);
}

quern_op_fn *const receive_callback = on_received;

void send_reply(struct reply *reply, quern_handle *socket, quern_handle *file, size_t size) {
    quern_send(&reply->head, socket, reply->header, reply->header_size, on_head_sent);
    quern_send_file(&reply->body, socket, file, 0, size, on_body_sent);
}
