/* A handshake as an operation, over sockets. */
#include "ends.h"

static const quern_tls_config defaults;

static struct probe *start_server(struct probe *probe, struct connection *connection,
                                  quern_tls_config config) {
    assert_ok(quern_tls_start_server(&probe->op, connection->stream, new_server_context(config),
                                     probe_done));
    return probe;
}

static bool is_closed(struct connection *connection) {
    char data[4 * KIB];
    long count;
    while ((count = os_receive(connection->peer, data, sizeof data)) > 0)
        continue;
    return count == 0 || count == OS_RESET;
}

TEST(a_client_connects_by_name_in_one_call) {
    quern_address address = address_of(NULL);
    struct connection *listener = own_peer(os_listen(&address));
    struct probe *probe = new_probe();
    assert_ok(quern_tls_connect(&probe->op, pool(), "localhost", address.port,
                                new_client_context(defaults), probe_done));
    struct connection *connection = own_peer(os_accept(listener->peer));
    SSL *ssl = new_tls_peer(connection, true);
    assert_true(peer_shakes_hands(connection));
    assert_completes(probe, QUERN_OK);
    assert_string_equal(SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name), "localhost");
    connection->stream = probe->op.opened;
    check_round_trip(connection);
    quern_address peer;
    assert_ok(quern_peer_address(connection->stream, &peer));
    assert_int_equal(peer.port, address.port);

    probe = new_probe();
    assert_ok(quern_tls_connect(&probe->op, pool(), "127.0.0.1", refusing_address().port, NULL,
                                probe_done));
    assert_completes(probe, QUERN_ECONNREFUSED);
    assert_null(probe->op.opened);
}

TEST(a_handshake_that_fails_closes_its_stream) {
    struct connection *connection = new_connection(pool());
    quern_tls_config hasty = {.handshake_timeout_ns = SOON_NS};
    assert_completes(start_server(new_probe(), connection, hasty), QUERN_ETIMEDOUT);
    assert_true(is_closed(connection));

    for (uint64_t timeout_ns = 0; timeout_ns <= SOON_NS; timeout_ns += SOON_NS) {
        connection = new_connection(pool());
        assert_completes(start_server(timed_probe(timeout_ns), connection, defaults),
                         QUERN_ETIMEDOUT);
        assert_true(is_closed(connection));
    }

    connection = new_connection(pool());
    struct probe *probe = start_server(ticketed_probe(), connection, defaults);
    assert_true(os_send(connection->peer, "\x16\x03", 2));
    assert_pending(probe);
    quern_cancel(probe->ticket);
    assert_completes(probe, QUERN_ECANCELED);
    assert_true(is_closed(connection));

    connection = new_connection(pool());
    probe = start_server(new_probe(), connection, defaults);
    close_peer(connection);
    assert_completes(probe, QUERN_ETRUNCATED);
}

TEST(shutdown_cancels_a_handshake) {
    struct probe *probe = start_server(new_probe(), new_connection(pool()), defaults);
    assert_ok(end_runtime(runtime(), 0, QUERN_FOREVER, NULL));
    assert_completes(probe, QUERN_ECANCELED);
}

TEST(misuse_leaves_the_stream_to_its_caller) {
    struct connection *connection = new_connection(pool());
    quern_tls_context *client = new_client_context(defaults),
                      *server = new_server_context(defaults);
    quern_op *op = &new_probe()->op;
    quern_handle *stream = connection->stream;
    assert_status(quern_tls_start_server(op, stream, client, probe_done), QUERN_EINVAL);
    assert_status(quern_tls_start_server(op, stream, NULL, probe_done), QUERN_EINVAL);
    assert_status(quern_tls_start_server(op, NULL, server, probe_done), QUERN_EINVAL);
    assert_status(quern_tls_start_client(op, stream, "x", server, probe_done), QUERN_EINVAL);
    assert_status(quern_tls_start_client(op, stream, NULL, client, probe_done), QUERN_EINVAL);
    assert_status(quern_tls_start_client(op, stream, "x", client, NULL), QUERN_EINVAL);
    assert_status(quern_tls_connect(op, pool(), NULL, 1, client, probe_done), QUERN_EINVAL);
    check_round_trip(connection);
}

TEST(a_peer_that_does_not_speak_tls_is_told_from_its_first_byte) {
    struct connection *connection = new_connection(pool());
    struct probe *probe = start_server(new_probe(), connection, defaults);
    assert_true(os_send(connection->peer, "G", 1));
    assert_completes(probe, QUERN_ENOTTLS);

    connection = new_connection(pool());
    probe = new_probe();
    assert_ok(quern_tls_start_client(&probe->op, connection->stream, "localhost",
                                     new_client_context(defaults), probe_done));
    assert_true(os_send(connection->peer, "220 ready\r\n", 11));
    assert_completes(probe, QUERN_ENOTTLS);
}

TEST(tls_starts_part_way_and_keeps_the_streams_settings) {
    struct connection *connection = new_connection(pool());
    check_round_trip(connection);
    quern_executor *strand = quern_handle_executor(connection->stream);
    quern_handle_set_context(connection->stream, connection);
    assert_ok(quern_set_option(connection->stream, QUERN_OPTION_SEND_LIMIT, MIB));
    new_tls_peer(connection, false);
    serve_tls_peer(connection, new_server_context(defaults));
    check_round_trip(connection);
    assert_ptr_equal(quern_handle_executor(connection->stream), strand);
    assert_ptr_equal(quern_handle_context(connection->stream), connection);
    uint64_t limit;
    assert_ok(quern_get_option(connection->stream, QUERN_OPTION_SEND_LIMIT, &limit));
    assert_int_equal(limit, MIB);
}

TEST(plaintext_behind_starttls_fails_the_handshake) {
    struct connection *connection = new_connection(pool());
    assert_true(os_send(connection->peer, "STARTTLS\r\nRSET\r\n", 16));
    assert_transfers(start_receive(new_probe(), connection->stream, 10), 10);
    assert_completes(start_server(new_probe(), connection, defaults), QUERN_ENOTTLS);
}

TEST(tls_runs_inside_tls) {
    quern_tls_context *client = new_client_context(defaults),
                      *server = new_server_context(defaults);
    struct ends outer = shake_hands(client, "localhost", server);
    struct probe *connect = new_probe(), *accept = new_probe();
    assert_ok(quern_tls_start_client(&connect->op, outer.client, "::1", client, probe_done));
    assert_ok(quern_tls_start_server(&accept->op, outer.server, server, probe_done));
    assert_completes(connect, QUERN_OK);
    assert_completes(accept, QUERN_OK);
    check_ends((struct ends){.client = connect->op.opened, .server = accept->op.opened});
    assert_completes(start_close(connect->op.opened), QUERN_OK);
    assert_transfers(start_receive(new_probe(), accept->op.opened, 1), 0);
}

TEST(handshakes_wait_for_the_low_lane_and_open_streams_do_not) {
    start_runtime((quern_config){.lanes[QUERN_LANE_LOW] = {.workers = 1, .isolated = true}});
    struct connection *open = new_connection(pool()), *late = new_connection(pool());
    secure_connection(open);
    struct hold *hold = hold_thread(quern_pool_lane(runtime(), QUERN_LANE_LOW), BLOCKING);
    struct probe *probe = start_server(new_probe(), late, defaults);
    SSL_do_handshake(new_tls_peer(late, false));
    assert_true(send_ciphertext(late));
    check_round_trip(open);
    assert_pending(probe);
    assert_false(os_readable(late->peer));
    release_hold(hold);
    assert_true(peer_shakes_hands(late));
    assert_completes(probe, QUERN_OK);
}

TEST(running_out_of_memory_at_any_point_fails_cleanly) {
    quern_tls_context *context = new_server_context(defaults);
    size_t failures = 0;
    for (int status = QUERN_ENOMEM; status == QUERN_ENOMEM; failures += status < 0) {
        struct connection *connection = new_connection(pool());
        new_tls_peer(connection, false);
        struct probe *probe = new_probe();
        fail_allocations_after(failures);
        assert_ok(quern_tls_start_server(&probe->op, connection->stream, context, probe_done));
        peer_shakes_hands(connection);
        status = probe_wait(probe);
        usage.failing_from = 0;
        assert_true(status == 0 || (status == QUERN_ENOMEM && is_closed(connection)));
    }
    assert_true(failures >= 4);
}
