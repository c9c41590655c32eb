/* Reading and writing pipes.
 *
 * An end reads ahead, up to a limit, since a flush must be answered and a close noticed while the
 * program reads nothing. Each call first takes in what has arrived, so it sees all that the other
 * end has done before it. For that reason the native receive only waits, and moves no bytes. */
#include "compat/io/pipe.h"
#include "compat/io/pipe_inbox.h"

#include <assert.h>
#include <unistd.h>

enum {
    LEAST_READ_AHEAD = 64 * 1024,
    MESSAGE_OVERHEAD = 64,
    CHUNK_BYTES = 16 * 1024
};

struct pipe_connection {
    struct pipe *pipe; /* Held until the close has completed. */
    int descriptor;
    quern_handle *native;
    quern_op wait, close;
    bool waiting;
    uint32_t flushes_asked, flush_answered;
    struct pipe_inbox inbox;
};

struct posted_frame {
    quern_op op;
    struct frame frame;
    char data[];
};

static void on_posted(quern_op *op) {
    free(CONTAINING_RECORD(op, struct posted_frame, op));
}

/* Sends a frame that no request waits for, behind the writes. */
static bool post_frame(struct pipe_connection *connection, struct frame frame, const void *data) {
    size_t size = data ? frame.value : 0, whole;
    struct posted_frame *posted =
        __builtin_add_overflow(sizeof *posted, size, &whole) ? NULL : malloc(whole);
    if (!posted)
        return false;
    *posted = (struct posted_frame){.frame = frame};
    if (data)
        memcpy(posted->data, data, size);
    size_t sent = 0;
    quern_try_send(connection->native, &posted->frame, sizeof frame + size, &sent);
    if (sent == sizeof frame + size)
        free(posted);
    else
        quern_send(&posted->op, connection->native, (char *)&posted->frame + sent,
                   sizeof frame + size - sent, on_posted);
    return true;
}

static void cancel_all(struct pipe *pipe, NTSTATUS status) {
    FOR_EACH_IN_LIST(struct request, request, &pipe->channel.requests, in_channel)
        compat_request_cancel(request, status);
}

static void on_closed(quern_op *op) {
    struct pipe_connection *connection = CONTAINING_RECORD(op, struct pipe_connection, close);
    compat_inbox_clear(&connection->inbox);
    compat_release(connection->pipe);
    free(connection);
}

static void drop_connection(struct pipe *pipe) {
    struct pipe_connection *connection = pipe->connection;
    pipe->connection = NULL;
    pipe->state = PIPE_IS_DISCONNECTED;
    cancel_all(pipe, STATUS_PIPE_DISCONNECTED);
    if (!connection)
        return;
    /* The close may take a moment. It still lets out what the socket has room for. */
    if (quern_queued_bytes(connection->native) == 0)
        shutdown(connection->descriptor, SHUT_RDWR);
    quern_close(&connection->close, connection->native, on_closed);
}

static bool has_room(const struct pipe *pipe) {
    const struct pipe_inbox *inbox = &pipe->connection->inbox;
    DWORD size = pipe->is_server ? pipe->facts.in_size : pipe->facts.out_size;
    /* The answer to a flush may be behind any amount of data. */
    return inbox->unread + inbox->count * MESSAGE_OVERHEAD < max(size, LEAST_READ_AHEAD) ||
           !list_is_empty(&pipe->flushes);
}

/* Returns whether anything came. */
static bool take_in(struct pipe *pipe) {
    struct pipe_connection *connection = pipe->connection;
    char chunk[CHUNK_BYTES];
    ssize_t size = recv(connection->descriptor, chunk, sizeof chunk, 0);
    if (size < 0 && errno == EAGAIN)
        return false;
    if (size <= 0 || !compat_inbox_feed(&connection->inbox, chunk, (size_t)size) ||
        (pipe->is_server && connection->inbox.disconnected)) {
        connection->inbox.disconnected &= !pipe->is_server; /* Only a server may disconnect. */
        shutdown(connection->descriptor, SHUT_RDWR);
        pipe->state = PIPE_IS_BROKEN;
    }
    return true;
}

static NTSTATUS read_inbox(struct pipe *pipe, struct request *request) {
    struct pipe_inbox *inbox = &pipe->connection->inbox;
    bool one_message = pipe->mode & PIPE_READMODE_MESSAGE;
    size_t left;
    if (inbox->count == 0)
        return pipe->state == PIPE_IS_BROKEN ? STATUS_PIPE_BROKEN : STATUS_PENDING;
    request->bytes = compat_inbox_copy(inbox, request->inline_slices[0], one_message, true, &left);
    return one_message && left != 0 ? STATUS_BUFFER_OVERFLOW : STATUS_SUCCESS;
}

static struct request *first_of(struct link *requests) {
    return FIRST_IN_LIST(struct request, requests, in_queue);
}

static void serve(struct pipe *pipe) {
    struct pipe_connection *connection = pipe->connection;
    struct pipe_inbox *inbox = &connection->inbox;
    struct request *request;
    for (NTSTATUS status; (request = first_of(&pipe->reads)) &&
                          (status = read_inbox(pipe, request)) != STATUS_PENDING;) {
        link_remove(&request->in_queue);
        compat_request_finish(request, status);
    }
    while ((request = first_of(&pipe->flushes)) && request->flags <= inbox->flushed) {
        link_remove(&request->in_queue);
        compat_request_finish(request, STATUS_SUCCESS);
    }
    if (pipe->state == PIPE_IS_BROKEN)
        compat_pipe_finish_all(&pipe->flushes, STATUS_PIPE_BROKEN);
    else if (inbox->count == 0 && inbox->flush != connection->flush_answered &&
             post_frame(connection, (struct frame){FRAME_FLUSHED, inbox->flush}, NULL))
        connection->flush_answered = inbox->flush;
}

static void on_readable(quern_op *op) {
    struct pipe_connection *connection = CONTAINING_RECORD(op, struct pipe_connection, wait);
    struct pipe *pipe = connection->pipe;
    pthread_mutex_lock(&pipe->channel.lock);
    connection->waiting = false;
    if (pipe->connection == connection)
        compat_pipe_advance(pipe);
    pthread_mutex_unlock(&pipe->channel.lock);
}

static void await_input(struct pipe *pipe) {
    struct pipe_connection *connection = pipe->connection;
    if (pipe->state == PIPE_IS_CONNECTED && !connection->waiting && has_room(pipe))
        connection->waiting =
            quern_receive(&connection->wait, connection->native, NULL, 0, on_readable) == 0;
}

void compat_pipe_advance(struct pipe *pipe) {
    if (!pipe->connection)
        return;
    do
        serve(pipe);
    while (pipe->state == PIPE_IS_CONNECTED && !pipe->connection->inbox.disconnected &&
           has_room(pipe) && take_in(pipe));
    if (pipe->connection->inbox.disconnected)
        drop_connection(pipe);
    else
        await_input(pipe);
}

NTSTATUS compat_pipe_attach(struct pipe *pipe, quern_handle *native) {
    struct pipe_connection *connection = calloc(1, sizeof *connection);
    quern_native descriptor = -1;
    if (!connection) {
        quern_discard(native);
        return STATUS_NO_MEMORY;
    }
    quern_handle_native(native, &descriptor);
    compat_retain(pipe);
    connection->pipe = pipe;
    connection->descriptor = (int)descriptor;
    connection->native = native;
    compat_inbox_init(&connection->inbox);
    pipe->connection = connection;
    pipe->state = PIPE_IS_CONNECTED;
    await_input(pipe);
    return STATUS_SUCCESS;
}

NTSTATUS compat_pipe_adopt(struct pipe *pipe, int descriptor) {
    quern_handle *native;
    int status = quern_socket_adopt(quern_io_executor(quern_iocp_runtime()), descriptor, &native);
    if (status == 0)
        return compat_pipe_attach(pipe, native);
    close(descriptor);
    return compat_from_quern(status);
}

/* An end that has read everything answers any flush that is still on its way. If the last frame
 * finds no room, the other end finds the pipe broken instead. */
void compat_pipe_detach(struct pipe *pipe, bool closing) {
    compat_pipe_advance(pipe);
    struct pipe_connection *connection = pipe->connection;
    struct frame last = {closing ? FRAME_FLUSHED : FRAME_DISCONNECT, UINT32_MAX};
    if (connection && !(closing && (connection->inbox.count != 0 || connection->inbox.partial)))
        post_frame(connection, last, NULL);
    drop_connection(pipe);
}

static NTSTATUS why_not_connected(const struct pipe *pipe) {
    return pipe->state == PIPE_IS_LISTENING ? STATUS_PIPE_LISTENING
           : !pipe->connection              ? STATUS_PIPE_DISCONNECTED
                                            : STATUS_SUCCESS;
}

static NTSTATUS start_read(struct pipe *pipe, struct request *request) {
    NTSTATUS status = list_is_empty(&pipe->reads) ? read_inbox(pipe, request) : STATUS_PENDING;
    if (status == STATUS_PENDING && (pipe->mode & PIPE_NOWAIT))
        return STATUS_PIPE_EMPTY;
    if (status == STATUS_PENDING)
        list_append(&pipe->reads, &request->in_queue);
    serve(pipe);
    await_input(pipe);
    return status;
}

static void on_written(quern_op *op) {
    struct request *request = CONTAINING_RECORD(op, struct request, op);
    struct pipe *pipe = (struct pipe *)request->channel;
    compat_retain(pipe);
    pthread_mutex_lock(&pipe->channel.lock);
    if (op->status < 0 && op->status != QUERN_ECANCELED)
        compat_pipe_advance(pipe); /* It may have been disconnected. */
    /* Nothing can follow half a frame. */
    if (op->status < 0 && request->bytes + op->bytes != 0 && pipe->connection &&
        pipe->connection->native == op->handle)
        shutdown(pipe->connection->descriptor, SHUT_RDWR);
    request->bytes = op->status < 0 ? 0 : request->frame[1];
    compat_request_finish(request, op->status == 0                 ? STATUS_SUCCESS
                                   : request->cancel_status        ? request->cancel_status
                                   : op->status == QUERN_ECANCELED ? STATUS_CANCELLED
                                                                   : STATUS_PIPE_BROKEN);
    compat_channel_unlock(&pipe->channel, STATUS_SUCCESS);
}

static NTSTATUS start_write(struct pipe *pipe, struct request *request) {
    quern_slice *slices = request->inline_slices, data = slices[0];
    quern_handle *native = pipe->connection->native;
    if (pipe->state == PIPE_IS_BROKEN)
        return STATUS_PIPE_CLOSING;
    if (data.size == 0 && pipe->facts.type == PIPE_TYPE_BYTE)
        return STATUS_SUCCESS;
    memcpy(request->frame, &(struct frame){FRAME_DATA, (uint32_t)data.size}, sizeof(struct frame));
    slices[0] = (quern_slice){request->frame, sizeof(struct frame)};
    slices[1] = data;
    size_t sent = 0;
    int status = quern_try_send_vectored(native, slices, 2, &sent);
    if (status < 0 && status != QUERN_EAGAIN)
        return STATUS_PIPE_CLOSING;
    if (sent == 0 && (pipe->mode & PIPE_NOWAIT))
        return STATUS_SUCCESS;
    if (sent == sizeof(struct frame) + data.size) {
        request->bytes = data.size;
        return STATUS_SUCCESS;
    }
    request->slices = slices;
    request->slice_count = 2;
    compat_request_consume(request, sent);
    quern_op_set_ticket(&request->op, &request->ticket);
    quern_send_vectored(&request->op, native, request->slices, request->slice_count, on_written);
    return STATUS_PENDING;
}

NTSTATUS compat_pipe_transfer(struct pipe *pipe, enum direction direction, quern_slice data,
                              struct notice notice, DWORD *bytes) {
    if (!(direction == INPUT ? pipe->readable : pipe->writable))
        return STATUS_ACCESS_DENIED;
    if (!data.data && data.size != 0)
        return STATUS_ACCESS_VIOLATION;
    if (notice.overlapped)
        notice.overlapped->Internal = STATUS_PENDING;
    compat_pipe_advance(pipe);
    struct request *request;
    NTSTATUS status = why_not_connected(pipe);
    if (status == STATUS_SUCCESS)
        status = compat_request_begin(&pipe->channel, notice, &request);
    if (status != STATUS_SUCCESS)
        return status;
    request->status_at_close = STATUS_PIPE_BROKEN;
    request->inline_slices[0] = data;
    status = direction == INPUT ? start_read(pipe, request) : start_write(pipe, request);
    return compat_request_conclude(request, status, INFINITE, bytes);
}

NTSTATUS compat_pipe_flush(struct pipe *pipe) {
    compat_pipe_advance(pipe);
    struct request *request;
    NTSTATUS status = pipe->writable ? why_not_connected(pipe) : STATUS_ACCESS_DENIED;
    if (status != STATUS_SUCCESS || pipe->state == PIPE_IS_BROKEN)
        return status;
    status = compat_request_begin(&pipe->channel, (struct notice){0}, &request);
    if (status != STATUS_SUCCESS)
        return status;
    request->status_at_close = STATUS_PIPE_BROKEN;
    request->flags = ++pipe->connection->flushes_asked;
    if (!post_frame(pipe->connection, (struct frame){FRAME_FLUSH, request->flags}, NULL))
        return compat_request_conclude(request, STATUS_NO_MEMORY, 0, NULL);
    list_append(&pipe->flushes, &request->in_queue);
    await_input(pipe);
    return compat_request_conclude(request, STATUS_PENDING, INFINITE, NULL);
}

static NTSTATUS transact(struct pipe *pipe, quern_slice question, quern_slice reply,
                         OVERLAPPED *overlapped, DWORD *bytes) {
    if (!pipe->readable || !pipe->writable)
        return STATUS_ACCESS_DENIED;
    if ((!question.data && question.size != 0) || (!reply.data && reply.size != 0))
        return STATUS_ACCESS_VIOLATION;
    compat_pipe_advance(pipe);
    if (pipe->state != PIPE_IS_CONNECTED || !(pipe->mode & PIPE_READMODE_MESSAGE))
        return pipe->state == PIPE_IS_DISCONNECTED && !pipe->is_server ? STATUS_PIPE_DISCONNECTED
                                                                       : STATUS_INVALID_PIPE_STATE;
    if (pipe->connection->inbox.count != 0)
        return STATUS_PIPE_BUSY;
    struct request *request;
    NTSTATUS status =
        compat_request_begin(&pipe->channel, (struct notice){.overlapped = overlapped}, &request);
    if (status != STATUS_SUCCESS)
        return status;
    if (!post_frame(pipe->connection, (struct frame){FRAME_DATA, (uint32_t)question.size},
                    question.data))
        return compat_request_conclude(request, STATUS_NO_MEMORY, 0, NULL);
    request->status_at_close = STATUS_PIPE_BROKEN;
    request->inline_slices[0] = reply;
    list_append(&pipe->reads, &request->in_queue);
    return compat_request_conclude(request, STATUS_PENDING, INFINITE, bytes);
}

BOOL TransactNamedPipe(HANDLE handle, LPVOID request, DWORD request_size, LPVOID reply,
                       DWORD reply_size, DWORD *bytes, LPOVERLAPPED overlapped) {
    struct pipe *pipe = compat_channel_lock(handle, KIND_PIPE);
    if (!pipe)
        return compat_fail(ERROR_INVALID_HANDLE);
    NTSTATUS status = transact(pipe, (quern_slice){request, request_size},
                               (quern_slice){reply, reply_size}, overlapped, bytes);
    return compat_win32_result(compat_channel_unlock(&pipe->channel, status));
}

static NTSTATUS why_not_peek(const struct pipe *pipe) {
    if (!pipe->readable)
        return STATUS_ACCESS_DENIED;
    if (!pipe->connection)
        return pipe->is_server ? STATUS_INVALID_PIPE_STATE : STATUS_PIPE_DISCONNECTED;
    return pipe->state == PIPE_IS_BROKEN && pipe->connection->inbox.count == 0 ? STATUS_PIPE_BROKEN
                                                                               : STATUS_SUCCESS;
}

BOOL PeekNamedPipe(HANDLE handle, LPVOID data, DWORD size, DWORD *bytes, DWORD *available,
                   DWORD *left_in_message) {
    struct pipe *pipe = compat_channel_lock(handle, KIND_PIPE);
    if (!pipe)
        return compat_fail(ERROR_INVALID_HANDLE);
    compat_pipe_advance(pipe);
    NTSTATUS status = why_not_peek(pipe);
    if (status == STATUS_SUCCESS) {
        assert(pipe->connection);
        struct pipe_inbox *inbox = &pipe->connection->inbox;
        bool has_messages = pipe->facts.type == PIPE_TYPE_MESSAGE;
        size_t left, copied = compat_inbox_copy(inbox, (quern_slice){data, data ? size : 0},
                                                has_messages, false, &left);
        if (bytes)
            *bytes = (DWORD)copied;
        if (available)
            *available = (DWORD)min(inbox->unread, MAXDWORD);
        /* Windows subtracts what it has copied even where there are no messages. */
        if (left_in_message)
            *left_in_message = (DWORD)(has_messages ? left : 0 - copied);
    }
    return compat_win32_result(compat_channel_unlock(&pipe->channel, status));
}
