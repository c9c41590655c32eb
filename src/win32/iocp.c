/* The IOCP backend: one completion port, which every endpoint joins.
 *
 * A wait on the port can time out only on the system's tick, so it has no timeout. A fine timer
 * keeps the deadline instead, and a wait registered with the system turns it into a packet. */
#include "win32/iocp.h"

#include "base/clock.h"
#include "sockets/socket.h"
#include "win32/connection.h"
#include "win32/file.h"
#include "win32/record.h"
#include "win32/socket.h"
#include "win32/status.h"
#include "win32/stream.h"
#include "win32/timer.h"
#include "win32/watch.h"

enum packet_key {
    KEY_RECORD,
    KEY_WAKE,
    KEY_TIMER
};

enum {
    MOST_PACKETS = 256
};

extern const struct backend_type iocp_backend;

static void CALLBACK post_timer_packet(void *port, BOOLEAN timed_out) {
    (void)timed_out;
    PostQueuedCompletionStatus(port, 0, KEY_TIMER, NULL);
}

static void set_timer(struct iocp *iocp, uint64_t deadline_ns) {
    if (deadline_ns == QUERN_FOREVER)
        CancelWaitableTimer(iocp->timer);
    else
        fine_timer_set(iocp->timer, clock_until(deadline_ns));
    iocp->timer_ns = deadline_ns;
}

static size_t poll_port(struct backend *backend, uint64_t deadline_ns, struct event *events,
                        size_t capacity) {
    struct iocp *iocp = iocp_of(backend);
    if (deadline_ns != 0 && deadline_ns != iocp->timer_ns)
        set_timer(iocp, deadline_ns);
    OVERLAPPED_ENTRY packets[MOST_PACKETS];
    ULONG count;
    if (!GetQueuedCompletionStatusEx(iocp->port, packets, (ULONG)SMALLER(capacity, MOST_PACKETS),
                                     &count, deadline_ns != 0 ? INFINITE : 0, FALSE))
        return 0;
    size_t stored = 0;
    for (const OVERLAPPED_ENTRY *packet = packets; packet < packets + count; packet++) {
        if (packet->lpCompletionKey == KEY_RECORD)
            record_finish(iocp, QUERN_CONTAINER_OF(packet->lpOverlapped, struct record, overlapped),
                          &events[stored++]);
        else if (packet->lpCompletionKey == KEY_TIMER)
            iocp->timer_ns = QUERN_FOREVER;
        else /* Pairs with the exchange in `wake`, whose caller may have posted no packet. */
            atomic_exchange(&iocp->woken, false);
    }
    return stored;
}

static void wake(struct backend *backend) {
    struct iocp *iocp = iocp_of(backend);
    if (!atomic_exchange(&iocp->woken, true) &&
        !PostQueuedCompletionStatus(iocp->port, 0, KEY_WAKE, NULL))
        atomic_store(&iocp->woken, false);
}

static void close_backend(struct backend *backend) {
    struct iocp *iocp = iocp_of(backend);
    /* The kernel still writes to the records of watches that were cancelled. */
    struct event ignored;
    while (LOAD_RELAXED(&iocp->records_out) != 0)
        poll_port(backend, QUERN_FOREVER, &ignored, 1);
    if (iocp->timer_wait)
        UnregisterWaitEx(iocp->timer_wait, INVALID_HANDLE_VALUE);
    HANDLE handles[] = {iocp->timer, iocp->socket_driver, iocp->port};
    for (size_t i = 0; i < COUNT_OF(handles); i++)
        if (handles[i])
            CloseHandle(handles[i]);
    slab_destroy(&iocp->records);
    slab_destroy(&iocp->attachments);
    memory_release(iocp->allocator, iocp);
    WSACleanup();
}

/* Returns the step that failed, or NULL. */
static const char *open_handles(struct iocp *iocp) {
    /* A thread that has polled counts as running until it blocks, and must not hold up the next. */
    iocp->port = CreateIoCompletionPort(INVALID_HANDLE_VALUE, NULL, 0, MAXLONG);
    if (!iocp->port)
        return "creating a completion port";
    iocp->socket_driver = watch_open_driver();
    if (!iocp->socket_driver ||
        !CreateIoCompletionPort(iocp->socket_driver, iocp->port, KEY_RECORD, 0))
        return "opening Winsock's driver";
    iocp->timer = fine_timer_create();
    if (!iocp->timer)
        return "creating a high-resolution timer (Windows 10 version 1803 or later)";
    if (!RegisterWaitForSingleObject(&iocp->timer_wait, iocp->timer, post_timer_packet, iocp->port,
                                     INFINITE, WT_EXECUTEINWAITTHREAD))
        return "registering a wait for the timer";
    return NULL;
}

static int open_backend(const quern_config *config, struct backend **backend, const char **step) {
    struct iocp *iocp = memory_zeroed(&config->allocator, sizeof *iocp);
    if (!iocp)
        return QUERN_ENOMEM;
    WSADATA winsock;
    int status = status_from_windows((DWORD)WSAStartup(MAKEWORD(2, 2), &winsock));
    if (status < 0) {
        *step = "starting Winsock";
        memory_release(&config->allocator, iocp);
        return status;
    }
    iocp->backend.type = &iocp_backend;
    iocp->allocator = &config->allocator;
    iocp->timer_ns = QUERN_FOREVER;
    slab_init(&iocp->attachments, iocp->allocator, sizeof(struct attachment), 0);
    slab_init(&iocp->records, iocp->allocator, sizeof(struct record), 0);
    const char *failed = open_handles(iocp);
    if (failed) {
        status = last_status();
        *step = failed;
        close_backend(&iocp->backend);
        return status;
    }
    *backend = &iocp->backend;
    return 0;
}

static int join_port(struct iocp *iocp, HANDLE handle, bool skip_port) {
    /* It refuses a handle that is not overlapped, or that has joined another port. */
    if (!CreateIoCompletionPort(handle, iocp->port, KEY_RECORD, 0))
        return GetLastError() == ERROR_INVALID_PARAMETER ? QUERN_ENOTSUP : last_status();
    UCHAR modes = FILE_SKIP_COMPLETION_PORT_ON_SUCCESS | FILE_SKIP_SET_EVENT_ON_HANDLE;
    return !skip_port || SetFileCompletionNotificationModes(handle, modes) ? 0 : last_status();
}

static int attach(struct backend *backend, struct endpoint *endpoint) {
    struct iocp *iocp = iocp_of(backend);
    struct attachment *attachment = slab_take(&iocp->attachments);
    if (!attachment)
        return QUERN_ENOMEM;
    attachment->pending[DIRECTION_IN] = attachment->pending[DIRECTION_OUT] = NULL;
    attachment->skips_port = true;
    attachment->drained = false;
    int status = endpoint->kind == ENDPOINT_FILE ? 0 : winsock_describe(endpoint, attachment);
    if (status == 0)
        status = join_port(iocp, native_handle(endpoint), attachment->skips_port);
    if (status == 0)
        endpoint->data = attachment;
    else
        slab_give(&iocp->attachments, attachment);
    return status;
}

static void detach(struct backend *backend, struct endpoint *endpoint) {
    watch_detach(iocp_of(backend), endpoint);
    slab_give(&iocp_of(backend)->attachments, attachment_of(endpoint));
}

static void submit_one(struct iocp *iocp, struct request *request) {
    switch (request->name.verb) {
    case VERB_RECEIVE:
    case VERB_PEEK:
        stream_receive(iocp, request);
        return;
    case VERB_SEND:
        stream_send(iocp, request);
        return;
    case VERB_SHUTDOWN:
        request->outcome.status =
            socket_checked(shutdown(socket_of(request->name.endpoint), SD_SEND));
        return;
    case VERB_ACCEPT:
        connection_accept(iocp, request);
        return;
    case VERB_CONNECT:
        connection_connect(iocp, request);
        return;
    case VERB_READ:
    case VERB_WRITE:
        request->outcome.status = STATUS_UNSUPPORTED;
        return;
    }
}

static void submit(struct backend *backend, struct request *requests, size_t count, uint32_t slot) {
    (void)slot;
    for (size_t i = 0; i < count; i++)
        submit_one(iocp_of(backend), &requests[i]);
}

/* If the request has ended, its record matches nothing on this handle, or at worst a watch. */
static void cancel(struct backend *backend, struct endpoint *endpoint, enum direction direction) {
    (void)backend;
    struct record *record = attachment_of(endpoint)->pending[direction];
    if (record)
        CancelIoEx(native_handle(endpoint), &record->overlapped);
}

static int close_endpoint(struct backend *backend, const struct endpoint *endpoint, bool reset) {
    (void)backend;
    if (endpoint->kind == ENDPOINT_FILE)
        return CloseHandle(native_handle(endpoint)) ? 0 : last_status();
    winsock_close(endpoint, reset);
    return 0;
}

static const struct system_calls calls = {
    .open_socket = winsock_open,
    .adopt_socket = winsock_adopt,
    .option = winsock_option,
    .address = socket_address,
    .open_file = win32_file_open,
    .perform = win32_file_transfer,
    .close = close_endpoint,
};

const struct backend_type iocp_backend = {
    .name = "iocp",
    .calls = &calls,
    .reports_reset_once = true, /* Under Wine. */
    .open = open_backend,
    .close = close_backend,
    .attach = attach,
    .detach = detach,
    .submit = submit,
    .cancel = cancel,
    .poll = poll_port,
    .wake = wake,
};
