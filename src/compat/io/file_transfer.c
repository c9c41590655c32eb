/* ReadFile and WriteFile. */
#include "compat/io/file.h"
#include "compat/io/pipe.h"
#include "compat/io/socket.h"

#include <sys/uio.h>
#include <unistd.h>

#define AT_THE_END UINT64_MAX

enum {
    SECTOR_SIZE = 512,
    MOST_READ_AT_ONCE = 1 << 20
};

struct transfer {
    enum direction direction;
    char *data;
    DWORD size;
    uint64_t offset;
};

/* Of the place in the file only: many of Windows's disks take memory at any address. */
static bool is_aligned(const struct transfer *transfer, unsigned alignment) {
    uint64_t offset = transfer->offset == AT_THE_END ? 0 : transfer->offset;
    return (offset | transfer->size) % alignment == 0;
}

static struct route *route_of(struct file *file, const struct transfer *transfer) {
    bool direct = file->direct.descriptor >= 0 && transfer->offset != AT_THE_END &&
                  is_aligned(transfer, QUERN_DIRECT_ALIGNMENT) &&
                  (uintptr_t)transfer->data % QUERN_DIRECT_ALIGNMENT == 0;
    return direct ? &file->direct : &file->cached;
}

static void on_transferred(quern_op *op) {
    struct request *request = CONTAINING_RECORD(op, struct request, op);
    struct channel *channel = request->channel;
    compat_retain(channel);
    pthread_mutex_lock(&channel->lock);
    request->bytes = op->bytes;
    bool at_end = op->status == 0 && op->bytes == 0 && request->needs_data;
    compat_request_finish(request, at_end ? STATUS_END_OF_FILE : compat_from_quern(op->status));
    compat_channel_unlock(channel, STATUS_SUCCESS);
}

/* Quern would read what is cached at once too, but then tell of it through a thread of the pool.
 * Returns 0 unless it has done the whole read. */
static size_t read_cached(int descriptor, const struct transfer *transfer) {
#ifdef RWF_NOWAIT
    struct stat facts;
    struct iovec whole = {transfer->data, transfer->size};
    ssize_t count = transfer->size > MOST_READ_AT_ONCE
                        ? -1
                        : preadv2(descriptor, &whole, 1, (off_t)transfer->offset, RWF_NOWAIT);
    /* A read that is short has met the end of the file, or only that of what is cached. A device
     * claims to be empty. */
    if (count > 0 && ((size_t)count == transfer->size ||
                      (fstat(descriptor, &facts) == 0 &&
                       transfer->offset + (uint64_t)count == (uint64_t)facts.st_size)))
        return (size_t)count;
#else
    (void)descriptor;
    (void)transfer;
#endif
    return 0;
}

NTSTATUS compat_route_adopt(struct file *file, struct route *route) {
    if (route->native)
        return STATUS_SUCCESS;
    quern_runtime *runtime = quern_iocp_runtime();
    unsigned flags = (route == &file->direct ? QUERN_OPEN_DIRECT : 0) |
                     (file->appends_only ? QUERN_OPEN_APPEND : 0);
    return compat_from_quern(
        runtime ? quern_file_adopt(quern_pool(runtime), route->descriptor, flags, &route->native)
                : QUERN_ENOMEM);
}

static NTSTATUS start(struct file *file, struct request *request, const struct transfer *transfer) {
    struct route *route = route_of(file, transfer);
    NTSTATUS failure = compat_route_adopt(file, route);
    if (failure != STATUS_SUCCESS)
        return failure;
    quern_op *op = &request->op;
    int status;
    request->needs_data = transfer->direction == INPUT && transfer->size != 0;
    quern_op_set_ticket(op, &request->ticket);
    /* Such a write is done there, so its end reaches the port without waking a worker. */
    if (transfer->direction == OUTPUT && route == &file->cached)
        quern_op_set_executor(op, quern_blocking_pool(quern_iocp_runtime()));
    if (transfer->direction == INPUT)
        status = quern_file_read(op, route->native, transfer->data, transfer->size,
                                 transfer->offset, on_transferred);
    else if (transfer->offset == AT_THE_END)
        status =
            quern_file_append(op, route->native, transfer->data, transfer->size, on_transferred);
    else
        status = quern_file_write(op, route->native, transfer->data, transfer->size,
                                  transfer->offset, on_transferred);
    return status < 0 ? compat_from_quern(status) : STATUS_PENDING;
}

static ssize_t call(const struct file *file, int descriptor, const struct transfer *transfer,
                    size_t done) {
    char *data = transfer->data + done;
    size_t size = transfer->size - done;
    off_t offset = (off_t)(transfer->offset + done);
    if (!file->seekable)
        return transfer->direction == INPUT ? read(descriptor, data, size)
                                            : write(descriptor, data, size);
    return transfer->direction == INPUT ? pread(descriptor, data, size, offset)
                                        : pwrite(descriptor, data, size, offset);
}

/* The lock stays held: as on Windows, the calls on such a handle take turns. */
static NTSTATUS perform(struct file *file, struct request *request, struct transfer *transfer) {
    int descriptor = route_of(file, transfer)->descriptor;
    if (transfer->offset == AT_THE_END && file->seekable)
        transfer->offset = (uint64_t)lseek(descriptor, 0, SEEK_END);
    while (request->bytes < transfer->size) {
        ssize_t count = call(file, descriptor, transfer, request->bytes);
        if (count < 0 && errno != EINTR)
            return compat_from_errno(errno);
        request->bytes += (size_t)max(count, 0);
        if (count >= 0 && transfer->direction == INPUT)
            break;
    }
    file->position = transfer->offset + request->bytes;
    return request->bytes == 0 && transfer->size != 0 && request->notice.overlapped
               ? STATUS_END_OF_FILE
               : STATUS_SUCCESS;
}

static NTSTATUS transfer_file(struct file *file, struct transfer *transfer, struct notice notice,
                              DWORD *bytes) {
    const OVERLAPPED *overlapped = notice.overlapped;
    bool writes = transfer->direction == OUTPUT;
    if (!(writes ? file->writable : file->readable))
        return STATUS_ACCESS_DENIED;
    transfer->offset =
        overlapped ? (uint64_t)overlapped->OffsetHigh << 32 | overlapped->Offset : file->position;
    if (writes && file->appends_only)
        transfer->offset = AT_THE_END;
    if ((file->channel.overlapped && !overlapped) ||
        (transfer->offset > INT64_MAX && !(writes && transfer->offset == AT_THE_END)) ||
        (file->unbuffered && !is_aligned(transfer, SECTOR_SIZE)))
        return STATUS_INVALID_PARAMETER;
    if (!transfer->data && transfer->size != 0)
        return STATUS_ACCESS_VIOLATION;
    struct request *request;
    NTSTATUS status = compat_request_begin(&file->channel, notice, &request);
    if (status != STATUS_SUCCESS)
        return status;
    request->direction = (uint8_t)transfer->direction;
    if (file->channel.overlapped && !writes && !file->unbuffered)
        request->bytes = read_cached(file->cached.descriptor, transfer);
    if (request->bytes != 0) {
        compat_request_finish(request, STATUS_SUCCESS);
        return STATUS_PENDING;
    }
    status = file->channel.overlapped ? start(file, request, transfer)
                                      : perform(file, request, transfer);
    return compat_request_conclude(request, status, INFINITE, bytes);
}

static NTSTATUS transfer_any(HANDLE handle, struct transfer transfer, struct notice notice,
                             DWORD *bytes) {
    if (bytes)
        *bytes = 0;
    struct channel *channel = compat_channel_lock(handle, KINDS_CHANNEL);
    if (!channel)
        return STATUS_INVALID_HANDLE;
    if (channel->object.type->kind == KIND_PIPE)
        return compat_channel_unlock(
            channel,
            compat_pipe_transfer((struct pipe *)channel, transfer.direction,
                                 (quern_slice){transfer.data, transfer.size}, notice, bytes));
    if (channel->object.type->kind == KIND_FILE)
        return compat_channel_unlock(
            channel, transfer_file((struct file *)channel, &transfer, notice, bytes));
    WSABUF buffer = {transfer.size, transfer.data};
    struct socket_transfer on_socket = {
        .direction = transfer.direction, .buffers = &buffer, .count = 1, .notice = notice};
    return compat_channel_unlock(channel,
                                 compat_socket_start((struct socket *)channel, &on_socket, bytes));
}

BOOL ReadFile(HANDLE handle, LPVOID data, DWORD size, DWORD *bytes, LPOVERLAPPED overlapped) {
    return compat_win32_result(transfer_any(handle, (struct transfer){INPUT, data, size, 0},
                                            (struct notice){.overlapped = overlapped}, bytes));
}

BOOL WriteFile(HANDLE handle, LPCVOID data, DWORD size, DWORD *bytes, LPOVERLAPPED overlapped) {
    return compat_win32_result(transfer_any(handle,
                                            (struct transfer){OUTPUT, (char *)data, size, 0},
                                            (struct notice){.overlapped = overlapped}, bytes));
}

static BOOL transfer_with_routine(HANDLE handle, struct transfer transfer, OVERLAPPED *overlapped,
                                  LPOVERLAPPED_COMPLETION_ROUTINE routine) {
    if (!overlapped || !routine)
        return compat_fail(ERROR_INVALID_PARAMETER);
    NTSTATUS status = transfer_any(
        handle, transfer, (struct notice){.overlapped = overlapped, .file_routine = routine}, NULL);
    SetLastError(status == STATUS_PENDING ? ERROR_SUCCESS : compat_to_win32(status));
    return status == STATUS_SUCCESS || status == STATUS_PENDING || status == STATUS_BUFFER_OVERFLOW;
}

BOOL ReadFileEx(HANDLE handle, LPVOID data, DWORD size, LPOVERLAPPED overlapped,
                LPOVERLAPPED_COMPLETION_ROUTINE routine) {
    return transfer_with_routine(handle, (struct transfer){INPUT, data, size, 0}, overlapped,
                                 routine);
}

BOOL WriteFileEx(HANDLE handle, LPCVOID data, DWORD size, LPOVERLAPPED overlapped,
                 LPOVERLAPPED_COMPLETION_ROUTINE routine) {
    return transfer_with_routine(handle, (struct transfer){OUTPUT, (char *)data, size, 0},
                                 overlapped, routine);
}
