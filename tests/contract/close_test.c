/* The three ways to close, and handles that outlive their close. */
#include "connection.h"

static struct probe *start_graceful_close(struct probe *probe, quern_handle *handle,
                                          uint64_t timeout_ns) {
    assert_ok(quern_close_gracefully(&probe->op, handle, timeout_ns, probe_done));
    return probe;
}

static struct probe *start_abortive_close(quern_handle *handle) {
    struct probe *probe = new_probe();
    assert_ok(quern_close_abortively(&probe->op, handle, probe_done));
    return probe;
}

TEST(close_cancels_what_is_pending_and_completes_last) {
    struct connection *connection = new_connection(pool());
    struct listener listener = listen_on(pool(), NULL);
    struct probe *accept = start_accept(new_probe(), listener.handle);
    struct probe *pending[] = {start_receive(new_probe(), connection->stream, 1),
                               start_pooled_receive(timed_probe(NEVER_NS), connection->stream),
                               start_stalled_send(ticketed_probe(), connection)};
    struct probe *close = start_close(connection->stream);
    assert_completes(close, QUERN_OK);
    for (size_t i = 0; i < COUNT_OF(pending); i++) {
        assert_completes(pending[i], QUERN_ECANCELED);
        assert_true(pending[i]->order < close->order);
    }
    assert_int_equal(peer_receive_to_end(connection), 0);
    check_peer_total(connection, connection->sent - STALLED_SIZE + pending[2]->op.bytes);

    assert_completes(close = start_close(listener.handle), QUERN_OK);
    assert_completes(accept, QUERN_ECANCELED);
    assert_true(accept->order < close->order);
}

struct farewell {
    quern_handle *stream;
    struct probe send, close;
};

static void send_then_close(void *argument) {
    struct farewell *farewell = argument;
    quern_send(&farewell->send.op, farewell->stream, pattern_at(0), 100, probe_done);
    quern_close(&farewell->close.op, farewell->stream, probe_done);
}

TEST(a_small_send_just_before_a_close_still_goes_out) {
    struct connection *connection = new_connection(pool());
    struct farewell *farewell = NEW(struct farewell);
    farewell->stream = connection->stream;
    run_on(quern_handle_executor(connection->stream), send_then_close, farewell);
    assert_completes(&farewell->close, QUERN_OK);
    assert_transfers(&farewell->send, 100);
    assert_int_equal(peer_receive_to_end(connection), 0);
    assert_int_equal(connection->peer_received, 100);
}

static void receive_again_five_times(quern_op *op) {
    struct probe *probe = QUERN_CONTAINER_OF(op, struct probe, op);
    if (counter_add(op->context) < 5)
        quern_receive(op, op->handle, probe->data, 1, receive_again_five_times);
    else
        probe_done(op);
}

TEST(close_waits_for_operations_that_cancelled_callbacks_start) {
    quern_handle *stream = new_connection(pool())->stream;
    struct probe *receive = new_probe();
    receive->data = scratch(1);
    receive->op.context = NEW(struct counter);
    assert_ok(quern_receive(&receive->op, stream, receive->data, 1, receive_again_five_times));
    struct probe *close = start_close(stream);
    assert_completes(close, QUERN_OK);
    assert_completes(receive, QUERN_ECLOSED);
    assert_true(receive->order < close->order);
}

static void stay_in_callback(quern_op *op) {
    struct hold *hold = QUERN_CONTAINER_OF(op, struct hold, probe.op);
    counter_add(&hold->entered);
    gate_wait(&hold->gate);
    probe_done(op);
}

TEST(close_waits_for_a_files_running_callback_and_cannot_be_cancelled) {
    quern_handle *file = pattern_file(pool(), 1);
    struct hold *hold = NEW(struct hold);
    assert_ok(quern_file_read(&hold->probe.op, file, scratch(1), 1, 0, stay_in_callback));
    assert_reaches(&hold->entered, 1);
    struct probe *close = ticketed_probe();
    assert_ok(quern_op_set_timeout(&close->op, 1));
    assert_ok(quern_close(&close->op, file, probe_done));
    quern_cancel(close->ticket);
    assert_pending(close);
    release_hold(hold);
    assert_completes(close, QUERN_OK);
}

TEST(everything_on_a_retained_closed_handle_says_that_it_is_closed) {
    struct connection *connection = new_connection(pool());
    quern_handle *stream = quern_handle_retain(connection->stream);
    assert_ptr_equal(stream, connection->stream);
    struct probe *first = start_close(stream), *second = start_close(stream);
    assert_completes(first, QUERN_OK);
    assert_int_equal(peer_receive_to_end(connection), 0);
    struct probe *probes[] = {second,
                              start_send(new_probe(), connection, 1),
                              start_receive(timed_probe(NEVER_NS), stream, 1),
                              start_pooled_receive(new_probe(), stream),
                              start_shutdown(stream),
                              start_close(stream),
                              start_graceful_close(new_probe(), stream, NEVER_NS),
                              start_abortive_close(stream)};
    char byte;
    size_t count;
    uint64_t value;
    quern_native native;
    quern_address address;
    assert_status(quern_try_send(stream, "x", 1, &count), QUERN_ECLOSED);
    assert_status(quern_try_receive(stream, &byte, 1, &count), QUERN_ECLOSED);
    assert_status(quern_handle_native(stream, &native), QUERN_ECLOSED);
    assert_status(quern_set_option(stream, QUERN_OPTION_NO_DELAY, 1), QUERN_ECLOSED);
    assert_status(quern_get_option(stream, QUERN_OPTION_SEND_LIMIT, &value), QUERN_ECLOSED);
    assert_status(quern_local_address(stream, &address), QUERN_ECLOSED);
    assert_status(quern_peer_address(stream, &address), QUERN_ECLOSED);
    assert_int_equal(quern_queued_bytes(stream), 0);
    quern_cancel_all(stream);
    quern_handle_release(stream);
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        assert_completes(probes[i], QUERN_ECLOSED);
}

TEST(closed_listeners_and_files_say_that_they_are_closed) {
    quern_handle *listener = quern_handle_retain(listen_on(pool(), NULL).handle);
    quern_handle *file = quern_handle_retain(pattern_file(pool(), 1));
    assert_completes(start_graceful_close(new_probe(), listener, NEVER_NS), QUERN_OK);
    assert_completes(start_abortive_close(file), QUERN_OK);
    assert_completes(start_accept(new_probe(), listener), QUERN_ECLOSED);
    assert_completes(start_read(new_probe(), file, 1, 0), QUERN_ECLOSED);
    quern_handle_release(listener);
    quern_handle_release(file);
}

TEST(releasing_a_handle_does_not_close_it) {
    struct connection *connection = new_connection(pool());
    quern_handle_release(quern_handle_retain(connection->stream));
    check_round_trip(connection);
}

TEST(a_reused_descriptor_gets_none_of_the_old_handles_io) {
    struct listener listener = listen_on(pool(), NULL);
    struct connection *old = accept_peer(&listener, NULL);
    for (int round = 0; round < 40; round++) {
        quern_handle *stream = quern_handle_retain(old->stream);
        struct connection *fresh = connect_peer(&listener);
        struct probe *receive = start_receive(new_probe(), stream, 8);
        struct probe *send = start_stalled_send(new_probe(), old);
        peer_send(fresh, 1);
        struct probe *close = start_close(stream);
        if (round % 2)
            assert_completes(close, QUERN_OK);
        struct probe *accept = start_accept(new_probe(), listener.handle);
        assert_completes(accept, QUERN_OK);
        fresh->stream = accept->op.opened;

        assert_completes(start_send(new_probe(), old, 1), QUERN_ECLOSED);
        quern_handle_release(stream);
        assert_completes(receive, QUERN_ECANCELED);
        assert_completes(send, QUERN_ECANCELED);
        assert_int_equal(peer_receive_to_end(old), 0);
        assert_false(peer_sockets()->readable(fresh->peer));
        assert_transfers(start_receive(new_probe(), fresh->stream, 8), 1);
        old = fresh;
    }
}

TEST(a_graceful_close_flushes_sends_fin_and_drains_until_the_peer_ends) {
    struct connection *connection = new_connection(pool());
    struct probe *receive = start_receive(new_probe(), connection->stream, 1);
    struct probe *send = start_stalled_send(new_probe(), connection);
    struct probe *close = start_graceful_close(new_probe(), connection->stream, QUERN_FOREVER);
    assert_completes(receive, QUERN_ECANCELED);
    /* More than the OS can hold, from a peer that writes before it reads. */
    peer_send(connection, MIB);
    assert_int_equal(peer_receive_to_end(connection), 0);
    assert_int_equal(connection->peer_received, connection->sent);
    assert_transfers(send, STALLED_SIZE);
    peer_send(connection, MIB);
    assert_pending(close);
    shut_down_peer(connection);
    assert_completes(close, QUERN_OK);
}

TEST(a_graceful_close_still_flushes_when_the_peer_ended_first) {
    struct connection *connection = new_connection(pool());
    shut_down_peer(connection);
    struct probe *send = start_stalled_send(new_probe(), connection);
    struct probe *close = start_graceful_close(new_probe(), connection->stream, NEVER_NS);
    assert_pending(close);
    assert_int_equal(peer_receive_to_end(connection), 0);
    assert_transfers(send, STALLED_SIZE);
    assert_completes(close, QUERN_OK);
}

TEST(a_graceful_close_gives_up_at_its_timeout) {
    struct connection *silent = new_connection(pool()), *deaf = new_connection(pool());
    uint64_t started_ns = quern_now();
    struct probe *close = start_graceful_close(new_probe(), silent->stream, SOON_NS);
    assert_completes(close, QUERN_ETIMEDOUT);
    assert_true(close->completed_ns - started_ns >= SOON_NS);
    assert_int_not_equal(peer_receive_to_end(silent), OS_FAILED);

    struct probe *send = start_stalled_send(new_probe(), deaf);
    close = start_graceful_close(new_probe(), deaf->stream, SOON_NS);
    assert_completes(close, QUERN_ETIMEDOUT);
    int status = probe_wait(send);
    assert_true(status == QUERN_ECANCELED || status == QUERN_ETIMEDOUT);
    assert_true(send->order < close->order);
}

TEST(a_graceful_close_that_is_cancelled_or_reset_still_closes) {
    struct connection *connection = new_connection(pool());
    quern_handle *stream = quern_handle_retain(connection->stream);
    struct probe *close = start_graceful_close(ticketed_probe(), stream, NEVER_NS);
    assert_completes(start_send(new_probe(), connection, 1), QUERN_ECLOSED);
    quern_cancel(close->ticket);
    assert_completes(close, QUERN_ECANCELED);
    assert_completes(start_close(stream), QUERN_ECLOSED);
    quern_handle_release(stream);

    connection = new_connection(pool());
    start_stalled_send(new_probe(), connection);
    close = start_graceful_close(new_probe(), connection->stream, NEVER_NS);
    reset_peer(connection);
    assert_completes(close, QUERN_ECONNRESET);
}

TEST(cancelling_all_ends_a_graceful_close) {
    quern_handle *stream = quern_handle_retain(new_connection(pool())->stream);
    struct probe *close = start_graceful_close(new_probe(), stream, NEVER_NS);
    quern_cancel_all(stream);
    quern_handle_release(stream);
    assert_completes(close, QUERN_ECANCELED);
}

TEST(an_abortive_close_resets_the_connection) {
    struct connection *idle = new_connection(pool()), *busy = new_connection(pool());
    assert_completes(start_abortive_close(idle->stream), QUERN_OK);
    assert_int_equal(peer_receive_to_end(idle), OS_RESET);

    struct probe *send = start_stalled_send(new_probe(), busy);
    assert_completes(start_abortive_close(busy->stream), QUERN_OK);
    assert_completes(send, QUERN_ECANCELED);
    assert_int_equal(peer_receive_to_end(busy), OS_RESET);
}

enum {
    RIVALS = 3,
    RIVAL_SENDS = 20
};

struct rival {
    quern_handle *stream;
    struct counter *gate;
    struct probe sends[RIVAL_SENDS], receive, close;
    char byte;
};

static void use_and_close(void *argument) {
    struct rival *rival = argument;
    gate_wait(rival->gate);
    quern_receive(&rival->receive.op, rival->stream, &rival->byte, 1, probe_done);
    for (size_t i = 0; i < RIVAL_SENDS; i++)
        quern_send(&rival->sends[i].op, rival->stream, "x", 1, probe_done);
    quern_close(&rival->close.op, rival->stream, probe_done);
    quern_handle_release(rival->stream);
}

static void check_one_of(int status, int first, int second) {
    assert_status(status, status == first ? first : second);
}

TEST(of_threads_that_race_to_use_and_close_a_stream_one_closes_it) {
    struct listener listener = listen_on(pool(), NULL);
    for (int round = 0; round < 30; round++) {
        struct connection *connection = accept_peer(&listener, NULL);
        struct rival *rivals = NEW_ARRAY(struct rival, RIVALS);
        struct counter *gate = NEW(struct counter);
        struct thread *threads[RIVALS];
        for (size_t i = 0; i < RIVALS; i++) {
            rivals[i].stream = quern_handle_retain(connection->stream);
            rivals[i].gate = gate;
            threads[i] = start_thread(use_and_close, &rivals[i]);
        }
        counter_add(gate);
        long closers = 0, sent = 0, count;
        for (size_t i = 0; i < RIVALS; i++) {
            join_thread(threads[i]);
            check_one_of(probe_wait(&rivals[i].close), QUERN_OK, QUERN_ECLOSED);
            check_one_of(probe_wait(&rivals[i].receive), QUERN_ECANCELED, QUERN_ECLOSED);
            closers += rivals[i].close.op.status == QUERN_OK;
            for (size_t j = 0; j < RIVAL_SENDS; j++) {
                assert_int_not_equal(probe_wait(&rivals[i].sends[j]), PROBE_STUCK);
                sent += (long)rivals[i].sends[j].op.bytes;
            }
        }
        assert_int_equal(closers, 1);
        char data[RIVALS * RIVAL_SENDS];
        while ((count = peer_read(connection, data, sizeof data)) > 0)
            sent -= count;
        assert_int_equal(count, 0);
        assert_int_equal(sent, 0);
    }
}
