#include "sched/blocking_wait.h"

#include "base/clock.h"
#include "sched/monitor.h"
#include "sched/queues.h"

enum {
    DEADLOCK_NS = 1000000000
};

/* The set of threads that the caller belongs to. */
struct thread_set {
    struct blocking_waits *waits; /* NULL for a thread of the program's own. */
    struct worker_group *group;   /* NULL for the blocking pool. */
    struct thread_pool *pool;     /* NULL for an isolated lane. */
};

static struct thread_set own_set(void) {
    struct worker *worker = current_simulator ? NULL : current_worker;
    if (!worker || worker->is_guest)
        return (struct thread_set){current_pool ? &current_pool->waits : NULL, NULL, current_pool};
    struct scheduler *scheduler = worker->scheduler;
    struct worker_group *general = &scheduler->groups[GROUP_GENERAL];
    if (worker->home && worker->group != general)
        return (struct thread_set){&worker->group->waits, worker->group, NULL};
    return (struct thread_set){&general->waits, general, &scheduler->monitor->stand_in_threads};
}

static bool is_exhausted(struct thread_set set, unsigned ended) {
    uint32_t threads =
        (set.group ? set.group->size : 0) + (set.pool ? thread_pool_capacity(set.pool) : 0);
    if (atomic_load(&set.waits->begun) - ended < threads || atomic_load(&set.waits->ended) != ended)
        return false;
    return set.group ? queues_have_work(current_worker->scheduler, set.group)
                     : !inbox_is_empty(&set.pool->queue);
}

/* Waits for at most DEADLOCK_NS. Returns false if the set was exhausted all that time. */
static bool wait_in_set(struct thread_set set, uv_cond_t *condition, uv_mutex_t *mutex,
                        uint64_t deadline_ns, bool (*is_done)(void *context), void *context) {
    unsigned ended = atomic_load(&set.waits->ended);
    bool exhausted = is_exhausted(set, ended);
    uint64_t now_ns = clock_now(), check_ns = now_ns + DEADLOCK_NS;
    if (!exhausted || now_ns >= LOAD_RELAXED(&set.waits->fail_until_ns)) {
        while (condition_wait_until(condition, mutex, SMALLER(check_ns, deadline_ns)))
            if (is_done(context))
                return true;
        if (deadline_ns < check_ns || !exhausted || !is_exhausted(set, ended))
            return true;
    }
    STORE_RELAXED(&set.waits->fail_until_ns, clock_after(DEADLOCK_NS));
    return false;
}

int blocking_wait(uv_cond_t *condition, uv_mutex_t *mutex, uint64_t deadline_ns,
                  bool (*is_done)(void *context), void *context) {
    if (is_done(context))
        return 0;
    if (current_worker)
        queues_share(current_worker);
    struct thread_set set = own_set();
    if (set.waits)
        atomic_fetch_add(&set.waits->begun, 1);
    int status = 0;
    while (status == 0 && !is_done(context)) {
        if (clock_until(deadline_ns) == 0)
            status = QUERN_ETIMEDOUT;
        else if (set.waits ? !wait_in_set(set, condition, mutex, deadline_ns, is_done, context)
                           : !condition_wait_until(condition, mutex, deadline_ns) &&
                                 deadline_ns == QUERN_FOREVER)
            status = QUERN_EDEADLK;
    }
    if (set.waits)
        atomic_fetch_add(&set.waits->ended, 1);
    return status;
}
