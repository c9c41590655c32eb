/* A send or append that fails leaves no gap before a later one. */
#include "connection.h"
#include "files.h"

/* Sends bytes that must never arrive. */
static struct probe *send_lost(struct probe *probe, quern_handle *stream) {
    assert_ok(quern_send(&probe->op, stream, "lost", 4, probe_done));
    return probe;
}

static void assert_fails_whole(struct probe *probe, int status) {
    assert_completes(probe, status);
    assert_int_equal(probe->op.bytes, 0);
}

TEST(a_send_that_is_cancelled_in_the_queue_takes_the_later_ones_along) {
    struct connection *connection = new_connection(pool());
    struct probe *first = start_stalled_send(new_probe(), connection);
    struct probe *earlier = start_send(new_probe(), connection, 10);
    struct probe *cancelled = send_lost(ticketed_probe(), connection->stream);
    struct probe *later = send_lost(new_probe(), connection->stream);
    struct probe *file =
        start_send_file(new_probe(), connection->stream, pattern_file(pool(), 10), 0, 10);
    quern_cancel(cancelled->ticket);
    assert_fails_whole(cancelled, QUERN_ECANCELED);
    assert_fails_whole(later, QUERN_ECANCELED);
    assert_fails_whole(file, QUERN_ECANCELED);
    assert_true(peer_receives(connection, connection->sent));
    assert_transfers(first, STALLED_SIZE);
    assert_transfers(earlier, 10);
    assert_int_equal(quern_queued_bytes(connection->stream), 0);
    check_round_trip(connection);
}

/* The callback of the failed send waits behind the held strand, so the program cannot know. */
static void check_sends_after_unreported_failure(struct connection *connection, struct hold *hold,
                                                 struct probe *failed, int status) {
    size_t sent;
    struct probe *later = send_lost(new_probe(), connection->stream);
    assert_status(quern_try_send(connection->stream, "lost", 4, &sent), QUERN_EAGAIN);
    release_hold(hold);
    assert_fails_whole(failed, status);
    assert_fails_whole(later, QUERN_ECANCELED);
    check_round_trip(connection);
}

TEST(sends_fail_until_the_program_has_been_told_of_a_late_one) {
    struct connection *connection = new_connection(pool());
    struct hold *hold = hold_thread(quern_handle_executor(connection->stream), BLOCKING);
    struct probe *late = send_lost(timed_probe(0), connection->stream);
    check_sends_after_unreported_failure(connection, hold, late, QUERN_ETIMEDOUT);
}

TEST(sends_fail_until_the_program_has_been_told_of_a_file_that_could_not_be_sent) {
    struct connection *connection = new_connection(pool());
    quern_handle *file = pattern_file(pool(), 1);
    struct hold *hold = hold_thread(quern_handle_executor(connection->stream), BLOCKING);
    struct probe *failed = start_send_file(new_probe(), connection->stream, file, UINT64_MAX, 1);
    check_sends_after_unreported_failure(connection, hold, failed, QUERN_EINVAL);
}

static void send_again(quern_op *op) {
    quern_send(op, op->handle, pattern_at(0), 10, probe_done);
}

TEST(the_callback_of_a_failed_send_can_send_again) {
    struct connection *connection = new_connection(pool());
    struct probe *send = timed_probe(0);
    assert_ok(quern_send(&send->op, connection->stream, "lost", 4, send_again));
    assert_transfers(send, 10);
    assert_true(peer_receives(connection, 10));
}

TEST(a_small_send_does_not_follow_one_that_was_past_the_limit) {
    struct connection *connection = new_connection(pool());
    start_stalled_send(new_probe(), connection);
    assert_ok(quern_set_option(connection->stream, QUERN_OPTION_SEND_LIMIT, STALLED_SIZE + KIB));
    struct hold *hold = hold_thread(quern_handle_executor(connection->stream), BLOCKING);
    struct probe *large = new_probe();
    assert_ok(quern_send(&large->op, connection->stream, pattern_at(1), 2 * MIB, probe_done));
    struct probe *small = send_lost(new_probe(), connection->stream);
    release_hold(hold);
    assert_fails_whole(large, QUERN_ENOBUFS);
    assert_true(probe_wait(small) == QUERN_ECANCELED || small->op.status == QUERN_ENOBUFS);
    assert_true(peer_receives(connection, connection->sent));
    check_round_trip(connection);
}

TEST(a_failed_datagram_takes_no_other_along) {
    quern_handle *socket;
    quern_address address = address_of(NULL);
    assert_ok(quern_udp_open(pool(), &address, NULL, &socket));
    assert_ok(quern_local_address(socket, &address));
    struct hold *hold = hold_thread(quern_handle_executor(socket), BLOCKING);
    struct probe *late = timed_probe(0), *next = new_probe();
    assert_ok(quern_send_to(&late->op, socket, "a", 1, &address, probe_done));
    assert_ok(quern_send_to(&next->op, socket, "b", 1, &address, probe_done));
    release_hold(hold);
    assert_fails_whole(late, QUERN_ETIMEDOUT);
    assert_transfers(next, 1);
}

TEST(an_append_that_is_cancelled_in_the_queue_takes_the_later_ones_along) {
    use_one_blocking_thread();
    const char *path = temporary_path("log");
    quern_handle *file = open_file(pool(), path, OPEN_BOTH_WAYS);
    struct hold *hold = hold_blocking_job(runtime());
    struct probe *first = start_append(new_probe(), file, 10, 0);
    struct probe *cancelled = start_append(ticketed_probe(), file, 10, 10);
    struct probe *later = start_append(new_probe(), file, 10, 20);
    quern_cancel(cancelled->ticket);
    release_hold(hold);
    assert_transfers(first, 10);
    assert_fails_whole(cancelled, QUERN_ECANCELED);
    assert_fails_whole(later, QUERN_ECANCELED);
    assert_transfers(start_append(new_probe(), file, 5, 10), 5);
    assert_true(file_is_pattern(path, 15));
}

TEST(appends_fail_until_the_program_has_been_told_of_a_late_one) {
    const char *path = temporary_path("log");
    quern_executor *strand = new_strand(pool());
    quern_handle *file = open_file(strand, path, OPEN_BOTH_WAYS);
    struct hold *hold = hold_thread(strand, BLOCKING);
    struct probe *late = start_append(timed_probe(0), file, 10, 0);
    struct probe *later = start_append(new_probe(), file, 10, 10);
    release_hold(hold);
    assert_fails_whole(late, QUERN_ETIMEDOUT);
    assert_fails_whole(later, QUERN_ECANCELED);
    assert_transfers(start_append(new_probe(), file, 5, 0), 5);
    assert_true(file_is_pattern(path, 5));
}

/* Whatever fails, and however, the sends that succeed are a prefix of those that were started. */
TEST(random_failures_among_queued_sends_leave_a_prefix) {
    uint64_t random = random_seed(0);
    for (int round = 0; round < 10; round++) {
        struct connection *connection = new_connection(pool());
        struct hold *hold = hold_thread(quern_handle_executor(connection->stream), BLOCKING);
        if (round % 2 == 0)
            fill_connection(connection);
        uint64_t delivered = connection->sent;
        struct probe *sends[30];
        for (size_t i = 0; i < COUNT_OF(sends); i++) {
            bool timed = i == COUNT_OF(sends) - 1 || random_below(&random, 20) == 0;
            sends[i] = timed ? timed_probe(random_below(&random, 2) * 100000) : ticketed_probe();
            start_send(sends[i], connection, 1 + random_below(&random, 100 * KIB));
            if (random_below(&random, 20) == 0)
                quern_cancel(sends[random_below(&random, i + 1)]->ticket);
        }
        release_hold(hold);
        struct probe *close = start_close(connection->stream);
        bool failed = false;
        for (size_t i = 0; i < COUNT_OF(sends); i++) {
            int status = probe_wait(sends[i]);
            assert_true(!failed || (status < 0 && sends[i]->op.bytes == 0));
            failed |= status < 0;
            delivered += sends[i]->op.bytes;
        }
        assert_completes(close, QUERN_OK);
        assert_int_equal(peer_receive_to_end(connection), 0);
        check_peer_total(connection, delivered);
    }
}
