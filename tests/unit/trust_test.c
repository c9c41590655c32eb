#include "runtime/trust.h"
#include "unit.h"

enum {
    SHORT_NS = 50000,
    LONG_NS = 5000000
};

static struct trust trust;
static struct turn turn;

/* Returns in how many of the turns the loop polled. Others work in one of each `others_period`. */
static int take_turns(int count, uint64_t gap_ns, bool fruitless, int others_period) {
    int polled = 0;
    for (int i = 1; i <= count; i++) {
        turn.start_ns = turn.end_ns + gap_ns;
        turn.end_ns = turn.start_ns + SHORT_NS;
        turn.transfers = !fruitless;
        turn.fruitless = fruitless;
        turn.others_work += others_period != 0 && i % others_period == 0;
        trust_update(&trust, &turn);
        polled += trust.polls;
    }
    return polled;
}

static int start_afresh(void **state) {
    (void)state;
    trust = (struct trust){0};
    turn = (struct turn){0};
    return 0;
}

static void a_loop_that_pauses_or_has_busy_neighbours_never_polls(void **state) {
    (void)state;
    assert_int_equal(take_turns(1000, LONG_NS, false, 0), 0);
    assert_int_equal(take_turns(1000, SHORT_NS, false, 10), 0);
}

static void a_busy_loop_polls_through_a_pause_and_rare_work_elsewhere(void **state) {
    (void)state;
    assert_in_range(take_turns(100, SHORT_NS, false, 0), 50, 90);
    assert_int_equal(take_turns(5, LONG_NS, false, 0), 5);
    assert_int_equal(take_turns(1000, SHORT_NS, false, 100), 1000);
}

static void a_loop_that_hears_only_others_events_stops_and_rests(void **state) {
    (void)state;
    take_turns(100, SHORT_NS, false, 0);
    take_turns(TRUST_MOST, SHORT_NS, true, 0);
    assert_int_equal(take_turns(TRUST_REST_NS / (2 * SHORT_NS) - 1, SHORT_NS, false, 0), 0);
    assert_int_equal(take_turns(1, SHORT_NS, false, 0), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_loop_that_pauses_or_has_busy_neighbours_never_polls, start_afresh),
        cmocka_unit_test_setup(a_busy_loop_polls_through_a_pause_and_rare_work_elsewhere,
                               start_afresh),
        cmocka_unit_test_setup(a_loop_that_hears_only_others_events_stops_and_rests, start_afresh)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
