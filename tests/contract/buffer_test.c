/* Pooled receives and their buffers. */
#include "connection.h"

static quern_buffer *receive_buffer(struct connection *connection) {
    struct probe *receive = start_pooled_receive(new_probe(), connection->stream);
    peer_send(connection, 1);
    assert_transfers(receive, 1);
    assert_non_null(receive->op.buffer);
    return receive->op.buffer;
}

static struct probe *start_starved_receive(struct probe *probe, struct connection *connection) {
    start_pooled_receive(probe, connection->stream);
    peer_send(connection, 1);
    assert_pending(probe);
    return probe;
}

TEST(pooled_receives_deliver_the_stream_in_buffers_of_the_configured_size) {
    start_runtime((quern_config){.buffer_size = 100});
    struct connection *connection = new_connection(pool());
    peer_send(connection, 1050);
    shut_down_peer(connection);
    struct probe *receive = new_probe();
    for (size_t received = 0; received < 1050; received += receive->op.bytes) {
        assert_in_range(probe_wait_bytes(start_pooled_receive(receive, connection->stream)), 1,
                        100);
        assert_int_equal(quern_buffer_size(receive->op.buffer), receive->op.bytes);
        assert_true(is_pattern(quern_buffer_data(receive->op.buffer), receive->op.bytes, received));
        quern_buffer_release(receive->op.buffer);
        atomic_store(&receive->completions.value, 0);
    }
    assert_transfers(start_pooled_receive(receive, connection->stream), 0);
    assert_null(receive->op.buffer);
    quern_buffer_release(NULL);
}

TEST(a_retained_buffer_keeps_its_bytes_and_outlives_its_stream) {
    struct connection *connection = new_connection(pool());
    quern_buffer *kept = receive_buffer(connection);
    assert_ptr_equal(quern_buffer_retain(kept), kept);
    quern_buffer_release(kept);
    for (int i = 0; i < 10; i++) {
        quern_buffer *other = receive_buffer(connection);
        assert_ptr_not_equal(other, kept);
        quern_buffer_release(other);
    }
    assert_completes(start_close(connection->stream), QUERN_OK);
    assert_true(is_pattern(quern_buffer_data(kept), 1, 0));
    quern_buffer_release(kept);
}

static void release_after_send(quern_op *op) {
    quern_buffer_release(op->buffer);
    probe_done(op);
}

TEST(one_buffer_can_be_broadcast) {
    quern_buffer *buffer = receive_buffer(new_connection(pool()));
    struct connection *listeners[5];
    struct probe *sends[COUNT_OF(listeners)];
    for (size_t i = 0; i < COUNT_OF(listeners); i++) {
        listeners[i] = new_connection(pool());
        sends[i] = new_probe();
        sends[i]->op.buffer = quern_buffer_retain(buffer);
        assert_ok(quern_send(&sends[i]->op, listeners[i]->stream, quern_buffer_data(buffer), 1,
                             release_after_send));
    }
    quern_buffer_release(buffer);
    for (size_t i = 0; i < COUNT_OF(listeners); i++) {
        assert_true(peer_receives(listeners[i], 1));
        assert_transfers(sends[i], 1);
        assert_ptr_equal(sends[i]->op.buffer, buffer);
    }
}

TEST(silent_connections_hold_no_buffer) {
    start_runtime((quern_config){.buffer_size = MIB});
    struct listener listener = listen_on(pool(), NULL);
    size_t before = atomic_load(&usage.live_bytes);
    for (int i = 0; i < 100; i++) {
        struct connection *connection = accept_peer(&listener, NULL);
        if (i % 2)
            quern_buffer_release(receive_buffer(connection));
        start_pooled_receive(new_probe(), connection->stream);
    }
    settle();
    /* Each thread may keep a few at hand. */
    assert_in_range(atomic_load(&usage.live_bytes), 0, before + 25 * MIB);
}

TEST(a_stream_past_its_share_waits_without_spinning_and_resumes) {
    start_runtime((quern_config){.buffer_size = KIB, .buffer_limit = 16});
    struct connection *connection = new_connection(pool());
    quern_buffer *held[3];
    for (size_t i = 0; i < COUNT_OF(held); i++)
        held[i] = receive_buffer(connection);
    struct probe *starved = start_starved_receive(new_probe(), connection);
    assert_true(process_rests());
    struct connection *other = new_connection(pool());
    for (size_t i = 0; i < COUNT_OF(held); i++)
        receive_buffer(other);
    assert_pending(starved);
    quern_buffer_release(held[1]);
    assert_transfers(starved, 1);
    assert_true(is_pattern(quern_buffer_data(starved->op.buffer), 1, COUNT_OF(held)));
}

TEST(a_dry_pool_still_gives_each_stream_one_buffer_and_recovers) {
    start_runtime((quern_config){.buffer_size = KIB, .buffer_limit = 8});
    quern_buffer *extras[8];
    for (size_t i = 0; i < COUNT_OF(extras); i++) {
        struct connection *hoarder = new_connection(pool());
        receive_buffer(hoarder);
        extras[i] = receive_buffer(hoarder);
    }
    struct connection *connection = new_connection(pool());
    for (int i = 0; i < 5; i++)
        quern_buffer_release(receive_buffer(connection));
    receive_buffer(connection);
    struct probe *starved = start_starved_receive(new_probe(), connection);
    assert_true(process_rests());
    quern_buffer_release(extras[3]);
    assert_transfers(starved, 1);
}

TEST(a_receive_that_waits_for_a_buffer_can_be_cancelled_or_closed) {
    start_runtime((quern_config){.buffer_size = KIB, .buffer_limit = 8});
    struct connection *connection = new_connection(pool());
    quern_buffer *first = receive_buffer(connection), *second = receive_buffer(connection);
    struct probe *starved = start_starved_receive(ticketed_probe(), connection);
    quern_cancel(starved->ticket);
    assert_completes(starved, QUERN_ECANCELED);
    assert_null(starved->op.buffer);
    assert_transfers(start_receive(new_probe(), connection->stream, 8), 1);

    starved = start_starved_receive(new_probe(), connection);
    assert_completes(start_close(connection->stream), QUERN_OK);
    assert_completes(starved, QUERN_ECANCELED);
    quern_buffer_release(first);
    quern_buffer_release(second);
}

TEST(streams_that_close_while_in_line_for_a_buffer_are_freed) {
    start_runtime((quern_config){.buffer_size = 16, .buffer_limit = 1});
    struct connection *hoarder = new_connection(pool());
    receive_buffer(hoarder);
    receive_buffer(hoarder);
    struct listener listener = listen_on(pool(), NULL);
    size_t warm_bytes = 0;
    /* Under AddressSanitizer, the first 512 handles are not used again. */
    for (int i = 0; i < 1200; i++) {
        warm_bytes = i == 600 ? usage.live_bytes : warm_bytes;
        struct connection *connection = accept_peer(&listener, NULL);
        quern_buffer *first = receive_buffer(connection);
        peer_send(connection, 1);
        struct probe *second = start_pooled_receive(new_probe(), connection->stream);
        assert_completes(start_close(connection->stream), QUERN_OK);
        assert_completes(second, QUERN_ECANCELED);
        quern_buffer_release(first);
        reset_peer(connection);
    }
    assert_true(usage.live_bytes < warm_bytes + 64 * KIB);
}

static void free_after_send(quern_op *op) {
    quern_buffer_release(op->buffer);
    free(op);
}

/* An echo that never holds back by itself, so that only the pool's limits bound it. */
static void forward_freely(quern_op *op) {
    if (op->status < 0 || op->bytes == 0)
        return;
    quern_op *send = calloc(1, sizeof *send);
    if (!send)
        abort();
    send->buffer = op->buffer;
    quern_send(send, op->handle, quern_buffer_data(op->buffer), op->bytes, free_after_send);
    counter_add(op->context);
    quern_receive_pooled(op, op->handle, forward_freely);
}

static struct counter *start_echo(quern_handle *stream) {
    quern_op *op = NEW(quern_op);
    struct counter *forwarded = op->context = NEW(struct counter);
    assert_ok(quern_receive_pooled(op, stream, forward_freely));
    return forwarded;
}

static void flood(void *argument) {
    struct connection *connection = argument;
    peer_write(connection, pattern_at(0), PATTERN_SPAN);
}

TEST(a_peer_that_never_reads_its_replies_costs_little_and_holds_up_nobody) {
    start_runtime((quern_config){.buffer_size = 4 * KIB, .buffer_limit = 64});
    struct connection *greedy = new_connection(pool()), *polite = new_connection(pool());
    size_t before = atomic_load(&usage.live_bytes);
    struct counter *forwarded = start_echo(greedy->stream);
    start_echo(polite->stream);
    start_thread(flood, greedy);
    assert_reaches(forwarded, 9);
    for (size_t seen = 0; seen != counter_value(forwarded); settle())
        seen = counter_value(forwarded);
    for (int i = 0; i < 50; i++) {
        peer_send(polite, 100);
        assert_true(peer_receives(polite, polite->peer_sent));
    }
    assert_in_range(quern_queued_bytes(greedy->stream), 0, 9 * 4 * KIB);
    assert_in_range(atomic_load(&usage.live_bytes), 0, before + MIB);
    assert_true(peer_receives(greedy, PATTERN_SPAN));
}
