/* ConnectEx, DisconnectEx and TransmitFile. */
#include "harness.h"

static DWORD start_connect(SOCKET handle, SOCKET target, struct request *request, char *text) {
    LPFN_CONNECTEX connect_ex = NULL;
    LOAD_EXTENSION(handle, WSAID_CONNECTEX, connect_ex);
    struct sockaddr_in address = address_of(target);
    return ERROR_OF(connect_ex(handle, (struct sockaddr *)&address, sizeof address, text,
                               text ? (DWORD)strlen(text) : 0, &request->bytes,
                               &request->overlapped));
}

static struct connection unconnected(void) {
    struct connection connection = {new_port(0), bound_socket(SOCK_STREAM), INVALID_SOCKET};
    associate(connection.port, connection.ours, KEY);
    return connection;
}

TEST(connecting_needs_a_bound_socket) {
    HANDLE port = new_port(0);
    SOCKET unbound = new_socket(SOCK_STREAM);
    associate(port, unbound, KEY);
    assert_int_equal(start_connect(unbound, new_listener(), new_request(), NULL), 10022);
    assert_no_packet(port);
}

TEST(connecting_sends_the_first_data_and_counts_it) {
    SOCKET listener = new_listener();
    char *texts[] = {NULL, "greeting"};
    for (size_t i = 0; i < 2; i++) {
        struct connection connection = unconnected();
        struct request *request = new_request();
        assert_starts(start_connect(connection.ours, listener, request, texts[i]));
        assert_packet(connection.port, request, 0, texts[i] ? 8 : 0);
        assert_socket_succeeds(
            setsockopt(connection.ours, SOL_SOCKET, SO_UPDATE_CONNECT_CONTEXT, NULL, 0));
        send_text(connection.ours, "!");
        expect_text(keep_socket(accept(listener, NULL, NULL)), texts[i] ? "greeting!" : "!");
        assert_int_equal(start_connect(connection.ours, listener, request, NULL), WSAEISCONN);
    }
}

TEST(a_refused_connection_fails_through_its_packet) {
    struct connection connection = unconnected();
    struct request *request = new_request();
    assert_pends(start_connect(connection.ours, bound_socket(SOCK_STREAM), request, "unsent"));
    assert_packet(connection.port, request, 1225, 0);
    assert_int_equal(socket_result(connection.ours, request), 10061);
}

TEST(disconnecting_ends_the_stream_after_what_was_sent) {
    struct connection connection = new_connection();
    struct request *request = new_request();
    LPFN_DISCONNECTEX disconnect_ex = NULL;
    LOAD_EXTENSION(connection.ours, WSAID_DISCONNECTEX, disconnect_ex);
    send_text(connection.ours, "last");
    assert_starts(ERROR_OF(disconnect_ex(connection.ours, &request->overlapped, 0, 0)));
    expect_text(connection.peer, "last");
    expect_end(connection.peer);
    close_socket(connection.peer);
    assert_packet(connection.port, request, 0, 0);
    assert_fails(disconnect_ex(new_socket(SOCK_STREAM), &request->overlapped, 0, 0), WSAENOTCONN);
}

static HANDLE file_to_send(const char *data, DWORD size) {
    return open_file(file_with(data, size), GENERIC_READ, FILE_SHARE_READ, OPEN_EXISTING,
                     FILE_FLAG_SEQUENTIAL_SCAN);
}

TEST(transmitting_sends_head_file_and_tail_and_counts_them_all) {
    struct connection connection = new_connection();
    struct request *request = new_request();
    TRANSMIT_FILE_BUFFERS *ends = NEW(TRANSMIT_FILE_BUFFERS);
    *ends = (TRANSMIT_FILE_BUFFERS){"head", 4, "tail!", 5};
    request->overlapped.Offset = 1000;
    assert_starts(ERROR_OF(TransmitFile(connection.ours, file_to_send(pattern(MIB), MIB), 0, 0,
                                        &request->overlapped, ends, 0)));
    expect_text(connection.peer, "head");
    expect_bytes(connection.peer, pattern(MIB) + 1000, MIB - 1000);
    expect_text(connection.peer, "tail!");
    assert_packet(connection.port, request, 0, 4 + MIB - 1000 + 5);
}

TEST(transmitting_stops_at_the_given_length) {
    struct connection connection = new_connection();
    struct request *request = new_request();
    LPFN_TRANSMITFILE transmit_file = NULL;
    LOAD_EXTENSION(connection.ours, WSAID_TRANSMITFILE, transmit_file);
    request->overlapped.Offset = 2;
    assert_starts(ERROR_OF(transmit_file(connection.ours, file_to_send("0123456789", 10), 3, 0,
                                         &request->overlapped, NULL, 0)));
    assert_packet(connection.port, request, 0, 3);
    send_text(connection.ours, ".");
    expect_text(connection.peer, "234.");
}

TEST(transmitting_can_disconnect_afterwards) {
    struct connection connection = new_connection();
    struct request *request = new_request();
    assert_starts(ERROR_OF(TransmitFile(connection.ours, file_to_send("whole", 5), 0, 0,
                                        &request->overlapped, NULL, TF_DISCONNECT)));
    expect_text(connection.peer, "whole");
    if (!wine_differs("it ignores TF_DISCONNECT"))
        expect_end(connection.peer);
    close_socket(connection.peer);
    assert_packet(connection.port, request, 0, 5);
}
