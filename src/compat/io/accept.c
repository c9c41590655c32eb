/* Accepting connections.
 *
 * An AcceptEx is the listener's request throughout. The connection that it accepts replaces the
 * descriptor of the accepting socket. If it wants data too, its next step is a receive there. */
#include "compat/io/socket.h"

#include "posix/new_socket.h"

#include <sched.h>

/* An address slot holds the address's offset, its size, and then the address, aligned if it can. */
enum {
    SLOT_HEAD = 4
};

struct connection {
    int descriptor;
    quern_handle *native; /* May be NULL. */
    union address peer;
};

static NTSTATUS try_to_accept(struct socket *listener, struct request *request, NTSTATUS status) {
    struct connection *connection = request->accepted;
    do
        connection->descriptor = posix_accept(listener->descriptor, &connection->peer.any,
                                              &(socklen_t){sizeof connection->peer});
    while (connection->descriptor < 0 && (errno == EINTR || errno == ECONNABORTED));
    return connection->descriptor < 0 ? compat_socket_error(listener, compat_from_errno(errno))
                                      : status;
}

static NTSTATUS start_accept(struct socket *listener, struct request *request, request_step *next) {
    return compat_socket_started(quern_accept(compat_socket_prepare(request, next),
                                              listener->native, NULL, compat_socket_resume));
}

/* As on Windows, a connection that has been reset already fails the accept. */
static NTSTATUS take_connection(quern_handle *native, struct connection *connection) {
    quern_native descriptor = -1;
    quern_handle_native(native, &descriptor);
    *connection = (struct connection){.descriptor = (int)descriptor, .native = native};
    if (getpeername(connection->descriptor, &connection->peer.any,
                    &(socklen_t){sizeof connection->peer}) == 0)
        return STATUS_SUCCESS;
    quern_discard(native);
    return STATUS_CONNECTION_RESET;
}

static NTSTATUS plain_accepted(struct socket *listener, struct request *request, NTSTATUS status) {
    (void)listener;
    return status == STATUS_SUCCESS ? take_connection(request->op.opened, request->accepted)
                                    : status;
}

static NTSTATUS plain_step(struct socket *listener, struct request *request, NTSTATUS status) {
    status = compat_socket_adopt(listener);
    return status == STATUS_SUCCESS ? start_accept(listener, request, plain_accepted) : status;
}

static NTSTATUS accept_plainly(struct socket *listener, struct socket **accepted,
                               struct connection *connection) {
    struct request *request;
    NTSTATUS status = compat_request_begin(&listener->channel, (struct notice){0}, &request);
    if (status != STATUS_SUCCESS)
        return status;
    request->step = plain_step;
    request->status_at_close = STATUS_OF(WSAEINTR);
    request->accepted = connection;
    status = compat_socket_issue(listener, request, try_to_accept, NULL);
    if (status != STATUS_SUCCESS)
        return status;
    struct socket *socket = *accepted =
        compat_socket_create(connection->descriptor, connection->native, listener->family, false,
                             listener->channel.overlapped);
    if (!socket)
        return STATUS_NO_MEMORY;
    pthread_mutex_lock(&socket->channel.lock);
    socket->peer = connection->peer;
    compat_socket_connected(socket);
    compat_options_inherit(socket, &listener->options);
    socket->nonblocking = listener->nonblocking;
    socket->is_for_registered_io = listener->is_for_registered_io;
    if (listener->selection)
        compat_selection_set(socket, listener->selection->event, listener->selection->asked);
    pthread_mutex_unlock(&socket->channel.lock);
    return STATUS_SUCCESS;
}

SOCKET quern_iocp_accept(SOCKET handle, struct sockaddr *address, int *size) {
    struct socket *listener = compat_socket_lock(handle), *socket = NULL;
    struct connection connection = {0};
    int exact = listener ? (int)compat_address_size(listener->family) : 0;
    NTSTATUS status = STATUS_INVALID_PARAMETER;
    if (listener && listener->datagram)
        status = STATUS_NOT_SUPPORTED;
    else if (address && size && *size < exact)
        status = STATUS_ACCESS_VIOLATION;
    else if (listener && listener->state == SOCKET_LISTENING)
        status = accept_plainly(listener, &socket, &connection);
    if (compat_socket_leave(listener, status) != 0)
        return INVALID_SOCKET;
    if (address && size) {
        memcpy(address, &connection.peer, (size_t)exact);
        *size = exact;
    }
    return compat_socket_open(socket);
}

SOCKET WSAAccept(SOCKET handle, struct sockaddr *address, LPINT size, LPCONDITIONPROC condition,
                 DWORD_PTR argument) {
    (void)argument; /* It is only for the condition. */
    if (!condition)
        return quern_iocp_accept(handle, address, size);
    WSASetLastError(WSAEOPNOTSUPP);
    return INVALID_SOCKET;
}

static void fill_slot(unsigned char *slot, DWORD room, const union address *address,
                      socklen_t size) {
    size_t offset = SLOT_HEAD + (0 - (uintptr_t)slot) % _Alignof(union address);
    if (offset + size > room)
        offset = SLOT_HEAD;
    slot[0] = (unsigned char)offset;
    slot[1] = (unsigned char)size;
    memcpy(slot + offset, address, size);
}

static void read_slot(unsigned char *slot, DWORD room, struct sockaddr **address, int *size) {
    bool filled = slot && room >= SLOT_HEAD && (DWORD)slot[0] + slot[1] <= room;
    if (address)
        *address = filled ? (struct sockaddr *)(void *)(slot + slot[0]) : NULL;
    if (size)
        *size = filled ? slot[1] : 0;
}

void GetAcceptExSockaddrs(PVOID data, DWORD data_size, DWORD local_size, DWORD remote_size,
                          struct sockaddr **local, LPINT local_length, struct sockaddr **remote,
                          LPINT remote_length) {
    unsigned char *slots = data ? (unsigned char *)data + data_size : NULL;
    read_slot(slots, local_size, local, local_length);
    read_slot(slots ? slots + local_size : NULL, remote_size, remote, remote_length);
}

/* Unlocks the accepting socket, and lets go of it if the request is over. */
static NTSTATUS leave(struct socket *socket, NTSTATUS status) {
    if (status == STATUS_PENDING) {
        pthread_mutex_unlock(&socket->channel.lock);
        return status;
    }
    socket->accept = NULL;
    compat_socket_changed(socket);
    return compat_channel_unlock(&socket->channel, status);
}

static NTSTATUS received_first(struct socket *listener, struct request *request, NTSTATUS status) {
    (void)listener;
    struct socket *socket = request->accept.socket;
    pthread_mutex_lock(&socket->channel.lock);
    request->bytes = request->op.bytes;
    if (status == STATUS_CANCELLED && !socket->channel.closed)
        compat_socket_renew(socket);
    return leave(socket, status);
}

/* With both locks held. */
static NTSTATUS fill(struct socket *listener, struct socket *socket, struct request *request) {
    struct connection connection;
    NTSTATUS status = take_connection(request->op.opened, &connection);
    if (status != STATUS_SUCCESS)
        return status;
    union address local = {0};
    socklen_t size = compat_address_size(listener->family);
    quern_slice data = request->inline_slices[0];
    unsigned char *slots = (unsigned char *)data.data + data.size;
    if (request->accept.local_size != 0) {
        getsockname(connection.descriptor, &local.any, &(socklen_t){sizeof local});
        fill_slot(slots, request->accept.local_size, &local, size);
    }
    fill_slot(slots + request->accept.local_size, request->accept.remote_size, &connection.peer,
              size);
    compat_options_carry(socket, connection.descriptor, listener->options.given);
    compat_socket_replace(socket, connection.descriptor, connection.native);
    socket->peer = connection.peer;
    compat_socket_connected(socket);
    socket->bound = false;
    socket->lacks_context = true;
    if (data.size == 0)
        return STATUS_SUCCESS;
    compat_socket_uncount(listener, request);
    return compat_socket_started(quern_receive(compat_socket_prepare(request, received_first),
                                               socket->native, data.data, data.size,
                                               compat_socket_resume));
}

static NTSTATUS accepted(struct socket *listener, struct request *request, NTSTATUS status) {
    struct socket *socket = request->accept.socket;
    pthread_mutex_lock(&socket->channel.lock);
    return leave(socket, status == STATUS_SUCCESS ? fill(listener, socket, request) : status);
}

/* Slots that are too small fail it before it has taken a connection, which is thus not lost. */
static NTSTATUS accept_step(struct socket *listener, struct request *request, NTSTATUS status) {
    DWORD needed = SLOT_HEAD + compat_address_size(listener->family);
    DWORD local_size = request->accept.local_size;
    status = (local_size != 0 && local_size < needed) || request->accept.remote_size < needed
                 ? STATUS_BUFFER_TOO_SMALL
                 : compat_socket_adopt(listener);
    if (status == STATUS_SUCCESS)
        status = start_accept(listener, request, accepted);
    return status == STATUS_PENDING ? status : accepted(listener, request, status);
}

/* The socket is closed, so no other AcceptEx can claim it meanwhile. */
void compat_accept_abort(struct socket *socket) {
    pthread_mutex_lock(&socket->channel.lock);
    struct channel *listener = socket->accept ? socket->accept->channel : NULL;
    if (listener)
        compat_retain(listener);
    pthread_mutex_unlock(&socket->channel.lock);
    if (!listener)
        return;
    pthread_mutex_lock(&listener->lock);
    if (socket->accept)
        compat_request_cancel(socket->accept, STATUS_CANCELLED);
    compat_channel_settle(listener);
    compat_channel_unlock(listener, STATUS_SUCCESS);
}

/* With the listener's lock held, which it may give up meanwhile. Until `socket` is locked it may be
 * a listener too, whose own AcceptEx wants the two locks in the other order. */
static void lock_second(struct socket *listener, struct socket *socket) {
    while (pthread_mutex_trylock(&socket->channel.lock) != 0) {
        pthread_mutex_unlock(&listener->channel.lock);
        sched_yield();
        pthread_mutex_lock(&listener->channel.lock);
    }
}

/* With the listener's lock held. */
static NTSTATUS claim(struct socket *listener, struct socket *socket, OVERLAPPED *overlapped,
                      struct request **request) {
    if (socket == listener)
        return STATUS_INVALID_PARAMETER;
    lock_second(listener, socket);
    NTSTATUS status = STATUS_INVALID_PARAMETER;
    if (listener->channel.closed || socket->channel.closed)
        status = STATUS_INVALID_HANDLE;
    else if (listener->state == SOCKET_LISTENING && socket->state == SOCKET_IDLE &&
             !socket->accept && !socket->datagram && socket->family == listener->family &&
             (!socket->bound || socket->connected_ns != 0))
        status = compat_request_begin(&listener->channel, (struct notice){.overlapped = overlapped},
                                      request);
    if (status == STATUS_SUCCESS) {
        compat_retain(socket);
        socket->accept = *request;
        (*request)->accept.socket = socket;
    }
    pthread_mutex_unlock(&socket->channel.lock);
    return status;
}

BOOL AcceptEx(SOCKET listening, SOCKET accepting, PVOID data, DWORD data_size, DWORD local_size,
              DWORD remote_size, DWORD *bytes, LPOVERLAPPED overlapped) {
    struct socket *socket = compat_handle_get((HANDLE)accepting, KIND_SOCKET);
    struct socket *listener = socket ? compat_socket_lock(listening) : NULL;
    struct request *request = NULL;
    NTSTATUS status = !overlapped ? STATUS_OF(WSA_INVALID_PARAMETER) : STATUS_ACCESS_VIOLATION;
    if (listener && overlapped && data && remote_size != 0)
        status = claim(listener, socket, overlapped, &request);
    if (request) {
        request->step = accept_step;
        request->accept.local_size = local_size;
        request->accept.remote_size = remote_size;
        compat_request_set_buffer(request, data, data_size);
        status = compat_socket_issue_pending(listener, request, bytes);
    }
    compat_release(socket);
    return compat_socket_leave(listener, status) == 0;
}
