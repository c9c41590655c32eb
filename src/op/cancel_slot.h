/* Cancel slots: how a ticket, a deadline or a parent's cancel reaches one start of an operation.
 *
 * Only starts that need a slot have one. Slots live in a slab, so a late cancel or alarm can always
 * lock one and learn that its start is over, without touching the operation's memory.
 *
 * Slots form a tree. The children of an operation's slot are those of its steps, and it is freed
 * once its start is over and they have gone. A scope is a slot without an operation, whose children
 * are its members. Locks are taken in this order: a parent, its child, the child's source.
 * The source of a join is its fiber's scope. */
#ifndef OP_CANCEL_SLOT_H
#define OP_CANCEL_SLOT_H

#include "op/op.h"

#include <quern/scope.h>

struct cancel_slot {
    void *slab_link;
    _Atomic(struct scheduler *) scheduler; /* NULL until its first use, and after a trim. */

    /* Fixed during a start. */
    uint64_t deadline_ns; /* No later than its parent's, unless it is shielded. */
    struct cancel_slot *parent;
    struct shard *shard; /* That has the alarm, or NULL. */
    struct link sibling; /* Guarded by the parent's lock. */
    bool is_scope;
    bool is_shielded; /* From its parent's cancel and deadline. */
    uint8_t kind;     /* Its operation's, at the start. */

    /* Guarded by the lock. */
    struct spin lock;
    bool cancel_is_posted : 1; /* For an operation of the program's own. */
    bool completed : 1;        /* That operation, a join, or a scope. */
    atomic_int reason; /* The status of the first cancel, or 0. Also read without the lock. */
    quern_op *op;
    op_cancel_fn *cancel;
    const char *name;     /* The program's, or NULL. */
    quern_handle *handle; /* That its operation was started on, or NULL. */
    uint64_t started_ns;  /* Roughly, for dumps. */
    uint64_t generation;
    struct link children;
    struct alarm alarm;
};

/* Readies `slot` and lists it in `parent`, which may be NULL. Both are locked on return. The caller
 * fills in the rest, and calls cancel_slot_end_setup. The scope of a fiber that has ended takes no
 * members: `slot` then has no parent. */
void cancel_slot_begin_setup(struct cancel_slot *slot, struct scheduler *scheduler,
                             struct cancel_slot *parent, bool is_shielded, uint64_t deadline_ns);
/* Cancels it if `refusal` is an error. Otherwise sets its alarm, if it needs one of its own. */
void cancel_slot_end_setup(struct cancel_slot *slot, quern_executor *executor, int refusal);

void cancel_slot_cancel(struct cancel_slot *slot, int status);

/* With the lock held. */
void cancel_slot_cancel_locked(struct cancel_slot *slot, int status);
void cancel_slot_cancel_children(struct cancel_slot *root, int status);

/* The cancel function of a join, whose `op_state::data` is its fiber's scope. The join's slot must
 * be marked as completed before that scope is freed. */
void cancel_slot_cancel_join(quern_op *op, int status);

/* Ends the start whose `op_state::slot` this is. Once it returns, no cancel is touching the
 * operation. If `has_callback` and the operation is in a scope, returns that scope with a hold, to
 * be released after the callback. */
quern_scope *cancel_slot_release(struct cancel_slot *slot, bool has_callback);

/* With the lock of a fiber's scope held, once its function has returned. */
void cancel_slot_drop_spare(quern_scope *scope);

/* In place of op_arm, for a start that cannot be cancelled: its ticket names nothing. If it is in
 * a scope, `op_state::slot` becomes that scope, which it holds. */
void cancel_slot_skip(quern_op *op);

#endif
