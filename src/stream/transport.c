#include "stream/transport.h"

#include "stream/close.h"
#include "stream/input.h"
#include "stream/pump.h"
#include "stream/side.h"

#include <assert.h>
#include <quern/stream.h>

/* Returns false if another thread is in the transport. An event then follows. */
static bool enter(struct transport *transport) {
    handle_lock(transport->handle);
    bool was_busy = transport->busy;
    transport->busy = true;
    transport->contended |= was_busy;
    spin_unlock(&transport->handle->strand.lock);
    return !was_busy;
}

/* A transport under this one may keep output too. */
static int flush(struct transport *transport) {
    int status = transport->functions->flush ? transport->functions->flush(transport->context) : 0;
    quern_handle *lower = transport->lower;
    if (status != 0 || !lower || !handle_has_transport(lower))
        return status;
    handle_lock(lower);
    status = transport_of(lower)->keeps_output ? QUERN_EAGAIN : 0;
    spin_unlock(&lower->strand.lock);
    return status;
}

/* `flushed` is what the last flush returned. This also ends the pending send, if it can end. */
static void leave(struct transport *transport, int flushed) {
    quern_handle *handle = transport->handle;
    struct side *output = &handle->sides[DIRECTION_OUT];
    handle_lock(handle);
    struct request_name name = transport->pending_send;
    struct outcome outcome = {.status = flushed == QUERN_EAGAIN ? 0 : flushed,
                              .bytes = flushed < 0 ? 0 : transport->pending_bytes};
    bool ends = name.endpoint && (flushed != QUERN_EAGAIN || (output->flags & SIDE_CANCEL_SENT));
    if (ends && flushed == QUERN_EAGAIN) {
        /* What the transport has taken cannot be taken back, so it counts as sent, unless a close
         * is about to drop it. */
        bool dropped = handle_close_ends_waits(handle);
        outcome = (struct outcome){.status = dropped ? QUERN_EAGAIN : 0,
                                   .bytes = dropped ? 0 : transport->pending_bytes};
    }
    if (ends)
        transport->pending_send.endpoint = NULL;
    else if (flushed < 0 && flushed != QUERN_EAGAIN)
        side_break(output, flushed);
    bool has_emptied = transport->keeps_output && flushed != QUERN_EAGAIN;
    bool notifies = transport->contended || has_emptied;
    transport->keeps_output = flushed == QUERN_EAGAIN;
    transport->busy = transport->contended = false;
    spin_unlock(&handle->strand.lock);
    if (ends)
        pump_on_finished(&name, &outcome);
    if (notifies)
        quern_stream_notify(handle);
}

/* Waiting for input is receiving one byte, which is kept for the next receive. */
static int receive(struct transport *transport, struct request *request) {
    size_t *bytes = &request->outcome.bytes;
    if (request->name.verb == VERB_PEEK) {
        size_t count = 0;
        int status = transport->has_peeked_byte
                         ? 0
                         : transport->functions->receive(transport->context,
                                                         &transport->peeked_byte, 1, &count);
        transport->has_peeked_byte |= status == 0 && count != 0;
        return status;
    }
    char *data = request->slices->data;
    if (LIKELY(!transport->has_peeked_byte))
        return transport->functions->receive(transport->context, data, request->size, bytes);
    transport->has_peeked_byte = false;
    *data = transport->peeked_byte;
    int status = request->size == 1 ? QUERN_EAGAIN
                                    : transport->functions->receive(transport->context, data + 1,
                                                                    request->size - 1, bytes);
    *bytes = status == 0 ? *bytes + 1 : 1;
    /* The byte hides an end or an error from this receive, and no event will tell the next. */
    if (status != QUERN_EAGAIN && *bytes == 1) {
        struct side *sides = transport->handle->sides;
        handle_lock(transport->handle);
        side_break(&sides[DIRECTION_IN], status);
        if (status < 0)
            side_break(&sides[DIRECTION_OUT], status);
        spin_unlock(&transport->handle->strand.lock);
    }
    return 0;
}

static int send_bytes(struct transport *transport, struct request *request) {
    const quern_slice *slices = request->slices;
    size_t count = request->slice_count;
    quern_slice chunk;
    int status = transport->keeps_output ? flush(transport) : 0;
    if (status == 0 && request->name.verb == VERB_SEND_FILE) {
        status = transport_file_bytes(transport, request, &chunk);
        slices = &chunk;
        count = 1;
    }
    if (status == 0)
        status =
            transport->functions->send(transport->context, slices, count, &request->outcome.bytes);
    if (UNLIKELY(transport->chunk) && status == 0 && request->outcome.bytes == request->size)
        transport_free_chunk(transport);
    assert(status != 0 || (request->outcome.bytes != 0 && request->outcome.bytes <= request->size));
    return status;
}

static int shut_down(struct transport *transport) {
    const quern_transport *functions = transport->functions;
    int status = 0;
    if (!transport->is_shut_down && functions->shutdown)
        status = functions->shutdown(transport->context);
    transport->is_shut_down = status == 0;
    if (status == 0)
        status = flush(transport);
    if (status != 0 || !transport->lower)
        return status == 0 && !functions->shutdown ? QUERN_ENOTSUP : status;
    status = stream_try_shutdown(transport->lower);
    /* The transport's own end has gone out. A peer that has closed may have answered it with a
     * reset already, which a socket's shutdown would not have waited to hear. */
    bool is_harmless = status == QUERN_ENOTSUP || status == QUERN_ECONNRESET;
    return is_harmless && functions->shutdown ? 0 : status;
}

void transport_submit(struct request *request) {
    struct transport *transport = request->name.endpoint->data;
    struct outcome *outcome = &request->outcome;
    enum verb verb = request->name.verb;
    /* The first request of a send may end before it reads, and the next is marked as repeated. */
    if (UNLIKELY(verb == VERB_SEND_FILE) && !(request->flags & REQUEST_REPEATED))
        transport_free_chunk(transport);
    /* A `try` call waits its turn, since QUERN_EAGAIN would say that the stream is not ready. */
    bool waits = (request->flags & REQUEST_IMMEDIATE) && !current_simulator;
    for (unsigned tries = 0; !enter(transport); tries++) {
        if (!waits) {
            outcome->status = QUERN_EAGAIN;
            return;
        }
        spin_pause(tries);
    }
    outcome->status = verb == VERB_SHUTDOWN                  ? shut_down(transport)
                      : verb_direction(verb) == DIRECTION_IN ? receive(transport, request)
                                                             : send_bytes(transport, request);
    if (outcome->status != 0)
        outcome->bytes = 0;
    int flushed = flush(transport);
    if (flushed != 0 && outcome->bytes != 0 && verb_direction(verb) == DIRECTION_OUT &&
        !(request->flags & REQUEST_IMMEDIATE)) {
        transport->pending_send = request->name;
        transport->pending_bytes = outcome->bytes;
        handle_lock(transport->handle);
        side_narrow_send(transport->handle, outcome->bytes);
        handle_advance_and_unlock(transport->handle);
        *outcome = (struct outcome){.status = STATUS_PENDING};
    }
    leave(transport, flushed);
}

void transport_cancel(quern_handle *handle) {
    struct transport *transport = transport_of(handle);
    if (enter(transport))
        leave(transport, flush(transport));
}

static void run_flush(quern_task *task) {
    struct transport *transport = QUERN_CONTAINER_OF(task, struct transport, flush_or_close);
    quern_handle *handle = transport->handle;
    handle_lock(handle);
    transport->flush_is_posted = false;
    spin_unlock(&handle->strand.lock);
    transport_cancel(handle);
    handle_end_use(handle);
}

/* An event that comes during a call may be for output that the call is about to keep. */
void transport_note_event(quern_handle *handle) {
    struct transport *transport = transport_of(handle);
    transport->contended |= transport->busy;
    if (transport->keeps_output && !transport->busy && !transport->flush_is_posted) {
        transport->flush_is_posted = true;
        transport->flush_or_close.run = run_flush;
        handle->users++;
        executor_post(io_shared_lane(handle_io(handle)), &transport->flush_or_close, POST_EVENT);
    }
}

void quern_stream_notify(quern_handle *stream) {
    if (stream && !handle_is_forked(stream))
        pump_on_ready(stream, EVENT_READABLE | EVENT_WRITABLE);
}

static void pump_input(quern_task *task) {
    pump_one(&QUERN_CONTAINER_OF(task, struct transport, pumps[DIRECTION_IN])
                  ->handle->sides[DIRECTION_IN]);
}

static void pump_output(quern_task *task) {
    pump_one(&QUERN_CONTAINER_OF(task, struct transport, pumps[DIRECTION_OUT])
                  ->handle->sides[DIRECTION_OUT]);
}

void transport_post_pump(quern_handle *handle, enum direction direction) {
    quern_task *task = &transport_of(handle)->pumps[direction];
    task->run = direction == DIRECTION_IN ? pump_input : pump_output;
    executor_post(io_shared_lane(handle_io(handle)), task, POST_EVENT);
}

static void free_transport(struct transport *transport) {
    transport_free_chunk(transport);
    memory_release(handle_io(transport->handle)->scheduler.allocator, transport);
}

static void finish_close(struct transport *transport, int status) {
    quern_handle *handle = transport->handle;
    free_transport(transport);
    close_finish(handle, status);
}

static void on_lower_closed(quern_op *op) {
    finish_close(QUERN_CONTAINER_OF(op, struct transport, lower_close), op->status);
}

static void on_lower_lingered(quern_op *op) {
    finish_close(QUERN_CONTAINER_OF(op, struct transport, lower_close), 0);
}

static void set_upper(quern_handle *lower, quern_handle *upper) {
    handle_lock(lower);
    lower->extras->upper = upper;
    spin_unlock(&lower->strand.lock);
}

static void run_close(quern_task *task) {
    struct transport *transport = QUERN_CONTAINER_OF(task, struct transport, flush_or_close);
    handle_lock(transport->handle);
    bool abortive = transport->handle->flags & HANDLE_RESET;
    spin_unlock(&transport->handle->strand.lock);
    const quern_transport *functions = transport->functions;
    uint64_t linger_ns =
        functions->linger_ns && !abortive ? functions->linger_ns(transport->context) : 0;
    if (functions->close)
        functions->close(transport->context, abortive);
    transport->has_called_close = true;
    if (!transport->lower) {
        finish_close(transport, 0);
        return;
    }
    set_upper(transport->lower, NULL);
    quern_op_set_executor(&transport->lower_close, io_shared_lane(handle_io(transport->handle)));
    if (linger_ns != 0)
        quern_close_gracefully(&transport->lower_close, transport->lower, linger_ns,
                               on_lower_lingered);
    else
        (abortive ? quern_close_abortively : quern_close)(&transport->lower_close, transport->lower,
                                                          on_lower_closed);
}

void transport_start_close(quern_handle *handle) {
    struct transport *transport = transport_of(handle);
    assert(!transport->busy && !transport->flush_is_posted && !transport->pending_send.endpoint);
    transport->flush_or_close.run = run_close;
    executor_post(io_shared_lane(handle_io(handle)), &transport->flush_or_close, POST_EVENT);
}

void transport_abandon(quern_handle *handle) {
    struct transport *transport = transport_of(handle);
    if (transport->functions->close && !transport->has_called_close)
        transport->functions->close(transport->context, true);
    free_transport(transport);
}

/* With the lock held. */
static int why_not_lower(quern_handle *lower) {
    if (lower->state != HANDLE_OPEN)
        return QUERN_ECLOSED;
    if (lower->endpoint.kind != ENDPOINT_STREAM || (lower->endpoint.traits & TRAIT_BLOCKING))
        return QUERN_ENOTSUP;
    if (transport_upper(lower) || lower->sides[DIRECTION_IN].queue.first ||
        lower->sides[DIRECTION_OUT].queue.first || input_is_buffered(lower))
        return QUERN_EBUSY;
    return handle_extras(lower) ? 0 : QUERN_ENOMEM;
}

/* A pending request can complete while the thread that submitted it is still in the backend. Until
 * it leaves, a `try` call would be refused, and no event would follow. */
static int wait_until_stackable(quern_handle *lower) {
    for (unsigned tries = 0;; spin_pause(tries++)) {
        handle_lock(lower);
        int status = why_not_lower(lower);
        unsigned flags = lower->sides[DIRECTION_IN].flags | lower->sides[DIRECTION_OUT].flags;
        handle_advance_and_unlock(lower);
        if (status < 0 || !(flags & SIDE_CALLING) || current_simulator)
            return status;
    }
}

int quern_stream_create(quern_executor *executor, const quern_transport *transport, void *context,
                        quern_handle *lower, quern_handle **stream) {
    int status = io_check(executor, transport && transport->receive && transport->send && stream);
    if (status < 0)
        return status;
    if (!memory_is_zero(transport->reserved, sizeof transport->reserved) ||
        (lower && handle_io(lower) != io_of(executor)))
        return QUERN_EINVAL;
    status = lower ? wait_until_stackable(lower) : 0;
    const quern_allocator *allocator = executor->scheduler->allocator;
    struct transport *created = status < 0 ? NULL : memory_zeroed(allocator, sizeof *created);
    if (!created)
        return status < 0 ? status : QUERN_ENOMEM;
    created->functions = transport;
    created->context = context;
    created->lower = lower;
    struct endpoint endpoint = {lower ? lower->endpoint.native : NO_NATIVE, created,
                                ENDPOINT_STREAM, TRAIT_TRANSPORT};
    status = handle_create(executor, &endpoint, &created->handle);
    if (status < 0) {
        memory_release(allocator, created);
        return status;
    }
    *stream = created->handle;
    if (lower)
        set_upper(lower, *stream);
    return 0;
}

void *quern_stream_context(quern_handle *stream, const quern_transport *transport) {
    if (handle_begin_use(stream) < 0)
        return NULL;
    bool matches = handle_has_transport(stream) && transport_of(stream)->functions == transport;
    void *context = matches ? transport_of(stream)->context : NULL;
    handle_end_use(stream);
    return context;
}
