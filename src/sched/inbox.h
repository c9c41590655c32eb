/* An unbounded first-in, first-out queue of tasks that any thread posts to or takes from.
 *
 * Posters push on a lock-free stack. A taker that finds nothing sorted takes the whole stack and
 * reverses it, so the two sides meet once a batch and not once a task. Zero is empty. */
#ifndef SCHED_INBOX_H
#define SCHED_INBOX_H

#include "base/spin.h"

#include <quern/task.h>

struct inbox {
    _Atomic(quern_task *) posted; /* Newest first. */
    char padding[CACHE_LINE_BYTES];
    struct spin lock;
    _Atomic(quern_task *) sorted; /* Oldest first; written under the lock. */
    char more_padding[CACHE_LINE_BYTES];
};

/* A hint: it also looks empty for a moment while a taker sorts. That taker then has work in hand,
 * and tells others about the rest. */
static inline bool inbox_is_empty(struct inbox *inbox) {
    return !LOAD_RELAXED(&inbox->sorted) && !LOAD_RELAXED(&inbox->posted);
}

/* Sequentially consistent: it publishes the task to inbox_take's exchange, and orders the post
 * before the poster's look for sleepers. Returns whether nothing else was newly posted. */
static inline bool inbox_post(struct inbox *inbox, quern_task *task) {
    quern_task *newest = LOAD_RELAXED(&inbox->posted);
    do
        task->next = newest;
    while (!atomic_compare_exchange_weak(&inbox->posted, &newest, task));
    return newest == NULL;
}

/* Takes up to `most` of the oldest tasks, and returns how many. */
static inline size_t inbox_take(struct inbox *inbox, void **tasks, size_t most) {
    spin_lock(&inbox->lock);
    quern_task *oldest = LOAD_RELAXED(&inbox->sorted);
    if (!oldest) {
        quern_task *task = atomic_exchange(&inbox->posted, NULL);
        while (task) {
            quern_task *older = task->next;
            task->next = oldest;
            oldest = task;
            task = older;
        }
    }
    size_t count = 0;
    for (; oldest && count < most; oldest = oldest->next)
        tasks[count++] = oldest;
    STORE_RELAXED(&inbox->sorted, oldest);
    spin_unlock(&inbox->lock);
    return count;
}

/* Walks both lists, which only a taker could shorten. */
static inline size_t inbox_length(struct inbox *inbox) {
    size_t length = 0;
    spin_lock(&inbox->lock);
    for (quern_task *task = LOAD_RELAXED(&inbox->sorted); task; task = task->next)
        length++;
    for (quern_task *task = atomic_load(&inbox->posted); task; task = task->next)
        length++;
    spin_unlock(&inbox->lock);
    return length;
}

#endif
