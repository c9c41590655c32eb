/* udp-flow: 1,200 B datagrams to one peer, by the CPU time of both ends, which have a core each. */
#include "udp_flow.h"

#include "rate.h"

#include <string.h>
#include <sys/socket.h>

enum {
    PACKET_STRIDE = 1536,
    RECEIVE_BUFFER = 4 * 1024 * 1024
};

static const flow_ends *ends;
static char packets[FLOW_BURST][PACKET_STRIDE], block[FLOW_BURST][FLOW_SIZE];
static uint64_t end_of_slice_ns, bursts, sender_cpu_ns, counted_bursts;

char *flow_packet(size_t index) {
    return packets[index];
}

char *flow_block(void) {
    return (char *)block;
}

/* Each datagram ends in its index. */
bool flow_check(const char *data, size_t size, size_t segment_size) {
    static uint32_t expected;
    if (segment_size != FLOW_SIZE || size % FLOW_SIZE != 0)
        bench_fail("a datagram has the wrong size");
    for (size_t end = FLOW_SIZE; end <= size; end += FLOW_SIZE, expected++)
        if (memcmp(data + end - sizeof expected, &expected, sizeof expected) != 0)
            bench_fail("a datagram is wrong, lost or out of order");
    expected %= FLOW_BURST;
    return expected == 0;
}

bool flow_goes_on(void) {
    bursts++;
    return bench_now_ns() < end_of_slice_ns;
}

/* Whether a whole burst now fits in the socket. Only a privileged process may pass the limit. */
static bool make_room(int socket) {
    int size = RECEIVE_BUFFER;
    socklen_t length = sizeof size;
    if (setsockopt(socket, SOL_SOCKET, SO_RCVBUFFORCE, &size, length) < 0)
        bench_check_os(setsockopt(socket, SOL_SOCKET, SO_RCVBUF, &size, length), "SO_RCVBUF");
    bench_check_os(getsockopt(socket, SOL_SOCKET, SO_RCVBUF, &size, &length), "SO_RCVBUF");
    return size >= RECEIVE_BUFFER;
}

static void serve(const bench_trial *trial, int socket) {
    struct sockaddr_in sender;
    socklen_t size = sizeof sender;
    char greeting;
    make_room(socket);
    bench_check_os(recvfrom(socket, &greeting, 1, 0, (struct sockaddr *)&sender, &size),
                   "recvfrom");
    bench_check_os(connect(socket, (struct sockaddr *)&sender, size), "connect");
    bench_check_os(send(socket, &greeting, 1, 0), "send");
    ends->receive(trial, socket);
}

static double load(const bench_server *server, uint64_t end_ns) {
    (void)server;
    bool warms_up = end_of_slice_ns == 0;
    uint64_t before_ns = bench_cpu_ns(0);
    end_of_slice_ns = end_ns;
    bursts = 0;
    ends->send();
    sender_cpu_ns += warms_up ? 0 : bench_cpu_ns(0) - before_ns;
    counted_bursts += warms_up ? 0 : bursts;
    return (double)(bursts * FLOW_BURST);
}

static void measure(const flow_ends *chosen, const bench_trial *trial, double *values) {
    ends = chosen;
    for (uint32_t i = 0; i < FLOW_BURST; i++) {
        memset(block[i], 'q', FLOW_SIZE);
        memcpy(block[i] + FLOW_SIZE - sizeof i, &i, sizeof i);
        memcpy(packets[i], block[i], FLOW_SIZE);
    }
    int sender = (int)bench_check_os(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket");
    if (!make_room(sender))
        bench_skip("net.core.rmem_max is below %d", RECEIVE_BUFFER);
    bench_server server = bench_server_start_udp(serve, trial);
    char greeting = 0;
    bench_check_os(connect(sender, (struct sockaddr *)&server.address, sizeof server.address),
                   "connect");
    bench_check_os(send(sender, &greeting, 1, 0), "send");
    bench_check_os(recv(sender, &greeting, 1, 0), "recv");
    ends->open_sender(trial, sender);

    double receiver[3];
    rate_measure(&server, load, 10, 15 * QUERN_MILLISECOND, receiver);
    values[1] = (double)sender_cpu_ns / (double)(counted_bursts * FLOW_BURST);
    values[2] = receiver[1];
    values[0] = values[1] + values[2];
    values[3] = receiver[0];
}

static void with_quern(const bench_trial *trial, double *values) {
    measure(&flow_quern, trial, values);
}

/* libuv has no call for a run, but its user can set UDP_SEGMENT on the descriptor. It does not pass
 * on the control message that GRO needs. */
static void with_libuv(const bench_trial *trial, double *values) {
    measure(&flow_libuv, trial, values);
}

static void with_plain_libuv(const bench_trial *trial, double *values) {
    static const flow_plan single_sends = {false, false};
    bench_trial plain = *trial;
    plain.plan = &single_sends;
    with_libuv(&plain, values);
}

static void with_bare_loop(const bench_trial *trial, double *values) {
    measure(&flow_bare, trial, values);
}

static const flow_plan plain = {false, false}, batches = {false, true}, runs = {true, true};

#define VARIANT(variant, its_setting, its_plan, other, other_name, ratio)                          \
    {                                                                                              \
        .name = (variant), .setting = (its_setting), .plan = &(its_plan), .quern = with_quern,     \
        .peer = (other), .peer_name = (other_name), .target = (ratio)                              \
    }

static const bench_variant variants[] = {
    VARIANT("main", NULL, plain, with_plain_libuv, "libuv", 2),
    VARIANT("batched", "receives", batches, with_plain_libuv, "libuv", 10),
    VARIANT("batched", "both", runs, with_plain_libuv, "libuv", 10),
    VARIANT("by-hand", NULL, runs, with_libuv, "libuv with UDP_SEGMENT", 0),
    VARIANT("bare", NULL, runs, with_bare_loop, "a bare GSO and GRO loop", 0),
};

static const bench_case udp_flow = {
    .name = "udp-flow",
    .summary = "1,200 B datagrams to one peer, by the CPU time of both ends",
    .per_backend = true,
    .rounds = 5,
    .metrics = {{.name = "cpu", .unit = "ns/datagram"},
                {.name = "sender", .unit = "ns/datagram"},
                {.name = "receiver", .unit = "ns/datagram"},
                {.name = "rate", .unit = "datagrams/s", .better = BENCH_HIGHER}},
    .variants = variants,
    .variant_count = BENCH_COUNT(variants),
};
BENCH_REGISTER(udp_flow)
