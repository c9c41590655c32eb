/* Sending files. */
#include "connection.h"
#include "files.h"

/* Sends the next @p size bytes of the pattern, from a file that holds it. */
static struct probe *send_from(struct probe *probe, struct connection *connection,
                               quern_handle *file, size_t size) {
    connection->sent += size;
    return start_send_file(probe, connection->stream, file, connection->sent - size, size);
}

/* One that has begun, and cannot finish until the peer reads on. */
static struct probe *stall_file(struct probe *probe, struct connection *connection,
                                quern_handle *file) {
    send_from(probe, connection, file, STALLED_SIZE);
    assert_true(peer_receives(connection, 1));
    return probe;
}

TEST(sends_and_files_in_any_mix_go_out_in_call_order) {
    enum {
        SENDS = 150
    };
    quern_handle *file = pattern_file(pool(), 4 * MIB);
    for (unsigned round = 0; round < 3; round++) {
        uint64_t random = random_seed(round);
        struct connection *connection = new_connection(pool());
        struct probe *sends = NEW_ARRAY(struct probe, SENDS);
        size_t sizes[SENDS];
        for (size_t i = 0; i < SENDS; i++) {
            sizes[i] =
                random_below(&random, i % 10 ? (size_t)1 << random_below(&random, 13) : 200000);
            if (random_below(&random, 2))
                send_from(&sends[i], connection, file, sizes[i]);
            else
                start_send(&sends[i], connection, sizes[i]);
            if (random_below(&random, 20) == 0)
                assert_true(peer_receives(connection, connection->sent));
        }
        start_shutdown(connection->stream);
        assert_int_equal(peer_receive_to_end(connection), 0);
        assert_int_equal(connection->peer_received, connection->sent);
        for (size_t i = 0; i < SENDS; i++) {
            assert_transfers(&sends[i], sizes[i]);
            assert_true(i == 0 || sends[i - 1].order < sends[i].order);
        }
        assert_int_equal(quern_queued_bytes(connection->stream), 0);
    }
}

TEST(a_file_that_is_open_for_direct_io_is_sent_from_any_offset) {
    const size_t sizes[] = {1, 4095, 5000, 100 * KIB + 7, 300}, total = 100 * KIB + 9403;
    const char *path = make_file(temporary_path("file"), total);
    struct probe *open = start_open(new_probe(), path, QUERN_OPEN_READ | QUERN_OPEN_DIRECT);
    if (probe_wait(open) == QUERN_ENOTSUP)
        skip();
    assert_completes(open, QUERN_OK);
    struct connection *connection = new_connection(pool());
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct probe *send = send_from(new_probe(), connection, open->op.opened, sizes[i]);
        assert_true(peer_receives(connection, connection->sent));
        assert_transfers(send, sizes[i]);
    }
    assert_int_equal(connection->sent, total);
    assert_completes(send_from(new_probe(), connection, open->op.opened, 1), QUERN_EEOF);
}

TEST(a_file_that_ends_too_soon_fails_its_send_and_leaves_no_hole) {
    struct connection *connection = new_connection(pool());
    quern_handle *file = pattern_file(pool(), 1000);
    assert_completes(start_send_file(new_probe(), connection->stream, file, 1000, 1), QUERN_EEOF);
    check_round_trip(connection);
    struct probe *send = send_from(new_probe(), connection, file, 1000);
    assert_completes(send, QUERN_EEOF);
    assert_int_equal(send->op.bytes, 995);
    assert_completes(start_send(new_probe(), connection, 1), QUERN_EPIPE);
    assert_int_equal(quern_queued_bytes(connection->stream), 0);
    assert_completes(start_shutdown(connection->stream), QUERN_OK);
    assert_int_equal(peer_receive_to_end(connection), 0);
    assert_int_equal(connection->peer_received, 1000);
}

TEST(a_fault_of_the_file_leaves_the_stream_usable) {
    struct connection *connection = new_connection(pool());
    quern_handle *stream = connection->stream,
                 *file = quern_handle_retain(pattern_file(pool(), 10));
    quern_handle *unreadable =
        open_file(pool(), make_file(temporary_path("file"), 10), QUERN_OPEN_WRITE);
    assert_completes(start_send_file(new_probe(), stream, unreadable, 0, 10), QUERN_EBADF);
    assert_completes(start_send_file(new_probe(), stream, stream, 0, 10), QUERN_ENOTSUP);
    assert_completes(start_send_file(new_probe(), file, file, 0, 10), QUERN_ENOTSUP);
    assert_completes(start_send_file(new_probe(), stream, file, UINT64_MAX, 1), QUERN_EINVAL);
    assert_completes(start_send_file(new_probe(), stream, file, INT64_MAX, 1), QUERN_EINVAL);
    assert_status(quern_send_file(&new_probe()->op, stream, NULL, 0, 1, probe_done), QUERN_EINVAL);
    assert_completes(start_close(file), QUERN_OK);
    assert_completes(start_send_file(new_probe(), stream, file, 0, 10), QUERN_ECLOSED);
    quern_handle_release(file);
    check_round_trip(connection);
}

TEST(a_file_is_sent_from_beyond_four_gibibytes) {
    struct connection *connection = new_connection(pool());
    quern_handle *file = pattern_file(pool(), 0);
    connection->sent = connection->peer_received = 4 * GIB + 12345;
    assert_transfers(start_write(new_probe(), file, 1000, connection->sent), 1000);
    assert_transfers(send_from(new_probe(), connection, file, 1000), 1000);
    assert_true(peer_receives(connection, connection->sent));
}

TEST(closing_a_file_waits_for_its_sends) {
    struct connection *connection = new_connection(pool());
    quern_handle *file = pattern_file(pool(), STALLED_SIZE);
    struct probe *send = stall_file(new_probe(), connection, file), *close = start_close(file);
    assert_pending(close);
    assert_in_range(quern_queued_bytes(connection->stream), 1, STALLED_SIZE);
    assert_true(peer_receives(connection, STALLED_SIZE));
    assert_transfers(send, STALLED_SIZE);
    assert_completes(close, QUERN_OK);
}

TEST(a_stalled_file_holds_no_blocking_thread) {
    use_one_blocking_thread();
    quern_handle *file = pattern_file(pool(), STALLED_SIZE);
    struct probe *send = stall_file(new_probe(), new_connection(pool()), file);
    assert_pending(send);
    assert_int_equal(info_of(file)->size, STALLED_SIZE);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_completes(send, QUERN_ECANCELED);
}

TEST(a_cancelled_file_says_how_much_went) {
    struct connection *connection = new_connection(pool());
    quern_handle *file = pattern_file(pool(), STALLED_SIZE);
    struct probe *send = stall_file(ticketed_probe(), connection, file);
    assert_completes(send_from(timed_probe(SOON_NS), connection, file, 1), QUERN_ETIMEDOUT);
    quern_cancel(send->ticket);
    assert_completes(send, QUERN_ECANCELED);
    assert_completes(start_close(file), QUERN_OK);
    assert_completes(start_send(new_probe(), connection, 1), QUERN_EPIPE);
    start_shutdown(connection->stream);
    assert_int_equal(peer_receive_to_end(connection), 0);
    check_peer_total(connection, send->op.bytes);
}

TEST(closing_a_stream_cancels_its_file_or_gracefully_flushes_it) {
    struct connection *plain = new_connection(pool()), *graceful = new_connection(pool());
    quern_handle *file = pattern_file(pool(), STALLED_SIZE);
    struct probe *cut = stall_file(new_probe(), plain, file);
    struct probe *flushed = stall_file(new_probe(), graceful, file), *close = new_probe();
    assert_completes(start_close(plain->stream), QUERN_OK);
    assert_completes(cut, QUERN_ECANCELED);
    assert_ok(quern_close_gracefully(&close->op, graceful->stream, NEVER_NS, probe_done));
    assert_int_equal(peer_receive_to_end(graceful), 0);
    assert_int_equal(graceful->peer_received, STALLED_SIZE);
    close_peer(graceful);
    assert_transfers(flushed, STALLED_SIZE);
    assert_completes(close, QUERN_OK);
    assert_completes(start_close(file), QUERN_OK);
}

TEST(a_file_sent_to_a_peer_that_has_gone_is_econnreset) {
    quern_handle *file = pattern_file(pool(), STALLED_SIZE);
    /* In some rounds the reset comes in the middle of a system call. */
    for (size_t round = 0; round < 30; round++) {
        struct connection *connection = new_connection(pool());
        struct probe *send = stall_file(new_probe(), connection, file);
        reset_peer(connection);
        assert_completes(send, QUERN_ECONNRESET);
        assert_completes(start_send_file(new_probe(), connection->stream, file, 0, 1),
                         QUERN_ECONNRESET);
        assert_completes(start_receive(new_probe(), connection->stream, 1), QUERN_ECONNRESET);
    }
}
