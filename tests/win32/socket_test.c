/* Winsock's own hazards, and the calls that outlive the operation that made them. */
#include "connection.h"
#include "inspect.h"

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

TEST(a_backlog_past_the_plain_limit_is_asked_for_as_a_hint) {
    assert_true(inspect_backlog_argument(8) == 8);
    assert_true(inspect_backlog_argument(1000) == -1000);
    assert_true(inspect_backlog_argument(0) == -65535);
    assert_true(inspect_backlog_argument(UINT32_MAX) == -65535);
}

/* Each client is known by its port. */
/* Accepts that are pending together may be noticed in any order. */
TEST(a_burst_of_clients_waits_and_each_is_accepted_once) {
    struct listener listener = listen_on(pool(), NULL);
    struct connection *clients[300];
    bool *is_waiting = NEW_ARRAY(bool, UINT16_MAX + 1);
    assert_completes(start_accept(timed_probe(SOON_NS), listener.handle), QUERN_ETIMEDOUT);
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        clients[i] = connect_peer(&listener);
        is_waiting[os_local_port(clients[i]->peer)] = true;
    }
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        struct probe *accept = start_accept(new_probe(), listener.handle);
        quern_address peer;
        assert_completes(accept, QUERN_OK);
        assert_ok(quern_peer_address(accept->op.opened, &peer));
        assert_true(is_waiting[peer.port]);
        is_waiting[peer.port] = false;
    }
}

TEST(clients_arrive_between_accepts_and_are_dropped_with_their_listener) {
    struct listener listener = listen_on(pool(), NULL);
    struct connection *first = accept_peer(&listener, NULL), *clients[8];
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        clients[i] = connect_peer(&listener);
    assert_eventually(inspect_waiting_clients(listener.handle) == COUNT_OF(clients));
    assert_completes(start_close(listener.handle), QUERN_OK);
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        assert_int_equal(peer_receive_to_end(clients[i]), OS_RESET);
    check_round_trip(first);
}

TEST(a_port_is_free_once_its_listener_has_closed_under_pending_accepts) {
    struct listener listener = listen_on(pool(), NULL);
    for (int i = 0; i < 20; i++) {
        assert_completes(start_accept(timed_probe(SOON_NS), listener.handle), QUERN_ETIMEDOUT);
        assert_completes(start_close(listener.handle), QUERN_OK);
        assert_ok(quern_listen(pool(), &listener.address, NULL, &listener.handle));
    }
}

/* Half of the polls end by a datagram, and the others by a close. */
TEST(the_polls_of_many_sockets_are_spread_over_handles_of_the_driver) {
    quern_handle *sockets[300], *sender;
    struct probe *receives[COUNT_OF(sockets)];
    quern_address loopback = address_of("127.0.0.1"), address;
    assert_ok(quern_udp_open(pool(), &loopback, NULL, &sender));
    for (size_t i = 0; i < COUNT_OF(sockets); i++) {
        assert_ok(quern_udp_open(pool(), &loopback, NULL, &sockets[i]));
        receives[i] = start_receive(new_probe(), sockets[i], 8);
        size_t sharing = 0;
        for (size_t j = 0; j <= i; j++)
            sharing += inspect_driver(sockets[j]) == inspect_driver(sockets[i]);
        assert_true(sharing <= 250);
    }
    for (size_t i = 0; i < COUNT_OF(sockets); i += 2) {
        assert_ok(quern_local_address(sockets[i], &address));
        assert_ok(quern_send_to(&new_probe()->op, sender, "x", 1, &address, probe_done));
        assert_transfers(receives[i], 1);
        assert_completes(start_close(sockets[i + 1]), QUERN_OK);
        assert_completes(receives[i + 1], QUERN_ECANCELED);
    }
    HANDLE first = inspect_driver(sender);
    DWORD flags;
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_false(GetHandleInformation(first, &flags));
}

TEST(a_connect_that_meets_itself_is_refused) {
    /* Nothing else uses this address, so nothing can take the port in between. */
    struct listener gone = listen_on(pool(), "127.81.82.85");
    assert_completes(start_close(gone.handle), QUERN_OK);
    quern_socket_config config = {.local = &gone.address};
    assert_completes(start_connect(new_probe(), &gone.address, &config), QUERN_ECONNREFUSED);
}
