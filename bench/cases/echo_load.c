/* The load generator: bare epoll, one send and one receive a batch.
 *
 * It polls without sleeping, so that the server never pays for waking it, and is edge-triggered, so
 * that the kernel does not look at each socket a second time. */
#include "echo.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>

enum {
    LARGEST_BATCH = ECHO_REQUEST_SIZE * ECHO_PIPELINE_DEPTH,
    PAYLOADS = 1021,
    EVENTS = 256
};

struct connection {
    int stream;
    uint32_t sequence;
    size_t received;
};

struct echo_load {
    int poller;
    size_t batch_size;
    size_t count;
    struct connection connections[];
};

const char *echo_payload(uint32_t sequence) {
    static char noise[PAYLOADS + LARGEST_BATCH];
    static uint64_t seed;
    if (seed == 0)
        for (size_t i = 0; i < sizeof noise; i++)
            noise[i] = (char)bench_random(&seed, 256);
    return noise + sequence % PAYLOADS;
}

static void send_batch(struct connection *connection, size_t size) {
    connection->received = 0;
    const char *payload = echo_payload(++connection->sequence);
    if (bench_check_os(send(connection->stream, payload, size, 0), "send") != (long)size)
        bench_fail("a request was cut short");
}

/* True once all `size` bytes of the batch are back. */
static bool receive_replies(struct connection *connection, size_t size, int flags) {
    char data[LARGEST_BATCH + 1]; /* One more, so that a reply that is too long shows. */
    ssize_t count = recv(connection->stream, data, sizeof data, flags);
    if (count < 0 && errno == EAGAIN)
        return false;
    if (bench_check_os(count, "recv") == 0)
        bench_fail("the server closed a connection");
    const char *expected = echo_payload(connection->sequence) + connection->received;
    connection->received += (size_t)count;
    if (connection->received > size || memcmp(data, expected, (size_t)count) != 0)
        bench_fail("a reply differs from its request");
    return connection->received == size;
}

void echo_round_trip(int stream, uint32_t sequence) {
    struct connection connection = {.stream = stream, .sequence = sequence};
    send_batch(&connection, ECHO_REQUEST_SIZE);
    while (!receive_replies(&connection, ECHO_REQUEST_SIZE, 0))
        continue;
}

echo_load *echo_load_connect(const bench_server *server, size_t connections, size_t depth) {
    echo_load *load = bench_allocate(1, sizeof *load + connections * sizeof(struct connection));
    load->poller = (int)bench_check_os(epoll_create1(EPOLL_CLOEXEC), "epoll_create1");
    load->batch_size = depth * ECHO_REQUEST_SIZE;
    load->count = connections;
    for (size_t i = 0; i < connections; i++) {
        struct connection *connection = &load->connections[i];
        connection->stream = bench_connect(&server->address);
        connection->sequence = (uint32_t)i;
        /* A connection that has answered has been accepted, so the backlog never overflows. */
        echo_round_trip(connection->stream, connection->sequence);
        struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.ptr = connection};
        bench_check_os(epoll_ctl(load->poller, EPOLL_CTL_ADD, connection->stream, &event),
                       "epoll_ctl");
    }
    return load;
}

uint64_t echo_load_run(echo_load *load, uint64_t duration_ns) {
    uint64_t end_ns = bench_now_ns() + duration_ns;
    for (size_t i = 0; i < load->count; i++)
        send_batch(&load->connections[i], load->batch_size);

    uint64_t batches = 0;
    for (size_t active = load->count; active > 0;) {
        struct epoll_event events[EVENTS];
        long ready = bench_check_os(epoll_wait(load->poller, events, EVENTS, 0), "epoll_wait");
        bool sending = bench_now_ns() < end_ns;
        for (long i = 0; i < ready; i++) {
            struct connection *connection = events[i].data.ptr;
            if (!receive_replies(connection, load->batch_size, MSG_DONTWAIT))
                continue;
            batches++;
            if (sending)
                send_batch(connection, load->batch_size);
            else
                active--;
        }
    }
    return batches * (load->batch_size / ECHO_REQUEST_SIZE);
}
