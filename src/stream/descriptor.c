/* Handles for pipes, for copies of descriptors and for foreign descriptors. */
#include "base/files.h"
#include "stream/side.h"

#include <quern/local.h>
#include <uv.h>

static int copy_descriptor(quern_executor *executor, int descriptor, unsigned traits,
                           quern_handle **stream) {
    struct io *io = io_of(executor);
    struct endpoint endpoint = {NO_NATIVE, NULL, ENDPOINT_STREAM, (uint8_t)traits};
    int status = io->calls->copy_descriptor(io->backend, descriptor, &endpoint);
    return status < 0 ? status : handle_create_or_close(executor, &endpoint, stream);
}

int handle_take_pipe_end(quern_executor *executor, int descriptor, quern_handle **stream) {
    int status = copy_descriptor(executor, descriptor, TRAIT_PIPE, stream);
    descriptor_close(descriptor);
    return status;
}

int quern_pipe(quern_executor *executor, quern_handle **reader, quern_handle **writer) {
    uv_file ends[2];
    int status = io_check(executor, reader && writer);
    if (status == 0)
        status = pipe_create(ends, UV_NONBLOCK_PIPE, UV_NONBLOCK_PIPE);
    if (status < 0)
        return status;
    status = handle_take_pipe_end(executor, ends[0], reader);
    if (status < 0) {
        descriptor_close(ends[1]);
        return status;
    }
    status = handle_take_pipe_end(executor, ends[1], writer);
    if (status < 0)
        quern_discard(*reader);
    return status;
}

int quern_descriptor_open(quern_executor *executor, int descriptor, quern_handle **stream) {
    int status = io_check(executor, stream != NULL);
    if (status == 0 && descriptor < 0)
        status = QUERN_EBADF;
    return status < 0 ? status
                      : copy_descriptor(executor, descriptor, TRAIT_PIPE | TRAIT_BLOCKING, stream);
}

int quern_foreign_open(quern_executor *executor, quern_native native, quern_handle **foreign) {
    struct endpoint endpoint = {native, NULL, ENDPOINT_FOREIGN, 0};
    int status = io_check(executor, foreign != NULL);
    if (status == 0 && native == NO_NATIVE)
        status = QUERN_EBADF;
    return status < 0 ? status : handle_create(executor, &endpoint, foreign);
}

int quern_wait_readable(quern_op *op, quern_handle *foreign, quern_op_fn *done) {
    int status = handle_prepare(foreign, op, OP_WAIT_READABLE, done);
    return status < 0 ? status : side_enqueue(op, KIND_BIT(ENDPOINT_FOREIGN));
}

int quern_wait_writable(quern_op *op, quern_handle *foreign, quern_op_fn *done) {
    int status = handle_prepare(foreign, op, OP_WAIT_WRITABLE, done);
    return status < 0 ? status : side_enqueue(op, KIND_BIT(ENDPOINT_FOREIGN));
}
