/* Sending and receiving: order, wholeness, the end of the stream, limits. */
#include "connection.h"

TEST(queued_receives_fill_and_complete_in_call_order) {
    struct connection *connection = new_connection(pool());
    struct probe *receives[40];
    for (size_t i = 0; i < COUNT_OF(receives); i++)
        receives[i] = start_receive(new_probe(), connection->stream, 1);
    peer_send(connection, COUNT_OF(receives));
    for (size_t i = 0; i < COUNT_OF(receives); i++) {
        assert_transfers(receives[i], 1);
        assert_true(is_pattern(receives[i]->data, 1, i));
        assert_true(i == 0 || receives[i]->order > receives[i - 1]->order);
    }
}

TEST(queued_sends_go_out_whole_and_in_order_with_shutdown_behind_them) {
    struct connection *connection = new_connection(pool());
    struct probe *sends[40] = {start_stalled_send(new_probe(), connection)};
    for (size_t i = 1; i < COUNT_OF(sends); i++)
        sends[i] = start_send(new_probe(), connection, (i - 1) * 100);
    struct probe *shutdown = start_shutdown(connection->stream);
    assert_pending(shutdown);
    assert_int_equal(peer_receive_to_end(connection), 0);
    assert_int_equal(connection->peer_received, connection->sent);
    assert_completes(shutdown, QUERN_OK);
    assert_transfers(sends[0], STALLED_SIZE);
    for (size_t i = 1; i < COUNT_OF(sends); i++) {
        assert_transfers(sends[i], (i - 1) * 100);
        assert_in_range(sends[i]->order, sends[i - 1]->order + 1, shutdown->order - 1);
    }
}

TEST(after_shutdown_sends_fail_and_receives_go_on) {
    struct connection *connection = new_connection(pool());
    struct probe *shutdown = start_shutdown(connection->stream);
    struct probe *send = start_send(new_probe(), connection, 1);
    assert_completes(shutdown, QUERN_OK);
    assert_completes(send, QUERN_EPIPE);
    assert_int_equal(send->op.bytes, 0);
    size_t sent;
    assert_status(quern_try_send(connection->stream, "x", 1, &sent), QUERN_EPIPE);
    assert_int_equal(peer_receive_to_end(connection), 0);
    peer_send(connection, 1);
    assert_transfers(start_receive(new_probe(), connection->stream, 8), 1);
}

TEST(a_vectored_send_takes_any_number_of_slices_even_empty_ones) {
    enum {
        SLICES = 5000
    };
    struct connection *connection = new_connection(pool());
    quern_slice *slices = NEW_ARRAY(quern_slice, SLICES);
    size_t total = 0;
    for (size_t i = 1100; i < SLICES; i++) {
        slices[i] = (quern_slice){pattern_at(total), i % 200};
        total += slices[i].size;
    }
    struct probe *none = new_probe(), *many = new_probe();
    assert_ok(quern_send_vectored(&none->op, connection->stream, slices, 0, probe_done));
    assert_ok(quern_send_vectored(&many->op, connection->stream, slices, SLICES, probe_done));
    assert_true(peer_receives(connection, total));
    assert_transfers(none, 0);
    assert_transfers(many, total);
}

static void check_delivered_then_ended(struct connection *connection, size_t piece) {
    for (uint64_t received = 0; received < connection->peer_sent;) {
        struct probe *receive = start_receive(new_probe(), connection->stream, piece);
        assert_in_range(probe_wait_bytes(receive), 1, piece);
        assert_true(is_pattern(receive->data, receive->op.bytes, received));
        received += receive->op.bytes;
    }
    assert_transfers(start_receive(new_probe(), connection->stream, piece), 0);
    assert_transfers(start_receive(new_probe(), connection->stream, piece), 0);
}

TEST(bytes_with_a_hang_up_behind_them_are_all_delivered_before_the_end) {
    const size_t pieces[] = {7, 500, 1000, 4096};
    for (size_t i = 0; i < 2 * COUNT_OF(pieces); i++) {
        struct connection *connection = new_connection(pool());
        struct probe *readable = i % 2 ? start_receive(new_probe(), connection->stream, 0) : NULL;
        peer_send(connection, 1000);
        close_peer(connection);
        if (readable)
            assert_transfers(readable, 0);
        else
            settle();
        check_delivered_then_ended(connection, pieces[i / 2]);
    }
}

TEST(the_end_of_the_stream_completes_every_queued_receive_and_sends_go_on) {
    struct connection *connection = new_connection(pool());
    struct probe *first = start_receive(new_probe(), connection->stream, 8);
    struct probe *second = start_receive(new_probe(), connection->stream, 8);
    shut_down_peer(connection);
    assert_transfers(first, 0);
    assert_transfers(second, 0);
    assert_true(process_rests());
    assert_transfers(start_send(new_probe(), connection, 9), 9);
    assert_true(peer_receives(connection, 9));
}

TEST(an_empty_receive_waits_for_bytes_and_consumes_none) {
    struct connection *connection = new_connection(pool());
    check_round_trip(connection);
    struct probe *empty = start_receive(new_probe(), connection->stream, 0);
    assert_pending(empty);
    peer_send(connection, 1);
    assert_transfers(empty, 0);
    assert_transfers(start_receive(new_probe(), connection->stream, 0), 0);
    assert_transfers(start_receive(new_probe(), connection->stream, 1), 1);
    assert_pending(start_receive(new_probe(), connection->stream, 0));
}

TEST(after_a_reset_every_receive_and_send_fails) {
    struct connection *connection = new_connection(pool());
    struct probe *waiting = start_receive(new_probe(), connection->stream, 8);
    reset_peer(connection);
    assert_completes(waiting, QUERN_ECONNRESET);
    assert_completes(start_receive(new_probe(), connection->stream, 8), QUERN_ECONNRESET);
    assert_completes(start_pooled_receive(new_probe(), connection->stream), QUERN_ECONNRESET);
    assert_completes(start_send(new_probe(), connection, 1), QUERN_ECONNRESET);
    char byte;
    size_t count;
    assert_status(quern_try_receive(connection->stream, &byte, 1, &count), QUERN_ECONNRESET);
    assert_status(quern_try_send(connection->stream, "x", 1, &count), QUERN_ECONNRESET);
    assert_completes(start_close(connection->stream), QUERN_OK);
}

TEST(a_reset_that_a_send_met_first_is_not_taken_for_the_end_of_the_stream) {
    struct connection *connection = new_connection(pool());
    struct probe *send = start_stalled_send(new_probe(), connection);
    struct probe *behind = start_send(new_probe(), connection, 1);
    reset_peer(connection);
    assert_completes(send, QUERN_ECONNRESET);
    assert_true(send->op.bytes < STALLED_SIZE);
    int status = probe_wait(behind);
    assert_true(status == QUERN_ECONNRESET || status == QUERN_EPIPE);
    assert_int_equal(behind->op.bytes, 0);
    assert_int_equal(quern_queued_bytes(connection->stream), 0);
    assert_completes(start_receive(new_probe(), connection->stream, 8), QUERN_ECONNRESET);
}

TEST(sending_to_a_peer_that_has_closed_ends_in_an_error) {
    struct connection *connection = new_connection(pool());
    close_peer(connection);
    int status = QUERN_OK;
    for (int i = 0; i < 1000 && status == QUERN_OK; i++)
        status = probe_wait(start_send(new_probe(), connection, 16 * KIB));
    assert_status(status, QUERN_ECONNRESET);
}

TEST(operations_on_the_wrong_kind_of_handle_fail_in_their_status) {
    quern_handle *others[] = {listen_on(pool(), NULL).handle, pattern_file(pool(), 1)};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        struct connection wrong = {.stream = others[i]};
        assert_completes(start_send(new_probe(), &wrong, 1), QUERN_ENOTSUP);
        assert_completes(start_receive(new_probe(), others[i], 1), QUERN_ENOTSUP);
        assert_completes(start_pooled_receive(new_probe(), others[i]), QUERN_ENOTSUP);
        assert_completes(start_shutdown(others[i]), QUERN_ENOTSUP);
        char byte;
        size_t count;
        assert_status(quern_try_send(others[i], "x", 1, &count), QUERN_ENOTSUP);
        assert_status(quern_try_receive(others[i], &byte, 1, &count), QUERN_ENOTSUP);
    }
    quern_handle *stream = new_connection(pool())->stream;
    assert_completes(start_accept(new_probe(), stream), QUERN_ENOTSUP);
    assert_completes(start_read(new_probe(), stream, 1, 0), QUERN_ENOTSUP);
}

TEST(try_receive_answers_at_once) {
    struct connection *connection = new_connection(pool());
    char data[8];
    size_t received;
    assert_status(quern_try_receive(connection->stream, data, 8, &received), QUERN_EAGAIN);
    peer_send(connection, 1);
    assert_transfers(start_receive(new_probe(), connection->stream, 0), 0);
    assert_ok(quern_try_receive(connection->stream, data, 8, &received));
    assert_int_equal(received, 1);
    assert_true(is_pattern(data, 1, 0));
    shut_down_peer(connection);
    assert_transfers(start_receive(new_probe(), connection->stream, 0), 0);
    assert_ok(quern_try_receive(connection->stream, data, 8, &received));
    assert_int_equal(received, 0);
}

TEST(try_receive_never_overtakes_a_queued_receive) {
    struct connection *connection = new_connection(pool());
    for (size_t i = 0; i < 100; i++) {
        struct probe *queued = start_receive(new_probe(), connection->stream, 1);
        peer_send(connection, 1);
        char byte;
        size_t received;
        assert_status(quern_try_receive(connection->stream, &byte, 1, &received), QUERN_EAGAIN);
        assert_transfers(queued, 1);
    }
}

struct overtaking {
    quern_handle *stream;
    struct probe send;
    int status;
};

static void send_then_try(void *argument) {
    struct overtaking *attempt = argument;
    size_t sent;
    quern_send(&attempt->send.op, attempt->stream, pattern_at(0), 10, probe_done);
    attempt->status = quern_try_send(attempt->stream, pattern_at(10), 1, &sent);
}

TEST(try_send_never_overtakes_a_queued_send) {
    struct connection *connection = new_connection(pool());
    struct overtaking *attempt = NEW(struct overtaking);
    attempt->stream = connection->stream;
    run_on(quern_handle_executor(connection->stream), send_then_try, attempt);
    assert_transfers(&attempt->send, 10);
    assert_true(attempt->status == QUERN_OK || attempt->status == QUERN_EAGAIN);
    connection->sent = attempt->status == QUERN_OK ? 11 : 10;

    struct probe *send = start_stalled_send(new_probe(), connection);
    for (uint64_t total = 0; total < STALLED_SIZE / 2; total += 16 * KIB) {
        size_t sent;
        assert_true(peer_receives(connection, total));
        assert_status(quern_try_send(connection->stream, "x", 1, &sent), QUERN_EAGAIN);
    }
    assert_true(peer_receives(connection, connection->sent));
    assert_transfers(send, STALLED_SIZE);
}

TEST(queued_bytes_counts_what_the_os_has_not_taken) {
    struct connection *connection = new_connection(pool());
    assert_int_equal(quern_queued_bytes(connection->stream), 0);
    start_stalled_send(new_probe(), connection);
    struct probe *last = start_send(new_probe(), connection, MIB);
    assert_in_range(quern_queued_bytes(connection->stream), MIB + 1, MIB + STALLED_SIZE);
    assert_true(peer_receives(connection, connection->sent - MIB + 1));
    assert_in_range(quern_queued_bytes(connection->stream), 0, MIB + STALLED_SIZE / 2);
    assert_true(peer_receives(connection, connection->sent));
    assert_transfers(last, MIB);
    assert_int_equal(quern_queued_bytes(connection->stream), 0);
}

TEST(a_send_past_the_limit_is_refused_whole_unless_the_queue_is_empty) {
    struct connection *connection = new_connection(pool());
    assert_ok(quern_set_option(connection->stream, QUERN_OPTION_SEND_LIMIT, KIB));
    struct probe *large = start_stalled_send(new_probe(), connection), *refused = new_probe();
    assert_ok(quern_send(&refused->op, connection->stream, "refused", 7, probe_done));
    assert_completes(refused, QUERN_ENOBUFS);
    assert_ok(quern_set_option(connection->stream, QUERN_OPTION_SEND_LIMIT, STALLED_SIZE + KIB));
    struct probe *fitting = start_send(new_probe(), connection, KIB);
    assert_true(peer_receives(connection, connection->sent));
    assert_transfers(large, STALLED_SIZE);
    assert_int_equal(refused->op.bytes, 0);
    assert_transfers(fitting, KIB);
    check_round_trip(connection);
}

/* A sender learns that its peer is too slow from this refusal, so it cannot wait for that peer. */
TEST(a_send_past_the_limit_is_refused_while_the_peer_still_does_not_read) {
    struct connection *connection = new_connection(pool());
    assert_ok(quern_set_option(connection->stream, QUERN_OPTION_SEND_LIMIT, KIB));
    start_stalled_send(new_probe(), connection);
    assert_completes(start_send(new_probe(), connection, 1), QUERN_ENOBUFS);
}

struct burst {
    quern_handle *stream;
    size_t size;
    struct probe sends[16];
};

static void send_burst(void *argument) {
    struct burst *burst = argument;
    for (size_t i = 0; i < COUNT_OF(burst->sends); i++)
        quern_send(&burst->sends[i].op, burst->stream, pattern_at(i * burst->size), burst->size,
                   probe_done);
}

static struct burst *send_from_one_callback(struct connection *connection, size_t size) {
    struct burst *burst = NEW(struct burst);
    burst->stream = connection->stream;
    burst->size = size;
    run_on(pool(), send_burst, burst);
    return burst;
}

TEST(the_limit_refuses_no_send_that_the_os_has_room_for) {
    struct connection *connection = new_connection(pool());
    assert_ok(quern_set_option(connection->stream, QUERN_OPTION_SEND_LIMIT, 200));
    struct burst *burst = send_from_one_callback(connection, 100);
    for (size_t i = 0; i < COUNT_OF(burst->sends); i++)
        assert_transfers(&burst->sends[i], 100);
    assert_true(peer_receives(connection, 100 * COUNT_OF(burst->sends)));
}

TEST(the_limit_holds_for_the_sends_of_one_callback_once_the_os_is_full) {
    struct connection *connection = new_connection(pool());
    assert_ok(quern_set_option(connection->stream, QUERN_OPTION_SEND_LIMIT, KIB));
    struct burst *burst = send_from_one_callback(connection, 4 * MIB);
    assert_completes(&burst->sends[COUNT_OF(burst->sends) - 1], QUERN_ENOBUFS);
    assert_true(quern_queued_bytes(connection->stream) <= 4 * MIB);
}

TEST(the_send_timeout_spares_a_silent_peer_and_ends_sends_to_one_that_does_not_read) {
    struct connection *connection = new_connection(pool());
    struct probe *receive = start_receive(new_probe(), connection->stream, 1);
    struct probe *stalled = start_stalled_send(new_probe(), connection);
    assert_ok(quern_set_option(connection->stream, QUERN_OPTION_SEND_TIMEOUT_NS, SOON_NS));
    assert_completes(stalled, QUERN_ETIMEDOUT);
    assert_pending(receive);
    peer_send(connection, 1);
    assert_transfers(receive, 1);
}

TEST(a_peer_that_only_sends_does_not_put_off_the_send_timeout) {
    struct connection *connection = new_connection(pool());
    fill_connection(connection);
    assert_ok(quern_set_option(connection->stream, QUERN_OPTION_SEND_TIMEOUT_NS, 10 * SOON_NS));
    struct probe *stalled = start_send(new_probe(), connection, STALLED_SIZE);
    for (uint64_t end_ns = quern_now() + PATIENCE_NS; counter_value(&stalled->completions) == 0;) {
        assert_true(quern_now() < end_ns);
        peer_send(connection, 1);
        assert_transfers(start_receive(new_probe(), connection->stream, 1), 1);
        settle();
    }
    assert_completes(stalled, QUERN_ETIMEDOUT);
}

TEST(operations_time_out_when_no_byte_moves) {
    struct connection *connection = new_connection(pool());
    assert_ok(quern_set_option(connection->stream, QUERN_OPTION_PROGRESS_TIMEOUT_NS, SOON_NS));
    /* Time with nothing pending does not count. */
    settle();
    uint64_t started_ns = quern_now();
    struct probe *receive = start_receive(new_probe(), connection->stream, 1);
    assert_completes(receive, QUERN_ETIMEDOUT);
    assert_true(receive->completed_ns - started_ns >= SOON_NS);
    assert_completes(start_stalled_send(new_probe(), connection), QUERN_ETIMEDOUT);
}

TEST(bytes_that_move_either_way_put_off_the_progress_timeout) {
    const uint64_t timeout_ns = 8 * SOON_NS;
    struct connection *connection = new_connection(pool());
    assert_ok(quern_set_option(connection->stream, QUERN_OPTION_PROGRESS_TIMEOUT_NS, timeout_ns));
    uint64_t moved_ns = quern_now();
    struct probe *receive = start_receive(new_probe(), connection->stream, 1);
    for (int i = 0; i < 6; i++) {
        settle();
        uint64_t before_ns = quern_now();
        int status = probe_wait(start_send(new_probe(), connection, 1));
        /* On a busy machine this thread may itself have been too late. */
        if (quern_now() - moved_ns >= timeout_ns)
            break;
        assert_ok(status);
        moved_ns = before_ns;
    }
    assert_completes(receive, QUERN_ETIMEDOUT);
    assert_true(receive->completed_ns - moved_ns >= timeout_ns);
}

TEST(the_progress_timeout_can_be_set_late_and_turned_off) {
    struct connection *connection = new_connection(pool());
    struct probe *receive = start_receive(new_probe(), connection->stream, 1);
    assert_ok(quern_set_option(connection->stream, QUERN_OPTION_PROGRESS_TIMEOUT_NS, SOON_NS));
    assert_completes(receive, QUERN_ETIMEDOUT);
    assert_ok(quern_set_option(connection->stream, QUERN_OPTION_PROGRESS_TIMEOUT_NS, 0));
    receive = start_receive(new_probe(), connection->stream, 1);
    assert_pending(receive);
    assert_ok(
        quern_set_option(connection->stream, QUERN_OPTION_PROGRESS_TIMEOUT_NS, QUERN_FOREVER));
    assert_pending(receive);
    peer_send(connection, 1);
    assert_transfers(receive, 1);
}
