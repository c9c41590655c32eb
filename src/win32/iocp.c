/* The IOCP backend: one completion port, which every endpoint joins.
 *
 * A wait on the port can time out only on the system's tick, so it has no timeout. A fine timer
 * keeps the deadline instead, and a wait registered with the system turns it into a packet. */
#include "win32/iocp.h"

#include "base/clock.h"
#include "sockets/socket.h"
#include "win32/backlog.h"
#include "win32/calls.h"
#include "win32/file.h"
#include "win32/record.h"
#include "win32/socket.h"
#include "win32/status.h"
#include "win32/timer.h"
#include "win32/watch.h"

#include <versionhelpers.h>

enum packet_key {
    KEY_RECORD,
    KEY_WAKE,
    KEY_TIMER
};

enum {
    MOST_PACKETS = 256
};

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

static size_t poll_port(struct backend *backend, uint32_t queue, uint64_t deadline_ns,
                        struct event *events, size_t capacity) {
    (void)queue;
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

#define LAST_PACKET_NS (5 * QUERN_SECOND)

static void close_backend(struct backend *backend) {
    struct iocp *iocp = iocp_of(backend);
    /* The kernel still writes to the records of watches that were cancelled. Their handles are
     * closed, so they end at once, but Wine loses some receives that race with a close. */
    struct event ignored;
    for (uint64_t end_ns = clock_after(LAST_PACKET_NS);
         LOAD_RELAXED(&iocp->records_out) != 0 && clock_until(end_ns) != 0;)
        if (poll_port(backend, 0, end_ns, &ignored, 1) != 0)
            end_ns = clock_after(LAST_PACKET_NS);
    if (iocp->timer_wait)
        UnregisterWaitEx(iocp->timer_wait, INVALID_HANDLE_VALUE);
    watch_close_drivers(iocp);
    HANDLE handles[] = {iocp->timer, iocp->port};
    for (size_t i = 0; i < COUNT_OF(handles); i++)
        if (handles[i])
            CloseHandle(handles[i]);
    slab_destroy(&iocp->records);
    slab_destroy(&iocp->attachments);
    WSACleanup();
}

static int open_handles(struct iocp *iocp, const char **step) {
    *step = "creating a completion port";
    /* A thread that has polled counts as running until it blocks, and must not hold up the next. */
    iocp->port = CreateIoCompletionPort(INVALID_HANDLE_VALUE, NULL, 0, MAXLONG);
    if (!iocp->port)
        return last_status();
    *step = "opening Winsock's driver";
    int status = watch_open_driver(iocp);
    if (status < 0)
        return status;
    *step = "creating a high-resolution timer (Windows 10 version 1803 or later)";
    iocp->timer = fine_timer_create();
    if (!iocp->timer)
        return last_status();
    *step = "registering a wait for the timer";
    return checked(RegisterWaitForSingleObject(&iocp->timer_wait, iocp->timer, post_timer_packet,
                                               iocp->port, INFINITE, WT_EXECUTEINWAITTHREAD));
}

static int open_backend(struct backend *backend, const quern_config *config, const char **step) {
    struct iocp *iocp = iocp_of(backend);
    WSADATA winsock;
    int status = status_from_windows((DWORD)WSAStartup(MAKEWORD(2, 2), &winsock));
    if (status < 0) {
        *step = "starting Winsock";
        return status;
    }
    iocp->timer_ns = QUERN_FOREVER;
    iocp->can_transmit = IsWindowsServer();
    slab_init(&iocp->attachments, &config->allocator, sizeof(struct attachment), 0);
    slab_init(&iocp->records, &config->allocator, sizeof(struct record), 0);
    status = open_handles(iocp, step);
    if (status < 0)
        close_backend(backend);
    return status;
}

int iocp_join(struct iocp *iocp, HANDLE handle, bool skip_port) {
    /* It refuses a handle that is not overlapped, or that has joined another port. */
    if (!CreateIoCompletionPort(handle, iocp->port, KEY_RECORD, 0))
        return GetLastError() == ERROR_INVALID_PARAMETER ? QUERN_ENOTSUP : last_status();
    UCHAR modes = FILE_SKIP_COMPLETION_PORT_ON_SUCCESS | FILE_SKIP_SET_EVENT_ON_HANDLE;
    return checked(!skip_port || SetFileCompletionNotificationModes(handle, modes));
}

static bool is_socket(const struct endpoint *endpoint) {
    return endpoint->kind != ENDPOINT_FILE && !(endpoint->traits & TRAIT_PIPE);
}

static void set_backlog(struct attachment *attachment, struct backlog *backlog) {
    spin_lock(&attachment->lock);
    attachment->backlog = backlog;
    spin_unlock(&attachment->lock);
}

/* A listener's results all go through the port, which keeps its clients in order. */
static int prepare_socket(struct iocp *iocp, const struct endpoint *endpoint,
                          struct attachment *attachment) {
    int status = winsock_describe(endpoint, attachment);
    if (endpoint->kind == ENDPOINT_LISTENER)
        attachment->skips_port = false;
    return status < 0 ? status : watch_choose_driver(iocp, attachment);
}

/* Pipes have joined the port already, if they may. */
static int attach(struct backend *backend, struct endpoint *endpoint) {
    struct iocp *iocp = iocp_of(backend);
    struct attachment *attachment = slab_take(&iocp->attachments);
    if (!attachment)
        return QUERN_ENOMEM;
    attachment->skips_port = true;
    attachment->drained = false;
    STORE_RELAXED(&attachment->is_shared, (endpoint->traits & TRAIT_RECEIVED) != 0);
    attachment->held_lock = QUERN_LOCK_RELEASE;
    int status = is_socket(endpoint) ? prepare_socket(iocp, endpoint, attachment) : 0;
    struct backlog *backlog = endpoint->traits & TRAIT_OWNS_NAME ? endpoint->data : NULL;
    bool needs_backlog = endpoint->kind == ENDPOINT_LISTENER && !backlog;
    if (status == 0 && needs_backlog) {
        backlog = memory_zeroed(iocp->backend.allocator, sizeof *backlog);
        status = backlog ? 0 : QUERN_ENOMEM;
    }
    if (status == 0 && endpoint->kind != ENDPOINT_FOREIGN &&
        !(endpoint->traits & (TRAIT_PIPE | TRAIT_APPEND | TRAIT_RECEIVED)))
        status = iocp_join(iocp, native_handle(endpoint), attachment->skips_port);
    if (status < 0) {
        if (needs_backlog)
            memory_release(iocp->backend.allocator, backlog);
        slab_give(&iocp->attachments, attachment);
        return status;
    }
    set_backlog(attachment, backlog);
    endpoint->data = attachment;
    return 0;
}

static void detach(struct backend *backend, struct endpoint *endpoint) {
    struct attachment *attachment = attachment_of(endpoint);
    watch_detach(endpoint);
    endpoint->data = attachment->backlog;
    set_backlog(attachment, NULL);
    slab_give(&iocp_of(backend)->attachments, attachment);
}

static int close_endpoint(struct backend *backend, const struct endpoint *endpoint, bool reset) {
    if (endpoint->traits & TRAIT_OWNS_NAME)
        pipe_listener_close(iocp_of(backend), endpoint->data);
    else if (endpoint->kind == ENDPOINT_LISTENER)
        connection_close_listener(iocp_of(backend), endpoint);
    else if (is_socket(endpoint))
        winsock_close(socket_of(endpoint), reset);
    else if (endpoint->kind == ENDPOINT_FILE || (endpoint->traits & TRAIT_BLOCKING))
        return win32_close_file(native_handle(endpoint));
    else
        return checked(CloseHandle(native_handle(endpoint)));
    return 0;
}

static const struct system_calls calls = {
    .open_socket = winsock_open,
    .adopt_socket = winsock_adopt,
    .option = winsock_option,
    .address = winsock_address,
    .route = socket_route,
    .adopt_received = passing_adopt,
    .peer_credentials = passing_credentials,
    .has_failed = winsock_has_failed,
    .copy_descriptor = win32_copy_descriptor,
    .open_local = win32_open_local,
    .paths = &win32_path_calls,
    .sync_directory = win32_sync_directory,
    .control_file = win32_control_file,
    .open_file = win32_open_file,
    .perform = win32_perform,
    .close = close_endpoint,
};

const struct backend_type iocp_backend = {
    .name = "iocp",
    .size = sizeof(struct iocp),
    .calls = &calls,
    .reports_reset_once = true, /* Under Wine. */
    .open = open_backend,
    .close = close_backend,
    .attach = attach,
    .detach = detach,
    .submit = win32_submit,
    .cancel = win32_cancel,
    .poll = poll_port,
    .wake = wake,
};
