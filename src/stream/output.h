/* Buffered sends.
 *
 * Copied bytes lie in chunks, each with an ordinary send of its own in the output side's queue. So
 * order, merging, limits and closing apply to them as to any send. Later bytes are added to the
 * last chunk for as long as it is last in the queue and no request covers it. */
#ifndef STREAM_OUTPUT_H
#define STREAM_OUTPUT_H

#include "stream/handle.h"

void output_free_chunk(quern_op *op);

/* Nobody is told if such a send fails. */
static inline bool op_sends_chunk(const struct op_state *state) {
    return state->done == output_free_chunk;
}

#endif
