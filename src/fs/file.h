/* Operations on open files.
 *
 * A read or write goes to the backend straight from the thread that starts it. What the backend
 * does not support waits in the file's queue, where it can still be cancelled, for a pooled task on
 * the blocking pool. Appends and syncs have queues of their own (file_order.c). Every operation
 * counts as a user of the descriptor from its start to its end. */
#ifndef FS_FILE_H
#define FS_FILE_H

#include "stream/file.h"

/* Guarded by the handle's lock. */
struct file_state {
    struct op_queue waiting; /* For the blocking pool. */
    uint32_t waiting_count;
    uint32_t tasks_waiting;  /* Sent for those, and not begun. */
    struct op_queue running; /* Controls that are on it. */
    struct op_queue parked;  /* Locks, until their next try. */
    /* Buffered writes take the file's lock in the kernel anyway, so one thread does them all. */
    struct op_queue writes;
    bool writing;

    struct op_queue appends;
    bool appending; /* A pooled task is running them. */
    int append_error;

    /* Operations that change the file are counted by epoch. A batch of syncs ends the current
     * epoch, and goes to the OS when that has no changes left. */
    struct op_queue syncs;
    struct op_queue sync_batch;
    bool batch_sent;
    uint8_t epoch;
    uint32_t changes[2];
    int sync_error;
};

/* handle_admit for a file; `fault` is an error in the arguments, or 0. */
bool file_admit(quern_op *op, int fault);

/* Does an operation of file_control.c, on the blocking pool. */
void file_run_control(struct op_state *state);

/* The rest need the handle's lock. */

/* Ends an admitted operation that is in no queue. */
void file_complete(quern_handle *file, struct op_state *state, int status);

void file_wait_for_thread(quern_handle *file, struct op_state *state);

/* Queues the operation for the one pooled task that serves `queue`. That task is a user of the
 * descriptor. */
void file_join_queue(quern_handle *file, struct op_state *state, struct op_queue *queue,
                     bool *is_served, void (*serve)(void *file));

#endif
