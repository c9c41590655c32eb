/* The polls of quern/poll.h. */
#ifndef STREAM_POLL_H
#define STREAM_POLL_H

#include "stream/handle.h"

/* Passes an event on to the poll that has this live handle. */
void poll_note_event_and_unlock(quern_handle *handle, unsigned event_flags);

#endif
