/* The sockets that tests use. */
#include "harness.h"

void associate(HANDLE port, SOCKET handle, ULONG_PTR key) {
    assert_succeeds(CreateIoCompletionPort((HANDLE)handle, port, key, 0) == port);
}

DWORD start_receive(SOCKET handle, struct request *request, ULONG size) {
    WSABUF buffer = {size, request->data};
    return SOCKET_ERROR_OF(
        WSARecv(handle, &buffer, 1, &request->bytes, &request->flags, &request->overlapped, NULL));
}

DWORD start_send(SOCKET handle, struct request *request, const char *data, ULONG size) {
    WSABUF buffer = {size, (char *)data};
    return SOCKET_ERROR_OF(
        WSASend(handle, &buffer, 1, &request->bytes, 0, &request->overlapped, NULL));
}

DWORD socket_result(SOCKET handle, struct request *request) {
    return ERROR_OF(WSAGetOverlappedResult(handle, &request->overlapped, &request->bytes, FALSE,
                                           &request->flags));
}

void set_option(SOCKET handle, int level, int name, int value) {
    assert_socket_succeeds(setsockopt(handle, level, name, (const char *)&value, sizeof value));
}

int option_of(SOCKET handle, int level, int name) {
    int value = 0;
    int size = sizeof value;
    assert_socket_succeeds(getsockopt(handle, level, name, (char *)&value, &size));
    return value;
}

SOCKET new_socket(int type) {
    SOCKET handle = keep_socket(WSASocketA(AF_INET, type, 0, NULL, 0, WSA_FLAG_OVERLAPPED));
    set_option(handle, SOL_SOCKET, SO_RCVTIMEO, PATIENCE_MS);
    return handle;
}

SOCKET bound_socket(int type) {
    SOCKET handle = new_socket(type);
    struct sockaddr_in address = {.sin_family = AF_INET};
    address.sin_addr.S_un.S_addr = htonl(INADDR_LOOPBACK);
    assert_socket_succeeds(bind(handle, (struct sockaddr *)&address, sizeof address));
    return handle;
}

SOCKET new_listener(void) {
    SOCKET listener = bound_socket(SOCK_STREAM);
    assert_socket_succeeds(listen(listener, SOMAXCONN));
    return listener;
}

struct sockaddr_in address_of(SOCKET handle) {
    struct sockaddr_in address = {0};
    int size = sizeof address;
    assert_socket_succeeds(getsockname(handle, (struct sockaddr *)&address, &size));
    assert_int_equal(size, sizeof address);
    return address;
}

static void aim(SOCKET handle, SOCKET target) {
    struct sockaddr_in address = address_of(target);
    assert_socket_succeeds(connect(handle, (struct sockaddr *)&address, sizeof address));
}

SOCKET connect_to(SOCKET listener) {
    SOCKET handle = new_socket(SOCK_STREAM);
    set_option(handle, IPPROTO_TCP, TCP_NODELAY, TRUE);
    aim(handle, listener);
    return handle;
}

struct connection unassociated_connection(void) {
    SOCKET listener = new_listener();
    struct connection connection = {.port = new_port(0), .peer = connect_to(listener)};
    connection.ours = keep_socket(accept(listener, NULL, NULL));
    set_option(connection.ours, IPPROTO_TCP, TCP_NODELAY, TRUE);
    close_socket(listener);
    return connection;
}

struct connection new_connection(void) {
    struct connection connection = unassociated_connection();
    associate(connection.port, connection.ours, KEY);
    return connection;
}

struct connection new_datagram_connection(void) {
    struct connection connection = {new_port(0), bound_socket(SOCK_DGRAM),
                                    bound_socket(SOCK_DGRAM)};
    aim(connection.peer, connection.ours);
    associate(connection.port, connection.ours, KEY);
    return connection;
}

DWORD unconnected_send_error(void) {
    return wine_differs("a send on an unconnected socket gives WSAECONNRESET") ? WSAECONNRESET
                                                                               : WSAENOTCONN;
}

void send_text(SOCKET handle, const char *text) {
    assert_int_equal(send(handle, text, (int)strlen(text), 0), strlen(text));
}

void expect_bytes(SOCKET handle, const char *expected, size_t size) {
    static char data[MIB / 4];
    while (size > 0) {
        int count = recv(handle, data, (int)(size < sizeof data ? size : sizeof data), 0);
        assert_int_equal(error_unless(count >= 0), 0);
        assert_in_range(count, 1, size);
        assert_int_equal(memcmp(data, expected, (size_t)count), 0);
        expected += count;
        size -= (size_t)count;
    }
}

void expect_text(SOCKET handle, const char *expected) {
    expect_bytes(handle, expected, strlen(expected));
}

void expect_end(SOCKET handle) {
    char byte;
    assert_int_equal(recv(handle, &byte, 1, 0), 0);
}

void wait_readable(SOCKET handle) {
    fd_set reading;
    FD_ZERO(&reading);
    FD_SET(handle, &reading);
    struct timeval patience = {PATIENCE_MS / 1000, 0};
    assert_int_equal(select(0, &reading, NULL, NULL, &patience), 1);
    assert_true(FD_ISSET(handle, &reading));
}

void reset(SOCKET handle) {
    LINGER abortive = {.l_onoff = 1, .l_linger = 0};
    assert_socket_succeeds(
        setsockopt(handle, SOL_SOCKET, SO_LINGER, (const char *)&abortive, sizeof abortive));
    close_socket(handle);
}

struct request *stuck_send(struct connection connection) {
    struct request *request = new_request();
    set_option(connection.ours, SOL_SOCKET, SO_SNDBUF, MIB / 4);
    assert_pends(start_send(connection.ours, request, pattern(STUCK_SIZE), STUCK_SIZE));
    return request;
}
