/* Making and ending connections. */
#include "compat/io/socket.h"

static NTSTATUS connected(struct socket *socket, struct request *request, NTSTATUS status) {
    uv_cond_broadcast(&socket->channel.changed);
    if (socket->selection)
        compat_selection_record(socket, FD_CONNECT_BIT, status);
    if (status != STATUS_SUCCESS) {
        /* This ends the attempt, and lets Linux try again on the address that is bound. */
        (void)connect(socket->descriptor, &(struct sockaddr){.sa_family = AF_UNSPEC},
                      sizeof(struct sockaddr));
        socket->state = SOCKET_IDLE;
        if (status != request->cancel_status)
            socket->connect_failure = status;
        else if (!socket->channel.closed)
            compat_socket_renew(socket);
        return status;
    }
    compat_socket_connected(socket);
    if (!socket->selection)
        compat_watch_close(socket);
    return request->slice_count == 0
               ? status
               : compat_stream_send(socket, request, compat_socket_adopt(socket));
}

/* Quern closes a socket that fails to connect, and Winsock keeps it. So the layer makes the call,
 * and only the wait for its end is a native operation. */
static NTSTATUS connect_step(struct socket *socket, struct request *request, NTSTATUS status) {
    if (status == STATUS_SUCCESS)
        status = socket->connect_failure;
    if (status == STATUS_SUCCESS && compat_socket_is_ready(socket, OUTPUT)) {
        int error = 0;
        getsockopt(socket->descriptor, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
        status = error != 0 ? compat_from_errno(error) : STATUS_SUCCESS;
    } else if (status == STATUS_SUCCESS) {
        status = compat_watch_await_writable(socket, request, connect_step);
    }
    return status == STATUS_PENDING ? status : connected(socket, request, status);
}

static NTSTATUS begin_connect(struct socket *socket, const struct sockaddr *address, int size,
                              OVERLAPPED *overlapped, struct request **request) {
    if (socket->state == SOCKET_CONNECTED || socket->state == SOCKET_CONNECTING)
        return STATUS_OF(socket->state == SOCKET_CONNECTED ? WSAEISCONN : WSAEALREADY);
    if (socket->state == SOCKET_LISTENING || socket->accept)
        return STATUS_INVALID_PARAMETER;
    NTSTATUS status = compat_address_check(socket, address, size);
    if (status == STATUS_SUCCESS)
        status = compat_request_begin(&socket->channel, (struct notice){.overlapped = overlapped},
                                      request);
    if (status != STATUS_SUCCESS)
        return status;
    int error =
        connect(socket->descriptor, address, compat_address_size(socket->family)) < 0 ? errno : 0;
    socket->connect_failure = error == 0 || error == EINPROGRESS || error == EINTR
                                  ? STATUS_SUCCESS
                                  : compat_from_errno(error);
    /* A refusal is told later, even if this system knows of it at once. */
    if (socket->connect_failure != STATUS_SUCCESS && error != ECONNREFUSED)
        return compat_request_conclude(*request, socket->connect_failure, 0, NULL);
    memcpy(&socket->peer, address, compat_address_size(socket->family));
    socket->state = SOCKET_CONNECTING;
    socket->bound = true;
    (*request)->direction = OUTPUT;
    (*request)->step = connect_step;
    if (socket->selection)
        socket->selection->armed |= FD_CONNECT;
    return STATUS_SUCCESS;
}

/* Linux gives up a port that it chose, which Windows keeps. So that is bound again. */
static NTSTATUS disconnect_datagrams(struct socket *socket) {
    union address local = {0};
    socklen_t size = sizeof local;
    if (socket->state != SOCKET_CONNECTED)
        return STATUS_SUCCESS;
    if (getsockname(socket->descriptor, &local.any, &size) < 0)
        return compat_from_errno(errno);
    /* The BSDs report an error, though it works. */
    (void)connect(socket->descriptor, &(struct sockaddr){.sa_family = AF_UNSPEC},
                  sizeof(struct sockaddr));
    union address kept = local;
    getsockname(socket->descriptor, &kept.any, &size);
    kept.v4.sin_port = local.v4.sin_port; /* It is in the same place for IPv6. */
    (void)bind(socket->descriptor, &kept.any, size);
    socket->state = SOCKET_IDLE;
    return STATUS_SUCCESS;
}

static NTSTATUS connect_datagrams(struct socket *socket, const struct sockaddr *address, int size) {
    if (address && size >= (int)compat_address_size(socket->family) &&
        address->sa_family == AF_UNSPEC)
        return disconnect_datagrams(socket);
    NTSTATUS status = compat_address_check(socket, address, size);
    if (status != STATUS_SUCCESS)
        return status;
    assert(address);
    if (connect(socket->descriptor, address, compat_address_size(socket->family)) < 0)
        return compat_from_errno(errno);
    memcpy(&socket->peer, address, compat_address_size(socket->family));
    compat_socket_connected(socket);
    return STATUS_SUCCESS;
}

static NTSTATUS connect_plainly(struct socket *socket, const struct sockaddr *address, int size) {
    if (socket->datagram)
        return connect_datagrams(socket, address, size);
    struct request *request = NULL;
    NTSTATUS status = begin_connect(socket, address, size, NULL, &request);
    if (status != STATUS_SUCCESS)
        return status;
    request->synchronous = !socket->nonblocking;
    request->status_at_close = STATUS_OF(WSAEINTR);
    status = compat_socket_issue_pending(socket, request, NULL);
    return status == STATUS_PENDING ? STATUS_DEVICE_NOT_READY : status;
}

int quern_iocp_connect(SOCKET handle, const struct sockaddr *address, int size) {
    struct socket *socket = compat_socket_lock(handle);
    return compat_socket_leave(socket, socket ? connect_plainly(socket, address, size) : 0);
}

int WSAConnect(SOCKET handle, const struct sockaddr *address, int size, LPWSABUF caller_data,
               LPWSABUF callee_data, LPQOS quality, LPQOS group_quality) {
    if ((caller_data && caller_data->len != 0) || quality || group_quality)
        return compat_winsock_result(STATUS_NOT_SUPPORTED);
    if (callee_data)
        callee_data->len = 0; /* TCP has none. */
    return quern_iocp_connect(handle, address, size);
}

BOOL compat_connect_ex(SOCKET handle, const struct sockaddr *address, int size, PVOID data,
                       DWORD data_size, DWORD *bytes, LPOVERLAPPED overlapped) {
    struct socket *socket = compat_socket_lock(handle);
    struct request *request = NULL;
    NTSTATUS status = overlapped ? STATUS_INVALID_PARAMETER : STATUS_OF(WSA_INVALID_PARAMETER);
    if (socket && overlapped && socket->bound && !socket->datagram)
        status = begin_connect(socket, address, size, overlapped, &request);
    if (status == STATUS_SUCCESS) {
        socket->lacks_context = true;
        compat_request_set_buffer(request, data, data ? data_size : 0);
        status = compat_socket_issue_pending(socket, request, bytes);
    }
    return compat_socket_leave(socket, status) == 0;
}

/* A shutdown fails only if it was cancelled, or if the connection is over already. */
static NTSTATUS disconnected(struct socket *socket, struct request *request, NTSTATUS status) {
    if (request->cancel_status != STATUS_SUCCESS)
        return status;
    if (!(request->flags & TF_REUSE_SOCKET))
        return STATUS_SUCCESS;
    struct link *requests = &socket->channel.requests;
    for (struct link *link = requests->previous, *earlier; link != requests; link = earlier) {
        earlier = link->previous;
        struct request *other = CONTAINING_RECORD(link, struct request, in_channel);
        if (other->direction == INPUT) {
            quern_cancel(other->ticket); /* A callback may not wait for it. */
            compat_request_cancel(other, STATUS_CONNECTION_ABORTED);
        }
    }
    return compat_socket_renew(socket);
}

NTSTATUS compat_disconnect_step(struct socket *socket, struct request *request, NTSTATUS status) {
    if (request->cancel_status != STATUS_SUCCESS)
        return request->cancel_status;
    if (socket->pending[OUTPUT] > 1 && socket->native)
        return compat_socket_started(quern_shutdown(compat_socket_prepare(request, disconnected),
                                                    socket->native, compat_socket_resume));
    shutdown(socket->descriptor, SHUT_WR);
    return disconnected(socket, request, status);
}

/* Queues the end of the stream behind the sends. */
static NTSTATUS disconnect(struct socket *socket, OVERLAPPED *overlapped, DWORD flags, bool waits) {
    struct request *request;
    NTSTATUS status =
        compat_request_begin(&socket->channel, (struct notice){.overlapped = overlapped}, &request);
    if (status != STATUS_SUCCESS)
        return status;
    request->synchronous &= waits;
    request->direction = OUTPUT;
    request->step = compat_disconnect_step;
    request->flags = flags;
    socket->shut[OUTPUT] = true;
    status = compat_socket_issue_pending(socket, request, NULL);
    return waits ? status : STATUS_SUCCESS;
}

BOOL compat_disconnect_ex(SOCKET handle, LPOVERLAPPED overlapped, DWORD flags, DWORD reserved) {
    struct socket *socket = compat_socket_lock(handle);
    NTSTATUS status = STATUS_INVALID_CONNECTION;
    if ((flags & ~(DWORD)TF_REUSE_SOCKET) || reserved != 0)
        status = STATUS_INVALID_PARAMETER;
    else if (socket && !socket->datagram && socket->state == SOCKET_CONNECTED && !socket->accept)
        status = disconnect(socket, overlapped, flags, true);
    return compat_socket_leave(socket, status) == 0;
}

/* The system's SHUT_RD would complete the pending receives, which Windows does not. */
static NTSTATUS shut_down(struct socket *socket, int how) {
    if (how != SD_RECEIVE && how != SD_SEND && how != SD_BOTH)
        return STATUS_INVALID_PARAMETER;
    if (!socket->datagram && (socket->state != SOCKET_CONNECTED || socket->accept))
        return STATUS_INVALID_CONNECTION;
    socket->shut[INPUT] |= how != SD_SEND;
    if (how != SD_RECEIVE && !socket->datagram && !socket->shut[OUTPUT])
        return disconnect(socket, NULL, 0, false);
    socket->shut[OUTPUT] |= how != SD_RECEIVE;
    return STATUS_SUCCESS;
}

int quern_iocp_shutdown(SOCKET handle, int how) {
    struct socket *socket = compat_socket_lock(handle);
    return compat_socket_leave(socket, socket ? shut_down(socket, how) : 0);
}
