/* Reading and writing files, and waiting for the blocking pool. */
#include "fs/file.h"

#include "stream/vector.h"

enum {
    WRITES_A_BATCH = 12,
    BATCH_BYTES = 64 * 1024
};

const size_t file_state_size = sizeof(struct file_state);

const struct op_queue *file_queue(const quern_handle *file, size_t index) {
    const struct file_state *state = file->file;
    const struct op_queue *queues[] = {&state->waiting, &state->running, &state->parked,
                                       &state->writes,  &state->appends, &state->sync_batch,
                                       &state->syncs};
    return index < COUNT_OF(queues) ? queues[index] : NULL;
}

void file_check_invariants(const quern_handle *file) {
    const struct file_state *queues = file->file;
    (void)queues;
    assert((queues->waiting_count != 0) == (queues->waiting.first != NULL));
    assert(queues->tasks_waiting >= queues->waiting_count);
    assert(queues->writing || !queues->writes.first);
    assert(queues->appending || !queues->appends.first);
    assert(!queues->batch_sent || queues->sync_batch.first);
    assert(file->users >= queues->changes[0] + queues->changes[1] + queues->writing +
                              queues->appending + queues->batch_sent);
}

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
    file->pending_since[0] = handle_time();
    if (changes_file(state)) {
        state->epoch = file->file->epoch;
        file->file->changes[state->epoch]++;
    }
    return true;
}

static void count_request(quern_handle *file, struct op_state *state) {
    struct scheduler *scheduler = &handle_io(file)->scheduler;
    scheduler_count(scheduler, COUNTER_FILE_REQUESTS, 1);
    scheduler_count(scheduler, state->kind == OP_READ ? COUNTER_BYTES_READ : COUNTER_BYTES_WRITTEN,
                    op_of(state)->bytes);
}

void file_complete(quern_handle *file, struct op_state *state, int status) {
    count_request(file, state);
    if (changes_file(state))
        file->file->changes[state->epoch]--;
    file->users--;
    handle_complete(file, state, status);
}

/* Takes in what has moved. Returns true if there is more to transfer at once. */
static bool take_outcome(struct op_state *state, struct outcome *outcome) {
    state->offset += vector_advance(state, outcome->bytes);
    if (outcome->status != 0 || vector_is_done(state))
        return false;
    if (state->kind == OP_WRITE) {
        outcome->status = outcome->bytes == 0 ? QUERN_EIO : 0;
        return outcome->bytes != 0;
    }
    bool direct = op_of(state)->handle->endpoint.traits & TRAIT_DIRECT;
    return outcome->bytes != 0 && !(direct && outcome->bytes % SMALLEST_BLOCK != 0);
}

/* Returns the status that it stopped with. After STATUS_PENDING the operation is another's. */
static int transfer(struct op_state *state, bool may_block) {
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
    return request.outcome.status;
}

static void conclude(struct op_state *state, int status) {
    if (status == STATUS_PENDING)
        return;
    quern_handle *file = op_of(state)->handle;
    if (status != STATUS_UNSUPPORTED && state->kind == OP_READ) {
        /* Reads have no order, so this need not wait its turn in the handle's outbox. */
        count_request(file, state);
        op_post(op_of(state), status);
        handle_end_use(file);
        return;
    }
    handle_lock(file);
    if (status == STATUS_UNSUPPORTED)
        file_wait_for_thread(file, state);
    else
        file_complete(file, state, status);
    handle_advance_and_unlock(file);
}

void file_on_finished(struct op_state *state, const struct outcome *outcome) {
    struct outcome taken = *outcome;
    conclude(state, take_outcome(state, &taken) ? transfer(state, false) : taken.status);
}

/* The pooled task is a user of the descriptor. It takes a few small writes at a time, so that it
 * seldom meets their starters at the lock, and one wake-up serves all their completions. */
static void run_writes(void *context) {
    quern_handle *file = context;
    struct op_queue *writes = &file->file->writes;
    handle_lock(file);
    while (writes->first) {
        struct op_state *batch[WRITES_A_BATCH];
        int statuses[WRITES_A_BATCH];
        size_t count = 0;
        for (size_t size = 0; writes->first && count < WRITES_A_BATCH && size < BATCH_BYTES;
             count++) {
            batch[count] = writes->first;
            size += batch[count]->flags & OP_VECTORED ? BATCH_BYTES : batch[count]->size;
            op_queue_remove(writes, batch[count]);
        }
        handle_advance_and_unlock(file);
        for (size_t i = 0; i < count; i++)
            statuses[i] = transfer(batch[i], true);
        handle_lock(file);
        for (size_t i = 0; i < count; i++)
            if (statuses[i] != STATUS_PENDING)
                file_complete(file, batch[i], statuses[i]);
    }
    file->file->writing = false;
    file->users--;
    handle_advance_and_unlock(file);
}

void file_join_queue(quern_handle *file, struct op_state *state, struct op_queue *queue,
                     bool *is_served, void (*serve)(void *file)) {
    int status = op_reason(state);
    if (status == 0 && !*is_served) {
        status = handle_run_blocking(file, serve);
        *is_served = status == 0;
        file->users += status == 0;
    }
    if (status == 0)
        op_queue_append(queue, state);
    else
        file_complete(file, state, status);
}

static bool is_buffered_write(const quern_handle *file, const struct op_state *state) {
    return state->kind == OP_WRITE && !(file->endpoint.traits & TRAIT_DIRECT);
}

/* A pooled task holds a reference to its file. */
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
    file->file->tasks_waiting--;
    file->strand.references--;
    handle_advance_and_unlock(file);
    if (state && state->kind == OP_CONTROL)
        file_run_control(state);
    else if (state)
        conclude(state, transfer(state, true));
}

void file_wait_for_thread(quern_handle *file, struct op_state *state) {
    struct file_state *queues = file->file;
    if (is_buffered_write(file, state)) {
        file_join_queue(file, state, &queues->writes, &queues->writing, run_writes);
        return;
    }
    int status = op_reason(state);
    /* The pooled tasks of cancelled operations are still queued, and serve new ones. */
    if (status == 0 && queues->tasks_waiting <= queues->waiting_count) {
        status = handle_run_blocking(file, run_first);
        queues->tasks_waiting += status == 0;
        file->strand.references += status == 0;
    }
    if (status == 0) {
        op_queue_append(&queues->waiting, state);
        queues->waiting_count++;
    } else {
        file_complete(file, state, status);
    }
}

static struct op_queue *queue_of(quern_handle *file, const struct op_state *state) {
    struct file_state *queues = file->file;
    if (is_buffered_write(file, state))
        return &queues->writes;
    if (state->kind == OP_APPEND)
        return &queues->appends;
    if (state->kind == OP_SYNC)
        return state->place == PLACE_PARKED ? &queues->sync_batch : &queues->syncs;
    return state->place == PLACE_PARKED ? &queues->parked : &queues->waiting;
}

static void cancel_one(quern_handle *file, struct op_state *state, int status) {
    if (state->place == PLACE_ACTIVE) {
        op_leave_reason(state, status); /* For a lock that would try again. */
        return;
    }
    struct op_queue *queue = queue_of(file, state);
    op_queue_remove(queue, state);
    file->file->waiting_count -= queue == &file->file->waiting;
    file_complete(file, state, status);
}

/* The appends behind a cancelled one go with it, so that the file has no gap. */
void file_cancel(quern_handle *file, struct op_state *state, int status) {
    struct op_queue *appends = &file->file->appends;
    bool leaves_gap = state->kind == OP_APPEND && state->place != PLACE_ACTIVE;
    struct op_state *later = leaves_gap ? op_queue_next(appends, state) : NULL;
    cancel_one(file, state, status);
    for (struct op_state *next; later; later = next) {
        next = op_queue_next(appends, later);
        cancel_one(file, later, QUERN_ECANCELED);
    }
}

void file_cancel_all(quern_handle *file, int status, bool spare_changes) {
    const struct op_queue *queue;
    for (size_t i = 0; (queue = file_queue(file, i)); i++) {
        for (struct op_state *state = queue->first, *next; state; state = next) {
            next = op_queue_next(queue, state);
            if (!spare_changes || !(changes_file(state) || state->kind == OP_SYNC))
                cancel_one(file, state, status);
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
    if (!file_admit(op, fault))
        return 0;
    /* The backend has refused the earlier writes, so this one joins them on the pool. */
    bool follows = is_buffered_write(file, state) && file->file->writing;
    if (follows)
        file_wait_for_thread(file, state);
    handle_advance_and_unlock(file);
    if (!follows)
        conclude(state, transfer(state, false));
    return 0;
}

int quern_file_read(quern_op *op, quern_handle *file, void *data, size_t size, uint64_t offset,
                    quern_op_fn *done) {
    int status = vector_prepare_block(file, op, OP_READ, data, size, done);
    return status < 0 ? status : start_transfer(op, offset);
}

void file_read_in_use(quern_op *op, quern_handle *file, void *data, size_t size, uint64_t offset,
                      quern_op_fn *done) {
    vector_prepare_block(file, op, OP_READ, data, size, done);
    op_state(op)->offset = offset;
    handle_lock(file);
    handle_count(file, op_state(op));
    file->users++;
    handle_advance_and_unlock(file);
    conclude(op_state(op), transfer(op_state(op), false));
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
