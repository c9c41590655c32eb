/* Percentiles, against sorting. */
#include "unit.h"

#include "base/distribution.h"

enum {
    MOST_SAMPLES = 2000
};

static int compare(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static void percentiles_are_never_low_and_at_most_a_sixteenth_high(void **state) {
    (void)state;
    static struct distribution times;
    static uint64_t samples[MOST_SAMPLES];
    uint64_t random = random_seed(0);
    assert_int_equal(distribution_summary(&times).p999_ns, 0);
    for (int round = 0; round < 100; round++) {
        memset(&times, 0, sizeof times);
        size_t count = 1 + random_below(&random, round % 2 ? MOST_SAMPLES : 5);
        for (size_t i = 0; i < count; i++) {
            size_t shift = random_below(&random, 65);
            samples[i] = shift == 64 ? UINT64_MAX : random >> shift;
            distribution_add(&times, samples[i]);
        }
        qsort(samples, count, sizeof *samples, compare);
        for (unsigned per_mille = 1; per_mille <= 1000; per_mille += 37) {
            uint64_t exact = samples[(count * per_mille + 999) / 1000 - 1];
            uint64_t given = distribution_percentile(&times, per_mille);
            assert_true(given >= exact && given - exact <= exact / 16);
        }
        assert_int_equal(distribution_summary(&times).max_ns, samples[count - 1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(percentiles_are_never_low_and_at_most_a_sixteenth_high),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
