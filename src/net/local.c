/* Local listeners and connections: Unix sockets, or named pipes on Windows. */
#include "net/socket.h"
#include "op/blocking.h"
#include "stream/handle.h"

#include <quern/local.h>

static bool suits_local(const quern_socket_config *config) {
    return socket_config_is_valid(config) && !config->local && !config->reuse_port &&
           !config->ipv6_only;
}

static int open_local(quern_executor *executor, const char *path, const quern_socket_config *config,
                      enum endpoint_kind kind, quern_handle **handle) {
    struct io *io = io_of(executor);
    struct endpoint endpoint = {NO_NATIVE, NULL, (uint8_t)kind, 0};
    int status = *path ? io->calls->open_local(io->backend, path, config, &endpoint) : QUERN_EINVAL;
    return status < 0 ? status : handle_create_or_close(executor, &endpoint, handle);
}

int quern_local_listen_with(quern_executor *executor, const char *path,
                            const quern_socket_config *config, quern_handle **listener) {
    config = config ? config : &socket_defaults;
    int status = io_check(executor, path && listener && suits_local(config));
    return status < 0 ? status : open_local(executor, path, config, ENDPOINT_LISTENER, listener);
}

int quern_local_listen(quern_executor *executor, const char *path, quern_handle **listener) {
    return quern_local_listen_with(executor, path, NULL, listener);
}

static int connect_local(quern_op *op) {
    const struct path_arguments *given = blocking_path_arguments(op);
    return open_local(given->home, given->path, &socket_defaults, ENDPOINT_STREAM, &op->opened);
}

int quern_local_connect_with(quern_op *op, quern_executor *executor, const char *path,
                             const quern_socket_config *config, quern_op_fn *done) {
    int status = path ? op_prepare(op, OP_OPEN, executor, done) : BAD_ARGUMENT;
    if (status < 0)
        return status;
    op->opened = NULL;
    config = config ? config : &socket_defaults;
    status = suits_local(config) ? op_why_not_start(op) : QUERN_EINVAL;
    if (status == 0 && io_of(executor)->calls->connects_locally_at_once)
        return op_finish_early(op,
                               open_local(executor, path, config, ENDPOINT_STREAM, &op->opened));
    /* A connect that may block is to a named pipe, where only the hook has any effect. */
    if (status == 0)
        status = socket_run_hook(config, NO_NATIVE, NULL);
    if (status < 0)
        return op_finish_early(op, status);
    return blocking_start_with_path(op, executor, connect_local,
                                    &(struct path_arguments){.path = path});
}

int quern_local_connect(quern_op *op, quern_executor *executor, const char *path,
                        quern_op_fn *done) {
    return quern_local_connect_with(op, executor, path, NULL, done);
}
