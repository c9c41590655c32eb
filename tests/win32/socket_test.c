/* Winsock's own hazards, and the calls that outlive the operation that made them. */
#include "connection.h"

TEST(no_other_socket_can_take_a_listeners_port) {
    struct listener listener = listen_on(pool(), NULL);
    struct sockaddr_in address;
    assert_int_equal(uv_ip4_addr("127.0.0.1", listener.address.port, &address), 0);
    SOCKET other = (SOCKET)own_peer((quern_native)socket(AF_INET, SOCK_STREAM, 0))->peer;
    BOOL on = TRUE;
    assert_int_equal(setsockopt(other, SOL_SOCKET, SO_REUSEADDR, (char *)&on, sizeof on), 0);
    assert_int_equal(bind(other, (struct sockaddr *)&address, sizeof address), SOCKET_ERROR);
    assert_int_equal(WSAGetLastError(), WSAEACCES);
}

TEST(a_socket_that_has_joined_another_port_cannot_be_adopted) {
    struct connection *connection = new_connection(pool());
    HANDLE port = CreateIoCompletionPort((HANDLE)connection->peer, NULL, 0, 0);
    quern_handle *adopted;
    int status = quern_socket_adopt(pool(), connection->peer, &adopted);
    assert_true(CloseHandle(port));
    assert_status(status, QUERN_ENOTSUP);
    peer_send(connection, 1);
    assert_transfers(start_receive(new_probe(), connection->stream, 1), 1);
}

TEST(options_that_winsock_would_misread_are_bounded) {
    struct connection *connection = new_connection(pool());
    uint64_t size;
    assert_ok(quern_set_option(connection->stream, QUERN_OPTION_SEND_BUFFER, 0));
    assert_ok(quern_get_option(connection->stream, QUERN_OPTION_SEND_BUFFER, &size));
    assert_int_not_equal(size, 0);
    assert_status(quern_set_option(connection->stream, QUERN_OPTION_KEEP_ALIVE_NS,
                                   (UINT64_C(1) << 32) * QUERN_MILLISECOND),
                  QUERN_EINVAL);
    check_round_trip(connection);
}

static void watch_input(void *argument) {
    struct connection *connection = argument;
    char byte;
    size_t received;
    (void)quern_try_receive(connection->stream, &byte, 1, &received);
}

TEST(a_watch_outlives_the_thread_that_started_it) {
    struct connection *connection = new_connection(pool());
    join_thread(start_thread(watch_input, connection));
    struct probe *receive = start_pooled_receive(new_probe(), connection->stream);
    assert_pending(receive);
    peer_send(connection, 1);
    assert_transfers(receive, 1);
    quern_buffer_release(receive->op.buffer);
}

TEST(a_receive_behind_the_watch_of_a_cancelled_one_gets_its_bytes) {
    struct connection *connection = new_connection(pool());
    struct probe *pooled = start_pooled_receive(ticketed_probe(), connection->stream);
    assert_pending(pooled);
    quern_cancel(pooled->ticket);
    assert_completes(pooled, QUERN_ECANCELED);
    check_round_trip(connection);
}

/* Each connection is likely to get the handle and the records of the one before. */
TEST(closing_under_both_watches_ends_the_stream_cleanly_and_spares_the_next) {
    struct listener listener = listen_on(pool(), NULL);
    for (int i = 0; i < 30; i++) {
        struct connection *connection = accept_peer(&listener, NULL);
        struct probe *receive = start_pooled_receive(new_probe(), connection->stream);
        peer_send(connection, 1);
        assert_transfers(receive, 1);
        quern_buffer_release(receive->op.buffer);
        watch_input(connection);
        fill_connection(connection);
        assert_completes(start_close(connection->stream), QUERN_OK);
        assert_int_equal(peer_receive_to_end(connection), 0);
        assert_int_equal(connection->peer_received, connection->sent);
    }
}

TEST(a_runtime_ends_while_sockets_that_were_left_open_are_watched) {
    struct connection *connections[20];
    for (size_t i = 0; i < COUNT_OF(connections); i++) {
        connections[i] = new_connection(pool());
        watch_input(connections[i]);
        fill_connection(connections[i]);
    }
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_int_equal(atomic_load(&usage.live_blocks), 0);
    for (size_t i = 0; i < COUNT_OF(connections); i++)
        assert_int_equal(peer_receive_to_end(connections[i]), 0);
}
