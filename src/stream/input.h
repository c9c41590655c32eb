/* A stream's input buffer, and the receives that are served from it.
 *
 * A buffered receive waits in the input side's queue like any other. While it is first and the
 * buffer cannot satisfy it, the side's requests fill the buffer. An empty buffer is freed unless a
 * request is using it. Everything here needs the handle's lock. */
#ifndef STREAM_INPUT_H
#define STREAM_INPUT_H

#include "stream/handle.h"

static inline bool input_is_buffered(const quern_handle *handle) {
    return handle->extras && handle->extras->input;
}

static inline bool op_is_buffered_receive(const struct op_state *state) {
    return state->kind >= OP_RECEIVE_EXACTLY && state->kind <= OP_PEEK;
}

/* Completes the first operations for as long as the buffer decides their result. Returns whether it
 * completed any. No request is in flight. */
bool input_serve(quern_handle *handle);

/* Where the next request of the first operation should put its bytes, and that request's flags.
 * Returns a status. */
int input_prepare(quern_handle *handle, quern_slice *room, unsigned *flags);

/* That request has ended with `status`. */
void input_finish(quern_handle *handle, int status, size_t bytes);

/* Gives back bytes that were received, to a buffer that is empty. */
void input_put_back(quern_handle *handle, const void *data, size_t size);

/* A buffered receive is failing: keeps what it has got. */
void input_take_back(quern_handle *handle, struct op_state *state);

/* Moves up to `size` buffered bytes to `data`, and returns how many. */
size_t input_take(quern_handle *handle, void *data, size_t size);

void input_free(quern_handle *handle);

#endif
