/* Making a pipe of two descriptors that other programs do not inherit. */
#ifndef BASE_PIPE_H
#define BASE_PIPE_H

#include "base/status.h"

#include <uv.h>

/* uv_pipe(), returning a status. On Windows libuv can return the OS's own error, which is positive
 * and would pass for success. */
static inline int pipe_create(uv_file ends[2], int read_flags, int write_flags) {
    int error = uv_pipe(ends, read_flags, write_flags);
    return error > 0 ? status_from_system(error) : status_from_uv(error);
}

#endif
