/* One server with Poisson arrivals (M/G/1) and aging off, against queueing theory. */
#include "../unit/unit.h"

#include <math.h>
#include <quern.h>
#include <stdio.h>

enum {
    ARRIVALS = 400000,
    MOST_UNFINISHED = 8192,
    SIZES = 1000
};

#define LOAD 0.7

/* Sizes in nanoseconds, in rising order and equally likely. */
static double sizes[SIZES];

static double moment(int power) {
    double sum = 0;
    for (int i = 0; i < SIZES; i++)
        sum += pow(sizes[i], power) / SIZES;
    return sum;
}

/* Pollaczek and Khinchine. */
static double fifo_response(double rate) {
    return moment(1) + rate * moment(2) / (2 * (1 - LOAD));
}

/* Schrage and Miller. A job of size x waits for the work that is no larger, and for the last x of
 * each larger job; once it has t left, it is slowed only by arrivals smaller than t. */
static double srpt_response(double rate) {
    double total = 0, residence = 0, load = 0, squares = 0;
    for (int first = 0, next = 0; first < SIZES; first = next) {
        double x = sizes[first], load_below = load;
        residence += (x - (first ? sizes[first - 1] : 0)) / (1 - load_below);
        for (; next < SIZES && sizes[next] == x; next++) {
            load += rate * x / SIZES;
            squares += x * x / SIZES;
        }
        double wait =
            rate * (squares + x * x * (SIZES - next) / SIZES) / (2 * (1 - load) * (1 - load_below));
        total += (wait + residence) * (next - first) / SIZES;
    }
    return total;
}

static double simulate(quern_fair_mode mode, double rate) {
    static struct job {
        quern_fair_entry entry;
        uint64_t arrival_ns;
    } jobs[MOST_UNFINISHED], *spare[MOST_UNFINISHED];
    size_t spares = 0;
    for (; spares < MOST_UNFINISHED; spares++)
        spare[spares] = &jobs[spares];
    quern_fair_config config = {
        .mode = mode, .head_start_ns = QUERN_FOREVER, .least_remaining_ns = 1};
    quern_fair_queue *queue;
    assert_int_equal(quern_fair_create(&config, &queue), 0);

    uint64_t random = random_seed(0), now_ns = 0;
    double total_ns = 0;
    for (int i = 0; i <= ARRIVALS; i++) {
        double gap_ns = -log(((double)random_below(&random, 1 << 30) + 0.5) / (1 << 30)) / rate;
        uint64_t next_ns = i < ARRIVALS ? now_ns + (uint64_t)gap_ns : QUERN_FOREVER;
        for (quern_fair_entry *done; (done = quern_fair_advance(queue, &now_ns, next_ns));) {
            spare[spares] = QUERN_CONTAINER_OF(done, struct job, entry);
            total_ns += (double)(now_ns - spare[spares++]->arrival_ns);
        }
        if (i == ARRIVALS)
            break;
        assert_true(spares != 0);
        struct job *job = spare[--spares];
        job->arrival_ns = now_ns;
        quern_job_spec spec = {.has_estimate = true,
                               .estimate_ns = (uint64_t)sizes[random_below(&random, SIZES)]};
        assert_int_equal(quern_fair_submit(queue, &job->entry, &spec, now_ns), 0);
    }
    assert_int_equal(spares, MOST_UNFINISHED);
    quern_fair_destroy(queue);
    return total_ns / ARRIVALS;
}

static void check_both_modes(void) {
    double rate = LOAD / moment(1);
    double fifo = simulate(QUERN_FAIR_FIFO, rate) / fifo_response(rate);
    double srpt = simulate(QUERN_FAIR_SRPT, rate) / srpt_response(rate);
    printf("mean response over theory's: FIFO %.3f, SRPT %.3f\n", fifo, srpt);
    assert_true(fabs(fifo - 1) < 0.05);
    assert_true(fabs(srpt - 1) < 0.05);
}

static void exponential_sizes_match_theory(void **state) {
    (void)state;
    for (int i = 0; i < SIZES; i++)
        sizes[i] = floor(-1e6 * log(1 - (i + 0.5) / SIZES));
    check_both_modes();
}

static void uniform_sizes_match_theory(void **state) {
    (void)state;
    for (int i = 0; i < SIZES; i++)
        sizes[i] = 1000.0 * (i + 1);
    check_both_modes();
}

static void two_sizes_match_theory(void **state) {
    (void)state;
    for (int i = 0; i < SIZES; i++)
        sizes[i] = i < SIZES * 8 / 10 ? 1e5 : 1e6;
    check_both_modes();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exponential_sizes_match_theory),
        cmocka_unit_test(uniform_sizes_match_theory),
        cmocka_unit_test(two_sizes_match_theory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
