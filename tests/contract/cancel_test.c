/* Cancels and deadlines. */
#include "connection.h"

TEST(a_cancelled_receive_leaves_the_stream_usable) {
    struct connection *connection = new_connection(pool());
    struct probe *receive = start_receive(ticketed_probe(), connection->stream, 8);
    assert_pending(receive);
    quern_cancel(receive->ticket);
    quern_cancel(receive->ticket);
    assert_completes(receive, QUERN_ECANCELED);
    assert_int_equal(receive->op.bytes, 0);
    quern_cancel(receive->ticket);
    quern_cancel((quern_ticket){0});
    check_round_trip(connection);
}

TEST(a_deadline_ends_an_operation_and_not_early) {
    struct connection *connection = new_connection(pool());
    struct probe *receive = new_probe();
    uint64_t deadline_ns = quern_now() + SOON_NS;
    assert_ok(quern_op_set_deadline(&receive->op, deadline_ns));
    assert_completes(start_receive(receive, connection->stream, 8), QUERN_ETIMEDOUT);
    assert_true(receive->completed_ns >= deadline_ns);
    check_round_trip(connection);
}

TEST(a_deadline_that_has_already_passed_is_still_a_deadline) {
    quern_handle *stream = new_connection(pool())->stream;
    struct probe *receive = new_probe();
    assert_ok(quern_op_set_deadline(&receive->op, 0));
    assert_completes(start_receive(receive, stream, 8), QUERN_ETIMEDOUT);
    assert_completes(start_receive(timed_probe(0), stream, 8), QUERN_ETIMEDOUT);
}

TEST(the_largest_timeout_never_passes) {
    struct connection *connection = new_connection(pool());
    struct probe *first = start_receive(timed_probe(QUERN_FOREVER), connection->stream, 1);
    struct probe *second = start_receive(timed_probe(QUERN_FOREVER - 1), connection->stream, 1);
    assert_pending(first);
    peer_send(connection, 2);
    assert_transfers(first, 1);
    assert_transfers(second, 1);
}

TEST(a_ticket_and_a_deadline_belong_to_one_start_only) {
    struct connection *connection = new_connection(pool());
    struct probe *receive = ticketed_probe();
    assert_ok(quern_op_set_timeout(&receive->op, 1));
    assert_completes(start_receive(receive, connection->stream, 1), QUERN_ETIMEDOUT);
    quern_ticket stale = receive->ticket;
    for (int round = 0; round < 2; round++) {
        atomic_store(&receive->completions.value, 0);
        /* With a ticket of its own, the new start probably reuses the old one's record. */
        if (round == 1)
            assert_ok(quern_op_set_ticket(&receive->op, NEW(quern_ticket)));
        start_receive(receive, connection->stream, 1);
        quern_cancel(stale);
        quern_cancel(receive->ticket);
        assert_pending(receive);
        peer_send(connection, 1);
        assert_transfers(receive, 1);
    }
}

/* So many that the new operations must take over records of the old. */
TEST(stale_tickets_cancel_none_of_the_operations_that_follow) {
    enum {
        COUNT = 2000
    };
    struct connection *connection = new_connection(pool());
    struct probe *probes[2][COUNT];
    for (size_t round = 0; round < 2; round++) {
        for (size_t i = 0; i < COUNT; i++)
            probes[round][i] = start_receive(ticketed_probe(), connection->stream, 1);
        for (size_t i = 0; round == 1 && i < COUNT; i++)
            quern_cancel(probes[0][i]->ticket);
        peer_send(connection, COUNT);
        for (size_t i = 0; i < COUNT; i++)
            assert_transfers(probes[round][i], 1);
    }
}

TEST(a_cancel_takes_one_receive_out_of_the_middle_of_the_queue) {
    struct connection *connection = new_connection(pool());
    struct probe *receives[3];
    for (size_t i = 0; i < COUNT_OF(receives); i++)
        receives[i] = start_receive(ticketed_probe(), connection->stream, 1);
    quern_cancel(receives[1]->ticket);
    assert_completes(receives[1], QUERN_ECANCELED);
    peer_send(connection, 2);
    assert_transfers(receives[0], 1);
    assert_transfers(receives[2], 1);
    assert_true(is_pattern(receives[2]->data, 1, 1));
}

TEST(a_send_that_stops_part_way_says_how_far_and_fails_later_sends) {
    struct connection *connection = new_connection(pool());
    struct probe *send = start_stalled_send(ticketed_probe(), connection);
    uint64_t before = connection->sent - STALLED_SIZE;
    struct probe *behind = start_send(new_probe(), connection, 1);
    assert_true(peer_receives(connection, before + 1));
    quern_cancel(send->ticket);
    assert_completes(send, QUERN_ECANCELED);
    assert_in_range(send->op.bytes, 1, STALLED_SIZE - 1);
    assert_completes(behind, QUERN_EPIPE);
    assert_completes(start_send(new_probe(), connection, 1), QUERN_EPIPE);
    size_t sent;
    assert_status(quern_try_send(connection->stream, "x", 1, &sent), QUERN_EPIPE);
    assert_int_equal(quern_queued_bytes(connection->stream), 0);

    assert_completes(start_close(connection->stream), QUERN_OK);
    assert_int_equal(peer_receive_to_end(connection), 0);
    check_peer_total(connection, before + send->op.bytes);
}

TEST(a_cancelled_or_late_accept_leaves_the_listener_usable) {
    struct listener listener = listen_on(pool(), NULL);
    struct probe *accept = start_accept(ticketed_probe(), listener.handle);
    assert_completes(start_accept(timed_probe(SOON_NS), listener.handle), QUERN_ETIMEDOUT);
    quern_cancel(accept->ticket);
    assert_completes(accept, QUERN_ECANCELED);
    assert_null(accept->op.opened);
    check_round_trip(accept_peer(&listener, NULL));
}

TEST(cancel_all_ends_everything_pending_on_one_handle) {
    struct connection *connection = new_connection(pool()), *other = new_connection(pool());
    struct probe *bystander = start_receive(new_probe(), other->stream, 1);
    struct probe *probes[] = {start_receive(new_probe(), connection->stream, 1),
                              start_pooled_receive(timed_probe(NEVER_NS), connection->stream),
                              start_stalled_send(new_probe(), connection)};
    quern_cancel_all(connection->stream);
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        assert_completes(probes[i], QUERN_ECANCELED);
    assert_pending(bystander);
    peer_send(connection, 1);
    assert_transfers(start_receive(new_probe(), connection->stream, 1), 1);
}

TEST(a_receive_that_races_its_cancel_delivers_its_byte_once) {
    struct connection *connection = new_connection(pool());
    for (size_t i = 0; i < 300; i++) {
        struct probe *receive = i % 2 ? timed_probe(i * 500) : ticketed_probe();
        start_receive(receive, connection->stream, 8);
        peer_send(connection, 1);
        quern_cancel(receive->ticket);
        if (probe_wait(receive) != QUERN_OK) {
            assert_completes(receive, i % 2 ? QUERN_ETIMEDOUT : QUERN_ECANCELED);
            assert_int_equal(receive->op.bytes, 0);
            receive = start_receive(new_probe(), connection->stream, 8);
        }
        assert_transfers(receive, 1);
        assert_true(is_pattern(receive->data, 1, i));
    }
}

TEST(an_accept_that_races_its_cancel_delivers_its_connection_once) {
    struct listener listener = listen_on(pool(), NULL);
    for (size_t i = 0; i < 100; i++) {
        struct probe *accept = i % 2 ? timed_probe(i * 2000) : ticketed_probe();
        start_accept(accept, listener.handle);
        struct connection *connection = connect_peer(&listener);
        quern_cancel(accept->ticket);
        if (probe_wait(accept) != QUERN_OK) {
            assert_completes(accept, i % 2 ? QUERN_ETIMEDOUT : QUERN_ECANCELED);
            assert_null(accept->op.opened);
            assert_completes(accept = start_accept(new_probe(), listener.handle), QUERN_OK);
        }
        connection->stream = accept->op.opened;
        check_round_trip(connection);
        reset_peer(connection);
        assert_completes(start_close(connection->stream), QUERN_OK);
    }
}

TEST(a_connect_that_races_its_cancel_has_a_handle_only_if_it_succeeded) {
    struct listener listener = listen_on(pool(), NULL);
    for (size_t i = 0; i < 50; i++) {
        struct probe *connect = i % 2 ? timed_probe(i * 2000) : ticketed_probe();
        quern_cancel(start_connect(connect, &listener.address, NULL)->ticket);
        if (probe_wait(connect) == QUERN_OK) {
            assert_completes(start_close(connect->op.opened), QUERN_OK);
        } else {
            assert_completes(connect, i % 2 ? QUERN_ETIMEDOUT : QUERN_ECANCELED);
            assert_null(connect->op.opened);
        }
    }
}

TEST(thousands_of_deadlines_that_pass_together_all_fire) {
    enum {
        RECEIVES = 6000
    };
    struct connection *connections[20];
    for (size_t i = 0; i < COUNT_OF(connections); i++)
        connections[i] = new_connection(pool());
    struct probe *receives = NEW_ARRAY(struct probe, RECEIVES);
    uint64_t deadline_ns = quern_now() + 10 * SOON_NS;
    for (size_t i = 0; i < RECEIVES; i++) {
        assert_ok(quern_op_set_deadline(&receives[i].op, deadline_ns));
        start_receive(&receives[i], connections[i % COUNT_OF(connections)]->stream, 1);
    }
    for (size_t i = 0; i < RECEIVES; i++) {
        assert_completes(&receives[i], QUERN_ETIMEDOUT);
        assert_true(receives[i].completed_ns >= deadline_ns);
    }
    for (size_t i = 0; i < COUNT_OF(connections); i++)
        check_round_trip(connections[i]);
}

TEST(hundreds_of_sockets_that_become_ready_unwatched_are_all_served) {
    enum {
        STREAMS = 600
    };
    start_runtime((quern_config){.workers = 1, .stand_ins = 1});
    struct listener listener = listen_on(pool(), NULL);
    struct connection **connections = NEW_ARRAY(struct connection *, STREAMS);
    struct probe *receives = NEW_ARRAY(struct probe, STREAMS);
    for (size_t i = 0; i < STREAMS; i++) {
        connections[i] = accept_peer(&listener, NULL);
        start_receive(&receives[i], connections[i]->stream, 8);
    }
    struct hold *first = hold_thread(pool(), BLOCKING), *second = hold_thread(pool(), BLOCKING);
    for (size_t i = 0; i < STREAMS; i++)
        peer_send(connections[i], 1);
    release_hold(first);
    release_hold(second);
    for (size_t i = 0; i < STREAMS; i++) {
        assert_transfers(&receives[i], 1);
        reset_peer(connections[i]);
    }
}
