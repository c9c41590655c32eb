/* Bare epoll, with one send and one receive for a small message.
 *
 * It polls without sleeping, so that the server never pays for waking it, and is edge-triggered, so
 * that the kernel does not look at each socket a second time. */
#include "echo_load.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>

enum {
    PAYLOADS = 1021,
    EVENTS = 256,
    CONNECTIONS_A_SOURCE = 10000,
    RECEIVE_SIZE = 256 * 1024,
    SURE_TO_FIT = 4096 /* In an empty send buffer. */
};

struct connection {
    int stream;
    uint32_t sequence;
    size_t sent, received;
    uint64_t sent_ns;
};

static struct {
    int poller;
    size_t size, count;
    struct connection *connections;
} load;

const char *echo_payload(uint32_t sequence, size_t size) {
    static char noise[PAYLOADS + ECHO_LARGEST_MESSAGE];
    static size_t filled;
    static uint64_t seed;
    for (; filled < PAYLOADS + size; filled++)
        noise[filled] = (char)bench_random(&seed, 256);
    return noise + sequence % PAYLOADS;
}

static void send_rest(struct connection *connection, size_t size) {
    const char *rest = echo_payload(connection->sequence, size) + connection->sent;
    ssize_t count = send(connection->stream, rest, size - connection->sent, MSG_DONTWAIT);
    if (count >= 0 || errno != EAGAIN)
        connection->sent += (size_t)bench_check_os(count, "send");
}

static void send_next(struct connection *connection, size_t size) {
    connection->sequence++;
    connection->sent = connection->received = 0;
    send_rest(connection, size);
}

/* True if this completes the `size` bytes of the reply. */
static bool receive_reply(struct connection *connection, size_t size, int flags) {
    static char data[RECEIVE_SIZE];
    ssize_t count;
    do {
        count = recv(connection->stream, data, sizeof data, flags);
        if (count < 0 && errno == EAGAIN)
            return false;
        if (bench_check_os(count, "recv") == 0)
            bench_fail("the server closed a connection");
        const char *expected = echo_payload(connection->sequence, size) + connection->received;
        connection->received += (size_t)count;
        if (connection->received > size || memcmp(data, expected, (size_t)count) != 0)
            bench_fail("a reply differs from its request");
    } while (count == sizeof data && connection->received < size);
    return connection->received == size;
}

void echo_round_trip(int stream, uint32_t sequence) {
    struct connection connection = {.stream = stream, .sequence = sequence};
    send_next(&connection, ECHO_REQUEST_SIZE);
    while (!receive_reply(&connection, ECHO_REQUEST_SIZE, 0))
        continue;
}

void echo_load_connect(const bench_server *server, size_t connections, size_t hot, size_t size) {
    load.poller = (int)bench_check_os(epoll_create1(EPOLL_CLOEXEC), "epoll_create1");
    load.connections = bench_allocate(hot, sizeof *load.connections);
    load.size = size;
    load.count = 0;
    for (uint32_t i = 0; i < connections; i++) {
        int stream = bench_connect_from(i / CONNECTIONS_A_SOURCE, &server->address);
        /* A connection that has answered has been accepted, so the backlog never overflows. */
        echo_round_trip(stream, i);
        if (i * hot % connections >= hot)
            continue;
        struct connection *connection = &load.connections[load.count++];
        *connection = (struct connection){.stream = stream, .sequence = i};
        struct epoll_event event = {.events =
                                        EPOLLIN | EPOLLET | (size > SURE_TO_FIT ? EPOLLOUT : 0),
                                    .data.ptr = connection};
        bench_check_os(epoll_ctl(load.poller, EPOLL_CTL_ADD, stream, &event), "epoll_ctl");
    }
}

double echo_load_run(const bench_server *server, uint64_t end_ns) {
    (void)server;
    for (size_t i = 0; i < load.count; i++)
        send_next(&load.connections[i], load.size);

    double messages = 0;
    for (size_t active = load.count; active > 0;) {
        struct epoll_event events[EVENTS];
        long ready = bench_check_os(epoll_wait(load.poller, events, EVENTS, 0), "epoll_wait");
        bool sending = bench_now_ns() < end_ns;
        for (long i = 0; i < ready; i++) {
            struct connection *connection = events[i].data.ptr;
            if (connection->sent < load.size && (events[i].events & EPOLLOUT))
                send_rest(connection, load.size);
            if (!(events[i].events & EPOLLIN) ||
                !receive_reply(connection, load.size, MSG_DONTWAIT))
                continue;
            messages++;
            if (sending)
                send_next(connection, load.size);
            else
                active--;
        }
    }
    return messages;
}

void echo_load_pace(double rate, size_t count, double *times_us) {
    static uint64_t seed;
    /* A ring, from the number of requests sent to that of replies, past those idle at first. */
    struct connection **idle = bench_allocate(load.count, sizeof(struct connection *));
    for (size_t i = 0; i < load.count; i++)
        idle[i] = &load.connections[i];

    uint64_t due_ns = bench_now_ns();
    for (size_t sent = 0, answered = 0; answered < count;) {
        uint64_t now_ns = bench_now_ns();
        if (sent < count && now_ns >= due_ns && sent - answered < load.count) {
            struct connection *connection = idle[sent++ % load.count];
            connection->sent_ns = now_ns;
            send_next(connection, load.size);
            double chance = (bench_random(&seed, UINT32_MAX) + 1.0) / UINT32_MAX;
            due_ns += (uint64_t)(-log(chance) * QUERN_SECOND / rate);
        }
        struct epoll_event events[EVENTS];
        long ready = bench_check_os(epoll_wait(load.poller, events, EVENTS, 0), "epoll_wait");
        for (long i = 0; i < ready; i++) {
            struct connection *connection = events[i].data.ptr;
            if (!receive_reply(connection, load.size, MSG_DONTWAIT))
                continue;
            times_us[answered] = (double)(bench_now_ns() - connection->sent_ns) / QUERN_MICROSECOND;
            idle[answered++ % load.count] = connection;
        }
    }
    free((void *)idle);
}
