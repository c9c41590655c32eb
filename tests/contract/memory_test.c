/* What the runtime allocates, and what it does when it cannot. That it leaks nothing is checked
 * after every test. */
#include "connection.h"

/* Pools fill whenever a thread first meets a kind of work, which may be late. So the steady state
 * is a whole round of work that allocates nothing; an allocation per operation never gives one. */
static void check_reaches_steady_state(void (*round)(void *), void *argument) {
    for (int i = 0; i < 10; i++) {
        size_t before = atomic_load(&usage.allocations);
        round(argument);
        if (atomic_load(&usage.allocations) == before)
            return;
    }
    fail_msg("%s", "every round allocated");
}

static void exchange_bytes(void *argument) {
    struct connection *connection = argument;
    for (int i = 0; i < 200; i++) {
        check_round_trip(connection);
        struct probe *receive = timed_probe(NEVER_NS);
        assert_ok(quern_op_set_ticket(&receive->op, &receive->ticket));
        start_pooled_receive(receive, connection->stream);
        peer_send(connection, 1);
        assert_transfers(receive, 1);
        quern_buffer_release(receive->op.buffer);
    }
}

TEST(sends_receives_and_deadlines_allocate_nothing_in_the_steady_state) {
    check_reaches_steady_state(exchange_bytes, new_connection(pool()));
    assert_int_not_equal(atomic_load(&usage.allocations), 0);
}

static void use_files_jobs_and_sleeps(void *file) {
    for (int i = 0; i < 200; i++) {
        struct probe *write = new_probe(), *job = new_probe();
        assert_ok(quern_file_write(&write->op, file, "x", 1, 0, probe_done));
        assert_transfers(write, 1);
        assert_transfers(start_read(new_probe(), file, 1, 0), 1);
        assert_ok(quern_run_blocking(&job->op, pool(), empty_work, probe_done));
        assert_completes(job, QUERN_OK);
        struct probe *sleep = start_sleep(ticketed_probe(), pool(), NEVER_NS);
        quern_cancel(sleep->ticket);
        assert_completes(sleep, QUERN_ECANCELED);
    }
}

TEST(files_jobs_and_sleeps_allocate_nothing_in_the_steady_state) {
    check_reaches_steady_state(use_files_jobs_and_sleeps, pattern_file(pool(), 1));
}

static void pass_packets(void *port) {
    for (int i = 0; i < 200; i++) {
        quern_packet packet;
        assert_ok(quern_port_post(port, NULL, 0, NULL));
        assert_int_equal(quern_port_wait(port, &packet, 1, PATIENCE_NS), 1);
    }
}

TEST(packets_allocate_nothing_in_the_steady_state) {
    check_reaches_steady_state(pass_packets, new_port());
}

static void ignore_timer(quern_timer *timer, void *context) {
    (void)timer;
    (void)context;
}

static void make_and_end_objects(void *listener) {
    for (int i = 0; i < 50; i++) {
        quern_executor *strand = new_strand(pool());
        struct connection *connection = accept_peer(listener, i % 2 ? strand : NULL);
        quern_timer *timer;
        assert_ok(quern_timer_create(strand, ignore_timer, NULL, &timer));
        quern_executor_release(strand);
        quern_timer_destroy(timer);
        quern_port_destroy(new_port());
        reset_peer(connection);
        assert_completes(start_close(connection->stream), QUERN_OK);
    }
}

TEST(memory_stays_flat_while_objects_come_and_go) {
    struct listener listener = listen_on(pool(), NULL);
    make_and_end_objects(&listener);
    size_t before = atomic_load(&usage.live_blocks);
    for (int i = 0; i < 4; i++)
        make_and_end_objects(&listener);
    assert_in_range(atomic_load(&usage.live_blocks), 0, before + 50);
}

TEST(tasks_run_when_no_memory_is_left) {
    quern_executor *strand = new_strand(pool());
    fail_allocations_after(0);
    struct hold *hold = hold_thread(strand, BLOCKING);
    struct probe *probes[2000];
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        probes[i] = post_probe(i % 2 ? strand : pool());
    release_hold(hold);
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        assert_completes(probes[i], QUERN_OK);
}

TEST(a_create_that_runs_out_of_memory_at_any_point_leaks_nothing) {
    quern_runtime *created;
    int status = QUERN_ENOMEM;
    size_t allowed = 0;
    for (; status == QUERN_ENOMEM; allowed++) {
        assert_int_equal(atomic_load(&usage.live_blocks), 0);
        fail_allocations_after(allowed);
        status = try_start_runtime((quern_config){.workers = 2}, &created);
    }
    assert_ok(status);
    assert_true(allowed > 1);
}

/* Repeats a call until the pool behind it is used up. */
#define assert_runs_out(call)                                                                      \
    do {                                                                                           \
        int result = QUERN_OK;                                                                     \
        for (int made = 0; made < 100000 && result == QUERN_OK; made++)                            \
            result = (call);                                                                       \
        assert_status(result, QUERN_ENOMEM);                                                       \
    } while (0)

TEST(making_objects_without_memory_fails_cleanly) {
    quern_port *port = new_port(), *other;
    quern_executor *strand;
    quern_timer *timer;
    quern_wait_group *group;
    fail_allocations_after(0);
    assert_runs_out(quern_strand_create(pool(), &strand));
    assert_runs_out(quern_timer_create(pool(), ignore_timer, NULL, &timer));
    assert_runs_out(quern_port_create(runtime(), 0, &other));
    assert_runs_out(quern_port_post(port, NULL, 0, NULL));
    assert_runs_out(quern_wait_group_create(runtime(), &group));
    atomic_store(&usage.failing_from, 0);
    check_round_trip(new_connection(new_strand(pool())));
}

TEST(operations_without_memory_complete_once_and_close_still_works) {
    struct connection *connection = new_connection(pool());
    fail_allocations_after(0);
    struct probe *probes[2000];
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        probes[i] = start_receive(timed_probe(NEVER_NS), connection->stream, 1);
    assert_completes(start_close(connection->stream), QUERN_OK);
    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        int status = probe_wait(probes[i]);
        assert_true(status == QUERN_ENOMEM || status == QUERN_ECANCELED);
    }
}

TEST(an_accept_without_memory_pauses_and_recovers) {
    struct listener listener = listen_on(pool(), NULL);
    check_round_trip(accept_peer(&listener, NULL));
    fail_allocations_after(0);
    struct probe *accept = start_accept(new_probe(), listener.handle);
    connect_peer(&listener);
    assert_true(process_rests());
    atomic_store(&usage.failing_from, 0);
    assert_completes(accept, QUERN_OK);
}
