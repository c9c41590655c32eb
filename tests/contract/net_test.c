/* Listening, accepting, connecting, adopting, and socket options. */
#include "connection.h"

static void skip_without_ipv6(void) {
    quern_address address = address_of("::1");
    quern_native socket = os_listen(&address);
    if (socket == OS_NO_SOCKET)
        skip();
    os_close(socket);
}

static void check_address(const quern_address *actual, const char *host, uint16_t port) {
    quern_address expected;
    assert_ok(quern_address_parse(&expected, host, port));
    assert_int_not_equal(port, 0);
    assert_memory_equal(actual, &expected, sizeof expected);
}

static void check_ends(struct connection *connection, const char *host) {
    quern_native native;
    quern_address address;
    assert_ok(quern_handle_native(connection->stream, &native));
    assert_ok(quern_local_address(connection->stream, &address));
    check_address(&address, host, os_local_port(native));
    assert_ok(quern_peer_address(connection->stream, &address));
    check_address(&address, host, os_local_port(connection->peer));
    check_round_trip(connection);
}

static struct connection *connect_to_peer(const char *host, const quern_socket_config *config) {
    quern_address address = address_of(host);
    struct connection *server = own_peer(os_listen(&address));
    struct probe *connect = start_connect(new_probe(), &address, config);
    memset(&address, 0, sizeof address);
    assert_completes(connect, QUERN_OK);
    struct connection *connection = own_peer(os_accept(server->peer));
    connection->stream = connect->op.opened;
    return connection;
}

static void check_both_directions(const char *host) {
    struct listener listener = listen_on(pool(), host);
    check_ends(accept_peer(&listener, NULL), host);
    check_ends(connect_to_peer(host, NULL), host);
}

TEST(ipv4_connections_are_accepted_and_made) {
    check_both_directions("127.0.0.1");
}

TEST(ipv6_connections_are_accepted_and_made) {
    skip_without_ipv6();
    check_both_directions("::1");
}

/* IPv4's loopback in IPv6 form stands in for `::`, which would listen on every interface. */
TEST(an_ipv6_listener_takes_ipv4_clients_unless_told_not_to) {
    skip_without_ipv6();
    struct listener listener = listen_on(pool(), "::ffff:127.0.0.1");
    assert_ok(quern_address_parse(&listener.address, "127.0.0.1", listener.address.port));
    check_round_trip(accept_peer(&listener, NULL));

    quern_address mapped = address_of("::ffff:127.0.0.1");
    quern_socket_config config = {.ipv6_only = true};
    assert_true(quern_listen(pool(), &mapped, &config, &listener.handle) < 0);
}

TEST(a_busy_port_is_refused) {
    struct listener first = listen_on(pool(), NULL);
    quern_handle *second;
    assert_status(quern_listen(pool(), &first.address, NULL, &second), QUERN_EADDRINUSE);
    quern_socket_config config = {.local = &first.address};
    assert_completes(start_connect(new_probe(), &first.address, &config), QUERN_EADDRINUSE);
}

TEST(listeners_can_agree_to_share_a_port) {
    quern_address address = address_of(NULL);
    quern_socket_config config = {.reuse_port = true, .backlog = 8};
    quern_handle *first, *second;
    int status = quern_listen(pool(), &address, &config, &first);
    if (status == QUERN_ENOTSUP)
        skip();
    assert_ok(status);
    assert_ok(quern_local_address(first, &address));
    assert_ok(quern_listen(pool(), &address, &config, &second));
}

TEST(a_listen_with_a_bad_argument_is_refused) {
    quern_address address = address_of(NULL), strange = address;
    strange.family = 5;
    quern_socket_config future = {.reserved = {[3] = 1}};
    quern_handle *listener;
    assert_status(quern_listen(NULL, &address, NULL, &listener), QUERN_EINVAL);
    assert_status(quern_listen(pool(), NULL, NULL, &listener), QUERN_EINVAL);
    assert_status(quern_listen(pool(), &address, NULL, NULL), QUERN_EINVAL);
    assert_status(quern_listen(pool(), &address, &future, &listener), QUERN_EINVAL);
    int status = quern_listen(pool(), &strange, NULL, &listener);
    assert_true(status == QUERN_EINVAL || status == QUERN_EAFNOSUPPORT);
}

TEST(a_refused_connect_fails_and_leaves_nothing_to_close) {
    quern_address address = refusing_address();
    struct probe *connect = start_connect(new_probe(), &address, NULL);
    assert_completes(connect, QUERN_ECONNREFUSED);
    assert_null(connect->op.opened);
}

TEST(queued_accepts_each_get_one_connection) {
    struct listener listener = listen_on(pool(), NULL);
    struct probe *accepts[20];
    struct connection *connections[COUNT_OF(accepts)];
    for (size_t i = 0; i < COUNT_OF(accepts); i++)
        accepts[i] = start_accept(new_probe(), listener.handle);
    for (size_t i = 0; i < COUNT_OF(accepts); i++)
        connections[i] = connect_peer(&listener);
    for (size_t i = 0; i < COUNT_OF(accepts); i++) {
        assert_completes(accepts[i], QUERN_OK);
        assert_ptr_equal(accepts[i]->op.handle, listener.handle);
        assert_ok(
            quern_send(&new_probe()->op, accepts[i]->op.opened, pattern_at(0), 1, probe_done));
    }
    for (size_t i = 0; i < COUNT_OF(accepts); i++)
        assert_true(peer_receives(connections[i], 1));
}

/* An OS either drops such a connection or hands it over dead; neither may fail the accept. */
TEST(a_connection_that_died_while_it_waited_fails_no_accept) {
    struct listener listener = listen_on(pool(), NULL);
    reset_peer(connect_peer(&listener));
    peer_send(connect_peer(&listener), 1);
    int status = PROBE_STUCK;
    struct probe *receive = NULL;
    for (int i = 0; i < 2 && status != QUERN_OK; i++) {
        struct probe *accept = start_accept(new_probe(), listener.handle);
        assert_completes(accept, QUERN_OK);
        receive = start_receive(new_probe(), accept->op.opened, 1);
        status = probe_wait(receive);
    }
    assert_transfers(receive, 1);
}

TEST(adopted_sockets_work_like_the_runtimes_own) {
    struct listener listener = {.address = address_of(NULL)};
    assert_ok(quern_socket_adopt(pool(), os_listen(&listener.address), &listener.handle));
    struct probe *accept = start_accept(new_probe(), listener.handle);
    assert_pending(accept);
    struct connection *client = connect_peer(&listener);
    assert_completes(accept, QUERN_OK);
    client->stream = accept->op.opened;
    check_round_trip(client);

    quern_address address = address_of(NULL);
    struct connection *server = own_peer(os_listen(&address));
    quern_native socket = os_connect(&address), native;
    struct connection *connection = own_peer(os_accept(server->peer));
    assert_true(os_is_inherited(socket));
    assert_ok(quern_socket_adopt(pool(), socket, &connection->stream));
    assert_ok(quern_handle_native(connection->stream, &native));
    assert_int_equal(native, socket);
    assert_false(os_is_inherited(socket));
    char byte;
    size_t received;
    assert_status(quern_try_receive(connection->stream, &byte, 1, &received), QUERN_EAGAIN);
    check_round_trip(connection);
    assert_completes(start_close(connection->stream), QUERN_OK);
    assert_int_equal(peer_receive_to_end(connection), 0);
}

TEST(what_cannot_be_adopted_stays_with_its_owner) {
    quern_handle *file = pattern_file(pool(), 1), *adopted;
    quern_native native;
    assert_ok(quern_handle_native(file, &native));
    assert_status(quern_socket_adopt(pool(), native, &adopted), QUERN_ENOTSOCK);
    assert_transfers(start_read(new_probe(), file, 1, 0), 1);
    assert_status(quern_socket_adopt(pool(), OS_NO_SOCKET, &adopted), QUERN_EBADF);
}

TEST(no_socket_or_file_is_inherited_by_other_programs) {
    struct listener listener = listen_on(pool(), NULL);
    quern_handle *handles[] = {listener.handle, accept_peer(&listener, NULL)->stream,
                               connect_to_peer(NULL, NULL)->stream, pattern_file(pool(), 1)};
    for (size_t i = 0; i < COUNT_OF(handles); i++) {
        quern_native native;
        assert_ok(quern_handle_native(handles[i], &native));
        assert_false(os_is_inherited(native));
    }
}

static uint64_t option_of(quern_handle *handle, quern_option option) {
    uint64_t value = UINT64_MAX;
    assert_ok(quern_get_option(handle, option, &value));
    return value;
}

TEST(accepted_and_connected_streams_have_the_documented_options) {
    quern_handle *streams[] = {new_connection(pool())->stream, connect_to_peer(NULL, NULL)->stream};
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        quern_native native;
        assert_ok(quern_handle_native(streams[i], &native));
        assert_true(os_has_no_delay(native));
        assert_int_equal(option_of(streams[i], QUERN_OPTION_NO_DELAY), 1);
        assert_int_equal(option_of(streams[i], QUERN_OPTION_KEEP_ALIVE_NS), 0);
        assert_int_equal(option_of(streams[i], QUERN_OPTION_PROGRESS_TIMEOUT_NS), 0);
        assert_int_equal(option_of(streams[i], QUERN_OPTION_SEND_LIMIT), 0);
    }
}

TEST(options_read_back_and_reach_the_socket) {
    static const struct {
        quern_option option;
        uint64_t value, least, most;
    } cases[] = {
        {QUERN_OPTION_NO_DELAY, 0, 0, 0},
        {QUERN_OPTION_KEEP_ALIVE_NS, 0, 0, 0},
        {QUERN_OPTION_KEEP_ALIVE_NS, 20 * QUERN_SECOND + 1, 21 * QUERN_SECOND, 21 * QUERN_SECOND},
        {QUERN_OPTION_SEND_BUFFER, 20000, 20000, 60000},
        {QUERN_OPTION_RECEIVE_BUFFER, 70000, 70000, 210000},
        {QUERN_OPTION_HOP_LIMIT, 17, 17, 17},
        {QUERN_OPTION_PROGRESS_TIMEOUT_NS, NEVER_NS, NEVER_NS, NEVER_NS},
        {QUERN_OPTION_SEND_LIMIT, 12345, 12345, 12345},
    };
    quern_handle *stream = new_connection(pool())->stream;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(quern_set_option(stream, cases[i].option, cases[i].value));
        assert_in_range(option_of(stream, cases[i].option), cases[i].least, cases[i].most);
    }
    quern_native native;
    assert_ok(quern_handle_native(stream, &native));
    assert_false(os_has_no_delay(native));
    assert_true(os_has_keep_alive(native));
}

/* Enough of them that records come round again, whichever thread gave them back. */
TEST(a_new_stream_has_none_of_a_closed_ones_options) {
    const quern_option options[] = {QUERN_OPTION_SEND_LIMIT, QUERN_OPTION_PROGRESS_TIMEOUT_NS};
    struct listener listener = listen_on(pool(), NULL);
    for (size_t i = 0; i < 300; i++) {
        struct connection *connection = accept_peer(&listener, NULL);
        assert_ok(quern_set_option(connection->stream, options[i % 2], NEVER_NS));
        assert_int_equal(option_of(connection->stream, options[1 - i % 2]), 0);
        assert_ok(quern_set_option(connection->stream, options[1 - i % 2], NEVER_NS));
        reset_peer(connection);
        assert_completes(start_close(connection->stream), QUERN_OK);
    }
}

TEST(the_unsent_limit_is_kept_or_refused_as_unknown) {
    quern_handle *stream = new_connection(pool())->stream;
    int status = quern_set_option(stream, QUERN_OPTION_UNSENT_LIMIT, 50000);
    if (status == 0)
        assert_int_equal(option_of(stream, QUERN_OPTION_UNSENT_LIMIT), 50000);
    else
        assert_status(status, QUERN_ENOPROTOOPT);
}

TEST(the_hop_limit_works_over_ipv6) {
    skip_without_ipv6();
    quern_handle *stream = connect_to_peer("::1", NULL)->stream;
    assert_ok(quern_set_option(stream, QUERN_OPTION_HOP_LIMIT, 9));
    assert_int_equal(option_of(stream, QUERN_OPTION_HOP_LIMIT), 9);
}

TEST(buffer_sizes_in_the_config_reach_accepted_and_connected_streams) {
    quern_socket_config config = {.send_buffer = 21000, .receive_buffer = 22000};
    struct listener listener = {.address = address_of(NULL)};
    assert_ok(quern_listen(pool(), &listener.address, &config, &listener.handle));
    assert_ok(quern_local_address(listener.handle, &listener.address));
    quern_handle *streams[] = {accept_peer(&listener, NULL)->stream,
                               connect_to_peer(NULL, &config)->stream};
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        assert_in_range(option_of(streams[i], QUERN_OPTION_SEND_BUFFER), 21000, 60000);
        assert_in_range(option_of(streams[i], QUERN_OPTION_RECEIVE_BUFFER), 22000, 60000);
    }
}

TEST(bad_options_and_the_wrong_kind_of_handle_are_refused) {
    quern_handle *stream = new_connection(pool())->stream, *file = pattern_file(pool(), 1);
    uint64_t value;
    quern_address address;
    assert_status(quern_set_option(stream, (quern_option)99, 1), QUERN_EINVAL);
    assert_status(quern_get_option(stream, (quern_option)99, &value), QUERN_EINVAL);
    assert_status(quern_set_option(stream, QUERN_OPTION_HOP_LIMIT, 256), QUERN_EINVAL);
    assert_status(quern_set_option(stream, QUERN_OPTION_HOP_LIMIT, (UINT64_C(1) << 32) + 1),
                  QUERN_EINVAL);
    assert_status(quern_set_option(file, QUERN_OPTION_NO_DELAY, 1), QUERN_ENOTSOCK);
    assert_status(quern_get_option(file, QUERN_OPTION_SEND_LIMIT, &value), QUERN_ENOTSOCK);
    assert_status(quern_local_address(file, &address), QUERN_ENOTSOCK);
    assert_status(quern_peer_address(file, &address), QUERN_ENOTSOCK);
    assert_status(quern_peer_address(listen_on(pool(), NULL).handle, &address), QUERN_ENOTCONN);
}

TEST(a_connection_that_came_before_its_listener_was_adopted_has_no_delay) {
    struct listener listener = {.address = address_of(NULL)};
    quern_native socket = os_listen(&listener.address);
    connect_peer(&listener);
    assert_ok(quern_socket_adopt(pool(), socket, &listener.handle));
    struct probe *accept = start_accept(new_probe(), listener.handle);
    assert_completes(accept, QUERN_OK);
    assert_int_equal(option_of(accept->op.opened, QUERN_OPTION_NO_DELAY), 1);
}
