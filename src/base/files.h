/* libuv's blocking calls on descriptors and paths, for the runtime's own needs. */
#ifndef BASE_FILES_H
#define BASE_FILES_H

#include "base/status.h"

#include <uv.h>

/* uv_pipe(), returning a status. On Windows libuv can return the OS's own error, which is positive
 * and would pass for success. */
static inline int pipe_create(uv_file ends[2], int read_flags, int write_flags) {
    int error = uv_pipe(ends, read_flags, write_flags);
    return error > 0 ? status_from_system(error) : status_from_uv(error);
}

/* Each OS folder implements it. */
void descriptor_close(uv_file descriptor);

/* Follows links. Returns a status. */
static inline int path_stat(const char *path, uv_stat_t *facts) {
    uv_fs_t request;
    int status = status_from_uv(uv_fs_stat(NULL, &request, path, NULL));
    *facts = request.statbuf;
    uv_fs_req_cleanup(&request);
    return status;
}

#endif
