/* The steps of closing a handle. All need its lock. */
#ifndef STREAM_CLOSE_H
#define STREAM_CLOSE_H

#include "stream/handle.h"

/* Takes the next step if it can, and returns whether it did. May unlock meanwhile. */
bool close_advance(quern_handle *handle);

/* Without the lock: the descriptor or transport of a detaching handle has been closed. */
void close_finish(quern_handle *handle, int status);

/* Turns a graceful close, if there is one, into a plain one that ends with `status`. */
void close_end_grace(quern_handle *handle, int status);

/* Ends a graceful close, if there is one, once both directions have ended. */
void close_check_grace(quern_handle *handle);

/* The connect, which is in no queue, closes its socket and then completes with `status`. */
void close_after_failed_connect(quern_handle *handle, struct op_state *state, int status);

#endif
