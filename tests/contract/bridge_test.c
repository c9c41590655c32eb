/* The libuv bridge. The main thread runs the loop, so its callbacks may be looked at directly. */
#include "connection.h"

#include <quern/uv.h>

struct host {
    uv_loop_t loop;
    uv_timer_t patience;
    quern_uv_bridge *bridge;
    quern_executor *executor;
    bool closed;
};

static void give_up(uv_timer_t *timer) {
    (void)timer;
    print_error("the loop stayed alive\n");
    abort();
}

static struct host *new_host(void) {
    struct host *host = NEW(struct host);
    assert_int_equal(uv_loop_init(&host->loop), 0);
    uv_timer_init(&host->loop, &host->patience);
    uv_timer_start(&host->patience, give_up, 2 * PATIENCE_NS / QUERN_MILLISECOND, 0);
    uv_unref((uv_handle_t *)&host->patience);
    assert_ok(quern_uv_bridge_create(runtime(), &host->loop, &host->bridge));
    host->executor = quern_uv_bridge_executor(host->bridge);
    return host;
}

static void run(struct host *host) {
    assert_int_equal(uv_run(&host->loop, UV_RUN_DEFAULT), 0);
}

static bool stays_alive(struct host *host) {
    return uv_run(&host->loop, UV_RUN_NOWAIT) != 0;
}

static void note_closed(void *host) {
    ((struct host *)host)->closed = true;
}

static void end_loop(struct host *host) {
    run(host);
    assert_true(host->closed);
    uv_close((uv_handle_t *)&host->patience, NULL);
    run(host);
    assert_int_equal(uv_loop_close(&host->loop), 0);
}

static void end_host(struct host *host) {
    assert_false(uv_loop_alive(&host->loop));
    quern_uv_bridge_close(host->bridge, note_closed, host);
    end_loop(host);
}

static void check_ran_here(struct probe *probe, int status) {
    assert_int_equal(counter_value(&probe->completions), 1);
    assert_status(probe->op.status, status);
    assert_int_equal(probe->thread, this_thread());
}

TEST(tasks_run_on_the_loop_in_order_and_only_when_it_runs) {
    struct host *host = new_host();
    assert_false(uv_loop_alive(&host->loop));
    struct probe *first = post_probe(host->executor), *second = post_probe(host->executor);
    struct probe *stranded = post_probe(new_strand(host->executor));
    assert_pending(first);
    run(host);
    check_ran_here(first, QUERN_OK);
    check_ran_here(second, QUERN_OK);
    check_ran_here(stranded, QUERN_OK);
    assert_true(first->order < second->order);
    end_host(host);
}

static int report_role(quern_op *op) {
    op->bytes = (size_t)this_role();
    return QUERN_OK;
}

TEST(the_loop_lives_until_each_kind_of_operation_has_completed_on_it) {
    struct host *host = new_host();
    struct listener listener = listen_on(pool(), NULL);
    struct probe *job = new_probe(), *directed = new_probe(), *dial = new_probe();
    struct probe *sleep = start_sleep(new_probe(), host->executor, SOON_NS);
    run(host);
    check_ran_here(sleep, QUERN_OK);
    assert_ok(quern_run_blocking(&job->op, host->executor, report_role, probe_done));
    run(host);
    check_ran_here(job, QUERN_OK);
    assert_int_equal(job->op.bytes, QUERN_THREAD_BLOCKING);
    assert_ok(quern_op_set_executor(&directed->op, host->executor));
    start_read(directed, pattern_file(pool(), KIB), KIB, 0);
    run(host);
    check_ran_here(directed, QUERN_OK);
    assert_ok(quern_connect_by_name(&dial->op, host->executor, "localhost", listener.address.port,
                                    NULL, probe_done));
    run(host);
    check_ran_here(dial, QUERN_OK);
    assert_status(quern_sleep(NEW(quern_op), host->executor, 0, NULL), QUERN_EINVAL);
    end_host(host);
}

TEST(a_handle_keeps_the_loop_alive_only_while_it_has_operations) {
    struct host *host = new_host();
    struct listener listener = listen_on(pool(), NULL);
    struct connection *connection = accept_peer(&listener, host->executor);
    assert_false(uv_loop_alive(&host->loop));
    struct probe *receive = start_receive(new_probe(), connection->stream, 8);
    assert_true(stays_alive(host));
    peer_send(connection, 3);
    run(host);
    check_ran_here(receive, QUERN_OK);
    assert_int_equal(receive->op.bytes, 3);

    struct probe *elsewhere = new_probe();
    assert_ok(quern_op_set_executor(&elsewhere->op, pool()));
    start_receive(elsewhere, connection->stream, 8);
    assert_false(uv_loop_alive(&host->loop));
    struct probe *close = start_close(connection->stream);
    run(host);
    check_ran_here(close, QUERN_OK);
    assert_completes(elsewhere, QUERN_ECANCELED);
    end_host(host);
}

static void stop_at_third(quern_timer *timer, void *count) {
    if (++*(int *)count == 3)
        quern_timer_stop(timer);
}

static void stop_timer(void *timer) {
    quern_timer_stop(timer);
}

TEST(a_timer_keeps_the_loop_alive_only_while_it_is_armed) {
    struct host *host = new_host();
    int *count = NEW(int);
    quern_timer *timer;
    assert_ok(quern_timer_create(host->executor, stop_at_third, count, &timer));
    assert_false(uv_loop_alive(&host->loop));
    assert_ok(quern_timer_start(timer, NEVER_NS, 0));
    assert_ok(quern_timer_start(timer, QUERN_MILLISECOND, 0));
    run(host);
    assert_int_equal(*count, 1);
    assert_ok(quern_timer_start(timer, 0, QUERN_MILLISECOND));
    run(host);
    assert_int_equal(*count, 3);
    assert_ok(quern_timer_start(timer, NEVER_NS, 0));
    assert_true(stays_alive(host));
    start_thread(stop_timer, timer);
    run(host);
    assert_ok(quern_timer_start(timer, NEVER_NS, 0));
    quern_timer_destroy(timer);
    assert_int_equal(*count, 3);
    end_host(host);
}

enum {
    SENDERS = 4,
    SLEEPS = 500
};

struct sender {
    struct host *host;
    quern_op sleeps[SLEEPS];
    size_t *woken;
};

static void count_woken(quern_op *op) {
    ++*(size_t *)op->context;
}

static void start_sleeps(void *argument) {
    struct sender *sender = argument;
    for (uint64_t i = 0; i < SLEEPS; i++) {
        sender->sleeps[i].context = sender->woken;
        quern_sleep(&sender->sleeps[i], sender->host->executor, i % 3 * SOON_NS, count_woken);
    }
    quern_uv_bridge_unhold(sender->host->bridge);
}

TEST(holds_keep_the_loop_and_a_closing_bridge_for_what_other_threads_start) {
    struct host *host = new_host();
    size_t *woken = NEW(size_t);
    for (int i = 0; i < SENDERS; i++) {
        struct sender *sender = NEW(struct sender);
        sender->host = host;
        sender->woken = woken;
        quern_uv_bridge_hold(host->bridge);
        start_thread(start_sleeps, sender);
    }
    quern_uv_bridge_close(host->bridge, note_closed, host);
    end_loop(host);
    assert_int_equal(*woken, SENDERS * SLEEPS);
}

struct spinner {
    quern_task task;
    uv_timer_t timer;
    struct host *host;
    bool stopped;
};

static void spin(quern_task *task) {
    struct spinner *spinner = QUERN_CONTAINER_OF(task, struct spinner, task);
    if (spinner->stopped)
        quern_uv_bridge_close(spinner->host->bridge, note_closed, spinner->host);
    else
        quern_post(task, spinner->host->executor, spin);
}

static void stop_spinner(uv_timer_t *timer) {
    QUERN_CONTAINER_OF(timer, struct spinner, timer)->stopped = true;
    uv_close((uv_handle_t *)timer, NULL);
}

TEST(endless_tasks_do_not_starve_the_loop_and_one_may_close_the_bridge) {
    struct spinner *spinner = NEW(struct spinner);
    spinner->host = new_host();
    uv_timer_init(&spinner->host->loop, &spinner->timer);
    uv_timer_start(&spinner->timer, stop_spinner, 5, 0);
    assert_ok(quern_post(&spinner->task, spinner->host->executor, spin));
    end_loop(spinner->host);
}

TEST(a_close_waits_for_what_is_pending_and_later_work_runs_on_the_pool) {
    struct host *host = new_host();
    struct listener listener = listen_on(host->executor, NULL);
    struct probe *accept = start_accept(ticketed_probe(), listener.handle);
    quern_uv_bridge_close(host->bridge, note_closed, host);
    assert_true(stays_alive(host));
    assert_false(host->closed);
    quern_cancel(accept->ticket);
    end_loop(host);
    check_ran_here(accept, QUERN_ECANCELED);
    struct probe *close = start_close(listener.handle);
    assert_completes(close, QUERN_OK);
    assert_int_not_equal(close->thread, this_thread());
}

TEST(the_loops_thread_may_shut_down_only_once_the_bridge_has_closed) {
    struct host *host = new_host();
    listen_on(host->executor, NULL);
    assert_status(end_runtime(runtime(), 0, PATIENCE_NS, NULL), QUERN_EDEADLK);
    quern_uv_bridge_close(host->bridge, note_closed, host);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    end_loop(host);
}

struct ending {
    quern_runtime *runtime;
    quern_shutdown_report report;
    int status;
};

static void try_shutdown(void *argument) {
    struct ending *ending = argument;
    ending->status = quern_runtime_shutdown(ending->runtime, 0, SOON_NS, &ending->report);
}

TEST(a_shutdown_elsewhere_cancels_onto_the_loop_and_waits_for_the_bridge) {
    struct host *host = new_host();
    struct probe *sleep = start_sleep(new_probe(), host->executor, NEVER_NS);
    quern_timer *timer;
    assert_ok(quern_timer_create(host->executor, stop_at_third, NEW(int), &timer));
    assert_ok(quern_timer_start(timer, NEVER_NS, 0));
    struct ending *ending = NEW(struct ending);
    ending->runtime = runtime();
    join_thread(start_thread(try_shutdown, ending));
    assert_status(ending->status, QUERN_ETIMEDOUT);
    assert_int_equal(ending->report.operations, 2);
    run(host);
    check_ran_here(sleep, QUERN_ECANCELED);
    end_host(host);
}

TEST(a_bridge_that_cannot_be_made_leaves_the_loop_clean) {
    uv_loop_t *loop = NEW(uv_loop_t);
    quern_uv_bridge *bridge;
    assert_int_equal(uv_loop_init(loop), 0);
    assert_status(quern_uv_bridge_create(runtime(), NULL, &bridge), QUERN_EINVAL);
    for (size_t allowed = 0; allowed < 2; allowed++) {
        fail_allocations_after(allowed);
        assert_status(quern_uv_bridge_create(runtime(), loop, &bridge), QUERN_ENOMEM);
    }
    assert_int_equal(uv_loop_close(loop), 0);
}

static void receive_on_the_loop(struct host *host, struct connection *connection) {
    struct probe *receive = start_receive(new_probe(), connection->stream, 8);
    peer_send(connection, 3);
    run(host);
    check_ran_here(receive, QUERN_OK);
    assert_int_equal(receive->op.bytes, 3);
}

TEST(a_loop_that_stops_running_holds_up_neither_the_pool_nor_alarms) {
    start_runtime((quern_config){.workers = 9});
    struct host *host = new_host();
    struct listener listener = listen_on(pool(), NULL);
    struct connection *others = accept_peer(&listener, pool());
    for (int i = 0; i < 4; i++) {
        struct connection *own = accept_peer(&listener, host->executor);
        receive_on_the_loop(host, own);
        check_round_trip(others);
        receive_on_the_loop(host, own);
        assert_completes(start_sleep(new_probe(), pool(), QUERN_MILLISECOND), QUERN_OK);
    }
    assert_true(process_rests());
    end_host(host);
}

TEST(the_runtime_may_watch_the_descriptor_of_a_bridged_loop) {
    const char *backend = quern_runtime_backend(runtime());
    if (strcmp(backend, "epoll") != 0 && strcmp(backend, "io_uring") != 0)
        skip();
    struct host *host = new_host();
    quern_handle *embedded;
    assert_ok(quern_foreign_open(pool(), uv_backend_fd(&host->loop), &embedded));
    struct listener listener = listen_on(pool(), NULL);
    struct connection *connection = accept_peer(&listener, host->executor);
    receive_on_the_loop(host, connection);
    assert_completes(start_close(embedded), QUERN_OK);
    end_host(host);
}

TEST(two_bridges_on_one_loop_each_get_their_own_and_close_in_any_order) {
    struct host *host = new_host();
    quern_uv_bridge *second;
    assert_ok(quern_uv_bridge_create(runtime(), &host->loop, &second));
    struct listener listener = listen_on(pool(), NULL);
    struct connection *firsts = accept_peer(&listener, host->executor);
    struct connection *seconds = accept_peer(&listener, quern_uv_bridge_executor(second));
    receive_on_the_loop(host, firsts);
    receive_on_the_loop(host, seconds);
    receive_on_the_loop(host, firsts);
    quern_uv_bridge_close(host->bridge, note_closed, host);
    receive_on_the_loop(host, seconds);
    quern_uv_bridge_close(second, NULL, NULL);
    end_loop(host);
    check_round_trip(firsts);
}

struct burst {
    struct connection *connection;
    struct probe *sends[8];
    bool arrived;
};

static struct burst *current_burst;

static void send_and_block(quern_task *task) {
    (void)task;
    struct burst *burst = current_burst;
    for (size_t i = 0; i < COUNT_OF(burst->sends); i++)
        quern_send(&burst->sends[i]->op, burst->connection->stream, pattern_at(i), 1, probe_done);
    burst->arrived = peer_receives(burst->connection, COUNT_OF(burst->sends));
}

TEST(sends_leave_although_the_callback_that_started_them_blocks_the_loop) {
    struct host *host = new_host();
    struct listener listener = listen_on(pool(), NULL);
    struct burst *burst = current_burst = NEW(struct burst);
    burst->connection = accept_peer(&listener, host->executor);
    for (size_t i = 0; i < COUNT_OF(burst->sends); i++)
        burst->sends[i] = new_probe();
    assert_ok(quern_post(NEW(quern_task), host->executor, send_and_block));
    run(host);
    assert_true(burst->arrived);
    for (size_t i = 0; i < COUNT_OF(burst->sends); i++)
        check_ran_here(burst->sends[i], QUERN_OK);
    end_host(host);
}
