/* Finding an operation that has outlived the function whose local variable it is, in builds that
 * check for misuse.
 *
 * A fiber lists what it starts with QUERN_START on its own stack, until that is delivered. The list
 * is kept apart from the operations, whose memory cannot be trusted. One of them has been left
 * behind if it lies deeper in the stack than the present call, or has been overwritten. */
#ifndef FIBER_LOCALS_H
#define FIBER_LOCALS_H

#include "op/op.h"

struct local_ops {
    uintptr_t stack_top; /* Every stack grows down. */
    unsigned count;
    struct local_op {
        quern_op *op;
        const char *name;
    } entries[16]; /* Further ones go unchecked. */
};

/* `frame` is FRAME_ADDRESS() in the function that the program has called. */
void local_ops_add(struct local_ops *locals, quern_op *op, const void *frame);
void local_ops_remove(struct local_ops *locals, const quern_op *op);

/* Reports each one that has been left behind, and forgets it. One that is whole completes on
 * `mailbox`. With a NULL `frame`, it looks only for those that have been overwritten. */
void local_ops_check(struct local_ops *locals, const quern_executor *mailbox, const void *frame);

#endif
