/* The relay, between two connections whose far ends are the test's. */
#include "connection.h"

struct tunnel {
    struct connection *ends[2];
    quern_relay_counts forward, backward;
    struct probe *probe;
};

static struct tunnel *new_tunnel(void) {
    struct tunnel *tunnel = NEW(struct tunnel);
    tunnel->ends[0] = new_connection(pool());
    tunnel->ends[1] = new_connection(pool());
    return tunnel;
}

static struct tunnel *start_relay(struct tunnel *tunnel, struct probe *probe,
                                  quern_relay_config config) {
    config.forward = &tunnel->forward;
    config.backward = &tunnel->backward;
    tunnel->probe = probe;
    assert_ok(quern_relay(&probe->op, tunnel->ends[0]->stream, tunnel->ends[1]->stream, &config,
                          probe_done));
    return tunnel;
}

static struct tunnel *plain_relay(void) {
    return start_relay(new_tunnel(), ticketed_probe(), (quern_relay_config){0});
}

static void pass(struct tunnel *tunnel, int from, size_t size) {
    peer_send(tunnel->ends[from], size);
    assert_true(peer_receives(tunnel->ends[!from], tunnel->ends[from]->peer_sent));
}

/* It stops early if the connection is reset. */
static void send_bulk(void *argument) {
    struct connection *end = argument;
    if (peer_write(end, pattern_at(end->peer_sent), PATTERN_SPAN))
        shut_down_peer(end);
}

/* Even a graceful close must not look like the end of the stream. */
static void check_is_cut(struct connection *end) {
    quern_op op = {0};
    WAIT_FOR(quern_close_gracefully, &op, end->stream, NEVER_NS);
    assert_int_not_equal(peer_receive_to_end(end), 0);
}

TEST(a_relay_carries_bulk_data_each_way_and_counts_it) {
    struct tunnel *tunnel = plain_relay();
    pass(tunnel, 0, 5);
    for (int from = 0; from < 2; from++) {
        struct thread *sender = start_thread(send_bulk, tunnel->ends[from]);
        assert_int_equal(peer_receive_to_end(tunnel->ends[!from]), 0);
        join_thread(sender);
    }
    assert_transfers(tunnel->probe, 2 * PATTERN_SPAN + 5);
    assert_int_equal(tunnel->ends[1]->peer_received, PATTERN_SPAN + 5);
    assert_int_equal(tunnel->ends[0]->peer_received, PATTERN_SPAN);
    assert_int_equal(tunnel->forward.received, PATTERN_SPAN + 5);
    assert_int_equal(tunnel->forward.sent, PATTERN_SPAN + 5);
    assert_int_equal(tunnel->backward.sent, PATTERN_SPAN);
}

TEST(a_relay_keeps_the_order_of_pieces_of_any_size) {
    uint64_t random = random_seed(0);
    struct tunnel *tunnel = plain_relay();
    for (int i = 0; i < 100; i++)
        pass(tunnel, (int)random_below(&random, 2),
             1 + random_below(&random, (size_t)2 << random_below(&random, 16)));
    shut_down_peer(tunnel->ends[1]);
    shut_down_peer(tunnel->ends[0]);
    assert_transfers(tunnel->probe, tunnel->ends[0]->peer_sent + tunnel->ends[1]->peer_sent);
}

TEST(a_relay_sends_buffered_input_first_and_behind_queued_sends) {
    struct tunnel *tunnel = new_tunnel();
    struct connection *source = tunnel->ends[0], *destination = tunnel->ends[1];
    struct probe *queued = start_stalled_send(new_probe(), destination);
    source->peer_sent = destination->sent;
    peer_send(source, 40000);
    quern_op op = {0};
    quern_slice view;
    assert_ok(WAIT_FOR(quern_peek, &op, source->stream, 40000, &view));
    start_relay(tunnel, new_probe(), (quern_relay_config){0});
    pass(tunnel, 0, 30000);
    assert_transfers(queued, STALLED_SIZE);
}

TEST(a_relay_passes_a_reset_on_from_either_end) {
    for (int from = 0; from < 2; from++) {
        struct tunnel *tunnel = plain_relay();
        pass(tunnel, from, 40000);
        reset_peer(tunnel->ends[from]);
        assert_completes(tunnel->probe, QUERN_ECONNRESET);
        check_is_cut(tunnel->ends[!from]);
    }
}

TEST(a_relay_notices_a_reset_that_follows_a_half_close) {
    struct tunnel *tunnel = plain_relay();
    shut_down_peer(tunnel->ends[0]);
    assert_int_equal(peer_receive_to_end(tunnel->ends[1]), 0);
    pass(tunnel, 1, 100);
    reset_peer(tunnel->ends[0]);
    assert_completes(tunnel->probe, QUERN_ECONNRESET);
}

TEST(a_cancelled_relay_tells_what_it_dropped_and_leaves_none_of_it_to_the_next) {
    struct tunnel *tunnel = plain_relay();
    struct connection *destination = tunnel->ends[1];
    struct thread *sender = start_thread(send_bulk, tunnel->ends[0]);
    assert_true(peer_receives(destination, 256 * KIB));
    settle();
    quern_cancel(tunnel->probe->ticket);
    assert_completes(tunnel->probe, QUERN_ECANCELED);
    assert_in_range(tunnel->forward.sent, 1, tunnel->forward.received);
    assert_int_equal(tunnel->probe->op.bytes, tunnel->forward.sent);
    assert_true(peer_receives(destination, tunnel->forward.sent));
    if (tunnel->forward.sent != tunnel->forward.received)
        assert_completes(start_send(new_probe(), destination, 1), QUERN_EPIPE);
    check_is_cut(destination);
    assert_completes(start_close(tunnel->ends[0]->stream), QUERN_OK);
    join_thread(sender);

    tunnel = plain_relay();
    start_thread(send_bulk, tunnel->ends[0]);
    assert_int_equal(peer_receive_to_end(tunnel->ends[1]), 0);
    assert_int_equal(tunnel->ends[1]->peer_received, PATTERN_SPAN);
}

TEST(a_relay_ends_at_its_idle_timeout_its_deadline_or_its_scopes_cancel) {
    struct tunnel *idle =
        start_relay(new_tunnel(), new_probe(), (quern_relay_config){.idle_timeout_ns = SOON_NS});
    assert_completes(idle->probe, QUERN_ETIMEDOUT);
    check_is_cut(idle->ends[0]);
    check_is_cut(idle->ends[1]);

    struct tunnel *late = new_tunnel();
    start_relay(late, timed_probe(SOON_NS), (quern_relay_config){.idle_timeout_ns = NEVER_NS});
    assert_completes(late->probe, QUERN_ETIMEDOUT);

    quern_scope *scope;
    struct probe *member = new_probe();
    quern_op close = {0};
    assert_ok(quern_scope_create(runtime(), NULL, NULL, &scope));
    assert_ok(quern_op_set_scope(&member->op, scope));
    pass(start_relay(new_tunnel(), member, (quern_relay_config){0}), 1, 7);
    quern_scope_cancel(scope);
    assert_ok(WAIT_FOR(quern_scope_close, &close, scope, pool()));
    assert_completes(member, QUERN_ECANCELED);
}

TEST(a_one_way_relay_leaves_the_other_direction_alone) {
    struct tunnel *tunnel =
        start_relay(new_tunnel(), new_probe(), (quern_relay_config){.one_way = true});
    peer_send(tunnel->ends[1], 1);
    pass(tunnel, 0, 1000);
    shut_down_peer(tunnel->ends[0]);
    assert_transfers(tunnel->probe, 1000);
    assert_int_equal(peer_receive_to_end(tunnel->ends[1]), 0);
    assert_transfers(start_receive(new_probe(), tunnel->ends[1]->stream, 9), 1);
}

TEST(a_relay_from_a_stream_to_itself_echoes) {
    struct connection *end = new_connection(pool());
    struct probe *relay = new_probe();
    assert_status(quern_relay(&relay->op, end->stream, end->stream, NULL, probe_done),
                  QUERN_EINVAL);
    assert_ok(quern_relay(&relay->op, end->stream, end->stream,
                          &(quern_relay_config){.one_way = true}, probe_done));
    peer_send(end, 50000);
    shut_down_peer(end);
    assert_int_equal(peer_receive_to_end(end), 0);
    assert_transfers(relay, 50000);
}

TEST(a_relay_into_a_pipe_ends_without_a_half_close) {
    struct connection *source = new_connection(pool());
    quern_handle *reader, *writer;
    quern_op op = {0};
    char data[100];
    assert_ok(quern_pipe(pool(), &reader, &writer));
    peer_send(source, sizeof data);
    shut_down_peer(source);
    assert_ok(
        WAIT_FOR(quern_relay, &op, source->stream, writer, &(quern_relay_config){.one_way = true}));
    assert_ok(WAIT_FOR(quern_receive_exactly, &op, reader, data, sizeof data));
    assert_true(is_pattern(data, sizeof data, 0));
}

TEST(a_relay_ends_when_a_stream_is_closed_and_refuses_a_listener) {
    struct tunnel *tunnel = plain_relay();
    pass(tunnel, 0, 1);
    assert_completes(start_close(tunnel->ends[1]->stream), QUERN_OK);
    assert_completes(tunnel->probe, QUERN_ECANCELED);
    quern_op op = {0};
    quern_handle *listener = listen_on(pool(), NULL).handle;
    assert_status(WAIT_FOR(quern_relay, &op, tunnel->ends[0]->stream, listener, NULL),
                  QUERN_ENOTSUP);
    check_is_cut(tunnel->ends[0]);
}

TEST(shutdown_cancels_a_relay) {
    struct tunnel *tunnel = plain_relay();
    pass(tunnel, 0, 50000);
    assert_ok(end_runtime(runtime(), 0, QUERN_FOREVER, NULL));
    assert_completes(tunnel->probe, QUERN_ECANCELED);
    assert_int_not_equal(peer_receive_to_end(tunnel->ends[1]), 0);
}
