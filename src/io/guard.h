/* Guards: how a ticket or a deadline reaches one start of an operation.
 *
 * Only starts that need a guard have one. Guards live in a slab, so a late cancel or alarm can
 * always lock one and learn that its start is over, without touching the operation's memory. A
 * guard's lock is taken before its operation's source's. */
#ifndef IO_GUARD_H
#define IO_GUARD_H

#include "io/io.h"

struct guard {
    void *slab_link;
    struct io *io; /* Set at its first use. */
    /* Guarded by the lock. */
    struct spin lock;
    bool spent; /* `cancel` has been called. */
    quern_op *op;
    op_cancel_fn *cancel;
    uint64_t generation;
    uint64_t deadline_ns;
    struct shard *shard; /* That has the alarm, or NULL. */
    struct alarm alarm;
};

/* Ends the guard's start. Once it returns, no cancel is touching the operation. */
void guard_release(struct guard *guard);

/* In place of op_arm, for a start that cannot be cancelled: its ticket names nothing. */
void guard_forgo(quern_op *op);

/* For slab_visit. */
void guard_cancel_current(void *object);

#endif
