/* Fork-join in the simulator. */
#include "support.h"

enum {
    ITEMS = 2000
};

static quern_executor *pool;

struct span {
    size_t begin, end;
};

static void add_one(void *count) {
    ++*(int *)count;
}

static void join_spans(void *left, void *right, void *combined) {
    struct span *span = left, *after = right;
    assert_int_equal(span->end, after->begin);
    span->end = after->end;
    ++*(size_t *)combined;
}

static int fold_span(void *value, size_t begin, size_t end, void *context) {
    (void)context;
    struct span *span = value;
    if (span->end == 0)
        span->begin = span->end = begin;
    assert_int_equal(span->end, begin);
    for (; span->end < end; span->end++) {
        int first = 0, second = 0;
        quern_parallel_join(pool, add_one, &first, add_one, &second);
        assert_true(first == 1 && second == 1);
        quern_now(); /* Which takes simulated time. */
    }
    return 0;
}

static int take_time(size_t begin, size_t end, void *context) {
    (void)context;
    while (begin++ < end)
        quern_now();
    return 0;
}

static const quern_reducer spans = {sizeof(struct span), NULL, fold_span, join_spans};

static uint64_t reduce_with_seed(uint64_t seed, size_t *combined) {
    begin(seed, (quern_sim_faults){.stalls = 0.1, .overlaps = 0.1});
    pool = start_host(1);
    struct span span = {0}, now = {0};
    assert_int_equal(AWAIT(quern_parallel_reduce, pool, ITEMS, &spans, combined, &span), 0);
    assert_int_equal(quern_parallel_reduce_sync(pool, ITEMS, &spans, combined, &now), 0);
    assert_true(span.begin == 0 && span.end == ITEMS && now.begin == 0 && now.end == ITEMS);
    quern_op_set_timeout(&op, QUERN_MILLISECOND);
    assert_int_equal(AWAIT(quern_parallel_for, pool, SIZE_MAX, take_time, NULL), QUERN_ETIMEDOUT);
    uint64_t hash = quern_sim_hash(sim);
    end(NULL);
    return hash;
}

static void loops_are_shared_in_order_and_replay_from_their_seed(void **state) {
    (void)state;
    size_t combined = 0, combined_again = 0;
    for (uint64_t seed = 1; seed <= 30; seed++)
        assert_int_equal(reduce_with_seed(seed, &combined),
                         reduce_with_seed(seed, &combined_again));
    assert_true(combined != 0 && combined == combined_again);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SIM_TEST(loops_are_shared_in_order_and_replay_from_their_seed),
    };
    return cmocka_run_group_tests_name("sim_parallel", tests, NULL, NULL);
}
