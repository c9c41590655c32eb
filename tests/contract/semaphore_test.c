/* Semaphores. */
#include "harness.h"

static quern_semaphore *new_semaphore(uint64_t permits) {
    quern_semaphore *semaphore = NULL;
    assert_ok(quern_semaphore_create(runtime(), permits, &semaphore));
    return semaphore;
}

static struct probe *acquire(struct probe *probe, quern_semaphore *semaphore, uint64_t permits) {
    assert_ok(quern_semaphore_acquire(&probe->op, semaphore, permits, pool(), probe_done));
    return probe;
}

TEST(a_small_request_does_not_overtake_a_large_one) {
    quern_semaphore *semaphore = new_semaphore(2);
    struct probe *large = acquire(new_probe(), semaphore, 3);
    struct probe *little = acquire(new_probe(), semaphore, 1);
    assert_status(quern_semaphore_try_acquire(semaphore, 1), QUERN_EAGAIN);
    assert_ok(quern_semaphore_release(semaphore, 1));
    assert_completes(large, QUERN_OK);
    assert_pending(little);
    assert_ok(quern_semaphore_release(semaphore, 2));
    assert_completes(little, QUERN_OK);
    assert_ok(quern_semaphore_try_acquire(semaphore, 1));
    assert_status(quern_semaphore_try_acquire(semaphore, 1), QUERN_EAGAIN);
    quern_semaphore_destroy(semaphore);
}

TEST(a_waiter_that_gives_up_takes_no_permit_and_lets_the_next_through) {
    quern_semaphore *semaphore = new_semaphore(2);
    struct probe *large = acquire(ticketed_probe(), semaphore, 3);
    struct probe *next = acquire(new_probe(), semaphore, 1);
    quern_cancel(large->ticket);
    assert_completes(large, QUERN_ECANCELED);
    assert_completes(next, QUERN_OK);
    large = acquire(timed_probe(SOON_NS), semaphore, 2);
    assert_completes(acquire(new_probe(), semaphore, 1), QUERN_OK);
    assert_completes(large, QUERN_ETIMEDOUT);
    assert_status(quern_semaphore_try_acquire(semaphore, 1), QUERN_EAGAIN);
    quern_semaphore_destroy(semaphore);
}

TEST(destroying_a_semaphore_ends_its_waits) {
    quern_semaphore *semaphore = new_semaphore(0);
    struct probe *waiting = acquire(ticketed_probe(), semaphore, 1);
    quern_semaphore_destroy(semaphore);
    quern_cancel(waiting->ticket);
    assert_completes(waiting, QUERN_ECLOSED);
}

static quern_executor *late_pool;

static void acquire_and_destroy(quern_op *op) {
    struct probe *late = op->context;
    quern_semaphore *semaphore = late->op.context;
    quern_semaphore_acquire(&late->op, semaphore, 1, late_pool, probe_done);
    quern_semaphore_destroy(semaphore);
    probe_done(op);
}

TEST(once_shutdown_cancels_even_a_free_permit_is_refused) {
    struct probe *sleep = new_probe(), *late = new_probe();
    late_pool = pool();
    sleep->op.context = late;
    late->op.context = new_semaphore(1);
    assert_ok(quern_sleep(&sleep->op, pool(), NEVER_NS, acquire_and_destroy));
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_completes(late, QUERN_ECANCELED);
}

TEST(misuse_of_a_semaphore_is_refused) {
    quern_semaphore *semaphore = new_semaphore(UINT64_MAX - 1), *none;
    assert_status(quern_semaphore_release(semaphore, 2), QUERN_EINVAL);
    assert_ok(quern_semaphore_release(semaphore, 1));
    assert_completes(acquire(new_probe(), semaphore, UINT64_MAX), QUERN_OK);
    assert_completes(acquire(new_probe(), semaphore, 0), QUERN_OK);
    assert_status(quern_semaphore_create(NULL, 0, &none), QUERN_EINVAL);
    assert_status(quern_semaphore_acquire(&new_probe()->op, NULL, 1, pool(), probe_done),
                  QUERN_EINVAL);
    assert_status(quern_semaphore_try_acquire(NULL, 1), QUERN_EINVAL);
    assert_status(quern_semaphore_release(NULL, 1), QUERN_EINVAL);
    quern_semaphore_destroy(semaphore);
    quern_semaphore_destroy(NULL);
}

enum {
    PERMITS = 5,
    USERS = 5
};

struct shared {
    quern_semaphore *semaphore;
    quern_executor *executor;
    atomic_size_t held, faults;
};

struct user {
    quern_op op;
    struct counter completions;
    struct shared *shared;
    uint64_t random;
};

static void count_completion(quern_op *op) {
    counter_add(&QUERN_CONTAINER_OF(op, struct user, op)->completions);
}

static void use_permits(void *argument) {
    struct user *user = argument;
    struct shared *shared = user->shared;
    for (size_t round = 1; round <= 300; round++) {
        size_t permits = 1 + random_below(&user->random, PERMITS);
        size_t way = random_below(&user->random, 3);
        quern_ticket ticket;
        quern_op_set_ticket(&user->op, &ticket);
        if (way == 1)
            quern_op_set_timeout(&user->op, random_below(&user->random, 20000));
        quern_semaphore_acquire(&user->op, shared->semaphore, permits, shared->executor,
                                count_completion);
        if (way == 2)
            quern_cancel(ticket);
        if (!counter_wait(&user->completions, round) || (way == 0 && user->op.status < 0)) {
            atomic_fetch_add(&shared->faults, 1);
            return;
        }
        if (user->op.status < 0)
            continue;
        if (atomic_fetch_add(&shared->held, permits) + permits > PERMITS)
            atomic_fetch_add(&shared->faults, 1);
        for (uint64_t end_ns = quern_now() + 5000; quern_now() < end_ns;) {
        }
        atomic_fetch_sub(&shared->held, permits);
        quern_semaphore_release(shared->semaphore, permits);
    }
}

TEST(many_threads_neither_exceed_nor_lose_permits) {
    struct shared *shared = NEW(struct shared);
    shared->semaphore = new_semaphore(PERMITS);
    shared->executor = pool();
    struct thread *threads[USERS];
    for (unsigned i = 0; i < USERS; i++) {
        struct user *user = NEW(struct user);
        user->shared = shared;
        user->random = random_seed(i);
        threads[i] = start_thread(use_permits, user);
    }
    for (size_t i = 0; i < USERS; i++)
        join_thread(threads[i]);
    assert_int_equal(atomic_load(&shared->faults), 0);
    assert_status(quern_semaphore_try_acquire(shared->semaphore, PERMITS + 1), QUERN_EAGAIN);
    assert_ok(quern_semaphore_try_acquire(shared->semaphore, PERMITS));
    quern_semaphore_destroy(shared->semaphore);
}
