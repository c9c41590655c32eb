/* A socket's pending requests, each of which waits as one native operation at a time.
 *
 * Quern keeps those operations in order. Only behind an exclusive request are later ones held here,
 * since its next operation would otherwise queue behind theirs. */
#include "compat/io/socket.h"

quern_op *compat_socket_prepare(struct request *request, request_step *next) {
    request->step = next;
    quern_op_set_ticket(&request->op, &request->ticket);
    /* A cancel that came between two operations makes the second fail with no effect. */
    if (request->cancel_status != STATUS_SUCCESS)
        quern_op_set_deadline(&request->op, 0);
    return &request->op;
}

static NTSTATUS start(struct socket *socket, struct request *request) {
    if (request->exclusive)
        socket->exclusive[request->direction] = request;
    return request->step(socket, request, socket->failure);
}

void compat_socket_uncount(struct socket *socket, struct request *request) {
    socket->pending[request->direction] -= request->counted;
    request->counted = false;
    if (socket->exclusive[request->direction] == request)
        socket->exclusive[request->direction] = NULL;
}

/* Returns `status`, which may still be STATUS_PENDING. */
static NTSTATUS after_step(struct socket *socket, struct request *request, NTSTATUS status) {
    if (status == STATUS_PENDING)
        return status;
    compat_socket_uncount(socket, request);
    if (status != STATUS_SUCCESS && request->direction == OUTPUT && request->bytes != 0) {
        /* The peer must not take what it has for the whole stream. */
        setsockopt(socket->descriptor, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
                   sizeof(struct linger));
        compat_socket_error(socket, STATUS_CONNECTION_ABORTED);
    }
    return status;
}

static void finish_if_over(struct socket *socket, struct request *request, NTSTATUS status) {
    if (after_step(socket, request, status) != STATUS_PENDING)
        compat_request_finish(request, status);
}

void compat_socket_resume(quern_op *op) {
    struct request *request = CONTAINING_RECORD(op, struct request, op);
    struct socket *socket = (struct socket *)request->channel;
    compat_retain(socket);
    pthread_mutex_lock(&socket->channel.lock);
    enum direction direction = request->direction;
    NTSTATUS status = STATUS_SUCCESS;
    if (op->status < 0 && request->cancel_status != STATUS_SUCCESS)
        status = request->cancel_status;
    else if (op->status == QUERN_ECANCELED) /* It is a send behind one that was cancelled. */
        status = socket->failure != STATUS_SUCCESS ? socket->failure : STATUS_CANCELLED;
    else if (op->status < 0)
        status = compat_socket_error(socket, compat_from_quern(op->status));
    finish_if_over(socket, request, request->step(socket, request, status));

    while (!socket->exclusive[direction] && !list_is_empty(&socket->held[direction])) {
        request = TAKE_FROM_LIST(struct request, &socket->held[direction], in_queue);
        finish_if_over(socket, request, start(socket, request));
    }
    compat_socket_changed(socket);
    compat_channel_unlock(&socket->channel, status);
}

void compat_socket_cancel(struct request *request, NTSTATUS status) {
    struct socket *socket = (struct socket *)request->channel;
    if (link_is_listed(&request->in_queue)) {
        link_remove(&request->in_queue);
        finish_if_over(socket, request, request->step(socket, request, status));
    } else {
        request->needs_cancel = true;
    }
}

static NTSTATUS enqueue(struct socket *socket, struct request *request) {
    request->counted = true;
    socket->pending[request->direction]++;
    if (!socket->exclusive[request->direction])
        return after_step(socket, request, start(socket, request));
    list_append(&socket->held[request->direction], &request->in_queue);
    return STATUS_PENDING;
}

NTSTATUS compat_socket_issue(struct socket *socket, struct request *request, request_step *attempt,
                             DWORD *bytes) {
    enum direction direction = request->direction;
    bool may_wait =
        (!socket->nonblocking || notice_is_given(&request->notice)) && request->flags != MSG_PEEK;
    NTSTATUS status =
        socket->pending[direction] == 0 ? attempt(socket, request, STATUS_SUCCESS) : STATUS_PENDING;
    bool is_short = status == STATUS_PENDING && !may_wait;
    if (is_short)
        status = request->bytes != 0 ? STATUS_SUCCESS : STATUS_DEVICE_NOT_READY;
    else if (status == STATUS_PENDING)
        status = enqueue(socket, request);
    if (socket->selection) {
        socket->selection->armed |= direction == INPUT ? FD_READ | FD_ACCEPT
                                    : is_short         ? FD_WRITE
                                                       : 0;
        compat_socket_changed(socket);
    }
    DWORD timeout_ms =
        socket->state == SOCKET_LISTENING ? 0 : socket->options.timeouts_ms[direction];
    return compat_request_conclude(request, status, timeout_ms ? timeout_ms : INFINITE, bytes);
}

NTSTATUS compat_socket_issue_pending(struct socket *socket, struct request *request, DWORD *bytes) {
    NTSTATUS status = enqueue(socket, request);
    compat_socket_changed(socket);
    if (request->synchronous)
        return compat_request_conclude(request, status, INFINITE, bytes);
    if (status != STATUS_PENDING)
        compat_request_finish(request, status);
    return STATUS_PENDING;
}
