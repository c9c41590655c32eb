#include "stream/pump.h"

#include "sched/pooled_task.h"
#include "sched/queues.h"
#include "stream/blocking_request.h"
#include "stream/poll.h"
#include "stream/side.h"
#include "stream/transport.h"

enum {
    SLICES_A_BATCH = REQUEST_MOST_SLICES * 3 / 2,
    DATAGRAMS_A_BATCH = REQUEST_MOST_DATAGRAMS * 2,
    SINK_BYTES = 8192,
    MOST_PUMPS_IN_A_ROW = 8
};

/* An accepted socket becomes a handle before the listener is locked, since that takes a system
 * call. The operation cannot go away while it is active. */
static NEVER_INLINE quern_handle *adopt_accepted(const struct request_name *name,
                                                 struct outcome *outcome) {
    struct endpoint endpoint = {outcome->accepted, NULL, ENDPOINT_STREAM,
                                name->endpoint->traits &
                                    ~(TRAIT_OWNS_NAME | TRAIT_ADOPTED | TRAIT_RECEIVED)};
    quern_handle *opened = NULL;
    const struct op_state *state = name->cookie;
    /* Connections that came before their listener was adopted have not inherited its options. */
    if ((name->endpoint->traits & TRAIT_ADOPTED) &&
        !handle_of(name->endpoint)->extras->was_emptied) {
        struct io *io = io_of(state->home);
        uint64_t on = 0;
        if (io->calls->option(name->endpoint, QUERN_OPTION_NO_DELAY, false, &on) == 0)
            io->calls->option(&endpoint, QUERN_OPTION_NO_DELAY, true, &on);
    }
    outcome->status = handle_create_or_close(state->home, &endpoint, &opened);
    scheduler_count(state->home->scheduler, COUNTER_ACCEPTS, opened != NULL);
    return opened;
}

static NEVER_INLINE quern_handle *adopt_received(const struct op_state *state,
                                                 struct outcome *outcome) {
    struct io *io = io_of(state->home);
    struct endpoint endpoint = {.native = outcome->accepted};
    quern_handle *opened = NULL;
    if (endpoint.native == NO_NATIVE)
        return NULL;
    outcome->status = io->calls->adopt_received(io->backend, &endpoint);
    endpoint.traits |= endpoint.kind == ENDPOINT_LISTENER ? TRAIT_ADOPTED : 0;
    if (outcome->status == 0)
        outcome->status = handle_create_or_close(state->home, &endpoint, &opened);
    return opened;
}

static inline quern_handle *finish_and_lock(const struct request_name *name,
                                            struct outcome *outcome) {
    quern_handle *handle = handle_of(name->endpoint), *opened = NULL;
    if (name->verb == VERB_ACCEPT && outcome->status == 0)
        opened = adopt_accepted(name, outcome);
    else if (name->verb == VERB_ACCEPT && outcome->status == QUERN_EAGAIN)
        handle->extras->was_emptied = true;
    else if (UNLIKELY(name->verb == VERB_RECEIVE_HANDLE) && outcome->status == 0)
        opened = adopt_received(name->cookie, outcome);
    if (outcome->bytes != 0 && !handle_has_transport(handle))
        scheduler_count(&handle_io(handle)->scheduler, verb_counter(name->verb), outcome->bytes);
    handle_lock(handle);
    if (LIKELY(outcome->status != STATUS_PENDING))
        side_finish(handle, name, outcome, opened);
    return handle;
}

static inline void give_up_side(quern_handle *handle, struct side *side) {
    side->flags &= ~(SIDE_OWNED | SIDE_CALLING);
    handle_advance_and_unlock(handle);
}

/* With the lock held, which it releases meanwhile. */
static NEVER_INLINE void cancel_request(struct backend *backend, quern_handle *handle,
                                        struct side *side) {
    side->flags |= SIDE_CANCEL_SENT | SIDE_CALLING;
    if (handle_has_transport(handle)) {
        handle_advance_and_unlock(handle);
        transport_cancel(handle);
        handle_lock(handle);
    } else if (backend->type->cancel) {
        handle_advance_and_unlock(handle);
        backend->type->cancel(backend, &handle->endpoint, (enum direction)side->direction);
        handle_lock(handle);
    }
}

/* Stops once a request might not have all the room that it can use. Returns how many it pumped. */
static size_t pump_batch(struct io *io, void **sides, size_t count, uint32_t slot) {
    struct request requests[IO_WORK_BATCH];
    quern_slice slices[SLICES_A_BATCH];
    struct datagram datagrams[DATAGRAMS_A_BATCH];
    char sink[SINK_BYTES];
    size_t pumped = 0, request_count = 0, slices_used = 0, datagrams_used = 0;

    while (pumped < count && slices_used + REQUEST_MOST_SLICES <= SLICES_A_BATCH &&
           datagrams_used + REQUEST_MOST_DATAGRAMS <= DATAGRAMS_A_BATCH) {
        struct side *side = sides[pumped++];
        quern_handle *handle = handle_of_side(side);
        struct request_room room = {
            slices + slices_used, datagrams + datagrams_used, {sink, sizeof sink}};
        handle_lock(handle);
        if (UNLIKELY(side->flags & SIDE_IN_FLIGHT)) {
            if (side_has_work(handle, side))
                cancel_request(io->backend, handle, side);
        } else if (side_prepare(handle, side, &requests[request_count], &room)) {
            struct request *request = &requests[request_count];
            handle_advance_and_unlock(handle);
            if (LIKELY(!handle_has_transport(handle))) {
                datagrams_used += request->datagram_count;
                slices_used += request->slice_count;
                request_count++;
                continue;
            }
            transport_submit(request);
            finish_and_lock(&request->name, &request->outcome);
        }
        give_up_side(handle, side);
    }

    scheduler_count(&io->scheduler, COUNTER_SOCKET_REQUESTS, request_count);
    if (request_count != 0)
        io->backend->type->submit(io->backend, requests, request_count, slot);

    for (size_t i = 0; i < request_count; i++) {
        if (UNLIKELY(requests[i].outcome.status == STATUS_UNSUPPORTED))
            blocking_request_start(io, &requests[i]);
        quern_handle *handle = finish_and_lock(&requests[i].name, &requests[i].outcome);
        give_up_side(handle, &handle->sides[verb_direction(requests[i].name.verb)]);
    }
    return pumped;
}

void pump_sides(struct io *io, void **sides, size_t count, uint32_t slot) {
    for (size_t pumped = 0; pumped < count;)
        pumped += pump_batch(io, sides + pumped, count - pumped, slot);
}

void pump_one(void *side) {
    pump_sides(handle_io(handle_of_side(side)), &side, 1, NO_SLOT);
}

/* Pumping can schedule more, which is done afterwards, to keep the stack short. Beyond a few it is
 * left to the pool, so that a thread of the program is not held by a busy stream. */
static NEVER_INLINE void pump_without_queue(struct io *io, struct side *side) {
    static THREAD_LOCAL struct side *row[MOST_PUMPS_IN_A_ROW];
    static THREAD_LOCAL size_t length;
    if (length == MOST_PUMPS_IN_A_ROW) {
        if (pooled_task_post(io_shared_lane(io), pump_one, side) < 0)
            pump_one(side);
        return;
    }
    row[length++] = side;
    if (length > 1)
        return;
    for (size_t i = 0; i < length; i++)
        pump_one(row[i]);
    length = 0;
}

void pump_schedule(struct side *side) {
    struct io *io = handle_io(handle_of_side(side));
    struct worker *worker = scheduler_own_worker(&io->scheduler);
    if (LIKELY(worker && queues_add_io_work(worker, side)))
        return;
    if (handle_has_transport(handle_of_side(side)))
        transport_post_pump(handle_of_side(side), (enum direction)side->direction);
    else
        pump_without_queue(io, side);
}

void pump_on_ready(quern_handle *handle, unsigned event_flags) {
    if (!handle_lock_if_live(handle))
        return;
    if (UNLIKELY(handle->endpoint.traits & TRAIT_POLLED)) {
        poll_note_event_and_unlock(handle, event_flags);
        return;
    }
    if (LIKELY(handle->endpoint.kind != ENDPOINT_FILE)) {
        if (event_flags & EVENT_READABLE) {
            handle->sides[DIRECTION_IN].flags |= SIDE_READY;
            struct op_state *first = handle->sides[DIRECTION_IN].queue.first;
            if (first) {
                PREFETCH(op_of(first));
                PREFETCH(&first->flags);
            }
        }
        if (event_flags & EVENT_WRITABLE)
            handle->sides[DIRECTION_OUT].flags |= SIDE_READY;
        if (event_flags & EVENT_IRREGULAR)
            handle->flags |= HANDLE_IRREGULAR;
    }
    if (UNLIKELY(handle_has_transport(handle)))
        transport_note_event(handle);
    quern_handle *upper = transport_upper(handle);
    handle_advance_and_unlock(handle);
    /* A transport may need either direction of the lower stream for either of its own. */
    if (UNLIKELY(upper))
        pump_on_ready(upper, EVENT_READABLE | EVENT_WRITABLE);
}

void pump_on_finished(const struct request_name *name, const struct outcome *outcome) {
    struct outcome copy = *outcome;
    handle_advance_and_unlock(finish_and_lock(name, &copy));
}
