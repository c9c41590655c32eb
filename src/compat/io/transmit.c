/* TransmitFile and TransmitPackets: pieces of memory and of files, sent one after another. */
#include "compat/io/file.h"
#include "compat/io/socket.h"

enum {
    HINTS = TF_WRITE_BEHIND | TF_USE_SYSTEM_THREAD | TF_USE_KERNEL_APC
};

struct piece {
    struct file *file; /* Borrowed, or NULL for memory. */
    void *data;
    uint64_t offset;
    size_t size;
};

static void release_pieces(struct piece *first, const struct piece *end) {
    while (first != end)
        compat_file_give_back(first++->file);
}

static NTSTATUS transmit_step(struct socket *socket, struct request *request, NTSTATUS status) {
    request->bytes += request->op.bytes;
    if (status == STATUS_SUCCESS && request->transmit.next != request->transmit.end) {
        const struct piece *piece = request->transmit.next++;
        quern_op *op = compat_socket_prepare(request, transmit_step);
        status = compat_socket_started(
            piece->file
                ? quern_send_file(op, socket->native, piece->file->cached.native, piece->offset,
                                  piece->size, compat_socket_resume)
                : quern_send(op, socket->native, piece->data, piece->size, compat_socket_resume));
    }
    if (status == STATUS_PENDING)
        return status;
    release_pieces(request->allocated, request->transmit.end);
    return status == STATUS_SUCCESS && (request->flags & TF_DISCONNECT)
               ? compat_disconnect_step(socket, request, status)
               : status;
}

/* An offset of -1 is the file's pointer, and a length of 0 is the rest of the file. */
static NTSTATUS describe_file(const TRANSMIT_PACKETS_ELEMENT *element, struct piece *piece) {
    struct file *file = compat_channel_lock(element->hFile, KIND_FILE);
    if (!file)
        return STATUS_OF(ERROR_INVALID_HANDLE);
    struct stat facts;
    LONGLONG offset = element->nFileOffset.QuadPart;
    offset = offset == -1 ? (LONGLONG)file->position : offset;
    NTSTATUS status = !file->readable                 ? STATUS_ACCESS_DENIED
                      : offset < 0 || !file->seekable ? STATUS_INVALID_PARAMETER
                                                      : compat_route_adopt(file, &file->cached);
    if (status == STATUS_SUCCESS && fstat(file->cached.descriptor, &facts) < 0)
        status = compat_from_errno(errno);
    if (status != STATUS_SUCCESS)
        return compat_channel_unlock(&file->channel, status);
    atomic_fetch_add(&file->borrowers, 1);
    pthread_mutex_unlock(&file->channel.lock);
    uint64_t left = facts.st_size > offset ? (uint64_t)(facts.st_size - offset) : 0;
    size_t most = element->cLength != 0 ? element->cLength : SIZE_MAX;
    *piece = (struct piece){file, NULL, (uint64_t)offset, (size_t)min(left, most)};
    return STATUS_SUCCESS;
}

static NTSTATUS describe(const TRANSMIT_PACKETS_ELEMENT *element, struct piece *piece) {
    ULONG kind = element->dwElFlags & ~(ULONG)TP_ELEMENT_EOP;
    if (kind == TP_ELEMENT_FILE)
        return describe_file(element, piece);
    if (kind != TP_ELEMENT_MEMORY)
        return STATUS_INVALID_PARAMETER;
    *piece = (struct piece){.data = element->pBuffer, .size = element->cLength};
    return piece->data || piece->size == 0 ? STATUS_SUCCESS : STATUS_ACCESS_VIOLATION;
}

static NTSTATUS begin(struct socket *socket, OVERLAPPED *overlapped, struct request **request) {
    NTSTATUS status =
        socket->datagram ? STATUS_INVALID_CONNECTION : compat_socket_refusal(socket, OUTPUT);
    if (status == STATUS_SUCCESS)
        status = compat_socket_adopt(socket);
    if (status != STATUS_SUCCESS)
        return status;
    return compat_request_begin(&socket->channel, (struct notice){.overlapped = overlapped},
                                request);
}

BOOL compat_transmit_packets(SOCKET handle, LPTRANSMIT_PACKETS_ELEMENT elements, DWORD count,
                             DWORD send_size, LPOVERLAPPED overlapped, DWORD flags) {
    (void)send_size; /* A hint, which a stream does not show. */
    if ((flags & ~(DWORD)(TF_DISCONNECT | TF_REUSE_SOCKET | HINTS)) || (!elements && count != 0) ||
        (flags & (TF_DISCONNECT | TF_REUSE_SOCKET)) == TF_REUSE_SOCKET)
        return compat_fail(WSAEINVAL);
    struct piece *pieces = calloc(max(count, 1), sizeof *pieces), *end = pieces;
    NTSTATUS status = pieces ? STATUS_SUCCESS : STATUS_NO_MEMORY;
    for (DWORD i = 0; i < count && status == STATUS_SUCCESS; i++) {
        status = describe(&elements[i], end);
        end += end->file || end->size != 0;
    }
    struct socket *socket = compat_socket_lock(handle);
    struct request *request = NULL;
    if (socket && status == STATUS_SUCCESS)
        status = begin(socket, overlapped, &request);
    if (!request) {
        release_pieces(pieces, end);
        free(pieces);
        return compat_socket_leave(socket, status) == 0;
    }
    request->allocated = request->transmit.next = pieces;
    request->transmit.end = end;
    request->direction = OUTPUT;
    request->exclusive = true;
    request->step = transmit_step;
    request->status_at_close = STATUS_CONNECTION_ABORTED;
    request->flags = flags;
    socket->shut[OUTPUT] = flags & TF_DISCONNECT;
    return compat_socket_leave(socket, compat_socket_issue_pending(socket, request, NULL)) == 0;
}

static TRANSMIT_PACKETS_ELEMENT memory_element(void *data, DWORD size) {
    return (TRANSMIT_PACKETS_ELEMENT){TP_ELEMENT_MEMORY, data ? size : 0, .pBuffer = data};
}

BOOL TransmitFile(SOCKET handle, HANDLE file, DWORD size, DWORD send_size, LPOVERLAPPED overlapped,
                  LPTRANSMIT_FILE_BUFFERS buffers, DWORD flags) {
    TRANSMIT_FILE_BUFFERS ends = buffers ? *buffers : (TRANSMIT_FILE_BUFFERS){0};
    TRANSMIT_PACKETS_ELEMENT elements[] = {memory_element(ends.Head, ends.HeadLength),
                                           memory_element(NULL, 0),
                                           memory_element(ends.Tail, ends.TailLength)};
    if (file) {
        elements[1] = (TRANSMIT_PACKETS_ELEMENT){TP_ELEMENT_FILE, size, .hFile = file};
        elements[1].nFileOffset.QuadPart =
            overlapped ? (LONGLONG)((uint64_t)overlapped->OffsetHigh << 32 | overlapped->Offset)
                       : -1;
    }
    return compat_transmit_packets(handle, elements, ARRAYSIZE(elements), send_size, overlapped,
                                   flags);
}
