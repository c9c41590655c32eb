/* The manual's UDP server and batch reader, for the tests that run them. */
#ifndef MANUAL_UDP_H
#define MANUAL_UDP_H

#include <quern.h>

struct slot {
    quern_op op;
    quern_message message;
    char data[1500];
};

void await_datagram(struct slot *slot, quern_handle *socket);

void split_batch(const quern_op *op, const quern_message *message, const char *data,
                 void (*use)(const char *datagram, size_t size));

#endif
