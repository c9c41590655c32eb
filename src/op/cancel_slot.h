/* Cancel slots: how a ticket, a deadline or a parent's cancel reaches one start of an operation.
 *
 * Only starts that need a cancel slot have one. Cancel slots live in a slab, so a late cancel or
 * alarm can always lock one and learn that its start is over, without touching the operation's
 * memory.
 *
 * The cancel slots of an operation's steps are listed in its own, which is freed once its start is
 * over and that list is empty. Locks are taken in this order: a parent's cancel slot, a step's
 * cancel slot, the step's source. */
#ifndef OP_CANCEL_SLOT_H
#define OP_CANCEL_SLOT_H

#include "op/op.h"

struct cancel_slot {
    void *slab_link;
    struct scheduler *scheduler; /* Set at its first use. */

    /* Fixed during a start. */
    uint64_t deadline_ns; /* No later than its parent's. */
    struct cancel_slot *parent;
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
void cancel_slot_cancel_steps(struct cancel_slot *slot, int status);

/* Ends the cancel slot's start. Once it returns, no cancel is touching the operation. */
void cancel_slot_release(struct cancel_slot *slot);

/* In place of op_arm, for a start that cannot be cancelled: its ticket names nothing. */
void cancel_slot_skip(quern_op *op);

/* For slab_visit. */
void cancel_slot_visit(void *object);

#endif
