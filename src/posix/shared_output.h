/* Writing to a pipe, socket or terminal that other programs share, without waiting for its reader.
 *
 * Its blocking mode is theirs too and must stay, yet only a signal can end a write that waits. So a
 * write gives only what there is room for, and the wait for more room is an ordinary one. */
#ifndef POSIX_SHARED_OUTPUT_H
#define POSIX_SHARED_OUTPUT_H

#include "stream/backend.h"

#include <sys/types.h>

static inline bool is_shared_output(const struct endpoint *endpoint) {
    return (endpoint->traits & TRAIT_BLOCKING) && endpoint_has_readiness(endpoint);
}

/* As writev() of the request's slices on a non-blocking descriptor. It may raise SIGPIPE. */
ssize_t shared_output_write(const struct request *request);

#endif
