/* Strands: one task at a time, in order, on top of another executor.
 *
 * A strand is itself a task. Whoever adds work to an idle strand marks it scheduled and posts it to
 * its target; it stays scheduled until it has run out of work. Handles embed a strand and share its
 * lock and its reference count, so completing an operation costs no second lock. */
#ifndef SCHED_STRAND_H
#define SCHED_STRAND_H

#include "base/spin.h"
#include "sched/executor.h"
#include "sched/task_list.h"

struct strand {
    quern_task task;
    quern_executor executor;
    quern_executor *target; /* Retained. */
    uint8_t shard;          /* Of its alarms. */

    struct spin lock;
    /* Guarded by the lock. */
    bool scheduled;
    bool has_events;
    uint32_t references;
    struct task_list queue;
};

/* Gives it one reference, and takes over one to `target`. Leaves the lock alone, since a late
 * visitor may hold it. */
void strand_init(struct strand *strand, const struct executor_type *type, quern_executor *target,
                 uint32_t shard);

/* The function of a strand's own task. */
void strand_run(quern_task *task);

/* For the types of executor that embed a strand. */
void strand_post(quern_executor *executor, quern_task *task, enum post_kind kind);
void strand_retain(quern_executor *executor);
void strand_release(quern_executor *executor);

static inline struct strand *strand_of(quern_executor *executor) {
    return QUERN_CONTAINER_OF(executor, struct strand, executor);
}

static inline bool executor_is_strand(const quern_executor *executor) {
    return executor->type->dispose != NULL;
}

/* The lane, port or pool that `executor` runs on in the end. */
static inline quern_executor *executor_base(quern_executor *executor) {
    return executor_is_strand(executor) ? strand_of(executor)->target : executor;
}

/* With the lock held. If it returns true, the caller unlocks and then posts `strand->task` to the
 * target. */
static inline bool strand_append(struct strand *strand, quern_task *task, enum post_kind kind) {
    bool was_idle = !strand->scheduled;
    task_list_append(&strand->queue, task);
    strand->has_events |= kind == POST_EVENT;
    strand->scheduled = true;
    return was_idle;
}

/* Unlocks, and frees the strand if nothing refers to it any more. */
static inline void strand_unlock(struct strand *strand) {
    bool unused = strand->references == 0 && !strand->scheduled;
    spin_unlock(&strand->lock);
    if (UNLIKELY(unused)) {
        quern_executor *target = strand->target;
        strand->executor.type->dispose(&strand->executor);
        quern_executor_release(target);
    }
}

#endif
