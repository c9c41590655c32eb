/* Waiting for readiness, for select, WSAEventSelect and a connect. The socket's own handle only
 * transfers, so this takes a foreign handle on a copy of the descriptor. */
#include "compat/io/socket.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

struct readiness_watch {
    struct socket *socket; /* Held until the close has completed. */
    int descriptor;
    quern_handle *foreign;
    bool waiting[2];
    quern_op waits[2], close;
};

bool compat_socket_is_ready(const struct socket *socket, enum direction direction) {
    struct pollfd question = {socket->descriptor, direction == INPUT ? POLLIN : POLLOUT, 0};
    return poll(&question, 1, 0) > 0;
}

NTSTATUS compat_watch_create(struct socket *socket) {
    if (socket->watch)
        return STATUS_SUCCESS;
    int copy = fcntl(socket->descriptor, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return compat_from_errno(errno);
    struct readiness_watch *watch = calloc(1, sizeof *watch);
    quern_executor *executor = quern_io_executor(quern_iocp_runtime());
    int status = watch ? quern_foreign_open(executor, copy, &watch->foreign) : QUERN_ENOMEM;
    if (status < 0) {
        free(watch);
        close(copy);
        return compat_from_quern(status);
    }
    compat_retain(socket);
    watch->socket = socket;
    watch->descriptor = copy;
    socket->watch = watch;
    return STATUS_SUCCESS;
}

static void on_ready(quern_op *op) {
    struct readiness_watch *watch = op->context;
    pthread_mutex_lock(&watch->socket->channel.lock);
    watch->waiting[op - watch->waits] = false;
    compat_socket_changed(watch->socket);
    pthread_mutex_unlock(&watch->socket->channel.lock);
}

NTSTATUS compat_watch_arm(struct socket *socket, enum direction direction) {
    NTSTATUS failure = compat_watch_create(socket);
    struct readiness_watch *watch = socket->watch;
    if (!watch || watch->waiting[direction])
        return failure;
    quern_op *op = &watch->waits[direction];
    op->context = watch;
    int status = (direction == INPUT ? quern_wait_readable
                                     : quern_wait_writable)(op, watch->foreign, on_ready);
    watch->waiting[direction] = status == 0;
    return compat_from_quern(status);
}

NTSTATUS compat_watch_await_writable(struct socket *socket, struct request *request,
                                     request_step *next) {
    NTSTATUS status = compat_watch_create(socket);
    if (status != STATUS_SUCCESS)
        return status;
    return compat_socket_started(quern_wait_writable(compat_socket_prepare(request, next),
                                                     socket->watch->foreign, compat_socket_resume));
}

static void on_closed(quern_op *op) {
    struct readiness_watch *watch = CONTAINING_RECORD(op, struct readiness_watch, close);
    struct socket *socket = watch->socket;
    quern_descriptor_close(watch->descriptor);
    free(watch);
    pthread_mutex_lock(&socket->channel.lock);
    socket->channel.closing--;
    uv_cond_broadcast(&socket->channel.changed);
    compat_channel_unlock(&socket->channel, STATUS_SUCCESS);
}

void compat_watch_close(struct socket *socket) {
    struct readiness_watch *watch = socket->watch;
    if (watch)
        socket->channel.closing += quern_close(&watch->close, watch->foreign, on_closed) == 0;
    socket->watch = NULL;
}
