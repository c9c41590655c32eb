/* Opening files, and the operations on them that move no data. All run on the blocking pool. */
#include "fs/file.h"

#include "op/blocking.h"
#include "stream/watchdog.h"

#include <quern/prefetch.h>

static struct endpoint file_endpoint(quern_native native, unsigned flags) {
    struct endpoint endpoint = {native, NULL, ENDPOINT_FILE, 0};
    endpoint.traits |= flags & QUERN_OPEN_DIRECT ? TRAIT_DIRECT : 0;
    endpoint.traits |= flags & QUERN_OPEN_APPEND ? TRAIT_APPEND : 0;
    return endpoint;
}

int quern_file_adopt(quern_executor *executor, quern_native native, unsigned flags,
                     quern_handle **file) {
    struct endpoint endpoint = file_endpoint(native, flags);
    int status = io_check(executor, file && flags < 2 * QUERN_OPEN_PRIVATE);
    if (status == 0 && native == NO_NATIVE)
        status = QUERN_EBADF;
    return status < 0 ? status : handle_create(executor, &endpoint, file);
}

static int open_file(quern_op *op) {
    const struct path_arguments *open = blocking_path_arguments(op);
    struct io *io = io_of(open->home);
    struct endpoint endpoint = file_endpoint(NO_NATIVE, open->flags);
    int status = io->calls->open_file(io->backend, open->path, open->flags, &endpoint);
    return status < 0 ? status : handle_create_or_close(open->home, &endpoint, &op->opened);
}

int quern_file_open(quern_op *op, quern_executor *executor, const char *path, unsigned flags,
                    quern_op_fn *done) {
    int status = path ? op_prepare(op, OP_OPEN, executor, done) : BAD_ARGUMENT;
    if (status < 0)
        return status;
    op->opened = NULL;
    flags |= flags & QUERN_OPEN_APPEND ? QUERN_OPEN_WRITE : 0;
    flags |= flags & QUERN_OPEN_EXCLUSIVE ? QUERN_OPEN_CREATE : 0;
    bool only_reads = (flags & QUERN_OPEN_READ) && !(flags & QUERN_OPEN_TRUNCATE);
    if (flags >= 2 * QUERN_OPEN_PRIVATE || !((flags & QUERN_OPEN_WRITE) || only_reads))
        return op_finish_early(op, QUERN_EINVAL);
    return blocking_start_with_path(op, executor, open_file,
                                    &(struct path_arguments){.path = path, .flags = flags});
}

/* With the lock held. Returns false if the lock cannot wait, and why in `*status`. */
static bool park(quern_handle *file, struct op_state *state, int *status) {
    if (op_reason(state) < 0)
        *status = op_reason(state);
    else if (!handle_extras(file))
        *status = QUERN_ENOMEM;
    if (*status != QUERN_EBUSY)
        return false;
    op_queue_append(&file->file->parked, state);
    state->place = PLACE_PARKED;
    watchdog_pause(file);
    return true;
}

void file_retry_locks(quern_handle *file) {
    for (struct op_state *state; (state = file->file->parked.first);) {
        op_queue_remove(&file->file->parked, state);
        file_wait_for_thread(file, state);
    }
}

void file_run_control(struct op_state *state) {
    quern_handle *file = op_of(state)->handle;
    struct io *io = handle_io(file);
    struct file_control control = {(enum file_action)state->control.action, state->control.mode,
                                   state->offset, state->length, state->data};
    bool may_wait = control.action == ACTION_LOCK && (control.mode & QUERN_LOCK_WAIT);
    if (control.action == ACTION_LOCK)
        control.mode &= ~(unsigned)QUERN_LOCK_WAIT;
    int status = io->calls->control_file(&file->endpoint, &control);

    handle_lock(file);
    op_queue_remove(&file->file->running, state);
    if (control.action == ACTION_TRUNCATE && status == 0)
        file->file->append_error = 0;
    if (!may_wait || status != QUERN_EBUSY || !park(file, state, &status))
        file_complete(file, state, status);
    handle_advance_and_unlock(file);
}

static int start(quern_op *op, quern_handle *file, struct file_control control, bool valid,
                 quern_op_fn *done) {
    int status = handle_prepare(file, op, OP_CONTROL, done);
    if (status < 0)
        return status;
    struct op_state *state = op_state(op);
    state->control.action = (uint16_t)control.action;
    state->control.mode = (uint16_t)control.mode;
    state->offset = control.offset;
    state->length = control.size;
    state->data = control.result;
    if (control.action == ACTION_MAP)
        *(quern_mapping *)control.result = (quern_mapping){NULL, 0};
    valid = valid && control.offset <= INT64_MAX && control.size <= INT64_MAX;
    if (file_admit(op, valid ? 0 : QUERN_EINVAL)) {
        file_wait_for_thread(file, state);
        handle_advance_and_unlock(file);
    }
    return 0;
}

int quern_file_truncate(quern_op *op, quern_handle *file, uint64_t size, quern_op_fn *done) {
    return start(op, file, (struct file_control){ACTION_TRUNCATE, 0, 0, size, NULL}, true, done);
}

int quern_file_preallocate(quern_op *op, quern_handle *file, uint64_t size, quern_op_fn *done) {
    return start(op, file, (struct file_control){ACTION_PREALLOCATE, 0, 0, size, NULL}, true, done);
}

int quern_file_lock(quern_op *op, quern_handle *file, unsigned flags, quern_op_fn *done) {
    bool valid = (flags & ~(unsigned)QUERN_LOCK_WAIT) <= QUERN_LOCK_EXCLUSIVE;
    return start(op, file, (struct file_control){ACTION_LOCK, flags, 0, 0, NULL}, valid, done);
}

int quern_file_stat(quern_op *op, quern_handle *file, quern_file_info *info, quern_op_fn *done) {
    struct file_control control = {ACTION_STAT, 0, 0, 0, info};
    return info ? start(op, file, control, true, done) : BAD_ARGUMENT;
}

int quern_file_advise(quern_op *op, quern_handle *file, uint64_t offset, uint64_t size,
                      quern_advice advice, quern_op_fn *done) {
    struct file_control control = {ACTION_ADVISE, advice, offset, size == UINT64_MAX ? 0 : size,
                                   NULL};
    return start(op, file, control, (unsigned)advice <= QUERN_ADVICE_NOT_NEEDED, done);
}

int quern_file_map(quern_op *op, quern_handle *file, uint64_t offset, size_t size, bool writable,
                   quern_mapping *mapping, quern_op_fn *done) {
    uint64_t most = size;
    struct file_control control = {ACTION_MAP, writable, offset, SMALLER(most, INT64_MAX), mapping};
    return mapping ? start(op, file, control, true, done) : BAD_ARGUMENT;
}

void quern_unmap(quern_mapping *mapping) {
    if (mapping && mapping->data) {
        system_unmap(mapping->data, mapping->size);
        *mapping = (quern_mapping){NULL, 0};
    }
}

int quern_mapping_advise(const quern_mapping *mapping, size_t offset, size_t size,
                         quern_advice advice) {
    if (!mapping || (unsigned)advice > QUERN_ADVICE_NOT_NEEDED)
        return QUERN_EINVAL;
    if (offset >= mapping->size || size == 0)
        return 0;
    return system_advise_memory((char *)mapping->data + offset,
                                SMALLER(size, mapping->size - offset), advice);
}

int quern_mapping_page_in(const quern_mapping *mapping, size_t offset, size_t size) {
    if (!mapping)
        return QUERN_EINVAL;
    if (offset >= mapping->size || size == 0)
        return 0;
    /* The advice asks for all the pages at once, so that their reads overlap. */
    quern_mapping_advise(mapping, offset, size, QUERN_ADVICE_NEEDED);
    return system_page_in((char *)mapping->data + offset, SMALLER(size, mapping->size - offset));
}
