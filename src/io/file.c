#include "io/file.h"

#include "io/blocking.h"
#include "io/errand.h"
#include "io/vector.h"

#include <quern/file.h>

static void finish(struct op_state *state, int status) {
    quern_handle *file = op_of(state)->handle;
    struct scheduler *scheduler = &handle_io(file)->scheduler;
    scheduler_count(scheduler, COUNTER_FILE_REQUESTS, 1);
    scheduler_count(scheduler, state->kind == OP_READ ? COUNTER_BYTES_READ : COUNTER_BYTES_WRITTEN,
                    op_of(state)->bytes);
    handle_lock(file);
    file->users--;
    handle_complete(file, state, status);
    handle_unlock(file);
}

/* Returns true if the operation has more to transfer, and otherwise completes it. */
static bool take_outcome(struct op_state *state, const struct outcome *outcome) {
    int status = outcome->status;
    state->offset += vector_advance(state, outcome->bytes);
    if (status == 0 && !vector_is_done(state)) {
        if (outcome->bytes != 0)
            return true;
        if (state->kind == OP_WRITE)
            status = QUERN_EIO;
    }
    finish(state, status);
    return false;
}

static void wait_for_thread(struct op_state *state);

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
        if (request.size == 0)
            continue;
        if (may_block)
            io->calls->perform(io->backend, &request);
        else
            io->backend->type->submit(io->backend, &request, 1, NO_SLOT);
        if (request.outcome.status == STATUS_UNSUPPORTED)
            wait_for_thread(state);
    } while (request.outcome.status <= 0 && take_outcome(state, &request.outcome));
}

void file_on_finished(struct op_state *state, const struct outcome *outcome) {
    if (outcome->status == STATUS_UNSUPPORTED)
        wait_for_thread(state);
    else if (take_outcome(state, outcome))
        transfer(state, false);
}

static void dequeue(quern_handle *file, struct op_state *state) {
    op_queue_remove(&file->sides[DIRECTION_IN].queue, state);
    file->sides[DIRECTION_IN].waiting--;
}

/* An errand holds a reference to its file. */
static void run_first(void *context) {
    quern_handle *file = context;
    handle_lock(file);
    struct op_state *state = file->sides[DIRECTION_IN].queue.first;
    if (state) {
        dequeue(file, state);
        file->users++;
    }
    file->sides[DIRECTION_OUT].errands--;
    file->strand.references--;
    handle_unlock(file);
    if (state)
        transfer(state, true);
}

static void wait_for_thread(struct op_state *state) {
    quern_handle *file = op_of(state)->handle;
    struct io *io = handle_io(file);
    struct side *input = &file->sides[DIRECTION_IN], *output = &file->sides[DIRECTION_OUT];
    struct errand *errand = NULL;

    handle_lock(file);
    file->users--;
    int status = op_reason(state);
    /* The errands of cancelled operations are still queued, and serve new ones. */
    if (status == 0 && output->errands <= input->waiting) {
        errand = errand_create(io, run_first, file);
        status = errand ? 0 : QUERN_ENOMEM;
        output->errands += errand != NULL;
        file->strand.references += errand != NULL;
    }
    if (status == 0) {
        op_queue_append(&input->queue, state);
        input->waiting++;
    } else {
        handle_complete(file, state, status);
    }
    handle_unlock(file);
    if (errand)
        errand_send(errand, io->blocking);
}

void file_cancel(quern_handle *file, struct op_state *state, int status) {
    dequeue(file, state);
    handle_complete(file, state, status);
}

void file_cancel_all(quern_handle *file, int status) {
    while (file->sides[DIRECTION_IN].queue.first)
        file_cancel(file, file->sides[DIRECTION_IN].queue.first, status);
}

static int start_transfer(quern_op *op, quern_handle *file, enum op_kind kind, const void *data,
                          size_t size, uint64_t offset, quern_op_fn *done) {
    int status = data || size == 0 ? handle_prepare(file, op, kind, done) : QUERN_EINVAL;
    if (status < 0)
        return status;
    struct op_state *state = op_state(op);
    vector_set_block(state, data, size);
    state->offset = offset;
    if (!handle_admit(op, ENDPOINT_FILE))
        return 0;
    if (offset > INT64_MAX || size > INT64_MAX - offset) {
        handle_refuse(file, state, QUERN_EINVAL);
        return 0;
    }
    file->users++;
    handle_unlock(file);
    transfer(state, false);
    return 0;
}

int quern_file_read(quern_op *op, quern_handle *file, void *data, size_t size, uint64_t offset,
                    quern_op_fn *done) {
    return start_transfer(op, file, OP_READ, data, size, offset, done);
}

int quern_file_write(quern_op *op, quern_handle *file, const void *data, size_t size,
                     uint64_t offset, quern_op_fn *done) {
    return start_transfer(op, file, OP_WRITE, data, size, offset, done);
}

struct open_parcel {
    struct parcel parcel;
    unsigned flags;
    char path[];
};

static int open_file(quern_op *op) {
    const struct open_parcel *open = (struct open_parcel *)op_state(op)->parcel;
    struct io *io = io_of(open->parcel.home);
    struct endpoint endpoint = {NO_NATIVE, NULL, ENDPOINT_FILE, 0};
    int status = io->calls->open_file(io->backend, open->path, open->flags, &endpoint);
    return status < 0 ? status : handle_create_or_close(open->parcel.home, &endpoint, &op->opened);
}

static bool flags_make_sense(unsigned flags) {
    unsigned known = QUERN_OPEN_READ | QUERN_OPEN_WRITE | QUERN_OPEN_CREATE | QUERN_OPEN_TRUNCATE;
    if (flags & ~known)
        return false;
    return (flags & QUERN_OPEN_WRITE) || (flags & ~QUERN_OPEN_CREATE) == QUERN_OPEN_READ;
}

int quern_file_open(quern_op *op, quern_executor *executor, const char *path, unsigned flags,
                    quern_op_fn *done) {
    int status = path ? op_prepare(op, OP_OPEN, executor, done) : QUERN_EINVAL;
    if (status < 0)
        return status;
    op->opened = NULL;
    if (!flags_make_sense(flags))
        return op_finish_early(op, QUERN_EINVAL);
    size_t size = strlen(path) + 1;
    struct open_parcel *open = op_hold_parcel(op, executor, sizeof *open + size);
    if (!open)
        return op_finish_early(op, QUERN_ENOMEM);
    open->flags = flags;
    memcpy(open->path, path, size);
    blocking_start(op, open_file);
    return 0;
}
