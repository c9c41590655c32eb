/* The UDP snippets of doc/streams.md. */
#include "udp.h"

static void on_replied(quern_op *op) {
    await_datagram(QUERN_CONTAINER_OF(op, struct slot, op), op->handle);
}

static void on_datagram(quern_op *op) {
    struct slot *slot = QUERN_CONTAINER_OF(op, struct slot, op);
    if (op->status == 0)
        quern_send_message(op, op->handle, slot->data, op->bytes, &slot->message, on_replied);
}

void await_datagram(struct slot *slot, quern_handle *socket) {
    quern_receive_message(&slot->op, socket, slot->data, sizeof slot->data, &slot->message,
                          on_datagram);
}

void split_batch(const quern_op *op, const quern_message *message, const char *data,
                 void (*use)(const char *datagram, size_t size)) {
    size_t step = message->segment_size;
    for (size_t at = 0; at < op->bytes; at += step)
        use(data + at, op->bytes - at < step ? op->bytes - at : step);
}
