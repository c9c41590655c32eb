#include "connection.h"

#include <stdio.h>

quern_address address_of(const char *host) {
    quern_address address;
    assert_ok(quern_address_parse(&address, host, 0));
    return address;
}

struct listener listen_on(quern_executor *executor, const char *host) {
    struct listener listener = {.address = address_of(host)};
    quern_socket_config config = {.send_buffer = OS_SOCKET_BUFFER,
                                  .receive_buffer = OS_SOCKET_BUFFER};
    assert_ok(quern_listen(executor, &listener.address, &config, &listener.handle));
    assert_ok(quern_local_address(listener.handle, &listener.address));
    return listener;
}

void shut_down_peer(struct connection *connection) {
    if (connection->calls)
        connection->calls->end(connection);
    peer_sockets()->shutdown(connection->peer);
}

bool peer_write(struct connection *connection, const void *data, size_t size) {
    return connection->calls ? connection->calls->send(connection, data, size)
                             : peer_sockets()->send(connection->peer, data, size);
}

long peer_read(struct connection *connection, void *data, size_t size) {
    return connection->calls ? connection->calls->receive(connection, data, size)
                             : peer_sockets()->receive(connection->peer, data, size);
}

void close_peer(struct connection *connection) {
    if (connection->calls)
        connection->calls->end(connection);
    peer_sockets()->close(connection->peer);
    connection->peer = OS_NO_SOCKET;
}

void reset_peer(struct connection *connection) {
    peer_sockets()->reset(connection->peer);
    connection->peer = OS_NO_SOCKET;
}

/* A reset leaves no port waiting in TIME_WAIT, so the suite can run again and again. */
static void drop_peer(void *argument) {
    struct connection *connection = argument;
    if (connection->peer != OS_NO_SOCKET)
        reset_peer(connection);
}

struct connection *own_peer(quern_native socket) {
    assert_true(socket != OS_NO_SOCKET);
    struct connection *connection = NEW(struct connection);
    connection->peer = socket;
    defer(drop_peer, connection);
    return connection;
}

struct connection *connect_peer(const struct listener *listener) {
    return own_peer(peer_sockets()->connect(&listener->address));
}

struct connection *accept_peer(const struct listener *listener, quern_executor *executor) {
    struct connection *connection = connect_peer(listener);
    struct probe *probe = new_probe();
    assert_ok(quern_accept(&probe->op, listener->handle, executor, probe_done));
    assert_completes(probe, QUERN_OK);
    assert_non_null(probe->op.opened);
    connection->stream = probe->op.opened;
    const char *transport = getenv("QUERN_TEST_TRANSPORT");
    if (transport && strncmp(transport, "tls", 3) == 0)
        secure_connection(connection);
    else if (transport)
        connection->stream =
            stack_transport(connection->stream, strcmp(transport, "buffering") == 0);
    return connection;
}

struct connection *new_connection(quern_executor *executor) {
    struct listener listener = listen_on(quern_pool(quern_executor_runtime(executor)), NULL);
    struct connection *connection = accept_peer(&listener, executor);
    assert_completes(start_close(listener.handle), QUERN_OK);
    return connection;
}

/* It is the client end of a connection, bound first so that it shares its port with no other.
 */
quern_address refusing_address(void) {
    struct listener listener = listen_on(pool(), NULL);
    quern_address local = address_of(NULL);
    struct probe *connect =
        start_connect(new_probe(), &listener.address, &(quern_socket_config){.local = &local});
    assert_completes(connect, QUERN_OK);
    assert_ok(quern_local_address(connect->op.opened, &local));
    return local;
}

struct probe *start_accept(struct probe *probe, quern_handle *listener) {
    assert_ok(quern_accept(&probe->op, listener, NULL, probe_done));
    return probe;
}

struct probe *start_connect(struct probe *probe, const quern_address *address,
                            const quern_socket_config *config) {
    assert_ok(quern_connect(&probe->op, pool(), address, config, probe_done));
    return probe;
}

struct probe *start_receive(struct probe *probe, quern_handle *stream, size_t size) {
    probe->data = scratch(size);
    assert_ok(quern_receive(&probe->op, stream, probe->data, size, probe_done));
    return probe;
}

struct probe *start_pooled_receive(struct probe *probe, quern_handle *stream) {
    assert_ok(quern_receive_pooled(&probe->op, stream, probe_done));
    return probe;
}

struct probe *start_shutdown(quern_handle *stream) {
    struct probe *probe = new_probe();
    assert_ok(quern_shutdown(&probe->op, stream, probe_done));
    return probe;
}

struct probe *start_send(struct probe *probe, struct connection *connection, size_t size) {
    assert_ok(
        quern_send(&probe->op, connection->stream, pattern_at(connection->sent), size, probe_done));
    connection->sent += size;
    return probe;
}

void fill_connection(struct connection *connection) {
    int status;
    size_t sent;
    while ((status = quern_try_send(connection->stream, pattern_at(connection->sent), 16 * KIB,
                                    &sent)) == QUERN_OK) {
        assert_in_range(sent, 1, 16 * KIB);
        connection->sent += sent;
    }
    assert_status(status, QUERN_EAGAIN);
}

struct probe *start_stalled_send(struct probe *probe, struct connection *connection) {
    fill_connection(connection);
    return start_send(probe, connection, STALLED_SIZE);
}

void peer_send(struct connection *connection, size_t size) {
    assert_true(peer_write(connection, pattern_at(connection->peer_sent), size));
    connection->peer_sent += size;
}

static long peer_receive_some(struct connection *connection, uint64_t most) {
    char data[32 * KIB];
    long count = peer_read(connection, data, most < sizeof data ? (size_t)most : sizeof data);
    if (count <= 0)
        return count;
    if (!is_pattern(data, (size_t)count, connection->peer_received))
        return OS_FAILED;
    connection->peer_received += (uint64_t)count;
    return count;
}

bool peer_receives(struct connection *connection, uint64_t total) {
    while (connection->peer_received < total)
        if (peer_receive_some(connection, total - connection->peer_received) <= 0)
            return false;
    return true;
}

long peer_receive_to_end(struct connection *connection) {
    long count;
    do
        count = peer_receive_some(connection, UINT64_MAX);
    while (count > 0);
    return count;
}

void check_round_trip(struct connection *connection) {
    struct probe *receive = start_receive(new_probe(), connection->stream, 16);
    peer_send(connection, 1);
    assert_transfers(receive, 1);
    assert_true(is_pattern(receive->data, 1, connection->peer_sent - 1));
    assert_transfers(start_send(new_probe(), connection, 5), 5);
    assert_true(peer_receives(connection, connection->sent));
}

const char *local_name(const char *name) {
    const char *folder = new_folder();
    if (!os_local_prefix())
        return path_in(folder, name);
    size_t size = strlen(name) + 100;
    char *whole = scratch(size);
    snprintf(whole, size, "%s%s %s", os_local_prefix(), strstr(folder, "quern-test-"), name);
    return whole;
}
