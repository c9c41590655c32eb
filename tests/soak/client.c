/* A session connects, interrupts a receive that nothing else would end, then sends a run of the
 * pattern and checks its echo. One in five resets the connection part-way. */
#include "soak.h"

/* Between sessions, on average. It keeps the load low and the OS's ports from running out. */
#define PAUSE_NS (150 * QUERN_MILLISECOND)

static struct client {
    quern_op control, sending, receiving;
    quern_ticket send_ticket, receive_ticket;
    quern_executor *executor;
    quern_address server;
    quern_handle *stream;
    uint64_t random, until_ns;
    size_t origin, total, sent, received, reset_at, send_size;
    bool send_pending, receive_pending, closing, reset, cut;
    char data[CHUNK_BYTES];
} clients[CLIENTS];

static void pause_client(struct client *client);

static void on_closed(quern_op *op) {
    struct client *client = op->context;
    require(!client->send_pending && !client->receive_pending, "close came early", op->status);
    tally.sessions++;
    tally.resets += client->reset;
    tally.cut_sends += client->cut;
    if (!client->reset) {
        tally.bytes_sent += client->sent;
        tally.bytes_echoed += client->received;
        require(client->received == client->sent, "bytes were lost", op->status);
    }
    pause_client(client);
}

static void close_client(struct client *client) {
    client->closing = true;
    if (client->reset)
        quern_close_abortively(&client->control, client->stream, on_closed);
    else
        quern_close(&client->control, client->stream, on_closed);
}

/* After a send that stopped part-way, the server has exactly what was reported as sent. */
static void close_if_done(struct client *client) {
    client->reset = client->received >= client->reset_at;
    if (client->reset || (client->cut && client->received == client->sent))
        close_client(client);
}

static void on_shut_down(quern_op *op) {
    struct client *client = op->context;
    client->send_pending = false;
    require(client->closing || op->status == QUERN_OK, "shutdown", op->status);
}

static void send_more(struct client *client);

static void on_sent(quern_op *op) {
    struct client *client = op->context;
    require(client->send_pending, "a send completed twice", op->status);
    client->send_pending = false;
    client->sent += op->bytes;
    if (client->closing)
        return;
    require(was_interrupted(op) || (op->status == QUERN_OK && op->bytes == client->send_size),
            "a send was not whole", op->status);
    client->cut = op->bytes > 0 && op->bytes < client->send_size;
    if (client->cut)
        close_if_done(client);
    else
        send_more(client);
}

static void send_more(struct client *client) {
    client->send_pending = true;
    size_t left = client->total - client->sent;
    if (left == 0) {
        quern_shutdown(&client->sending, client->stream, on_shut_down);
        return;
    }
    size_t size = 1 + random_below(&client->random, (size_t)1 << random_below(&client->random, 19));
    client->send_size = size < left ? size : left;
    endanger(&client->sending, &client->send_ticket, &client->random);
    quern_send(&client->sending, client->stream, pattern_at(client->origin + client->sent),
               client->send_size, on_sent);
    publish(client->send_ticket, &client->random);
}

static void receive_more(struct client *client);

static void on_received(quern_op *op) {
    struct client *client = op->context;
    require(client->receive_pending, "a receive completed twice", op->status);
    client->receive_pending = false;
    require(is_pattern(client->data, op->bytes, client->origin + client->received), "wrong bytes",
            op->status);
    client->received += op->bytes;
    if (client->closing)
        return;
    sometimes_block(&client->random);
    require(was_interrupted(op) || op->status == QUERN_OK, "a client's receive", op->status);
    if (op->status == QUERN_OK && op->bytes == 0) {
        require(client->received == client->total, "the stream ended early", op->status);
        close_client(client);
        return;
    }
    close_if_done(client);
    if (!client->closing)
        receive_more(client);
}

static void receive_more(struct client *client) {
    client->receive_pending = true;
    endanger(&client->receiving, &client->receive_ticket, &client->random);
    quern_receive(&client->receiving, client->stream, client->data,
                  1 + random_below(&client->random, CHUNK_BYTES), on_received);
    publish(client->receive_ticket, &client->random);
}

static void on_silence_ended(quern_op *op) {
    require(was_interrupted(op), "a receive from a silent peer", op->status);
    send_more(op->context);
    receive_more(op->context);
}

static void cancel_silence(quern_op *op) {
    quern_cancel(((struct client *)op->context)->receive_ticket);
}

static void on_connected(quern_op *op) {
    struct client *client = op->context;
    require(op->status == QUERN_OK, "connect", op->status);
    client->stream = op->opened;
    client->origin = random_below(&client->random, MIB);
    client->total = random_below(&client->random, (size_t)1 << random_below(&client->random, 24));
    client->reset_at = random_below(&client->random, 5) == 0
                           ? random_below(&client->random, client->total + 1)
                           : SIZE_MAX;
    client->sent = client->received = 0;
    client->closing = client->reset = client->cut = false;

    uint64_t silence_ns = random_below(&client->random, QUERN_MILLISECOND);
    bool by_deadline = random_below(&client->random, 2);
    if (by_deadline)
        quern_op_set_timeout(&client->receiving, silence_ns);
    quern_op_set_ticket(&client->receiving, &client->receive_ticket);
    quern_receive(&client->receiving, client->stream, client->data, 1, on_silence_ended);
    if (!by_deadline)
        quern_sleep(op, client->executor, silence_ns, cancel_silence);
}

static void on_rested(quern_op *op) {
    struct client *client = op->context;
    quern_socket_config config = {.send_buffer = 4 * CHUNK_BYTES};
    if (quern_now() >= client->until_ns)
        counter_add(&tally.clients_resting);
    else
        quern_connect(op, client->executor, &client->server, &config, on_connected);
}

static void pause_client(struct client *client) {
    quern_sleep(&client->control, client->executor, random_below(&client->random, 2 * PAUSE_NS),
                on_rested);
}

void clients_start(quern_executor *executor, const quern_address servers[2], uint64_t until_ns) {
    for (unsigned i = 0; i < CLIENTS; i++) {
        struct client *client = &clients[i];
        if (!client->executor) {
            int status = quern_strand_create(executor, &client->executor);
            require(status == QUERN_OK, "a strand", status);
            client->random = random_seed(i);
            client->server = servers[i % 2];
            client->control.context = client->sending.context = client->receiving.context = client;
        }
        client->until_ns = until_ns;
        pause_client(client);
    }
}
