#include "sched/strand.h"

#include "sched/scheduler.h"

/* How many tasks a strand runs before it lets others have the thread. */
enum {
    TURN_LENGTH = 64
};

void strand_run(quern_task *task) {
    struct strand *strand = QUERN_CONTAINER_OF(task, struct strand, task);
    spin_lock(&strand->lock);
    struct task_list batch = task_list_take(&strand->queue);
    bool had_events = strand->has_events;
    strand->has_events = false;
    spin_unlock(&strand->lock);

    struct worker *worker = current_worker;
    for (int i = 0; i < TURN_LENGTH && !task_list_is_empty(&batch); i++) {
        quern_task *next = task_list_pop(&batch);
        scheduler_run(strand->executor.scheduler, next);
        if (worker && LOAD_RELAXED(&worker->hurry))
            break;
    }

    spin_lock(&strand->lock);
    if (!task_list_is_empty(&batch)) {
        task_list_put_back(&strand->queue, batch);
        strand->has_events |= had_events;
    }
    bool again = strand->scheduled = !task_list_is_empty(&strand->queue);
    enum post_kind kind = strand->has_events ? POST_EVENT : POST_QUEUED;
    strand_unlock(strand);
    if (again)
        executor_post(strand->target, &strand->task, kind);
}

void strand_init(struct strand *strand, const struct executor_type *type, quern_executor *target,
                 uint32_t shard) {
    strand->task.run = strand_run;
    strand->executor = (quern_executor){type, target->scheduler};
    strand->target = target;
    strand->shard = (uint8_t)shard;
    strand->references = 1;
}

void strand_post(quern_executor *executor, quern_task *task, enum post_kind kind) {
    struct strand *strand = strand_of(executor);
    spin_lock(&strand->lock);
    bool was_idle = strand_append(strand, task, kind);
    spin_unlock(&strand->lock);
    if (was_idle)
        executor_post(strand->target, &strand->task, kind == POST_EVENT ? kind : POST_QUEUED);
}

void strand_retain(quern_executor *executor) {
    struct strand *strand = strand_of(executor);
    spin_lock(&strand->lock);
    strand->references++;
    spin_unlock(&strand->lock);
}

void strand_release(quern_executor *executor) {
    struct strand *strand = strand_of(executor);
    spin_lock(&strand->lock);
    strand->references--;
    strand_unlock(strand);
}

static void dispose(quern_executor *executor) {
    slab_give(&executor->scheduler->strands, strand_of(executor));
}

int quern_strand_create(quern_executor *target, quern_executor **strand) {
    static const struct executor_type type = {.post = strand_post,
                                              .retain = strand_retain,
                                              .release = strand_release,
                                              .dispose = dispose};
    if (!target || !strand || executor_is_strand(target))
        return QUERN_EINVAL;
    if (scheduler_is_forked(target->scheduler))
        return QUERN_EFORKED;
    struct strand *created = slab_take(&target->scheduler->strands);
    if (!created)
        return QUERN_ENOMEM;
    strand_init(created, &type, quern_executor_retain(target), shard_nearest(target->scheduler));
    *strand = &created->executor;
    return 0;
}
