#include "extending.h"

#include <stdlib.h>

struct receiving {
    quern_op step, *op;
    quern_handle *stream;
    char *data;
    size_t size;
};

static void on_received(quern_op *step);

static void receive_more(struct receiving *self) {
    size_t have = self->op->bytes;
    quern_op_set_parent(&self->step, self->op);
    quern_receive(&self->step, self->stream, self->data + have, self->size - have, on_received);
}

static void on_received(quern_op *step) {
    struct receiving *self = QUERN_CONTAINER_OF(step, struct receiving, step);
    int status = step->status == 0 && step->bytes == 0 ? QUERN_EEOF : step->status;
    self->op->bytes += step->bytes;
    if (status == 0 && self->op->bytes < self->size) {
        receive_more(self);
        return;
    }
    quern_op_complete(self->op, status);
    free(self);
}

int receive_all(quern_op *op, quern_handle *stream, void *data, size_t size, quern_op_fn *done) {
    int status = QUERN_EINVAL;
    if (!stream || !data || size == 0 ||
        !quern_op_begin(op, quern_handle_executor(stream), "receive all", done, &status))
        return status;
    struct receiving *self = malloc(sizeof *self);
    if (!self) {
        quern_op_complete(op, QUERN_ENOMEM);
        return 0;
    }
    *self = (struct receiving){.op = op, .stream = stream, .data = data, .size = size};
    receive_more(self);
    return 0;
}

static void end_wait(quern_op *op, int status, void *context) {
    ((struct doorbell *)context)->waiter = NULL;
    quern_op_complete(op, status);
}

/* Call these two on the doorbell's strand. */
int doorbell_wait(quern_op *op, struct doorbell *doorbell, quern_op_fn *done) {
    int status;
    if (!quern_op_begin(op, doorbell->strand, "doorbell", done, &status))
        return status;
    if (doorbell->waiter) {
        quern_op_complete(op, QUERN_EBUSY);
        return 0;
    }
    doorbell->waiter = op;
    quern_op_on_cancel(op, doorbell->strand, end_wait, doorbell);
    return 0;
}

void doorbell_ring(struct doorbell *doorbell) {
    if (doorbell->waiter)
        end_wait(doorbell->waiter, 0, doorbell);
}

static int invert_receive(void *lower, void *data, size_t size, size_t *received) {
    int status = quern_try_receive(lower, data, size, received);
    for (size_t i = 0; status == 0 && i < *received; i++)
        ((unsigned char *)data)[i] ^= 0xff;
    return status;
}

static int invert_send(void *lower, const quern_slice *slices, size_t count, size_t *sent) {
    unsigned char block[4096];
    size_t size = 0;
    for (size_t i = 0; i < count && size < sizeof block; i++)
        for (size_t j = 0; j < slices[i].size && size < sizeof block; j++)
            block[size++] = ((const unsigned char *)slices[i].data)[j] ^ 0xff;
    return quern_try_send(lower, block, size, sent);
}

int invert(quern_handle *lower, quern_handle **stream) {
    static const quern_transport transport = {.receive = invert_receive, .send = invert_send};
    return quern_stream_create(quern_handle_executor(lower), &transport, lower, lower, stream);
}
