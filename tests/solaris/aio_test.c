/* How the Solaris backend uses libc's workers. */
#include "solaris/reaper.h"

/* The library's private headers have one too. */
#undef COUNT_OF
#include "census.h"
#include "child.h"
#include "steering.h"

/* Takes every turn that sockets have in libc, until the stall is lifted. */
static void use_up_the_socket_share(void) {
    struct connection *connections[REAPER_SOCKET_SHARE];
    for (size_t i = 0; i < REAPER_SOCKET_SHARE; i++)
        connections[i] = new_connection(pool());
    size_t before = model_census().outstanding;
    model_stall(true);
    for (size_t i = 0; i < REAPER_SOCKET_SHARE; i++)
        start_send(new_probe(), connections[i], 1);
    assert_eventually(model_census().outstanding == before + REAPER_SOCKET_SHARE);
}

TEST(aioread_and_aiowrite_carry_the_transfers) {
    steer_model(0);
    struct connection *connection = new_connection(pool());
    quern_handle *file = open_file(pool(), temporary_path("file"),
                                   QUERN_OPEN_READ | QUERN_OPEN_WRITE | QUERN_OPEN_CREATE);
    struct model_census before = model_census();
    check_round_trip(connection);
    struct probe *write = new_probe();
    assert_ok(quern_file_write(&write->op, file, pattern_at(0), KIB, 0, probe_done));
    assert_transfers(write, KIB);
    assert_transfers(start_read(new_probe(), file, KIB, 0), KIB);
    assert_int_equal(model_census().reads - before.reads, 2);
    assert_int_equal(model_census().writes - before.writes, 2);
}

TEST(the_reaper_leaves_aiowait_alone_while_nothing_is_in_flight) {
    steer_model(0);
    struct connection *connection = new_connection(pool());
    check_round_trip(connection);
    start_receive(new_probe(), connection->stream, 8);
    size_t calls = model_census().aiowait_calls;
    assert_true(process_rests());
    assert_int_equal(model_census().aiowait_calls, calls);
    assert_int_equal(model_census().waiters, 0);
}

TEST(files_and_sockets_have_separate_shares_of_libc) {
    steer_model(0);
    quern_handle *file = pattern_file(pool(), KIB);
    struct connection *late = new_connection(pool());
    struct probe *reads[4 * REAPER_FILE_SHARE];
    model_stall(true);
    for (size_t i = 0; i < COUNT_OF(reads); i++)
        reads[i] = start_read(new_probe(), file, 8, i);
    assert_int_equal(model_census().outstanding, REAPER_FILE_SHARE);
    use_up_the_socket_share();
    struct probe *send = start_send(new_probe(), late, 1);
    settle();
    assert_int_equal(model_census().outstanding, REAPER_FILE_SHARE + REAPER_SOCKET_SHARE);

    model_stall(false);
    assert_transfers(send, 1);
    for (size_t i = 0; i < COUNT_OF(reads); i++) {
        assert_transfers(reads[i], 8);
        assert_true(is_pattern(reads[i]->data, 8, i));
    }
}

TEST(a_receive_is_cancelled_while_it_waits_for_its_turn) {
    steer_model(0);
    struct connection *connection = new_connection(pool());
    use_up_the_socket_share();
    struct probe *receive = start_receive(new_probe(), connection->stream, 8);
    assert_eventually(model_associations() == 1);
    peer_send(connection, 1);
    assert_eventually(model_associations() == 0);
    settle();
    quern_cancel_all(connection->stream);
    assert_completes(receive, QUERN_ECANCELED);
    model_stall(false);
    assert_transfers(start_receive(new_probe(), connection->stream, 8), 1);
}

TEST(a_close_waits_for_a_receive_inside_libc_which_keeps_its_bytes) {
    steer_model(0);
    struct connection *connection = new_connection(pool());
    model_stall(true);
    struct probe *receive = start_receive(new_probe(), connection->stream, 8);
    peer_send(connection, 3);
    assert_eventually(model_census().outstanding == 1);
    struct probe *closing = start_close(connection->stream);
    assert_pending(closing);
    model_stall(false);
    assert_transfers(receive, 3);
    assert_completes(closing, QUERN_OK);
}

TEST(a_plain_close_lets_out_a_send_that_waits_only_for_its_turn) {
    steer_model(0);
    struct connection *connection = new_connection(pool());
    use_up_the_socket_share();
    struct probe *send = start_send(new_probe(), connection, 100);
    struct probe *closing = start_close(connection->stream);
    assert_pending(closing);
    model_stall(false);
    assert_transfers(send, 100);
    assert_int_equal(peer_receive_to_end(connection), 0);
    assert_int_equal(connection->peer_received, 100);
}

TEST(small_sends_are_merged_into_one_aiowrite) {
    steer_model(0);
    struct connection *connection = new_connection(pool());
    size_t before = model_census().writes;
    model_stall(true);
    start_send(new_probe(), connection, 1);
    assert_eventually(model_census().writes == before + 1);
    struct probe *last = NULL;
    for (size_t i = 0; i < 100; i++) {
        /* Copies, since slices that adjoin are joined before they reach the backend. */
        char *data = memcpy(scratch(20), pattern_at(connection->sent), 10);
        last = new_probe();
        assert_ok(quern_send(&last->op, connection->stream, data, 10, probe_done));
        connection->sent += 10;
    }
    model_stall(false);
    assert_transfers(last, 10);
    assert_true(peer_receives(connection, connection->sent));
    assert_int_equal(model_census().writes - before, 2);
}

TEST(a_file_that_could_block_for_ever_stays_out_of_libc) {
    steer_model(0);
    size_t before = model_census().reads;
    quern_handle *device = open_file(pool(), "/dev/zero", QUERN_OPEN_READ);
    assert_transfers(start_read(new_probe(), device, 8, 0), 8);
    assert_int_equal(model_census().reads, before);
}

TEST(a_blocking_stream_stays_out_of_libc) {
    steer_model(0);
    struct pair *pair = new_pair();
    struct model_census before = model_census();
    quern_handle *stream = NULL;
    assert_ok(quern_descriptor_open(pool(), pair->near, &stream));
    struct connection connection = {.stream = stream, .peer = pair->far};
    check_round_trip(&connection);
    assert_int_equal(model_census().reads + model_census().writes, before.reads + before.writes);
}

TEST(transfers_go_on_when_libc_refuses_them_all) {
    steer_model(0);
    model_set_fault(FAULT_SUBMIT_EAGAIN, 1);
    check_round_trip(new_connection(pool()));
    assert_transfers(start_read(new_probe(), pattern_file(pool(), KIB), KIB, 0), KIB);
}

TEST(two_runtimes_share_one_reaper_and_keep_their_own_completions) {
    steer_model(32);
    quern_runtime *runtimes[] = {start_runtime((quern_config){.workers = 1}),
                                 start_runtime((quern_config){.workers = 1})};
    struct connection *connections[2];
    quern_handle *files[2];
    for (size_t i = 0; i < 2; i++) {
        connections[i] = new_connection(quern_pool(runtimes[i]));
        files[i] = pattern_file(quern_pool(runtimes[i]), KIB);
    }
    for (size_t round = 0; round < 100; round++) {
        struct probe *receives[2], *reads[2];
        for (size_t i = 0; i < 2; i++) {
            receives[i] = start_receive(new_probe(), connections[i]->stream, 8);
            reads[i] = start_read(new_probe(), files[i], 10 + i, 0);
            peer_send(connections[i], 1 + i);
        }
        assert_in_range(model_census().waiters, 0, 1);
        for (size_t i = 0; i < 2; i++) {
            assert_transfers(receives[i], 1 + i);
            assert_transfers(reads[i], 10 + i);
        }
        assert_int_not_equal(receives[0]->thread, receives[1]->thread);
    }

    /* The runtime that started the reaper goes, while the other has a request inside libc. */
    model_set_all_faults(0);
    model_stall(true);
    struct probe *read = start_read(new_probe(), files[1], 8, 0);
    assert_ok(end_runtime(runtimes[0], 0, PATIENCE_NS, NULL));
    model_stall(false);
    assert_transfers(read, 8);
    check_round_trip(connections[1]);
}

static void use_a_new_runtime(void *unused) {
    (void)unused;
    quern_runtime *fresh = start_runtime((quern_config){0});
    check_round_trip(new_connection(quern_pool(fresh)));
    assert_transfers(start_read(new_probe(), pattern_file(quern_pool(fresh), KIB), KIB, 0), KIB);
    assert_ok(end_runtime(fresh, 0, PATIENCE_NS, NULL));
}

TEST(a_child_forked_while_libc_is_full_starts_afresh) {
#ifdef THREAD_SANITIZER
    skip(); /* It lets no child of a threaded process start a thread. */
#endif
    steer_model(0);
    quern_handle *file = pattern_file(pool(), KIB);
    struct probe *reads[2 * REAPER_FILE_SHARE];
    use_up_the_socket_share();
    for (size_t i = 0; i < COUNT_OF(reads); i++)
        reads[i] = start_read(new_probe(), file, 8, i);
    /* A child inherits AddressSanitizer's allocator locks as they are, so no thread may hold one.
     */
    assert_true(census_falls_to(census_running_threads, 1));
    bool succeeded = child_succeeds(use_a_new_runtime, NULL);
    model_stall(false);
    assert_true(succeeded);
    for (size_t i = 0; i < COUNT_OF(reads); i++)
        assert_transfers(reads[i], 8);
}

TEST(the_reaper_ends_with_the_last_runtime) {
    steer_model(0);
    /* A sanitizer starts a thread of its own along with the first. */
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    size_t before = census_threads();
    for (int i = 0; i < 20; i++)
        assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_eventually(census_threads() <= before);
    check_round_trip(new_connection(pool()));
}
