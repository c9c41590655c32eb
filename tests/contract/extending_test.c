/* The examples of doc/extending.md. tests/sim runs them too. */
#include "../programs/manual/extending.h"
#include "connection.h"

static struct probe *start_receive_all(struct probe *probe, quern_handle *stream, size_t size) {
    probe->data = scratch(size);
    assert_ok(receive_all(&probe->op, stream, probe->data, size, probe_done));
    return probe;
}

static quern_handle *inverted(quern_handle *lower) {
    quern_handle *stream;
    assert_ok(invert(lower, &stream));
    return stream;
}

TEST(receive_all_waits_for_every_byte_and_reports_an_early_end) {
    struct connection *connection = new_connection(pool());
    struct probe *whole = start_receive_all(new_probe(), connection->stream, 10);
    peer_send(connection, 4);
    assert_pending(whole);
    peer_send(connection, 9);
    assert_transfers(whole, 10);
    assert_true(is_pattern(whole->data, 10, 0));
    close_peer(connection);
    struct probe *rest = start_receive_all(new_probe(), connection->stream, 10);
    assert_completes(rest, QUERN_EEOF);
    assert_int_equal(rest->op.bytes, 3);
}

TEST(receive_all_ends_with_its_deadline_its_ticket_or_shutdown_on_either_stream) {
    quern_handle *streams[] = {new_connection(pool())->stream,
                               inverted(new_connection(pool())->stream)};
    struct probe *left[2];
    for (size_t i = 0; i < 2; i++) {
        assert_completes(start_receive_all(timed_probe(SOON_NS), streams[i], 1), QUERN_ETIMEDOUT);
        struct probe *cancelled = start_receive_all(ticketed_probe(), streams[i], 1);
        quern_cancel(cancelled->ticket);
        assert_completes(cancelled, QUERN_ECANCELED);
        left[i] = start_receive_all(new_probe(), streams[i], 1);
    }
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_completes(left[0], QUERN_ECANCELED);
    assert_completes(left[1], QUERN_ECANCELED);
}

TEST(the_transport_inverts_what_it_sends) {
    quern_handle *first, *second;
    assert_ok(quern_stream_pair(pool(), KIB, &first, &second));
    assert_ok(quern_send(&new_probe()->op, inverted(first), "\x0f\x55", 2, probe_done));
    struct probe *receive = start_receive_all(new_probe(), second, 2);
    assert_transfers(receive, 2);
    assert_memory_equal(receive->data, "\xf0\xaa", 2);
}

TEST(receive_all_through_the_transport_comes_out_of_a_port_as_a_packet) {
    quern_port *port = new_port();
    quern_handle *first, *second;
    assert_ok(quern_stream_pair(quern_port_executor(port), KIB, &first, &second));
    quern_op *receive = NEW(quern_op);
    char *data = scratch(64 * KIB);
    assert_ok(receive_all(receive, inverted(second), data, 64 * KIB, NULL));
    assert_ok(quern_send(&new_probe()->op, inverted(first), pattern_at(0), 64 * KIB, probe_done));
    quern_packet packet;
    for (int count = 0; count == 0;) {
        count = quern_port_wait(port, &packet, 1, PATIENCE_NS);
        assert_in_range(count, 0, 1);
    }
    quern_port_leave();
    assert_ptr_equal(packet.op, receive);
    assert_ok(receive->status);
    assert_true(is_pattern(data, 64 * KIB, 0));
}

struct call {
    struct doorbell *doorbell;
    struct probe *probe;
};

static void wait_there(void *argument) {
    struct call *call = argument;
    doorbell_wait(&call->probe->op, call->doorbell, probe_done);
}

static void ring_there(void *doorbell) {
    doorbell_ring(doorbell);
}

static struct probe *start_wait(struct probe *probe, struct doorbell *doorbell) {
    run_on(doorbell->strand, wait_there, &(struct call){doorbell, probe});
    return probe;
}

TEST(the_doorbell_ends_with_a_ring_its_deadline_or_its_ticket) {
    struct doorbell *doorbell = NEW(struct doorbell);
    doorbell->strand = new_strand(pool());
    assert_completes(start_wait(timed_probe(SOON_NS), doorbell), QUERN_ETIMEDOUT);
    struct probe *cancelled = start_wait(ticketed_probe(), doorbell);
    assert_completes(start_wait(new_probe(), doorbell), QUERN_EBUSY);
    quern_cancel(cancelled->ticket);
    assert_completes(cancelled, QUERN_ECANCELED);
    struct probe *answered = start_wait(new_probe(), doorbell);
    run_on(doorbell->strand, ring_there, doorbell);
    assert_completes(answered, QUERN_OK);
}
