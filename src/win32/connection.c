/* Accepting and making connections. */
#include "base/clock.h"
#include "net/address.h"
#include "sockets/socket.h"
#include "win32/backlog.h"
#include "win32/calls.h"
#include "win32/socket.h"
#include "win32/status.h"
#include "win32/watch.h"

/* Gives the socket its addresses, and its listener's options. */
static bool inherit(SOCKET socket, SOCKET listener) {
    return setsockopt(socket, SOL_SOCKET, SO_UPDATE_ACCEPT_CONTEXT, (const char *)&listener,
                      sizeof listener) == 0 &&
           winsock_stop_blocking(socket) == 0;
}

/* A failure joins the line too, so that an accept reports it. */
static void end_accept(struct record *record, DWORD error, struct event *event) {
    backlog_end_call(record, true, error, event);
    event->outcome.status = status_from_windows(error);
}

/* It asks for no data, so that a silent client is accepted. */
static int start_accepting(struct iocp *iocp, const struct request_name *name, unsigned index) {
    struct attachment *attachment = attachment_of(name->endpoint);
    struct backlog_place *place = &attachment->backlog->places[index];
    if (place->handle) /* Only an idle place has no socket. */
        return 0;
    SOCKET listener = socket_of(name->endpoint);
    LPFN_ACCEPTEX start;
    if (!winsock_find_extension(listener, (GUID)WSAID_ACCEPTEX, &start, sizeof start))
        return last_status();
    SOCKET socket = winsock_create(attachment->family, SOCK_STREAM, attachment->protocol);
    if (socket == INVALID_SOCKET)
        return last_status();
    struct request request = {.name = *name};
    struct record *record = backlog_begin_call(iocp, &request, index, end_accept);
    if (!record) {
        closesocket(socket);
        return request.outcome.status;
    }
    place->handle = (HANDLE)socket;
    DWORD bytes;
    bool succeeded = start(listener, socket, record->accept.addresses, 0, ACCEPT_ADDRESS_BYTES,
                           ACCEPT_ADDRESS_BYTES, &bytes, &record->overlapped);
    record_started(iocp, record, &request, succeeded);
    return SMALLER(request.outcome.status, 0);
}

/* Clients that have arrived already belong to this copy, and its close would reset them. So this
 * blocks until they have been accepted, unless the program does not seem to accept. */
void connection_share_listener(const struct endpoint *endpoint) {
    struct attachment *attachment = attachment_of(endpoint);
    if (atomic_exchange(&attachment->is_shared, true))
        return;
    CancelIoEx(native_handle(endpoint), NULL);
    for (uint64_t end_ns = clock_after(2 * QUERN_SECOND);
         backlog_may_hold_clients(attachment) && clock_until(end_ns) != 0;)
        Sleep(1);
}

/* It takes a client only for an accept, so closing one copy of a listener resets nobody. */
static void accept_now(struct iocp *iocp, struct request *request) {
    struct outcome *outcome = &request->outcome;
    SOCKET socket;
    outcome->status = 0;
    while ((socket = accept(socket_of(request->name.endpoint), NULL, NULL)) == INVALID_SOCKET) {
        if (GetLastError() != WSAEWOULDBLOCK)
            outcome->status = last_status();
        if (outcome->status < 0 || watch_start(iocp, request))
            return;
    }
    SetHandleInformation((HANDLE)socket, HANDLE_FLAG_INHERIT, 0);
    if (winsock_stop_blocking(socket) == 0) {
        outcome->accepted = (quern_native)socket;
    } else {
        closesocket(socket);
        outcome->status = QUERN_ECONNABORTED;
    }
}

/* An adopted listener may be shared with other processes, so it does not take clients ahead of the
 * accepts that ask for them. */
void connection_accept(struct iocp *iocp, struct request *request) {
    const struct endpoint *endpoint = request->name.endpoint;
    atomic_bool *is_shared = &attachment_of(endpoint)->is_shared;
    unsigned places = atomic_load(is_shared)             ? 0
                      : endpoint->traits & TRAIT_ADOPTED ? 1
                                                         : BACKLOG_PLACES;
    int status = 0;
    for (unsigned i = 0; i < places && status == 0; i++)
        status = start_accepting(iocp, &request->name, i);
    if (places != 0 && atomic_load(is_shared)) /* It was passed meanwhile. */
        CancelIoEx(native_handle(endpoint), NULL);
    struct backlog_place *taken = backlog_first(request, status);
    if (!taken && places == 0)
        accept_now(iocp, request);
    if (!taken)
        return;
    SOCKET socket = (SOCKET)taken->handle;
    DWORD error = taken->error;
    taken->handle = NULL;
    backlog_leave(attachment_of(endpoint), taken);
    /* These are about the new connection, not about the listener. */
    if (error == ERROR_UNEXP_NET_ERR || error == ERROR_SEM_TIMEOUT ||
        (error == 0 && !inherit(socket, socket_of(endpoint))))
        error = WSAECONNABORTED;
    if (error == 0)
        request->outcome.accepted = (quern_native)socket;
    else
        closesocket(socket);
    request->outcome.status = status_from_windows(error);
}

/* The clients that were never accepted are reset, like those in the system's own backlog. */
void connection_close_listener(struct iocp *iocp, const struct endpoint *endpoint) {
    struct backlog *backlog = endpoint->data;
    winsock_close(socket_of(endpoint), false);
    for (size_t i = 0; backlog && i < BACKLOG_PLACES; i++)
        if (backlog->places[i].handle)
            winsock_close((SOCKET)backlog->places[i].handle, true);
    memory_release(iocp->backend.allocator, backlog);
}

/* Until the update, the socket has no addresses and cannot be shut down. */
static void end_connect(struct record *record, DWORD error, struct event *event) {
    SOCKET socket = socket_of(record->name.endpoint);
    if (error == WSAEISCONN) /* By an earlier call, which was reported as cancelled. */
        error = 0;
    if (error == 0 && setsockopt(socket, SOL_SOCKET, SO_UPDATE_CONNECT_CONTEXT, NULL, 0) != 0)
        error = GetLastError();
    if (error == 0 && socket_reject_self_connection(record->name.endpoint, &record->target))
        error = WSAECONNREFUSED;
    event->outcome.status = status_from_windows(error);
}

void connection_connect(struct iocp *iocp, struct request *request) {
    struct record *record = record_take(iocp, request, end_connect);
    if (!record)
        return;
    SOCKET socket = socket_of(request->name.endpoint);
    union socket_address address;
    int size = address_to_system(request->address, &address);
    LPFN_CONNECTEX start;
    record->target = *request->address;
    record_allow_cancel(record);
    bool succeeded = winsock_find_extension(socket, (GUID)WSAID_CONNECTEX, &start, sizeof start) &&
                     start(socket, &address.any, size, NULL, 0, NULL, &record->overlapped);
    record_started(iocp, record, request, succeeded);
}
