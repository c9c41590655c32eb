/* Echoes, and starts again whatever is interrupted. */
#include "soak.h"

struct echo {
    quern_op op;
    quern_ticket ticket;
    quern_handle *stream;
    uint64_t random;
    bool pooled;
    char data[CHUNK_BYTES];
};

static void receive(struct echo *echo);

static void on_closed(quern_op *op) {
    free(QUERN_CONTAINER_OF(op, struct echo, op));
    counter_add(&tally.server_closed);
}

static void end(struct echo *echo) {
    int status = echo->op.status;
    require(status == QUERN_OK || status == QUERN_ECONNRESET, "the server's transfer", status);
    quern_close(&echo->op, echo->stream, on_closed);
}

static void on_sent(quern_op *op) {
    struct echo *echo = QUERN_CONTAINER_OF(op, struct echo, op);
    if (echo->pooled)
        quern_buffer_release(op->buffer);
    if (op->status == QUERN_OK)
        receive(echo);
    else
        end(echo);
}

static void on_received(quern_op *op) {
    struct echo *echo = QUERN_CONTAINER_OF(op, struct echo, op);
    sometimes_block(&echo->random);
    if (was_interrupted(op))
        receive(echo);
    else if (op->bytes == 0)
        end(echo);
    else
        quern_send(op, echo->stream, echo->pooled ? quern_buffer_data(op->buffer) : echo->data,
                   op->bytes, on_sent);
}

static void receive(struct echo *echo) {
    endanger(&echo->op, &echo->ticket, &echo->random);
    if (echo->pooled)
        quern_receive_pooled(&echo->op, echo->stream, on_received);
    else
        quern_receive(&echo->op, echo->stream, echo->data, sizeof echo->data, on_received);
    publish(echo->ticket, &echo->random);
}

static void begin(quern_op *op) {
    receive(QUERN_CONTAINER_OF(op, struct echo, op));
}

static int prepare(quern_op *op) {
    sometimes_block(&QUERN_CONTAINER_OF(op, struct echo, op)->random);
    return QUERN_OK;
}

static void on_accepted(quern_op *op) {
    if (op->status == QUERN_ECANCELED)
        return;
    require(op->status == QUERN_OK || op->status == QUERN_ETIMEDOUT, "accept", op->status);
    if (op->status == QUERN_OK) {
        struct echo *echo = calloc(1, sizeof *echo);
        if (!echo)
            abort();
        echo->stream = op->opened;
        echo->random = random_seed(CLIENTS + (unsigned)counter_add(&tally.accepted));
        echo->pooled = random_below(&echo->random, 2);
        quern_run_blocking(&echo->op, quern_handle_executor(echo->stream), prepare, begin);
    }
    quern_op_set_timeout(op, SOON_NS);
    quern_accept(op, op->handle, op->context, on_accepted);
}

void server_start(quern_executor *executor, quern_address *address) {
    static quern_op accepting;
    quern_handle *listener;
    quern_address_parse(address, NULL, 0);
    int status = quern_listen(executor, address, NULL, &listener);
    require(status == QUERN_OK, "listen", status);
    quern_local_address(listener, address);
    accepting.context = executor;
    quern_accept(&accepting, listener, executor, on_accepted);
}
