/* Starting the operations of quern/udp.h. */
#include "net/address.h"
#include "net/socket.h"
#include "stream/side.h"
#include "stream/vector.h"

#include <quern/udp.h>

int quern_udp_open(quern_executor *executor, const quern_address *address,
                   const quern_socket_config *config, quern_handle **socket) {
    int status = io_check(executor, address && socket);
    return status < 0 ? status : socket_open(executor, ENDPOINT_DATAGRAM, address, config, socket);
}

static int route(quern_handle *socket, enum routing routing, const quern_address *address,
                 const quern_address *via) {
    if (!address || (via && via->family != address->family))
        return QUERN_EINVAL;
    if (!address_is_known(address))
        return QUERN_EAFNOSUPPORT;
    int status = handle_begin_use(socket);
    if (status < 0)
        return status;
    struct io *io = handle_io(socket);
    status = socket->endpoint.kind == ENDPOINT_DATAGRAM
                 ? io->calls->route(&socket->endpoint, routing, address, via)
                 : QUERN_ENOTSUP;
    handle_end_use(socket);
    return status;
}

int quern_udp_connect(quern_handle *socket, const quern_address *peer) {
    return route(socket, ROUTING_CONNECT, peer, NULL);
}

int quern_multicast_join(quern_handle *socket, const quern_address *group,
                         const quern_address *via) {
    return route(socket, ROUTING_JOIN, group, via);
}

int quern_multicast_leave(quern_handle *socket, const quern_address *group,
                          const quern_address *via) {
    return route(socket, ROUTING_LEAVE, group, via);
}

int quern_multicast_via(quern_handle *socket, const quern_address *via) {
    return route(socket, ROUTING_VIA, via, via);
}

static int enqueue(quern_op *op, const quern_address *peer) {
    op_state(op)->peer = (quern_address *)peer;
    return side_enqueue(op, KIND_BIT(ENDPOINT_DATAGRAM));
}

int quern_send_to(quern_op *op, quern_handle *socket, const void *data, size_t size,
                  const quern_address *peer, quern_op_fn *done) {
    if (peer && !address_is_known(peer))
        return BAD_ARGUMENT;
    int status = vector_prepare_block(socket, op, OP_SEND, data, size, done);
    return status < 0 ? status : enqueue(op, peer);
}

int quern_receive_from(quern_op *op, quern_handle *socket, void *data, size_t size,
                       quern_address *peer, quern_op_fn *done) {
    int status = vector_prepare_block(socket, op, OP_RECEIVE, data, size, done);
    return status < 0 ? status : enqueue(op, peer);
}

static bool can_be_sent(const quern_message *message) {
    const quern_address *peer = &message->peer, *local = &message->local;
    return (peer->family == 0 || address_is_known(peer)) &&
           (local->family == 0 || address_is_known(local)) &&
           (peer->family == 0 || local->family == 0 ||
            (peer->family == local->family &&
             address_is_mapped(peer) == address_is_mapped(local))) &&
           message->ecn < QUERN_ECN_CE &&
           memory_is_zero(message->reserved, sizeof message->reserved);
}

int quern_send_message(quern_op *op, quern_handle *socket, const void *data, size_t size,
                       const quern_message *message, quern_op_fn *done) {
    int status = message ? vector_prepare_block(socket, op, OP_SEND_MESSAGE, data, size, done)
                         : BAD_ARGUMENT;
    if (status < 0)
        return status;
    op_state(op)->message = (quern_message *)message;
    return side_enqueue_or_refuse(op, KIND_BIT(ENDPOINT_DATAGRAM),
                                  can_be_sent(message) ? 0 : QUERN_EINVAL);
}

static int receive_message(quern_op *op, quern_handle *socket, enum op_kind kind, void *data,
                           size_t size, quern_message *message, quern_op_fn *done) {
    int status = message ? vector_prepare_block(socket, op, kind, data, size, done) : BAD_ARGUMENT;
    if (status < 0)
        return status;
    message->local = (quern_address){0};
    message->segment_size = 0;
    message->received_ecn = QUERN_ECN_NONE;
    op_state(op)->message = message;
    return side_enqueue(op, KIND_BIT(ENDPOINT_DATAGRAM));
}

int quern_receive_message(quern_op *op, quern_handle *socket, void *data, size_t size,
                          quern_message *message, quern_op_fn *done) {
    return receive_message(op, socket, OP_RECEIVE_MESSAGE, data, size, message, done);
}

int quern_receive_batch(quern_op *op, quern_handle *socket, void *data, size_t size,
                        quern_message *message, quern_op_fn *done) {
    return receive_message(op, socket, OP_RECEIVE_BATCH, data, size, message, done);
}

int quern_receive_from_pooled(quern_op *op, quern_handle *socket, quern_address *peer,
                              quern_op_fn *done) {
    int status = handle_prepare(socket, op, OP_RECEIVE_POOLED, done);
    if (status < 0)
        return status;
    op->buffer = NULL;
    return enqueue(op, peer);
}
