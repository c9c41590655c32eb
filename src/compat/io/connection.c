/* Making and ending connections. */
#include "compat/io/socket.h"

NTSTATUS compat_connect_step(struct socket *socket, struct request *request) {
    int error = 0;
    if (!compat_socket_is_ready(socket, OUTPUT))
        return STATUS_PENDING;
    getsockopt(socket->descriptor, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    NTSTATUS status = socket->connect_failure;
    /* A reset means that it was connected; transfers are to hear of that. */
    if (error == ECONNRESET || error == EPIPE)
        compat_socket_error(socket, error);
    else if (error != 0 && status == STATUS_SUCCESS)
        status = compat_from_errno(error);
    if (socket->selection)
        compat_selection_record(socket, FD_CONNECT_BIT, status);
    if (status != STATUS_SUCCESS) {
        /* This lets Linux try again, on the address that is bound. */
        (void)connect(socket->descriptor, &(struct sockaddr){.sa_family = AF_UNSPEC},
                      sizeof(struct sockaddr));
        socket->state = SOCKET_IDLE;
        return socket->connect_failure = status;
    }
    compat_socket_connected(socket);
    request->step = compat_send_step;
    return request->vector_count == 0 ? STATUS_SUCCESS : compat_send_step(socket, request);
}

static NTSTATUS begin_connect(struct socket *socket, const struct sockaddr *address, int size,
                              OVERLAPPED *overlapped, struct request **request) {
    compat_socket_advance(socket);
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
    socket->state = SOCKET_CONNECTING;
    socket->bound = true;
    (*request)->direction = OUTPUT;
    (*request)->step = compat_connect_step;
    if (socket->selection)
        compat_selection_rearm(socket, FD_CONNECT);
    return STATUS_SUCCESS;
}

static NTSTATUS connect_datagrams(struct socket *socket, const struct sockaddr *address, int size) {
    NTSTATUS status = compat_address_check(socket, address, size);
    if (status != STATUS_SUCCESS)
        return status;
    if (connect(socket->descriptor, address, compat_address_size(socket->family)) < 0)
        return compat_from_errno(errno);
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

NTSTATUS compat_disconnect_step(struct socket *socket, struct request *request) {
    /* It fails only if the connection is over already. */
    shutdown(socket->descriptor, SHUT_WR);
    return request->flags & TF_REUSE_SOCKET ? compat_socket_renew(socket) : STATUS_SUCCESS;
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
