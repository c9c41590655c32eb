/* Idling, draining and shutting down. */
#include "connection.h"

static void count_firing(quern_timer *timer, void *context) {
    (void)timer;
    counter_add(context);
}

TEST(a_runtime_that_only_waits_does_not_spin) {
    struct connection *connection = new_connection(pool());
    check_round_trip(connection);
    start_pooled_receive(timed_probe(NEVER_NS), connection->stream);
    start_stalled_send(new_probe(), connection);
    start_accept(new_probe(), listen_on(pool(), NULL).handle);
    /* These are ready, but nothing is asked of them. */
    struct listener unserved = listen_on(pool(), NULL);
    connect_peer(&unserved);
    peer_send(new_connection(pool()), 1);
    reset_peer(new_connection(pool()));
    assert_true(process_rests());
}

static void note_drain(quern_runtime *draining, void *context) {
    struct probe *probe = context;
    probe->op.context = draining;
    probe_run(&probe->task);
}

TEST(draining_cancels_accepts_tells_the_program_and_lets_the_rest_go_on) {
    struct probe *told = new_probe();
    start_runtime((quern_config){.on_drain = note_drain, .context = told});
    struct listener listener = listen_on(pool(), NULL);
    struct connection *connection = accept_peer(&listener, NULL);
    struct probe *accept = start_accept(new_probe(), listener.handle);
    struct probe *receive = start_receive(new_probe(), connection->stream, 1);
    quern_runtime_drain(runtime());
    quern_runtime_drain(runtime());
    assert_completes(told, QUERN_OK);
    assert_ptr_equal(told->op.context, runtime());
    assert_int_not_equal(told->role, ROLE_NONE);
    assert_completes(accept, QUERN_ECANCELED);
    connect_peer(&listener);
    assert_completes(start_accept(new_probe(), listener.handle), QUERN_ECANCELED);

    peer_send(connection, 1);
    assert_transfers(receive, 1);
    check_round_trip(connection);
    assert_completes(start_connect(new_probe(), &listener.address, NULL), QUERN_OK);
}

static void sleep_again_five_times(quern_op *op) {
    if (op->status == QUERN_OK && ++QUERN_CONTAINER_OF(op, struct probe, op)->data[0] < 5)
        quern_sleep(op, op->context, QUERN_MILLISECOND, sleep_again_five_times);
    else
        probe_done(op);
}

TEST(shutdown_lets_work_finish_and_does_not_wait_for_timers_or_accepts) {
    struct probe *told = new_probe(), *chain = new_probe();
    start_runtime((quern_config){.on_drain = note_drain, .context = told});
    struct probe *accept = start_accept(new_probe(), listen_on(pool(), NULL).handle);
    quern_timer *timers[2];
    for (size_t i = 0; i < COUNT_OF(timers); i++) {
        assert_ok(quern_timer_create(pool(), count_firing, NEW(struct counter), &timers[i]));
        assert_ok(quern_timer_start(timers[i], i * NEVER_NS, SOON_NS));
    }
    chain->data = scratch(1);
    chain->op.context = pool();
    assert_ok(quern_sleep(&chain->op, pool(), QUERN_MILLISECOND, sleep_again_five_times));
    uint64_t started_ns = quern_now();
    assert_ok(end_runtime(runtime(), PATIENCE_NS, QUERN_FOREVER, NULL));
    assert_true(quern_now() - started_ns < PATIENCE_NS);
    assert_completes(chain, QUERN_OK);
    assert_completes(accept, QUERN_ECANCELED);
    assert_completes(told, QUERN_OK);
}

TEST(after_the_drain_every_kind_of_pending_operation_is_cancelled) {
    struct connection *connection = new_connection(pool());
    quern_executor *unread = quern_port_executor(new_port());
    struct probe *probes[] = {start_receive(new_probe(), connection->stream, 1),
                              start_pooled_receive(new_probe(), connection->stream),
                              start_stalled_send(timed_probe(NEVER_NS), connection),
                              start_sleep(new_probe(), pool(), QUERN_FOREVER),
                              start_sleep(new_probe(), unread, NEVER_NS),
                              new_probe()};
    assert_ok(quern_close_gracefully(&probes[5]->op, new_connection(pool())->stream, NEVER_NS,
                                     probe_done));
    struct probe *task = post_probe(unread);
    uint64_t started_ns = quern_now();
    assert_ok(end_runtime(runtime(), SOON_NS, PATIENCE_NS, NULL));
    assert_int_equal(counter_value(&task->completions), 1);
    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        assert_int_equal(counter_value(&probes[i]->completions), 1);
        assert_status(probes[i]->op.status, QUERN_ECANCELED);
        assert_true(probes[i]->completed_ns - started_ns >= SOON_NS);
    }
}

static void check_stuck(quern_shutdown_report *report) {
    uint64_t started_ns = quern_now();
    assert_status(end_runtime(runtime(), SOON_NS, SOON_NS, report), QUERN_ETIMEDOUT);
    assert_in_range(quern_now() - started_ns, 2 * SOON_NS, PATIENCE_NS);
}

TEST(shutdown_reports_a_stuck_job_and_a_later_call_succeeds) {
    struct hold *job = hold_blocking_job(runtime());
    quern_shutdown_report report = {0};
    check_stuck(&report);
    assert_int_equal(report.blocking_jobs, 1);
    assert_int_equal(report.operations, 1);
    check_stuck(NULL);
    release_hold(job);
    assert_ok(end_runtime(runtime(), 0, QUERN_FOREVER, &report));
}

TEST(shutdown_reports_a_stuck_worker_and_a_later_call_succeeds) {
    struct hold *worker = hold_thread(pool(), BLOCKING);
    quern_shutdown_report report = {0};
    check_stuck(&report);
    assert_true(report.busy_workers >= 1);
    assert_int_equal(report.blocking_jobs, 0);
    release_hold(worker);
    assert_ok(end_runtime(runtime(), QUERN_FOREVER, QUERN_FOREVER, NULL));
}

TEST(once_shutdown_cancels_only_close_still_works) {
    struct listener listener = listen_on(pool(), NULL);
    struct connection *connection = accept_peer(&listener, NULL);
    quern_handle *file = pattern_file(pool(), 1);
    quern_port *port = new_port();
    struct counter *fired = NEW(struct counter);
    quern_timer *timer;
    assert_ok(quern_timer_create(pool(), count_firing, fired, &timer));
    quern_wait_group *group;
    assert_ok(quern_wait_group_create(runtime(), &group));
    quern_wait_group_add(group, 1);
    struct probe *await = new_probe(), *job = new_probe(), *open = new_probe();
    assert_ok(quern_wait_group_await(&await->op, group, pool(), probe_done));
    hold_blocking_job(runtime());
    check_stuck(NULL);

    assert_ok(quern_timer_start(timer, 0, 0));
    assert_ok(quern_run_blocking(&job->op, pool(), empty_work, probe_done));
    assert_ok(
        quern_file_open(&open->op, pool(), temporary_path("file"), QUERN_OPEN_READ, probe_done));
    struct probe *probes[] = {await,
                              job,
                              open,
                              start_send(new_probe(), connection, 1),
                              start_receive(new_probe(), connection->stream, 1),
                              start_connect(new_probe(), &listener.address, NULL),
                              start_read(new_probe(), file, 1, 0),
                              start_sleep(new_probe(), pool(), NEVER_NS)};
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        assert_completes(probes[i], QUERN_ECANCELED);
    quern_packet packet;
    assert_status(quern_port_wait(port, &packet, 1, PATIENCE_NS), QUERN_ECLOSED);
    assert_completes(start_close(connection->stream), QUERN_OK);
    assert_completes(start_close(file), QUERN_OK);
    settle();
    assert_int_equal(counter_value(fired), 0);
    quern_wait_group_destroy(group);
}

TEST(once_shutdown_cancels_nothing_is_tried_and_no_close_lingers) {
    struct connection *connection = new_connection(pool());
    hold_blocking_job(runtime());
    check_stuck(NULL);
    size_t count;
    assert_status(quern_try_send(connection->stream, "x", 1, &count), QUERN_ECANCELED);
    assert_status(quern_try_receive(connection->stream, scratch(1), 1, &count), QUERN_ECANCELED);
    struct probe *close = new_probe();
    assert_ok(quern_close_gracefully(&close->op, connection->stream, NEVER_NS, probe_done));
    assert_completes(close, QUERN_ECANCELED);
}

static void close_when_cancelled(quern_op *op) {
    quern_close(op, op->handle, probe_done);
}

TEST(shutdown_waits_for_closes_that_cancelled_callbacks_start) {
    struct probe *probes[20];
    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        probes[i] = new_probe();
        assert_ok(quern_receive_pooled(&probes[i]->op, new_connection(pool())->stream,
                                       close_when_cancelled));
    }
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        assert_int_equal(counter_value(&probes[i]->completions), 1);
        assert_ok(probes[i]->op.status);
    }
}

TEST(shutdown_runs_the_tasks_that_are_queued) {
    quern_executor *executors[] = {pool(), new_strand(pool()), quern_blocking_pool(runtime()),
                                   quern_pool_lane(runtime(), QUERN_LANE_LOW)};
    struct probe *probes[400];
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        probes[i] = post_probe(executors[i % COUNT_OF(executors)]);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        assert_int_equal(counter_value(&probes[i]->completions), 1);
}

TEST(after_destroy_the_port_can_be_bound_at_once_and_no_buffer_is_touched) {
    struct listener listener = listen_on(pool(), NULL);
    for (int round = 0; round < 10; round++) {
        struct connection *connection = accept_peer(&listener, NULL);
        struct probe *receive = start_receive(new_probe(), connection->stream, 8);
        start_accept(new_probe(), listener.handle);
        assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
        assert_ok(quern_listen(pool(), &listener.address, NULL, &listener.handle));

        assert_int_equal(peer_receive_to_end(connection), 0);
        os_send(connection->peer, "too late", 8);
        check_round_trip(accept_peer(&listener, NULL));
        assert_completes(receive, QUERN_ECANCELED);
        assert_memory_equal(receive->data, scratch(8), 8);
    }
}

struct late_reply {
    struct hold hold;
    quern_handle *stream;
    struct probe send;
    struct counter draining;
};

static void reply_late(quern_task *task) {
    struct late_reply *reply = QUERN_CONTAINER_OF(task, struct late_reply, hold.probe.task);
    counter_add(&reply->hold.entered);
    gate_wait(&reply->draining);
    settle();
    quern_send(&reply->send.op, reply->stream, pattern_at(0), 5, probe_done);
}

static void serve_port_once(void *port) {
    quern_packet packet;
    quern_port_wait(port, &packet, 1, QUERN_FOREVER);
}

static void open_gate_at_drain(quern_runtime *draining, void *gate) {
    (void)draining;
    counter_add(gate);
}

TEST(the_drain_waits_for_a_task_that_runs_on_a_port) {
    struct late_reply *reply = NEW(struct late_reply);
    start_runtime((quern_config){.on_drain = open_gate_at_drain, .context = &reply->draining});
    quern_port *port = new_port();
    reply->stream = new_connection(pool())->stream;
    assert_ok(quern_post(&reply->hold.probe.task, quern_port_executor(port), reply_late));
    start_thread(serve_port_once, port);
    assert_reaches(&reply->hold.entered, 1);
    assert_ok(end_runtime(runtime(), PATIENCE_NS, PATIENCE_NS, NULL));
    assert_transfers(&reply->send, 5);
}

static void fire_slowly(quern_timer *timer, void *firings) {
    count_firing(timer, firings);
    uv_sleep(15);
}

TEST(the_drain_does_not_wait_for_timers_whose_callbacks_always_overlap) {
    start_runtime((quern_config){.workers = 4});
    struct counter *firings = NEW(struct counter);
    for (uint64_t i = 0; i < 3; i++) {
        quern_timer *timer;
        assert_ok(quern_timer_create(pool(), fire_slowly, firings, &timer));
        assert_ok(quern_timer_start(timer, i * SOON_NS, SOON_NS));
    }
    assert_reaches(firings, 6);
    uint64_t started_ns = quern_now();
    assert_ok(end_runtime(runtime(), PATIENCE_NS, PATIENCE_NS, NULL));
    assert_true(quern_now() - started_ns < PATIENCE_NS);
}

TEST(a_runtime_that_polls_busily_works_and_shuts_down) {
    start_runtime((quern_config){.busy_poll_ns = QUERN_FOREVER});
    check_round_trip(new_connection(pool()));
    quern_op *op = NEW(quern_op);
    assert_ok(QUERN_AWAIT(quern_sleep, op, pool(), SOON_NS));
    assert_ok(QUERN_AWAIT(quern_run_blocking, op, pool(), empty_work));
    assert_ok(end_runtime(runtime(), PATIENCE_NS, PATIENCE_NS, NULL));
}
