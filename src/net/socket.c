/* Making sockets, and asking about them. */
#include "net/socket.h"

#include "stream/side.h"
#include "stream/transport.h"
#include "stream/watchdog.h"

#include <quern/net.h>

const quern_socket_config socket_defaults = {0};

bool socket_config_is_valid(const quern_socket_config *config) {
    return memory_is_zero(config->reserved, sizeof config->reserved) &&
           config->send_buffer <= INT32_MAX && config->receive_buffer <= INT32_MAX;
}

int socket_open(quern_executor *executor, enum endpoint_kind kind, const quern_address *address,
                const quern_socket_config *config, quern_handle **handle) {
    struct io *io = io_of(executor);
    config = config ? config : &socket_defaults;
    struct socket_plan plan = {(quern_family)address->family,
                               kind == ENDPOINT_STREAM ? config->local : address,
                               kind == ENDPOINT_LISTENER,
                               kind == ENDPOINT_DATAGRAM,
                               config,
                               address};
    struct endpoint endpoint = {NO_NATIVE, NULL, (uint8_t)kind, plan.datagram ? 0 : TRAIT_TCP};
    if (!address_is_known(address))
        return QUERN_EAFNOSUPPORT;
    if (!socket_config_is_valid(config) || (plan.local && plan.local->family != address->family))
        return QUERN_EINVAL;
    int status = io->calls->open_socket(io->backend, &plan, &endpoint);
    return status < 0 ? status : handle_create_or_close(executor, &endpoint, handle);
}

int quern_listen(quern_executor *executor, const quern_address *address,
                 const quern_socket_config *config, quern_handle **listener) {
    int status = io_check(executor, address && listener);
    return status < 0 ? status
                      : socket_open(executor, ENDPOINT_LISTENER, address, config, listener);
}

int quern_accept(quern_op *op, quern_handle *listener, quern_executor *executor,
                 quern_op_fn *done) {
    if (listener && executor && io_of(executor) != handle_io(listener))
        return BAD_ARGUMENT;
    int status = handle_prepare(listener, op, OP_ACCEPT, done);
    if (status < 0)
        return status;
    op->opened = NULL;
    op_hold_home(op, executor ? executor : executor_base(listener->strand.target));
    if (!handle_admit(op, KIND_BIT(ENDPOINT_LISTENER)))
        return 0;
    /* Taken now, since a pause is needed exactly when resources have run out. */
    if (!handle_extras(listener)) {
        handle_refuse(listener, op_state(op), QUERN_ENOMEM);
        return 0;
    }
    side_append(listener, &listener->sides[DIRECTION_IN], op_state(op));
    handle_advance_and_unlock(listener);
    return 0;
}

int quern_connect(quern_op *op, quern_executor *executor, const quern_address *address,
                  const quern_socket_config *config, quern_op_fn *done) {
    int status = address ? op_prepare(op, OP_CONNECT, executor, done) : BAD_ARGUMENT;
    if (status < 0)
        return status;
    struct op_state *state = op_state(op);
    quern_handle *socket = NULL;
    op->opened = NULL;
    status = socket_open(executor, ENDPOINT_STREAM, address, config, &socket);
    if (status < 0)
        return op_finish_early(op, status);

    /* Nothing has arrived yet, and an event will tell of whatever does. */
    if (handle_io(socket)->backend->type->edge_triggered) {
        handle_lock(socket);
        socket->sides[DIRECTION_IN].flags &= ~SIDE_READY;
        handle_advance_and_unlock(socket);
    }
    op->handle = socket;
    state->address = *address;
    if (done && !(state->flags & OP_DIRECTED))
        state->executor = handle_executor(socket);
    return side_enqueue(op, KIND_BIT(ENDPOINT_STREAM));
}

int quern_socket_adopt(quern_executor *executor, quern_native socket, quern_handle **handle) {
    int status = io_check(executor, handle != NULL);
    if (status < 0)
        return status;
    struct io *io = io_of(executor);
    struct endpoint endpoint = {.native = socket};
    status = io->calls->adopt_socket(&endpoint);
    endpoint.traits |= endpoint.kind == ENDPOINT_LISTENER ? TRAIT_ADOPTED : 0;
    return status < 0 ? status : handle_create(executor, &endpoint, handle);
}

static int begin_socket_use(quern_handle *socket) {
    if (socket && socket->endpoint.kind == ENDPOINT_FILE)
        return QUERN_ENOTSOCK;
    return handle_begin_use(socket);
}

static int get_address(quern_handle *socket, bool peer, quern_address *address) {
    int status = address ? begin_socket_use(socket) : QUERN_EINVAL;
    if (status == 0) {
        struct io *io = handle_io(socket);
        const quern_handle *lowest = transport_lowest(socket);
        status = handle_has_transport(lowest)
                     ? QUERN_ENOTSOCK
                     : io->calls->address(&lowest->endpoint, peer, address);
        handle_end_use(socket);
    }
    return status;
}

int quern_local_address(quern_handle *socket, quern_address *address) {
    return get_address(socket, false, address);
}

int quern_peer_address(quern_handle *socket, quern_address *address) {
    return get_address(socket, true, address);
}

/* With the lock held. */
static int access_own_option(quern_handle *handle, quern_option option, bool set, uint64_t *value) {
    if (handle->endpoint.kind != ENDPOINT_STREAM && handle->endpoint.kind != ENDPOINT_DATAGRAM)
        return QUERN_ENOPROTOOPT;
    struct extras *extras = handle_extras(handle);
    if (!extras)
        return QUERN_ENOMEM;
    struct stall_timer *timer =
        option == QUERN_OPTION_SEND_TIMEOUT_NS ? &extras->sending : &extras->progress;
    if (!set)
        *value = option == QUERN_OPTION_SEND_LIMIT ? extras->send_limit : timer->timeout_ns;
    else if (option == QUERN_OPTION_SEND_LIMIT)
        extras->send_limit = *value;
    else
        watchdog_set_timeout(handle, timer, *value);
    return 0;
}

static int access_option(quern_handle *handle, quern_option option, bool set, uint64_t *value) {
    if (!value || (unsigned)option > QUERN_OPTION_DONT_FRAGMENT)
        return QUERN_EINVAL;
    int status = begin_socket_use(handle);
    if (status < 0)
        return status;
    if (option == QUERN_OPTION_PROGRESS_TIMEOUT_NS || option == QUERN_OPTION_SEND_LIMIT ||
        option == QUERN_OPTION_SEND_TIMEOUT_NS) {
        handle_lock(handle);
        status = access_own_option(handle, option, set, value);
        handle_advance_and_unlock(handle);
    } else {
        struct io *io = handle_io(handle);
        const quern_handle *lowest = transport_lowest(handle);
        status = handle_has_transport(lowest)
                     ? QUERN_ENOTSOCK
                     : io->calls->option(&lowest->endpoint, option, set, value);
    }
    handle_end_use(handle);
    return status;
}

int quern_set_option(quern_handle *handle, quern_option option, uint64_t value) {
    return access_option(handle, option, true, &value);
}

int quern_get_option(quern_handle *handle, quern_option option, uint64_t *value) {
    return access_option(handle, option, false, value);
}
