/* What starting an overlapped operation returns, and how its completion is told. */
#include "harness.h"

TEST(a_pending_operation_says_so_everywhere) {
    struct connection connection = new_connection();
    struct request *request = new_request();
    request->bytes = 12345;
    assert_int_equal(start_receive(connection.ours, request, 8), 997);
    assert_int_equal(WSAGetLastError(), WSA_IO_PENDING);
    assert_int_equal(request->bytes, 12345);
    assert_int_equal(request->overlapped.Internal, INTERNAL_PENDING);
    assert_false(HasOverlappedIoCompleted(&request->overlapped));
    assert_int_equal(socket_result(connection.ours, request), 996);
    assert_no_packet(connection.port);

    send_text(connection.peer, "done");
    assert_packet(connection.port, request, 0, 4);
    assert_int_equal(request->overlapped.Internal, 0);
    assert_int_equal(request->overlapped.InternalHigh, 4);
    assert_int_equal(socket_result(connection.ours, request), 0);
    assert_int_equal(request->bytes, 4);
}

TEST(an_immediate_success_queues_a_packet_too) {
    struct connection connection = new_connection();
    struct request *receiving = new_request(), *sending = new_request();
    send_text(connection.peer, "ready");
    wait_readable(connection.ours);
    assert_int_equal(start_receive(connection.ours, receiving, 8), 0);
    assert_int_equal(receiving->bytes, 5);
    assert_string_equal(receiving->data, "ready");
    assert_packet(connection.port, receiving, 0, 5);
    assert_int_equal(start_send(connection.ours, sending, "go", 2), 0);
    assert_int_equal(sending->bytes, 2);
    assert_packet(connection.port, sending, 0, 2);
    assert_no_packet(connection.port);
}

TEST(an_immediate_failure_queues_nothing) {
    HANDLE port = new_port(0);
    SOCKET unconnected = new_socket(SOCK_STREAM);
    associate(port, unconnected, KEY);
    assert_int_equal(start_receive(unconnected, new_request(), 8), WSAENOTCONN);
    assert_int_equal(start_send(unconnected, new_request(), "x", 1), unconnected_send_error());
    assert_no_packet(port);
}

TEST(a_datagram_that_is_truncated_at_once_fails_and_queues_a_packet) {
    struct connection connection = new_datagram_connection();
    struct request *request = new_request();
    send_text(connection.peer, "too long");
    wait_readable(connection.ours);
    assert_int_equal(start_receive(connection.ours, request, 3), 10040);
    assert_packet(connection.port, request, ERROR_MORE_DATA, 3);
}

TEST(skipping_the_port_on_success_affects_only_immediate_success) {
    struct connection connection = new_connection();
    HANDLE handle = (HANDLE)connection.ours;
    struct request *request = new_request();
    assert_succeeds(
        SetFileCompletionNotificationModes(handle, FILE_SKIP_COMPLETION_PORT_ON_SUCCESS));
    send_text(connection.peer, "now");
    wait_readable(connection.ours);
    assert_int_equal(start_receive(connection.ours, request, 8), 0);
    assert_int_equal(request->bytes, 3);
    assert_int_equal(request->overlapped.Internal, 0);
    assert_int_equal(request->overlapped.InternalHigh, 3);
    assert_no_packet(connection.port);

    assert_pends(start_receive(connection.ours, request, 8));
    send_text(connection.peer, "later");
    assert_packet(connection.port, request, 0, 5);
    assert_pends(start_receive(connection.ours, request, 8));
    assert_succeeds(CancelIoEx(handle, NULL));
    assert_packet(connection.port, request, ERROR_OPERATION_ABORTED, 0);
}

TEST(skipping_the_port_on_success_cannot_be_undone) {
    struct connection connection = new_connection();
    HANDLE handle = (HANDLE)connection.ours;
    assert_succeeds(
        SetFileCompletionNotificationModes(handle, FILE_SKIP_COMPLETION_PORT_ON_SUCCESS));
    assert_succeeds(SetFileCompletionNotificationModes(handle, 0));
    assert_int_equal(start_send(connection.ours, new_request(), "x", 1), 0);
    assert_no_packet(connection.port);
}

TEST(the_event_is_reset_at_issue_and_set_at_completion) {
    struct connection connection = new_connection();
    struct request *request = new_request();
    request->overlapped.hEvent = keep(CreateEventA(NULL, TRUE, TRUE, NULL));
    assert_pends(start_receive(connection.ours, request, 8));
    assert_unsignalled(event_of(request));
    send_text(connection.peer, "set");
    assert_signalled(event_of(request));
    assert_string_equal(request->data, "set");
    assert_packet(connection.port, request, 0, 3);
}

TEST(the_low_bit_of_the_event_keeps_the_packet_away) {
    struct connection connection = new_connection();
    struct request *receiving = new_unqueued_request(), *sending = new_unqueued_request();
    assert_pends(start_receive(connection.ours, receiving, 8));
    send_text(connection.peer, "quiet");
    assert_signalled(event_of(receiving));
    assert_int_equal(socket_result(connection.ours, receiving), 0);
    assert_int_equal(receiving->bytes, 5);
    assert_starts(start_send(connection.ours, sending, "x", 1));
    assert_signalled(event_of(sending));
    assert_no_packet(connection.port);
}

static DWORD WINAPI send_after_a_moment(void *peer) {
    Sleep(MOMENT_MS);
    return SOCKET_ERROR_OF(send((SOCKET)peer, "awaited", 7, 0));
}

TEST(the_result_can_be_waited_for_with_no_port) {
    struct connection connection = unassociated_connection();
    struct request *request = new_request();
    request->overlapped.hEvent = new_event();
    assert_pends(start_receive(connection.ours, request, 8));
    HANDLE sender = start_thread(send_after_a_moment, (void *)connection.peer);
    assert_succeeds(WSAGetOverlappedResult(connection.ours, &request->overlapped, &request->bytes,
                                           TRUE, &request->flags));
    assert_int_equal(request->bytes, 7);
    assert_int_equal(join(sender), 0);
}

TEST(the_array_of_buffers_is_captured_during_the_call) {
    struct connection connection = new_connection();
    struct request *request = new_request();
    WSABUF *buffers = scratch(40 * sizeof *buffers);
    for (size_t i = 0; i < 40; i++)
        buffers[i] = (WSABUF){i % 2 ? 1 : 0, request->data + 20 - (i + 1) / 2};
    assert_pends(SOCKET_ERROR_OF(
        WSARecv(connection.ours, buffers, 40, NULL, &request->flags, &request->overlapped, NULL)));
    memset(buffers, 0xFF, 40 * sizeof *buffers);
    send_text(connection.peer, "abcdefghijklmnopqrst");
    assert_packet(connection.port, request, 0, 20);
    assert_string_equal(request->data, "tsrqponmlkjihgfedcba");

    struct request *ahead = stuck_send(connection);
    buffers[0] = (WSABUF){3, "one"};
    buffers[1] = (WSABUF){4, " two"};
    assert_pends(
        SOCKET_ERROR_OF(WSASend(connection.ours, buffers, 2, NULL, 0, &request->overlapped, NULL)));
    memset(buffers, 0xFF, 2 * sizeof *buffers);
    expect_bytes(connection.peer, pattern(STUCK_SIZE), STUCK_SIZE);
    expect_text(connection.peer, "one two");
    assert_packet(connection.port, ahead, 0, STUCK_SIZE);
    assert_packet(connection.port, request, 0, 7);
}

static void CALLBACK note_result(DWORD error, DWORD bytes, WSAOVERLAPPED *overlapped, DWORD flags) {
    struct request *request = CONTAINING_RECORD(overlapped, struct request, overlapped);
    request->bytes = error ? MAXDWORD : bytes;
}

static DWORD receive_with_routine(SOCKET handle, struct request *request) {
    WSABUF buffer = {8, request->data};
    return SOCKET_ERROR_OF(
        WSARecv(handle, &buffer, 1, NULL, &request->flags, &request->overlapped, note_result));
}

TEST(a_completion_routine_is_refused_on_an_associated_socket) {
    struct connection connection = new_connection();
    assert_int_equal(receive_with_routine(connection.ours, new_request()), 10022);
    assert_no_packet(connection.port);
}

TEST(a_completion_routine_runs_in_an_alertable_wait) {
    struct connection connection = unassociated_connection();
    struct request *request = new_request();
    assert_pends(receive_with_routine(connection.ours, request));
    send_text(connection.peer, "call");
    Sleep(MOMENT_MS);
    assert_int_equal(request->bytes, 0);
    assert_int_equal(SleepEx(PATIENCE_MS, TRUE), WAIT_IO_COMPLETION);
    assert_int_equal(request->bytes, 4);
}

struct errand {
    SOCKET handle;
    struct request *request;
};

static DWORD WINAPI receive_and_exit(void *argument) {
    struct errand *errand = argument;
    return start_receive(errand->handle, errand->request, 8);
}

static void receive_on_passing_thread(SOCKET handle, struct request *request) {
    struct errand *errand = NEW(struct errand);
    *errand = (struct errand){handle, request};
    assert_pends(join(start_thread(receive_and_exit, errand)));
}

TEST(an_operation_bound_for_a_port_survives_its_thread) {
    struct connection connection = new_connection();
    struct request *request = new_request();
    receive_on_passing_thread(connection.ours, request);
    assert_no_packet(connection.port);
    send_text(connection.peer, "orphan");
    assert_packet(connection.port, request, 0, 6);
}

TEST(an_operation_with_an_event_is_cancelled_when_its_thread_exits) {
    struct connection connection = new_connection();
    struct request *request = new_request();
    request->overlapped.hEvent = new_event();
    receive_on_passing_thread(connection.ours, request);
    assert_signalled(event_of(request));
    assert_packet(connection.port, request, ERROR_OPERATION_ABORTED, 0);
}

TEST(cancelling_without_naming_an_operation_covers_only_the_callers) {
    struct connection connection = new_connection();
    struct request *theirs = new_request(), *mine = new_request();
    receive_on_passing_thread(connection.ours, theirs);
    assert_pends(start_receive(connection.ours, mine, 8));
    assert_succeeds(CancelIo((HANDLE)connection.ours));
    assert_packet(connection.port, mine, ERROR_OPERATION_ABORTED, 0);
    send_text(connection.peer, "theirs");
    assert_packet(connection.port, theirs, 0, 6);
}

TEST(an_overlapped_call_pends_on_a_nonblocking_socket) {
    struct connection connection = new_connection();
    struct request *request = new_request();
    u_long on = 1;
    assert_socket_succeeds(ioctlsocket(connection.ours, FIONBIO, &on));
    assert_socket_fails(recv(connection.ours, request->data, 8, 0), WSAEWOULDBLOCK);
    assert_pends(start_receive(connection.ours, request, 8));
    send_text(connection.peer, "pends");
    assert_packet(connection.port, request, 0, 5);
}

TEST(the_file_calls_work_on_sockets) {
    struct connection connection = new_connection();
    HANDLE handle = (HANDLE)connection.ours;
    struct request *request = new_request();
    assert_pends(ERROR_OF(ReadFile(handle, request->data, 8, NULL, &request->overlapped)));
    send_text(connection.peer, "read");
    assert_packet(connection.port, request, 0, 4);
    assert_starts(ERROR_OF(WriteFile(handle, request->data, 4, NULL, &request->overlapped)));
    assert_packet(connection.port, request, 0, 4);
    expect_text(connection.peer, "read");
}
