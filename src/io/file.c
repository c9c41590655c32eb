/* Reading and writing files, and waiting for the blocking pool. */
#include "io/file.h"

#include "io/errand.h"
#include "io/vector.h"

/* No device has smaller blocks, so a direct read that ends inside one has met the end. */
enum {
    SMALLEST_BLOCK = 512
};

static bool changes_file(const struct op_state *state) {
    if (state->kind == OP_CONTROL)
        return state->control.action == ACTION_TRUNCATE ||
               state->control.action == ACTION_PREALLOCATE;
    return state->kind == OP_WRITE || state->kind == OP_APPEND;
}

bool file_admit(quern_op *op, int fault) {
    quern_handle *file = op->handle;
    struct op_state *state = op_state(op);
    if (!handle_admit(op, KIND_BIT(ENDPOINT_FILE)))
        return false;
    if (fault < 0) {
        handle_refuse(file, state, fault);
        return false;
    }
    file->users++;
    if (changes_file(state)) {
        state->epoch = file->file->epoch;
        file->file->changes[state->epoch]++;
    }
    return true;
}

void file_complete(quern_handle *file, struct op_state *state, int status) {
    struct scheduler *scheduler = &handle_io(file)->scheduler;
    scheduler_count(scheduler, COUNTER_FILE_REQUESTS, 1);
    scheduler_count(scheduler, state->kind == OP_READ ? COUNTER_BYTES_READ : COUNTER_BYTES_WRITTEN,
                    op_of(state)->bytes);
    if (changes_file(state))
        file->file->changes[state->epoch]--;
    file->users--;
    handle_complete(file, state, status);
}

/* Returns true if the operation has more to transfer at once. */
static bool take_outcome(struct op_state *state, const struct outcome *outcome) {
    quern_handle *file = op_of(state)->handle;
    int status = outcome->status;
    if (status == STATUS_PENDING)
        return false;
    state->offset += vector_advance(state, outcome->bytes);
    if (status == 0 && !vector_is_done(state)) {
        bool at_end =
            (file->endpoint.traits & TRAIT_DIRECT) && outcome->bytes % SMALLEST_BLOCK != 0;
        if (outcome->bytes != 0 && (state->kind == OP_WRITE || !at_end))
            return true;
        if (state->kind == OP_WRITE)
            status = QUERN_EIO;
    }
    handle_lock(file);
    if (status == STATUS_UNSUPPORTED)
        file_wait_for_thread(file, state);
    else
        file_complete(file, state, status);
    handle_unlock(file);
    return false;
}

static void transfer(struct op_state *state, bool may_block) {
    quern_handle *file = op_of(state)->handle;
    struct io *io = handle_io(file);
    quern_slice slices[REQUEST_MOST_SLICES];
    struct request request;
    do {
        struct gather gather = {slices, 0, REQUEST_MOST_SLICES, 0};
        enum verb verb = state->kind == OP_READ ? VERB_READ : VERB_WRITE;
        request = (struct request){.name = {&file->endpoint, state, verb}, .offset = state->offset};
        vector_gather(state, &gather);
        gather_into_request(&gather, &request);
        if (request.size != 0 && may_block)
            io->calls->perform(io->backend, &request);
        else if (request.size != 0)
            io->backend->type->submit(io->backend, &request, 1, NO_SLOT);
    } while (request.outcome.status != STATUS_PENDING && take_outcome(state, &request.outcome));
}

void file_on_finished(const struct request_name *name, const struct outcome *outcome) {
    if (name->verb == VERB_SYNC || name->verb == VERB_SYNC_DATA)
        file_on_synced(handle_of(name->endpoint), outcome->status);
    else if (take_outcome(name->cookie, outcome))
        transfer(name->cookie, false);
}

/* An errand holds a reference to its file. */
static void run_first(void *context) {
    quern_handle *file = context;
    handle_lock(file);
    struct op_state *state = file->file->waiting.first;
    if (state) {
        op_queue_remove(&file->file->waiting, state);
        file->file->waiting_count--;
    }
    if (state && state->kind == OP_CONTROL) {
        op_queue_append(&file->file->running, state);
        state->place = PLACE_ACTIVE;
    }
    file->file->errands--;
    file->strand.references--;
    handle_unlock(file);
    if (state && state->kind == OP_CONTROL)
        file_run_control(state);
    else if (state)
        transfer(state, true);
}

void file_wait_for_thread(quern_handle *file, struct op_state *state) {
    struct file_state *queues = file->file;
    int status = op_reason(state);
    /* The errands of cancelled operations are still queued, and serve new ones. */
    if (status == 0 && queues->errands <= queues->waiting_count) {
        status = handle_send_errand(file, run_first);
        queues->errands += status == 0;
        file->strand.references += status == 0;
    }
    if (status == 0) {
        op_queue_append(&queues->waiting, state);
        queues->waiting_count++;
    } else {
        file_complete(file, state, status);
    }
}

static struct op_queue *queue_of(struct file_state *queues, const struct op_state *state) {
    if (state->kind == OP_APPEND)
        return &queues->appends;
    if (state->kind == OP_SYNC)
        return state->place == PLACE_PARKED ? &queues->sync_batch : &queues->syncs;
    return state->place == PLACE_PARKED ? &queues->parked : &queues->waiting;
}

void file_cancel(quern_handle *file, struct op_state *state, int status) {
    if (state->place == PLACE_ACTIVE) {
        op_leave_reason(state, status); /* For a lock that would try again. */
        return;
    }
    struct op_queue *queue = queue_of(file->file, state);
    op_queue_remove(queue, state);
    file->file->waiting_count -= queue == &file->file->waiting;
    file_complete(file, state, status);
}

void file_cancel_all(quern_handle *file, int status, bool spare_changes) {
    struct file_state *queues = file->file;
    struct op_queue *all[] = {&queues->waiting, &queues->running,    &queues->parked,
                              &queues->appends, &queues->sync_batch, &queues->syncs};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        for (struct op_state *state = all[i]->first, *next; state; state = next) {
            next = op_queue_next(all[i], state);
            if (!spare_changes || !(changes_file(state) || state->kind == OP_SYNC))
                file_cancel(file, state, status);
        }
    }
}

static int start_transfer(quern_op *op, uint64_t offset) {
    quern_handle *file = op->handle;
    struct op_state *state = op_state(op);
    int fault = offset > INT64_MAX || vector_left(state) > INT64_MAX - offset ? QUERN_EINVAL : 0;
    if (state->kind == OP_WRITE && (file->endpoint.traits & TRAIT_APPEND))
        fault = QUERN_EBADF;
    state->offset = offset;
    if (file_admit(op, fault)) {
        handle_unlock(file);
        transfer(state, false);
    }
    return 0;
}

int quern_file_read(quern_op *op, quern_handle *file, void *data, size_t size, uint64_t offset,
                    quern_op_fn *done) {
    int status = vector_prepare_block(file, op, OP_READ, data, size, done);
    return status < 0 ? status : start_transfer(op, offset);
}

int quern_file_read_vectored(quern_op *op, quern_handle *file, const quern_slice *slices,
                             size_t count, uint64_t offset, quern_op_fn *done) {
    int status = vector_prepare_slices(file, op, OP_READ, slices, count, done);
    return status < 0 ? status : start_transfer(op, offset);
}

int quern_file_write(quern_op *op, quern_handle *file, const void *data, size_t size,
                     uint64_t offset, quern_op_fn *done) {
    int status = vector_prepare_block(file, op, OP_WRITE, data, size, done);
    return status < 0 ? status : start_transfer(op, offset);
}

int quern_file_write_vectored(quern_op *op, quern_handle *file, const quern_slice *slices,
                              size_t count, uint64_t offset, quern_op_fn *done) {
    int status = vector_prepare_slices(file, op, OP_WRITE, slices, count, done);
    return status < 0 ? status : start_transfer(op, offset);
}
