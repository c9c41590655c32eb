/* Jobs on the blocking pool. */
#include "harness.h"

static int report_role(quern_op *op) {
    op->bytes = (size_t)this_role();
    return QUERN_ENOSPC;
}

static int count_run(quern_op *op) {
    counter_add(op->context);
    return QUERN_OK;
}

static struct probe *start_job(struct probe *probe, struct counter *runs) {
    probe->op.context = runs;
    assert_ok(quern_run_blocking(&probe->op, pool(), count_run, probe_done));
    return probe;
}

TEST(a_blocking_job_runs_on_its_pool_and_completes_on_the_executor) {
    struct probe *probe = new_probe();
    assert_ok(quern_run_blocking(&probe->op, pool(), report_role, probe_done));
    assert_completes(probe, QUERN_ENOSPC);
    assert_int_equal(probe->op.bytes, QUERN_THREAD_BLOCKING);
    assert_true(probe->role == QUERN_THREAD_WORKER || probe->role == QUERN_THREAD_STAND_IN);
}

TEST(a_waiting_job_is_cancelled_or_times_out_without_running) {
    start_runtime((quern_config){.blocking_threads = 1});
    struct hold *running = hold_blocking_job(runtime());
    struct counter *runs = NEW(struct counter);
    struct probe *cancelled = start_job(ticketed_probe(), runs);
    struct probe *late = start_job(timed_probe(SOON_NS), runs);
    struct probe *kept = start_job(new_probe(), runs);
    quern_cancel(cancelled->ticket);
    assert_completes(cancelled, QUERN_ECANCELED);
    assert_completes(late, QUERN_ETIMEDOUT);
    release_hold(running);
    assert_completes(kept, QUERN_OK);
    assert_int_equal(counter_value(runs), 1);
}

TEST(a_running_job_that_is_cancelled_finishes_late_with_its_true_result) {
    struct hold *running = hold_blocking_job(runtime());
    quern_cancel(running->probe.ticket);
    assert_pending(&running->probe);
    release_hold(running);
}

TEST(jobs_past_the_queue_limit_are_refused_until_there_is_room) {
    start_runtime((quern_config){.blocking_threads = 1, .blocking_queue_limit = 2});
    struct hold *running = hold_blocking_job(runtime());
    struct counter *runs = NEW(struct counter);
    struct probe *first = start_job(new_probe(), runs), *second = start_job(ticketed_probe(), runs);
    assert_completes(start_job(new_probe(), runs), QUERN_ENOBUFS);
    quern_cancel(second->ticket);
    assert_completes(second, QUERN_ECANCELED);
    struct probe *third = start_job(new_probe(), runs);
    release_hold(running);
    assert_completes(first, QUERN_OK);
    assert_completes(third, QUERN_OK);
    assert_int_equal(counter_value(runs), 2);
}

TEST(many_slow_jobs_hold_up_neither_files_nor_other_jobs) {
    for (int i = 0; i < 48; i++)
        hold_blocking_job(runtime());
    quern_handle *file = pattern_file(pool(), 64 * KIB);
    assert_transfers(start_read(new_probe(), file, 64 * KIB, 0), 64 * KIB);
    assert_completes(start_close(file), QUERN_OK);
    assert_completes(start_job(new_probe(), NEW(struct counter)), QUERN_OK);
}

struct meeting {
    struct counter arrived;
    size_t expected;
};

static int meet_the_others(quern_op *op) {
    struct meeting *meeting = op->context;
    counter_add(&meeting->arrived);
    return counter_wait(&meeting->arrived, meeting->expected) ? QUERN_OK : QUERN_ETIMEDOUT;
}

/* While jobs are brief, the pool holds back the threads that it calls. */
TEST(jobs_that_wait_for_each_other_all_start_among_brief_ones) {
    start_runtime((quern_config){.blocking_threads = 4});
    uint64_t random = random_seed(0);
    struct counter *runs = NEW(struct counter);
    size_t brief = 0;
    for (int round = 0; round < 100; round++) {
        struct meeting *meeting = NEW(struct meeting);
        struct probe *members[4];
        meeting->expected = 1 + random_below(&random, COUNT_OF(members));
        for (size_t i = 0; i < meeting->expected; i++) {
            for (size_t count = random_below(&random, 40); count > 0; count--, brief++)
                start_job(new_probe(), runs);
            members[i] = new_probe();
            members[i]->op.context = meeting;
            assert_ok(quern_run_blocking(&members[i]->op, pool(), meet_the_others, probe_done));
        }
        for (size_t i = 0; i < meeting->expected; i++)
            assert_completes(members[i], QUERN_OK);
        assert_reaches(runs, brief);
    }
}

struct slow_start {
    struct counter entered, gate;
};

static void start_second_thread_slowly(quern_thread_role role, void *context) {
    struct slow_start *start = context;
    if (role == QUERN_THREAD_BLOCKING && counter_add(&start->entered) == 2)
        gate_wait(&start->gate);
}

TEST(a_thread_that_is_slow_to_start_keeps_no_job_from_an_idle_one) {
    struct slow_start *start = NEW(struct slow_start);
    start_runtime((quern_config){.on_thread_start = start_second_thread_slowly, .context = start});
    struct hold *running = hold_blocking_job(runtime());
    struct counter *runs = NEW(struct counter);
    struct probe *waiting = start_job(new_probe(), runs);
    assert_reaches(&start->entered, 2);
    release_hold(running);
    assert_completes(waiting, QUERN_OK);
    settle();
    assert_completes(start_job(new_probe(), runs), QUERN_OK);
    assert_int_equal(counter_value(&start->entered), 2);
}
