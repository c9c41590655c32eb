/* Receives work as on a socket. Sends must too, for a cancelled write does not say how much of it
 * was read; but nothing tells when a pipe has room. So a send writes what fits with the pipe in its
 * non-blocking mode, and waits in an overlapped write of one byte, which goes whole or not at all.
 */
#include "win32/calls.h"
#include "win32/record.h"
#include "win32/status.h"
#include "win32/waited.h"
#include "win32/watch.h"

/* A read that met the non-blocking mode, or a write of no bytes, is tried again. */
static void end_read(struct record *record, DWORD error, struct event *event) {
    event->outcome.bytes = record_bytes(record);
    if (event->outcome.bytes == 0)
        event->outcome.status = error == 0 || error == ERROR_NO_DATA
                                    ? QUERN_ECANCELED
                                    : transfer_status(error, DIRECTION_IN);
}

/* Returns false if there is nothing to receive. */
static bool receive_now(struct request *request) {
    HANDLE pipe = native_handle(request->name.endpoint);
    OVERLAPPED call;
    DWORD waiting = 0, bytes = 0;
    DWORD error = PeekNamedPipe(pipe, NULL, 0, NULL, &waiting, NULL) ? 0 : GetLastError();
    if (error == 0 && waiting == 0)
        return false;
    if (error == 0 && request->name.verb == VERB_RECEIVE)
        error = waited_transfer(&call, pipe, DIRECTION_IN, request->slices[0], 0, &bytes);
    request->outcome.bytes = bytes;
    request->outcome.status = transfer_status(error, DIRECTION_IN);
    return true;
}

void pipe_receive(struct iocp *iocp, struct request *request) {
    if (request->name.verb == VERB_PEEK ||
        (request->flags & (REQUEST_POOLED | REQUEST_IMMEDIATE))) {
        while (!receive_now(request) && !watch_start(iocp, request)) {
        }
        return;
    }
    struct record *record = record_take(iocp, request, end_read);
    if (!record)
        return;
    record_allow_cancel(record);
    bool succeeded = ReadFile(native_handle(request->name.endpoint), request->slices->data,
                              (DWORD)request->size, NULL, &record->overlapped);
    record_started(iocp, record, request, succeeded);
}

static DWORD set_mode(HANDLE pipe, DWORD mode) {
    return SetNamedPipeHandleState(pipe, &mode, NULL, NULL) ? 0 : GetLastError();
}

/* A write that does not fit may be refused whole, so smaller ones are tried. */
static DWORD write_what_fits(HANDLE pipe, struct request *request) {
    for (unsigned i = 0; i < request->slice_count; i++) {
        quern_slice piece = request->slices[i];
        DWORD bytes = 0, error = 0;
        OVERLAPPED call;
        for (piece.size = SMALLER(piece.size, PIPE_BUFFER_BYTES);
             piece.size != 0 && bytes == 0 && error == 0; piece.size /= 2)
            error = waited_transfer(&call, pipe, DIRECTION_OUT, piece, 0, &bytes);
        request->outcome.bytes += bytes;
        if (bytes < request->slices[i].size)
            return error;
    }
    return 0;
}

static void end_write(struct record *record, DWORD error, struct event *event) {
    event->outcome.bytes = record_bytes(record);
    event->outcome.status = transfer_status(error, DIRECTION_OUT);
}

void pipe_send(struct iocp *iocp, struct request *request) {
    HANDLE pipe = native_handle(request->name.endpoint);
    DWORD error = set_mode(pipe, PIPE_NOWAIT);
    if (error == 0) {
        error = write_what_fits(pipe, request);
        set_mode(pipe, PIPE_WAIT);
    }
    if (request->outcome.bytes != 0)
        return;
    /* QUERN_ECANCELED is QUERN_EAGAIN without the promise of an event. */
    if (error != 0 || (request->flags & REQUEST_IMMEDIATE)) {
        request->outcome.status =
            error != 0 ? transfer_status(error, DIRECTION_OUT) : QUERN_ECANCELED;
        return;
    }
    struct record *record = record_take(iocp, request, end_write);
    if (!record)
        return;
    record_allow_cancel(record);
    record_started(iocp, record, request,
                   WriteFile(pipe, request->slices->data, 1, NULL, &record->overlapped));
}
