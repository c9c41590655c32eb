/* The tasks that the program has posted and that have not started, in builds that check for misuse.
 *
 * A task need not be initialised, so it cannot hold a mark of its own, and posting must not
 * allocate. Each address hashes to one entry, and a later task takes the entry over. So a second
 * post can be missed when thousands of other tasks were posted in between, but none is reported
 * wrongly. Entries are relaxed, to hide no race from ThreadSanitizer. */
#ifndef SCHED_POSTED_TASKS_H
#define SCHED_POSTED_TASKS_H

#include "base/misuse.h"

#include <quern/task.h>

struct posted_tasks {
    _Atomic(quern_task *) entries[QUERN_CHECKS ? 8191 : 1]; /* A prime. */
};

static inline _Atomic(quern_task *) *posted_entry(struct posted_tasks *posted, quern_task *task) {
    return &posted->entries[(uintptr_t)task % COUNT_OF(posted->entries)];
}

/* Returns false if it is there already. */
static inline bool posted_tasks_add(struct posted_tasks *posted, quern_task *task) {
    return !QUERN_CHECKS ||
           atomic_exchange_explicit(posted_entry(posted, task), task, memory_order_relaxed) != task;
}

static inline void posted_tasks_remove(struct posted_tasks *posted, quern_task *task) {
    if (QUERN_CHECKS)
        atomic_compare_exchange_strong_explicit(posted_entry(posted, task), &task, NULL,
                                                memory_order_relaxed, memory_order_relaxed);
}

#endif
