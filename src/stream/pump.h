/* Pumping a side: making its next request, submitting that, and acting on the outcome.
 *
 * Whoever finds that a side has work claims it (SIDE_OWNED) and schedules it. Only the owner calls
 * the backend for that side, with the handle unlocked; when it is done it gives the side up, and
 * handle_advance_and_unlock claims it again if there is more. */
#ifndef STREAM_PUMP_H
#define STREAM_PUMP_H

#include "stream/handle.h"

/* A worker puts the claimed side in its queue of I/O work. Any other thread pumps it at once, or
 * leaves it to the pool if that would call a transport. */
void pump_schedule(struct side *side);

/* Gives each of up to IO_WORK_BATCH claimed sides one request, all in one submission. */
void pump_sides(struct io *io, void **sides, size_t count, uint32_t slot);

/* The same for one, on any thread. */
void pump_one(void *side);

void pump_on_ready(quern_handle *handle, unsigned event_flags);
void pump_on_finished(const struct request_name *name, const struct outcome *outcome);

#endif
