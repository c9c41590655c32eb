/* Doing a stream's request on the blocking pool, when the backend cannot do it without blocking. */
#ifndef STREAM_BLOCKING_REQUEST_H
#define STREAM_BLOCKING_REQUEST_H

#include "stream/io.h"

enum {
    BLOCKING_REQUEST_SLICES = 16
};

struct blocking_request {
    struct io *io;
    struct request request;
    quern_slice slices[BLOCKING_REQUEST_SLICES];
};

/* Makes the request pending, or else gives it an error. */
void blocking_request_start(struct io *io, struct request *request);

#endif
