/* Work goes on while workers are blocked or computing. */
#include "connection.h"

static void check_io_and_timers_go_on(struct connection *connection, quern_handle *file) {
    check_round_trip(connection);
    assert_completes(start_sleep(new_probe(), pool(), QUERN_MILLISECOND), QUERN_OK);
    assert_completes(start_receive(timed_probe(SOON_NS), connection->stream, 1), QUERN_ETIMEDOUT);
    assert_transfers(start_read(new_probe(), file, KIB, 0), KIB);
    check_round_trip(new_connection(pool()));
}

TEST(all_work_goes_on_while_every_worker_is_blocked) {
    struct connection *connection = new_connection(pool());
    quern_handle *file = pattern_file(pool(), KIB);
    hold_thread(pool(), BLOCKING);
    hold_thread(pool(), BLOCKING);
    check_io_and_timers_go_on(connection, file);
    assert_completes(post_probe(quern_pool_lane(runtime(), QUERN_LANE_LOW)), QUERN_OK);
}

TEST(io_timers_and_urgent_tasks_go_on_while_every_worker_computes) {
    start_runtime((quern_config){.workers = 1});
    struct connection *connection = new_connection(pool());
    quern_handle *file = pattern_file(pool(), KIB);
    hold_thread(pool(), COMPUTING);
    check_io_and_timers_go_on(connection, file);
    assert_completes(post_probe(quern_pool_lane(runtime(), QUERN_LANE_HIGH)), QUERN_OK);
}

static void block_in_completion(quern_op *op) {
    probe_done(op);
    gate_wait(op->context);
}

static struct probe *start_blocking_receive(struct connection *connection, struct counter *gate) {
    struct probe *probe = new_probe();
    probe->op.context = gate;
    assert_ok(quern_receive(&probe->op, connection->stream, scratch(1), 1, block_in_completion));
    return probe;
}

TEST(io_and_timers_go_on_when_the_worker_that_polled_blocks) {
    struct connection *stuck = new_connection(pool()), *other = new_connection(pool());
    quern_handle *file = pattern_file(pool(), KIB);
    struct probe *receive = start_blocking_receive(stuck, NEW(struct counter));
    struct probe *sleep = start_sleep(new_probe(), pool(), 30 * QUERN_MILLISECOND);
    settle();
    peer_send(stuck, 1);
    assert_transfers(receive, 1);
    assert_completes(sleep, QUERN_OK);
    check_io_and_timers_go_on(other, file);
}

TEST(completions_that_arrive_together_do_not_wait_for_each_other) {
    struct counter *gate = NEW(struct counter);
    struct connection *connections[12];
    struct probe *receives[COUNT_OF(connections)];
    for (size_t i = 0; i < COUNT_OF(connections); i++) {
        connections[i] = new_connection(pool());
        receives[i] = start_blocking_receive(connections[i], gate);
    }
    for (size_t i = 0; i < COUNT_OF(connections); i++)
        peer_send(connections[i], 1);
    for (size_t i = 0; i < COUNT_OF(connections); i++)
        assert_transfers(receives[i], 1);
}

struct starter {
    struct hold hold;
    quern_executor *executor;
    quern_handle *own, *other, *file;
    struct probe own_send, other_send, receive, sleep, read;
    char received, contents[16];
};

static void start_then_stay(quern_task *task) {
    struct starter *starter = QUERN_CONTAINER_OF(task, struct starter, hold.probe.task);
    quern_send(&starter->own_send.op, starter->own, pattern_at(0), 10, probe_done);
    quern_send(&starter->other_send.op, starter->other, pattern_at(0), 10, probe_done);
    quern_receive(&starter->receive.op, starter->other, &starter->received, 1, probe_done);
    quern_sleep(&starter->sleep.op, starter->executor, QUERN_MILLISECOND, probe_done);
    quern_file_read(&starter->read.op, starter->file, starter->contents, 16, 0, probe_done);
    occupy_thread(&starter->hold.gate, starter->hold.kind);
    probe_run(task);
}

static void check_started_operations_go_on(uint32_t workers, enum hold_kind kind) {
    start_runtime((quern_config){.workers = workers});
    struct connection *own = new_connection(pool()), *other = new_connection(pool());
    struct starter *starter = NEW(struct starter);
    starter->hold.kind = kind;
    starter->executor = pool();
    starter->own = own->stream;
    starter->other = other->stream;
    starter->file = pattern_file(pool(), KIB);
    settle();
    assert_ok(
        quern_post(&starter->hold.probe.task, quern_handle_executor(own->stream), start_then_stay));
    assert_true(peer_receives(own, 10));
    assert_true(peer_receives(other, 10));
    peer_send(other, 1);
    assert_transfers(&starter->other_send, 10);
    assert_transfers(&starter->receive, 1);
    assert_completes(&starter->sleep, QUERN_OK);
    assert_transfers(&starter->read, 16);
    assert_pending(&starter->own_send);
    release_hold(&starter->hold);
    assert_transfers(&starter->own_send, 10);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
}

TEST(what_a_callback_starts_goes_on_while_it_blocks) {
    check_started_operations_go_on(1, BLOCKING);
    check_started_operations_go_on(2, BLOCKING);
}

TEST(what_a_callback_starts_goes_on_while_it_computes) {
    check_started_operations_go_on(1, COMPUTING);
    check_started_operations_go_on(2, COMPUTING);
}

struct crowd {
    struct counter entered, gate, left;
    struct member {
        quern_task task;
        struct crowd *crowd;
    } members[20];
};

static void join_crowd(quern_task *task) {
    struct crowd *crowd = QUERN_CONTAINER_OF(task, struct member, task)->crowd;
    counter_add(&crowd->entered);
    gate_wait(&crowd->gate);
    counter_add(&crowd->left);
}

static void check_threads_stop_at(quern_executor *executor, size_t limit, quern_thread_role role) {
    struct crowd *crowd = NEW(struct crowd);
    for (size_t i = 0; i < COUNT_OF(crowd->members); i++) {
        crowd->members[i].crowd = crowd;
        assert_ok(quern_post(&crowd->members[i].task, executor, join_crowd));
    }
    assert_reaches(&crowd->entered, limit);
    settle();
    assert_int_equal(counter_value(&crowd->entered), limit);
    counter_add(&crowd->gate);
    assert_reaches(&crowd->left, COUNT_OF(crowd->members));
    assert_reaches(&usage.stopped[role], counter_value(&usage.started[role]));
}

TEST(stand_ins_stop_at_their_cap_retire_and_come_again) {
    start_runtime((quern_config){.workers = 2, .stand_ins = 3, .thread_linger_ns = SOON_NS});
    check_threads_stop_at(pool(), 5, QUERN_THREAD_STAND_IN);
    check_threads_stop_at(pool(), 5, QUERN_THREAD_STAND_IN);
}

TEST(blocking_threads_stop_at_their_cap_retire_and_come_again) {
    start_runtime((quern_config){.blocking_threads = 3, .thread_linger_ns = SOON_NS});
    check_threads_stop_at(quern_blocking_pool(runtime()), 3, QUERN_THREAD_BLOCKING);
    check_threads_stop_at(quern_blocking_pool(runtime()), 3, QUERN_THREAD_BLOCKING);
}

struct computation {
    quern_executor *executor;
    struct probe peers[8];
    size_t peers_run, stand_ins;
    bool kept_cpu;
};

static void compute_beside_peers(void *argument) {
    struct computation *work = argument;
    uint64_t last_ns = quern_now(), end_ns = last_ns + 4 * SOON_NS;
    for (size_t i = 0; i < COUNT_OF(work->peers); i++)
        quern_post(&work->peers[i].task, work->executor, probe_run);
    work->kept_cpu = true;
    while (work->peers_run == 0 && last_ns < end_ns) {
        work->stand_ins = counter_value(&usage.started[QUERN_THREAD_STAND_IN]);
        for (size_t i = 0; i < COUNT_OF(work->peers); i++)
            work->peers_run += counter_value(&work->peers[i].completions);
        uint64_t now_ns = quern_now();
        work->kept_cpu &= now_ns - last_ns < 500 * QUERN_MICROSECOND;
        last_ns = now_ns;
    }
}

/* A worker that the OS takes off its CPU may count as blocked, so a stand-in in such a run shows
 * nothing. A machine too busy to give any other run skips the test. */
TEST(a_computing_worker_gets_no_stand_in_for_equally_urgent_tasks) {
    for (int run = 0; run < 50; run++) {
        start_runtime((quern_config){.workers = 1});
        size_t earlier = counter_value(&usage.started[QUERN_THREAD_STAND_IN]);
        struct computation *work = NEW(struct computation);
        work->executor = pool();
        run_on(pool(), compute_beside_peers, work);
        assert_ok(end_runtime(runtime(), PATIENCE_NS, PATIENCE_NS, NULL));
        if (work->kept_cpu || (work->peers_run == 0 && work->stand_ins - earlier <= 1)) {
            assert_int_equal(work->peers_run, 0);
            assert_in_range(work->stand_ins - earlier, 0, 1);
            return;
        }
    }
    skip();
}

static void compute_in_completion(quern_op *op) {
    probe_done(op);
    occupy_thread(op->context, COMPUTING);
}

TEST(completions_go_on_while_a_stand_in_computes_beside_every_worker) {
    start_runtime((quern_config){.workers = 1});
    hold_thread(pool(), COMPUTING);
    struct probe *heavy = new_probe();
    heavy->op.context = NEW(struct counter);
    assert_ok(quern_sleep(&heavy->op, pool(), 0, compute_in_completion));
    assert_completes(heavy, QUERN_OK);
    quern_executor *high = quern_pool_lane(runtime(), QUERN_LANE_HIGH);
    assert_completes(start_sleep(new_probe(), high, QUERN_MILLISECOND), QUERN_OK);
    assert_completes(start_sleep(new_probe(), pool(), QUERN_MILLISECOND), QUERN_OK);
}

static void compute_then_block(quern_task *task) {
    struct hold *hold = QUERN_CONTAINER_OF(task, struct hold, probe.task);
    counter_add(&hold->entered);
    occupy_thread(hold->probe.op.context, COMPUTING);
    occupy_thread(&hold->gate, BLOCKING);
}

TEST(the_last_stand_in_takes_any_task_once_the_worker_that_computed_blocks) {
    start_runtime((quern_config){.workers = 1, .stand_ins = 1});
    struct hold *hold = NEW(struct hold);
    struct counter *computed = hold->probe.op.context = NEW(struct counter);
    assert_ok(quern_post(&hold->probe.task, pool(), compute_then_block));
    assert_reaches(&hold->entered, 1);
    assert_completes(start_sleep(new_probe(), pool(), QUERN_MILLISECOND), QUERN_OK);
    counter_add(computed);
    assert_completes(post_probe(pool()), QUERN_OK);
}
