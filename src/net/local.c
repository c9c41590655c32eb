/* Local listeners and connections: Unix sockets, or named pipes on Windows. */
#include "op/blocking.h"
#include "stream/handle.h"

#include <quern/local.h>

static int open_local(quern_executor *executor, const char *path, enum endpoint_kind kind,
                      quern_handle **handle) {
    struct io *io = io_of(executor);
    struct endpoint endpoint = {NO_NATIVE, NULL, (uint8_t)kind, 0};
    int status = *path ? io->calls->open_local(io->backend, path, &endpoint) : QUERN_EINVAL;
    return status < 0 ? status : handle_create_or_close(executor, &endpoint, handle);
}

int quern_local_listen(quern_executor *executor, const char *path, quern_handle **listener) {
    int status = io_check(executor, path && listener);
    return status < 0 ? status : open_local(executor, path, ENDPOINT_LISTENER, listener);
}

static int connect_local(quern_op *op) {
    const struct path_arguments *given = blocking_path_arguments(op);
    return open_local(given->copied.home, given->path, ENDPOINT_STREAM, &op->opened);
}

static int connect_at_once(quern_op *op, quern_executor *executor, const char *path) {
    int status = op_why_not_start(op);
    return status < 0 ? status : open_local(executor, path, ENDPOINT_STREAM, &op->opened);
}

int quern_local_connect(quern_op *op, quern_executor *executor, const char *path,
                        quern_op_fn *done) {
    int status = path ? op_prepare(op, OP_OPEN, executor, done) : BAD_ARGUMENT;
    if (status < 0)
        return status;
    op->opened = NULL;
    if (io_of(executor)->calls->connects_locally_at_once)
        return op_finish_early(op, connect_at_once(op, executor, path));
    return blocking_start_with_path(op, executor, connect_local,
                                    &(struct path_arguments){.path = path});
}
