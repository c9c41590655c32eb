/* The runtime itself, its executors and its services, under faults. */
#include "faults.h"

#include <quern/uv.h>

#include <signal.h>

static void create_runtime(void) {
    char cause[256] = "";
    quern_runtime *created;
    quern_config config = {.workers = 2, .error_text = cause, .error_text_size = sizeof cause};
    if (!went_well(try_start_runtime(config, &created)))
        assert_string_not_equal(cause, "");
}

TEST(creating_a_runtime_survives_each_fault) {
    sweep(create_runtime, true);
}

static int finish_job(quern_job *job) {
    (void)job;
    return QUERN_OK;
}

static struct counter events;

static void count_firing(quern_timer *timer, void *context) {
    (void)timer, (void)context;
    counter_add(&events);
}

static void count_completion(quern_op *op) {
    (void)op;
    counter_add(&events);
}

static void use_executors(void) {
    static quern_job job;
    size_t before = counter_value(&events);
    quern_op *op;
    quern_executor *strand;
    quern_timer *timer;
    STEP(quern_strand_create(pool(), &strand));
    RUN(op, quern_sleep, strand, 1);
    RUN(op, quern_run_blocking, strand, empty_work);
    STEP(quern_timer_create(strand, count_firing, NULL, &timer));
    STEP(quern_timer_start(timer, 1, 0));
    assert_reaches(&events, before + 1);
    assert_ok(quern_job_submit(&job, pool(), NULL, finish_job, count_completion));
    assert_reaches(&events, before + 2);
    STEP(job.op.status);
}

TEST(strands_timers_and_jobs_survive_each_fault) {
    sweep(use_executors, false);
}

static void wait_at_gate(quern_task *task) {
    struct hold *hold = QUERN_CONTAINER_OF(task, struct hold, probe.task);
    counter_add(&hold->entered);
    counter_wait(&hold->gate, 1);
}

static void open_gate(quern_op *op) {
    counter_add(op->context);
    probe_done(op);
}

/* Both workers block, so only a stand-in can end the sleep. */
static void need_stand_in(void) {
    static struct hold holds[2];
    memset(holds, 0, sizeof holds);
    for (size_t i = 0; i < COUNT_OF(holds); i++) {
        assert_ok(quern_post(&holds[i].probe.task, pool(), wait_at_gate));
        assert_reaches(&holds[i].entered, 1);
    }
    quern_op *op = fresh_op();
    op->context = &holds[0].gate;
    assert_ok(quern_sleep(op, pool(), QUERN_MILLISECOND, open_gate));
    int status = finished(op);
    counter_add(&holds[1].gate);
    STEP(status);
}

TEST(lending_a_stand_in_survives_each_fault) {
    sweep(need_stand_in, false);
}

struct visit {
    quern_port *port;
    int result;
};

static void visit_port(void *argument) {
    struct visit *visit = argument;
    quern_packet packet;
    visit->result = quern_port_wait(visit->port, &packet, 1, PATIENCE_NS);
}

/* A new thread waits, since a thread's first wait is the one that sets something up. */
static void use_port(void) {
    struct visit visit;
    uv_thread_t thread;
    STEP(quern_port_create(runtime(), 1, &visit.port));
    STEP(quern_port_post(visit.port, NULL, 0, NULL));
    assert_int_equal(uv_thread_create(&thread, visit_port, &visit), 0);
    uv_thread_join(&thread);
    STEP(visit.result == 1 ? QUERN_OK : visit.result);
}

TEST(ports_survive_each_fault) {
    sweep(use_port, false);
}

static void coordinate(void) {
    static int item;
    quern_op *op, *receive;
    quern_channel *channel;
    STEP(quern_channel_create(runtime(), sizeof item, 1, &channel));
    START(receive, quern_channel_receive, channel, &item, pool());
    START(op, quern_channel_send, channel, pattern_at(0), pool());
    quern_channel_destroy(channel);
    STEP(finished(op));
    STEP(finished(receive));

    quern_semaphore *semaphore;
    STEP(quern_semaphore_create(runtime(), 0, &semaphore));
    START(op, quern_semaphore_acquire, semaphore, 1, pool());
    assert_ok(quern_semaphore_release(semaphore, 1));
    quern_semaphore_destroy(semaphore);
    STEP(finished(op));

    quern_wait_group *group;
    STEP(quern_wait_group_create(runtime(), &group));
    quern_wait_group_add(group, 1);
    START(op, quern_wait_group_await, group, pool());
    assert_ok(quern_wait_group_done(group));
    quern_wait_group_destroy(group);
    STEP(finished(op));
}

TEST(channels_semaphores_and_wait_groups_survive_each_fault) {
    sweep(coordinate, false);
}

static void use_watches(void) {
    static quern_watch_event event;
    quern_op *op;
    quern_signal *signal_watch;
    quern_watch *watch;
    STEP(quern_signal_create(runtime(), SIGUSR1, &signal_watch));
    assert_int_equal(raise(SIGUSR1), 0);
    RUN(op, quern_signal_wait, signal_watch, pool());
    RUN(op, quern_mkdir, pool(), first_path);
    STEP(quern_watch_create(runtime(), first_path, 0, &watch));
    RUN(op, quern_rmdir, pool(), first_path);
    RUN(op, quern_watch_next, watch, &event, pool());
}

TEST(signals_and_watches_survive_each_fault) {
    sweep(use_watches, false);
}

static void use_process(void) {
    static quern_exit result;
    static const char *const arguments[] = {"true", NULL};
    quern_process_config config = {
        .arguments = arguments, .directory = "/", .stdio = {QUERN_STDIO_PIPE, QUERN_STDIO_PIPE}};
    quern_op *op;
    quern_process *process;
    quern_handle *streams[3];
    STEP(quern_process_spawn(pool(), &config, &process, streams));
    RUN(op, quern_process_wait, process, &result, pool());
    assert_int_equal(result.code, 0);
}

TEST(spawning_survives_each_fault) {
    sweep(use_process, false);
}

static void use_bridge(void) {
    uv_loop_t loop;
    quern_uv_bridge *bridge;
    faults_armed = false;
    assert_int_equal(uv_loop_init(&loop), 0);
    faults_armed = true;
    if (went_well(quern_uv_bridge_create(runtime(), &loop, &bridge))) {
        quern_op *op;
        START(op, quern_sleep, quern_uv_bridge_executor(bridge), 1);
        quern_uv_bridge_close(bridge, NULL, NULL);
        uv_run(&loop, UV_RUN_DEFAULT);
        went_well(finished(op));
    }
    assert_int_equal(uv_loop_close(&loop), 0);
}

TEST(the_libuv_bridge_survives_each_fault) {
    sweep(use_bridge, false);
}
