/* Doing a stream's request on the blocking pool, when the backend cannot do it without blocking. */
#ifndef STREAM_BLOCKING_REQUEST_H
#define STREAM_BLOCKING_REQUEST_H

#include "stream/io.h"

enum {
    DETOUR_SLICES = 16
};

struct detour {
    struct io *io;
    struct request request;
    quern_slice slices[DETOUR_SLICES];
};

/* Makes the request pending, or else gives it an error. */
void detour_start(struct io *io, struct request *request);

#endif
