#include "win32/connection.h"

#include "io/address.h"
#include "sockets/socket.h"
#include "win32/record.h"
#include "win32/socket.h"
#include "win32/status.h"

/* Gives the socket its addresses, and its listener's options. */
static bool inherit(SOCKET socket, SOCKET listener) {
    return setsockopt(socket, SOL_SOCKET, SO_UPDATE_ACCEPT_CONTEXT, (const char *)&listener,
                      sizeof listener) == 0 &&
           winsock_stop_blocking(socket) == 0;
}

static void end_accept(struct record *record, DWORD error, struct event *event) {
    SOCKET socket = record->accept.socket;
    /* These are about the new connection, not about the listener. */
    if (error == ERROR_UNEXP_NET_ERR || error == ERROR_SEM_TIMEOUT ||
        (error == 0 && !inherit(socket, socket_of(record->name.endpoint))))
        error = WSAECONNABORTED;
    if (error == 0)
        event->outcome.accepted = (quern_native)socket;
    else if (socket != INVALID_SOCKET)
        closesocket(socket);
    event->outcome.status = status_from_windows(error);
}

/* It asks for no data, so that a silent client is accepted, and a cancel has no client to drop. */
void connection_accept(struct iocp *iocp, struct request *request) {
    struct record *record = record_take(iocp, request, end_accept);
    if (!record)
        return;
    SOCKET listener = socket_of(request->name.endpoint);
    LPFN_ACCEPTEX start;
    DWORD bytes;
    record_allow_cancel(record);
    record->accept.socket =
        winsock_create(record->attachment->family, SOCK_STREAM, record->attachment->protocol);
    bool succeeded = record->accept.socket != INVALID_SOCKET &&
                     winsock_find_extension(listener, (GUID)WSAID_ACCEPTEX, &start, sizeof start) &&
                     start(listener, record->accept.socket, record->accept.addresses, 0,
                           ACCEPT_ADDRESS_BYTES, ACCEPT_ADDRESS_BYTES, &bytes, &record->overlapped);
    record_started(iocp, record, request, succeeded);
}

/* Until the update, the socket has no addresses and cannot be shut down. */
static void end_connect(struct record *record, DWORD error, struct event *event) {
    SOCKET socket = socket_of(record->name.endpoint);
    if (error == WSAEISCONN) /* By an earlier call, which was reported as cancelled. */
        error = 0;
    if (error == 0 && setsockopt(socket, SOL_SOCKET, SO_UPDATE_CONNECT_CONTEXT, NULL, 0) != 0)
        error = GetLastError();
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
    record_allow_cancel(record);
    bool succeeded = winsock_find_extension(socket, (GUID)WSAID_CONNECTEX, &start, sizeof start) &&
                     start(socket, &address.any, size, NULL, 0, NULL, &record->overlapped);
    record_started(iocp, record, request, succeeded);
}
