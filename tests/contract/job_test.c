/* Jobs on the pool. */
#include "connection.h"
#include "jobs.h"

#define assert_job(job, expected) assert_status(job_wait(job), expected)

/* Neither time nor aging then has a say: only arrivals and cancels end a slice. */
static const quern_config timeless = {.job_slice_ns = QUERN_FOREVER,
                                      .jobs = {.head_start_ns = QUERN_FOREVER}};

static struct test_job *submit_short(void) {
    return submit_job(new_job(), pool(), lasting(0), run_once);
}

static struct test_job *start_endless(struct test_job *job, uint64_t estimate_ns) {
    submit_job(job, pool(), lasting(estimate_ns), run_until_released);
    assert_reaches(&job->slices, 1);
    return job;
}

static struct test_job *timed_job(uint64_t timeout_ns) {
    struct test_job *job = new_job();
    assert_ok(quern_op_set_timeout(&job->job.op, timeout_ns));
    return job;
}

TEST(a_job_completes_with_the_status_that_it_returns) {
    const int results[] = {QUERN_OK, QUERN_ENOSPC, -12345, 3};
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        struct test_job *job = new_job();
        job->result = results[i];
        submit_job(job, pool(), lasting(0), run_once);
        assert_job(job, results[i] > 0 ? QUERN_EINVAL : results[i]);
        assert_int_equal(counter_value(&job->slices), 1);
    }
}

TEST(misuse_of_a_job_is_refused) {
    struct test_job *job = new_job();
    assert_status(quern_job_submit(NULL, pool(), NULL, run_once, probe_done), QUERN_EINVAL);
    assert_status(quern_job_submit(&job->job, NULL, NULL, run_once, probe_done), QUERN_EINVAL);
    assert_status(quern_job_submit(&job->job, pool(), NULL, NULL, probe_done), QUERN_EINVAL);
    assert_status(quern_job_resume(NULL), QUERN_EINVAL);
    assert_status(quern_job_resume(&job->job), QUERN_EINVAL);
    assert_job(submit_job(job, new_strand(pool()), lasting(0), run_once), QUERN_EINVAL);
    job = start_endless(new_job(), NEVER_NS);
    assert_status(quern_job_submit(&job->job, pool(), NULL, run_once, probe_done), QUERN_EINFLIGHT);

    char cause[128] = "";
    quern_runtime *refused;
    quern_config config = {
        .jobs = {.most_weight = -1}, .error_text = cause, .error_text_size = sizeof cause};
    assert_status(try_start_runtime(config, &refused), QUERN_EINVAL);
    assert_non_null(strstr(cause, "weight"));
}

static void check_order(quern_fair_mode mode, const size_t expected[3]) {
    quern_config config = timeless;
    config.jobs.mode = mode;
    struct hold *hold = hold_thread(start_lone_worker(config), BLOCKING);
    const quern_job_spec heavy = {
        .has_estimate = true, .estimate_ns = 4 * SOON_NS, .has_weight = true, .weight = 8};
    const quern_job_spec specs[] = {lasting(9 * SOON_NS), lasting(SOON_NS), heavy};
    struct test_job *jobs[3];
    for (size_t i = 0; i < 3; i++)
        jobs[i] = submit_job(new_job(), pool(), specs[i], run_once);
    release_hold(hold);
    for (size_t i = 0; i < 3; i++)
        assert_job(jobs[i], QUERN_OK);
    assert_true(jobs[expected[0]]->started < jobs[expected[1]]->started);
    assert_true(jobs[expected[1]]->started < jobs[expected[2]]->started);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
}

TEST(jobs_start_in_the_order_of_their_mode) {
    check_order(QUERN_FAIR_SMITH, (size_t[]){2, 1, 0});
    check_order(QUERN_FAIR_SRPT, (size_t[]){1, 2, 0});
    check_order(QUERN_FAIR_FIFO, (size_t[]){0, 1, 2});
}

TEST(only_a_shorter_arrival_preempts) {
    start_lone_worker(timeless);
    struct test_job *running = start_endless(new_job(), NEVER_NS);
    struct test_job *longer = submit_job(new_job(), pool(), lasting(2 * NEVER_NS), run_once);
    assert_pending(&longer->probe);
    assert_int_equal(counter_value(&running->slices), 1);
    assert_job(submit_short(), QUERN_OK);
    assert_reaches(&running->slices, 2);
    assert_int_equal(snapshot().lanes[QUERN_LANE_NORMAL].jobs_preempted, 1);
    counter_add(&running->gate);
    assert_job(running, QUERN_OK);
    assert_job(longer, QUERN_OK);
}

TEST(an_arrival_preempts_the_worst_of_the_running_jobs) {
    quern_config config = timeless;
    config.workers = 3;
    config.lanes[QUERN_LANE_NORMAL] = (quern_lane_config){.workers = 2, .isolated = true};
    start_runtime(config);
    struct test_job *better = start_endless(new_job(), NEVER_NS);
    struct test_job *worse = start_endless(new_job(), 2 * NEVER_NS);
    assert_job(submit_short(), QUERN_OK);
    assert_reaches(&worse->slices, 2);
    assert_int_equal(counter_value(&better->slices), 1);
}

TEST(in_fifo_mode_a_job_keeps_its_place_between_slices) {
    start_lone_worker((quern_config){.jobs = {.mode = QUERN_FAIR_FIFO}});
    struct test_job *first = start_endless(new_job(), NEVER_NS), *second = submit_short();
    assert_reaches(&first->slices, counter_value(&first->slices) + 5);
    assert_int_equal(counter_value(&second->slices), 0);
    counter_add(&first->gate);
    assert_job(second, QUERN_OK);
}

TEST(without_estimates_a_new_job_goes_before_one_that_has_run) {
    start_lone_worker((quern_config){.jobs = {.head_start_ns = QUERN_FOREVER}});
    struct test_job *old = submit_job(new_job(), pool(), (quern_job_spec){0}, run_until_released);
    assert_reaches(&old->slices, 3);
    assert_job(submit_job(new_job(), pool(), (quern_job_spec){0}, run_once), QUERN_OK);
}

static int run_for_a_while(quern_job *job) {
    begin_slice(job);
    uv_sleep(2);
    return QUERN_OK;
}

TEST(a_learned_estimate_puts_a_slow_class_last) {
    start_lone_worker(timeless);
    quern_job_spec slow = {.job_class = NEW(quern_job_class)};
    assert_job(submit_job(new_job(), pool(), slow, run_for_a_while), QUERN_OK);
    struct hold *hold = hold_thread(pool(), BLOCKING);
    struct test_job *known = submit_job(new_job(), pool(), slow, run_once);
    struct test_job *quick = submit_job(new_job(), pool(), lasting(SOON_NS / 10), run_once);
    release_hold(hold);
    assert_job(known, QUERN_OK);
    assert_job(quick, QUERN_OK);
    assert_true(quick->started < known->started);
}

static int run_and_grow(quern_job *job) {
    quern_job_set_remaining(job, 2 * NEVER_NS);
    return run_until_released(job);
}

TEST(a_job_that_raises_its_estimate_gives_way) {
    start_lone_worker(timeless);
    struct test_job *grown = submit_job(new_job(), pool(), lasting(NEVER_NS / 2), run_and_grow);
    assert_reaches(&grown->slices, 1);
    assert_job(submit_job(new_job(), pool(), lasting(NEVER_NS), run_once), QUERN_OK);
}

TEST(a_full_lane_rejects_the_new_job) {
    struct hold *hold =
        hold_thread(start_lone_worker((quern_config){.jobs = {.capacity = 2}}), BLOCKING);
    struct test_job *first = submit_short(), *second = submit_short(), *third = submit_short();
    assert_job(submit_job(new_job(), lane(QUERN_LANE_LOW), lasting(0), run_once), QUERN_OK);
    release_hold(hold);
    assert_job(third, QUERN_ENOBUFS);
    assert_job(first, QUERN_OK);
    assert_job(second, QUERN_OK);
    assert_int_equal(counter_value(&third->slices), 0);
    assert_int_equal(snapshot().lanes[QUERN_LANE_NORMAL].jobs_rejected, 1);
    assert_job(submit_short(), QUERN_OK);
}

TEST(a_job_fails_cleanly_without_memory) {
    runtime();
    fail_allocations_after(0);
    assert_job(submit_job(NEW(struct test_job), pool(), lasting(0), run_once), QUERN_ENOMEM);
    atomic_store(&usage.failing_from, 0);
    assert_job(submit_short(), QUERN_OK);
}

TEST(a_queued_job_ends_at_a_cancel_or_deadline_without_running) {
    struct hold *hold = hold_thread(start_lone_worker((quern_config){0}), BLOCKING);
    struct test_job *jobs[] = {new_job(), timed_job(SOON_NS), timed_job(0)};
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        assert_ok(quern_op_set_executor(&jobs[i]->job.op, lane(QUERN_LANE_HIGH)));
        submit_job(jobs[i], pool(), lasting(0), run_once);
    }
    quern_cancel(jobs[0]->probe.ticket);
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        assert_job(jobs[i], i == 0 ? QUERN_ECANCELED : QUERN_ETIMEDOUT);
    release_hold(hold);
    assert_job(submit_short(), QUERN_OK);
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        assert_int_equal(counter_value(&jobs[i]->slices), 0);
    assert_int_equal(snapshot().lanes[QUERN_LANE_NORMAL].jobs_cancelled, 3);
}

TEST(a_running_job_ends_at_a_cancel_or_deadline) {
    start_runtime(timeless);
    struct test_job *job = start_endless(new_job(), NEVER_NS);
    quern_cancel(job->probe.ticket);
    assert_job(job, QUERN_ECANCELED);
    assert_job(submit_job(timed_job(SOON_NS), pool(), lasting(0), run_until_released),
               QUERN_ETIMEDOUT);
}

static int run_deaf(quern_job *job) {
    begin_slice(job);
    gate_wait(&test_job_of(job)->gate);
    return QUERN_OK;
}

TEST(a_job_that_finishes_despite_a_cancel_gives_its_true_status) {
    struct test_job *job = submit_job(new_job(), pool(), lasting(0), run_deaf);
    assert_reaches(&job->slices, 1);
    quern_cancel(job->probe.ticket);
    assert_pending(&job->probe);
    counter_add(&job->gate);
    assert_job(job, QUERN_OK);
}

static void resume(quern_op *op) {
    quern_job_resume(&QUERN_CONTAINER_OF(op, struct test_job, probe.op)->job);
}

static int run_receiving(quern_job *job) {
    struct probe *probe = &test_job_of(job)->probe;
    if (begin_slice(job) > 1)
        return probe->op.status;
    quern_receive(&probe->op, probe->op.context, probe->data, 1, resume);
    return QUERN_JOB_WAIT;
}

static struct test_job *submit_receiving(struct test_job *job, struct connection *connection) {
    job->probe.op.context = connection->stream;
    job->probe.data = scratch(1);
    return submit_job(job, pool(), lasting(0), run_receiving);
}

TEST(a_job_waits_for_io_without_holding_its_worker) {
    struct connection *connection = new_connection(start_lone_worker((quern_config){0}));
    struct test_job *job = submit_receiving(new_job(), connection);
    assert_reaches(&job->slices, 1);
    assert_job(submit_short(), QUERN_OK);
    assert_int_equal(counter_value(&job->slices), 1);
    peer_send(connection, 1);
    assert_job(job, QUERN_OK);
    assert_true(is_pattern(job->probe.data, 1, 0));
    assert_status(quern_job_resume(&job->job), QUERN_EINVAL);
}

TEST(a_waiting_job_that_is_cancelled_ends_when_it_is_resumed) {
    struct connection *connection = new_connection(start_lone_worker((quern_config){0}));
    struct test_job *job = submit_receiving(new_job(), connection);
    assert_reaches(&job->slices, 1);
    assert_job(submit_short(), QUERN_OK);
    quern_cancel(job->probe.ticket);
    assert_pending(&job->probe);
    peer_send(connection, 1);
    assert_job(job, QUERN_ECANCELED);
    assert_int_equal(counter_value(&job->slices), 1);
}

static int run_sleeping_forever(quern_job *job) {
    struct probe *probe = &test_job_of(job)->probe;
    begin_slice(job);
    quern_sleep(&probe->op, probe->op.context, QUERN_MILLISECOND, resume);
    return QUERN_JOB_WAIT;
}

TEST(a_job_that_keeps_waiting_ends_at_its_deadline) {
    struct test_job *job = timed_job(SOON_NS);
    job->probe.op.context = pool();
    assert_job(submit_job(job, pool(), lasting(0), run_sleeping_forever), QUERN_ETIMEDOUT);
}

static int run_resuming_itself(quern_job *job) {
    if (begin_slice(job) < 4)
        quern_job_resume(job);
    return counter_value(&test_job_of(job)->slices) < 5 ? QUERN_JOB_WAIT : QUERN_OK;
}

TEST(a_resume_that_comes_before_its_wait_counts_once) {
    start_lone_worker((quern_config){0});
    struct test_job *job = submit_job(new_job(), pool(), lasting(0), run_resuming_itself);
    assert_reaches(&job->slices, 4);
    assert_pending(&job->probe);
    assert_ok(quern_job_resume(&job->job));
    assert_job(job, QUERN_OK);
}

TEST(a_long_job_lets_io_timers_and_tasks_through) {
    start_runtime((quern_config){.workers = 1});
    struct connection *connection = new_connection(pool());
    start_endless(new_job(), 0);
    check_round_trip(connection);
    assert_completes(start_sleep(new_probe(), pool(), QUERN_MILLISECOND), QUERN_OK);
    assert_completes(post_probe(pool()), QUERN_OK);
}

TEST(shutdown_cancels_jobs_in_every_state) {
    struct connection *connection = new_connection(start_lone_worker(timeless));
    struct test_job *waiting = submit_receiving(new_job(), connection);
    struct test_job *running = start_endless(NEW(struct test_job), NEVER_NS);
    struct test_job *queued =
        submit_job(NEW(struct test_job), pool(), lasting(2 * NEVER_NS), run_once);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_job(waiting, QUERN_ECANCELED);
    assert_job(running, QUERN_ECANCELED);
    assert_job(queued, QUERN_ECANCELED);
}

TEST(draining_lets_jobs_finish) {
    start_lone_worker((quern_config){0});
    struct test_job *jobs[3];
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        jobs[i] = submit_job(new_job(), pool(), lasting(0), run_for_a_while);
    assert_ok(end_runtime(runtime(), PATIENCE_NS, PATIENCE_NS, NULL));
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        assert_job(jobs[i], QUERN_OK);
}

TEST(shutdown_reports_a_job_that_nobody_resumes) {
    struct test_job *job = new_job();
    job->result = QUERN_JOB_WAIT;
    assert_reaches(&submit_job(job, pool(), lasting(0), run_once)->slices, 1);
    quern_shutdown_report left;
    assert_status(end_runtime(runtime(), 0, SOON_NS, &left), QUERN_ETIMEDOUT);
    assert_int_equal(left.operations, 1);
    assert_ok(quern_job_resume(&job->job));
    assert_job(job, QUERN_ECANCELED);
}
