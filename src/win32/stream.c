/* A receive into the caller's own buffer is overlapped. One that may not hold its buffer is a
 * non-blocking call, behind a watch.
 *
 * So is every send. Windows does not promise that a cancelled overlapped send counts the bytes that
 * went, or that the connection survives it. A non-blocking send costs the same one call and one
 * copy while there is room, and leaves nothing to cancel. */
#include "sockets/socket.h"
#include "win32/calls.h"
#include "win32/record.h"
#include "win32/socket.h"
#include "win32/status.h"
#include "win32/watch.h"

/* While its buffer has any room, Windows copies a whole send into kernel memory, however large. */
enum {
    MOST_BYTES_A_SEND = 256 * 1024
};

/* Windows repeats a reset to every receive. Wine shows an end instead if a watch, or Wine itself,
 * has met the reset first, and a stream that was cut short must not pass for a whole one. */
static int status_at_end(const struct endpoint *endpoint, DWORD error) {
    if (error != 0)
        return status_from_windows(error);
    bool reset = watch_met_reset(attachment_of(endpoint)) || winsock_has_failed(endpoint);
    return reset ? QUERN_ECONNRESET : 0;
}

/* Bytes that came before a cancel or an error are delivered. An error comes again. */
static void end_receive(struct record *record, DWORD error, struct event *event) {
    event->outcome.bytes = record_bytes(record);
    if (event->outcome.bytes == 0)
        event->outcome.status = status_at_end(record->name.endpoint, error);
}

static void receive_overlapped(struct iocp *iocp, struct request *request) {
    struct record *record = record_take(iocp, request, end_receive);
    if (!record)
        return;
    WSABUF buffer = {(ULONG)request->size, request->slices->data};
    DWORD flags = 0;
    record_allow_cancel(record);
    int result = WSARecv(socket_of(request->name.endpoint), &buffer, 1, NULL, &flags,
                         &record->overlapped, NULL);
    record_started(iocp, record, request, result == 0);
}

/* Returns false if there is nothing to receive. */
static bool receive_now(struct request *request) {
    struct attachment *attachment = attachment_of(request->name.endpoint);
    bool peek = request->name.verb == VERB_PEEK;
    char byte;
    WSABUF buffer = {peek ? 1 : (ULONG)request->size, peek ? &byte : request->slices->data};
    DWORD bytes = 0, flags = peek ? MSG_PEEK : 0, error = 0;
    if (WSARecv(socket_of(request->name.endpoint), &buffer, 1, &bytes, &flags, NULL, NULL) != 0)
        error = GetLastError();
    if (error == WSAEWOULDBLOCK)
        return false;
    if (error != 0 || bytes == 0)
        request->outcome.status = status_at_end(request->name.endpoint, error);
    else if (!peek)
        request->outcome.bytes = bytes;
    attachment->drained = bytes < buffer.len;
    return true;
}

void stream_receive(struct iocp *iocp, struct request *request) {
    struct attachment *attachment = attachment_of(request->name.endpoint);
    if (request->name.verb == VERB_RECEIVE && !(request->name.endpoint->traits & TRAIT_RECEIVED) &&
        !(request->flags & (REQUEST_POOLED | REQUEST_IMMEDIATE))) {
        receive_overlapped(iocp, request);
        return;
    }
    /* Starting with the watch saves a call that would most likely find nothing. */
    bool watch_first = attachment->drained && (request->flags & REQUEST_POOLED);
    attachment->drained = false;
    if (watch_first && watch_start(iocp, request))
        return;
    while (!receive_now(request))
        if (watch_start(iocp, request))
            return;
}

void stream_send(struct iocp *iocp, struct request *request) {
    WSABUF buffers[REQUEST_MOST_SLICES];
    DWORD count = 0, bytes = 0;
    for (size_t room = MOST_BYTES_A_SEND; count < request->slice_count && room != 0; count++) {
        const quern_slice *slice = &request->slices[count];
        buffers[count] = (WSABUF){(ULONG)SMALLER(slice->size, room), slice->data};
        room -= buffers[count].len;
    }
    while (WSASend(socket_of(request->name.endpoint), buffers, count, &bytes, 0, NULL, NULL) != 0) {
        if (GetLastError() != WSAEWOULDBLOCK) {
            request->outcome.status = last_status();
            return;
        }
        if (watch_start(iocp, request))
            return;
    }
    request->outcome.bytes = bytes;
}
