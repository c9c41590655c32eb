/* Operations on files.
 *
 * Each goes to the backend straight from the thread that starts it, and counts as a user of the
 * descriptor until it ends. What the backend does not support waits in the handle's queue, where it
 * can still be cancelled, for an errand on the blocking pool. */
#ifndef IO_FILE_H
#define IO_FILE_H

#include "io/handle.h"

void file_on_finished(struct op_state *state, const struct outcome *outcome);

/* With the handle's lock held. */
void file_cancel(quern_handle *file, struct op_state *state, int status);
void file_cancel_all(quern_handle *file, int status);

#endif
