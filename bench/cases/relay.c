/* relay and relay-short: a TCP proxy on one core. One thread on the other core is both the clients
 * and the target. Each trial has a network namespace of its own, where the system allows that. */
#include "relay.h"
#include "rate.h"

#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    MOST_STREAMS = 32,
    CHUNK_BYTES = 1024 * 1024,
    MOST_BYTES_ON_THE_WAY = 4 * CHUNK_BYTES,
    MESSAGE_BYTES = 64
};

static struct stream {
    int client, server;
    uint64_t sent, received;
} streams[MOST_STREAMS];
static long stream_count;
static int target;
static char pattern[2 * CHUNK_BYTES], arrived[CHUNK_BYTES];

static bool enter_private_network(void) {
    if (unshare(CLONE_NEWNET) < 0 && unshare(CLONE_NEWUSER | CLONE_NEWNET) < 0)
        return false;
    int control = (int)bench_check_os(socket(AF_INET, SOCK_DGRAM, 0), "socket");
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    bench_check_os(ioctl(control, SIOCSIFFLAGS, &loopback), "bringing loopback up");
    close(control);
    /* Where the default is BBR, its pacing timers take more time than the proxy does. */
    int algorithm = open("/proc/sys/net/ipv4/tcp_congestion_control", O_WRONLY);
    if (algorithm >= 0) {
        bench_check_os(write(algorithm, "reno", 4), "choosing the congestion control");
        close(algorithm);
    }
    return true;
}

static bench_server start_proxy(bench_serve_fn *serve, const bench_trial *trial) {
    bool is_private = enter_private_network();
    if (serve == relay_serve_haproxy && (!is_private || access(RELAY_HAPROXY_PATH, X_OK) < 0))
        bench_skip("this needs HAProxy, and a network namespace to run it in");
    uint64_t random = 1;
    for (size_t i = 0; i < CHUNK_BYTES; i++)
        pattern[i] = pattern[CHUNK_BYTES + i] = (char)bench_random(&random, 256);
    stream_count = trial->parameter;
    target = bench_listen(&relay_target);
    return bench_server_start(serve, trial);
}

static size_t count_of(ssize_t result, const char *what) {
    return result < 0 && errno == EAGAIN ? 0 : (size_t)bench_check_os(result, what);
}

/* It polls, so that the proxy never pays for waking it. Of each receive it compares the start, and
 * has the kernel drop the rest, to keep up. */
static size_t move(struct stream *stream, bool sends) {
    if (sends && stream->sent - stream->received < MOST_BYTES_ON_THE_WAY)
        stream->sent += count_of(
            send(stream->client, pattern + stream->sent % CHUNK_BYTES, CHUNK_BYTES, MSG_DONTWAIT),
            "send");
    size_t size = count_of(recv(stream->server, arrived, 256, MSG_DONTWAIT), "recv");
    if (memcmp(arrived, pattern + stream->received % CHUNK_BYTES, size) != 0)
        bench_fail("the target got the wrong bytes");
    if (size != 0)
        size += count_of(
            recv(stream->server, NULL, MOST_BYTES_ON_THE_WAY, MSG_DONTWAIT | MSG_TRUNC), "recv");
    stream->received += size;
    return size;
}

static double load_bulk(const bench_server *proxy, uint64_t end_ns) {
    (void)proxy;
    uint64_t bytes = 0;
    while (bench_now_ns() < end_ns)
        for (long i = 0; i < stream_count; i++)
            bytes += move(&streams[i], true);
    for (long i = 0; i < stream_count; i++)
        while (streams[i].received != streams[i].sent)
            bytes += move(&streams[i], false);
    return (double)bytes / (1 << 30);
}

/* Stores the CPU time first, in units of `cpu_ns`. */
static void measure(const bench_server *proxy, rate_load_fn *load, double cpu_ns, double *values) {
    rate_measure(proxy, load, 10, 20 * QUERN_MILLISECOND, values);
    double rate = values[0];
    values[0] = values[1] / cpu_ns;
    values[1] = rate;
}

static void measure_bulk(bench_serve_fn *serve, const bench_trial *trial, double *values) {
    bench_server proxy = start_proxy(serve, trial);
    for (long i = 0; i < stream_count; i++) {
        streams[i].client = bench_connect(&proxy.address);
        streams[i].server = (int)bench_check_os(accept(target, NULL, NULL), "accept");
    }
    measure(&proxy, load_bulk, QUERN_MILLISECOND, values);
}

static void expect(int socket, size_t size) {
    ssize_t count;
    while ((count = recv(socket, arrived, sizeof arrived, MSG_DONTWAIT)) < 0 && errno == EAGAIN) {
    }
    if (bench_check_os(count, "recv") != (long)size || memcmp(arrived, pattern, size) != 0)
        bench_fail("a message was changed");
}

/* A request, a reply, and then an end from the target and from the client. */
static double load_short(const bench_server *proxy, uint64_t end_ns) {
    struct stream *end = streams + stream_count;
    double connections = 0;
    for (; bench_now_ns() < end_ns; connections += (double)stream_count) {
        for (struct stream *stream = streams; stream < end; stream++) {
            stream->client = bench_connect(&proxy->address);
            bench_check_os(send(stream->client, pattern, MESSAGE_BYTES, 0), "send");
        }
        for (struct stream *stream = streams; stream < end; stream++) {
            int server = (int)bench_check_os(accept(target, NULL, NULL), "accept");
            expect(server, MESSAGE_BYTES);
            bench_check_os(send(server, pattern, MESSAGE_BYTES, 0), "send");
            close(server);
        }
        for (struct stream *stream = streams; stream < end; stream++) {
            expect(stream->client, MESSAGE_BYTES);
            expect(stream->client, 0);
            shutdown(stream->client, SHUT_WR);
            close(stream->client);
        }
    }
    return connections;
}

static void measure_short(bench_serve_fn *serve, const bench_trial *trial, double *values) {
    bench_server proxy = start_proxy(serve, trial);
    measure(&proxy, load_short, 1, values);
}

#define TRIAL(load, proxy)                                                                         \
    static void load##_##proxy(const bench_trial *trial, double *values) {                         \
        measure_##load(relay_serve_##proxy, trial, values);                                        \
    }
TRIAL(bulk, quern)
TRIAL(bulk, libuv)
TRIAL(bulk, bare)
TRIAL(bulk, haproxy)
TRIAL(short, quern)
TRIAL(short, libuv)
TRIAL(short, haproxy)

#define VARIANT(variant, count, load, proxy, proxy_name, least)                                    \
    {                                                                                              \
        .name = (variant), .setting = #count, .parameter = (count), .quern = load##_quern,         \
        .peer = load##_##proxy, .peer_name = (proxy_name), .target = (least)                       \
    }

static const bench_variant bulk_variants[] = {
    VARIANT("main", 1, bulk, libuv, "libuv", 1.9),
    VARIANT("main", 8, bulk, libuv, "libuv", 1.9),
    VARIANT("bare", 1, bulk, bare, "a bare splice loop", 0),
    VARIANT("bare", 8, bulk, bare, "a bare splice loop", 0),
    VARIANT("haproxy", 1, bulk, haproxy, "HAProxy, splicing", 0),
    VARIANT("haproxy", 8, bulk, haproxy, "HAProxy, splicing", 0)};

static const bench_case relay = {
    .name = "relay",
    .summary = "bulk data through a TCP proxy on one core, on 1 and 8 streams",
    .rounds = 5,
    .metrics = {{.name = "cpu", .unit = "ms/GiB"},
                {.name = "rate", .unit = "GiB/s", .better = BENCH_HIGHER},
                {.name = "busy", .unit = "%", .better = BENCH_NEITHER}},
    .variants = bulk_variants,
    .variant_count = BENCH_COUNT(bulk_variants),
};
BENCH_REGISTER(relay)

static const bench_variant short_variants[] = {
    VARIANT("main", 1, short, libuv, "libuv", 0), VARIANT("main", 32, short, libuv, "libuv", 0),
    VARIANT("haproxy", 32, short, haproxy, "HAProxy", 0)};

static const bench_case relay_short = {
    .name = "relay-short",
    .summary = "connect, one 64 B exchange and close, through that proxy; 1 and 32 at once",
    .rounds = 5,
    .metrics = {{.name = "cpu", .unit = "ns/connection"},
                {.name = "rate", .unit = "connections/s", .better = BENCH_HIGHER},
                {.name = "busy", .unit = "%", .better = BENCH_NEITHER}},
    .variants = short_variants,
    .variant_count = BENCH_COUNT(short_variants),
};
BENCH_REGISTER(relay_short)
