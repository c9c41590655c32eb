/* udp: a server on one core sends each 64 B datagram back. */
#include "datagram.h"

#include "echo_load.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

enum {
    SIZE = 64,
    MOST_PEERS = 64
};

static int peers[MOST_PEERS];
static long peer_count;

/* Each peer has one datagram in flight, so no two replies in a row have the same destination. */
static double load_from_peers(const bench_server *server, uint64_t end_ns) {
    (void)server;
    uint32_t answered = 0;
    do {
        for (uint32_t i = 0; i < peer_count; i++)
            bench_check_os(send(peers[i], echo_payload(answered + i, SIZE), SIZE, 0), "send");
        for (uint32_t i = 0; i < peer_count; i++, answered++) {
            char reply[SIZE + 1];
            ssize_t size;
            do
                size = recv(peers[i], reply, sizeof reply, MSG_DONTWAIT);
            while (size < 0 && errno == EAGAIN);
            if (size != SIZE || memcmp(reply, echo_payload(answered, SIZE), SIZE) != 0)
                bench_fail("a reply is wrong");
        }
    } while (bench_now_ns() < end_ns);
    return answered;
}

static void measure(bench_serve_fn *serve, const bench_trial *trial, double *values) {
    bench_server server = datagram_start(serve, trial);
    for (; peer_count < trial->parameter; peer_count++) {
        int peer = (int)bench_check_os(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket");
        bench_check_os(connect(peer, (struct sockaddr *)&server.address, sizeof server.address),
                       "connect");
        peers[peer_count] = peer;
    }
    rate_measure(&server, peer_count != 0 ? load_from_peers : datagram_load, 20,
                 20 * QUERN_MILLISECOND, values);
}

static void with_quern(const bench_trial *trial, double *values) {
    measure(datagram_serve_quern, trial, values);
}

static void with_libuv(const bench_trial *trial, double *values) {
    measure(datagram_serve_libuv, trial, values);
}

#define VARIANT(variant, in_flight, peer_sockets, queues, other_name)                              \
    {                                                                                              \
        .name = (variant), .setting = #in_flight, .quern = with_quern, .peer = with_libuv,         \
        .peer_name = (other_name), .target = 1, .parameter = (peer_sockets),                       \
        .plan = &(const datagram_plan) {                                                           \
            SIZE, (in_flight), (queues)                                                            \
        }                                                                                          \
    }

static const bench_variant variants[] = {
    VARIANT("main", 1, 0, false, "libuv"),
    VARIANT("main", 64, 0, false, "libuv"),
    VARIANT("queued", 64, 0, true, "libuv with sendmmsg"),
    VARIANT("peers", 64, MOST_PEERS, true, "libuv with sendmmsg"),
};

static const bench_case udp = {
    .name = "udp",
    .summary = "64 B datagrams sent back, 1 and 64 in flight or from 64 peers, server on one core",
    .per_backend = true,
    .rounds = 5,
    .metrics = {{.name = "rate", .unit = "datagrams/s", .better = BENCH_HIGHER},
                {.name = "cpu", .unit = "ns/datagram"},
                {.name = "busy", .unit = "%", .better = BENCH_NEITHER}},
    .variants = variants,
    .variant_count = BENCH_COUNT(variants),
};
BENCH_REGISTER(udp)
