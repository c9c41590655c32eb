/* Registered I/O, which neither Wine nor MinGW's headers have. */
#include "harness.h"

static RIO_EXTENSION_FUNCTION_TABLE rio;

struct registered {
    SOCKET ours, peer;
    RIO_CQ completions;
    RIO_RQ requests;
    RIO_BUFFERID buffer;
    char *data;
};

static SOCKET registered_socket(int type) {
    SOCKET handle = keep_socket(WSASocketA(AF_INET, type, 0, NULL, 0, WSA_FLAG_REGISTERED_IO));
    struct sockaddr_in address = {.sin_family = AF_INET};
    GUID name = WSAID_MULTIPLE_RIO;
    DWORD bytes;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    assert_socket_succeeds(bind(handle, (struct sockaddr *)&address, sizeof address));
    assert_socket_succeeds(WSAIoctl(handle, SIO_GET_MULTIPLE_EXTENSION_FUNCTION_POINTER, &name,
                                    sizeof name, &rio, sizeof rio, &bytes, NULL, NULL));
    return handle;
}

/* Its limits are two receives and two sends, which fill its completion queue. */
static struct registered begin(int type, RIO_NOTIFICATION_COMPLETION *notification) {
    struct registered test = {.ours = registered_socket(type), .data = scratch(256)};
    if (type == SOCK_STREAM) {
        assert_socket_succeeds(listen(test.ours, 1));
        test.peer = connect_to(test.ours);
        test.ours = keep_socket(accept(test.ours, NULL, NULL));
    } else {
        test.peer = bound_socket(type);
    }
    test.completions = rio.RIOCreateCompletionQueue(4, notification);
    test.requests = rio.RIOCreateRequestQueue(test.ours, 2, 1, 2, 1, test.completions,
                                              test.completions, (void *)KEY);
    test.buffer = rio.RIORegisterBuffer(test.data, 256);
    assert_true(test.requests != RIO_INVALID_RQ && test.buffer != RIO_INVALID_BUFFERID);
    return test;
}

static void end(struct registered test) {
    rio.RIOCloseCompletionQueue(test.completions);
    rio.RIODeregisterBuffer(test.buffer);
}

static BOOL receive_at(struct registered test, ULONG offset, ULONG size, DWORD flags) {
    RIO_BUF part = {test.buffer, offset, size};
    return rio.RIOReceive(test.requests, &part, 1, flags, test.data + offset);
}

static void expect_result(struct registered test, ULONG offset, LONG status, ULONG bytes) {
    RIORESULT result = {0};
    ULONGLONG deadline = GetTickCount64() + PATIENCE_MS;
    while (rio.RIODequeueCompletion(test.completions, &result, 1) == 0 &&
           GetTickCount64() < deadline)
        Sleep(1);
    assert_int_equal(result.SocketContext, KEY);
    assert_int_equal(result.RequestContext, (uintptr_t)(test.data + offset));
    assert_int_equal(result.Status, status);
    assert_int_equal(result.BytesTransferred, bytes);
}

TEST(registered_transfers_complete_in_a_queue_that_is_polled) {
    struct registered test = begin(SOCK_STREAM, NULL);
    assert_succeeds(receive_at(test, 16, 6, RIO_MSG_WAITALL));
    send_text(test.peer, "ech");
    send_text(test.peer, "oed");
    expect_result(test, 16, 0, 6);
    RIO_BUF part = {test.buffer, 16, 6};
    assert_succeeds(rio.RIOSend(test.requests, &part, 1, RIO_MSG_DEFER, test.data));
    assert_succeeds(rio.RIOSend(test.requests, NULL, 0, RIO_MSG_COMMIT_ONLY, NULL));
    expect_result(test, 0, 0, 6);
    expect_text(test.peer, "echoed");
    assert_succeeds(receive_at(test, 8, 8, 0));
    close_socket(test.ours);
    expect_result(test, 8, WSAECONNABORTED, 0);
    assert_int_equal(rio.RIONotify(test.completions), WSAEINVAL);
    end(test);
}

TEST(a_completion_queue_notifies_a_port_once_for_each_request_to) {
    HANDLE port = new_port(0);
    struct request *request = new_request();
    struct registered test = begin(
        SOCK_STREAM, &(RIO_NOTIFICATION_COMPLETION){
                         RIO_IOCP_COMPLETION, .Iocp = {port, (void *)KEY, &request->overlapped}});
    assert_int_equal(rio.RIONotify(test.completions), 0);
    assert_int_equal(rio.RIONotify(test.completions), WSAEALREADY);
    assert_succeeds(receive_at(test, 0, 1, RIO_MSG_DONT_NOTIFY));
    assert_succeeds(receive_at(test, 1, 1, 0));
    send_text(test.peer, "a");
    assert_no_packet(port);
    send_text(test.peer, "b");
    assert_packet(port, request, 0, 0);
    assert_no_packet(port);
    assert_int_equal(rio.RIONotify(test.completions), 0);
    assert_packet(port, request, 0, 0);
    expect_result(test, 0, 0, 1);
    expect_result(test, 1, 0, 1);
    end(test);
}

TEST(registered_datagrams_carry_addresses_and_set_an_event) {
    HANDLE event = new_event();
    struct registered test = begin(
        SOCK_DGRAM, &(RIO_NOTIFICATION_COMPLETION){RIO_EVENT_COMPLETION, .Event = {event, TRUE}});
    RIO_BUF part = {test.buffer, 0, 4}, remote = {test.buffer, 64, sizeof(SOCKADDR_INET)};
    struct sockaddr_in address = address_of(test.ours);
    assert_succeeds(SetEvent(event));
    assert_succeeds(
        rio.RIOReceiveEx(test.requests, &part, 1, NULL, &remote, NULL, NULL, 0, test.data));
    assert_int_equal(rio.RIONotify(test.completions), 0);
    assert_unsignalled(event);
    assert_int_equal(sendto(test.peer, "pings", 5, 0, (struct sockaddr *)&address, sizeof address),
                     5);
    assert_signalled(event);
    expect_result(test, 0, WSAEMSGSIZE, 4);
    assert_succeeds(
        rio.RIOSendEx(test.requests, &part, 1, NULL, &remote, NULL, NULL, 0, test.data));
    expect_result(test, 0, 0, 4);
    expect_text(test.peer, "ping");
    end(test);
}

TEST(registered_queues_keep_to_their_limits) {
    struct registered test = begin(SOCK_STREAM, NULL);
    RIO_CQ queue = test.completions;
    SOCKET other = registered_socket(SOCK_DGRAM);
    assert_fails(rio.RIOCreateRequestQueue(other, 1, 1, 0, 1, queue, queue, NULL), WSAENOBUFS);
    assert_succeeds(receive_at(test, 0, 1, 0));
    assert_succeeds(receive_at(test, 1, 1, 0));
    assert_fails(receive_at(test, 2, 1, 0), WSAENOBUFS);
    assert_fails(rio.RIOResizeRequestQueue(test.requests, 1, 2), WSAETOOMANYREFS);
    assert_fails(rio.RIOResizeRequestQueue(test.requests, 3, 2), WSAENOBUFS);
    assert_succeeds(rio.RIOResizeRequestQueue(test.requests, 3, 1));
    assert_succeeds(receive_at(test, 2, 1, 0));
    assert_fails(rio.RIOResizeCompletionQueue(queue, 3), WSAETOOMANYREFS);
    close_socket(test.ours);
    assert_succeeds(rio.RIOCreateRequestQueue(other, 2, 1, 2, 1, queue, queue, NULL));
    end(test);
}

TEST(registered_calls_refuse_what_is_stale_or_out_of_bounds) {
    struct registered test = begin(SOCK_STREAM, NULL);
    RIO_CQ queue = test.completions;
    assert_fails(receive_at(test, 250, 7, 0), WSAEINVAL);
    assert_fails(receive_at(test, 2, MAXDWORD, 0), WSAEINVAL);
    assert_fails(rio.RIOCreateRequestQueue(test.peer, 0, 1, 0, 1, queue, queue, NULL),
                 WSAEOPNOTSUPP);
    assert_fails(rio.RIOCreateCompletionQueue(0, NULL), WSAEINVAL);
    end(test);
    assert_fails(receive_at(test, 0, 1, 0), WSAEINVAL);
    assert_int_equal(rio.RIODequeueCompletion(queue, &(RIORESULT){0}, 1), RIO_CORRUPT_CQ);
}
