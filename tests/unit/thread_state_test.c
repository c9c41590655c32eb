/* Telling blocked threads from computing ones, by what a made-up OS says of them. */
#include "unit.h"

#include "base/system.h"

static uint64_t cpu_ns;
static int reported;

#undef system_probe_cpu_ns
#undef system_probe_is_runnable
#define system_probe_cpu_ns(probe) ((void)(probe), cpu_ns)
#define system_probe_is_runnable(probe) reported
#include "sched/thread_state.h"

enum {
    TICK_NS = 1000000,
    UNKNOWN = -1 /* As on Linux, when no descriptor is free. */
};

static enum thread_state tick(struct thread_status *status, uint64_t used_ns, int is_runnable) {
    cpu_ns += used_ns;
    reported = is_runnable;
    thread_examine(status, NULL, TICK_NS);
    return status->state;
}

static void a_thread_that_sleeps_is_blocked_until_it_computes(void **state) {
    (void)state;
    struct thread_status status = {0};
    assert_int_equal(tick(&status, 0, 0), THREAD_COMPUTING);
    assert_int_equal(tick(&status, 0, 0), THREAD_BLOCKED);
    assert_int_equal(tick(&status, TICK_NS, 1), THREAD_COMPUTING);
}

static void a_thread_that_waits_for_a_cpu_is_not_blocked(void **state) {
    (void)state;
    struct thread_status status = {0};
    for (int i = 0; i < 1000; i++)
        assert_int_equal(tick(&status, 0, 1), THREAD_COMPUTING);
}

static void a_thread_of_unknown_state_is_blocked_only_after_long_without_a_cpu(void **state) {
    (void)state;
    struct thread_status status = {0};
    for (int i = 0; i < 1000; i++)
        assert_int_equal(tick(&status, i % 50 == 49 ? TICK_NS / 10 : 0, UNKNOWN), THREAD_COMPUTING);
    for (int i = 1; i < SURELY_BLOCKED_NS / TICK_NS; i++)
        tick(&status, 0, UNKNOWN);
    assert_int_equal(tick(&status, 0, UNKNOWN), THREAD_BLOCKED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_that_sleeps_is_blocked_until_it_computes),
        cmocka_unit_test(a_thread_that_waits_for_a_cpu_is_not_blocked),
        cmocka_unit_test(a_thread_of_unknown_state_is_blocked_only_after_long_without_a_cpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
