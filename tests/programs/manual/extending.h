/* The operations and the transport of doc/extending.md. */
#ifndef QUERN_TESTS_MANUAL_EXTENDING_H
#define QUERN_TESTS_MANUAL_EXTENDING_H

#include <quern.h>

int receive_all(quern_op *op, quern_handle *stream, void *data, size_t size, quern_op_fn *done);

struct doorbell {
    quern_executor *strand;
    quern_op *waiter;
};

int doorbell_wait(quern_op *op, struct doorbell *doorbell, quern_op_fn *done);
void doorbell_ring(struct doorbell *doorbell);

int invert(quern_handle *lower, quern_handle **stream);

#endif
