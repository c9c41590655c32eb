/* Operations that run on the blocking pool.
 *
 * They wait in a list of their own, where they can be cancelled. What goes to the pool is an errand
 * that runs whichever is first when it gets a thread. */
#ifndef IO_BLOCKING_H
#define IO_BLOCKING_H

#include "io/op.h"

/* Runs `work` for a prepared operation on the blocking pool, and completes it with the result. */
void blocking_start(quern_op *op, quern_blocking_fn *work);

#endif
