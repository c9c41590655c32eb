#include "stream/close.h"

#include "base/clock.h"
#include "stream/buffer.h"
#include "stream/file.h"
#include "stream/input.h"
#include "stream/side.h"
#include "stream/spill.h"
#include "stream/transport.h"

#include <assert.h>

enum close_mode {
    CLOSE_PLAIN,
    CLOSE_GRACEFUL,
    CLOSE_ABORTIVE
};

static int release_descriptor(quern_handle *handle, bool reset) {
    struct io *io = handle_io(handle);
    io->backend->type->detach(io->backend, &handle->endpoint);
    if (handle->endpoint.kind == ENDPOINT_FOREIGN)
        return 0;
    return io->calls->close(io->backend, &handle->endpoint, reset);
}

/* The handle is detaching, and unlocked; this returns with it closed, and locked. */
static void mark_closed(quern_handle *handle, int status) {
    handle_lock(handle);
    assert(handle->state == HANDLE_DETACHING);
    handle->state = HANDLE_CLOSED;
    if (!handle->close_op)
        handle->strand.references--;
    else if (handle->close_op->status == 0)
        handle->close_op->status = status;
}

void close_finish(quern_handle *handle, int status) {
    mark_closed(handle, status);
    handle_advance_and_unlock(handle);
}

static void detach_slowly(void *handle) {
    close_finish(handle, release_descriptor(handle, false));
}

static bool side_is_quiet(const struct side *side) {
    return !side->queue.first && !(side->flags & (SIDE_OWNED | SIDE_IN_FLIGHT));
}

/* The sends of those bytes have succeeded, so neither end may take the stream for whole. */
static void report_dropped_copies(quern_handle *handle) {
    if (handle->close_op && handle->close_op->status == 0 && !(handle->flags & HANDLE_RESET))
        handle->close_op->status = handle->sides[DIRECTION_OUT].error;
    if (!(handle->endpoint.traits & TRAIT_PIPE))
        handle->flags |= HANDLE_RESET;
}

/* No thread is left to finish a close, and handle_abandon comes to every handle, or has done so.
 * A transport that it closes may still ask for one. */
static bool is_left_to_shutdown(quern_handle *handle) {
    return scheduler_phase(&handle_io(handle)->scheduler) == PHASE_STOPPED;
}

static bool try_to_detach(quern_handle *handle) {
    if ((handle->flags & HANDLE_GRACEFUL) || handle->users != 0 || is_left_to_shutdown(handle) ||
        !side_is_quiet(&handle->sides[DIRECTION_IN]) ||
        !side_is_quiet(&handle->sides[DIRECTION_OUT]))
        return false;
    if (UNLIKELY(handle->has_dropped_copies))
        report_dropped_copies(handle);
    bool reset = handle->flags & HANDLE_RESET;
    handle->state = HANDLE_DETACHING;
    buffer_stop_waiting(handle);
    input_free(handle);
    spill_free(handle);
    if (handle->extras)
        wheel_remove(&handle_shard(handle)->wheel, &handle->extras->alarm);

    /* Closing a file can block. Without memory for a pooled task, it blocks here. */
    bool may_block =
        handle->endpoint.kind == ENDPOINT_FILE || (handle->endpoint.traits & TRAIT_BLOCKING);
    if (handle_has_transport(handle)) {
        transport_start_close(handle);
    } else if (!may_block || handle_run_blocking(handle, detach_slowly) < 0) {
        spin_unlock(&handle->strand.lock);
        mark_closed(handle, release_descriptor(handle, reset));
    }
    return true;
}

static quern_op *take_close_op(quern_handle *handle) {
    quern_op *op = handle->close_op;
    handle->close_op = NULL;
    op_state(op)->task.run = op_deliver;
    return op;
}

/* Runs on the handle's own strand, behind every callback that was not counted. Those may have
 * started operations, which are counted; the last of them sends the close here again. */
static void finish_on_strand(quern_task *task) {
    quern_op *op = op_of_task(task);
    quern_handle *handle = op->handle;
    bool deliver_here = false;
    handle_lock(handle);
    handle->flags &= ~HANDLE_CLOSE_QUEUED;
    if (handle->counted == 0) {
        struct op_state *state = op_state(take_close_op(handle));
        deliver_here = state->executor == &handle->strand.executor;
        if (!deliver_here)
            handle_complete(handle, state, op->status);
    }
    handle_advance_and_unlock(handle);
    if (deliver_here)
        scheduler_run(handle->strand.executor.scheduler, task);
}

static bool try_to_complete(quern_handle *handle) {
    quern_op *op = handle->close_op;
    if (!op || handle->counted != 0 || (handle->flags & HANDLE_CLOSE_QUEUED))
        return false;
    if (handle->strand.scheduled) {
        handle->flags |= HANDLE_CLOSE_QUEUED;
        op_state(op)->task.run = finish_on_strand;
        handle_append_to_strand(handle, &op_state(op)->task);
    } else {
        handle_complete(handle, op_state(take_close_op(handle)), op->status);
    }
    return true;
}

bool close_advance(quern_handle *handle) {
    if (handle->state == HANDLE_CLOSING)
        return try_to_detach(handle);
    return handle->state == HANDLE_CLOSED && try_to_complete(handle);
}

void close_end_grace(quern_handle *handle, int status) {
    if (!(handle->flags & HANDLE_GRACEFUL))
        return;
    handle->flags &= ~HANDLE_GRACEFUL;
    handle->close_op->status = status;
    side_cancel_all(handle, &handle->sides[DIRECTION_IN], QUERN_ECANCELED);
    side_cancel_all(handle, &handle->sides[DIRECTION_OUT], QUERN_ECANCELED);
}

static void begin_closing(quern_handle *handle, quern_op *op) {
    assert(handle->state == HANDLE_OPEN);
    handle->state = HANDLE_CLOSING;
    handle->close_op = op;
    if (op)
        op_state(op)->closes = true;
}

void close_after_failed_connect(quern_handle *handle, struct op_state *state, int status) {
    if (state->counted) {
        state->counted = false;
        handle->counted--;
        handle->strand.references--;
    }
    op_of(state)->status = status;
    begin_closing(handle, op_of(state));
}

static void cancel_for_close(quern_handle *handle, enum close_mode mode) {
    struct side *output = &handle->sides[DIRECTION_OUT];
    if (handle->endpoint.kind == ENDPOINT_FILE) {
        file_cancel_all(handle, QUERN_ECANCELED, mode != CLOSE_ABORTIVE);
        return;
    }
    side_cancel_all(handle, &handle->sides[DIRECTION_IN], QUERN_ECANCELED);
    if (mode == CLOSE_ABORTIVE)
        side_cancel_all(handle, output, QUERN_ECANCELED);
    else if (handle_close_ends_waits(handle))
        side_stop_waiting(handle, output);
}

static int start_close(quern_op *op, quern_handle *handle, enum close_mode mode,
                       uint64_t deadline_ns, quern_op_fn *done) {
    int status = handle_prepare(handle, op, OP_CLOSE, done);
    if (status < 0)
        return status;
    struct op_state *state = op_state(op);
    status = deadline_ns == QUERN_FOREVER ? op_arm(op, handle_cancel_op)
                                          : op_arm_cancellable(op, handle_cancel_op, deadline_ns);

    handle_lock(handle);
    if (handle->state != HANDLE_OPEN || transport_upper(handle)) {
        handle_count(handle, state);
        handle_refuse(handle, state, transport_upper(handle) ? QUERN_EBUSY : QUERN_ECLOSED);
        return 0;
    }
    bool is_stream = handle->endpoint.kind == ENDPOINT_STREAM;
    bool is_pipe = handle->endpoint.traits & TRAIT_PIPE;
    if (handle->flags & HANDLE_RESET)
        mode = CLOSE_ABORTIVE;
    if (mode == CLOSE_GRACEFUL && !is_stream)
        mode = CLOSE_PLAIN;
    if (is_pipe)
        handle->sides[DIRECTION_IN].flags |= SIDE_ENDED; /* There is nothing to drain for. */
    if (mode == CLOSE_GRACEFUL) {
        bool cancelling = scheduler_is_cancelling(&handle_io(handle)->scheduler);
        op->status = status < 0 ? status : cancelling ? QUERN_ECANCELED : op_reason(state);
        if (op->status < 0)
            mode = CLOSE_PLAIN;
    }
    handle->flags |= mode == CLOSE_GRACEFUL ? HANDLE_GRACEFUL : 0;
    handle->flags |= mode == CLOSE_ABORTIVE && is_stream && !is_pipe ? HANDLE_RESET : 0;
    begin_closing(handle, op);
    cancel_for_close(handle, mode);
    close_check_grace(handle);
    handle_advance_and_unlock(handle);
    return 0;
}

void close_check_grace(quern_handle *handle) {
    const struct side *input = &handle->sides[DIRECTION_IN];
    const struct side *output = &handle->sides[DIRECTION_OUT];
    if ((input->flags & output->flags & SIDE_ENDED) && !output->queue.first)
        close_end_grace(handle, 0);
}

int quern_close(quern_op *op, quern_handle *handle, quern_op_fn *done) {
    return start_close(op, handle, CLOSE_PLAIN, QUERN_FOREVER, done);
}

int quern_close_gracefully(quern_op *op, quern_handle *handle, uint64_t timeout_ns,
                           quern_op_fn *done) {
    return start_close(op, handle, CLOSE_GRACEFUL, clock_after(timeout_ns), done);
}

int quern_close_abortively(quern_op *op, quern_handle *handle, quern_op_fn *done) {
    return start_close(op, handle, CLOSE_ABORTIVE, QUERN_FOREVER, done);
}

void quern_discard(quern_handle *handle) {
    if (handle_is_forked(handle) || is_left_to_shutdown(handle))
        return;
    handle_lock(handle);
    assert(handle->state == HANDLE_OPEN && !transport_upper(handle));
    begin_closing(handle, NULL);
    cancel_for_close(handle, CLOSE_PLAIN);
    handle_advance_and_unlock(handle);
}

void handle_abandon(void *object, void *context) {
    (void)context;
    quern_handle *handle = object;
    handle_lock(handle);
    if (handle->state == HANDLE_FREE || handle->state == HANDLE_CLOSED) {
        spin_unlock(&handle->strand.lock);
        return;
    }
    /* Only the end of a simulation finds one detaching: what would finish that has not run. */
    if (handle->state != HANDLE_DETACHING) {
        input_free(handle);
        spill_free(handle);
    }
    handle->state = HANDLE_CLOSED;
    bool reset = handle->flags & HANDLE_RESET;
    spin_unlock(&handle->strand.lock);
    if (handle_has_transport(handle))
        transport_abandon(handle);
    else
        release_descriptor(handle, reset);
}
