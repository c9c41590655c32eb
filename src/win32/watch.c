/* A stream's input is watched by a receive of no bytes. A send of no bytes would not wait for room,
 * and only a stream of Quern's own may be received from, so all else is watched by the poll request
 * of Winsock's driver, which is what `select` and libuv use. */
#include "win32/watch.h"

#include "sockets/socket.h"
#include "win32/record.h"
#include "win32/status.h"
#include "win32/waited.h"

enum {
    DRIVER_POLL = 0x12024,
    POLL_RECEIVE = 0x001,
    POLL_SEND = 0x004,
    POLL_DISCONNECT = 0x008,
    POLL_ABORT = 0x010,
    POLL_LOCAL_CLOSE = 0x020,
    POLL_ACCEPT = 0x080,
    POLL_CONNECT_FAIL = 0x100
};

int watch_open_driver(struct iocp *iocp) {
    HANDLE driver = CreateFileW(L"\\\\.\\GLOBALROOT\\Device\\Afd\\Quern", SYNCHRONIZE,
                                FILE_SHARE_READ | FILE_SHARE_WRITE, NULL, OPEN_EXISTING,
                                FILE_FLAG_OVERLAPPED, NULL);
    if (driver == INVALID_HANDLE_VALUE)
        return last_status();
    int status = iocp_join(iocp, driver, false);
    if (status < 0) {
        CloseHandle(driver);
        return status;
    }
    iocp->driver = driver;
    iocp->driver_users = 0;
    return 0;
}

/* An attachment keeps its handle for good, so only a new one takes the lock. The last to get a
 * handle is the one that closes it. */
int watch_choose_driver(struct iocp *iocp, struct attachment *attachment) {
    if (attachment->driver)
        return 0;
    AcquireSRWLockExclusive(&iocp->driver_lock);
    int status = iocp->driver ? 0 : watch_open_driver(iocp);
    attachment->driver = iocp->driver;
    if (status == 0 && ++iocp->driver_users == SOCKETS_A_DRIVER_HANDLE) {
        attachment->closes_driver = true;
        iocp->driver = NULL;
    }
    ReleaseSRWLockExclusive(&iocp->driver_lock);
    return status;
}

static void close_own_driver(void *object, void *context) {
    (void)context;
    struct attachment *attachment = object;
    if (attachment->closes_driver)
        CloseHandle(attachment->driver);
}

void watch_close_drivers(struct iocp *iocp) {
    slab_visit(&iocp->attachments, close_own_driver, NULL);
    if (iocp->driver)
        CloseHandle(iocp->driver);
}

/* The watch is over before its event is acted on, so whoever finds one in place can count on an
 * event to come. After a detach the attachment no longer names the record, and is left alone. */
static void end_watch(struct record *record, DWORD error, struct event *event) {
    struct attachment *attachment = record->attachment;
    enum direction direction = verb_direction(record->name.verb);
    int status = error == ERROR_OPERATION_ABORTED || error == ERROR_NO_DATA
                     ? 0
                     : transfer_status(error, DIRECTION_IN);
    spin_lock(&attachment->lock);
    if (attachment->watch[direction] == record) {
        attachment->watch[direction] = NULL;
        attachment->met_reset |= status == QUERN_ECONNRESET;
    }
    spin_unlock(&attachment->lock);
    event->flags = 1u << direction;
    event->outcome.status = status;
}

/* The driver may end a socket's other poll in place of the one that an event is for. */
static void end_poll(struct record *record, DWORD error, struct event *event) {
    end_watch(record, error, event);
    event->flags = EVENT_READABLE | EVENT_WRITABLE;
}

static bool is_polled(const struct endpoint *endpoint, enum direction direction) {
    return direction == DIRECTION_OUT || endpoint->kind != ENDPOINT_STREAM ||
           (endpoint->traits & TRAIT_RECEIVED);
}

static bool ask_driver(const struct request_name *name, LONGLONG timeout, struct driver_poll *poll,
                       OVERLAPPED *call) {
    ULONG events = verb_direction(name->verb) == DIRECTION_IN
                       ? POLL_RECEIVE | POLL_DISCONNECT | POLL_ACCEPT
                       : POLL_SEND;
    *poll =
        (struct driver_poll){.timeout.QuadPart = timeout,
                             .socket_count = 1,
                             .socket = attachment_of(name->endpoint)->base,
                             .events = events | POLL_ABORT | POLL_LOCAL_CLOSE | POLL_CONNECT_FAIL};
    return DeviceIoControl(attachment_of(name->endpoint)->driver, DRIVER_POLL, poll, sizeof *poll,
                           poll, sizeof *poll, NULL, call);
}

static bool make_call(const struct request_name *name, struct record *record) {
    static char nowhere;
    WSABUF nothing = {0, &nowhere};
    DWORD flags = 0;
    if (name->endpoint->traits & TRAIT_PIPE)
        return ReadFile(native_handle(name->endpoint), &nowhere, 0, NULL, &record->overlapped);
    if (!is_polled(name->endpoint, verb_direction(name->verb)))
        return WSARecv(socket_of(name->endpoint), &nothing, 1, NULL, &flags, &record->overlapped,
                       NULL) == 0;
    if (ask_driver(name, INT64_MAX, &record->poll, &record->overlapped))
        SetLastError(ERROR_IO_PENDING); /* The driver's handle never skips the port. */
    return false;
}

bool watch_start(struct iocp *iocp, struct request *request) {
    const struct endpoint *endpoint = request->name.endpoint;
    struct attachment *attachment = attachment_of(endpoint);
    enum direction direction = verb_direction(request->name.verb);
    struct record *record =
        record_take(iocp, request, is_polled(endpoint, direction) ? end_poll : end_watch);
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
        record_started(iocp, record, request, make_call(&request->name, record));
    if (watched || request->outcome.status == STATUS_PENDING)
        request->outcome.status = QUERN_EAGAIN;
    return request->outcome.status != 0;
}

void watch_until_ready(struct iocp *iocp, struct request *request) {
    struct driver_poll poll = {0};
    OVERLAPPED call;
    DWORD bytes, error = waited_begin(&call, 0);
    if (error == 0)
        error = waited_end(&call, attachment_of(request->name.endpoint)->driver,
                           ask_driver(&request->name, 0, &poll, &call), &bytes);
    if (error != 0)
        request->outcome.status = status_from_windows(error);
    else if (poll.socket_count == 0 || poll.events == 0)
        watch_start(iocp, request);
}

bool watch_met_reset(struct attachment *attachment) {
    spin_lock(&attachment->lock);
    bool met = attachment->met_reset;
    spin_unlock(&attachment->lock);
    return met;
}

/* Closing a socket under a pending receive would reset the connection. If a record has been reused
 * meanwhile, the worst that its cancel does is to bring another socket a spurious event. */
void watch_detach(const struct endpoint *endpoint) {
    struct attachment *attachment = attachment_of(endpoint);
    spin_lock(&attachment->lock);
    struct record *input = attachment->watch[DIRECTION_IN],
                  *output = attachment->watch[DIRECTION_OUT];
    attachment->watch[DIRECTION_IN] = attachment->watch[DIRECTION_OUT] = NULL;
    attachment->met_reset = false;
    spin_unlock(&attachment->lock);
    if (input)
        CancelIoEx(is_polled(endpoint, DIRECTION_IN) ? attachment->driver : native_handle(endpoint),
                   &input->overlapped);
    if (output)
        CancelIoEx(attachment->driver, &output->overlapped);
}
