#include "io/pump.h"

#include "io/detour.h"
#include "io/errand.h"
#include "io/side.h"
#include "sched/queues.h"

enum {
    SLICES_A_BATCH = 2 * REQUEST_MOST_SLICES,
    FEWEST_SLICES = 4,
    DATAGRAMS_A_BATCH = REQUEST_MOST_DATAGRAMS + CHORE_BATCH,
    SINK_BYTES = 8192
};

/* An accepted socket becomes a handle before the listener is locked, since that takes a system
 * call. The operation cannot go away while it is active. */
static NEVER_INLINE quern_handle *adopt_accepted(const struct request_name *name,
                                                 struct outcome *outcome) {
    struct endpoint endpoint = {outcome->accepted, NULL, ENDPOINT_STREAM,
                                name->endpoint->traits & ~(TRAIT_OWNS_NAME | TRAIT_ADOPTED)};
    quern_handle *opened = NULL;
    const struct op_state *state = name->cookie;
    /* Connections that came before their listener was adopted have not inherited its options. */
    if ((name->endpoint->traits & TRAIT_ADOPTED) &&
        !handle_of(name->endpoint)->extras->was_emptied) {
        struct io *io = io_of(state->home);
        uint64_t on = 0;
        if (io->calls->option(io->backend, name->endpoint, QUERN_OPTION_NO_DELAY, false, &on) == 0)
            io->calls->option(io->backend, &endpoint, QUERN_OPTION_NO_DELAY, true, &on);
    }
    outcome->status = handle_create_or_close(state->home, &endpoint, &opened);
    scheduler_count(state->home->scheduler, COUNTER_ACCEPTS, opened != NULL);
    return opened;
}

/* Returns with the handle locked. */
static inline quern_handle *finish(const struct request_name *name, struct outcome *outcome) {
    quern_handle *handle = handle_of(name->endpoint), *opened = NULL;
    if (name->verb == VERB_ACCEPT && outcome->status == 0)
        opened = adopt_accepted(name, outcome);
    else if (name->verb == VERB_ACCEPT && outcome->status == QUERN_EAGAIN)
        handle->extras->was_emptied = true;
    if (outcome->bytes != 0)
        scheduler_count(&handle_io(handle)->scheduler, verb_counter(name->verb), outcome->bytes);
    handle_lock(handle);
    if (LIKELY(outcome->status != STATUS_PENDING))
        side_finish(handle, name, outcome, opened);
    return handle;
}

static inline void give_up_side(quern_handle *handle, struct side *side) {
    side->flags &= ~(SIDE_OWNED | SIDE_CALLING);
    handle_unlock(handle);
}

/* With the lock held, which it releases meanwhile. */
static NEVER_INLINE void send_cancel(struct backend *backend, quern_handle *handle,
                                     struct side *side) {
    side->flags |= SIDE_CANCEL_SENT | SIDE_CALLING;
    if (backend->type->cancel) {
        handle_unlock(handle);
        backend->type->cancel(backend, &handle->endpoint, (enum direction)side->direction);
        handle_lock(handle);
    }
}

void pump_sides(struct io *io, void **sides, size_t count, uint32_t slot) {
    struct request requests[CHORE_BATCH];
    quern_slice slices[SLICES_A_BATCH];
    struct datagram datagrams[DATAGRAMS_A_BATCH];
    char sink[SINK_BYTES];
    size_t request_count = 0, slices_used = 0, datagrams_used = 0;

    for (size_t i = 0; i < count; i++) {
        struct side *side = sides[i];
        quern_handle *handle = handle_of_side(side);
        size_t spare = SLICES_A_BATCH - slices_used - (count - i - 1) * FEWEST_SLICES;
        size_t spare_datagrams = DATAGRAMS_A_BATCH - datagrams_used - (count - i - 1);
        struct request_room room = {slices + slices_used,
                                    (unsigned)SMALLER(spare, REQUEST_MOST_SLICES),
                                    datagrams + datagrams_used,
                                    (unsigned)SMALLER(spare_datagrams, REQUEST_MOST_DATAGRAMS),
                                    {sink, sizeof sink}};
        handle_lock(handle);
        if (UNLIKELY(side->flags & SIDE_IN_FLIGHT)) {
            if (side_has_work(handle, side))
                send_cancel(io->backend, handle, side);
        } else if (side_prepare(handle, side, &requests[request_count], &room)) {
            datagrams_used += requests[request_count].datagram_count;
            slices_used += requests[request_count++].slice_count;
            handle_unlock(handle);
            continue;
        }
        give_up_side(handle, side);
    }

    scheduler_count(&io->scheduler, COUNTER_SOCKET_REQUESTS, request_count);
    if (request_count != 0)
        io->backend->type->submit(io->backend, requests, request_count, slot);

    for (size_t i = 0; i < request_count; i++) {
        if (UNLIKELY(requests[i].outcome.status == STATUS_UNSUPPORTED))
            detour_start(io, &requests[i]);
        quern_handle *handle = finish(&requests[i].name, &requests[i].outcome);
        give_up_side(handle, &handle->sides[verb_direction(requests[i].name.verb)]);
    }
}

static void pump_one(void *side) {
    pump_sides(handle_io(handle_of_side(side)), &side, 1, NO_SLOT);
}

/* Pumping can schedule more. Leaving that to the pool keeps the stack short, and keeps a thread of
 * the program from being held by a busy stream. */
static NEVER_INLINE void pump_without_queue(struct io *io, struct side *side) {
    static THREAD_LOCAL bool pumping;
    struct errand *errand = pumping ? errand_create(io, pump_one, side) : NULL;
    if (errand) {
        errand_send(errand, io_open_lane(io));
        return;
    }
    bool was_pumping = pumping;
    pumping = true;
    pump_one(side);
    pumping = was_pumping;
}

void pump_schedule(struct side *side) {
    struct io *io = handle_io(handle_of_side(side));
    struct worker *worker = scheduler_own_worker(&io->scheduler);
    if (UNLIKELY(!worker || !queues_add_chore(worker, side)))
        pump_without_queue(io, side);
}

void pump_on_ready(quern_handle *handle, unsigned event_flags) {
    if (!handle_lock_if_live(handle))
        return;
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
    handle_unlock(handle);
}

void pump_on_finished(const struct request_name *name, const struct outcome *outcome) {
    struct outcome copy = *outcome;
    handle_unlock(finish(name, &copy));
}
