#include "stream/blocking_request.h"

#include "sched/pooled_task.h"
#include "stream/pump.h"

/* A submit must not overlap a cancel of its direction. The request is about to end anyway, so no
 * cancel is sent from here on. Returns false if one may be under way already. */
static bool hold_off_cancels(const struct request_name *name) {
    quern_handle *handle = handle_of(name->endpoint);
    struct side *side = &handle->sides[verb_direction(name->verb)];
    handle_lock(handle);
    bool wanted = side->flags & SIDE_WANTS_CANCEL;
    side->flags |= SIDE_CANCEL_SENT;
    handle_advance_and_unlock(handle);
    return !wanted;
}

/* The backend did not answer QUERN_EAGAIN itself, so it owes no readiness event. This asks it
 * whether the stream is ready: then either an event will follow, or the request is tried again. */
static int wait_for_readiness(struct io *io, const struct request_name *name) {
    if (!hold_off_cancels(name))
        return QUERN_ECANCELED;
    bool in = verb_direction(name->verb) == DIRECTION_IN;
    struct request wait = {
        .name = {name->endpoint, NULL, in ? VERB_WAIT_READABLE : VERB_WAIT_WRITABLE},
        .flags = REQUEST_IMMEDIATE};
    io->backend->type->submit(io->backend, &wait, 1, NO_SLOT);
    return wait.outcome.status == 0 ? QUERN_ECANCELED : wait.outcome.status;
}

static void run_request(void *context) {
    struct blocking_request *blocking = context;
    struct io *io = blocking->io;
    io->calls->perform(io->backend, &blocking->request);
    struct request_name name = blocking->request.name;
    struct outcome outcome = blocking->request.outcome;
    slab_give(&io->blocking_requests, blocking);
    if (outcome.status == QUERN_EAGAIN)
        outcome.status = wait_for_readiness(io, &name);
    if (outcome.status != STATUS_PENDING)
        pump_on_finished(&name, &outcome);
}

void blocking_request_start(struct io *io, struct request *request) {
    struct blocking_request *blocking = slab_take(&io->blocking_requests);
    request->outcome.status = blocking ? STATUS_PENDING : QUERN_ENOMEM;
    if (!blocking)
        return;
    blocking->io = io;
    request_copy(&blocking->request, request, blocking->slices, BLOCKING_REQUEST_SLICES);
    if (pooled_task_post(io->scheduler.blocking, run_request, blocking) < 0) {
        slab_give(&io->blocking_requests, blocking);
        request->outcome.status = QUERN_ENOMEM;
    }
}
