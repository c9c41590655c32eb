/* Coalesced datagrams, on their way to receives that cannot take them all at once.
 *
 * Once a socket coalesces, any read may bring QUERN_BATCH_SIZE bytes, and the OS drops what does
 * not fit. So only a batch receive of that size reads into its own buffer. For any other the read
 * goes into the spill, and receives are served from there until it is empty.
 *
 * Everything here needs the handle's lock. */
#ifndef STREAM_SPILL_H
#define STREAM_SPILL_H

#include "stream/handle.h"

struct spill {
    bool is_reading; /* The request in flight is for it. */
    bool is_holding; /* A datagram is left, which may be empty. */
    uint32_t flags;
    size_t start, end;
    quern_slice room;
    quern_message message;
    char data[QUERN_BATCH_SIZE];
};

static inline struct spill *spill_of(const quern_handle *handle) {
    return handle->extras ? handle->extras->spill : NULL;
}

/* Describes a read into the empty spill of a handle that has extras. Returns a status. */
int spill_prepare(quern_handle *handle, struct datagram *datagram);

/* Does for `datagram` what a backend would. With `is_batch` it may take several. */
void spill_serve(struct spill *spill, const struct datagram *datagram, bool is_batch);

void spill_free(quern_handle *handle);

#endif
