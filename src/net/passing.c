/* Starting the operations of quern/passing.h. */
#include "stream/input.h"
#include "stream/side.h"
#include "stream/transport.h"

#include <quern/passing.h>

/* The backend makes sure. */
static bool may_be_local(const quern_handle *stream) {
    return stream->endpoint.kind == ENDPOINT_STREAM &&
           !(stream->endpoint.traits & (TRAIT_TCP | TRAIT_TRANSPORT | TRAIT_BLOCKING));
}

static int hold_passed(struct op_state *state, quern_handle *handle) {
    if (handle->endpoint.kind == ENDPOINT_FOREIGN || handle_has_transport(handle))
        return QUERN_ENOTSUP;
    int status = handle_begin_use(handle);
    if (status < 0)
        return status;
    state->file = handle;
    state->flags |= OP_HOLDS_FILE;
    handle_lock(handle);
    bool holds_bytes = handle->endpoint.kind == ENDPOINT_STREAM &&
                       (input_is_buffered(handle) || handle->queued_bytes != 0);
    status = transport_upper(handle) ? QUERN_ENOTSUP : holds_bytes ? QUERN_EBUSY : 0;
    spin_unlock(&handle->strand.lock);
    return status;
}

int quern_send_handle(quern_op *op, quern_handle *stream, quern_handle *handle, quern_op_fn *done) {
    if (!stream || !handle || handle_io(handle) != handle_io(stream))
        return BAD_ARGUMENT;
    int status = handle_prepare(stream, op, OP_SEND_HANDLE, done);
    if (status < 0)
        return status;
    struct op_state *state = op_state(op);
    state->size = 1;
    state->offset = 0;
    return side_enqueue_or_refuse(op, KIND_BIT(ENDPOINT_STREAM),
                                  may_be_local(stream) ? hold_passed(state, handle)
                                                       : QUERN_ENOTSUP);
}

int quern_receive_handle(quern_op *op, quern_handle *stream, quern_executor *executor,
                         quern_op_fn *done) {
    if (!stream || !executor || io_of(executor) != handle_io(stream))
        return BAD_ARGUMENT;
    int status = handle_prepare(stream, op, OP_RECEIVE_HANDLE, done);
    if (status < 0)
        return status;
    op->opened = NULL;
    op_hold_home(op, executor);
    return side_enqueue_or_refuse(op, KIND_BIT(ENDPOINT_STREAM),
                                  may_be_local(stream) ? 0 : QUERN_ENOTSUP);
}

int quern_peer_credentials(quern_handle *stream, quern_credentials *credentials) {
    int status = credentials ? handle_begin_use(stream) : QUERN_EINVAL;
    if (status < 0)
        return status;
    struct io *io = handle_io(stream);
    const quern_handle *lowest = transport_lowest(stream);
    *credentials = (quern_credentials){-1, -1, -1, false};
    status = may_be_local(lowest) ? io->calls->peer_credentials(&lowest->endpoint, credentials)
                                  : QUERN_ENOTSUP;
    handle_end_use(stream);
    return status;
}
