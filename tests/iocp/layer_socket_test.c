/* What the layer's sockets promise beyond Windows, or where Wine cannot show it. */
#include "harness.h"

#include <sys/resource.h>

TEST(an_overlapped_is_updated_before_its_packet_is_taken) {
    struct connection connection = new_connection();
    struct request *request = new_request();
    assert_pends(start_receive(connection.ours, request, 8));
    send_text(connection.peer, "data");
    assert_signalled((HANDLE)connection.ours);
    assert_true(HasOverlappedIoCompleted(&request->overlapped));
    assert_int_equal(request->overlapped.InternalHigh, 4);
    assert_string_equal(request->data, "data");
    assert_packet(connection.port, request, 0, 4);
}

TEST(an_accept_with_too_little_room_leaves_the_connection_waiting) {
    SOCKET listener = new_listener();
    struct request *request = new_request();
    request->overlapped.hEvent = new_event();
    SOCKET client = connect_to(listener);
    assert_pends(ERROR_OF(AcceptEx(listener, new_socket(SOCK_STREAM), request->data, 0, 3, 32,
                                   &request->bytes, &request->overlapped)));
    assert_signalled(request->overlapped.hEvent);
    assert_int_equal(socket_result(listener, request), WSAEFAULT);
    wait_readable(listener);
    send_text(keep_socket(accept(listener, NULL, NULL)), "kept");
    expect_text(client, "kept");
}

TEST(starting_winsock_raises_the_limit_on_descriptors) {
    struct rlimit limit;
    WSADATA data;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
    limit.rlim_cur = 256;
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
    assert_socket_succeeds(WSACleanup());
    assert_int_equal(WSAStartup(MAKEWORD(2, 2), &data), 0);
    for (int i = 0; i < 300; i++)
        new_socket(SOCK_STREAM);
}

TEST(the_debug_option_reads_back) {
    SOCKET handle = new_socket(SOCK_DGRAM);
    assert_int_equal(option_of(handle, SOL_SOCKET, SO_DEBUG), 0);
    set_option(handle, SOL_SOCKET, SO_DEBUG, TRUE);
    assert_int_equal(option_of(handle, SOL_SOCKET, SO_DEBUG), TRUE);
}
