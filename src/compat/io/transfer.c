/* The calls that send and receive. */
#include "compat/io/socket.h"

void compat_request_set_buffer(struct request *request, void *data, size_t size) {
    request->inline_slices[0] = (quern_slice){data, size};
    request->slices = request->inline_slices;
    request->slice_count = size != 0;
}

/* Empty buffers are left out, so that none left means done. The first slice is always valid. */
static NTSTATUS capture(struct request *request, const WSABUF *buffers, DWORD count) {
    compat_request_set_buffer(request, NULL, 0);
    if (count > INLINE_SLICES &&
        !(request->slices = request->allocated = calloc(count, sizeof(quern_slice))))
        return STATUS_NO_MEMORY;
    for (DWORD i = 0; i < count; i++) {
        if (buffers[i].len != 0 && !buffers[i].buf)
            return STATUS_ACCESS_VIOLATION;
        if (buffers[i].len != 0)
            request->slices[request->slice_count++] = (quern_slice){buffers[i].buf, buffers[i].len};
    }
    return STATUS_SUCCESS;
}

NTSTATUS compat_socket_refusal(const struct socket *socket, enum direction direction) {
    if (!socket->datagram && (socket->state != SOCKET_CONNECTED || socket->accept))
        return STATUS_INVALID_CONNECTION;
    if (socket->datagram && direction == INPUT && !socket->bound)
        return STATUS_INVALID_PARAMETER;
    return socket->shut[direction] ? STATUS_PIPE_BROKEN : socket->failure;
}

static NTSTATUS check(const struct socket *socket, const struct socket_transfer *transfer) {
    DWORD flags = transfer->flags;
    bool blocks = !notice_is_given(&transfer->notice);
    if (transfer->direction == OUTPUT
            ? flags & ~(DWORD)(socket->datagram ? MSG_DONTROUTE : 0)
            : flags != 0 && !(flags == MSG_PEEK && blocks) &&
                  !(flags == MSG_WAITALL && !socket->datagram && !(blocks && socket->nonblocking)))
        return STATUS_NOT_SUPPORTED;
    if (transfer->direction == INPUT && transfer->count == 0)
        return STATUS_INVALID_PARAMETER;
    if (!transfer->buffers && transfer->count != 0)
        return STATUS_ACCESS_VIOLATION;
    NTSTATUS status = compat_socket_refusal(socket, transfer->direction);
    if (status != STATUS_SUCCESS || !socket->datagram)
        return status;
    if (transfer->from &&
        (!transfer->from_size || *transfer->from_size < (int)compat_address_size(socket->family)))
        return STATUS_ACCESS_VIOLATION;
    return transfer->to ? compat_address_check(socket, transfer->to, transfer->to_size)
                        : STATUS_SUCCESS;
}

NTSTATUS compat_socket_start(struct socket *socket, struct socket_transfer *transfer,
                             DWORD *bytes) {
    static const struct {
        request_step *attempt, *step;
    } kinds[2][2] = {{{compat_stream_try_receive, compat_stream_receive},
                      {compat_stream_try_send, compat_stream_send}},
                     {{compat_datagram_try_receive, compat_datagram_receive},
                      {compat_datagram_try_send, compat_datagram_send}}};
    struct request *request = NULL;
    enum direction direction = transfer->direction;
    if (!socket->channel.overlapped)
        transfer->notice.socket_routine = NULL;
    NTSTATUS status = check(socket, transfer);
    if (status == STATUS_SUCCESS)
        status = compat_socket_adopt(socket);
    if (status == STATUS_SUCCESS)
        status = compat_request_begin(&socket->channel, transfer->notice, &request);
    if (status != STATUS_SUCCESS)
        return status;
    request->direction = (uint8_t)direction;
    request->flags = transfer->flags;
    request->exclusive = transfer->flags == MSG_WAITALL;
    request->status_at_close = STATUS_CONNECTION_ABORTED;
    request->step = kinds[socket->datagram][direction].step;
    if (socket->datagram) {
        request->datagram.peer =
            transfer->to ? compat_address_to_native(transfer->to) : (quern_address){0};
        request->datagram.from = transfer->from;
        request->datagram.from_size = transfer->from_size;
    }
    status = capture(request, transfer->buffers, transfer->count);
    if (status != STATUS_SUCCESS)
        return compat_request_conclude(request, status, 0, NULL);
    return compat_socket_issue(socket, request, kinds[socket->datagram][direction].attempt, bytes);
}

/* No native operation peeks, so a peek that is to block waits for input and tries again. */
static int call(SOCKET handle, struct socket_transfer *transfer, DWORD *bytes) {
    for (;;) {
        struct socket *socket = compat_socket_lock(handle);
        NTSTATUS status =
            socket ? compat_socket_start(socket, transfer, bytes) : STATUS_INVALID_HANDLE;
        if (status != STATUS_DEVICE_NOT_READY || socket->nonblocking)
            return compat_socket_leave_clearing(socket, status);
        DWORD timeout_ms = socket->options.timeouts_ms[INPUT];
        compat_channel_unlock(&socket->channel, status);
        if (compat_socket_await_input(handle, timeout_ms) != 0)
            return SOCKET_ERROR;
    }
}

int WSARecvFrom(SOCKET handle, LPWSABUF buffers, DWORD count, DWORD *bytes, DWORD *flags,
                struct sockaddr *from, LPINT from_size, LPWSAOVERLAPPED overlapped,
                LPWSAOVERLAPPED_COMPLETION_ROUTINE routine) {
    if (!flags || (!bytes && !overlapped))
        return compat_winsock_result(STATUS_ACCESS_VIOLATION);
    struct socket_transfer transfer = {
        INPUT, buffers,   count, *flags, {.overlapped = overlapped, .socket_routine = routine},
        from,  from_size, NULL,  0};
    int result = call(handle, &transfer, bytes);
    if (result == 0 && transfer.flags != 0)
        *flags = 0;
    return result;
}

int WSARecv(SOCKET handle, LPWSABUF buffers, DWORD count, DWORD *bytes, DWORD *flags,
            LPWSAOVERLAPPED overlapped, LPWSAOVERLAPPED_COMPLETION_ROUTINE routine) {
    return WSARecvFrom(handle, buffers, count, bytes, flags, NULL, NULL, overlapped, routine);
}

int WSASendTo(SOCKET handle, LPWSABUF buffers, DWORD count, DWORD *bytes, DWORD flags,
              const struct sockaddr *to, int to_size, LPWSAOVERLAPPED overlapped,
              LPWSAOVERLAPPED_COMPLETION_ROUTINE routine) {
    if (!bytes && !overlapped)
        return compat_winsock_result(STATUS_ACCESS_VIOLATION);
    struct socket_transfer transfer = {
        OUTPUT, buffers, count, flags,  {.overlapped = overlapped, .socket_routine = routine},
        NULL,   NULL,    to,    to_size};
    return call(handle, &transfer, bytes);
}

int WSASend(SOCKET handle, LPWSABUF buffers, DWORD count, DWORD *bytes, DWORD flags,
            LPWSAOVERLAPPED overlapped, LPWSAOVERLAPPED_COMPLETION_ROUTINE routine) {
    return WSASendTo(handle, buffers, count, bytes, flags, NULL, 0, overlapped, routine);
}

int quern_iocp_recvfrom(SOCKET handle, char *data, int size, int flags, struct sockaddr *from,
                        int *from_size) {
    DWORD bytes = 0, wide_flags = (DWORD)flags;
    WSABUF buffer = {(ULONG)size, size < 0 ? NULL : data};
    return WSARecvFrom(handle, &buffer, 1, &bytes, &wide_flags, from, from_size, NULL, NULL) == 0
               ? (int)bytes
               : SOCKET_ERROR;
}

int quern_iocp_recv(SOCKET handle, char *data, int size, int flags) {
    return quern_iocp_recvfrom(handle, data, size, flags, NULL, NULL);
}

int quern_iocp_sendto(SOCKET handle, const char *data, int size, int flags,
                      const struct sockaddr *to, int to_size) {
    DWORD bytes = 0;
    WSABUF buffer = {(ULONG)size, size < 0 ? NULL : (char *)data};
    return WSASendTo(handle, &buffer, 1, &bytes, (DWORD)flags, to, to_size, NULL, NULL) == 0
               ? (int)bytes
               : SOCKET_ERROR;
}

int quern_iocp_send(SOCKET handle, const char *data, int size, int flags) {
    return quern_iocp_sendto(handle, data, size, flags, NULL, 0);
}

BOOL WSAGetOverlappedResult(SOCKET handle, LPWSAOVERLAPPED overlapped, DWORD *bytes, BOOL wait,
                            DWORD *flags) {
    struct socket *socket = compat_handle_get((HANDLE)handle, KIND_SOCKET);
    NTSTATUS status = !socket  ? compat_socket_absence()
                      : !flags ? STATUS_ACCESS_VIOLATION
                               : compat_overlapped_result((HANDLE)handle, overlapped, bytes, wait);
    compat_release(socket);
    if (flags)
        *flags = 0;
    return compat_winsock_result(status) == 0;
}
