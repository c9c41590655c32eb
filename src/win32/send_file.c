/* TransmitFile sends without a copy, but desktop editions of Windows run only two at a time, so two
 * slow peers would hold up all others. There, and for pipes, the blocking pool reads and sends. */
#include "sockets/socket.h"
#include "stream/file_copy.h"
#include "win32/calls.h"
#include "win32/record.h"
#include "win32/socket.h"
#include "win32/status.h"
#include "win32/waited.h"
#include "win32/watch.h"

enum {
    MOST_BYTES_A_TRANSMIT = 1024 * 1024
};

/* If a cancelled call gives no count, some of it may still have gone, and nothing may follow. */
static void end_transmit(struct record *record, DWORD error, struct event *event) {
    event->outcome.bytes = record_bytes(record);
    event->outcome.status = error == ERROR_OPERATION_ABORTED && event->outcome.bytes == 0
                                ? QUERN_ECONNABORTED
                            : error == WSAEACCES ? QUERN_EBADF
                                                 : transfer_status(error, DIRECTION_OUT);
}

/* It refuses a range that passes the end of the file, and takes a size of 0 for the whole. */
static void transmit(struct iocp *iocp, struct request *request) {
    SOCKET socket = socket_of(request->name.endpoint);
    HANDLE file = native_handle(request->source);
    LARGE_INTEGER end;
    LPFN_TRANSMITFILE start;
    if (!GetFileSizeEx(file, &end) ||
        !winsock_find_extension(socket, (GUID)WSAID_TRANSMITFILE, &start, sizeof start)) {
        request->outcome.status = last_status();
        return;
    }
    if (request->offset >= (uint64_t)end.QuadPart)
        return;
    uint64_t size = SMALLER((uint64_t)end.QuadPart - request->offset, request->size);
    struct record *record = record_take(iocp, request, end_transmit);
    if (!record)
        return;
    record->overlapped.Offset = (DWORD)request->offset;
    record->overlapped.OffsetHigh = (DWORD)(request->offset >> 32);
    record_allow_cancel(record);
    bool succeeded = start(socket, file, (DWORD)SMALLER(size, MOST_BYTES_A_TRANSMIT), 0,
                           &record->overlapped, NULL, 0);
    record_started(iocp, record, request, succeeded);
}

/* Waiting for room first keeps the request cancellable without harm, and off the pool. */
void send_file_submit(struct iocp *iocp, struct request *request) {
    const struct endpoint *endpoint = request->name.endpoint;
    watch_until_ready(iocp, request);
    if (request->outcome.status != 0)
        return;
    if (iocp->can_transmit && (endpoint->traits & (TRAIT_TCP | TRAIT_RECEIVED)) == TRAIT_TCP &&
        !(request->source->traits & (TRAIT_DIRECT | TRAIT_APPEND)))
        transmit(iocp, request);
    else
        request->outcome.status = STATUS_UNSUPPORTED;
}

static void send_block(struct iocp *iocp, struct request *send) {
    unsigned traits = send->name.endpoint->traits;
    if (traits & TRAIT_BLOCKING) {
        descriptor_perform(&iocp->backend, send);
    } else if (traits & TRAIT_PIPE) {
        pipe_send(iocp, send);
        if (send->outcome.status == QUERN_ECANCELED) {
            send->outcome.status = 0;
            descriptor_transfer_cancellably(send, (quern_slice){send->slices->data, 1});
        }
    } else {
        stream_send(iocp, send);
    }
}

/* Only as much counts as the stream takes. */
void send_file_perform(struct iocp *iocp, struct request *request) {
    struct file_copy copy;
    file_copy_plan(&copy, request);
    SRWLOCK *lock = &attachment_of(request->source)->file_lock;
    OVERLAPPED call;
    DWORD bytes;
    AcquireSRWLockShared(lock);
    DWORD error = waited_transfer(&call, native_handle(request->source), DIRECTION_IN, copy.read,
                                  copy.offset, &bytes);
    ReleaseSRWLockShared(lock);
    quern_slice slice = file_copy_result(&copy, request, bytes);
    if (slice.size == 0) {
        request->outcome.status = transfer_status(error, DIRECTION_IN);
        return;
    }
    struct request send = {.name = {request->name.endpoint, NULL, VERB_SEND},
                           .flags = REQUEST_IMMEDIATE,
                           .slice_count = 1,
                           .slices = &slice,
                           .size = slice.size};
    send_block(iocp, &send);
    request->outcome = send.outcome;
}
