/* The snippets of doc/streams.md. */
#include <quern.h>

struct reply {
    quern_op head, body;
    const char *header;
    size_t header_size;
};

quern_op_fn on_head_sent, on_body_sent;

void send_reply(struct reply *reply, quern_handle *socket, quern_handle *file, size_t size) {
    quern_send(&reply->head, socket, reply->header, reply->header_size, on_head_sent);
    quern_send_file(&reply->body, socket, file, 0, size, on_body_sent);
}
