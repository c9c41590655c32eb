/* Timers and sleeps. */
#include "harness.h"

struct alarm {
    quern_timer *timer;
    uint64_t due_ns, period_ns, first_ns;
    struct overlap overlap;
    atomic_size_t early;
    struct counter fired, gate;
};

static void ring(quern_timer *timer, void *context) {
    (void)timer;
    struct alarm *alarm = context;
    if (counter_value(&alarm->fired) == 0)
        alarm->first_ns = quern_now();
    if (quern_now() < alarm->due_ns + counter_value(&alarm->fired) * alarm->period_ns)
        atomic_fetch_add(&alarm->early, 1);
    counter_add(&alarm->fired);
}

static struct alarm *new_alarm(quern_executor *executor, quern_timer_fn *fire) {
    struct alarm *alarm = NEW(struct alarm);
    assert_ok(quern_timer_create(executor, fire, alarm, &alarm->timer));
    return alarm;
}

static void check_fired(struct alarm *alarm, size_t times) {
    assert_reaches(&alarm->fired, times);
    settle();
    assert_int_equal(counter_value(&alarm->fired), times);
    assert_int_equal(atomic_load(&alarm->early), 0);
}

TEST(a_timer_fires_once_each_time_it_is_started) {
    struct alarm *alarm = new_alarm(pool(), ring);
    check_fired(alarm, 0);
    alarm->due_ns = quern_now() + SOON_NS;
    assert_ok(quern_timer_start(alarm->timer, SOON_NS, 0));
    check_fired(alarm, 1);
    assert_ok(quern_timer_start_at(alarm->timer, 0, 0));
    check_fired(alarm, 2);
    quern_timer_destroy(alarm->timer);
    quern_timer_destroy(NULL);
}

TEST(a_timer_needs_an_executor_and_a_callback) {
    quern_timer *timer;
    assert_status(quern_timer_create(NULL, ring, NULL, &timer), QUERN_EINVAL);
    assert_status(quern_timer_create(pool(), NULL, NULL, &timer), QUERN_EINVAL);
    assert_status(quern_timer_create(pool(), ring, NULL, NULL), QUERN_EINVAL);
}

TEST(an_earlier_deadline_wakes_workers_that_sleep_for_a_later_one) {
    struct alarm *alarm = new_alarm(pool(), ring);
    assert_ok(quern_timer_start(alarm->timer, NEVER_NS, 0));
    settle();
    assert_ok(quern_timer_start(alarm->timer, QUERN_MILLISECOND, 0));
    check_fired(alarm, 1);
}

static void postpone(void *argument) {
    quern_timer_start(argument, NEVER_NS, 0);
}

static void stop(void *argument) {
    quern_timer_stop(argument);
}

static void destroy(void *argument) {
    quern_timer_destroy(argument);
}

struct change {
    struct alarm *alarm;
    void (*apply)(void *timer);
};

static void change_when_overdue(void *argument) {
    struct change *change = argument;
    quern_timer_start(change->alarm->timer, 0, QUERN_MILLISECOND);
    /* Another thread now finds it due, and queues the firing behind this task. */
    settle();
    change->apply(change->alarm->timer);
}

static void check_change_prevents_firing(void (*apply)(void *timer)) {
    quern_executor *strand = new_strand(pool());
    struct change *change = NEW(struct change);
    *change = (struct change){new_alarm(strand, ring), apply};
    run_on(strand, change_when_overdue, change);
    check_fired(change->alarm, 0);
}

TEST(an_overdue_timer_stopped_on_its_strand_never_fires) {
    check_change_prevents_firing(stop);
}

TEST(an_overdue_timer_destroyed_on_its_strand_never_fires) {
    check_change_prevents_firing(destroy);
}

TEST(restarting_a_timer_replaces_a_firing_that_has_not_begun) {
    check_change_prevents_firing(postpone);
}

static void ring_five_times(quern_timer *timer, void *context) {
    struct alarm *alarm = context;
    if (counter_value(&alarm->fired) == 4)
        quern_timer_destroy(timer);
    else if (alarm->period_ns == 0)
        quern_timer_start(timer, 100 * QUERN_MICROSECOND, 0);
    ring(timer, context);
}

TEST(a_callback_may_restart_and_destroy_its_timer) {
    struct alarm *alarm = new_alarm(pool(), ring_five_times);
    assert_ok(quern_timer_start(alarm->timer, 0, 0));
    check_fired(alarm, 5);
}

TEST(a_periodic_timer_fires_no_earlier_than_each_period) {
    struct alarm *alarm = new_alarm(pool(), ring_five_times);
    alarm->period_ns = 2 * QUERN_MILLISECOND;
    alarm->due_ns = quern_now() + QUERN_MILLISECOND;
    assert_ok(quern_timer_start_at(alarm->timer, alarm->due_ns, alarm->period_ns));
    check_fired(alarm, 5);
}

/* The first firing is almost a whole period late. If the second were counted from it, and not from
 * the deadline, it would come later than the test waits. */
TEST(a_periodic_timer_does_not_drift) {
    uint64_t now_ns = quern_now();
    uint64_t period_ns = now_ns < NEVER_NS ? now_ns : NEVER_NS;
    struct alarm *alarm = new_alarm(pool(), ring);
    alarm->period_ns = period_ns;
    alarm->due_ns = now_ns - period_ns + 4 * SOON_NS;
    assert_ok(quern_timer_start_at(alarm->timer, alarm->due_ns, period_ns));
    assert_reaches(&alarm->fired, 1);
    /* If the first firing itself came after the second was due, the two have merged. */
    if (alarm->first_ns < alarm->due_ns + period_ns)
        check_fired(alarm, 2);
}

TEST(periods_that_were_missed_merge_into_one_firing) {
    uint64_t now_ns = quern_now(), period_ns = now_ns / 4;
    struct alarm *alarm = new_alarm(pool(), ring);
    assert_ok(quern_timer_start_at(alarm->timer, period_ns, period_ns));
    assert_reaches(&alarm->fired, 1);
    settle();
    size_t fired = counter_value(&alarm->fired);
    assert_in_range(fired, 1, 1 + (quern_now() - now_ns + 4) / period_ns);
}

static void ring_slowly(quern_timer *timer, void *context) {
    struct alarm *alarm = context;
    overlap_enter(&alarm->overlap);
    ring(timer, context);
    gate_wait(&alarm->gate);
    overlap_leave(&alarm->overlap);
}

TEST(callbacks_of_one_timer_never_overlap) {
    struct alarm *alarm = new_alarm(pool(), ring_slowly);
    assert_ok(quern_timer_start(alarm->timer, 0, 100 * QUERN_MICROSECOND));
    check_fired(alarm, 1);
    assert_ok(quern_timer_start(alarm->timer, 0, 100 * QUERN_MICROSECOND));
    check_fired(alarm, 1);
    counter_add(&alarm->gate);
    assert_reaches(&alarm->fired, 20);
    assert_int_equal(atomic_load(&alarm->overlap.seen), 0);
}

TEST(a_timer_may_be_destroyed_while_its_callback_runs) {
    struct alarm *alarm = new_alarm(pool(), ring_slowly);
    assert_ok(quern_timer_start(alarm->timer, 0, 100 * QUERN_MICROSECOND));
    assert_reaches(&alarm->fired, 1);
    quern_timer_destroy(alarm->timer);
    counter_add(&alarm->gate);
    check_fired(alarm, 1);
}

TEST(the_largest_delays_and_periods_saturate) {
    const uint64_t delays[] = {QUERN_FOREVER, QUERN_FOREVER - 1, INT64_MAX, UINT64_C(1) << 63};
    struct alarm *silent = NEW(struct alarm);
    struct probe *sleeps[COUNT_OF(delays)];
    for (size_t i = 0; i < COUNT_OF(delays); i++) {
        assert_ok(quern_timer_create(pool(), ring, silent, &silent->timer));
        assert_ok(quern_timer_start(silent->timer, delays[i], 1));
        sleeps[i] = start_sleep(timed_probe(delays[i]), pool(), delays[i]);
        struct alarm *once = new_alarm(pool(), ring);
        assert_ok(quern_timer_start(once->timer, 0, delays[i]));
        check_fired(once, 1);
    }
    assert_true(process_rests());
    assert_int_equal(counter_value(&silent->fired), 0);
    for (size_t i = 0; i < COUNT_OF(delays); i++)
        assert_int_equal(counter_value(&sleeps[i]->completions), 0);
}

TEST(a_sleep_lasts_at_least_its_delay) {
    const uint64_t delays[] = {0, 1, 50 * QUERN_MICROSECOND, 999 * QUERN_MICROSECOND, SOON_NS};
    for (size_t i = 0; i < COUNT_OF(delays); i++) {
        quern_executor *executor = pool();
        uint64_t started_ns = quern_now();
        struct probe *sleep = start_sleep(new_probe(), executor, delays[i]);
        assert_completes(sleep, QUERN_OK);
        assert_true(sleep->completed_ns - started_ns >= delays[i]);
    }
}

TEST(a_sleep_ends_at_a_cancel_or_the_earlier_of_its_two_times) {
    struct probe *cancelled = start_sleep(ticketed_probe(), pool(), NEVER_NS);
    quern_cancel(cancelled->ticket);
    assert_completes(cancelled, QUERN_ECANCELED);
    assert_completes(start_sleep(timed_probe(SOON_NS), pool(), NEVER_NS), QUERN_ETIMEDOUT);
    assert_completes(start_sleep(timed_probe(NEVER_NS), pool(), SOON_NS), QUERN_OK);
}

struct schedule {
    uint64_t random;
    struct alarm *alarms[500];
};

static bool is_kept(size_t index) {
    return index % 4 != 0;
}

static void arm_at_random(void *argument) {
    struct schedule *schedule = argument;
    for (size_t i = 0; i < COUNT_OF(schedule->alarms); i++) {
        uint64_t far_ns = NEVER_NS << random_below(&schedule->random, 16);
        quern_timer_start(schedule->alarms[i]->timer, far_ns, 0);
    }
    for (size_t i = 0; i < COUNT_OF(schedule->alarms); i++) {
        struct alarm *alarm = schedule->alarms[i];
        /* Spread over every scale from a nanosecond to 67 ms. */
        size_t scale = (size_t)1 << random_below(&schedule->random, 27);
        alarm->due_ns = quern_now() + random_below(&schedule->random, scale);
        if (is_kept(i))
            quern_timer_start_at(alarm->timer, alarm->due_ns, 0);
        else
            quern_timer_stop(alarm->timer);
    }
}

TEST(timers_with_random_deadlines_fire_once_and_never_early) {
    struct schedule *schedules = NEW_ARRAY(struct schedule, 3);
    for (unsigned i = 0; i < 3; i++) {
        schedules[i].random = random_seed(i);
        for (size_t j = 0; j < COUNT_OF(schedules->alarms); j++)
            schedules[i].alarms[j] = new_alarm(pool(), ring);
    }
    struct thread *first = start_thread(arm_at_random, &schedules[0]);
    struct thread *second = start_thread(arm_at_random, &schedules[1]);
    run_on(pool(), arm_at_random, &schedules[2]);
    join_thread(first);
    join_thread(second);
    for (size_t i = 0; i < 3; i++)
        for (size_t j = 0; j < COUNT_OF(schedules->alarms); j++)
            assert_reaches(&schedules[i].alarms[j]->fired, is_kept(j));
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    for (size_t i = 0; i < 3; i++) {
        for (size_t j = 0; j < COUNT_OF(schedules->alarms); j++) {
            assert_int_equal(counter_value(&schedules[i].alarms[j]->fired), is_kept(j));
            assert_int_equal(atomic_load(&schedules[i].alarms[j]->early), 0);
        }
    }
}
