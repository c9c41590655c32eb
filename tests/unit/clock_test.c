#include "base/clock.h"
#include "unit.h"

static void a_timeout_is_never_early_and_hardly_late(void **state) {
    (void)state;
    const uint64_t delays_ns[] = {0, QUERN_MICROSECOND, 10 * QUERN_MILLISECOND, QUERN_SECOND};
    for (size_t i = 0; i < 200000; i++) {
        uint64_t delay_ns = delays_ns[i % COUNT_OF(delays_ns)];
        if (i % 50000 == 2)
            uv_sleep(1);
        uint64_t before_ns = clock_now();
        uint64_t start_ns = clock_timeout(delay_ns) - delay_ns;
        assert_true(start_ns >= before_ns);
        assert_true(start_ns <= clock_now() + SMALLER(delay_ns / 1000, 10 * QUERN_MICROSECOND));
    }
    assert_true(clock_timeout(QUERN_FOREVER - 1) == QUERN_FOREVER);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_timeout_is_never_early_and_hardly_late)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
