/* The part of side.h that is different for datagrams. Both need the handle's lock. */
#ifndef STREAM_DATAGRAM_H
#define STREAM_DATAGRAM_H

#include "stream/side.h"

/* Makes a request of the first operation, whose pooled buffer is already lent, and of those behind
 * it that fit. Returns false if it has completed the first instead. */
bool datagram_prepare(quern_handle *handle, struct side *side, struct request *request,
                      const struct request_room *room);

/* Completes those that the outcome covers, and returns the status of the next. */
int datagram_finish(quern_handle *handle, struct side *side, const struct outcome *outcome);

#endif
