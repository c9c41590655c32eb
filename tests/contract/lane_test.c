/* Lanes: urgency, assigned workers, isolation and starvation. */
#include "connection.h"
#include "jobs.h"

static unsigned thread_of(struct probe *probe) {
    assert_completes(probe, QUERN_OK);
    return probe->thread;
}

static unsigned thread_of_job(quern_lane which) {
    struct test_job *job = submit_job(new_job(), lane(which), lasting(0), run_once);
    assert_ok(job_wait(job));
    return job->probe.thread;
}

enum {
    EACH = 40
};

static void post_to_both(void *argument) {
    struct probe *probes = argument;
    for (size_t i = 0; i < 2 * EACH; i++)
        quern_post(&probes[i].task, probes[i].op.context, probe_run);
}

/* Most of `first`'s tasks must start before most of `second`'s, though posted after them. */
static void check_served_first(quern_config config, quern_lane first, quern_lane second) {
    start_unaided_worker(config);
    struct probe *probes = NEW_ARRAY(struct probe, 2 * EACH);
    for (size_t i = 0; i < 2 * EACH; i++)
        probes[i].op.context = lane(i < EACH ? second : first);
    run_on(pool(), post_to_both, probes);
    size_t wins = 0;
    for (size_t i = 0; i < 2 * EACH; i++)
        assert_completes(&probes[i], QUERN_OK);
    for (size_t i = 0; i < EACH; i++)
        for (size_t j = EACH; j < 2 * EACH; j++)
            wins += probes[j].order < probes[i].order;
    assert_true(wins > EACH * EACH * 3 / 4);
}

TEST(the_high_lane_is_served_before_the_normal_one) {
    check_served_first((quern_config){0}, QUERN_LANE_HIGH, QUERN_LANE_NORMAL);
}

TEST(the_normal_lane_is_served_before_the_low_one) {
    check_served_first((quern_config){0}, QUERN_LANE_NORMAL, QUERN_LANE_LOW);
}

TEST(an_assigned_worker_serves_its_own_lane_first) {
    check_served_first((quern_config){.lanes = {[QUERN_LANE_LOW] = {.workers = 1}}}, QUERN_LANE_LOW,
                       QUERN_LANE_HIGH);
}

/* Each task spawns the next and then keeps its worker, so only a thief can start the next. */
struct relay {
    struct probe probe;
    quern_executor *lane;
    struct counter *started;
    struct relay *next;
};

static void run_relay(quern_task *task) {
    struct relay *relay = QUERN_CONTAINER_OF(task, struct relay, probe.task);
    counter_add(relay->started);
    if (relay->next)
        quern_post(&relay->next->probe.task, relay->lane, run_relay);
    occupy_thread(&relay->probe.completions, COMPUTING);
}

static void check_all_workers_help(quern_lane which) {
    start_runtime((quern_config){
        .workers = 3,
        .lanes = {[QUERN_LANE_HIGH] = {.workers = 2}, [QUERN_LANE_LOW] = {.workers = 1}}});
    struct relay *relays = NEW_ARRAY(struct relay, 3);
    struct counter *started = NEW(struct counter);
    for (size_t i = 0; i < 3; i++) {
        relays[i].lane = lane(which);
        relays[i].started = started;
        relays[i].next = i < 2 ? &relays[i + 1] : NULL;
    }
    assert_ok(quern_post(&relays[0].probe.task, lane(which), run_relay));
    /* No stand-in takes plain tasks of the lane in which workers compute. */
    assert_reaches(started, 3);
}

TEST(high_workers_steal_low_tasks) {
    check_all_workers_help(QUERN_LANE_LOW);
}

TEST(a_low_worker_steals_high_tasks) {
    check_all_workers_help(QUERN_LANE_HIGH);
}

TEST(assigned_workers_take_the_jobs_of_other_lanes) {
    for (int own = QUERN_LANE_HIGH; own < QUERN_LANE_COUNT; own++) {
        quern_config config = {.workers = 1};
        config.lanes[own].workers = 1;
        start_runtime(config);
        for (int other = QUERN_LANE_HIGH; other < QUERN_LANE_COUNT; other++)
            thread_of_job((quern_lane)other);
        assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    }
}

TEST(nobody_else_serves_an_isolated_lane) {
    start_runtime((quern_config){.lanes = {[QUERN_LANE_LOW] = {1, true}}});
    struct hold *hold = hold_thread(lane(QUERN_LANE_LOW), BLOCKING);
    struct probe *task = post_probe(lane(QUERN_LANE_LOW));
    struct test_job *job = submit_job(new_job(), lane(QUERN_LANE_LOW), lasting(0), run_once);
    unsigned general = thread_of(post_probe(pool()));
    assert_pending(task);
    assert_int_equal(counter_value(&job->slices), 0);
    release_hold(hold);
    assert_ok(job_wait(job));
    assert_int_equal(thread_of(task), hold->probe.thread);
    assert_int_not_equal(general, hold->probe.thread);
}

TEST(an_isolated_worker_serves_no_other_lane) {
    start_runtime((quern_config){.lanes = {[QUERN_LANE_LOW] = {1, true}}});
    unsigned isolated = thread_of(post_probe(lane(QUERN_LANE_LOW)));
    hold_thread(pool(), BLOCKING);
    for (int round = 0; round < 10; round++) {
        assert_int_equal(thread_of_job(QUERN_LANE_LOW), isolated);
        assert_int_not_equal(thread_of(post_probe(lane(QUERN_LANE_HIGH))), isolated);
        assert_int_not_equal(thread_of_job(QUERN_LANE_NORMAL), isolated);
    }
}

TEST(the_completions_of_a_handle_run_in_its_lane) {
    start_runtime((quern_config){.lanes = {[QUERN_LANE_HIGH] = {1, true}}});
    struct connection *urgent = new_connection(lane(QUERN_LANE_HIGH));
    struct connection *ordinary = new_connection(pool());
    struct hold *hold = hold_thread(lane(QUERN_LANE_HIGH), BLOCKING);
    struct probe *received = start_receive(new_probe(), urgent->stream, 1);
    peer_send(urgent, 1);
    check_round_trip(ordinary);
    assert_pending(received);
    release_hold(hold);
    assert_int_equal(thread_of(received), hold->probe.thread);
    assert_int_equal(thread_of(start_send(new_probe(), urgent, 1)), hold->probe.thread);
}

static void flood(quern_task *task) {
    struct probe *probe = QUERN_CONTAINER_OF(task, struct probe, task);
    if (!gate_is_open(&probe->completions))
        quern_post(task, probe->op.context, flood);
}

/* It checks before each step, so a slice that is over at once gets it nowhere. */
static int run_many_steps(quern_job *job) {
    while (!quern_job_should_yield(job)) {
        for (uint64_t end_ns = quern_now() + 5000; quern_now() < end_ns;) {
        }
        if (begin_slice(job) == 100)
            return QUERN_OK;
    }
    return QUERN_JOB_MORE;
}

static void check_every_lane_advances(void) {
    for (int i = QUERN_LANE_HIGH; i < QUERN_LANE_COUNT; i++) {
        quern_executor *each = lane((quern_lane)i);
        assert_completes(post_probe(each), QUERN_OK);
        assert_completes(start_sleep(new_probe(), each, 1), QUERN_OK);
        assert_ok(job_wait(submit_job(new_job(), each, lasting(NEVER_NS), run_many_steps)));
    }
}

TEST(every_lane_advances_under_a_flood_of_high_tasks) {
    start_runtime((quern_config){.workers = 1});
    for (int i = 0; i < 50; i++) {
        struct probe *probe = new_probe();
        probe->op.context = lane(QUERN_LANE_HIGH);
        assert_ok(quern_post(&probe->task, lane(QUERN_LANE_HIGH), flood));
    }
    check_every_lane_advances();
}

TEST(every_lane_advances_under_a_flood_of_high_jobs) {
    start_runtime((quern_config){.workers = 1});
    for (int i = 0; i < 4; i++)
        submit_job(new_job(), lane(QUERN_LANE_HIGH), lasting(0), run_until_released);
    check_every_lane_advances();
}

TEST(urgent_work_ends_the_slice_of_a_less_urgent_job) {
    start_unaided_worker((quern_config){.job_slice_ns = QUERN_FOREVER});
    struct test_job *job = submit_job(new_job(), pool(), lasting(0), run_until_released);
    assert_reaches(&job->slices, 1);
    assert_completes(post_probe(lane(QUERN_LANE_HIGH)), QUERN_OK);
    assert_reaches(&job->slices, 2);
}
