/* The steps of a receive and of a send on a stream. */
#include "compat/io/socket.h"

/* A request-and-reply peer has hardly ever sent more by the time that the next receive is issued.
 * After this many such receives in a row, the next ones are left to Quern, which knows without a
 * system call whether anything has come. */
enum {
    MOST_MISSES = 16
};

static NTSTATUS result_of(struct socket *socket, int status) {
    return status == 0              ? STATUS_SUCCESS
           : status == QUERN_EAGAIN ? STATUS_PENDING
                                    : compat_socket_error(socket, compat_from_quern(status));
}

static ssize_t peek(struct socket *socket, quern_slice *slices, size_t count, NTSTATUS *status) {
    struct msghdr message = {.msg_iov = (struct iovec *)(void *)slices, .msg_iovlen = (int)count};
    if ((*status = socket->failure) != STATUS_SUCCESS)
        return -1;
    ssize_t size = recvmsg(socket->descriptor, &message, MSG_PEEK);
    if (size < 0)
        *status = compat_socket_error(socket, compat_from_errno(errno));
    return size;
}

int compat_socket_peek(struct socket *socket, NTSTATUS *status) {
    char byte;
    return (int)peek(socket, &(quern_slice){&byte, 1}, 1, status);
}

/* Notes a receive into the first slice, and returns whether it filled that. */
static bool note_received(struct socket *socket, struct request *request, size_t bytes) {
    bool filled = bytes == request->slices->size;
    socket->drained = bytes != 0 && !filled;
    compat_request_consume(request, bytes);
    return filled;
}

static NTSTATUS take_what_is_there(struct socket *socket, struct request *request) {
    for (;;) {
        size_t bytes;
        NTSTATUS status = result_of(socket, quern_try_receive(socket->native, request->slices->data,
                                                              request->slices->size, &bytes));
        if (status == STATUS_PENDING)
            socket->drained = true;
        if (status != STATUS_SUCCESS)
            return request->bytes != 0 && !request->exclusive ? STATUS_SUCCESS : status;
        if (!note_received(socket, request, bytes))
            return bytes != 0 && request->exclusive ? STATUS_PENDING : STATUS_SUCCESS;
        if (request->slice_count == 0)
            return STATUS_SUCCESS;
    }
}

NTSTATUS compat_stream_try_receive(struct socket *socket, struct request *request,
                                   NTSTATUS status) {
    if (!request->synchronous && socket->drained && socket->misses == MOST_MISSES)
        return STATUS_PENDING;
    if (request->slice_count == 0) {
        compat_socket_peek(socket, &status);
    } else if (request->flags == MSG_PEEK) {
        ssize_t size = peek(socket, request->slices, request->slice_count, &status);
        request->bytes = size < 0 ? 0 : (size_t)size;
    } else {
        status = take_what_is_there(socket, request);
    }
    socket->misses = status == STATUS_PENDING ? min(socket->misses + 1, MOST_MISSES) : 0;
    return status;
}

/* A native receive has one buffer. The others are filled here, unless a later receive may have
 * taken the bytes that follow. */
static NTSTATUS received(struct socket *socket, struct request *request, NTSTATUS status) {
    /* If a peek was the one to hear of a reset, Quern saw only the end of the stream. */
    if (status != STATUS_SUCCESS || request->op.bytes == 0)
        return status != STATUS_SUCCESS ? status : socket->failure;
    bool filled = note_received(socket, request, request->op.bytes);
    if (request->slice_count == 0)
        return status;
    if (request->exclusive)
        return compat_stream_receive(socket, request, request->cancel_status);
    bool goes_on = filled && socket->pending[INPUT] == 1 && !request->cancel_status;
    return goes_on ? take_what_is_there(socket, request) : status;
}

NTSTATUS compat_stream_receive(struct socket *socket, struct request *request, NTSTATUS status) {
    if (status != STATUS_SUCCESS)
        return status;
    return compat_socket_started(quern_receive(compat_socket_prepare(request, received),
                                               socket->native, request->slices->data,
                                               request->slices->size, compat_socket_resume));
}

NTSTATUS compat_stream_try_send(struct socket *socket, struct request *request, NTSTATUS status) {
    while (status == STATUS_SUCCESS && request->slice_count != 0) {
        size_t bytes = 0;
        status = result_of(socket, quern_try_send_vectored(socket->native, request->slices,
                                                           request->slice_count, &bytes));
        compat_request_consume(request, bytes);
    }
    return status;
}

static NTSTATUS sent(struct socket *socket, struct request *request, NTSTATUS status) {
    (void)socket;
    request->bytes += request->op.bytes;
    return status;
}

NTSTATUS compat_stream_send(struct socket *socket, struct request *request, NTSTATUS status) {
    if (status != STATUS_SUCCESS)
        return status;
    return compat_socket_started(quern_send_vectored(compat_socket_prepare(request, sent),
                                                     socket->native, request->slices,
                                                     request->slice_count, compat_socket_resume));
}
