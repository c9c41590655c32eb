/* What macOS and the BSDs do to sockets, imitated by wrapping the calls: a send can fail with
 * ENOBUFS for a while, and a datagram socket starts with small buffers. */
#include "connection.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>

static atomic_bool is_short_of_buffers, has_small_defaults;
static struct counter refusals;

ssize_t __real_send(int socket, const void *data, size_t size, int flags);
ssize_t __wrap_send(int socket, const void *data, size_t size, int flags);
ssize_t __real_write(int descriptor, const void *data, size_t size);
ssize_t __wrap_write(int descriptor, const void *data, size_t size);
int __real_socket(int family, int type, int protocol);
int __wrap_socket(int family, int type, int protocol);

ssize_t __wrap_send(int socket, const void *data, size_t size, int flags) {
    if (!atomic_load(&is_short_of_buffers))
        return __real_send(socket, data, size, flags);
    counter_add(&refusals);
    errno = ENOBUFS;
    return -1;
}

/* The model of Solaris's aiowrite sends by this call. */
ssize_t __wrap_write(int descriptor, const void *data, size_t size) {
    struct stat about;
    if (atomic_load(&is_short_of_buffers) && fstat(descriptor, &about) == 0 &&
        S_ISSOCK(about.st_mode))
        return __wrap_send(descriptor, data, size, 0);
    return __real_write(descriptor, data, size);
}

int __wrap_socket(int family, int type, int protocol) {
    int socket = __real_socket(family, type, protocol), half = 9216 / 2; /* Linux doubles it. */
    if (socket >= 0 && atomic_load(&has_small_defaults)) {
        setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &half, sizeof half);
        setsockopt(socket, SOL_SOCKET, SO_RCVBUF, &half, sizeof half);
    }
    return socket;
}

static void turn_off(void *flag) {
    atomic_store((atomic_bool *)flag, false);
}

static struct connection *connection_in_a_shortage(void) {
    struct connection *connection = new_connection(pool());
    defer(turn_off, &is_short_of_buffers);
    atomic_store(&refusals.value, 0);
    atomic_store(&is_short_of_buffers, true);
    return connection;
}

TEST(a_send_waits_out_a_shortage_of_buffers_without_spinning) {
    struct connection *connection = connection_in_a_shortage();
    uint64_t start_ns = uv_hrtime();
    struct probe *send = start_send(new_probe(), connection, 100);
    assert_reaches(&refusals, 24);
    assert_true(uv_hrtime() - start_ns > 20 * QUERN_MILLISECOND);
    assert_pending(send);
    turn_off(&is_short_of_buffers);
    assert_transfers(send, 100);
    assert_true(peer_receives(connection, 100));
    check_round_trip(connection);
}

TEST(a_send_in_a_shortage_ends_by_cancel_deadline_or_close) {
    struct connection *connections[] = {new_connection(pool()), new_connection(pool()),
                                        connection_in_a_shortage()};
    struct probe *cancelled = start_send(ticketed_probe(), connections[0], 100);
    struct probe *closed = start_send(new_probe(), connections[1], 100);
    assert_completes(start_send(timed_probe(4 * SOON_NS), connections[2], 100), QUERN_ETIMEDOUT);
    quern_cancel(cancelled->ticket);
    assert_completes(cancelled, QUERN_ECANCELED);
    assert_completes(start_close(connections[1]->stream), QUERN_OK);
    assert_completes(closed, QUERN_ECANCELED);
}

TEST(a_try_send_in_a_shortage_leaves_the_stream_usable) {
    struct connection *connection = connection_in_a_shortage();
    size_t sent;
    settle(); /* So that no readiness event is still to come. */
    assert_status(quern_try_send(connection->stream, "x", 1, &sent), QUERN_EAGAIN);
    turn_off(&is_short_of_buffers);
    assert_transfers(start_send(new_probe(), connection, 100), 100);
    assert_true(peer_receives(connection, 100));
}

TEST(a_send_through_a_transport_goes_on_after_a_shortage) {
    for (int buffering = 0; buffering < 2; buffering++) {
        struct connection *connection = connection_in_a_shortage();
        connection->stream = stack_transport(connection->stream, buffering);
        settle(); /* So that no readiness event is still to come. */
        struct probe *send = start_send(new_probe(), connection, 100);
        assert_reaches(&refusals, 1);
        assert_pending(send);
        turn_off(&is_short_of_buffers);
        assert_transfers(send, 100);
        assert_true(peer_receives(connection, 100));
    }
}

static uint64_t option_of(quern_handle *socket, quern_option option) {
    uint64_t value = 0;
    assert_ok(quern_get_option(socket, option, &value));
    return value;
}

TEST(a_datagram_socket_has_room_for_the_largest_datagram_unless_its_config_says_otherwise) {
    quern_address address = address_of(NULL);
    quern_handle *plain, *small;
    defer(turn_off, &has_small_defaults);
    atomic_store(&has_small_defaults, true);
    assert_ok(quern_udp_open(pool(), &address, NULL, &plain));
    assert_true(option_of(plain, QUERN_OPTION_SEND_BUFFER) > UINT16_MAX);
    assert_true(option_of(plain, QUERN_OPTION_RECEIVE_BUFFER) > UINT16_MAX);
    assert_ok(
        quern_udp_open(pool(), &address, &(quern_socket_config){.send_buffer = 8192}, &small));
    assert_true(option_of(small, QUERN_OPTION_SEND_BUFFER) < UINT16_MAX);
}
