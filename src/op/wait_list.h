/* A source of operations that is not a handle: they wait in order until the owner takes them.
 *
 * Each operation holds a reference until it is delivered, so a cancel can always take the lock,
 * even when the owner has been destroyed meanwhile. */
#ifndef OP_WAIT_LIST_H
#define OP_WAIT_LIST_H

#include "op/op.h"
#include "sched/task_list.h"

struct wait_list {
    struct resource resource;
    /* If set, releases the lock after a cancel has removed an operation. */
    void (*unlock_after_cancel)(struct wait_list *list);
    /* Guarded by the lock, with whatever the owner adds. */
    struct spin lock;
    size_t length;
    struct op_queue queue;
};

/* The `free` of a resource whose allocation begins with its list. */
void wait_list_free(struct resource *resource);

static inline int wait_list_check(const struct wait_list *list) {
    return scheduler_is_forked(list->resource.scheduler) ? QUERN_EFORKED : 0;
}

/* op_prepare for an operation that will wait in `list`, which may be NULL. */
static inline int wait_list_prepare(const struct wait_list *list, quern_op *op, enum op_kind kind,
                                    quern_executor *executor, quern_op_fn *done) {
    if (!list || !executor || executor->scheduler != list->resource.scheduler)
        return op_refuse(kind, QUERN_EINVAL, "an argument is NULL, or of another runtime");
    return op_prepare(op, kind, executor, done);
}

/* Arms a prepared operation and locks the list. Returns false, unlocked, if the operation has been
 * completed instead. Otherwise the caller appends it, or else unlocks and posts it. */
bool wait_list_admit(struct wait_list *list, quern_op *op);

/* With the lock held. */
void wait_list_append(struct wait_list *list, quern_op *op);
quern_op *wait_list_pop(struct wait_list *list);

/* These two need the lock, and release it. The first completes operations in order, with their own
 * status, for as long as `take` gives them a result. */
void wait_list_serve(struct wait_list *list, bool (*take)(void *context, quern_op *op),
                     void *context);
void wait_list_finish_all(struct wait_list *list, int status);

#endif
