/* TransmitFile. The file goes through a buffer: sendfile differs on each system, and raises
 * SIGPIPE. */
#include "compat/io/file.h"
#include "compat/io/socket.h"

#include <unistd.h>

enum {
    CHUNK_SIZE = 64 * 1024,
    HINTS = TF_WRITE_BEHIND | TF_USE_SYSTEM_THREAD | TF_USE_KERNEL_APC
};

/* Gives the request its next piece, if there is one. */
static NTSTATUS refill(struct request *request) {
    ssize_t count = 0;
    if (request->transmit.left != 0)
        count =
            pread(request->transmit.file->cached.descriptor, request->allocated,
                  (size_t)min(request->transmit.left, CHUNK_SIZE), (off_t)request->transmit.offset);
    if (count < 0)
        return compat_from_errno(errno);
    if (count > 0) {
        request->transmit.offset += (uint64_t)count;
        request->transmit.left -= (uint64_t)count;
        compat_request_set_buffer(request, request->allocated, (size_t)count);
    } else {
        request->transmit.left = 0;
        compat_request_set_buffer(request, request->transmit.tail.iov_base,
                                  request->transmit.tail.iov_len);
        request->transmit.tail.iov_len = 0;
    }
    return STATUS_SUCCESS;
}

NTSTATUS compat_transmit_step(struct socket *socket, struct request *request) {
    NTSTATUS status;
    while ((status = compat_send_step(socket, request)) == STATUS_SUCCESS &&
           (status = refill(request)) == STATUS_SUCCESS && request->vector_count != 0) {
    }
    if (status == STATUS_PENDING)
        return status;
    compat_release(request->transmit.file);
    return status == STATUS_SUCCESS && (request->flags & TF_DISCONNECT)
               ? compat_disconnect_step(socket, request)
               : status;
}

/* Takes over the reference to `file` if it succeeds. */
static NTSTATUS begin(struct socket *socket, struct file *file, OVERLAPPED *overlapped,
                      struct request **request) {
    NTSTATUS status =
        socket->datagram ? STATUS_INVALID_CONNECTION : compat_socket_refusal(socket, OUTPUT);
    if (status == STATUS_SUCCESS)
        status = compat_request_begin(&socket->channel, (struct notice){.overlapped = overlapped},
                                      request);
    if (status != STATUS_SUCCESS)
        return status;
    if (file && !((*request)->allocated = malloc(CHUNK_SIZE)))
        return compat_request_conclude(*request, STATUS_NO_MEMORY, 0, NULL);
    (*request)->transmit.file = file;
    (*request)->direction = OUTPUT;
    (*request)->step = compat_transmit_step;
    (*request)->status_at_close = STATUS_CONNECTION_ABORTED;
    return STATUS_SUCCESS;
}

BOOL TransmitFile(SOCKET handle, HANDLE file_handle, DWORD size, DWORD send_size,
                  LPOVERLAPPED overlapped, LPTRANSMIT_FILE_BUFFERS buffers, DWORD flags) {
    (void)send_size; /* A hint, which a stream does not show. */
    if ((flags & ~(DWORD)(TF_DISCONNECT | TF_REUSE_SOCKET | HINTS)) ||
        (flags & (TF_DISCONNECT | TF_REUSE_SOCKET)) == TF_REUSE_SOCKET)
        return compat_fail(WSAEINVAL);
    struct file *file = file_handle ? compat_channel_lock(file_handle, KIND_FILE) : NULL;
    if (file_handle && !file)
        return compat_fail(ERROR_INVALID_HANDLE);
    uint64_t offset = file ? file->position : 0;
    if (file)
        pthread_mutex_unlock(&file->channel.lock);
    if (overlapped)
        offset = (uint64_t)overlapped->OffsetHigh << 32 | overlapped->Offset;

    struct socket *socket = compat_socket_lock(handle);
    struct request *request = NULL;
    NTSTATUS status = socket && (!file || file->readable)
                          ? begin(socket, file, overlapped, &request)
                          : STATUS_ACCESS_DENIED;
    if (status != STATUS_SUCCESS) {
        compat_release(file);
        return compat_socket_leave(socket, status) == 0;
    }
    TRANSMIT_FILE_BUFFERS ends = buffers ? *buffers : (TRANSMIT_FILE_BUFFERS){0};
    compat_request_set_buffer(request, ends.Head, ends.Head ? ends.HeadLength : 0);
    request->transmit.tail = (struct iovec){ends.Tail, ends.Tail ? ends.TailLength : 0};
    request->transmit.offset = offset;
    request->transmit.left = !file ? 0 : size != 0 ? size : UINT64_MAX;
    request->flags = flags;
    socket->shut[OUTPUT] = flags & TF_DISCONNECT;
    return compat_socket_leave(socket, compat_socket_issue_pending(socket, request, NULL)) == 0;
}
