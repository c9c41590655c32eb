/* A window's next result as an operation. */
#include "mock.h"

static struct probe *start_take(struct probe *probe, struct rig *rig, quern_result *result) {
    assert_ok(quern_window_take(&probe->op, rig->window, result, probe_done));
    run_strand(rig);
    return probe;
}

TEST(a_take_waits_for_its_result_in_place_of_the_callback) {
    struct rig *rig = open_rig(new_rig(BY_HAND), (quern_window_config){0});
    quern_result *result = NEW(quern_result);
    ask(rig, "a", 0, 10);
    ask(rig, "b", 5, 20);
    struct probe *first = start_take(new_probe(), rig, result);
    assert_pending(first);
    assert_completes(start_take(new_probe(), rig, result), QUERN_EBUSY);
    assert_status(quern_window_next(rig->window, result), QUERN_EBUSY);
    finish_all(rig);
    assert_transfers(first, 10);
    assert_true(holds_its_bytes(result));
    assert_transfers(start_take(new_probe(), rig, result), 20);
    assert_string_equal(result->key, "b");
    assert_completes(start_take(new_probe(), rig, result), QUERN_EEOF);
    assert_int_equal(rig->ready_calls, 0);
    assert_status(quern_window_take(&new_probe()->op, rig->window, NULL, probe_done), QUERN_EINVAL);
    close_rig(rig);
}

TEST(a_take_that_is_cancelled_or_late_loses_no_result) {
    struct rig *rig = open_rig(new_rig(BY_HAND), (quern_window_config){0});
    quern_result *result = NEW(quern_result);
    ask(rig, "a", 0, 10);
    struct probe *cancelled = start_take(ticketed_probe(), rig, result);
    quern_cancel(cancelled->ticket);
    run_strand(rig);
    assert_completes(cancelled, QUERN_ECANCELED);
    finish_all(rig);
    assert_completes(start_take(timed_probe(0), rig, result), QUERN_ETIMEDOUT);
    assert_transfers(start_take(new_probe(), rig, result), 10);
    assert_int_equal(rig->ready_calls, 0);
    close_rig(rig);
}

TEST(closing_a_window_ends_its_take) {
    struct rig *rig = open_rig(new_rig(BY_HAND), (quern_window_config){0});
    ask(rig, "a", 0, 10);
    struct probe *take = start_take(new_probe(), rig, NEW(quern_result));
    close_rig(rig);
    assert_completes(take, QUERN_ECLOSED);
}

/* Returns how many bytes came, rightly and in order. */
static int read_in_a_loop(void *context) {
    struct rig *rig = context;
    quern_window *window;
    int status = quern_window_create(quern_current_executor(), NULL, &window), total = 0;
    if (status < 0)
        return status;
    quern_op op = {0};
    quern_result result;
    /* Nothing is asked of a window that is on another strand. */
    if (QUERN_AWAIT(quern_window_take, &op, window, &result) != QUERN_EEOF)
        return op.status;
    for (uint64_t i = 0; i < 500; i++) {
        quern_item item = item_of(rig, i % 2 ? "a" : "b", i, 100);
        quern_window_ask(window, &item);
    }
    for (uint64_t i = 0; QUERN_AWAIT(quern_window_take, &op, window, &result) == 0; i++)
        total += result.offset == i && holds_its_bytes(&result) ? (int)op.bytes : 0;
    quern_window_close(window, NULL);
    return op.status == QUERN_EEOF ? total : op.status;
}

static struct probe *read_on(quern_executor *executor) {
    quern_fiber *fiber;
    struct probe *join = new_probe();
    assert_ok(quern_fiber_spawn(executor, NULL, read_in_a_loop, new_rig(ON_THREADS), &fiber));
    assert_ok(quern_fiber_join(&join->op, fiber, pool(), probe_done));
    return join;
}

TEST(a_fiber_on_the_window_s_strand_takes_results_in_a_plain_loop) {
    assert_transfers(read_on(new_strand(pool())), 500 * 100);
    assert_completes(read_on(pool()), QUERN_EINVAL);
}
