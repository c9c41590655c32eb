/* An operation that starts after its deadline times out, even if it would not have had to wait. */
#include "connection.h"
#include "files.h"

#define assert_times_out(probe) assert_completes(probe, QUERN_ETIMEDOUT)

TEST(a_late_receive_takes_nothing_and_a_late_send_sends_nothing) {
    struct connection *connection = new_connection(pool());
    peer_send(connection, 8);
    assert_transfers(start_receive(new_probe(), connection->stream, 0), 0);
    assert_times_out(start_receive(timed_probe(0), connection->stream, 8));
    assert_times_out(start_pooled_receive(timed_probe(0), connection->stream));
    struct probe *send = timed_probe(0), *shutdown = timed_probe(0);
    assert_ok(quern_send(&send->op, connection->stream, "late", 4, probe_done));
    assert_ok(quern_shutdown(&shutdown->op, connection->stream, probe_done));
    assert_times_out(send);
    assert_times_out(shutdown);
    assert_transfers(start_receive(new_probe(), connection->stream, 8), 8);
    check_round_trip(connection);
}

TEST(a_late_accept_or_connect_makes_no_connection) {
    struct listener listener = listen_on(pool(), NULL);
    assert_times_out(start_connect(timed_probe(0), &listener.address, NULL));
    struct connection *waiting = connect_peer(&listener);
    assert_times_out(start_accept(timed_probe(0), listener.handle));
    struct probe *accept = start_accept(new_probe(), listener.handle);
    assert_completes(accept, QUERN_OK);
    waiting->stream = accept->op.opened;
    check_round_trip(waiting);
}

TEST(a_late_operation_changes_no_file) {
    const char *path = make_file(temporary_path("file"), 10);
    quern_handle *file = open_file(pool(), path, OPEN_BOTH_WAYS);
    assert_times_out(start_read(timed_probe(0), file, 10, 0));
    assert_times_out(start_write(timed_probe(0), file, 10, 10));
    assert_times_out(start_truncate(timed_probe(0), file, 0));
    assert_times_out(start_open(timed_probe(0), path, OPEN_BOTH_WAYS | QUERN_OPEN_TRUNCATE));
    struct probe *unlink = timed_probe(0);
    assert_ok(quern_unlink(&unlink->op, pool(), path, probe_done));
    assert_times_out(unlink);
    assert_true(file_is_pattern(path, 10));
}

TEST(a_late_operation_takes_no_item_and_no_permit) {
    quern_channel *channel;
    quern_semaphore *semaphore;
    assert_ok(quern_channel_create(runtime(), 1, 2, &channel));
    assert_ok(quern_semaphore_create(runtime(), 1, &semaphore));
    assert_ok(quern_channel_try_send(channel, "a"));
    char *item = scratch(1);
    struct probe *send = timed_probe(0), *receive = timed_probe(0), *acquire = timed_probe(0);
    assert_ok(quern_channel_send(&send->op, channel, "b", pool(), probe_done));
    assert_ok(quern_channel_receive(&receive->op, channel, item, pool(), probe_done));
    assert_ok(quern_semaphore_acquire(&acquire->op, semaphore, 1, pool(), probe_done));
    assert_times_out(send);
    assert_times_out(receive);
    assert_times_out(acquire);
    assert_ok(quern_channel_try_receive(channel, item));
    assert_int_equal(*item, 'a');
    assert_status(quern_channel_try_receive(channel, item), QUERN_EAGAIN);
    assert_ok(quern_semaphore_try_acquire(semaphore, 1));
    quern_channel_destroy(channel);
    quern_semaphore_destroy(semaphore);
}

TEST(late_work_is_not_run_and_a_late_lookup_is_not_answered) {
    struct probe *work = timed_probe(0), *lookup = timed_probe(0), *local = timed_probe(0);
    assert_ok(quern_run_blocking(&work->op, pool(), empty_work, probe_done));
    assert_ok(
        quern_resolve(&lookup->op, pool(), "127.0.0.1", 1, 0, NEW(quern_address), 1, probe_done));
    assert_ok(quern_local_connect(&local->op, pool(), temporary_path("none"), probe_done));
    assert_times_out(work);
    assert_times_out(lookup);
    assert_times_out(local);
}

TEST(a_late_close_still_closes) {
    struct connection *connection = new_connection(pool());
    struct probe *close = timed_probe(0);
    assert_ok(quern_close(&close->op, connection->stream, probe_done));
    assert_completes(close, QUERN_OK);
    assert_int_equal(peer_receive_to_end(connection), 0);
}
