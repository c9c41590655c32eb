/* Accepting connections.
 *
 * An AcceptEx is the listener's request throughout. It waits in the listener's queue for a
 * connection, which becomes the descriptor of the accepting socket. If it wants data too, it then
 * leaves the queue, and that socket's readiness moves it on. */
#include "compat/io/socket.h"

#include "posix/new_socket.h"

#include <sched.h>

/* An address slot holds the address's offset, its size, and then the address, aligned if it can. */
enum {
    SLOT_HEAD = 4
};

static NTSTATUS take_connection(const struct socket *listener, int *descriptor,
                                union address *peer) {
    do {
        socklen_t size = sizeof *peer;
        *descriptor = posix_accept(listener->descriptor, &peer->any, &size);
    } while (*descriptor < 0 && (errno == EINTR || errno == ECONNABORTED));
    return *descriptor >= 0  ? STATUS_SUCCESS
           : errno == EAGAIN ? STATUS_PENDING
                             : compat_from_errno(errno);
}

static NTSTATUS plain_step(struct socket *listener, struct request *request) {
    return take_connection(listener, request->accepted.descriptor, request->accepted.peer);
}

static NTSTATUS accept_plainly(struct socket *listener, struct socket **accepted,
                               union address *peer) {
    struct request *request;
    int descriptor = -1;
    NTSTATUS status = compat_request_begin(&listener->channel, (struct notice){0}, &request);
    if (status != STATUS_SUCCESS)
        return status;
    request->step = plain_step;
    request->status_at_close = STATUS_OF(WSAEINTR);
    request->accepted.descriptor = &descriptor;
    request->accepted.peer = peer;
    status = compat_socket_issue(listener, request, NULL);
    if (status != STATUS_SUCCESS)
        return status;
    struct socket *socket = *accepted =
        compat_socket_create(descriptor, listener->family, false, listener->channel.overlapped);
    if (!socket)
        return STATUS_NO_MEMORY;
    pthread_mutex_lock(&socket->channel.lock);
    compat_socket_connected(socket);
    compat_options_inherit(socket, &listener->options);
    socket->nonblocking = listener->nonblocking;
    if (listener->selection)
        compat_selection_set(socket, listener->selection->event, listener->selection->asked);
    pthread_mutex_unlock(&socket->channel.lock);
    return STATUS_SUCCESS;
}

SOCKET quern_iocp_accept(SOCKET handle, struct sockaddr *address, int *size) {
    struct socket *listener = compat_socket_lock(handle), *socket = NULL;
    union address peer;
    int exact = listener ? (int)compat_address_size(listener->family) : 0;
    NTSTATUS status = STATUS_INVALID_PARAMETER;
    if (listener && listener->datagram)
        status = STATUS_NOT_SUPPORTED;
    else if (address && size && *size < exact)
        status = STATUS_ACCESS_VIOLATION;
    else if (listener && listener->state == SOCKET_LISTENING)
        status = accept_plainly(listener, &socket, &peer);
    if (compat_socket_leave(listener, status) != 0)
        return INVALID_SOCKET;
    if (address && size) {
        memcpy(address, &peer, (size_t)exact);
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

/* With both locks held. */
static NTSTATUS receive_first(struct socket *socket, struct request *request) {
    const struct iovec *buffer = request->inline_vectors;
    ssize_t count =
        buffer->iov_len == 0 ? 0 : recv(socket->descriptor, buffer->iov_base, buffer->iov_len, 0);
    if (count < 0)
        return compat_socket_error(socket, errno == EINTR ? EAGAIN : errno);
    request->bytes = (size_t)count;
    return STATUS_SUCCESS;
}

/* With both locks held. */
static NTSTATUS fill(struct socket *listener, struct socket *socket, struct request *request) {
    union address local, peer;
    int descriptor;
    NTSTATUS status = take_connection(listener, &descriptor, &peer);
    if (status != STATUS_SUCCESS)
        return status;
    socklen_t size = compat_address_size(listener->family);
    DWORD local_size = request->accept.local_size, remote_size = request->accept.remote_size;
    if ((local_size != 0 && local_size < SLOT_HEAD + size) || remote_size < SLOT_HEAD + size)
        status = STATUS_BUFFER_TOO_SMALL;
    else if (getsockname(descriptor, &local.any, &(socklen_t){sizeof local}) < 0)
        status = STATUS_CONNECTION_RESET;
    if (status != STATUS_SUCCESS) {
        close(descriptor);
        return status;
    }
    unsigned char *slots =
        (unsigned char *)request->inline_vectors->iov_base + request->inline_vectors->iov_len;
    if (local_size != 0)
        fill_slot(slots, local_size, &local, size);
    fill_slot(slots + local_size, remote_size, &peer, size);
    compat_options_carry(socket, descriptor, listener->options.given);
    compat_socket_replace(socket, descriptor);
    compat_socket_connected(socket);
    socket->bound = false;
    socket->lacks_context = true;
    status = receive_first(socket, request);
    return status == STATUS_PENDING ? STATUS_MOVED : status;
}

/* Unlocks the accepting socket, and lets go of it if the request is over. */
static NTSTATUS leave(struct socket *socket, NTSTATUS status) {
    bool over = status != STATUS_PENDING && status != STATUS_MOVED;
    if (over)
        socket->accept = NULL;
    compat_socket_arm(socket);
    pthread_mutex_unlock(&socket->channel.lock);
    if (over)
        compat_release(socket);
    return status;
}

NTSTATUS compat_accept_step(struct socket *listener, struct request *request) {
    struct socket *socket = request->accept.socket;
    pthread_mutex_lock(&socket->channel.lock);
    return leave(socket,
                 socket->channel.closed ? STATUS_CANCELLED : fill(listener, socket, request));
}

void compat_accept_cancel(struct request *request) {
    struct socket *socket = request->accept.socket;
    pthread_mutex_lock(&socket->channel.lock);
    if (socket->state == SOCKET_CONNECTED)
        compat_socket_renew(socket);
    leave(socket, STATUS_CANCELLED);
}

void compat_accept_continue(struct socket *socket, bool abort) {
    pthread_mutex_lock(&socket->channel.lock);
    struct channel *listener = socket->accept ? socket->accept->channel : NULL;
    if (listener)
        compat_retain(listener);
    pthread_mutex_unlock(&socket->channel.lock);
    if (!listener)
        return;

    pthread_mutex_lock(&listener->lock);
    pthread_mutex_lock(&socket->channel.lock);
    struct request *request = socket->accept;
    NTSTATUS status = STATUS_PENDING;
    if (request && request->channel == listener && (abort || socket->state == SOCKET_CONNECTED))
        status = abort ? STATUS_CANCELLED : receive_first(socket, request);
    if (leave(socket, status) != STATUS_PENDING) {
        compat_socket_dequeue((struct socket *)listener, request);
        compat_request_finish(request, status);
    }
    compat_channel_unlock(listener, status);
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
        request->step = compat_accept_step;
        request->accept.local_size = local_size;
        request->accept.remote_size = remote_size;
        compat_request_set_buffer(request, data, data_size);
        status = compat_socket_issue_pending(listener, request, bytes);
    }
    compat_release(socket);
    return compat_socket_leave(listener, status) == 0;
}
