/* A mailbox: the executor of the operations that one fiber or thread awaits.
 *
 * Completions only queue here. The owner delivers them itself when it waits, so one that comes at
 * once needs no switch, and results never change while the owner runs.
 *
 * Others push onto a lock-free stack. An owner that has nothing to deliver swaps the empty stack
 * for a mark, and whoever replaces that mark wakes it. A fiber's mark is set only after it has
 * switched out, so no thread can resume it too early. */
#ifndef FIBER_MAILBOX_H
#define FIBER_MAILBOX_H

#include "op/op.h"
#include "sched/task_list.h"

struct mailbox {
    quern_executor executor;
    _Atomic(quern_task *) posted; /* The newest first. */
    /* The owner's, or its waker's. */
    struct task_list taken;
    size_t pending; /* Operations that it has started and not delivered. */
};

static inline struct mailbox *mailbox_of(quern_executor *executor) {
    return QUERN_CONTAINER_OF(executor, struct mailbox, executor);
}

static inline quern_task *mailbox_asleep_mark(struct mailbox *mailbox) {
    return (quern_task *)(void *)mailbox;
}

/* Returns true if the caller must wake the owner. Otherwise the mailbox may be gone already. */
static inline bool mailbox_push(struct mailbox *mailbox, quern_task *task) {
    quern_task *mark = mailbox_asleep_mark(mailbox), *before = LOAD_RELAXED(&mailbox->posted);
    do {
        task->next = before;
        /* Releases the task to mailbox_take, and acquires the owner from mailbox_try_sleep. */
    } while (!atomic_compare_exchange_weak_explicit(&mailbox->posted, &before,
                                                    before == mark ? NULL : task,
                                                    memory_order_acq_rel, memory_order_relaxed));
    if (before == mark)
        task_list_append(&mailbox->taken, task);
    return before == mark;
}

/* Returns false if something has been posted. */
static inline bool mailbox_try_sleep(struct mailbox *mailbox) {
    quern_task *empty = NULL;
    return atomic_compare_exchange_strong_explicit(&mailbox->posted, &empty,
                                                   mailbox_asleep_mark(mailbox),
                                                   memory_order_release, memory_order_relaxed);
}

static inline quern_task *mailbox_take(struct mailbox *mailbox) {
    if (!task_list_is_empty(&mailbox->taken) || !LOAD_RELAXED(&mailbox->posted))
        return task_list_pop(&mailbox->taken);
    quern_task *task = atomic_exchange_explicit(&mailbox->posted, NULL, memory_order_acquire);
    assert(task != mailbox_asleep_mark(mailbox));
    for (quern_task *older; (older = task->next); task = older) {
        task->next = task;
        task_list_put_back(&mailbox->taken, (struct task_list){task});
    }
    return task;
}

/* Delivers the oldest completion and returns its operation, or returns NULL. */
static inline quern_op *mailbox_deliver(struct mailbox *mailbox) {
    quern_task *task = mailbox_take(mailbox);
    if (!task)
        return NULL;
    assert(mailbox->pending > 0);
    mailbox->pending--;
    op_deliver(task);
    return op_of_task(task);
}

#endif
