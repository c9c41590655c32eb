/* Statistics, and the report of slow callbacks. */
#include "connection.h"
#include "jobs.h"

TEST(statistics_count_io) {
    assert_int_equal(snapshot().ops_started, 0);
    assert_int_equal(snapshot().workers, 2);
    struct connection *connection = new_connection(pool());
    assert_transfers(start_send(new_probe(), connection, 300), 300);
    peer_send(connection, 1);
    assert_transfers(start_receive(new_probe(), connection->stream, 9), 1);
    assert_transfers(start_read(new_probe(), pattern_file(pool(), 70), 50, 0), 50);
    /* Some counts are added just after the callback that a test can wait for. */
    assert_eventually(snapshot().ops_completed == snapshot().ops_started);
    assert_eventually(snapshot().tasks_run != 0);
    quern_stats stats = snapshot();
    assert_true(stats.ops_started >= 6 && stats.socket_requests >= 3);
    assert_int_equal(stats.accepts, 1);
    assert_int_equal(stats.bytes_sent, 300);
    assert_int_equal(stats.bytes_received, 1);
    assert_int_equal(stats.bytes_written, 70);
    assert_int_equal(stats.bytes_read, 50);
    assert_int_equal(stats.file_requests, 2);
    assert_status(quern_runtime_stats(NULL, &stats), QUERN_EINVAL);
    assert_status(quern_runtime_stats(runtime(), NULL), QUERN_EINVAL);
}

TEST(statistics_show_queue_depths_and_job_times) {
    struct hold *hold = hold_thread(start_lone_worker((quern_config){0}), BLOCKING);
    uint64_t start_ns = quern_now();
    struct test_job *jobs[5];
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        jobs[i] = submit_job(new_job(), pool(), lasting(0), run_once);
    for (int i = 0; i < 3; i++)
        post_probe(pool());
    uint64_t queued_ns = quern_now();
    quern_lane_stats normal = snapshot().lanes[QUERN_LANE_NORMAL];
    assert_int_equal(normal.tasks_queued, 3);
    assert_int_equal(normal.jobs_queued, 5);
    assert_int_equal(normal.jobs_submitted, 5);
    assert_int_equal(normal.jobs_completed, 0);
    uv_sleep(2);
    uint64_t least_ns = quern_now() - queued_ns;
    release_hold(hold);
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        assert_ok(job_wait(jobs[i]));
    uint64_t most_ns = quern_now() - start_ns;

    normal = snapshot().lanes[QUERN_LANE_NORMAL];
    assert_int_equal(normal.jobs_queued, 0);
    assert_int_equal(normal.jobs_completed, 5);
    assert_int_equal(normal.wait.count, 5);
    assert_in_range(normal.wait.p50_ns, least_ns, normal.wait.p99_ns);
    assert_in_range(normal.response.max_ns, normal.wait.max_ns, most_ns);
    assert_in_range(normal.response.sum_ns, 5 * least_ns, 5 * most_ns);
    assert_int_equal(snapshot().lanes[QUERN_LANE_LOW].jobs_submitted, 0);
}

TEST(statistics_show_stand_ins_and_blocking_jobs) {
    start_runtime((quern_config){.workers = 1});
    hold_thread(pool(), BLOCKING);
    hold_thread(pool(), BLOCKING);
    hold_blocking_job(runtime());
    quern_stats stats = snapshot();
    assert_in_range(stats.stand_ins, 1, stats.stand_ins_lent);
    assert_int_equal(stats.blocking_jobs, 1);
    assert_int_equal(stats.blocking_threads, 1);
}

static void spawn_and_wait(void *argument) {
    struct probe *child = argument;
    quern_post(&child->task, child->op.context, probe_run);
    probe_wait(child);
}

/* The monitor may hand any one child over before it is stolen. */
static uint64_t steals_after_a_spawn(void) {
    struct probe *child = new_probe();
    child->op.context = pool();
    run_on(pool(), spawn_and_wait, child);
    return snapshot().steals;
}

TEST(statistics_count_steals) {
    assert_int_equal(snapshot().steals, 0);
    assert_eventually(steals_after_a_spawn() != 0);
}

TEST(prometheus_text_is_cut_as_snprintf_cuts) {
    quern_stats stats = snapshot();
    size_t length = quern_stats_prometheus(&stats, NULL, NULL, 0);
    char *whole = scratch(length + 1), *cut = scratch(100);
    assert_int_equal(quern_stats_prometheus(&stats, NULL, whole, length + 1), length);
    assert_int_equal(quern_stats_prometheus(&stats, NULL, cut, 100), length);
    assert_int_equal(strlen(whole), length);
    assert_int_equal(strlen(cut), 99);
    assert_memory_equal(whole, cut, 99);
    assert_non_null(strstr(whole, "\nquern_workers 2\n"));
}

/* On a busy machine any callback may be slow, so the hook looks for one. */
struct watch {
    void (*callback)(void);
    struct counter reports;
    quern_slow_callback slow;
    int role;
};

static void on_slow(const quern_slow_callback *slow, void *context) {
    struct watch *watch = context;
    if (slow->callback != watch->callback)
        return;
    watch->slow = *slow;
    watch->role = this_role();
    counter_add(&watch->reports);
}

static struct watch *watch_for(void (*callback)(void), uint64_t threshold_ns) {
    struct watch *watch = NEW(struct watch);
    watch->callback = callback;
    start_runtime((quern_config){
        .slow_callback_ns = threshold_ns, .on_slow_callback = on_slow, .context = watch});
    return watch;
}

static void check_reported_once(struct watch *watch, const char *kind, quern_lane where) {
    assert_reaches(&watch->reports, 1);
    assert_string_equal(watch->slow.kind, kind);
    assert_int_equal(watch->slow.lane, where);
    assert_true(watch->slow.held_ns >= SOON_NS);
    assert_int_equal(watch->role, QUERN_THREAD_BLOCKING);
    assert_true(snapshot().slow_callbacks >= 1);
    uv_sleep(3 * SOON_NS / QUERN_MILLISECOND);
    assert_int_equal(counter_value(&watch->reports), 1);
}

static void stuck_task(quern_task *task) {
    occupy_thread(&QUERN_CONTAINER_OF(task, struct probe, task)->completions, COMPUTING);
}

static void stuck_completion(quern_op *op) {
    gate_wait(&QUERN_CONTAINER_OF(op, struct probe, op)->completions);
}

static int stuck_job(quern_job *job) {
    gate_wait(&test_job_of(job)->gate);
    return QUERN_OK;
}

TEST(a_slow_task_is_reported_while_it_runs) {
    struct watch *watch = watch_for((void (*)(void))stuck_task, SOON_NS);
    assert_ok(quern_post(&new_probe()->task, new_strand(lane(QUERN_LANE_LOW)), stuck_task));
    check_reported_once(watch, "task", QUERN_LANE_LOW);
}

TEST(a_slow_completion_is_reported_with_its_operation) {
    struct watch *watch = watch_for((void (*)(void))stuck_completion, SOON_NS);
    quern_handle *stream = new_connection(pool())->stream;
    assert_ok(quern_send(&new_probe()->op, stream, "x", 1, stuck_completion));
    check_reported_once(watch, "send", QUERN_LANE_NORMAL);
}

TEST(a_job_that_never_yields_is_reported) {
    struct watch *watch = watch_for((void (*)(void))stuck_job, SOON_NS);
    submit_job(new_job(), lane(QUERN_LANE_HIGH), lasting(0), stuck_job);
    check_reported_once(watch, "job", QUERN_LANE_HIGH);
}

TEST(a_callback_below_the_threshold_is_not_reported) {
    struct watch *watch = watch_for((void (*)(void))stuck_job, QUERN_FOREVER);
    struct test_job *job = submit_job(new_job(), pool(), lasting(0), stuck_job);
    assert_pending(&job->probe);
    assert_int_equal(counter_value(&watch->reports) + snapshot().slow_callbacks, 0);
}
