/* Random jobs on several workers, with each decision of each lane checked through its evidence. */
#include "jobs.h"

#include <math.h>

enum {
    JOBS = 240,
    HEAD_START_NS = 2000000,
    MOST_WEIGHT = 4
};

struct random_job {
    struct test_job base;
    struct overlap overlap;
    quern_lane lane;
    size_t slices_wanted;
    bool waits, cancelled;
    /* Guarded by its lane's lock, under which the hook runs. */
    uint64_t seen_wait_ns;
    size_t times_chosen;
    bool queued;
};

struct audit {
    quern_fair_mode mode;
    struct random_job *jobs;
    atomic_int fault_line;
};

#define EXPECT(condition) ((condition) ? (void)0 : atomic_store(&audit->fault_line, __LINE__))

static struct random_job *job_of(const quern_candidate *candidate) {
    return QUERN_CONTAINER_OF(candidate->entry, struct random_job, base.job.entry);
}

/* The formula, in milliseconds. */
static double aging(const struct audit *audit) {
    return audit->mode == QUERN_FAIR_FIFO ? 1 : MOST_WEIGHT / (HEAD_START_NS / 1e6 * 0.01);
}

static double priority(const struct audit *audit, const quern_candidate *candidate) {
    double merit = candidate->weight / ((double)candidate->remaining_ns / 1e6);
    return (audit->mode == QUERN_FAIR_FIFO ? 0 : merit) +
           aging(audit) * (double)candidate->wait_ns / 1e6;
}

static void check_decision(const quern_decision *decision, void *context) {
    static const char *const names[] = {"high", "normal", "low"};
    struct audit *audit = context;
    quern_candidate best, other;
    quern_decision_candidate(decision, 0, &best);
    bool listed[JOBS] = {false};
    for (size_t i = 0; quern_decision_candidate(decision, i, &other) == 0; i++) {
        struct random_job *job = job_of(&other);
        EXPECT(strcmp(decision->queue_name, names[job->lane]) == 0);
        EXPECT(fabs(other.priority - priority(audit, &other)) <= 1e-9 * other.priority);
        /* Keys are rounded to a nanosecond of waiting. */
        EXPECT(priority(audit, &other) <= priority(audit, &best) + 1.01 * aging(audit) / 1e6);
        EXPECT(other.wait_ns <= best.wait_ns + HEAD_START_NS);
        EXPECT(other.wait_ns >= job->seen_wait_ns);
        job->seen_wait_ns = i == 0 ? 0 : other.wait_ns;
        listed[job - audit->jobs] = job->queued = true;
    }
    /* A job that was passed over stays a candidate. */
    for (size_t i = 0; i < JOBS; i++)
        if (audit->jobs[i].lane == job_of(&best)->lane)
            EXPECT(listed[i] || !audit->jobs[i].queued || audit->jobs[i].cancelled);
    job_of(&best)->queued = false;
    job_of(&best)->times_chosen++;
}

static void resume(quern_op *op) {
    quern_job_resume(&QUERN_CONTAINER_OF(op, struct test_job, probe.op)->job);
}

static int run(quern_job *job) {
    struct random_job *own = QUERN_CONTAINER_OF(job, struct random_job, base.job);
    overlap_enter(&own->overlap);
    bool last = begin_slice(job) == own->slices_wanted;
    for (uint64_t end_ns = quern_now() + 20000; quern_now() < end_ns;)
        if (quern_job_should_yield(job))
            break;
    if (!last && own->waits)
        quern_sleep(&own->base.probe.op, own->base.probe.op.context, 0, resume);
    overlap_leave(&own->overlap);
    return last ? QUERN_OK : own->waits ? QUERN_JOB_WAIT : QUERN_JOB_MORE;
}

static void check_mode(quern_fair_mode mode) {
    uint64_t random = random_seed(mode);
    struct audit *audit = NEW(struct audit);
    struct random_job *jobs = audit->jobs = NEW_ARRAY(struct random_job, JOBS);
    quern_job_class *classes = NEW_ARRAY(quern_job_class, 2);
    audit->mode = mode;
    for (size_t i = 0; i < JOBS; i++) {
        jobs[i].lane = (quern_lane)random_below(&random, QUERN_LANE_COUNT);
        jobs[i].slices_wanted = 1 + random_below(&random, 6);
        jobs[i].waits = random_below(&random, 4) == 0;
        jobs[i].cancelled = random_below(&random, 8) == 0;
    }
    start_runtime((quern_config){.workers = 3,
                                 .jobs = {.mode = mode,
                                          .head_start_ns = HEAD_START_NS,
                                          .most_weight = MOST_WEIGHT,
                                          .on_decision = check_decision,
                                          .context = audit}});
    for (size_t i = 0; i < JOBS + 20; i++) {
        if (i >= 20 && jobs[i - 20].cancelled)
            quern_cancel(jobs[i - 20].base.probe.ticket);
        if (i >= JOBS)
            continue;
        quern_job_spec spec = {.job_class = &classes[i % 2], .has_weight = i % 3 != 0};
        spec.has_estimate = random_below(&random, 2) != 0;
        spec.estimate_ns = random_below(&random, 200000);
        spec.weight = (double)random_below(&random, 6);
        jobs[i].base.probe.op.context = pool();
        assert_ok(quern_op_set_ticket(&jobs[i].base.job.op, &jobs[i].base.probe.ticket));
        submit_job(&jobs[i].base, lane(jobs[i].lane), spec, run);
    }
    for (size_t i = 0; i < JOBS; i++) {
        int status = job_wait(&jobs[i].base);
        size_t slices = counter_value(&jobs[i].base.slices);
        bool cut_short = jobs[i].cancelled && slices < jobs[i].slices_wanted;
        assert_status(status, cut_short ? QUERN_ECANCELED : QUERN_OK);
        assert_true(cut_short || slices == jobs[i].slices_wanted);
        assert_int_equal(jobs[i].times_chosen, slices);
        assert_int_equal(atomic_load(&jobs[i].overlap.seen), 0);
    }
    assert_int_equal(atomic_load(&audit->fault_line), 0);
    quern_stats stats = snapshot();
    for (int i = 0; i < QUERN_LANE_COUNT; i++)
        assert_int_equal(stats.lanes[i].jobs_submitted,
                         stats.lanes[i].jobs_completed + stats.lanes[i].jobs_cancelled);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
}

TEST(each_lane_picks_its_highest_priority_and_every_job_ends) {
    check_mode(QUERN_FAIR_SMITH);
    check_mode(QUERN_FAIR_SRPT);
    check_mode(QUERN_FAIR_FIFO);
}

static int run_meeting(quern_job *job) {
    struct counter *arrived = test_job_of(job)->probe.op.context;
    counter_add(arrived);
    return counter_wait(arrived, 3) ? QUERN_OK : QUERN_ETIMEDOUT;
}

/* The lane is isolated, so that no stand-in can make up for a worker that sleeps on. */
TEST(no_worker_idles_while_a_job_is_queued) {
    start_runtime((quern_config){.workers = 4, .lanes = {[QUERN_LANE_NORMAL] = {3, true}}});
    for (int round = 0; round < 30; round++) {
        struct counter *arrived = NEW(struct counter);
        struct test_job *jobs = NEW_ARRAY(struct test_job, 3);
        for (size_t i = 0; i < 3; i++) {
            jobs[i].probe.op.context = arrived;
            submit_job(&jobs[i], pool(), lasting(0), run_meeting);
        }
        for (size_t i = 0; i < 3; i++)
            assert_ok(job_wait(&jobs[i]));
    }
}

/* Its first slice frees the worker, and lasts until the monitor has dismissed its own thread. */
static int outlast_stand_in(quern_job *job) {
    if (begin_slice(job) > 1)
        return QUERN_OK;
    struct hold *hold = test_job_of(job)->probe.op.context;
    counter_add(&hold->gate);
    for (uint64_t end_ns = quern_now() + 10 * SOON_NS; quern_now() < end_ns;)
        continue;
    return QUERN_JOB_MORE;
}

TEST(a_job_goes_on_when_the_stand_in_that_requeued_it_leaves) {
    start_runtime((quern_config){.workers = 1});
    struct test_job *job = NEW(struct test_job);
    job->probe.op.context = hold_thread(pool(), BLOCKING);
    submit_job(job, pool(), lasting(0), outlast_stand_in);
    assert_ok(job_wait(job));
}
