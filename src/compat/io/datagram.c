/* The steps of a receive and of a send on a UDP socket. Quern has no call that tries a datagram
 * without waiting, so the first attempt is the system's. */
#include "compat/io/socket.h"

enum {
    MOST_DATAGRAM_BYTES = UINT16_MAX
};

/* POSIX refuses an empty list, so the first slice is given even if it is empty. */
static struct msghdr message_of(const struct request *request, union address *peer,
                                socklen_t size) {
    return (struct msghdr){.msg_name = size != 0 ? peer : NULL,
                           .msg_namelen = size,
                           .msg_iov = (struct iovec *)(void *)request->slices,
                           .msg_iovlen = (int)min(max(request->slice_count, 1), INT_MAX)};
}

/* A native operation has one buffer, so several go through a copy. Returns false without memory. */
static bool join(struct request *request, quern_slice *whole) {
    *whole = request->slices[0];
    if (request->slice_count <= 1)
        return true;
    /* One byte beyond the limit is enough to have a send refused. */
    for (size_t i = 1; i < request->slice_count; i++)
        whole->size += request->slices[i].size;
    whole->size = min(whole->size, (size_t)MOST_DATAGRAM_BYTES + 1);
    whole->data = request->joined = request->joined ? request->joined : malloc(whole->size);
    return whole->data;
}

static void copy_joined(const struct request *request, size_t size) {
    char *joined = request->joined;
    for (const quern_slice *slice = request->slices; joined && size != 0; slice++) {
        size_t part = min(size, slice->size);
        if (request->direction == INPUT)
            memcpy(slice->data, joined, part);
        else
            memcpy(joined, slice->data, part);
        joined += part;
        size -= part;
    }
}

static NTSTATUS report(const struct socket *socket, struct request *request, size_t bytes,
                       const union address *from, bool truncated) {
    request->bytes = bytes;
    if (request->datagram.from) {
        *request->datagram.from_size = (int)compat_address_size(socket->family);
        memcpy(request->datagram.from, from, compat_address_size(socket->family));
    }
    return truncated ? STATUS_BUFFER_OVERFLOW : STATUS_SUCCESS;
}

NTSTATUS compat_datagram_try_receive(struct socket *socket, struct request *request,
                                     NTSTATUS status) {
    union address from;
    struct msghdr message = message_of(request, &from, sizeof from);
    do {
        ssize_t size = recvmsg(socket->descriptor, &message, (int)request->flags);
        if (size >= 0)
            return report(socket, request, (size_t)size, &from, message.msg_flags & MSG_TRUNC);
        status = compat_socket_error(socket, compat_from_errno(errno));
    } while (status == STATUS_PORT_UNREACHABLE && socket->ignores_refusals);
    return status;
}

static NTSTATUS received(struct socket *socket, struct request *request, NTSTATUS status) {
    if (status == STATUS_PORT_UNREACHABLE && socket->ignores_refusals)
        return compat_datagram_receive(socket, request, STATUS_SUCCESS);
    if (status != STATUS_SUCCESS)
        return status;
    union address from = compat_address_from_native(&request->datagram.peer);
    copy_joined(request, request->op.bytes);
    return report(socket, request, request->op.bytes, &from, request->op.flags & QUERN_TRUNCATED);
}

NTSTATUS compat_datagram_receive(struct socket *socket, struct request *request, NTSTATUS status) {
    quern_slice whole;
    (void)status;
    if (!join(request, &whole))
        return STATUS_NO_MEMORY;
    return compat_socket_started(quern_receive_from(compat_socket_prepare(request, received),
                                                    socket->native, whole.data, whole.size,
                                                    &request->datagram.peer, compat_socket_resume));
}

/* Windows tells of an earlier datagram's refusal only to a receive, so a send tries again. */
NTSTATUS compat_datagram_try_send(struct socket *socket, struct request *request, NTSTATUS status) {
    union address to = compat_address_from_native(&request->datagram.peer);
    struct msghdr message = message_of(
        request, &to, request->datagram.peer.family ? compat_address_size(socket->family) : 0);
    ssize_t size;
    while ((size = sendmsg(socket->descriptor, &message, (int)request->flags)) < 0)
        if (errno != ECONNREFUSED)
            return compat_socket_error(socket, compat_from_errno(errno));
    socket->bound = true;
    request->bytes = (size_t)size;
    return status;
}

static NTSTATUS sent(struct socket *socket, struct request *request, NTSTATUS status) {
    if (status == STATUS_PORT_UNREACHABLE)
        return compat_datagram_send(socket, request, STATUS_SUCCESS);
    request->bytes = request->op.bytes;
    return status;
}

NTSTATUS compat_datagram_send(struct socket *socket, struct request *request, NTSTATUS status) {
    const quern_address *peer = &request->datagram.peer;
    quern_slice whole;
    (void)status;
    if (!join(request, &whole))
        return STATUS_NO_MEMORY;
    copy_joined(request, whole.size);
    socket->bound = true;
    return compat_socket_started(quern_send_to(compat_socket_prepare(request, sent), socket->native,
                                               whole.data, whole.size, peer->family ? peer : NULL,
                                               compat_socket_resume));
}
