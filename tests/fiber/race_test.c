/* Racing operations and fibers. */
#include "fibers.h"

static int race_sleeps(void *unused) {
    (void)unused;
    quern_op slow = {0}, fast = {0}, *ops[] = {NULL, &slow, &fast};
    CHECK(QUERN_START(quern_sleep, &slow, pool(), NEVER_NS) == 0);
    CHECK(QUERN_START(quern_sleep, &fast, pool(), SOON_NS) == 0);
    CHECK(quern_await_any(ops, 3) == 2);
    CHECK(QUERN_START(quern_sleep, &fast, pool(), 1) == 0);
    CHECK(quern_race(ops, 3) == 2);
    CHECK(fast.status == 0 && slow.status == QUERN_ECANCELED);
    CHECK(quern_race(ops, 1) == QUERN_EINVAL && quern_race(NULL, 0) == QUERN_EINVAL);
    return 0;
}

TEST(a_race_cancels_and_waits_for_the_losers) {
    runtime();
    run_fiber(race_sleeps, NULL);
    assert_ok(race_sleeps(NULL));
}

static int succeed_late(void *unused) {
    (void)unused;
    return nap(SOON_NS) < 0 ? QUERN_EIO : 9;
}

static int start_rival(quern_op *join, quern_fiber_fn *run, void *argument) {
    quern_fiber *fiber;
    int status = quern_fiber_spawn(NULL, NULL, run, argument, &fiber);
    return status < 0 ? status : QUERN_START(quern_fiber_join, join, fiber, pool());
}

static int race_fibers(void *woken) {
    quern_op joins[3] = {{0}}, *ops[] = {&joins[0], &joins[1], &joins[2]};
    CHECK(start_rival(ops[0], return_argument, (void *)QUERN_EPIPE) == 0);
    CHECK(start_rival(ops[1], sleep_until_cancelled, woken) == 0);
    CHECK(start_rival(ops[2], succeed_late, NULL) == 0);
    CHECK(quern_race_for_success(ops, 3) == 2 && joins[2].bytes == 9);
    CHECK(joins[1].status == QUERN_ECANCELED && counter_value(woken) == 1);

    CHECK(start_rival(ops[0], return_argument, (void *)QUERN_EPIPE) == 0);
    CHECK(start_rival(ops[1], return_argument, (void *)QUERN_ENOSPC) == 0);
    CHECK(quern_race_for_success(ops, 2) == QUERN_EPIPE);

    CHECK(start_rival(ops[0], sleep_until_cancelled, woken) == 0);
    CHECK(start_rival(ops[1], return_argument, (void *)QUERN_ENOSPC) == 0);
    CHECK(quern_race(ops, 2) == 1 && counter_value(woken) == 2);
    return 0;
}

TEST(a_race_of_fibers_ends_with_the_first_to_finish_or_to_succeed) {
    runtime();
    run_fiber(race_fibers, NEW(struct counter));
}

enum {
    TOTAL = 20000
};

static int trickle(void *stream) {
    uint64_t random = random_seed(1);
    quern_op op = {0};
    for (size_t sent = 0; sent < TOTAL; sent += op.bytes) {
        size_t size = 1 + random_below(&random, 200);
        size = size < TOTAL - sent ? size : TOTAL - sent;
        CHECK(QUERN_AWAIT(quern_send, &op, stream, pattern_at(sent), size) == 0);
        CHECK(nap(random_below(&random, 100) * QUERN_MICROSECOND) == 0);
    }
    return 0;
}

static int receive_against_timers(void *argument) {
    struct listener *listener = argument;
    quern_op receive = {0}, timer = {0};
    CHECK(QUERN_AWAIT(quern_connect, &timer, pool(), &listener->address, NULL) == 0);
    CHECK(QUERN_AWAIT(quern_accept, &receive, listener->handle, NULL) == 0);
    quern_handle *stream = receive.opened;
    CHECK(quern_scope_enter(NULL) == 0);
    CHECK(quern_fiber_spawn(NULL, NULL, trickle, timer.opened, NULL) == 0);
    uint64_t random = random_seed(2);
    char data[100];
    for (size_t got = 0; got < TOTAL; got += receive.bytes) {
        QUERN_START(quern_sleep, &timer, pool(), random_below(&random, 100) * QUERN_MICROSECOND);
        QUERN_START(quern_receive, &receive, stream, data, sizeof data);
        CHECK(quern_race((quern_op *[]){&timer, &receive}, 2) >= 0);
        CHECK(receive.status == 0 || (receive.status == QUERN_ECANCELED && receive.bytes == 0));
        CHECK(is_pattern(data, receive.bytes, got));
    }
    return quern_scope_leave();
}

TEST(a_receive_that_loses_a_race_loses_no_byte) {
    struct listener listener = listen_on(pool(), NULL);
    pattern_at(0);
    run_fiber(receive_against_timers, &listener);
}

static int run_functions_as_operations(void *argument) {
    struct counter *woken = argument;
    quern_executor *executor = quern_current_executor();
    quern_op op = {0};
    CHECK(QUERN_AWAIT(quern_fiber_run, &op, executor, return_argument, (void *)7) == 0);
    CHECK(op.bytes == 7);
    CHECK(QUERN_AWAIT(quern_fiber_run, &op, executor, NULL, NULL) == QUERN_EINVAL);

    quern_op slow = {0};
    QUERN_START(quern_fiber_run, &slow, executor, sleep_until_cancelled, woken);
    QUERN_START(quern_fiber_run, &op, executor, return_argument, NULL);
    CHECK(quern_race((quern_op *[]){&slow, &op}, 2) == 1);
    CHECK(slow.status == QUERN_ECANCELED && counter_value(woken) == 1);

    quern_op_set_timeout(&op, SOON_NS);
    CHECK(QUERN_AWAIT(quern_fiber_run, &op, executor, sleep_until_cancelled, NULL) ==
          QUERN_ETIMEDOUT);
    quern_op_set_deadline(&op, 1);
    CHECK(QUERN_AWAIT(quern_fiber_run, &op, executor, sleep_until_cancelled, woken) ==
          QUERN_ETIMEDOUT);
    CHECK(counter_value(woken) == 1);
    return 0;
}

TEST(a_function_runs_as_an_operation_that_can_be_raced_and_timed_out) {
    run_fiber(run_functions_as_operations, NEW(struct counter));
}
