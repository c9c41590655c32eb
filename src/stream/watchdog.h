/* A handle's own alarm: the timeouts of a stream on which no byte moves, and the pause of a
 * listener that has run out of descriptors or of a file whose lock is taken. All need the handle's
 * lock, and its extras. */
#ifndef STREAM_WATCHDOG_H
#define STREAM_WATCHDOG_H

#include "stream/handle.h"

/* Before an operation is queued on `side`. */
void watchdog_note_start(quern_handle *handle, const struct side *side);
void watchdog_note_progress(quern_handle *handle, const struct side *side);
void watchdog_set_timeout(quern_handle *handle, struct stall_timer *timer, uint64_t timeout_ns);
void watchdog_pause(quern_handle *handle);
/* Has the stream that is stacked on it try again soon, though no event comes. */
void watchdog_notify_upper(quern_handle *handle);

#endif
