#include "common/histogram.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "../support/cmocka_compat.h"

enum {
    VALUES = 2000
};

static struct histogram first;
static struct histogram second;

static int empty_both(void **state) {
    (void)state;
    memset(&first, 0, sizeof first);
    memset(&second, 0, sizeof second);
    return 0;
}

static int compare(const void *left, const void *right) {
    uint64_t one = *(const uint64_t *)left;
    uint64_t other = *(const uint64_t *)right;
    return (one > other) - (one < other);
}

static void an_empty_histogram_reads_zero(void **state) {
    (void)state;
    histogram_merge(&first, &second);
    assert_int_equal(histogram_percentile(&first, 99), 0);
    assert_int_equal(histogram_count_below(&first, UINT64_MAX), 0);
    assert_true(histogram_mean(&first) == 0);
}

static void small_values_are_exact(void **state) {
    (void)state;
    for (uint64_t value = 1; value <= 200; value++)
        histogram_record(&first, value);
    histogram_merge(&first, &second);
    assert_int_equal(first.least, 1);
    assert_int_equal(histogram_percentile(&first, 0), 1);
    assert_int_equal(histogram_percentile(&first, 50), 100);
    assert_int_equal(histogram_percentile(&first, 99.9), 200);
    assert_int_equal(histogram_count_below(&first, 151), 150);
    assert_true(histogram_mean(&first) == 100.5);
}

static void merged_percentiles_match_a_sorted_list_at_every_scale(void **state) {
    (void)state;
    static uint64_t values[VALUES] = {0, UINT64_MAX};
    uint64_t random = 1;
    for (size_t index = 2; index < VALUES; index++) {
        random = random * UINT64_C(6364136223846793005) + 1;
        values[index] = random >> index % 64;
    }
    for (size_t index = 0; index < VALUES; index++)
        histogram_record(index % 3 == 0 ? &first : &second, values[index]);
    histogram_merge(&first, &second);
    qsort(values, VALUES, sizeof *values, compare);

    assert_int_equal(first.count, VALUES);
    for (size_t percent = 1; percent <= 100; percent++) {
        uint64_t exact = values[percent * VALUES / 100 - 1];
        uint64_t read = histogram_percentile(&first, (double)percent);
        assert_true(read >= exact && read - exact <= exact / 128);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(an_empty_histogram_reads_zero, empty_both),
        cmocka_unit_test_setup(small_values_are_exact, empty_both),
        cmocka_unit_test_setup(merged_percentiles_match_a_sorted_list_at_every_scale, empty_both),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
