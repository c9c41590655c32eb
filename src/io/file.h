/* Operations on open files.
 *
 * A read or write goes to the backend straight from the thread that starts it. What the backend
 * does not support waits in the file's queue, where it can still be cancelled, for an errand on the
 * blocking pool. Appends and syncs have queues of their own (file_order.c). Every operation counts
 * as a user of the descriptor from its start to its end. */
#ifndef IO_FILE_H
#define IO_FILE_H

#include "io/handle.h"

#include <uv.h>

/* Guarded by the handle's lock. */
struct file_state {
    struct op_queue waiting; /* For the blocking pool. */
    uint32_t waiting_count;
    uint32_t errands;        /* Sent for those, and not begun. */
    struct op_queue running; /* Controls that are on it. */
    struct op_queue parked;  /* Locks, until their next try. */

    struct op_queue appends;
    bool appending; /* An errand is at them. */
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

void file_on_finished(const struct request_name *name, const struct outcome *outcome);

/* From file_order.c and file_control.c, for file.c. */
void file_on_synced(quern_handle *file, int status);
void file_run_control(struct op_state *state);

void file_info_from_uv(const uv_stat_t *stat, quern_file_info *info);

/* The rest need the handle's lock. */

/* Ends an admitted operation that is in no queue. */
void file_complete(quern_handle *file, struct op_state *state, int status);

void file_wait_for_thread(quern_handle *file, struct op_state *state);
void file_retry_locks(quern_handle *file);

/* Sends the next batch of syncs if it is due, and returns whether it did. Unlocks meanwhile. */
bool file_advance_syncs(quern_handle *file);

void file_cancel(quern_handle *file, struct op_state *state, int status);
void file_cancel_all(quern_handle *file, int status, bool spare_changes);

#endif
