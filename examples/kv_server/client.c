#include "client.h"

enum {
    MOST_COPIED_BYTES = 2 * REPLY_BATCH_BYTES,
    KEPT_REPLY_BYTES = 16 << 10
};

int client_read_ahead(struct client *client, quern_op *op) {
    while (client->buffered <= MOST_REQUEST_BYTES) {
        quern_op peek = {0};
        quern_ticket ticket;
        quern_slice input;
        quern_op_set_ticket(&peek, &ticket);
        QUERN_START(quern_peek, &peek, client->stream, client->buffered + 1, &input);
        bool is_done = quern_await_any((quern_op *[]){op, &peek}, 2) == 0;
        quern_cancel(ticket);
        if (quern_await(&peek) == QUERN_ECANCELED && is_done)
            return 0;
        if (peek.bytes == 0)
            return peek.status < 0 ? peek.status : QUERN_EEOF;
        client->buffered = peek.bytes;
        if (is_done)
            return 0;
    }
    return QUERN_ENOBUFS;
}

static int send_text(struct client *client, struct text text) {
    int status = quern_try_send_buffered(client->stream, text.data, text.size, MOST_COPIED_BYTES);
    if (status != QUERN_EAGAIN)
        return status;
    quern_op send = {0};
    QUERN_START(quern_send, &send, client->stream, text.data, text.size);
    client_read_ahead(client, &send); /* A client that has stopped sending may still read. */
    return quern_await(&send);
}

static int wait_until_durable(struct log *log) {
    uint64_t batch = log_latest_batch(log);
    quern_op op = {0};
    if (log_batch_status(log, batch) == QUERN_EAGAIN && QUERN_AWAIT(log_wait, &op, log, batch) < 0)
        return op.status;
    return log_batch_status(log, batch);
}

int client_flush(struct client *client) {
    struct replies *replies = &client->replies;
    struct log *log = client->server->log;
    int status = log && client->used_store ? wait_until_durable(log) : 0;
    if (status < 0) {
        replies_clear(replies, 0);
        for (size_t i = 0; i < client->unanswered; i++)
            reply_error_quoting(replies,
                                "ERR cannot write the log: ", text_of(quern_strerror(status)), "");
        client->is_closing = true;
    }
    status = replies->bytes.size != 0 ? send_text(client, buffer_text(&replies->bytes)) : 0;
    if (status == 0 && replies->attached &&
        (status = send_text(client, value_text(replies->attached))) == 0)
        status = send_text(client, text_of("\r\n"));
    replies_clear(replies, KEPT_REPLY_BYTES);
    client->unanswered = 0;
    client->used_store = false;
    return status;
}
