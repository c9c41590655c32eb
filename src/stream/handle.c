#include "stream/handle.h"

#include "base/sharding.h"
#include "sched/parking.h"
#include "sched/pooled_task.h"
#include "stream/close.h"
#include "stream/file.h"
#include "stream/pump.h"
#include "stream/side.h"
#include "stream/transport.h"

static void dispose(quern_executor *executor) {
    quern_handle *handle = QUERN_CONTAINER_OF(strand_of(executor), quern_handle, strand);
    struct io *io = handle_io(handle);
    if (handle->extras)
        slab_give(&io->extras, handle->extras);
    if (handle->endpoint.kind == ENDPOINT_FILE)
        slab_give(&io->files, handle->file);
    slab_give(&io->handles, handle);
}

int handle_create(quern_executor *executor, const struct endpoint *endpoint,
                  quern_handle **handle) {
    static const struct executor_type type = {.post = strand_post,
                                              .retain = strand_retain,
                                              .release = strand_release,
                                              .dispose = dispose};
    struct io *io = io_of(executor);
    bool is_file = endpoint->kind == ENDPOINT_FILE;
    struct file_state *file = is_file ? slab_take(&io->files) : NULL;
    quern_handle *created = file || !is_file ? slab_take(&io->handles) : NULL;
    if (!created) {
        if (file)
            slab_give(&io->files, file);
        return QUERN_ENOMEM;
    }
    quern_executor_retain(executor);

    handle_lock(created);
    strand_init(&created->strand, &type, executor,
                sharding_place((uint32_t)endpoint->native, io->scheduler.shard_count));
    memset(&created->state, 0, sizeof *created - offsetof(quern_handle, state));
    created->has_own_strand = !is_file && !executor_is_strand(executor);
    created->endpoint = *endpoint;
    created->opened_at = handle_time();
    if (file)
        created->file = memset(file, 0, file_state_size);
    created->sides[DIRECTION_OUT].direction = DIRECTION_OUT;
    created->sides[DIRECTION_IN].flags = is_file ? 0 : SIDE_READY;
    created->sides[DIRECTION_OUT].flags = is_file ? 0 : SIDE_READY;
    /* Open before it is attached, so that no event is missed. */
    created->state = HANDLE_OPEN;
    spin_unlock(&created->strand.lock);

    int status = handle_has_transport(created)
                     ? 0
                     : io->backend->type->attach(io->backend, &created->endpoint);
    if (status < 0) {
        handle_lock(created);
        created->state = HANDLE_CLOSED;
        created->strand.references--;
        strand_unlock(&created->strand);
        return status;
    }
    *handle = created;
    return 0;
}

int handle_create_or_close(quern_executor *executor, const struct endpoint *endpoint,
                           quern_handle **handle) {
    struct io *io = io_of(executor);
    int status = handle_create(executor, endpoint, handle);
    if (status < 0)
        io->calls->close(io->backend, endpoint, false);
    return status;
}

struct extras *handle_extras(quern_handle *handle) {
    if (!handle->extras) {
        struct extras *extras = slab_take(&handle_io(handle)->extras);
        if (!extras)
            return NULL;
        extras->alarm_ns = extras->resume_ns = QUERN_FOREVER;
        extras->progress.timeout_ns = extras->sending.timeout_ns = extras->send_limit = 0;
        extras->upper = NULL;
        extras->input = NULL;
        extras->spill = NULL;
        extras->refused_segment_size = 0;
        extras->was_emptied = extras->coalesces = false;
        /* Pairs with the load in a late alarm, which goes on to lock the handle. */
        STORE_RELEASE(&extras->handle, handle);
        handle->extras = extras;
    }
    return handle->extras;
}

int handle_run_blocking(quern_handle *handle, void (*run)(void *handle)) {
    struct pooled_task *task = pooled_task_create(&handle_io(handle)->scheduler, run, handle);
    if (task)
        task_list_append(&handle->outbox, &task->task);
    return task ? 0 : QUERN_ENOMEM;
}

/* One thread at a time posts, which keeps the order. Unlocks meanwhile. */
static void empty_outbox(quern_handle *handle) {
    struct task_list batch = task_list_take(&handle->outbox);
    handle->flags |= HANDLE_POSTING;
    handle->strand.references++;
    spin_unlock(&handle->strand.lock);

    struct wake_batch wake_ups;
    parking_begin_batch(&wake_ups);
    for (quern_task *task; (task = task_list_pop(&batch));)
        executor_post(task->run == op_deliver ? op_state(op_of_task(task))->executor
                                              : handle_io(handle)->scheduler.blocking,
                      task, POST_EVENT);
    parking_end_batch(&handle_io(handle)->scheduler, &wake_ups);

    handle_lock(handle);
    handle->strand.references--;
    handle->flags &= ~HANDLE_POSTING;
}

/* Posts the outbox and advances a close, until neither has anything left to do. */
static NEVER_INLINE void settle(quern_handle *handle) {
    for (;;) {
        if (!task_list_is_empty(&handle->outbox) && !(handle->flags & HANDLE_POSTING))
            empty_outbox(handle);
        else if (handle->endpoint.kind == ENDPOINT_FILE && file_advance_syncs(handle))
            continue;
        else if (handle->state == HANDLE_OPEN || !close_advance(handle))
            return;
    }
}

static inline bool claim(quern_handle *handle, struct side *side) {
    if ((side->flags & SIDE_OWNED) || !side_has_work(handle, side))
        return false;
    side->flags |= SIDE_OWNED;
    return true;
}

void handle_advance_and_unlock(quern_handle *handle) {
    if (UNLIKELY(handle->state != HANDLE_OPEN || !task_list_is_empty(&handle->outbox)))
        settle(handle);
    bool activate = handle->flags & HANDLE_ACTIVATE;
    handle->flags &= ~HANDLE_ACTIVATE;
    bool input = claim(handle, &handle->sides[DIRECTION_IN]);
    bool output = claim(handle, &handle->sides[DIRECTION_OUT]);
    if (QUERN_CHECKS)
        handle_check_invariants(handle);
    strand_unlock(&handle->strand);

    /* Each of these keeps the handle alive until it has been acted on. */
    if (activate)
        executor_post(handle->strand.target, &handle->strand.task, POST_EVENT);
    if (output)
        pump_schedule(&handle->sides[DIRECTION_OUT]);
    if (input)
        pump_schedule(&handle->sides[DIRECTION_IN]);
}

void handle_cancel_op(quern_op *op, int status) {
    quern_handle *handle = op->handle;
    struct op_state *state = op_state(op);
    handle_lock(handle);
    if (state->closes)
        close_end_grace(handle, status);
    else if (state->place == PLACE_NOWHERE)
        op_leave_reason(state, status);
    else if (handle->endpoint.kind == ENDPOINT_FILE)
        file_cancel(handle, state, status);
    else
        side_cancel(handle, state, status);
    handle_advance_and_unlock(handle);
}

static NEVER_INLINE int refusal(quern_handle *handle, struct op_state *state, unsigned kinds) {
    enum phase phase = scheduler_phase(&handle_io(handle)->scheduler);
    if (handle->state != HANDLE_OPEN)
        return QUERN_ECLOSED;
    if (!(KIND_BIT(handle->endpoint.kind) & kinds))
        return QUERN_ENOTSUP;
    if (phase == PHASE_CANCELLING || (phase == PHASE_DRAINING && state->kind == OP_ACCEPT))
        return QUERN_ECANCELED;
    return op_reason(state);
}

bool handle_admit(quern_op *op, unsigned kinds) {
    quern_handle *handle = op->handle;
    struct op_state *state = op_state(op);
    int status = op_arm(op, handle_cancel_op);
    handle_lock(handle);
    assert(handle->strand.references != 0 && "the handle was used after its close had completed");
    bool open = handle->state == HANDLE_OPEN;
    if (UNLIKELY(!open || state->executor != &handle->strand.executor))
        handle_count(handle, state);
    if (UNLIKELY(!open || !(KIND_BIT(handle->endpoint.kind) & kinds) ||
                 state->reason != REASON_NONE ||
                 scheduler_phase(&handle_io(handle)->scheduler) != PHASE_RUNNING))
        status = status < 0 ? status : refusal(handle, state, kinds);
    if (LIKELY(status == 0))
        return true;
    handle_refuse(handle, state, status);
    return false;
}

void handle_refuse(quern_handle *handle, struct op_state *state, int status) {
    if (state->kind == OP_CONNECT)
        close_after_failed_connect(handle, state, status);
    else
        handle_complete(handle, state, status);
    handle_advance_and_unlock(handle);
}

void handle_report_failure(quern_handle *handle) {
    handle_lock(handle);
    assert(handle->unreported_failures != 0);
    handle->unreported_failures--;
    spin_unlock(&handle->strand.lock);
}

void handle_uncount(quern_handle *handle) {
    handle_lock(handle);
    assert(handle->counted != 0);
    handle->counted--;
    handle->strand.references--;
    handle_advance_and_unlock(handle);
}

void handle_cancel_all(quern_handle *handle, int status) {
    if (handle->endpoint.kind == ENDPOINT_FILE) {
        file_cancel_all(handle, status, false);
        return;
    }
    close_end_grace(handle, status);
    side_cancel_all(handle, &handle->sides[DIRECTION_IN], status);
    side_cancel_all(handle, &handle->sides[DIRECTION_OUT], status);
}

int handle_begin_use(quern_handle *handle) {
    if (!handle)
        return QUERN_EINVAL;
    if (handle_is_forked(handle))
        return QUERN_EFORKED;
    handle_lock(handle);
    bool open = handle->state == HANDLE_OPEN;
    handle->users += open;
    handle_advance_and_unlock(handle);
    return open ? 0 : QUERN_ECLOSED;
}

void handle_end_use(quern_handle *handle) {
    handle_lock(handle);
    assert(handle->users != 0);
    handle->users--;
    handle_advance_and_unlock(handle);
}

void quern_cancel_all(quern_handle *handle) {
    if (handle && !handle_is_forked(handle) && handle_lock_if_live(handle)) {
        handle_cancel_all(handle, QUERN_ECANCELED);
        handle_advance_and_unlock(handle);
    }
}

quern_handle *quern_handle_retain(quern_handle *handle) {
    if (handle)
        quern_executor_retain(&handle->strand.executor);
    return handle;
}

void quern_handle_release(quern_handle *handle) {
    if (handle)
        quern_executor_release(&handle->strand.executor);
}

quern_executor *quern_handle_executor(quern_handle *handle) {
    return handle_executor(handle);
}

void quern_handle_set_context(quern_handle *handle, void *context) {
    handle->context = context;
}

void *quern_handle_context(const quern_handle *handle) {
    return handle->context;
}

int quern_handle_native(quern_handle *handle, quern_native *native) {
    int status = native ? handle_begin_use(handle) : QUERN_EINVAL;
    if (status == 0) {
        *native = handle->endpoint.native;
        status = *native == NO_NATIVE ? QUERN_ENOTSUP : 0;
        handle_end_use(handle);
    }
    return status;
}
