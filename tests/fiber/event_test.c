/* Events and locks. */
#include "fibers.h"

static struct probe *wait_for(quern_event *event, struct probe *probe) {
    assert_ok(quern_event_wait(&probe->op, event, pool(), probe_done));
    return probe;
}

TEST(an_event_merges_notifications_and_a_failed_wait_takes_none) {
    quern_event *event;
    assert_ok(quern_event_create(runtime(), &event));
    for (int i = 0; i < 3; i++)
        quern_event_notify(event);
    assert_completes(wait_for(event, timed_probe(0)), QUERN_ETIMEDOUT);
    assert_completes(wait_for(event, new_probe()), QUERN_OK);
    struct probe *first = wait_for(event, new_probe()), *second = wait_for(event, new_probe());
    assert_pending(first);
    quern_event_notify(event);
    assert_completes(first, QUERN_OK);
    quern_event_destroy(event);
    assert_completes(second, QUERN_ECLOSED);
}

struct progress {
    quern_event *event;
    atomic_int done;
};

enum {
    STEPS = 20000
};

static void report_steps(void *argument) {
    struct progress *progress = argument;
    for (int i = 1; i <= STEPS; i++) {
        atomic_store_explicit(&progress->done, i, memory_order_relaxed);
        quern_event_notify(progress->event);
    }
}

static int follow_steps(void *argument) {
    struct progress *progress = argument;
    quern_op op = {0};
    while (atomic_load_explicit(&progress->done, memory_order_relaxed) < STEPS)
        CHECK(QUERN_AWAIT(quern_event_wait, &op, progress->event, pool()) == 0);
    return 0;
}

TEST(the_last_notification_from_another_thread_is_never_lost) {
    struct progress *progress = NEW(struct progress);
    assert_ok(quern_event_create(runtime(), &progress->event));
    struct thread *thread = start_thread(report_steps, progress);
    run_fiber(follow_steps, progress);
    join_thread(thread);
}

struct account {
    quern_lock *lock;
    int balance;
};

static int deposit(void *argument) {
    struct account *account = argument;
    quern_op op = {0};
    for (int i = 0; i < 20; i++) {
        quern_op_set_timeout(&op, 50 * QUERN_MICROSECOND);
        if (QUERN_AWAIT(quern_lock_acquire, &op, account->lock, pool()) == QUERN_ETIMEDOUT)
            QUERN_AWAIT(quern_lock_acquire, &op, account->lock, pool());
        CHECK(op.status == 0);
        int before = account->balance;
        CHECK(quern_yield() == 0 && quern_lock_try_acquire(account->lock) == QUERN_EAGAIN);
        account->balance = before + 1;
        CHECK(quern_lock_release(account->lock) == 0);
    }
    return 0;
}

static int deposit_in_many(void *account) {
    CHECK(quern_scope_enter(NULL) == 0);
    for (int i = 0; i < 8; i++)
        CHECK(quern_fiber_spawn(NULL, NULL, deposit, account, NULL) == 0);
    return quern_scope_leave();
}

TEST(a_lock_is_held_across_awaits_and_survives_timeouts) {
    struct account *account = NEW(struct account);
    assert_ok(quern_lock_create(runtime(), &account->lock));
    run_fiber(deposit_in_many, account);
    assert_int_equal(account->balance, 160);
    assert_status(quern_lock_release(account->lock), QUERN_EINVAL);
    assert_ok(quern_lock_try_acquire(account->lock));
}
