/* Overlapped transfers on TCP and UDP, and how they end. */
#include "harness.h"

TEST(receives_fill_in_the_order_of_the_calls) {
    struct connection connection = new_connection();
    struct request *requests[8];
    for (size_t i = 0; i < 8; i++)
        assert_pends(start_receive(connection.ours, requests[i] = new_request(), 2));
    const char *text = "aAbBcCdDeEfFgGhH";
    send_text(connection.peer, text);
    for (size_t i = 0; i < 8; i++)
        assert_int_equal(take(connection.port, PATIENCE_MS).bytes, 2);
    for (size_t i = 0; i < 8; i++)
        assert_memory_equal(requests[i]->data, text + 2 * i, 2);
}

TEST(a_new_receive_does_not_overtake_a_pending_one) {
    struct connection connection = new_connection();
    for (int round = 0; round < 50; round++) {
        struct request *first = new_request(), *second = new_request();
        assert_pends(start_receive(connection.ours, first, 1));
        send_text(connection.peer, "12");
        assert_starts(start_receive(connection.ours, second, 1));
        assert_int_equal(take(connection.port, PATIENCE_MS).bytes, 1);
        assert_int_equal(take(connection.port, PATIENCE_MS).bytes, 1);
        assert_string_equal(first->data, "1");
        assert_string_equal(second->data, "2");
    }
}

TEST(large_sends_complete_in_full_and_in_order) {
    struct connection connection = new_connection();
    const char *data = pattern(2 * (size_t)STUCK_SIZE);
    struct request *first = stuck_send(connection), *second = new_request();
    assert_pends(start_send(connection.ours, second, data + STUCK_SIZE, STUCK_SIZE));
    expect_bytes(connection.peer, data, 2 * (size_t)STUCK_SIZE);
    assert_packet(connection.port, first, 0, STUCK_SIZE);
    assert_packet(connection.port, second, 0, STUCK_SIZE);
}

TEST(a_failed_send_reports_the_part_that_went) {
    struct connection connection = new_connection();
    struct request *request = stuck_send(connection);
    expect_bytes(connection.peer, pattern(MIB), MIB);
    reset(connection.peer);
    struct packet packet = take(connection.port, PATIENCE_MS);
    assert_ptr_equal(packet.overlapped, &request->overlapped);
    assert_int_equal(packet.error, ERROR_NETNAME_DELETED);
    assert_in_range(packet.bytes, MIB, STUCK_SIZE - 1);
}

TEST(a_receive_completes_with_whatever_is_there) {
    struct connection connection = new_connection();
    struct request *request = new_request();
    assert_pends(start_receive(connection.ours, request, sizeof request->data));
    send_text(connection.peer, "few");
    assert_packet(connection.port, request, 0, 3);
}

TEST(a_receive_can_wait_for_all_of_its_bytes) {
    if (wine_differs("it ignores MSG_WAITALL"))
        return;
    struct connection connection = new_connection();
    struct request *request = new_request();
    send_text(connection.peer, "ab");
    wait_readable(connection.ours);
    request->flags = MSG_WAITALL;
    assert_pends(start_receive(connection.ours, request, 6));
    send_text(connection.peer, "cd");
    assert_no_packet(connection.port);
    send_text(connection.peer, "efgh");
    assert_packet(connection.port, request, 0, 6);
    assert_string_equal(request->data, "abcdef");

    request->flags = MSG_WAITALL;
    assert_starts(start_receive(connection.ours, request, 6));
    close_socket(connection.peer);
    assert_packet(connection.port, request, 0, 2);
}

TEST(an_empty_receive_waits_for_data_and_consumes_none) {
    struct connection connection = new_connection();
    struct request *request = new_request();
    assert_pends(start_receive(connection.ours, request, 0));
    assert_no_packet(connection.port);
    send_text(connection.peer, "kept");
    assert_packet(connection.port, request, 0, 0);
    assert_starts(start_receive(connection.ours, request, 0));
    assert_packet(connection.port, request, 0, 0);
    expect_text(connection.ours, "kept");
}

TEST(an_empty_send_completes) {
    struct connection connection = new_connection();
    struct request *request = new_request();
    assert_starts(start_send(connection.ours, request, "", 0));
    assert_packet(connection.port, request, 0, 0);
    send_text(connection.ours, "next");
    expect_text(connection.peer, "next");
}

TEST(the_end_of_a_stream_is_success_with_no_bytes_every_time) {
    struct connection connection = new_connection();
    struct request *request = new_request();
    assert_pends(start_receive(connection.ours, request, 8));
    assert_socket_succeeds(shutdown(connection.peer, SD_SEND));
    assert_packet(connection.port, request, 0, 0);
    for (int i = 0; i < 3; i++) {
        assert_starts(start_receive(connection.ours, request, 8));
        assert_packet(connection.port, request, 0, 0);
    }
    send_text(connection.ours, "half open");
    expect_text(connection.peer, "half open");
}

TEST(a_reset_fails_every_pending_operation) {
    struct connection connection = new_connection();
    struct request *requests[] = {new_request(), new_request(), new_request(),
                                  stuck_send(connection), new_request()};
    assert_pends(start_receive(connection.ours, requests[0], 8));
    assert_pends(start_receive(connection.ours, requests[1], 0));
    assert_pends(start_receive(connection.ours, requests[2], 8));
    assert_pends(start_send(connection.ours, requests[4], "x", 1));
    reset(connection.peer);
    for (size_t i = 0; i < ARRAYSIZE(requests); i++)
        assert_int_equal(take(connection.port, PATIENCE_MS).error, 64);
    for (size_t i = 0; i < ARRAYSIZE(requests); i++) {
        assert_int_equal((DWORD)requests[i]->overlapped.Internal, INTERNAL_CONNECTION_RESET);
        assert_int_equal(socket_result(connection.ours, requests[i]), 10054);
    }
    assert_no_packet(connection.port);
}

TEST(calls_after_a_reset_keep_failing_at_once) {
    struct connection connection = new_connection();
    struct request *request = new_request();
    assert_pends(start_receive(connection.ours, request, 8));
    reset(connection.peer);
    assert_packet(connection.port, request, ERROR_NETNAME_DELETED, 0);
    for (int i = 0; i < 2; i++)
        assert_int_equal(start_send(connection.ours, request, "x", 1), 10054);
    assert_socket_fails(send(connection.ours, "x", 1, 0), 10054);
    if (!wine_differs("a receive after a reset looks like the end of the stream")) {
        for (int i = 0; i < 2; i++)
            assert_int_equal(start_receive(connection.ours, request, 8), 10054);
        assert_socket_fails(recv(connection.ours, request->data, 8, 0), 10054);
    }
    assert_no_packet(connection.port);
}

TEST(closing_a_socket_aborts_its_pending_receive) {
    struct connection connection = new_connection();
    struct request *request = new_request();
    assert_pends(start_receive(connection.ours, request, 8));
    close_socket(connection.ours);
    DWORD error = wine_differs("closing gives ERROR_HANDLES_CLOSED") ? 676 : 1236;
    assert_packet(connection.port, request, error, 0);
    assert_no_packet(connection.port);
    char byte;
    DWORD seen = SOCKET_ERROR_OF(recv(connection.peer, &byte, 1, 0));
    assert_true(seen == 0 || seen == WSAECONNRESET);
}

TEST(what_was_sent_before_a_close_still_arrives) {
    struct connection connection = new_connection();
    struct request *request = new_request();
    assert_starts(start_send(connection.ours, request, "farewell", 8));
    assert_packet(connection.port, request, 0, 8);
    close_socket(connection.ours);
    expect_text(connection.peer, "farewell");
    expect_end(connection.peer);
}

TEST(cancelling_one_operation_leaves_the_others_and_the_socket) {
    struct connection connection = new_connection();
    struct request *first = new_request(), *second = new_request(), *third = new_request();
    assert_pends(start_receive(connection.ours, first, 1));
    assert_pends(start_receive(connection.ours, second, 1));
    assert_pends(start_receive(connection.ours, third, 1));
    assert_succeeds(CancelIoEx((HANDLE)connection.ours, &second->overlapped));
    assert_packet(connection.port, second, 995, 0);
    assert_int_equal(socket_result(connection.ours, second), WSA_OPERATION_ABORTED);
    assert_succeeds(CancelIoEx((HANDLE)connection.ours, &first->overlapped));
    assert_packet(connection.port, first, 995, 0);
    send_text(connection.peer, "3");
    assert_packet(connection.port, third, 0, 1);
}

TEST(cancelling_everything_ends_receives_and_sends) {
    struct connection connection = new_connection();
    stuck_send(connection);
    assert_pends(start_receive(connection.ours, new_request(), 8));
    assert_pends(start_receive(connection.ours, new_request(), 8));
    assert_succeeds(CancelIoEx((HANDLE)connection.ours, NULL));
    for (int i = 0; i < 3; i++)
        assert_int_equal(take(connection.port, PATIENCE_MS).error, 995);
    assert_no_packet(connection.port);
}

TEST(cancelling_what_is_not_pending_finds_nothing) {
    struct connection connection = new_connection();
    HANDLE handle = (HANDLE)connection.ours;
    struct request *request = new_request();
    assert_fails(CancelIoEx(handle, &request->overlapped), 1168);
    assert_int_equal(start_send(connection.ours, request, "x", 1), 0);
    assert_fails(CancelIoEx(handle, &request->overlapped), 1168);
    assert_packet(connection.port, request, 0, 1);
    if (!wine_differs("cancelling everything succeeds with nothing pending"))
        assert_fails(CancelIoEx(handle, NULL), 1168);
}

TEST(a_cancel_that_races_with_data_loses_none) {
    struct connection connection = new_connection();
    struct request *request = new_request();
    for (int round = 0; round < 200; round++) {
        char sent[] = {(char)('a' + round % 26), 0};
        assert_pends(start_receive(connection.ours, request, 1));
        send_text(connection.peer, sent);
        CancelIoEx((HANDLE)connection.ours, &request->overlapped);
        struct packet packet = take(connection.port, PATIENCE_MS);
        if (packet.error == ERROR_OPERATION_ABORTED) {
            assert_int_equal(packet.bytes, 0);
            expect_text(connection.ours, sent);
        } else {
            assert_int_equal(packet.error, 0);
            assert_string_equal(request->data, sent);
        }
    }
    assert_no_packet(connection.port);
}

TEST(a_send_after_ones_own_shutdown_is_refused) {
    struct connection connection = new_connection();
    struct request *request = new_request();
    assert_socket_succeeds(shutdown(connection.ours, SD_SEND));
    assert_int_equal(start_send(connection.ours, request, "x", 1), 10058);
    expect_end(connection.peer);
    assert_pends(start_receive(connection.ours, request, 8));
    send_text(connection.peer, "in");
    assert_packet(connection.port, request, 0, 2);
}

TEST(ones_own_shutdown_leaves_a_pending_receive_pending) {
    struct connection connection = new_connection();
    assert_pends(start_receive(connection.ours, new_request(), 8));
    assert_socket_succeeds(shutdown(connection.ours, SD_BOTH));
    expect_end(connection.peer);
    assert_no_packet(connection.port);
}

TEST(an_oversized_datagram_fills_the_buffer_and_loses_the_rest) {
    struct connection connection = new_datagram_connection();
    struct request *request = new_request();
    assert_pends(start_receive(connection.ours, request, 4));
    send_text(connection.peer, "overlong");
    assert_packet(connection.port, request, 234, 4);
    assert_string_equal(request->data, "over");
    assert_int_equal(socket_result(connection.ours, request), 10040);
    assert_pends(start_receive(connection.ours, request, 4));
    send_text(connection.peer, "fits");
    assert_packet(connection.port, request, 0, 4);
    assert_string_equal(request->data, "fits");
}

TEST(an_empty_datagram_is_received) {
    struct connection connection = new_datagram_connection();
    struct request *request = new_request();
    assert_pends(start_receive(connection.ours, request, 4));
    send_text(connection.peer, "");
    assert_packet(connection.port, request, 0, 0);
}

TEST(a_datagram_names_its_sender_who_can_be_answered) {
    struct connection connection = new_datagram_connection();
    struct request *request = new_request();
    struct sockaddr *from = scratch(sizeof(SOCKADDR_STORAGE));
    int *size = NEW(int);
    *size = sizeof(SOCKADDR_STORAGE);
    WSABUF buffer = {4, request->data};
    assert_pends(SOCKET_ERROR_OF(WSARecvFrom(connection.ours, &buffer, 1, NULL, &request->flags,
                                             from, size, &request->overlapped, NULL)));
    send_text(connection.peer, "ping");
    assert_packet(connection.port, request, 0, 4);
    struct sockaddr_in sender = address_of(connection.peer);
    assert_int_equal(*size, sizeof sender);
    assert_memory_equal(from, &sender, sizeof sender);
    assert_starts(SOCKET_ERROR_OF(
        WSASendTo(connection.ours, &buffer, 1, NULL, 0, from, *size, &request->overlapped, NULL)));
    assert_packet(connection.port, request, 0, 4);
    expect_text(connection.peer, "ping");
}
