/* The plain socket calls. */
#include "harness.h"

TEST(plain_calls_report_winsock_errors) {
    SOCKET handle = new_socket(SOCK_STREAM);
    struct sockaddr_in taken = address_of(new_listener());
    struct sockaddr_in deaf = address_of(bound_socket(SOCK_STREAM));
    int size = sizeof taken;
    char byte;
    assert_socket_fails(getsockname(handle, (struct sockaddr *)&taken, &size), WSAEINVAL);
    assert_socket_fails(bind(handle, (struct sockaddr *)&taken, sizeof taken), WSAEADDRINUSE);
    assert_socket_fails(bind(handle, (struct sockaddr *)&taken, 3), WSAEFAULT);
    assert_socket_fails(listen(handle, 1), WSAEINVAL);
    assert_socket_fails(recv(handle, &byte, 1, 0), WSAENOTCONN);
    assert_socket_fails(send(handle, "x", 1, 0), unconnected_send_error());
    assert_socket_fails(connect(handle, (struct sockaddr *)&deaf, sizeof deaf), WSAECONNREFUSED);
    assert_int_equal(WSAGetLastError(), WSAECONNREFUSED);
}

TEST(a_receive_timeout_is_in_milliseconds) {
    struct connection connection = unassociated_connection();
    char byte;
    set_option(connection.ours, SOL_SOCKET, SO_RCVTIMEO, 20);
    assert_int_equal(option_of(connection.ours, SOL_SOCKET, SO_RCVTIMEO), 20);
    assert_socket_fails(recv(connection.ours, &byte, 1, 0), WSAETIMEDOUT);
}

TEST(a_send_buffer_of_zero_does_not_cripple_a_socket) {
    struct connection connection = new_connection();
    struct request *request = new_request();
    set_option(connection.ours, SOL_SOCKET, SO_SNDBUF, 0);
    assert_starts(start_send(connection.ours, request, pattern(MIB), MIB));
    expect_bytes(connection.peer, pattern(MIB), MIB);
    assert_packet(connection.port, request, 0, MIB);
}

TEST(waiting_bytes_can_be_counted_and_peeked_at) {
    struct connection connection = unassociated_connection();
    char data[8] = "";
    u_long waiting = 0;
    send_text(connection.peer, "peek");
    assert_int_equal(recv(connection.ours, data, 7, MSG_PEEK), 4);
    assert_socket_succeeds(ioctlsocket(connection.ours, FIONREAD, &waiting));
    assert_int_equal(waiting, 4);
    expect_text(connection.ours, data);
}

TEST(calls_with_no_overlapped_block_and_queue_nothing) {
    struct connection connection = new_connection();
    char data[8] = "";
    DWORD bytes = 0, flags = 0;
    WSABUF out = {5, "plain"}, in = {7, data};
    assert_socket_succeeds(WSASend(connection.ours, &out, 1, &bytes, 0, NULL, NULL));
    assert_int_equal(bytes, 5);
    expect_text(connection.peer, "plain");
    send_text(connection.peer, "back");
    assert_socket_succeeds(WSARecv(connection.ours, &in, 1, &bytes, &flags, NULL, NULL));
    assert_int_equal(bytes, 4);
    assert_string_equal(data, "back");
    assert_no_packet(connection.port);
}

static DWORD WINAPI accept_blocking(void *listener) {
    return ERROR_OF(WSAAccept((SOCKET)listener, NULL, NULL, NULL, 0) != INVALID_SOCKET);
}

TEST(closing_a_listener_ends_a_blocked_accept) {
    SOCKET listener = new_listener();
    HANDLE thread = start_thread(accept_blocking, (void *)listener);
    assert_int_equal(WaitForSingleObject(thread, 3 * MOMENT_MS), WAIT_TIMEOUT);
    close_socket(listener);
    DWORD error = join(thread);
    DWORD interrupted = wine_differs("it gives ERROR_OPERATION_ABORTED") ? 995 : WSAEINTR;
    assert_true(error == interrupted || error == WSAENOTSOCK /* It had not begun. */);
}

static LONG next_events(SOCKET handle, WSAEVENT event) {
    WSANETWORKEVENTS events;
    assert_signalled(event);
    assert_socket_succeeds(WSAEnumNetworkEvents(handle, event, &events));
    assert_unsignalled(event);
    return events.lNetworkEvents;
}

TEST(an_event_tells_of_connections_data_and_the_end) {
    SOCKET listener = new_listener();
    WSAEVENT accepts = keep(WSACreateEvent()), reads = keep(WSACreateEvent());
    assert_socket_succeeds(WSAEventSelect(listener, accepts, FD_ACCEPT));
    assert_fails(accept(listener, NULL, NULL) != INVALID_SOCKET, WSAEWOULDBLOCK);
    assert_unsignalled(accepts);
    SOCKET client = connect_to(listener);
    assert_int_equal(next_events(listener, accepts), FD_ACCEPT);
    SOCKET served = keep_socket(accept(listener, NULL, NULL));
    assert_socket_succeeds(WSAEventSelect(served, reads, FD_READ | FD_CLOSE));
    for (int round = 0; round < 2; round++) {
        send_text(client, "news");
        assert_int_equal(next_events(served, reads), FD_READ);
        expect_text(served, "news");
    }
    close_socket(client);
    assert_true(next_events(served, reads) & FD_CLOSE);
}

TEST(a_numeric_address_resolves_and_a_word_does_not) {
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM}, *found = NULL;
    assert_int_equal(getaddrinfo("word", "80", &hints, &found), WSAHOST_NOT_FOUND);
    assert_int_equal(getaddrinfo("127.0.0.1", "5001", &hints, &found), 0);
    char host[32], service[8];
    assert_int_equal(getnameinfo(found->ai_addr, (int)found->ai_addrlen, host, sizeof host, service,
                                 sizeof service, NI_NUMERICHOST | NI_NUMERICSERV),
                     0);
    freeaddrinfo(found);
    assert_string_equal(host, "127.0.0.1");
    assert_string_equal(service, "5001");
}
