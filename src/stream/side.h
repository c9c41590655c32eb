/* One direction of a socket: its queue of operations, and how they become requests and outcomes
 * become completions. Order, short sends and cancelling are decided here, for every backend.
 *
 * A side has at most one request in the backend. It covers the operations at the head of the queue,
 * which are marked active. SIDE_READY is cleared before each request and set again by an event or
 * by an outcome that suggests more, so an event that comes meanwhile is never lost.
 *
 * Everything here needs the handle's lock. */
#ifndef STREAM_SIDE_H
#define STREAM_SIDE_H

#include "stream/handle.h"

static inline bool side_has_work(const quern_handle *handle, const struct side *side) {
    unsigned flags = side->flags;
    if (flags & SIDE_IN_FLIGHT)
        return (flags & (SIDE_WANTS_CANCEL | SIDE_CANCEL_SENT)) == SIDE_WANTS_CANCEL;
    bool ready = (flags & (SIDE_READY | SIDE_PAUSED)) == SIDE_READY;
    if (side->queue.first)
        return ready;
    if (LIKELY(!(handle->flags & HANDLE_GRACEFUL)) || (flags & SIDE_ENDED))
        return false;
    return ready || side->direction == DIRECTION_OUT;
}

/* The first error stands. Being ready lets the operations that are queued meet it. */
static inline void side_break(struct side *side, int error) {
    if (side->error == 0)
        side->error = (int16_t)error;
    side->flags |= SIDE_READY;
}

static inline void side_succeed(quern_handle *handle, struct side *side, struct op_state *state) {
    op_queue_remove(&side->queue, state);
    handle_complete(handle, state, 0);
}

/* A stream's failed send takes the sends behind it along, so that the peer sees no gap. Returns the
 * first operation that is left behind `state`, or NULL. */
struct op_state *side_fail(quern_handle *handle, struct side *side, struct op_state *state,
                           int status);

/* The pending send will move only its first `bytes`, so the sends beyond those only wait. */
void side_narrow_send(quern_handle *handle, size_t bytes);

/* The OS takes no more for now: refuses the queued sends that are beyond the handle's limit. */
void side_enforce_send_limit(quern_handle *handle);

/* The request is over: operations that it covered and did not complete wait again, unless a cancel
 * reached them meanwhile. So do those that side_cancel_all marked behind them. */
void side_deactivate(quern_handle *handle, struct side *side);

/* Room that a request may use until it has been submitted. */
struct request_room {
    quern_slice *slices;        /* REQUEST_MOST_SLICES */
    struct datagram *datagrams; /* REQUEST_MOST_DATAGRAMS */
    quern_slice sink;           /* For bytes that nobody wants. */
};

/* Admits a prepared operation to a handle of one of these kinds, and queues it. Unlike the rest it
 * takes the lock itself. Returns 0. */
int side_enqueue(quern_op *op, unsigned kinds);

/* The same if `fault` is 0. Otherwise an admitted operation completes with that error. */
int side_enqueue_or_refuse(quern_op *op, unsigned kinds, int fault);

/* The second half of side_enqueue, for a send that handle_admit has admitted. It unlocks. */
void side_enqueue_admitted(quern_op *op);

void side_append(quern_handle *handle, struct side *side, struct op_state *state);

/* Makes the next request, completing what needs none. Returns false if there is none. */
bool side_prepare(quern_handle *handle, struct side *side, struct request *request,
                  const struct request_room *room);

/* Ends the request in flight. `opened` is the handle that it accepted or received. */
void side_finish(quern_handle *handle, const struct request_name *name,
                 const struct outcome *outcome, quern_handle *opened);

/* The part of side_prepare for datagrams. The first operation's pooled buffer is already lent.
 * Returns false if it has completed that operation instead. */
bool datagram_prepare(quern_handle *handle, struct side *side, struct request *request,
                      const struct request_room *room);

/* That of side_finish. Completes what the outcome covers, and returns the status of the next. */
int datagram_finish(quern_handle *handle, struct side *side, const struct outcome *outcome);

/* The `try` form of quern_shutdown. It takes the lock itself. */
int stream_try_shutdown(quern_handle *stream);

/* Ends a request of quern_try_send or quern_try_receive, and returns its status. */
int side_finish_try(quern_handle *handle, struct side *side, const struct outcome *outcome);

void side_cancel(quern_handle *handle, struct op_state *state, int status);
void side_cancel_all(quern_handle *handle, struct side *side, int status);

/* For a plain close: cancels the queue as soon as it would have to wait. */
void side_stop_waiting(quern_handle *handle, struct side *side);

#endif
