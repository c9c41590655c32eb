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
