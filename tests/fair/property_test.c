/* Random use of a queue, against a reference that keeps a plain array and works out every
 * priority from the formula at every pick. */
#include "../unit/unit.h"

#include <math.h>
#include <quern.h>

enum {
    JOBS = 80,
    CAPACITY = 70,
    STEPS = 6000,
    LEAST_NS = 10000,
    DEFAULT_NS = 30000
};

#define LEAST_WEIGHT 0.5
#define MOST_WEIGHT 8.0

static struct job {
    quern_fair_entry entry;
    enum {
        UNUSED,
        WAITING,
        RUNNING,
        SUSPENDED
    } state;
    double weight;
    quern_origin weight_source, estimate_source;
    uint64_t estimate_ns, used_ns, enqueued_ns, sequence, seen_wait_ns;
} jobs[JOBS];

static quern_fair_config config;
static quern_fair_queue *queue;
static uint64_t random_state, now_ns, sequence;
static const struct job *yielded, *explained;
static size_t reasons_seen[QUERN_REASON_CONTINUATION + 1];

static size_t count_in(int state) {
    size_t count = 0;
    for (size_t i = 0; i < JOBS; i++)
        count += (int)jobs[i].state == state;
    return count;
}

static uint64_t remaining_ns(const struct job *job) {
    uint64_t left =
        job->used_ns > job->estimate_ns ? job->used_ns : job->estimate_ns - job->used_ns;
    return left < LEAST_NS ? LEAST_NS : left;
}

static double merit(const struct job *job) {
    return config.mode == QUERN_FAIR_FIFO ? 0 : job->weight / ((double)remaining_ns(job) / 1e6);
}

static double aging(void) {
    if (config.mode == QUERN_FAIR_FIFO)
        return 1;
    return config.head_start_ns == QUERN_FOREVER
               ? 0
               : MOST_WEIGHT / ((double)config.head_start_ns / 1e6 * (LEAST_NS / 1e6));
}

static double priority(const struct job *job) {
    return merit(job) + aging() * (double)(now_ns - job->enqueued_ns) / 1e6;
}

static bool is_near(double a, double b) {
    return fabs(a - b) <= 1e-12 * fmax(a, b);
}

/* By more than the nanosecond of waiting to which keys are rounded. */
static bool outranks(const struct job *a, const struct job *b) {
    return priority(a) > priority(b) * (1 + 1e-12) + aging() / 1e6;
}

static bool is_twin(const struct job *a, const struct job *b) {
    return merit(a) == merit(b) && (a->enqueued_ns == b->enqueued_ns || aging() == 0);
}

static quern_reason expected_reason(const struct job *best) {
    if (best == yielded)
        return QUERN_REASON_CONTINUATION;
    bool beaten = false, equalled = config.mode == QUERN_FAIR_FIFO, undercut = false;
    for (const struct job *job = jobs; job < jobs + JOBS; job++) {
        if (job != best && job->state == WAITING) {
            beaten |= merit(job) > merit(best) && aging() != 0;
            equalled |= merit(job) >= merit(best);
            undercut |= remaining_ns(job) < remaining_ns(best);
        }
    }
    if (beaten || equalled)
        return beaten ? QUERN_REASON_AGING : QUERN_REASON_FIFO;
    return undercut ? QUERN_REASON_WEIGHT : QUERN_REASON_SHORTEST;
}

static void check_candidate(struct job *job, const quern_candidate *candidate) {
    assert_int_equal(job->state, WAITING);
    assert_true(candidate->weight == job->weight);
    assert_int_equal(candidate->remaining_ns, remaining_ns(job));
    assert_int_equal(candidate->wait_ns, now_ns - job->enqueued_ns);
    assert_true(candidate->wait_ns >= job->seen_wait_ns);
    job->seen_wait_ns = candidate->wait_ns;
    assert_true(is_near(candidate->priority, priority(job)));
    assert_true(is_near(candidate->loss, 1 / fmax(priority(job), LEAST_WEIGHT)));
    assert_int_equal(candidate->weight_source, job->weight_source);
    assert_int_equal(candidate->estimate_source,
                     job->used_ns > job->estimate_ns ? QUERN_ORIGIN_OVERRUN : job->estimate_source);
}

static void check_decision(const quern_decision *decision, void *context) {
    (void)context;
    assert_int_equal(decision->time_ns, now_ns);
    assert_int_equal(decision->candidate_count, count_in(WAITING));
    bool listed[JOBS] = {false}, tied = false, nearly_tied = false;
    for (size_t i = 0; i < decision->candidate_count; i++) {
        quern_candidate candidate;
        assert_int_equal(quern_decision_candidate(decision, i, &candidate), 0);
        struct job *job = QUERN_CONTAINER_OF(candidate.entry, struct job, entry);
        assert_false(listed[job - jobs]);
        listed[job - jobs] = true;
        check_candidate(job, &candidate);
        if (i == 0) {
            explained = job;
            continue;
        }
        assert_false(outranks(job, explained));
        if (is_twin(job, explained))
            assert_true(explained->sequence < job->sequence);
        if (explained->enqueued_ns > job->enqueued_ns)
            assert_true(explained->enqueued_ns - job->enqueued_ns <= config.head_start_ns);
        tied |= is_twin(job, explained);
        nearly_tied |= !outranks(explained, job);
    }
    assert_true(decision->tie == QUERN_TIE_NONE ? !tied : nearly_tied);
    assert_int_equal(decision->reason, expected_reason(explained));
    reasons_seen[decision->reason]++;
}

/* Often the clock stands still, and then the queue may be given an earlier time. */
static uint64_t tick(void) {
    uint64_t elapsed_ns = random_below(&random_state, 2) * random_below(&random_state, 20000);
    for (size_t i = 0; i < JOBS; i++)
        jobs[i].used_ns += jobs[i].state == RUNNING ? elapsed_ns : 0;
    now_ns += elapsed_ns;
    assert_false(quern_fair_should_yield(queue, NULL, now_ns));
    return now_ns - random_below(&random_state, 2) * random_below(&random_state, 1000000);
}

static void enqueue(struct job *job) {
    job->enqueued_ns = now_ns;
    job->sequence = ++sequence;
    job->seen_wait_ns = 0;
}

static uint64_t random_size_ns(void) {
    static const uint64_t sizes[] = {0, 1, LEAST_NS, 20000, 40000, 5000000, QUERN_FOREVER};
    size_t choice = random_below(&random_state, 14);
    return choice < 7 ? sizes[choice] : random_below(&random_state, 1000000);
}

static void submit(struct job *job, uint64_t given_ns) {
    static const double weights[] = {0, 0.5, 1, 2, 4, 1e300, NAN};
    quern_job_spec spec = {.has_estimate = random_below(&random_state, 8) != 0};
    spec.estimate_ns = random_size_ns();
    spec.has_weight = random_below(&random_state, 2) != 0;
    spec.weight = weights[random_below(&random_state, 7)];
    bool full = JOBS - count_in(UNUSED) == CAPACITY;
    assert_int_equal(quern_fair_submit(queue, &job->entry, &spec, given_ns),
                     full ? QUERN_ENOBUFS : 0);
    if (full)
        return;
    bool weighted = spec.has_weight && !isnan(spec.weight) && config.mode != QUERN_FAIR_SRPT;
    job->weight = weighted ? fmin(fmax(spec.weight, LEAST_WEIGHT), MOST_WEIGHT) : 1;
    job->weight_source = weighted ? QUERN_ORIGIN_GIVEN : QUERN_ORIGIN_DEFAULT;
    job->estimate_ns = spec.has_estimate ? spec.estimate_ns : DEFAULT_NS;
    job->estimate_source = spec.has_estimate ? QUERN_ORIGIN_GIVEN : QUERN_ORIGIN_DEFAULT;
    job->used_ns = 0;
    job->state = WAITING;
    enqueue(job);
}

static struct job *pick(uint64_t given_ns) {
    quern_fair_entry *entry = quern_fair_pick(queue, given_ns);
    assert_int_equal(entry != NULL, count_in(WAITING) != 0);
    if (!entry)
        return NULL;
    struct job *job = QUERN_CONTAINER_OF(entry, struct job, entry);
    assert_ptr_equal(job, explained);
    job->state = RUNNING;
    yielded = explained = NULL;
    return job;
}

static void requeue(struct job *job, uint64_t given_ns) {
    bool running = job->state == RUNNING;
    bool told = quern_fair_should_yield(queue, &job->entry, given_ns);
    assert_int_equal(quern_fair_requeue(queue, &job->entry, given_ns), 0);
    if (!running || config.mode != QUERN_FAIR_FIFO)
        enqueue(job);
    job->state = WAITING;
    yielded = running ? job : yielded;
    if (running && random_below(&random_state, 2))
        assert_int_equal(pick(given_ns) != job, told);
}

static void end(struct job *job, int status) {
    assert_int_equal(status, 0);
    job->state = UNUSED;
    yielded = yielded == job ? NULL : yielded;
}

static void act_on(struct job *job, uint64_t given_ns) {
    size_t choice = random_below(&random_state, 12);
    if (job->state == UNUSED) {
        submit(job, given_ns);
    } else if (choice == 0) {
        end(job, quern_fair_cancel(queue, &job->entry));
    } else if (job->state == WAITING) {
        pick(given_ns);
    } else if (job->state == SUSPENDED || choice < 7) {
        requeue(job, given_ns);
    } else if (choice == 7) {
        assert_int_equal(quern_fair_suspend(queue, &job->entry, given_ns), 0);
        job->state = SUSPENDED;
    } else if (choice == 8) {
        uint64_t left_ns = random_below(&random_state, 100000);
        assert_int_equal(quern_fair_set_remaining(queue, &job->entry, left_ns, given_ns), 0);
        job->estimate_ns = job->used_ns + left_ns;
        job->estimate_source = QUERN_ORIGIN_GIVEN;
    } else {
        end(job, quern_fair_finish(queue, &job->entry, given_ns));
    }
}

static void run(quern_fair_mode mode, uint64_t head_start_ns) {
    config = (quern_fair_config){.mode = mode,
                                 .capacity = CAPACITY,
                                 .head_start_ns = head_start_ns,
                                 .default_estimate_ns = DEFAULT_NS,
                                 .least_weight = LEAST_WEIGHT,
                                 .most_weight = MOST_WEIGHT,
                                 .on_decision = check_decision};
    assert_int_equal(quern_fair_create(&config, &queue), 0);
    memset(jobs, 0, sizeof jobs);
    now_ns = QUERN_SECOND;
    for (int step = 0; step < STEPS; step++) {
        uint64_t given_ns = tick();
        /* The number of jobs in play varies, so that the heap has every size. */
        act_on(&jobs[random_below(&random_state, 1 + (size_t)step * JOBS / (STEPS / 2) % JOBS)],
               given_ns);
        assert_int_equal(quern_fair_waiting(queue), count_in(WAITING));
    }
    for (struct job *job = jobs; job < jobs + JOBS; job++)
        if (job->state == RUNNING || job->state == SUSPENDED)
            requeue(job, tick());
    while (pick(tick())) {
    }
    for (struct job *job = jobs; job < jobs + JOBS; job++)
        if (job->state != UNUSED)
            end(job, quern_fair_finish(queue, &job->entry, now_ns));
    quern_fair_destroy(queue);
}

static void every_mode_agrees_with_the_reference(void **state) {
    (void)state;
    const uint64_t head_starts_ns[] = {1, 50000, 2000000, 10 * QUERN_SECOND, QUERN_FOREVER};
    random_state = random_seed(0);
    for (int mode = QUERN_FAIR_SMITH; mode <= QUERN_FAIR_FIFO; mode++)
        for (size_t i = 0; i < sizeof head_starts_ns / sizeof *head_starts_ns; i++)
            run((quern_fair_mode)mode, head_starts_ns[i]);
    for (int reason = 0; reason <= QUERN_REASON_CONTINUATION; reason++)
        assert_true(reasons_seen[reason] != 0);
}

/* Whether a job of 1 ms finishes within a second, while short ones fill the whole server. */
static bool survives_a_flood(uint64_t head_start_ns) {
    config = (quern_fair_config){.head_start_ns = head_start_ns, .most_weight = 1};
    assert_int_equal(quern_fair_create(&config, &queue), 0);
    memset(jobs, 0, sizeof jobs);
    now_ns = 0;
    for (size_t i = 0; i < 4; i++) {
        quern_job_spec spec = {.has_estimate = true, .estimate_ns = i ? 100000 : 1000000};
        assert_int_equal(quern_fair_submit(queue, &jobs[i].entry, &spec, 0), 0);
    }
    quern_fair_entry *done = NULL;
    while (now_ns < QUERN_SECOND && done != &jobs[0].entry) {
        quern_job_spec spec = {.has_estimate = true, .estimate_ns = 100000};
        if (done)
            assert_int_equal(quern_fair_submit(queue, done, &spec, now_ns), 0);
        done = quern_fair_advance(queue, &now_ns, now_ns + 100000);
    }
    quern_fair_destroy(queue);
    return done == &jobs[0].entry;
}

static void a_long_job_finishes_under_a_flood_only_by_aging(void **state) {
    (void)state;
    assert_true(survives_a_flood(100 * QUERN_MILLISECOND));
    assert_false(survives_a_flood(QUERN_FOREVER));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_mode_agrees_with_the_reference),
        cmocka_unit_test(a_long_job_finishes_under_a_flood_only_by_aging),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
