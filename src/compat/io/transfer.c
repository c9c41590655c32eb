/* Sending and receiving. */
#include "compat/io/socket.h"

#include "posix/facilities.h"

/* The arguments of any of the calls. */
struct transfer {
    enum direction direction;
    const WSABUF *buffers;
    DWORD count, flags;
    struct notice notice;
    struct sockaddr *from;
    int *from_size;
    const struct sockaddr *to;
    int to_size;
};

void compat_request_set_buffer(struct request *request, void *data, size_t size) {
    request->inline_vectors[0] = (struct iovec){data, size};
    request->vectors = request->inline_vectors;
    request->vector_count = size != 0;
}

/* Empty buffers are left out, so that none left means done. */
static NTSTATUS capture(struct request *request, const WSABUF *buffers, DWORD count) {
    request->vectors = request->inline_vectors;
    if (count > INLINE_VECTORS &&
        !(request->vectors = request->allocated = calloc(count, sizeof(struct iovec))))
        return STATUS_NO_MEMORY;
    for (DWORD i = 0; i < count; i++) {
        if (buffers[i].len != 0 && !buffers[i].buf)
            return STATUS_ACCESS_VIOLATION;
        if (buffers[i].len != 0)
            request->vectors[request->vector_count++] =
                (struct iovec){buffers[i].buf, buffers[i].len};
    }
    return STATUS_SUCCESS;
}

static void consume(struct request *request, size_t bytes) {
    request->bytes += bytes;
    while (request->vector_count != 0 && bytes >= request->vectors->iov_len) {
        bytes -= request->vectors++->iov_len;
        request->vector_count--;
    }
    if (request->vector_count != 0) {
        request->vectors->iov_base = (char *)request->vectors->iov_base + bytes;
        request->vectors->iov_len -= bytes;
    }
}

/* A datagram cannot be split, so the system refuses one that has too many pieces. */
static struct msghdr message_of(const struct socket *socket, const struct request *request) {
    size_t count = min(request->vector_count, socket->datagram ? INT_MAX : MOST_VECTORS);
    return (struct msghdr){.msg_iov = request->vectors, .msg_iovlen = (int)count};
}

static bool is_to_be_retried(const struct socket *socket) {
    return errno == EINTR || (errno == ECONNREFUSED && socket->ignores_refusals);
}

int compat_socket_peek(struct socket *socket, NTSTATUS *status) {
    char byte;
    if ((*status = socket->failure) != STATUS_SUCCESS)
        return -1;
    int count = (int)recv(socket->descriptor, &byte, 1, MSG_PEEK);
    if (count < 0)
        *status = compat_socket_error(socket, errno);
    return count;
}

static NTSTATUS receive_datagram(struct socket *socket, struct request *request) {
    union address from;
    struct msghdr message = message_of(socket, request);
    char spare;
    struct iovec no_room = {&spare, 1};
    if (request->vector_count == 0)
        message = (struct msghdr){.msg_iov = &no_room, .msg_iovlen = 1};
    message.msg_name = &from;
    message.msg_namelen = sizeof from;
    ssize_t count;
    while ((count = recvmsg(socket->descriptor, &message, (int)request->flags)) < 0)
        if (!is_to_be_retried(socket))
            return compat_socket_error(socket, errno);
    request->bytes = request->vector_count == 0 ? 0 : (size_t)count;
    if (request->from.address) {
        *request->from.size = (int)compat_address_size(socket->family);
        memcpy(request->from.address, &from, (size_t)*request->from.size);
    }
    return (message.msg_flags & MSG_TRUNC) || request->bytes != (size_t)count
               ? STATUS_BUFFER_OVERFLOW
               : STATUS_SUCCESS;
}

static NTSTATUS receive_stream(struct socket *socket, struct request *request) {
    NTSTATUS status = socket->failure;
    socket->drained = false;
    if (socket->state != SOCKET_CONNECTED)
        return STATUS_CONNECTION_ABORTED; /* It has been disconnected for reuse. */
    if (request->vector_count == 0)
        compat_socket_peek(socket, &status);
    while (status == STATUS_SUCCESS && request->vector_count != 0) {
        int flags = (int)(request->flags & MSG_PEEK);
        struct msghdr message = message_of(socket, request);
        ssize_t count = request->vector_count == 1
                            ? recv(socket->descriptor, request->vectors->iov_base,
                                   request->vectors->iov_len, flags)
                            : recvmsg(socket->descriptor, &message, flags);
        if (count < 0) {
            status = errno == EINTR ? STATUS_SUCCESS : compat_socket_error(socket, errno);
            socket->drained = status == STATUS_PENDING;
            continue;
        }
        socket->drained = count != 0 && !flags && (size_t)count < request->vectors->iov_len;
        consume(request, (size_t)count);
        if (count == 0 || !(request->flags & MSG_WAITALL))
            break;
    }
    return status;
}

static NTSTATUS send_datagram(struct socket *socket, struct request *request) {
    struct msghdr message = message_of(socket, request);
    if (request->vector_count == 0) /* POSIX refuses an empty list. */
        message = (struct msghdr){
            .msg_iov = memset(request->inline_vectors, 0, sizeof(struct iovec)), .msg_iovlen = 1};
    message.msg_name = request->to.size != 0 ? &request->to.address : NULL;
    message.msg_namelen = request->to.size;
    ssize_t count;
    /* Windows tells of an earlier datagram's refusal only to a receive. */
    while ((count = sendmsg(socket->descriptor, &message, (int)request->flags)) < 0)
        if (errno != EINTR && errno != ECONNREFUSED)
            return compat_socket_error(socket, errno);
    socket->bound = true;
    consume(request, (size_t)count);
    return STATUS_SUCCESS;
}

NTSTATUS compat_send_step(struct socket *socket, struct request *request) {
    NTSTATUS status = socket->failure;
    while (status == STATUS_SUCCESS && request->vector_count != 0) {
        struct msghdr message = message_of(socket, request);
        ssize_t count = request->vector_count == 1
                            ? send(socket->descriptor, request->vectors->iov_base,
                                   request->vectors->iov_len, SEND_FLAGS)
                            : sendmsg(socket->descriptor, &message, SEND_FLAGS);
        if (count >= 0)
            consume(request, (size_t)count);
        else if (errno != EINTR)
            status = compat_socket_error(socket, errno);
    }
    return status;
}

NTSTATUS compat_socket_refusal(const struct socket *socket, enum direction direction) {
    if (!socket->datagram && (socket->state != SOCKET_CONNECTED || socket->accept))
        return STATUS_INVALID_CONNECTION;
    if (socket->datagram && direction == INPUT && !socket->bound)
        return STATUS_INVALID_PARAMETER;
    return socket->shut[direction] ? STATUS_PIPE_BROKEN : socket->failure;
}

static NTSTATUS check(const struct socket *socket, const struct transfer *transfer) {
    DWORD flags = transfer->flags;
    bool blocks = !transfer->notice.overlapped;
    if (transfer->direction == OUTPUT
            ? flags & ~(DWORD)(socket->datagram ? MSG_DONTROUTE : 0)
            : flags != 0 && !(flags == MSG_PEEK && blocks) &&
                  !(flags == MSG_WAITALL && !socket->datagram && !(blocks && socket->nonblocking)))
        return STATUS_NOT_SUPPORTED;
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

static NTSTATUS start(struct socket *socket, struct transfer *transfer, DWORD *bytes) {
    struct request *request = NULL;
    if (!socket->channel.overlapped)
        transfer->notice = (struct notice){0};
    NTSTATUS status = check(socket, transfer);
    if (status == STATUS_SUCCESS)
        status = compat_request_begin(&socket->channel, transfer->notice, &request);
    if (status != STATUS_SUCCESS)
        return status;
    request->direction = (uint8_t)transfer->direction;
    request->flags = transfer->flags;
    request->eager |= transfer->flags == MSG_WAITALL;
    request->status_at_close = STATUS_CONNECTION_ABORTED;
    if (transfer->direction == INPUT) {
        request->step = socket->datagram ? receive_datagram : receive_stream;
        request->from.address = transfer->from;
        request->from.size = transfer->from_size;
    } else {
        request->step = socket->datagram ? send_datagram : compat_send_step;
        request->to.size =
            socket->datagram && transfer->to ? compat_address_size(socket->family) : 0;
        if (request->to.size != 0)
            memcpy(&request->to.address, transfer->to, request->to.size);
    }
    status = capture(request, transfer->buffers, transfer->count);
    return status == STATUS_SUCCESS ? compat_socket_issue(socket, request, bytes)
                                    : compat_request_conclude(request, status, 0, NULL);
}

NTSTATUS compat_socket_transfer(struct socket *socket, enum direction direction, WSABUF buffer,
                                struct notice notice, DWORD *bytes) {
    struct transfer transfer = {
        .direction = direction, .buffers = &buffer, .count = 1, .notice = notice};
    return start(socket, &transfer, bytes);
}

static int call(SOCKET handle, struct transfer *transfer, DWORD *bytes) {
    struct socket *socket = compat_socket_lock(handle);
    return compat_socket_leave(socket, socket ? start(socket, transfer, bytes) : 0);
}

int WSARecvFrom(SOCKET handle, LPWSABUF buffers, DWORD count, DWORD *bytes, DWORD *flags,
                struct sockaddr *from, LPINT from_size, LPWSAOVERLAPPED overlapped,
                LPWSAOVERLAPPED_COMPLETION_ROUTINE routine) {
    if (!flags || (!bytes && !overlapped))
        return compat_winsock_result(STATUS_ACCESS_VIOLATION);
    struct transfer transfer = {INPUT, buffers,   count, *flags, {overlapped, routine, NULL},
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
    struct transfer transfer = {OUTPUT, buffers, count, flags,  {overlapped, routine, NULL},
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
