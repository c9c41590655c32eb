/* Operations that run on the blocking pool.
 *
 * They wait in a queue of their own, where they can be cancelled. What goes to the pool is a pooled
 * task, which runs whichever operation is first when it gets a thread. */
#ifndef OP_BLOCKING_H
#define OP_BLOCKING_H

#include "op/wait_list.h"

struct blocking_queue {
    struct wait_list list;
    size_t most_threads;
    /* Guarded by the list's lock. */
    size_t tasks_waiting; /* Posted to the pool, and not begun. */
    size_t tasks;         /* Those, and the ones that are running. */
};

void blocking_queue_init(struct blocking_queue *queue, struct scheduler *scheduler,
                         size_t most_threads);

/* Runs `work` for a prepared operation on the blocking pool, and completes it with the result. */
void blocking_start(quern_op *op, struct blocking_queue *queue, quern_blocking_fn *work);

/* blocking_start, with a copy of `arguments` and of their paths. Returns 0. */
int blocking_start_with_path(quern_op *op, quern_executor *home, quern_blocking_fn *work,
                             const struct path_arguments *arguments);

static inline const struct path_arguments *blocking_path_arguments(quern_op *op) {
    return op_state(op)->arguments;
}

#endif
