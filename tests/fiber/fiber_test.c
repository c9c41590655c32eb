/* Spawning, joining and ending fibers. */
#include "fibers.h"

static int nap_and_return(void *result) {
    return nap(SOON_NS) < 0 ? QUERN_EIO : return_argument(result);
}

static int join_each_result(void *unused) {
    (void)unused;
    quern_fiber *early, *late, *failing;
    CHECK(quern_fiber_spawn(NULL, NULL, return_argument, (void *)7, &early) == 0);
    CHECK(quern_fiber_spawn(NULL, NULL, nap_and_return, (void *)8, &late) == 0);
    CHECK(quern_fiber_spawn(NULL, NULL, return_argument, (void *)QUERN_EPIPE, &failing) == 0);
    CHECK(join_fiber(late) == 8 && join_fiber(early) == 7 && join_fiber(failing) == QUERN_EPIPE);
    return 0;
}

TEST(a_join_gives_the_fiber_s_result_or_error) {
    run_fiber(join_each_result, NULL);
}

static int time_a_join_out(void *woken) {
    quern_fiber *fiber;
    quern_op op = {0};
    CHECK(quern_fiber_spawn(NULL, NULL, sleep_until_cancelled, woken, &fiber) == 0);
    quern_op_set_timeout(&op, SOON_NS);
    CHECK(QUERN_AWAIT(quern_fiber_join, &op, fiber, pool()) == QUERN_ETIMEDOUT);
    CHECK(counter_value(woken) == 1);
    CHECK(quern_fiber_spawn(NULL, NULL, sleep_until_cancelled, woken, &fiber) == 0);
    quern_op_set_timeout(&op, 0);
    CHECK(QUERN_AWAIT(quern_fiber_join, &op, fiber, pool()) == QUERN_ETIMEDOUT);
    CHECK(quern_fiber_spawn(NULL, NULL, sleep_until_cancelled, woken, &fiber) == 0);
    quern_scope_cancel(quern_fiber_scope(fiber));
    CHECK(join_fiber(fiber) == QUERN_ECANCELED && counter_value(woken) == 3);
    return 0;
}

TEST(a_cancelled_join_cancels_the_fiber_and_still_waits_for_it) {
    runtime();
    run_fiber(time_a_join_out, NEW(struct counter));
}

struct leftovers {
    struct counter woken;
    quern_op started;
};

static int leave_work_behind(void *argument) {
    struct leftovers *left = argument;
    CHECK(quern_fiber_spawn(NULL, NULL, sleep_until_cancelled, &left->woken, NULL) == 0);
    CHECK(QUERN_START(quern_sleep, &left->started, pool(), NEVER_NS) == 0);
    CHECK(quern_scope_enter(&(quern_scope_config){.shielded = true}) == 0);
    CHECK(quern_fiber_spawn(NULL, NULL, sleep_until_cancelled, &left->woken, NULL) == 0);
    return 0;
}

TEST(what_a_fiber_leaves_behind_is_cancelled_and_waited_for) {
    struct leftovers *left = NEW(struct leftovers);
    runtime();
    run_fiber(leave_work_behind, left);
    assert_int_equal(counter_value(&left->woken), 2);
    assert_status(left->started.status, QUERN_ECANCELED);
}

static int spawn_a_failure(void *unused) {
    (void)unused;
    return quern_fiber_spawn(NULL, NULL, return_argument, (void *)QUERN_ENOSPC, NULL);
}

static int join_a_careless_parent(void *unused) {
    quern_fiber *fiber;
    CHECK(quern_fiber_spawn(NULL, NULL, spawn_a_failure, unused, &fiber) == 0);
    CHECK(join_fiber(fiber) == QUERN_ENOSPC);
    return 0;
}

TEST(the_failure_of_a_child_that_nobody_joins_reaches_its_parent_s_join) {
    run_fiber(join_a_careless_parent, NULL);
}

struct self {
    quern_fiber *fiber;
    struct counter tried;
};

static int join_own_fiber(void *argument) {
    struct self *self = argument;
    int status = join_fiber(self->fiber);
    counter_add(&self->tried);
    return status == QUERN_EDEADLK ? 0 : QUERN_EIO;
}

TEST(a_fiber_cannot_join_itself) {
    struct self *self = NEW(struct self);
    assert_ok(quern_fiber_spawn(pool(), NULL, join_own_fiber, self, &self->fiber));
    assert_reaches(&self->tried, 1);
    quern_op op = {0};
    assert_ok(QUERN_AWAIT(quern_fiber_join, &op, self->fiber, pool()));
}

struct shared {
    struct overlap overlap;
    int total;
};

static int add_between_awaits(void *argument) {
    struct shared *shared = argument;
    for (int i = 0; i < 50; i++) {
        overlap_enter(&shared->overlap);
        shared->total++;
        overlap_leave(&shared->overlap);
        CHECK((i % 2 ? quern_yield() : nap(1)) == 0);
    }
    return 0;
}

static int share_a_strand(void *shared) {
    CHECK(quern_scope_enter(NULL) == 0);
    for (int i = 0; i < 10; i++)
        CHECK(quern_fiber_spawn(NULL, NULL, add_between_awaits, shared, NULL) == 0);
    return quern_scope_leave();
}

TEST(fibers_on_one_strand_never_overlap) {
    struct shared *shared = NEW(struct shared);
    run_fiber_on(new_strand(pool()), share_a_strand, shared);
    assert_int_equal(shared->total, 500);
    assert_int_equal(atomic_load(&shared->overlap.seen), 0);
}

static int stay_in_role(void *role) {
    for (int i = 0; i < 3; i++)
        CHECK(nap(1) == 0 && this_role() == (int)(intptr_t)role);
    return 0;
}

TEST(a_fiber_runs_on_the_blocking_pool_and_on_a_port) {
    run_fiber_on(quern_blocking_pool(runtime()), stay_in_role, (void *)QUERN_THREAD_BLOCKING);
    quern_port *port = new_port();
    quern_executor *executor = quern_port_executor(port);
    quern_fiber *fiber;
    quern_op *join = NEW(quern_op);
    assert_ok(quern_fiber_spawn(executor, NULL, stay_in_role, (void *)ROLE_NONE, &fiber));
    assert_ok(quern_fiber_join(join, fiber, executor, NULL));
    quern_packet packet;
    int count;
    while ((count = quern_port_wait(port, &packet, 1, PATIENCE_NS)) == 0)
        continue;
    assert_int_equal(count, 1);
    assert_ptr_equal(packet.op, join);
    assert_ok(join->status);
}

struct chain {
    int left;
    struct counter at_bottom;
};

static int nest(void *argument) {
    struct chain *chain = argument;
    if (--chain->left == 0) {
        counter_add(&chain->at_bottom);
        return nap(NEVER_NS);
    }
    quern_fiber *child;
    int status = quern_fiber_spawn(NULL, NULL, nest, chain, &child);
    return status < 0 ? status : join_fiber(child);
}

static int cancel_scope(void *scope) {
    quern_scope_cancel(scope);
    return 0;
}

/* The cancel runs on a stack that a frame for each level would overflow. */
TEST(a_cancel_reaches_the_bottom_of_a_deep_chain_of_fibers) {
    start_runtime((quern_config){.fiber_stack_size = 64 * KIB});
    struct chain *chain = NEW(struct chain);
    chain->left = 600;
    quern_fiber *top;
    assert_ok(quern_fiber_spawn(pool(), NULL, nest, chain, &top));
    assert_reaches(&chain->at_bottom, 1);
    run_fiber(cancel_scope, quern_fiber_scope(top));
    quern_op op = {0};
    assert_status(QUERN_AWAIT(quern_fiber_join, &op, top, pool()), QUERN_ECANCELED);
}

static int join_sibling(void *sibling) {
    return join_fiber(sibling);
}

TEST(a_cancel_reaches_the_end_of_a_long_chain_of_siblings_that_join_each_other) {
    start_runtime((quern_config){.fiber_stack_size = 64 * KIB});
    quern_executor *strand = new_strand(pool());
    quern_fiber *last;
    assert_ok(quern_fiber_spawn(strand, NULL, sleep_until_cancelled, NULL, &last));
    for (int i = 0; i < 600; i++)
        assert_ok(quern_fiber_spawn(strand, NULL, join_sibling, last, &last));
    run_fiber_on(strand, cancel_scope, quern_fiber_scope(last));
    quern_op op = {0};
    assert_status(QUERN_AWAIT(quern_fiber_join, &op, last, pool()), QUERN_ECANCELED);
}

struct reuse {
    quern_port *port;
    quern_op join;
};

/* Its join ends, but stays in its scope until the port hands it out. */
static int hold_a_finished_join(void *argument) {
    struct reuse *reuse = argument;
    quern_op_set_scope(&reuse->join, quern_current_scope());
    quern_op_set_executor(&reuse->join, quern_port_executor(reuse->port));
    CHECK(quern_fiber_run(&reuse->join, quern_current_executor(), return_argument, NULL, NULL) ==
          0);
    return nap(NEVER_NS);
}

/* On a strand, each yield lets the fibers that were spawned before it run. */
static int cancel_through_a_reused_fiber(void *argument) {
    struct reuse *reuse = argument;
    quern_fiber *holder, *reused;
    CHECK(quern_fiber_spawn(NULL, NULL, hold_a_finished_join, reuse, &holder) == 0);
    CHECK(quern_yield() == 0 && quern_yield() == 0);
    CHECK(quern_fiber_spawn(NULL, NULL, join_sibling, holder, &reused) == 0);
    CHECK(quern_yield() == 0);
    quern_scope_cancel(quern_fiber_scope(reused));
    quern_packet packet;
    CHECK(quern_port_wait(reuse->port, &packet, 1, PATIENCE_NS) == 1 && packet.op->status == 0);
    CHECK(join_fiber(reused) == QUERN_ECANCELED);
    return 0;
}

TEST(cancelling_a_join_that_has_ended_leaves_its_fiber_s_reused_record_alone) {
    start_runtime((quern_config){.workers = 1});
    struct reuse *reuse = NEW(struct reuse);
    reuse->port = new_port();
    run_fiber_on(new_strand(pool()), cancel_through_a_reused_fiber, reuse);
}

static int use_the_scope_of_an_ended_fiber(void *unused) {
    quern_fiber *ended, *late;
    quern_op op = {0};
    CHECK(quern_fiber_spawn(NULL, NULL, return_argument, (void *)3, &ended) == 0);
    CHECK(quern_yield() == 0);
    quern_scope *scope = quern_fiber_scope(ended);
    CHECK(quern_fiber_spawn(NULL, scope, sleep_until_cancelled, unused, &late) == 0);
    CHECK(quern_op_set_scope(&op, scope) == 0);
    CHECK(QUERN_AWAIT(quern_run_blocking, &op, pool(), empty_work) == QUERN_ECANCELED);
    CHECK(join_fiber(ended) == 3 && join_fiber(late) == QUERN_ECANCELED);
    return 0;
}

TEST(what_starts_in_the_scope_of_a_fiber_that_has_ended_is_cancelled) {
    run_fiber_on(new_strand(pool()), use_the_scope_of_an_ended_fiber, NULL);
    quern_executor *strand = new_strand(pool());
    quern_fiber *ended;
    assert_ok(quern_fiber_spawn(strand, NULL, return_argument, NULL, &ended));
    run_fiber_on(strand, return_argument, NULL);
    struct probe *sleep = new_probe();
    assert_ok(quern_op_set_scope(&sleep->op, quern_fiber_scope(ended)));
    assert_completes(start_sleep(sleep, pool(), NEVER_NS), QUERN_ECANCELED);
}

TEST(shutdown_cancels_and_ends_fibers) {
    struct counter *woken = NEW(struct counter);
    quern_fiber *never_joined;
    for (int i = 0; i < 40; i++)
        assert_ok(quern_fiber_spawn(pool(), NULL, sleep_until_cancelled, woken,
                                    i == 0 ? &never_joined : NULL));
    assert_ok(end_runtime(runtime(), 0, NEVER_NS, NULL));
    assert_int_equal(counter_value(woken), 40);
}

TEST(a_spawn_without_memory_fails_cleanly_and_those_before_it_run) {
    for (size_t allowed = 0; allowed < 5; allowed++) {
        quern_runtime *own = start_runtime((quern_config){0});
        struct counter *woken = NEW(struct counter);
        fail_allocations_after(allowed);
        size_t spawned = 0;
        int status;
        while ((status = quern_fiber_spawn(quern_pool(own), NULL, sleep_until_cancelled, woken,
                                           NULL)) == 0 &&
               ++spawned < 200)
            continue;
        assert_true(status == QUERN_ENOMEM || allowed >= 3);
        assert_ok(end_runtime(own, 0, NEVER_NS, NULL));
        assert_int_equal(counter_value(woken), spawned);
        atomic_store(&usage.failing_from, 0);
    }
}

TEST(one_call_runs_a_fiber_and_gives_its_result) {
    assert_int_equal(quern_main(NULL, nap_and_return, (void *)5), 5);
    assert_status(quern_main(NULL, return_argument, (void *)QUERN_EPIPE), QUERN_EPIPE);
    assert_status(quern_main(&(quern_config){.fiber_stack_size = 1}, return_argument, NULL),
                  QUERN_EINVAL);
}
