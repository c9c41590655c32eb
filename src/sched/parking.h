/* Sleeping and waking workers, and the monitor; and choosing who polls. */
#ifndef SCHED_PARKING_H
#define SCHED_PARKING_H

#include "sched/scheduler.h"

void parking_wake_one(struct scheduler *scheduler, struct worker_group *group);

/* parking_notify for a caller that has done its own ordering. */
static inline void parking_notify_unfenced(struct scheduler *scheduler,
                                           struct worker_group *group) {
    if (atomic_load(&group->sleeping) != 0 && atomic_load(&group->searching) == 0)
        parking_wake_one(scheduler, group);
}

/* Makes sure that some member of `group` will see the work that the caller has just published. */
static inline void parking_notify(struct scheduler *scheduler, struct worker_group *group) {
    /* Pairs with the fences in parking_sleep and parking_end_search. */
    atomic_thread_fence(memory_order_seq_cst);
    parking_notify_unfenced(scheduler, group);
}

/* Around several posts to one scheduler, with nothing in between that blocks. They share one
 * wake-up, at the end. A worker that was woken for the first would often preempt the poster, and
 * be asleep again before the second. */
struct wake_batch {
    struct worker_group *group; /* The first that needs a wake-up. Others get theirs at once. */
};
void parking_begin_batch(struct wake_batch *batch);
void parking_end_batch(struct scheduler *scheduler, struct wake_batch *batch);

/* Counts the worker as searching, unless enough of its group already are. */
bool parking_begin_search(struct worker *worker);

/* A searching worker has found work. It wakes another if there is more. */
void parking_end_search(struct worker *worker);

/* A sleep that has been announced. */
struct sleep_plan {
    bool sleeps; /* The last look found no work. */
    bool in_driver;
    uint64_t end_ns;
};

/* The halves of parking_sleep. Only the second blocks, and not if `end_ns` is 0. */
struct sleep_plan parking_begin_sleep(struct worker *worker, uint64_t deadline_ns);
void parking_finish_sleep(struct worker *worker, struct sleep_plan plan);

/* Sleeps until there may be work, or the deadline; in the driver, if no other thread is there. */
static inline void parking_sleep(struct worker *worker, uint64_t deadline_ns) {
    parking_finish_sleep(worker, parking_begin_sleep(worker, deadline_ns));
}

/* Wakes a sleeper to watch the driver if no idle worker does. Returns false if all are busy. */
bool parking_find_poller(struct scheduler *scheduler);

/* The monitor's form, when nobody has polled for a tick. It replaces a guest by a worker. */
enum poller_state {
    POLLER_ASLEEP, /* A worker waits in the driver, and has had no events. */
    POLLER_WOKEN,
    POLLER_NONE
};
enum poller_state parking_ensure_poller(struct scheduler *scheduler);

/* The calling thread has made work for a thread that can poll for itself. If it goes idle before it
 * runs a task, it leaves the driver to that thread. Any thread. */
void parking_leave_polling_to_others(struct scheduler *scheduler);

/* Undoes that. */
static inline void parking_offer_to_poll(struct worker *worker) {
    worker->poll_offer = POLL_OFFERED;
}

static inline bool parking_offers_to_poll(const struct worker *worker) {
    return worker->poll_offer == POLL_OFFERED;
}

/* A thread counts as awake from joining until leaving, except while it sleeps. */
void parking_join(struct scheduler *scheduler);
void parking_leave(struct scheduler *scheduler);

/* Makes worker_run return once the current task has, or worker_run_guest. Any thread. */
void parking_dismiss(struct worker *worker);

struct parking_state {
    uint32_t awake;
    uint64_t wake_ups; /* If two readings with nobody awake agree, nobody ran between them. */
};
struct parking_state parking_state(struct scheduler *scheduler);

/* Blocks the monitor while every worker sleeps, until one wakes or parking_wake_monitor. Returns
 * whether it fell asleep; a simulated monitor returns at once, and is woken later. */
bool parking_monitor_sleep(struct scheduler *scheduler);
void parking_wake_monitor(struct scheduler *scheduler);

#endif
