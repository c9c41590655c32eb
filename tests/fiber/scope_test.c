/* Scopes, with callbacks and with fibers. */
#include "fibers.h"

static quern_scope *new_scope(quern_scope *parent, quern_scope_config config) {
    quern_scope *scope;
    assert_ok(quern_scope_create(runtime(), parent, &config, &scope));
    return scope;
}

static struct probe *member_of(quern_scope *scope) {
    struct probe *probe = new_probe();
    assert_ok(quern_op_set_scope(&probe->op, scope));
    return probe;
}

static struct probe *close_scope(quern_scope *scope) {
    struct probe *probe = new_probe();
    assert_ok(quern_scope_close(&probe->op, scope, pool(), probe_done));
    return probe;
}

#define PLAIN ((quern_scope_config){0})

TEST(a_cancel_reaches_nested_scopes_but_not_shielded_ones_and_stays_in_force) {
    quern_scope *outer = new_scope(NULL, PLAIN), *inner = new_scope(outer, PLAIN);
    quern_scope *shielded = new_scope(inner, (quern_scope_config){.shielded = true});
    struct probe *first = start_sleep(member_of(inner), pool(), NEVER_NS);
    struct probe *safe = start_sleep(member_of(shielded), pool(), NEVER_NS);
    quern_scope_cancel(outer);
    assert_completes(first, QUERN_ECANCELED);
    assert_completes(start_sleep(member_of(inner), pool(), 0), QUERN_ECANCELED);
    assert_status(quern_scope_cancelled(new_scope(inner, PLAIN)), QUERN_ECANCELED);
    assert_ok(quern_scope_cancelled(shielded));
    assert_completes(start_sleep(member_of(shielded), pool(), 0), QUERN_OK);
    assert_pending(safe);
    quern_scope_cancel(shielded);
    assert_completes(safe, QUERN_ECANCELED);
}

TEST(a_scope_s_deadline_times_out_what_is_pending_and_what_starts_later) {
    quern_scope *outer = new_scope(NULL, (quern_scope_config){.timeout_ns = SOON_NS});
    quern_scope *inner = new_scope(outer, (quern_scope_config){.timeout_ns = NEVER_NS});
    quern_scope *shielded = new_scope(outer, (quern_scope_config){.shielded = true});
    assert_completes(start_sleep(member_of(inner), pool(), NEVER_NS), QUERN_ETIMEDOUT);
    assert_completes(start_sleep(member_of(inner), pool(), 0), QUERN_ETIMEDOUT);
    assert_completes(start_sleep(member_of(shielded), pool(), 1), QUERN_OK);
    quern_scope *past = new_scope(NULL, (quern_scope_config){.deadline_ns = 1});
    assert_completes(start_sleep(member_of(past), pool(), 0), QUERN_ETIMEDOUT);
}

TEST(a_send_in_a_cancelled_scope_has_no_effect_but_a_close_works) {
    quern_handle *stream, *peer;
    assert_ok(quern_stream_pair(pool(), 16, &stream, &peer));
    quern_scope *scope = new_scope(NULL, PLAIN);
    quern_scope_cancel(scope);
    struct probe *send = member_of(scope), *close = member_of(scope), *receive = new_probe();
    assert_ok(quern_send(&send->op, stream, "x", 1, probe_done));
    assert_completes(send, QUERN_ECANCELED);
    assert_ok(quern_close_gracefully(&close->op, stream, NEVER_NS, probe_done));
    assert_transfers(start_receive(receive, peer, 1), 0);
    assert_pending(close);
    start_close(peer);
    assert_completes(close, QUERN_OK);
    assert_completes(close_scope(scope), QUERN_OK);
}

static void hold_in_callback(quern_op *op) {
    struct hold *hold = QUERN_CONTAINER_OF(op, struct hold, probe.op);
    counter_add(&hold->entered);
    occupy_thread(&hold->gate, BLOCKING);
    probe_done(op);
}

static void check_close_waits_for(struct hold *hold, quern_scope *scope) {
    struct probe *close = close_scope(scope);
    assert_reaches(&hold->entered, 1);
    assert_pending(close);
    counter_add(&hold->gate);
    assert_completes(close, QUERN_OK);
    assert_true(hold->probe.order < close->order);
}

TEST(a_close_waits_until_each_member_s_callback_has_returned) {
    for (int is_refused = 0; is_refused < 2; is_refused++) {
        quern_scope *scope = new_scope(NULL, PLAIN);
        struct hold *hold = NEW(struct hold);
        if (is_refused)
            quern_scope_cancel(scope);
        assert_ok(quern_op_set_scope(&hold->probe.op, scope));
        assert_ok(quern_sleep(&hold->probe.op, pool(), 1, hold_in_callback));
        check_close_waits_for(hold, scope);
    }
}

TEST(a_close_waits_for_the_callback_of_a_nested_scope_s_close) {
    quern_scope *outer = new_scope(NULL, PLAIN);
    struct hold *hold = NEW(struct hold);
    assert_ok(
        quern_scope_close(&hold->probe.op, new_scope(outer, PLAIN), pool(), hold_in_callback));
    check_close_waits_for(hold, outer);
}

struct steps {
    quern_op op;
    quern_scope *scope;
    int taken;
};

static void take_step(quern_op *op) {
    struct steps *steps = (struct steps *)op;
    if (++steps->taken == 5)
        quern_scope_cancel(steps->scope); /* Between two steps. */
    if (op->status == 0) {
        quern_op_set_scope(op, steps->scope);
        quern_sleep(op, pool(), 1, take_step);
    }
}

TEST(a_chain_of_callbacks_keeps_its_scope_open_and_misses_no_cancel) {
    struct steps *steps = NEW(struct steps);
    steps->scope = new_scope(NULL, PLAIN);
    take_step(&steps->op);
    assert_completes(close_scope(steps->scope), QUERN_OK);
    assert_int_equal(steps->taken, 6);
    assert_status(steps->op.status, QUERN_ECANCELED);
}

static int use_entered_scopes(void *woken) {
    CHECK(quern_scope_enter(&(quern_scope_config){.timeout_ns = SOON_NS}) == 0);
    CHECK(quern_fiber_spawn(NULL, NULL, sleep_until_cancelled, woken, NULL) == 0);
    CHECK(nap(NEVER_NS) == QUERN_ETIMEDOUT && nap(0) == QUERN_ETIMEDOUT);
    CHECK(quern_scope_enter(&(quern_scope_config){.shielded = true}) == 0);
    CHECK(nap(1) == 0 && quern_yield() == 0 && quern_scope_leave() == 0);
    CHECK(quern_scope_leave() == QUERN_ETIMEDOUT && counter_value(woken) == 1);
    CHECK(nap(1) == 0);

    CHECK(quern_scope_enter(&(quern_scope_config){.cancel_on_failure = true}) == 0);
    CHECK(quern_fiber_spawn(NULL, NULL, sleep_until_cancelled, woken, NULL) == 0);
    CHECK(quern_fiber_spawn(NULL, NULL, return_argument, (void *)QUERN_ENOSPC, NULL) == 0);
    CHECK(quern_scope_leave() == QUERN_ENOSPC && counter_value(woken) == 2);
    return 0;
}

TEST(a_fiber_enters_scopes_for_deadlines_shields_and_groups) {
    run_fiber(use_entered_scopes, NEW(struct counter));
}

TEST(a_fiber_spawned_in_a_cancelled_scope_runs_and_its_operations_fail) {
    quern_scope *scope = new_scope(NULL, PLAIN);
    struct counter *woken = NEW(struct counter);
    quern_scope_cancel(scope);
    assert_ok(quern_fiber_spawn(pool(), scope, sleep_until_cancelled, woken, NULL));
    assert_completes(close_scope(scope), QUERN_ECANCELED);
    assert_int_equal(counter_value(woken), 1);
}

TEST(a_scope_refuses_bad_arguments) {
    quern_scope *scope = new_scope(NULL, PLAIN), *other;
    quern_runtime *second = start_runtime((quern_config){0});
    assert_status(quern_scope_create(second, scope, NULL, &other), QUERN_EINVAL);
    assert_status(quern_scope_create(NULL, NULL, NULL, &other), QUERN_EINVAL);
    assert_status(quern_scope_create(second, NULL, &(quern_scope_config){.reserved = {1}}, &other),
                  QUERN_EINVAL);
    assert_status(quern_fiber_spawn(quern_pool(second), scope, return_argument, NULL, NULL),
                  QUERN_EINVAL);
    assert_status(quern_scope_enter(NULL), QUERN_EINVAL);
}
