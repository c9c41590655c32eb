/* Guards: how a ticket, a deadline or a parent's cancel reaches one start of an operation.
 *
 * Only starts that need a guard have one. Guards live in a slab, so a late cancel or alarm can
 * always lock one and learn that its start is over, without touching the operation's memory.
 *
 * The guards of an operation's steps are listed in its own, which is freed once its start is over
 * and that list is empty. Locks are taken in this order: a parent's guard, a step's guard, the
 * step's source. */
#ifndef OP_CANCEL_SLOT_H
#define OP_CANCEL_SLOT_H

#include "op/op.h"

struct guard {
    void *slab_link;
    struct scheduler *scheduler; /* Set at its first use. */

    /* Fixed during a start. */
    uint64_t deadline_ns; /* No later than its parent's. */
    struct guard *parent;
    struct shard *shard; /* That has the alarm, or NULL. */
    struct link sibling; /* Guarded by the parent's lock. */

    /* Guarded by the lock. */
    struct spin lock;
    bool cancel_is_posted; /* These two are for operations of the program's own. */
    bool completed;
    atomic_int reason; /* The status of the first cancel, or 0. Also read without the lock. */
    quern_op *op;
    op_cancel_fn *cancel;
    uint64_t generation;
    struct link steps;
    struct alarm alarm;
};

/* With the lock held. */
void guard_cancel_steps(struct guard *guard, int status);

/* Ends the guard's start. Once it returns, no cancel is touching the operation. */
void guard_release(struct guard *guard);

/* In place of op_arm, for a start that cannot be cancelled: its ticket names nothing. */
void guard_forgo(quern_op *op);

/* For slab_visit. */
void guard_cancel_current(void *object);

#endif
