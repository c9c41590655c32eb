/* Input is watched by a receive of no bytes. A send of no bytes would not wait for room, so output
 * is watched by the poll request of Winsock's driver, which is what `select` and libuv use. */
#include "win32/watch.h"

#include "sockets/socket.h"
#include "win32/record.h"
#include "win32/status.h"

enum {
    DRIVER_POLL = 0x12024,
    POLL_SEND = 0x04,
    POLL_ABORT = 0x10,
    POLL_LOCAL_CLOSE = 0x20
};

HANDLE watch_open_driver(void) {
    HANDLE driver = CreateFileW(L"\\\\.\\GLOBALROOT\\Device\\Afd\\Quern", SYNCHRONIZE,
                                FILE_SHARE_READ | FILE_SHARE_WRITE, NULL, OPEN_EXISTING,
                                FILE_FLAG_OVERLAPPED, NULL);
    return driver == INVALID_HANDLE_VALUE ? NULL : driver;
}

/* The watch is over before its event is acted on, so whoever finds one in place can count on an
 * event to come. After a detach the attachment no longer names the record, and is left alone. */
static void end_watch(struct record *record, DWORD error, struct event *event) {
    struct attachment *attachment = record->attachment;
    enum direction direction = verb_direction(record->name.verb);
    int status = error == ERROR_OPERATION_ABORTED ? 0 : status_from_windows(error);
    spin_lock(&attachment->lock);
    if (attachment->watch[direction] == record) {
        attachment->watch[direction] = NULL;
        attachment->met_reset |= status == QUERN_ECONNRESET;
    }
    spin_unlock(&attachment->lock);
    event->flags = 1u << direction;
    event->outcome.status = status;
}

static bool receive_nothing(const struct endpoint *endpoint, struct record *record) {
    static char nowhere;
    WSABUF nothing = {0, &nowhere};
    DWORD flags = 0;
    return WSARecv(socket_of(endpoint), &nothing, 1, NULL, &flags, &record->overlapped, NULL) == 0;
}

/* The driver knows only the socket beneath any layered provider. */
static bool poll_for_room(struct iocp *iocp, const struct endpoint *endpoint,
                          struct record *record) {
    struct driver_poll *poll = &record->poll;
    DWORD size;
    *poll = (struct driver_poll){.timeout.QuadPart = INT64_MAX,
                                 .socket_count = 1,
                                 .socket = socket_of(endpoint),
                                 .events = POLL_SEND | POLL_ABORT | POLL_LOCAL_CLOSE};
    if (!record->attachment->skips_port &&
        WSAIoctl(socket_of(endpoint), SIO_BASE_HANDLE, NULL, 0, &poll->socket, sizeof poll->socket,
                 &size, NULL, NULL) != 0)
        return false;
    if (DeviceIoControl(iocp->socket_driver, DRIVER_POLL, poll, sizeof *poll, poll, sizeof *poll,
                        NULL, &record->overlapped))
        SetLastError(ERROR_IO_PENDING); /* The driver's handle never skips the port. */
    return false;
}

bool watch_start(struct iocp *iocp, struct request *request) {
    const struct endpoint *endpoint = request->name.endpoint;
    struct attachment *attachment = attachment_of(endpoint);
    enum direction direction = verb_direction(request->name.verb);
    struct record *record = record_take(iocp, request, end_watch);
    if (!record)
        return true;

    spin_lock(&attachment->lock);
    bool watched = attachment->watch[direction] != NULL;
    if (!watched)
        attachment->watch[direction] = record;
    spin_unlock(&attachment->lock);

    if (watched)
        record_give(iocp, record);
    else
        record_started(iocp, record, request,
                       direction == DIRECTION_IN ? receive_nothing(endpoint, record)
                                                 : poll_for_room(iocp, endpoint, record));
    if (watched || request->outcome.status == STATUS_PENDING)
        request->outcome.status = QUERN_EAGAIN;
    return request->outcome.status != 0;
}

bool watch_met_reset(struct attachment *attachment) {
    spin_lock(&attachment->lock);
    bool met = attachment->met_reset;
    spin_unlock(&attachment->lock);
    return met;
}

/* Closing a socket under a pending receive would reset the connection. If a record has been reused
 * meanwhile, the worst that its cancel does is to bring another socket a spurious event. */
void watch_detach(struct iocp *iocp, const struct endpoint *endpoint) {
    struct attachment *attachment = attachment_of(endpoint);
    spin_lock(&attachment->lock);
    struct record *input = attachment->watch[DIRECTION_IN],
                  *output = attachment->watch[DIRECTION_OUT];
    attachment->watch[DIRECTION_IN] = attachment->watch[DIRECTION_OUT] = NULL;
    attachment->met_reset = false;
    spin_unlock(&attachment->lock);
    if (input)
        CancelIoEx(native_handle(endpoint), &input->overlapped);
    if (output)
        CancelIoEx(iocp->socket_driver, &output->overlapped);
}
