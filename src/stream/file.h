/* What a handle needs if it is a file. src/fs implements it. */
#ifndef STREAM_FILE_H
#define STREAM_FILE_H

#include "stream/handle.h"

extern const size_t file_state_size;

/* quern_file_read for a caller that is a user of the descriptor, so it also works during a close.
 */
void file_read_in_use(quern_op *op, quern_handle *file, void *data, size_t size, uint64_t offset,
                      quern_op_fn *done);

/* A request that the backend kept pending has ended. */
void file_on_finished(struct op_state *state, const struct outcome *outcome);

/* The rest need the handle's lock. */

/* One of the queues in which its operations wait, or NULL past the last. */
const struct op_queue *file_queue(const quern_handle *file, size_t index);

void file_retry_locks(quern_handle *file);

/* Sends the next batch of syncs if it is due, and returns whether it did. */
bool file_advance_syncs(quern_handle *file);

void file_cancel(quern_handle *file, struct op_state *state, int status);
void file_cancel_all(quern_handle *file, int status, bool spare_changes);

/* With the lock held. Part of handle_check_invariants. */
void file_check_invariants(const quern_handle *file);

#endif
