/* Where TLS's records show through a stream. */
#include "ends.h"

#include <openssl/err.h>

static struct connection *new_tls_connection(void) {
    struct connection *connection = new_connection(pool());
    secure_connection(connection);
    return connection;
}

static void queue_stale_error(void *unused) {
    (void)unused;
    ERR_raise(ERR_LIB_SSL, SSL_R_BAD_LENGTH);
}

/* Sends half of a record of @p size bytes. send_ciphertext() sends the rest. */
static void send_half_a_record(struct connection *connection, size_t size) {
    char *half = scratch(size / 2);
    assert_int_equal(SSL_write(connection->tls->ssl, pattern_at(connection->peer_sent), (int)size),
                     size);
    connection->peer_sent += size;
    assert_true(os_send(connection->peer, half, take_ciphertext(connection, half, size / 2)));
}

TEST(an_error_that_other_code_left_with_openssl_fails_no_stream) {
    start_unaided_worker((quern_config){0});
    run_on(pool(), queue_stale_error, NULL);
    struct connection *connection = new_tls_connection();
    struct probe *receive = start_receive(new_probe(), connection->stream, 100);
    run_on(pool(), queue_stale_error, NULL);
    send_half_a_record(connection, 100);
    assert_pending(receive);
    assert_true(send_ciphertext(connection));
    assert_transfers(receive, 100);
}

TEST(bytes_that_were_encrypted_count_as_sent_when_their_send_is_cancelled) {
    struct connection *connection = new_tls_connection();
    /* Whole records, until one waits with a part of it unsent. */
    struct probe *send;
    do {
        send = start_send(ticketed_probe(), connection, 60 * KIB);
    } while (!probe_stays_pending(send));
    quern_cancel(send->ticket);
    probe_wait(send);
    assert_true(send->op.bytes == (send->op.status == 0 ? 60 * KIB : 0));
    connection->sent -= 60 * KIB - send->op.bytes;
    send = start_send(new_probe(), connection, 1000);
    struct probe *shutdown = start_shutdown(connection->stream);
    assert_int_equal(peer_receive_to_end(connection), 0);
    assert_transfers(send, 1000);
    assert_completes(shutdown, QUERN_OK);
    assert_int_equal(connection->peer_received, connection->sent);
    assert_false(connection->tls->was_truncated);
}

TEST(a_receive_that_is_cancelled_inside_a_record_loses_nothing) {
    struct connection *connection = new_tls_connection();
    send_half_a_record(connection, 1000);
    assert_completes(start_receive(timed_probe(4 * SOON_NS), connection->stream, 1000),
                     QUERN_ETIMEDOUT);
    assert_true(send_ciphertext(connection));
    struct probe *receive = start_receive(new_probe(), connection->stream, 1000);
    assert_transfers(receive, 1000);
    assert_true(is_pattern(receive->data, 1000, 0));
}

TEST(what_openssl_holds_is_delivered_while_the_socket_is_silent) {
    struct connection *connection = new_tls_connection();
    for (uint64_t i = 0; i < 3; i++)
        assert_int_equal(SSL_write(connection->tls->ssl, pattern_at(20 * i), 20), 20);
    assert_true(send_ciphertext(connection));
    for (uint64_t offset = 0; offset < 60; offset += 10) {
        assert_transfers(start_receive(new_probe(), connection->stream, 0), 0);
        struct probe *receive = start_receive(new_probe(), connection->stream, 10);
        assert_transfers(receive, 10);
        assert_true(is_pattern(receive->data, 10, offset));
    }
}

TEST(a_close_notify_behind_the_one_byte_that_was_waited_for_is_delivered) {
    struct connection *connection = new_tls_connection();
    assert_int_equal(SSL_write(connection->tls->ssl, pattern_at(0), 1), 1);
    shut_down_peer(connection);
    settle(); /* So that no event is still to come. */
    assert_transfers(start_receive(new_probe(), connection->stream, 0), 0);
    assert_transfers(start_receive(new_probe(), connection->stream, 100), 1);
    assert_transfers(start_receive(new_probe(), connection->stream, 100), 0);
}

static void ignore_completion(quern_op *op) {
    (void)op;
}

static void send_sixteen(void *argument) {
    struct connection *connection = argument;
    static quern_op ops[16];
    for (size_t i = 0; i < COUNT_OF(ops); i++)
        quern_send(&ops[i], connection->stream, pattern_at(100 * i), 10, ignore_completion);
}

TEST(the_sends_of_one_callback_share_a_record) {
    start_unmonitored_worker();
    struct connection *connection = new_tls_connection();
    run_on(quern_handle_executor(connection->stream), send_sixteen, connection);
    char data[KIB];
    assert_int_equal(peer_read(connection, data, sizeof data), 160); /* It reads one record. */
    for (size_t i = 0; i < 16; i++)
        assert_true(is_pattern(data + 10 * i, 10, 100 * i));
}

TEST(an_end_without_close_notify_is_an_error_after_the_data) {
    for (int inside_record = 0; inside_record < 2; inside_record++) {
        struct connection *connection = new_tls_connection();
        peer_send(connection, 10);
        if (inside_record)
            send_half_a_record(connection, 100);
        os_shutdown(connection->peer);
        assert_transfers(start_receive(new_probe(), connection->stream, 100), 10);
        for (int i = 0; i < 2; i++)
            assert_completes(start_receive(new_probe(), connection->stream, 100), QUERN_ETRUNCATED);
    }
}

TEST(a_record_that_was_changed_fails_the_stream) {
    struct connection *connection = new_tls_connection();
    char record[200];
    assert_int_equal(SSL_write(connection->tls->ssl, pattern_at(0), 100), 100);
    size_t size = take_ciphertext(connection, record, sizeof record);
    record[50] ^= 1;
    assert_true(os_send(connection->peer, record, size));
    assert_completes(start_receive(new_probe(), connection->stream, 100), QUERN_ETLS);
    assert_completes(start_send(new_probe(), connection, 1), QUERN_ETLS);
}

TEST(no_close_waits_for_ever_for_the_peers_close_notify) {
    struct connection *connection = new_tls_connection();
    assert_completes(start_shutdown(connection->stream), QUERN_OK);
    peer_send(connection, 5);
    assert_transfers(start_receive(new_probe(), connection->stream, 100), 5);
    struct probe *close = new_probe();
    assert_ok(quern_close_gracefully(&close->op, connection->stream, SOON_NS, probe_done));
    assert_completes(close, QUERN_ETIMEDOUT);

    connection = new_tls_connection();
    assert_completes(start_close(connection->stream), QUERN_OK);
    assert_int_equal(peer_receive_to_end(connection), 0);
    assert_false(connection->tls->was_truncated);
}

TEST(a_graceful_close_succeeds_after_the_peer_has_closed_tls_and_its_socket) {
    struct connection *connection = new_tls_connection();
    check_round_trip(connection);
    shut_down_peer(connection);
    close_peer(connection);
    assert_transfers(start_receive(new_probe(), connection->stream, 100), 0);
    quern_op op = {0};
    assert_ok(QUERN_AWAIT(quern_close_gracefully, &op, connection->stream, PATIENCE_NS));
}

TEST(a_server_sends_its_ticket_with_its_first_bytes) {
    struct connection *connection = new_tls_connection();
    peer_send(connection, 5);
    assert_transfers(start_receive(new_probe(), connection->stream, 100), 5);
    settle();
    assert_false(os_readable(connection->peer));
    check_round_trip(connection);
    assert_true(SSL_SESSION_has_ticket(SSL_get0_session(connection->tls->ssl)));
}

static struct connection *new_client_connection(void) {
    struct connection *connection = new_connection(pool());
    struct probe *probe = new_probe();
    new_tls_peer(connection, true);
    assert_ok(quern_tls_start_client(&probe->op, connection->stream, "localhost",
                                     new_client_context((quern_tls_config){0}), probe_done));
    assert_true(peer_shakes_hands(connection));
    assert_completes(probe, QUERN_OK);
    connection->stream = probe->op.opened;
    return connection;
}

/* OpenSSL writes nothing while it has a part of a handshake message. */
TEST(a_send_and_a_shutdown_wait_for_the_rest_of_a_ticket_of_several_records) {
    for (int shuts_down = 0; shuts_down < 2; shuts_down++) {
        struct connection *connection = new_client_connection();
        SSL *ssl = connection->tls->ssl;
        struct probe *receive = start_receive(new_probe(), connection->stream, 100);
        assert_true(SSL_set_max_send_fragment(ssl, 512));
        assert_true(SSL_SESSION_set1_ticket_appdata(SSL_get0_session(ssl), pattern_at(0), 2000));
        assert_true(SSL_new_session_ticket(ssl));
        assert_int_equal(SSL_do_handshake(ssl), 1);
        char first[1000];
        assert_int_equal(take_ciphertext(connection, first, sizeof first), sizeof first);
        assert_true(os_send(connection->peer, first, sizeof first));
        assert_pending(receive);
        struct probe *output = shuts_down ? start_shutdown(connection->stream)
                                          : start_send(new_probe(), connection, 10);
        settle();
        assert_true(send_ciphertext(connection));
        assert_completes(output, QUERN_OK);
        assert_true(peer_receives(connection, connection->sent));
        peer_send(connection, 7);
        assert_transfers(receive, 7);
    }
}

TEST(a_client_that_sends_and_closes_with_tickets_unread_loses_nothing) {
    struct connection *connection = new_client_connection();
    assert_transfers(start_send(new_probe(), connection, 30 * KIB), 30 * KIB);
    struct probe *close = start_close(connection->stream);
    assert_int_equal(peer_receive_to_end(connection), 0);
    assert_int_equal(connection->peer_received, 30 * KIB);
    assert_false(connection->tls->was_truncated);
    assert_int_equal(os_receive(connection->peer, &(char){0}, 1), 0);
    assert_completes(close, QUERN_OK);
}

TEST(a_close_notify_that_was_never_read_does_not_make_a_close_a_reset) {
    struct connection *connection = new_tls_connection();
    connection->calls->end(connection);
    assert_transfers(start_send(new_probe(), connection, 30 * KIB), 30 * KIB);
    settle();
    assert_completes(start_close(connection->stream), QUERN_OK);
    assert_int_equal(peer_receive_to_end(connection), 0);
    assert_int_equal(connection->peer_received, 30 * KIB);
}

TEST(a_flood_of_key_updates_during_a_stalled_send_adds_no_output) {
    struct connection *connection = new_tls_connection();
    struct probe *send = start_stalled_send(new_probe(), connection);
    struct probe *receive = start_receive(new_probe(), connection->stream, 100);
    assert_pending(send);
    size_t before = usage.live_bytes;
    for (int i = 0; i < 2000; i++) {
        assert_true(SSL_key_update(connection->tls->ssl, SSL_KEY_UPDATE_REQUESTED));
        assert_int_equal(SSL_do_handshake(connection->tls->ssl), 1);
    }
    peer_send(connection, 7);
    assert_transfers(receive, 7);
    assert_true(usage.live_bytes < before + 256 * KIB);
    assert_true(peer_receives(connection, connection->sent));
    assert_completes(send, QUERN_OK);
    check_round_trip(connection);

    /* One that is still to be answered does not stand in the way of the end. */
    assert_true(SSL_key_update(connection->tls->ssl, SSL_KEY_UPDATE_REQUESTED));
    peer_send(connection, 7);
    assert_transfers(start_receive(new_probe(), connection->stream, 100), 7);
    assert_completes(start_shutdown(connection->stream), QUERN_OK);
    assert_int_equal(peer_receive_to_end(connection), 0);
    assert_false(connection->tls->was_truncated);
}

TEST(renegotiation_is_refused) {
    struct connection *connection = new_connection(pool());
    SSL *ssl = new_tls_peer(connection, false);
    assert_true(SSL_set_max_proto_version(ssl, TLS1_2_VERSION));
    serve_tls_peer(connection, new_server_context((quern_tls_config){0}));
    check_round_trip(connection);
    struct probe *receive = start_receive(new_probe(), connection->stream, 100);
    assert_true(SSL_renegotiate(ssl));
    assert_false(peer_shakes_hands(connection));
    assert_int_equal(ERR_GET_REASON(ERR_peek_error()), SSL_R_NO_RENEGOTIATION);
    assert_true(probe_wait(receive) < 0 && probe_wait(receive) != PROBE_STUCK);
}

TEST(a_silent_stream_holds_no_ciphertext_buffer) {
    struct connection *connection = new_tls_connection();
    check_round_trip(connection);
    size_t before = usage.live_bytes;
    struct probe *send = start_stalled_send(new_probe(), connection);
    assert_true(peer_receives(connection, connection->sent));
    assert_completes(send, QUERN_OK);
    assert_true(usage.live_bytes < before + 4 * KIB);
}
