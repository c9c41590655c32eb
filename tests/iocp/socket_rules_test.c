/* Small rules of sockets that programs rely on without knowing it. */
#include "harness.h"

static volatile LONG calls;

static void CALLBACK count_call(ULONG_PTR unused) {
    InterlockedIncrement(&calls);
}

static DWORD WINAPI send_once_called(void *handle) {
    return !sleep_until(&calls, 1) || send((SOCKET)handle, "x", 1, 0) != 1;
}

TEST(a_blocking_receive_runs_queued_calls) {
    struct connection connection = unassociated_connection();
    calls = 0;
    assert_succeeds(QueueUserAPC(count_call, GetCurrentThread(), 0));
    HANDLE sender = start_thread(send_once_called, (void *)connection.ours);
    expect_text(connection.peer, "x");
    assert_int_equal(join(sender), 0);
}

TEST(select_runs_queued_calls) {
    struct connection connection = unassociated_connection();
    calls = 0;
    assert_succeeds(QueueUserAPC(count_call, GetCurrentThread(), 0));
    HANDLE sender = start_thread(send_once_called, (void *)connection.ours);
    wait_readable(connection.peer);
    assert_int_equal(join(sender), 0);
}

static DWORD WINAPI close_once_called(void *handle) {
    return !sleep_until(&calls, 1) || closesocket((SOCKET)handle) != 0;
}

TEST(closing_a_socket_ends_a_select_on_it) {
    SOCKET handle = socket(AF_INET, SOCK_DGRAM, 0);
    calls = 0;
    assert_succeeds(QueueUserAPC(count_call, GetCurrentThread(), 0));
    HANDLE closer = start_thread(close_once_called, (void *)handle);
    fd_set reading;
    FD_ZERO(&reading);
    FD_SET(handle, &reading);
    assert_int_equal(select(0, &reading, NULL, NULL, &(struct timeval){PATIENCE_MS / 1000, 0}), 1);
    assert_int_equal(join(closer), 0);
}

TEST(a_socket_is_signalled_when_an_operation_without_an_event_ends) {
    struct connection connection = unassociated_connection();
    struct request *request = new_request();
    assert_pends(start_receive(connection.ours, request, 8));
    assert_unsignalled((HANDLE)connection.ours);
    send_text(connection.peer, "x");
    assert_signalled((HANDLE)connection.ours);
    assert_int_equal(socket_result(connection.ours, request), 0);
}

TEST(a_reset_that_a_receive_reported_is_not_a_pending_error) {
    struct connection connection = unassociated_connection();
    char byte;
    reset(connection.peer);
    if (wine_differs("a receive after a reset looks like the end of the stream"))
        return;
    assert_socket_fails(recv(connection.ours, &byte, 1, 0), WSAECONNRESET);
    assert_int_equal(option_of(connection.ours, SOL_SOCKET, SO_ERROR), 0);
}

TEST(a_datagram_socket_can_be_disconnected_and_keeps_its_port) {
    struct connection connection = new_datagram_connection();
    struct sockaddr_in none = {0}, before = address_of(connection.peer);
    assert_socket_succeeds(connect(connection.peer, (struct sockaddr *)&none, sizeof none));
    if (wine_differs("it stays connected, or loses its port"))
        return;
    assert_socket_fails(send(connection.peer, "x", 1, 0), WSAENOTCONN);
    assert_int_equal(address_of(connection.peer).sin_port, before.sin_port);
}

TEST(a_receive_needs_a_buffer) {
    struct connection connection = new_connection();
    struct request *request = new_request();
    WSABUF buffer = {1, request->data};
    if (!wine_differs("it waits"))
        assert_socket_fails(
            WSARecv(connection.ours, &buffer, 0, NULL, &request->flags, &request->overlapped, NULL),
            WSAEINVAL);
}

static int first_family(int flags) {
    struct addrinfo hints = {.ai_flags = flags, .ai_socktype = SOCK_STREAM}, *found;
    assert_int_equal(getaddrinfo(NULL, "0", &hints, &found), 0);
    int family = found->ai_family;
    freeaddrinfo(found);
    return family;
}

TEST(passive_and_active_lookups_list_the_families_in_one_order) {
    if (!wine_differs("it has the C library's order"))
        assert_int_equal(first_family(AI_PASSIVE), first_family(0));
}

TEST(a_transfer_that_succeeds_clears_the_last_error) {
    struct connection connection = unassociated_connection();
    WSASetLastError(WSA_IO_PENDING);
    assert_int_equal(send(connection.ours, "x", 1, 0), 1);
    assert_int_equal(WSAGetLastError(), 0);
}

TEST(a_peer_still_has_its_name_after_a_reset) {
    struct connection connection = unassociated_connection();
    struct sockaddr_in expected = address_of(connection.peer), found;
    int size = sizeof found;
    char byte;
    reset(connection.peer);
    if (wine_differs("a receive after a reset looks like the end of the stream"))
        return;
    assert_socket_fails(recv(connection.ours, &byte, 1, 0), WSAECONNRESET);
    assert_socket_succeeds(getpeername(connection.ours, (struct sockaddr *)&found, &size));
    assert_int_equal(found.sin_port, expected.sin_port);
}

TEST(select_takes_one_set_for_two_purposes) {
    struct connection connection = unassociated_connection();
    fd_set both;
    FD_ZERO(&both);
    FD_SET(connection.ours, &both);
    FD_SET(connection.peer, &both);
    send_text(connection.ours, "x");
    assert_int_equal(select(0, &both, NULL, &both, &(struct timeval){PATIENCE_MS / 1000, 0}), 1);
    assert_int_equal(both.fd_count, 1);
    assert_true(FD_ISSET(connection.peer, &both));
}

TEST(a_socket_that_is_not_overlapped_still_fills_in_an_overlapped) {
    SOCKET listener = new_listener();
    SOCKET plain = keep_socket(WSASocketA(AF_INET, SOCK_STREAM, 0, NULL, 0, 0));
    struct sockaddr_in address = address_of(listener);
    struct request *request = new_request();
    assert_socket_succeeds(connect(plain, (struct sockaddr *)&address, sizeof address));
    send_text(keep_socket(accept(listener, NULL, NULL)), "data");
    assert_int_equal(start_receive(plain, request, 8), 0);
    assert_int_equal(request->overlapped.InternalHigh, 4);
}
