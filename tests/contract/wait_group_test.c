/* Wait groups. */
#include "harness.h"

static quern_wait_group *new_group(size_t count) {
    quern_wait_group *group = NULL;
    assert_ok(quern_wait_group_create(runtime(), &group));
    quern_wait_group_add(group, count);
    return group;
}

static struct probe *start_await(struct probe *probe, quern_wait_group *group) {
    assert_ok(quern_wait_group_await(&probe->op, group, pool(), probe_done));
    return probe;
}

TEST(an_empty_wait_group_keeps_nobody_waiting) {
    quern_wait_group *group = new_group(0);
    assert_ok(quern_wait_group_wait(group, 0));
    assert_completes(start_await(new_probe(), group), QUERN_OK);
    assert_status(quern_wait_group_done(group), QUERN_EINVAL);
    assert_ok(quern_wait_group_wait(group, 0));
    quern_wait_group_destroy(group);
    quern_wait_group_destroy(NULL);
    assert_status(quern_wait_group_create(NULL, &group), QUERN_EINVAL);
    assert_status(quern_wait_group_create(runtime(), NULL), QUERN_EINVAL);
}

TEST(a_wait_for_an_unfinished_group_times_out) {
    quern_wait_group *group = new_group(1);
    assert_status(quern_wait_group_wait(group, 0), QUERN_ETIMEDOUT);
    uint64_t started_ns = quern_now();
    assert_status(quern_wait_group_wait(group, SOON_NS), QUERN_ETIMEDOUT);
    assert_true(quern_now() - started_ns >= SOON_NS);
    quern_wait_group_destroy(group);
}

struct chore {
    quern_task task;
    quern_wait_group *group;
    size_t result;
};

static void do_chore(quern_task *task) {
    struct chore *chore = QUERN_CONTAINER_OF(task, struct chore, task);
    chore->result++;
    quern_wait_group_done(chore->group);
}

TEST(a_waiter_sees_the_work_of_a_group_each_time_it_is_reused) {
    enum {
        CHORES = 50
    };
    quern_wait_group *group = new_group(0);
    struct chore *chores = NEW_ARRAY(struct chore, CHORES);
    for (size_t round = 1; round <= 50; round++) {
        quern_wait_group_add(group, CHORES);
        for (size_t i = 0; i < CHORES; i++) {
            chores[i].group = group;
            assert_ok(quern_post(&chores[i].task, pool(), do_chore));
        }
        assert_ok(quern_wait_group_wait(group, round % 2 ? PATIENCE_NS : QUERN_FOREVER));
        for (size_t i = 0; i < CHORES; i++)
            assert_int_equal(chores[i].result, round);
    }
    quern_wait_group_destroy(group);
}

TEST(a_group_may_be_destroyed_as_soon_as_its_wait_returns) {
    struct chore *chore = NEW(struct chore);
    for (int round = 0; round < 300; round++) {
        chore->group = new_group(1);
        assert_ok(quern_post(&chore->task, pool(), do_chore));
        assert_ok(quern_wait_group_wait(chore->group, PATIENCE_NS));
        quern_wait_group_destroy(chore->group);
    }
}

TEST(every_await_completes_when_the_count_reaches_zero) {
    quern_wait_group *group = new_group(2);
    struct probe *first = start_await(new_probe(), group),
                 *second = start_await(new_probe(), group);
    assert_ok(quern_wait_group_done(group));
    assert_pending(first);
    assert_ok(quern_wait_group_done(group));
    assert_completes(first, QUERN_OK);
    assert_completes(second, QUERN_OK);
    quern_wait_group_destroy(group);
}

TEST(an_await_ends_at_a_cancel_a_deadline_or_the_end_of_its_group) {
    quern_wait_group *group = new_group(1);
    struct probe *cancelled = start_await(ticketed_probe(), group);
    struct probe *orphaned = start_await(new_probe(), group);
    assert_completes(start_await(timed_probe(SOON_NS), group), QUERN_ETIMEDOUT);
    quern_cancel(cancelled->ticket);
    assert_completes(cancelled, QUERN_ECANCELED);
    quern_wait_group_destroy(group);
    assert_completes(orphaned, QUERN_ECLOSED);
}

struct recursion {
    quern_runtime *runtime;
    struct counter ended;
    atomic_int deadlocks, other_failures;
    struct call {
        quern_task task;
        struct recursion *recursion;
        quern_wait_group *children, *parent;
    } calls[63];
};

static void recurse(quern_task *task) {
    struct call *call = QUERN_CONTAINER_OF(task, struct call, task);
    struct recursion *recursion = call->recursion;
    size_t first_child = 2 * (size_t)(call - recursion->calls) + 1;
    if (first_child < COUNT_OF(recursion->calls)) {
        for (size_t i = first_child; i < first_child + 2; i++) {
            recursion->calls[i].parent = call->children;
            quern_post(&recursion->calls[i].task, quern_pool(recursion->runtime), recurse);
        }
        int status = quern_wait_group_wait(call->children, QUERN_FOREVER);
        if (status < 0)
            atomic_fetch_add(
                status == QUERN_EDEADLK ? &recursion->deadlocks : &recursion->other_failures, 1);
    }
    if (call->parent)
        quern_wait_group_done(call->parent);
    counter_add(&recursion->ended);
}

TEST(waits_that_take_every_thread_fail_and_let_the_rest_run) {
    struct recursion *recursion = NEW(struct recursion);
    recursion->runtime = start_runtime((quern_config){.workers = 2, .stand_ins = 2});
    for (size_t i = 0; i < COUNT_OF(recursion->calls); i++)
        recursion->calls[i] = (struct call){.recursion = recursion, .children = new_group(2)};
    assert_ok(quern_post(&recursion->calls[0].task, pool(), recurse));
    assert_reaches(&recursion->ended, COUNT_OF(recursion->calls));
    assert_int_not_equal(atomic_load(&recursion->deadlocks), 0);
    assert_int_equal(atomic_load(&recursion->other_failures), 0);
}
