/* The peers' sockets: the OS's, or in a simulation handles of the harness's own runtime. */
#include "connection.h"

static quern_handle *handle_of(quern_native socket) {
    return (quern_handle *)socket;
}

static quern_native simulated_connect(const quern_address *address) {
    quern_socket_config config = {.send_buffer = OS_SOCKET_BUFFER,
                                  .receive_buffer = OS_SOCKET_BUFFER};
    quern_op op = {0};
    quern_op_set_timeout(&op, PATIENCE_NS);
    QUERN_AWAIT(quern_connect, &op, simulation_pool(), address, &config);
    return op.status < 0 ? OS_NO_SOCKET : (quern_native)op.opened;
}

static bool simulated_send(quern_native socket, const void *data, size_t size) {
    quern_op op = {0};
    quern_op_set_timeout(&op, PATIENCE_NS);
    QUERN_AWAIT(quern_send, &op, handle_of(socket), data, size);
    assert_int_not_equal(op.status, QUERN_ETIMEDOUT);
    return op.status == QUERN_OK;
}

static long simulated_receive(quern_native socket, void *data, size_t size) {
    quern_op op = {0};
    quern_op_set_timeout(&op, PATIENCE_NS);
    if (QUERN_AWAIT(quern_receive, &op, handle_of(socket), data, size) == QUERN_OK)
        return (long)op.bytes;
    /* Virtual time is free, so nobody would notice that a test had passed by giving up. */
    assert_int_not_equal(op.status, QUERN_ETIMEDOUT);
    return op.status == QUERN_ECONNRESET ? OS_RESET : OS_FAILED;
}

static bool simulated_readable(quern_native socket) {
    quern_op op = {0};
    char unused;
    quern_op_set_timeout(&op, SOON_NS);
    return QUERN_AWAIT(quern_receive, &op, handle_of(socket), &unused, 0) != QUERN_ETIMEDOUT;
}

static void simulated_shutdown(quern_native socket) {
    quern_op op = {0};
    QUERN_AWAIT(quern_shutdown, &op, handle_of(socket));
}

static void simulated_close(quern_native socket) {
    quern_op op = {0};
    QUERN_AWAIT(quern_close, &op, handle_of(socket));
}

static void simulated_reset(quern_native socket) {
    quern_op op = {0};
    QUERN_AWAIT(quern_close_abortively, &op, handle_of(socket));
}

const struct peer_sockets *peer_sockets(void) {
    static const struct peer_sockets real = {os_connect,  os_send,  os_receive, os_readable,
                                             os_shutdown, os_close, os_reset};
    static const struct peer_sockets simulated = {
        simulated_connect,  simulated_send,  simulated_receive, simulated_readable,
        simulated_shutdown, simulated_close, simulated_reset};
    return is_simulated() ? &simulated : &real;
}
