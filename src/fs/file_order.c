/* What must happen to a file in order: appends, and syncs.
 *
 * No completion interface reports where an append landed, so appends run on the blocking pool, one
 * request at a time, each with all that have queued up. Syncs run there too, since every OS
 * needs a thread for them. */
#include "fs/file.h"

#include "stream/vector.h"

enum {
    MOST_APPENDS_A_REQUEST = 1024
};

static void complete_all(quern_handle *file, struct op_queue *queue, int status) {
    for (struct op_state *state; (state = queue->first);) {
        op_queue_remove(queue, state);
        file_complete(file, state, status);
    }
}

/* Another handle's append could land between two requests, so a record that does not fit behind
 * others waits for the next one. */
static void gather_appends(struct op_queue *appends, struct gather *gather) {
    struct op_state *state = appends->first;
    for (int i = 0; i < MOST_APPENDS_A_REQUEST && state; i++) {
        size_t size_before = gather->size;
        bool fits = vector_gather(state, gather);
        if (!fits && size_before != 0) {
            gather_cut(gather, size_before);
            return;
        }
        state->place = PLACE_ACTIVE;
        state = fits ? op_queue_next(appends, state) : NULL;
    }
}

static void finish_appends(quern_handle *file, const struct request *request) {
    struct op_queue *appends = &file->file->appends;
    size_t left = request->outcome.bytes;
    int status = request->outcome.status;
    if (status == 0 && left == 0 && request->size != 0)
        status = QUERN_EIO;
    struct op_state *state;
    while ((state = appends->first) && state->place == PLACE_ACTIVE && (status == 0 || left != 0)) {
        if (op_of(state)->bytes == 0)
            op_of(state)->offset = request->offset + (request->outcome.bytes - left);
        left -= vector_advance(state, left);
        if (!vector_is_done(state))
            break;
        op_queue_remove(appends, state);
        file_complete(file, state, 0);
    }
    if (status < 0) {
        if (state && op_of(state)->bytes != 0)
            file->file->append_error = status;
        complete_all(file, appends, status);
    }
}

/* The pooled task is a user of the descriptor. */
static void run_appends(void *context) {
    quern_handle *file = context;
    struct io *io = handle_io(file);
    quern_slice slices[REQUEST_MOST_SLICES];
    handle_lock(file);
    while (file->file->appends.first) {
        struct request request = {.name = {&file->endpoint, NULL, VERB_APPEND}};
        struct gather gather = {slices, 0, REQUEST_MOST_SLICES, 0};
        gather_appends(&file->file->appends, &gather);
        gather_into_request(&gather, &request);
        handle_advance_and_unlock(file);
        io->calls->perform(io->backend, &request);
        handle_lock(file);
        finish_appends(file, &request);
    }
    file->file->appending = false;
    file->users--;
    handle_advance_and_unlock(file);
}

static int start_append(quern_op *op) {
    quern_handle *file = op->handle;
    op->offset = 0;
    if (!file_admit(op, 0))
        return 0;
    struct file_state *queues = file->file;
    if (queues->append_error < 0)
        file_complete(file, op_state(op), queues->append_error);
    else if (file->unreported_failures != 0)
        file_complete(file, op_state(op), QUERN_ECANCELED);
    else
        file_join_queue(file, op_state(op), &queues->appends, &queues->appending, run_appends);
    handle_advance_and_unlock(file);
    return 0;
}

int quern_file_append(quern_op *op, quern_handle *file, const void *data, size_t size,
                      quern_op_fn *done) {
    int status = vector_prepare_block(file, op, OP_APPEND, data, size, done);
    return status < 0 ? status : start_append(op);
}

int quern_file_append_vectored(quern_op *op, quern_handle *file, const quern_slice *slices,
                               size_t count, quern_op_fn *done) {
    int status = vector_prepare_slices(file, op, OP_APPEND, slices, count, done);
    return status < 0 ? status : start_append(op);
}

/* The batch is active, so nothing changes it while its request is out. */
static struct request batch_request(quern_handle *file) {
    const struct op_queue *batch = &file->file->sync_batch;
    enum verb verb = VERB_SYNC_DATA;
    for (struct op_state *state = batch->first; state; state = op_queue_next(batch, state))
        if (state->count == QUERN_SYNC_ALL)
            verb = VERB_SYNC;
    return (struct request){.name = {&file->endpoint, NULL, verb}};
}

/* The pooled task is a user of the descriptor. */
static void run_batch(void *context) {
    quern_handle *file = context;
    struct file_state *queues = file->file;
    struct request request = batch_request(file);
    handle_io(file)->calls->perform(handle_io(file)->backend, &request);

    handle_lock(file);
    queues->sync_error = request.outcome.status;
    complete_all(file, &queues->sync_batch, request.outcome.status);
    queues->batch_sent = false;
    file_advance_syncs(file);
    file->users--;
    handle_advance_and_unlock(file);
}

static void place_batch(struct op_queue *batch, enum op_place place) {
    for (struct op_state *state = batch->first; state; state = op_queue_next(batch, state))
        state->place = place;
}

bool file_advance_syncs(quern_handle *file) {
    struct file_state *queues = file->file;
    if (queues->batch_sent)
        return false;
    /* A batch that was cancelled can leave changes in the epoch that is about to be used again. */
    if (!queues->sync_batch.first && queues->syncs.first &&
        queues->changes[queues->epoch ^ 1] == 0) {
        queues->sync_batch = queues->syncs;
        queues->syncs.first = NULL;
        queues->epoch ^= 1;
        place_batch(&queues->sync_batch, PLACE_PARKED);
    }
    if (!queues->sync_batch.first || queues->changes[queues->epoch ^ 1] != 0)
        return false;

    place_batch(&queues->sync_batch, PLACE_ACTIVE);
    int status = queues->sync_error < 0 ? queues->sync_error : handle_run_blocking(file, run_batch);
    queues->batch_sent = status == 0;
    file->users += status == 0;
    if (status < 0)
        complete_all(file, &queues->sync_batch, status);
    return true;
}

int quern_file_sync(quern_op *op, quern_handle *file, quern_sync what, quern_op_fn *done) {
    int status = handle_prepare(file, op, OP_SYNC, done);
    if (status < 0)
        return status;
    op_state(op)->count = what;
    if (file_admit(op, (unsigned)what > QUERN_SYNC_DATA ? QUERN_EINVAL : 0)) {
        op_queue_append(&file->file->syncs, op_state(op));
        file_advance_syncs(file);
        handle_advance_and_unlock(file);
    }
    return 0;
}
