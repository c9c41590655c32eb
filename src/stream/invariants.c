/* What holds for a handle whenever its lock is released. Builds with assertions check it. */
#include "stream/file.h"
#include "stream/handle.h"

#include <assert.h>

void handle_check_invariants(const quern_handle *handle) {
    assert(handle->state != HANDLE_FREE);
    assert(handle->strand.references >= handle->counted + (handle->buffers != 0));
    assert(handle->state != HANDLE_OPEN || !handle->close_op);
    assert(!(handle->flags & HANDLE_GRACEFUL) ||
           (handle->state == HANDLE_CLOSING && handle->close_op));
    assert(!(handle->flags & HANDLE_CLOSE_QUEUED) ||
           (handle->state == HANDLE_CLOSED && handle->close_op));
    assert(handle->state < HANDLE_DETACHING || handle->users == 0);

    for (const struct side *side = handle->sides; side < handle->sides + 2; side++) {
        assert(side->error <= 0);
        assert((side->flags & SIDE_IN_FLIGHT) ||
               !(side->flags & (SIDE_WANTS_CANCEL | SIDE_CANCEL_SENT)));
        assert((side->flags & SIDE_IN_FLIGHT) || !side->queue.first ||
               side->queue.first->place == PLACE_QUEUED);
        assert(handle->state < HANDLE_DETACHING ||
               (!side->queue.first && !(side->flags & (SIDE_OWNED | SIDE_IN_FLIGHT))));
    }
    if (handle->endpoint.kind == ENDPOINT_FILE)
        file_check_invariants(handle);
    else
        assert(handle->sides[DIRECTION_OUT].queue.first || handle->queued_bytes == 0);
}
