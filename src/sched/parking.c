/* Sleeping and waking workers.
 *
 * A worker announces that it will sleep, looks for work once more, and only then sleeps. A producer
 * publishes its work and then looks for sleepers. The fence on each side means that at least one of
 * them sees the other, so no wake-up is lost.
 *
 * A producer wakes nobody while a worker is searching. In return, the last searcher to stop looks
 * for more work and wakes the next, so a burst wakes workers one after another. A woken worker is
 * counted as searching by its waker, before it runs.
 *
 * One sleeper, the poller, waits in the driver for I/O and the next alarm; the others wait on their
 * conditions. A poller whose events were for another group, or for a port's threads, leaves the
 * driver free, so that they can take their next events without being woken. If none does, the
 * monitor wakes a worker. A guest is the poller only while events keep coming, and the monitor
 * stays awake meanwhile, since the program may suspend its own threads. */
#include "sched/parking.h"

#include "base/clock.h"
#include "sched/queues.h"

#include <assert.h>

/* Each searcher keeps reading every worker's queues, which slows their owners. */
enum {
    MOST_SEARCHERS = 4
};

static struct worker *sleeper_at(struct link *link) {
    return QUERN_CONTAINER_OF(link, struct worker, sleeper);
}

static void signal_worker(struct scheduler *scheduler, struct worker *worker) {
    if (UNLIKELY(scheduler->simulator))
        scheduler->simulator->wake(scheduler, worker);
    else
        uv_cond_signal(worker ? &worker->woken : &scheduler->monitor_woken);
}

/* With the mutex held. */
static void wake_monitor(struct scheduler *scheduler) {
    if (scheduler->monitor_asleep) {
        scheduler->monitor_asleep = false;
        signal_worker(scheduler, NULL);
    }
}

/* With the mutex held. */
static void count_awake(struct scheduler *scheduler) {
    scheduler->awake++;
    scheduler->wake_ups++;
    wake_monitor(scheduler);
}

/* With the mutex held. */
static void unlist(struct scheduler *scheduler, struct worker *worker) {
    assert(link_is_listed(&worker->sleeper) && atomic_load(&worker->group->sleeping) != 0);
    link_remove(&worker->sleeper);
    atomic_fetch_sub(&worker->group->sleeping, 1);
    if (LOAD_RELAXED(&scheduler->sleeping_poller) == worker)
        STORE_RELAXED(&scheduler->sleeping_poller, NULL);
    count_awake(scheduler);
}

/* Wakes `worker`, unless it is NULL, and releases the mutex. */
static void wake_and_unlock(struct scheduler *scheduler, struct worker *worker) {
    bool in_driver = worker && LOAD_RELAXED(&scheduler->sleeping_poller) == worker;
    if (worker) {
        atomic_fetch_add(&worker->group->searching, 1);
        unlist(scheduler, worker);
    }
    /* Once the mutex is free a guest may return, and its thread exit. */
    if (worker && !in_driver && worker->is_guest) {
        signal_worker(scheduler, worker);
        worker = NULL;
    }
    uv_mutex_unlock(&scheduler->parking);
    if (in_driver)
        scheduler->driver->wake(scheduler->driver);
    else if (worker)
        signal_worker(scheduler, worker);
}

void parking_leave_polling_to_others(struct scheduler *scheduler) {
    struct worker *caller = scheduler_own_worker(scheduler);
    if (caller)
        caller->poll_offer = POLL_LEFT_TO_OTHERS;
}

/* With the mutex held. The most recent sleeper that is not a guest, or NULL. */
static struct worker *sleeping_worker(struct scheduler *scheduler) {
    for (struct link *link = scheduler->sleepers.next; link != &scheduler->sleepers;
         link = link->next)
        if (!sleeper_at(link)->is_guest)
            return sleeper_at(link);
    return NULL;
}

static THREAD_LOCAL struct wake_batch *current_batch;

void parking_begin_batch(struct wake_batch *batch) {
    assert(!current_batch);
    batch->group = NULL;
    current_batch = batch;
}

void parking_end_batch(struct scheduler *scheduler, struct wake_batch *batch) {
    current_batch = NULL;
    if (batch->group)
        parking_wake_one(scheduler, batch->group);
}

void parking_wake_one(struct scheduler *scheduler, struct worker_group *group) {
    if (current_batch && (!current_batch->group || current_batch->group == group)) {
        current_batch->group = group;
        return;
    }
    struct worker *chosen = NULL, *waker = scheduler_own_worker(scheduler);
    if (waker && waker->group != group)
        parking_leave_polling_to_others(scheduler);
    uv_mutex_lock(&scheduler->parking);
    if (atomic_load(&group->searching) == 0) {
        struct link *link = scheduler->sleepers.next;
        for (; link != &scheduler->sleepers && !chosen; link = link->next)
            if (sleeper_at(link)->group == group)
                chosen = sleeper_at(link);
    }
    wake_and_unlock(scheduler, chosen);
}

bool parking_begin_search(struct worker *worker) {
    struct worker_group *group = worker->group;
    if (!worker->searching &&
        LOAD_RELAXED(&group->searching) < SMALLER((group->size + 1) / 2, MOST_SEARCHERS)) {
        atomic_fetch_add(&group->searching, 1);
        worker->searching = true;
    }
    return worker->searching;
}

void parking_end_search(struct worker *worker) {
    struct worker_group *group = worker->group;
    assert(worker->searching);
    worker->searching = false;
    bool was_last = atomic_fetch_sub(&group->searching, 1) == 1;
    /* Pairs with parking_notify: a producer that counted on this search has its work seen here. */
    atomic_thread_fence(memory_order_seq_cst);
    if (was_last && atomic_load(&group->sleeping) != 0 &&
        queues_have_work(worker->scheduler, group))
        parking_wake_one(worker->scheduler, group);
}

static void announce_sleep(struct worker *worker, bool in_driver) {
    struct scheduler *scheduler = worker->scheduler;
    uv_mutex_lock(&scheduler->parking);
    assert(scheduler->awake != 0 && !link_is_listed(&worker->sleeper));
    if (in_driver) {
        assert(!LOAD_RELAXED(&scheduler->sleeping_poller));
        list_append(&scheduler->sleepers, &worker->sleeper);
        STORE_RELAXED(&scheduler->sleeping_poller, worker);
    } else {
        list_prepend(&scheduler->sleepers, &worker->sleeper);
    }
    scheduler->awake--;
    atomic_fetch_add(&worker->group->sleeping, 1);
    if (worker->searching)
        atomic_fetch_sub(&worker->group->searching, 1);
    uv_mutex_unlock(&scheduler->parking);
}

/* Returns whether the thread has taken the first shard, and so must wait in the driver. */
static bool become_poller(struct worker *worker) {
    struct scheduler *scheduler = worker->scheduler;
    bool offers = parking_offers_to_poll(worker);
    if (UNLIKELY(worker->poll_offer == POLL_LEFT_TO_WORKERS)) {
        uv_mutex_lock(&scheduler->parking);
        struct worker *successor = sleeping_worker(scheduler);
        offers = successor == NULL;
        wake_and_unlock(scheduler, successor);
    }
    parking_offer_to_poll(worker);
    return offers && shard_try_to_hold(&scheduler->shards[0]);
}

struct sleep_plan parking_begin_sleep(struct worker *worker, uint64_t deadline_ns) {
    struct scheduler *scheduler = worker->scheduler;
    bool in_driver = become_poller(worker);
    announce_sleep(worker, in_driver);
    /* Pairs with parking_notify. */
    atomic_thread_fence(memory_order_seq_cst);
    bool sleep = !queues_have_work_for(worker) && !LOAD_RELAXED(&worker->leave);
    uint64_t alarm_ns = sleep && in_driver ? shards_begin_sleep(scheduler) : QUERN_FOREVER;
    return (struct sleep_plan){sleep, in_driver, SMALLER(alarm_ns, deadline_ns)};
}

void parking_finish_sleep(struct worker *worker, struct sleep_plan plan) {
    struct scheduler *scheduler = worker->scheduler;
    size_t events = 0;
    if (plan.sleeps && plan.in_driver) {
        events = scheduler->driver->wait(scheduler->driver, plan.end_ns);
        shards_end_sleep(scheduler);
    }

    uv_mutex_lock(&scheduler->parking);
    while (plan.sleeps && !plan.in_driver && link_is_listed(&worker->sleeper))
        plan.sleeps = condition_wait_until(&worker->woken, &scheduler->parking, plan.end_ns);
    if (link_is_listed(&worker->sleeper)) {
        /* Producers may have counted on the search that this worker gave up, so it resumes. */
        atomic_fetch_add(&worker->group->searching, 1);
        unlist(scheduler, worker);
    }
    worker->searching = true;
    uv_mutex_unlock(&scheduler->parking);

    worker->now_ns = clock_now();
    if (plan.in_driver)
        shards_finish_wait(scheduler, events, worker->now_ns);
}

bool parking_find_poller(struct scheduler *scheduler) {
    if (LOAD_RELAXED(&scheduler->sleeping_poller))
        return true;
    unsigned sleeping = 0;
    for (int i = 0; i < GROUP_COUNT; i++) {
        if (LOAD_RELAXED(&scheduler->groups[i].searching) != 0)
            return true;
        sleeping += LOAD_RELAXED(&scheduler->groups[i].sleeping);
    }
    if (sleeping == 0)
        return false;
    uv_mutex_lock(&scheduler->parking);
    bool needed =
        !LOAD_RELAXED(&scheduler->sleeping_poller) && !list_is_empty(&scheduler->sleepers);
    wake_and_unlock(scheduler, needed ? sleeper_at(scheduler->sleepers.next) : NULL);
    return true;
}

enum poller_state parking_ensure_poller(struct scheduler *scheduler) {
    uv_mutex_lock(&scheduler->parking);
    struct worker *chosen = LOAD_RELAXED(&scheduler->sleeping_poller);
    if (chosen && !chosen->is_guest) {
        uv_mutex_unlock(&scheduler->parking);
        return POLLER_ASLEEP;
    }
    if (chosen)
        chosen->poll_offer = POLL_LEFT_TO_WORKERS;
    else
        chosen = sleeping_worker(scheduler);
    if (!chosen && !list_is_empty(&scheduler->sleepers))
        chosen = sleeper_at(scheduler->sleepers.next);
    wake_and_unlock(scheduler, chosen);
    return chosen ? POLLER_WOKEN : POLLER_NONE;
}

void parking_join(struct scheduler *scheduler) {
    mutex_lock_soon(&scheduler->parking);
    count_awake(scheduler);
    uv_mutex_unlock(&scheduler->parking);
}

void parking_leave(struct scheduler *scheduler) {
    mutex_lock_soon(&scheduler->parking);
    assert(scheduler->awake != 0);
    scheduler->awake--;
    uv_mutex_unlock(&scheduler->parking);
}

void parking_dismiss(struct worker *worker) {
    struct scheduler *scheduler = worker->scheduler;
    if (worker == current_worker) {
        STORE_RELAXED(&worker->leave, true);
        return;
    }
    parking_leave_polling_to_others(scheduler);
    mutex_lock_soon(&scheduler->parking);
    STORE_RELAXED(&worker->leave, true);
    STORE_RELAXED(&worker->hurry, true);
    wake_and_unlock(scheduler, link_is_listed(&worker->sleeper) ? worker : NULL);
}

struct parking_state parking_state(struct scheduler *scheduler) {
    uv_mutex_lock(&scheduler->parking);
    struct parking_state state = {scheduler->awake, scheduler->wake_ups};
    uv_mutex_unlock(&scheduler->parking);
    return state;
}

/* The monitor stays awake until a worker waits in the driver, or nobody would notice I/O. It also
 * does while workers keep waking, since each would have to wake it. */
bool parking_monitor_sleep(struct scheduler *scheduler) {
    uv_mutex_lock(&scheduler->parking);
    struct worker *poller = LOAD_RELAXED(&scheduler->sleeping_poller);
    bool sleeps = scheduler->awake == 0 && !scheduler->monitor_wanted && poller &&
                  !poller->is_guest && scheduler->wake_ups == scheduler->wake_ups_seen;
    scheduler->monitor_asleep = sleeps;
    while (scheduler->monitor_asleep && !scheduler->simulator)
        uv_cond_wait(&scheduler->monitor_woken, &scheduler->parking);
    scheduler->monitor_wanted = false;
    scheduler->wake_ups_seen = scheduler->wake_ups;
    uv_mutex_unlock(&scheduler->parking);
    return sleeps;
}

void parking_wake_monitor(struct scheduler *scheduler) {
    uv_mutex_lock(&scheduler->parking);
    scheduler->monitor_wanted = true;
    wake_monitor(scheduler);
    uv_mutex_unlock(&scheduler->parking);
}
