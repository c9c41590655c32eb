/* The wheel, on a virtual clock, against a plain array of deadlines. */
#include "sched/wheel.h"
#include "unit.h"

enum {
    ALARMS = 3000, /* More than one call rings or moves. */
    STEPS = 3000,
    TICK_NS = 1 << WHEEL_TICK_BITS
};

struct entry {
    struct alarm alarm;
    uint64_t deadline_ns;
    bool is_set;
};

static struct wheel wheel;
static struct entry entries[ALARMS];
static uint64_t clock_ns, last_rung_ns;

static void on_alarm(struct alarm *alarm, uint64_t now_ns) {
    struct entry *entry = QUERN_CONTAINER_OF(alarm, struct entry, alarm);
    assert_true(entry->is_set);
    assert_true(entry->deadline_ns <= now_ns);
    assert_true(entry->deadline_ns + TICK_NS > last_rung_ns);
    last_rung_ns = LARGER(last_rung_ns, entry->deadline_ns);
    entry->is_set = false;
}

static void start(uint64_t now_ns) {
    memset(&wheel, 0, sizeof wheel);
    memset(entries, 0, sizeof entries);
    clock_ns = now_ns;
    last_rung_ns = 0;
    wheel_init(&wheel, now_ns);
}

static bool set(struct entry *entry, uint64_t deadline_ns) {
    entry->deadline_ns = deadline_ns;
    entry->is_set = true;
    return wheel_set(&wheel, &entry->alarm, deadline_ns, on_alarm);
}

/* Afterwards a sleeper would neither spin nor oversleep, which also shows that none was lost. */
static void advance_to(uint64_t now_ns) {
    clock_ns = now_ns;
    for (int calls = 0; wheel_is_due(&wheel, now_ns); calls++) {
        assert_true(calls < ALARMS);
        wheel_expire(&wheel, now_ns);
    }
    uint64_t wake_ns = wheel_begin_sleep(&wheel), earliest_ns = QUERN_FOREVER;
    wheel_end_sleep(&wheel);
    for (size_t i = 0; i < ALARMS; i++)
        if (entries[i].is_set)
            earliest_ns = SMALLER(earliest_ns, entries[i].deadline_ns);
    assert_true(wake_ns > now_ns);
    assert_true(wake_ns - TICK_NS < earliest_ns);
    assert_true(earliest_ns != QUERN_FOREVER || wake_ns == QUERN_FOREVER);
}

/* Every order of magnitude up to 2^bits is as likely. */
static uint64_t random_span(uint64_t *random, size_t bits) {
    uint64_t value = 0;
    for (int i = 0; i < 4; i++)
        value = value << 16 | random_below(random, 1 << 16);
    return value >> (63 - random_below(random, bits));
}

static void alarms_ring_once_on_time_and_in_order(void **state) {
    (void)state;
    uint64_t random = random_seed(0);
    start(TICK_NS + random_span(&random, 60));
    for (int step = 0; step < STEPS; step++) {
        for (size_t left = random_below(&random, 20); left > 0; left--) {
            struct entry *entry = &entries[random_below(&random, ALARMS)];
            if (random_below(&random, 4) != 0) {
                set(entry, clock_ns + random_span(&random, 62));
            } else {
                wheel_remove(&wheel, &entry->alarm);
                entry->is_set = false;
            }
        }
        advance_to(clock_ns + random_span(&random, 44));
    }
    advance_to(UINT64_C(1) << 63);
}

static void a_crowd_with_one_deadline_all_rings(void **state) {
    (void)state;
    start(QUERN_SECOND);
    for (size_t i = 0; i < ALARMS; i++)
        set(&entries[i], 2 * QUERN_SECOND);
    advance_to(2 * QUERN_SECOND - 1);
    advance_to(2 * QUERN_SECOND + TICK_NS);
    for (size_t i = 0; i < ALARMS; i++)
        assert_false(entries[i].is_set);
}

static void extreme_deadlines_do_not_wrap(void **state) {
    (void)state;
    start(QUERN_SECOND);
    set(&entries[0], 0);
    set(&entries[1], QUERN_FOREVER - 1);
    advance_to(QUERN_SECOND);
    assert_false(entries[0].is_set);
    advance_to(QUERN_FOREVER - QUERN_SECOND);
    assert_true(entries[1].is_set);
}

static void only_an_earlier_alarm_wakes_the_sleeper(void **state) {
    (void)state;
    start(QUERN_SECOND);
    assert_false(set(&entries[0], 3 * QUERN_SECOND));
    wheel_begin_sleep(&wheel);
    assert_false(set(&entries[1], 4 * QUERN_SECOND));
    assert_true(set(&entries[2], 2 * QUERN_SECOND));
}

static struct alarm crowd[1000];
static int rung_early, rung;

static void count_early_rings(struct alarm *alarm, uint64_t now_ns) {
    (void)alarm;
    rung++;
    rung_early += now_ns < 2 * QUERN_SECOND;
}

static void a_caller_with_an_old_reading_rings_nothing_early(void **state) {
    (void)state;
    start(QUERN_SECOND);
    for (size_t i = 0; i < COUNT_OF(crowd); i++)
        wheel_set(&wheel, &crowd[i], 2 * QUERN_SECOND, count_early_rings);
    while (wheel_is_due(&wheel, 3 * QUERN_SECOND)) {
        wheel_expire(&wheel, 3 * QUERN_SECOND);
        wheel_expire(&wheel, QUERN_SECOND);
    }
    assert_int_equal(rung, COUNT_OF(crowd));
    assert_int_equal(rung_early, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(alarms_ring_once_on_time_and_in_order),
        cmocka_unit_test(a_crowd_with_one_deadline_all_rings),
        cmocka_unit_test(a_caller_with_an_old_reading_rings_nothing_early),
        cmocka_unit_test(extreme_deadlines_do_not_wrap),
        cmocka_unit_test(only_an_earlier_alarm_wakes_the_sleeper),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
