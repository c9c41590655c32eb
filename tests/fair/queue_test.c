/* Examples and edge cases. */
#include "../unit/unit.h"

#include <math.h>
#include <quern.h>

#define US QUERN_MICROSECOND
#define MS QUERN_MILLISECOND

static quern_fair_queue *queue;
static quern_fair_entry jobs[4];
/* The evidence for the latest decision. */
static quern_decision decision;
static quern_candidate chosen;
static char line[1024];

static void remember(const quern_decision *made, void *context) {
    (void)context;
    decision = *made;
    quern_candidate beyond;
    assert_int_equal(quern_decision_candidate(made, 0, &chosen), 0);
    assert_int_equal(quern_decision_candidate(made, made->candidate_count, &beyond), QUERN_EINVAL);
    size_t length = quern_decision_json(made, line, sizeof line);
    char cut[8];
    assert_int_equal(length, strlen(line));
    assert_int_equal(quern_decision_json(made, NULL, 0), length);
    assert_int_equal(quern_decision_json(made, cut, sizeof cut), length);
    assert_string_equal(cut, "{\"time_");
}

static int stop(void **state) {
    (void)state;
    quern_fair_destroy(queue);
    queue = NULL;
    return 0;
}

static void start(quern_fair_config config) {
    stop(NULL);
    memset(jobs, 0, sizeof jobs);
    config.on_decision = remember;
    assert_int_equal(quern_fair_create(&config, &queue), 0);
}

static void submit_spec(size_t job, quern_job_spec spec, uint64_t now_ns) {
    assert_int_equal(quern_fair_submit(queue, &jobs[job], &spec, now_ns), 0);
}

static void submit(size_t job, uint64_t estimate_ns, uint64_t now_ns) {
    submit_spec(job, (quern_job_spec){.has_estimate = true, .estimate_ns = estimate_ns}, now_ns);
}

static void submit_weighted(size_t job, uint64_t estimate_ns, double weight) {
    quern_job_spec spec = {
        .has_estimate = true, .estimate_ns = estimate_ns, .has_weight = true, .weight = weight};
    submit_spec(job, spec, 0);
}

#define assert_picks(job, now_ns, why)                                                             \
    do {                                                                                           \
        assert_ptr_equal(quern_fair_pick(queue, now_ns), &jobs[job]);                              \
        assert_int_equal(decision.reason, QUERN_REASON_##why);                                     \
    } while (0)

static void each_mode_has_its_own_order(void **state) {
    (void)state;
    for (int mode = QUERN_FAIR_SMITH; mode <= QUERN_FAIR_FIFO; mode++) {
        start((quern_fair_config){.mode = (quern_fair_mode)mode});
        submit_weighted(0, 9 * MS, 1);
        submit_weighted(1, 1 * MS, 1);
        submit_weighted(2, 4 * MS, 8);
        if (mode == QUERN_FAIR_SMITH)
            assert_picks(2, 0, WEIGHT);
        else if (mode == QUERN_FAIR_SRPT)
            assert_picks(1, 0, SHORTEST);
        else
            assert_picks(0, 0, FIFO);
    }
}

static void a_shorter_arrival_preempts_except_in_fifo_mode(void **state) {
    (void)state;
    for (int mode = QUERN_FAIR_SMITH; mode <= QUERN_FAIR_FIFO; mode++) {
        start((quern_fair_config){.mode = (quern_fair_mode)mode});
        submit(0, 5 * MS, 0);
        assert_non_null(quern_fair_pick(queue, 0));
        submit(1, 50 * MS, US);
        assert_false(quern_fair_should_yield(queue, &jobs[0], US));
        assert_int_equal(quern_fair_requeue(queue, &jobs[0], US), 0);
        assert_picks(0, US, CONTINUATION);
        submit(2, 20 * US, 2 * US);
        assert_int_equal(quern_fair_should_yield(queue, &jobs[0], 2 * US), mode != QUERN_FAIR_FIFO);
    }
}

static void aging_ends_a_head_start_exactly(void **state) {
    (void)state;
    for (uint64_t late_ns = 0; late_ns < 2; late_ns++) {
        start((quern_fair_config){.head_start_ns = MS, .most_weight = 1});
        submit(0, QUERN_FOREVER, 0);
        submit(1, 0, MS - 1 + late_ns);
        if (late_ns)
            assert_picks(0, MS, AGING);
        else
            assert_picks(1, MS, SHORTEST);
        assert_int_equal(decision.tie, late_ns ? QUERN_TIE_EARLIER : QUERN_TIE_NONE);
    }
}

static void equals_go_in_order_and_the_line_says_so(void **state) {
    (void)state;
    start((quern_fair_config){0});
    submit_spec(0, (quern_job_spec){.name = "a\"\n\\\xff"}, 0);
    submit(1, 0, 0);
    assert_picks(0, MS, FIFO);
    assert_string_equal(
        line, "{\"time_ns\":1000000,\"queue\":null,\"chosen\":1,\"reason\":\"fifo\",\"tie\":"
              "\"order\",\"candidates\":[{\"id\":1,\"name\":\"a\\\"\\n\\\\\xEF\xBF\xBD\","
              "\"weight\":1,\"remaining_ns\":10000,\"wait_ns\":1000000,\"priority\":101,"
              "\"loss\":0.0099009900990099,\"weight_source\":\"default\",\"estimate_source\":"
              "\"default\"},{\"id\":2,\"name\":null,\"weight\":1,\"remaining_ns\":10000,"
              "\"wait_ns\":1000000,\"priority\":101,\"loss\":0.0099009900990099,"
              "\"weight_source\":\"default\",\"estimate_source\":\"given\"}]}\n");
}

static void odd_weights_are_clamped_or_ignored(void **state) {
    (void)state;
    const double given[] = {0, -0.0, -5, -INFINITY, 1e-320, 1e308, INFINITY, NAN};
    const double counted[] = {0.01, 0.01, 0.01, 0.01, 0.01, 100, 100, 1};
    for (size_t i = 0; i < 2 * (sizeof given / sizeof *given); i++) {
        start((quern_fair_config){.head_start_ns = i % 2 ? QUERN_FOREVER : 0});
        submit_weighted(0, QUERN_FOREVER, given[i / 2]);
        assert_picks(0, QUERN_FOREVER, SHORTEST);
        assert_true(chosen.weight == counted[i / 2]);
        assert_int_equal(chosen.weight_source,
                         isnan(given[i / 2]) ? QUERN_ORIGIN_DEFAULT : QUERN_ORIGIN_GIVEN);
        assert_true(isfinite(chosen.priority) && chosen.loss > 0 && chosen.loss <= 100);
    }
}

static void a_job_with_nothing_left_takes_no_time(void **state) {
    (void)state;
    start((quern_fair_config){0});
    uint64_t now_ns = 7;
    submit(0, MS, now_ns);
    submit(1, 0, now_ns);
    assert_ptr_equal(quern_fair_advance(queue, &now_ns, now_ns), &jobs[1]);
    assert_int_equal(now_ns, 7);
    assert_int_equal(chosen.remaining_ns, 10 * US);
    assert_null(quern_fair_advance(queue, &now_ns, MS));
    assert_ptr_equal(quern_fair_advance(queue, &now_ns, QUERN_FOREVER), &jobs[0]);
    assert_int_equal(now_ns, MS + 7);
}

static void with_exact_estimates_a_job_with_nothing_left_finishes_without_a_turn(void **state) {
    (void)state;
    const quern_job_spec empty = {.has_estimate = true};
    for (int mode = QUERN_FAIR_SMITH; mode <= QUERN_FAIR_FIFO; mode++) {
        start((quern_fair_config){.mode = (quern_fair_mode)mode, .exact_estimates = true});
        submit(0, MS, 0);
        submit(1, 2 * MS, 0);
        assert_int_equal(quern_fair_submit(queue, &jobs[2], &empty, 0), QUERN_FAIR_FINISHED);
        assert_ptr_equal(quern_fair_pick(queue, 0), &jobs[0]);
        assert_int_equal(quern_fair_requeue(queue, &jobs[0], MS - 1), 0);
        assert_ptr_equal(quern_fair_pick(queue, MS - 1), &jobs[0]);
        assert_int_equal(quern_fair_requeue(queue, &jobs[0], MS), QUERN_FAIR_FINISHED);
        assert_ptr_equal(quern_fair_pick(queue, MS), &jobs[1]);
        assert_int_equal(quern_fair_set_remaining(queue, &jobs[1], 0, MS), QUERN_FAIR_FINISHED);
        /* An estimate that was not given stays a guess. */
        submit_spec(2, (quern_job_spec){0}, MS);
        assert_ptr_equal(quern_fair_pick(queue, MS), &jobs[2]);
        assert_int_equal(quern_fair_requeue(queue, &jobs[2], 9 * MS), 0);
        quern_fair_stats stats;
        quern_fair_get_stats(queue, &stats);
        assert_int_equal(stats.completed, 3);
        assert_int_equal(stats.unfinished, 1);
    }
    quern_runtime *runtime;
    assert_int_equal(quern_runtime_create(&(quern_config){.jobs.exact_estimates = true}, &runtime),
                     QUERN_EINVAL);
}

static void statistics_count_what_became_of_each_job_and_how_long_it_took(void **state) {
    (void)state;
    start((quern_fair_config){.capacity = 3});
    uint64_t now_ns = 0;
    submit(0, 10 * MS, now_ns);
    assert_null(quern_fair_advance(queue, &now_ns, MS));
    assert_null(quern_fair_advance(queue, &now_ns, 2 * MS));
    submit(1, 3 * MS, now_ns);
    submit(2, 50 * MS, now_ns);
    assert_int_equal(quern_fair_submit(queue, &jobs[3], NULL, now_ns), QUERN_ENOBUFS);
    assert_ptr_equal(quern_fair_advance(queue, &now_ns, QUERN_FOREVER), &jobs[1]);
    assert_ptr_equal(quern_fair_advance(queue, &now_ns, QUERN_FOREVER), &jobs[0]);
    assert_int_equal(quern_fair_cancel(queue, &jobs[2]), 0);
    submit(0, MS, now_ns);
    submit(1, MS, now_ns);
    assert_non_null(quern_fair_pick(queue, now_ns));
    quern_fair_stats stats;
    quern_fair_get_stats(queue, &stats);
    assert_int_equal(stats.submitted, 5);
    assert_int_equal(stats.rejected, 1);
    assert_int_equal(stats.completed, 2);
    assert_int_equal(stats.cancelled, 1);
    assert_int_equal(stats.preempted, 1);
    assert_int_equal(stats.waiting, 1);
    assert_int_equal(stats.unfinished, 2);
    assert_int_equal(stats.service_ns, 13 * MS);
    assert_int_equal(stats.wait.sum_ns, 3 * MS);
    assert_int_equal(stats.wait.p50_ns, 0);
    assert_int_equal(stats.response.sum_ns, 16 * MS);
    assert_int_equal(stats.response.max_ns, 13 * MS);
}

static void a_full_queue_rejects_the_new_job(void **state) {
    (void)state;
    start((quern_fair_config){.capacity = 2});
    submit(0, MS, 0);
    submit(1, 2 * MS, 0);
    assert_picks(0, 0, SHORTEST);
    assert_int_equal(quern_fair_submit(queue, &jobs[2], NULL, 0), QUERN_ENOBUFS);
    assert_int_equal(quern_fair_finish(queue, &jobs[0], 0), 0);
    assert_int_equal(quern_fair_submit(queue, &jobs[2], NULL, 0), 0);
    assert_int_equal(quern_fair_waiting(queue), 2);
}

static void time_neither_goes_back_nor_wraps(void **state) {
    (void)state;
    start((quern_fair_config){0});
    submit(0, MS, QUERN_FOREVER - MS);
    submit(1, MS, 5);
    submit(2, US, QUERN_FOREVER);
    assert_picks(2, 0, SHORTEST);
    assert_picks(0, 3, FIFO);
    assert_int_equal(decision.time_ns, QUERN_FOREVER);
    assert_int_equal(chosen.wait_ns, MS);
    assert_int_equal(quern_fair_set_remaining(queue, &jobs[0], QUERN_FOREVER, 0), 0);
    assert_true(quern_fair_should_yield(queue, &jobs[0], 0));
}

static void without_estimates_a_job_that_has_run_long_gives_way(void **state) {
    (void)state;
    start((quern_fair_config){0});
    submit_spec(0, (quern_job_spec){0}, 0);
    assert_picks(0, 0, SHORTEST);
    assert_int_equal(chosen.estimate_source, QUERN_ORIGIN_DEFAULT);
    assert_int_equal(quern_fair_requeue(queue, &jobs[0], 100 * US), 0);
    submit_spec(1, (quern_job_spec){0}, 200 * US);
    assert_picks(1, 200 * US, SHORTEST);
    assert_picks(0, 200 * US, SHORTEST);
    assert_int_equal(chosen.estimate_source, QUERN_ORIGIN_OVERRUN);
    assert_int_equal(chosen.remaining_ns, 100 * US);
}

/* Runs one job of the class, which is suspended half-way. Returns the estimate that it had. */
static uint64_t run_in_class(quern_job_class *job_class, uint64_t size_ns) {
    uint64_t now_ns = decision.time_ns + QUERN_SECOND;
    submit_spec(0, (quern_job_spec){.job_class = job_class}, now_ns);
    assert_non_null(quern_fair_pick(queue, now_ns));
    quern_candidate first = chosen;
    assert_int_equal(quern_fair_suspend(queue, &jobs[0], now_ns + size_ns / 2), 0);
    assert_null(quern_fair_pick(queue, now_ns += QUERN_SECOND));
    assert_int_equal(quern_fair_requeue(queue, &jobs[0], now_ns), 0);
    assert_non_null(quern_fair_pick(queue, now_ns));
    assert_int_equal(quern_fair_finish(queue, &jobs[0], now_ns + size_ns / 2), 0);
    return first.estimate_source == QUERN_ORIGIN_LEARNED ? first.remaining_ns : 0;
}

static void a_class_learns_running_time_and_shrugs_off_an_outlier(void **state) {
    (void)state;
    start((quern_fair_config){0});
    quern_job_class job_class = {0};
    assert_int_equal(run_in_class(&job_class, MS), 0);
    assert_int_equal(run_in_class(&job_class, 900 * MS), MS);
    assert_in_range(run_in_class(&job_class, MS), MS, 3 * MS / 2);
    for (int i = 0; i < 60; i++)
        run_in_class(&job_class, 20 * MS);
    assert_in_range(run_in_class(&job_class, 20 * MS), 19 * MS, 20 * MS);
    submit_spec(0, (quern_job_spec){.job_class = &job_class, .has_estimate = true}, 0);
    assert_picks(0, 0, SHORTEST);
    assert_int_equal(chosen.estimate_source, QUERN_ORIGIN_GIVEN);
}

static void misuse_is_refused(void **state) {
    (void)state;
    const quern_fair_config bad[] = {{.mode = (quern_fair_mode)3},
                                     {.least_weight = NAN},
                                     {.most_weight = INFINITY},
                                     {.default_weight = -1},
                                     {.default_weight = 101},
                                     {.least_weight = 3, .most_weight = 2},
                                     {.reserved = {1}},
                                     {.head_start_ns = QUERN_FOREVER - 1}};
    quern_fair_queue *other;
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_int_equal(quern_fair_create(&bad[i], &other), QUERN_EINVAL);
    start((quern_fair_config){0});
    assert_int_equal(quern_fair_cancel(queue, &jobs[0]), QUERN_EINVAL);
    assert_int_equal(quern_fair_submit(queue, NULL, NULL, 0), QUERN_EINVAL);
    submit(0, MS, 0);
    assert_int_equal(quern_fair_submit(queue, &jobs[0], NULL, 0), QUERN_EINFLIGHT);
    assert_int_equal(quern_fair_requeue(queue, &jobs[0], 0), QUERN_EINVAL);
    assert_int_equal(quern_fair_suspend(queue, &jobs[0], 0), QUERN_EINVAL);
    assert_int_equal(quern_fair_finish(queue, &jobs[0], 0), QUERN_EINVAL);
    assert_int_equal(quern_fair_set_remaining(queue, &jobs[0], 0, 0), QUERN_EINVAL);
    assert_int_equal(quern_fair_create(NULL, &other), 0);
    assert_int_equal(quern_fair_cancel(other, &jobs[0]), QUERN_EINVAL);
    quern_fair_destroy(other);
}

/* Linear time for any of the three steps would take this past the test's timeout. */
static void half_a_million_jobs_come_out_in_order(void **state) {
    (void)state;
    const size_t count = 500000;
    quern_fair_entry *many = calloc(count, sizeof *many);
    quern_fair_config config = {.head_start_ns = QUERN_FOREVER};
    assert_int_equal(quern_fair_create(&config, &queue), 0);
    for (size_t i = 0; i < count; i++) {
        quern_job_spec spec = {.has_estimate = true, .estimate_ns = MS + count - i};
        assert_int_equal(quern_fair_submit(queue, &many[i], &spec, i), 0);
    }
    for (size_t i = 0; i < count; i += 2)
        assert_int_equal(quern_fair_cancel(queue, &many[i]), 0);
    for (size_t i = count; i > 0; i -= 2)
        assert_ptr_equal(quern_fair_pick(queue, 0), &many[i - 1]);
    assert_null(quern_fair_pick(queue, 0));
    free(many);
}

#define CASE(name) cmocka_unit_test_teardown(name, stop)

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(each_mode_has_its_own_order),
        CASE(a_shorter_arrival_preempts_except_in_fifo_mode),
        CASE(aging_ends_a_head_start_exactly),
        CASE(equals_go_in_order_and_the_line_says_so),
        CASE(odd_weights_are_clamped_or_ignored),
        CASE(a_job_with_nothing_left_takes_no_time),
        CASE(with_exact_estimates_a_job_with_nothing_left_finishes_without_a_turn),
        CASE(statistics_count_what_became_of_each_job_and_how_long_it_took),
        CASE(a_full_queue_rejects_the_new_job),
        CASE(time_neither_goes_back_nor_wraps),
        CASE(without_estimates_a_job_that_has_run_long_gives_way),
        CASE(a_class_learns_running_time_and_shrugs_off_an_outlier),
        CASE(misuse_is_refused),
        CASE(half_a_million_jobs_come_out_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
