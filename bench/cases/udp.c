/* udp: a server on one core sends each 64 B datagram back. The generator polls without sleeping. */
#include "echo.h"
#include "rate.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>
#include <uv.h>

enum {
    MOST_IN_FLIGHT = 64, /* Few enough for the default socket buffers to drop none. */
    LARGEST_DATAGRAM = 1500
};

static struct exchange {
    union {
        quern_op op;
        uv_udp_send_t request;
    };
    quern_address peer;
    char data[LARGEST_DATAGRAM];
} exchanges[2 * MOST_IN_FLIGHT];

static void on_received(quern_op *op);

static void receive(struct exchange *exchange, quern_handle *socket) {
    bench_check(quern_receive_from(&exchange->op, socket, exchange->data, sizeof exchange->data,
                                   &exchange->peer, on_received),
                "quern_receive_from");
}

static void on_sent(quern_op *op) {
    bench_check(op->status, "send");
    receive(QUERN_CONTAINER_OF(op, struct exchange, op), op->handle);
}

static void on_received(quern_op *op) {
    struct exchange *exchange = QUERN_CONTAINER_OF(op, struct exchange, op);
    bench_check(op->status, "receive");
    bench_check(quern_send_to(op, op->handle, exchange->data, op->bytes, &exchange->peer, on_sent),
                "quern_send_to");
}

static void serve_quern(const bench_trial *trial, int descriptor) {
    quern_runtime *runtime = bench_runtime(trial);
    quern_handle *socket;
    bench_check(quern_socket_adopt(quern_pool(runtime), descriptor, &socket), "quern_socket_adopt");
    for (long i = 0; i < trial->parameter; i++)
        receive(&exchanges[i], socket);
    bench_check(quern_runtime_wait(runtime), "quern_runtime_wait");
}

/* libuv takes up to 20 datagrams in one recvmmsg, and wants 64 KiB for each. */
static void lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    static char shared[20 * 65536];
    (void)handle;
    (void)suggested;
    *buffer = (uv_buf_t){.base = shared, .len = sizeof shared};
}

static void on_queued_reply_sent(uv_udp_send_t *request, int status) {
    (void)request;
    bench_check_uv(status, "send");
}

/* Replies that are queued leave in one sendmmsg, but must be copied first. */
static bool libuv_queues;

static void on_datagram(uv_udp_t *socket, ssize_t size, const uv_buf_t *buffer,
                        const struct sockaddr *peer, unsigned flags) {
    static size_t replies;
    (void)flags;
    bench_check_uv((int)size, "receive");
    if (!peer)
        return;
    uv_buf_t reply = {.base = buffer->base, .len = (size_t)size};
    if (!libuv_queues) {
        bench_check_uv(uv_udp_try_send(socket, &reply, 1, peer), "uv_udp_try_send");
        return;
    }
    if (uv_udp_get_send_queue_count(socket) == BENCH_COUNT(exchanges) || size > LARGEST_DATAGRAM)
        bench_fail("no room for a reply");
    struct exchange *exchange = &exchanges[replies++ % BENCH_COUNT(exchanges)];
    reply.base = memcpy(exchange->data, reply.base, reply.len);
    bench_check_uv(uv_udp_send(&exchange->request, socket, &reply, 1, peer, on_queued_reply_sent),
                   "uv_udp_send");
}

static void serve_libuv(const bench_trial *trial, int descriptor) {
    static uv_udp_t socket;
    unsigned flags = trial->parameter > 1 ? UV_UDP_RECVMMSG : 0;
    bench_check_uv(uv_udp_init_ex(uv_default_loop(), &socket, flags), "uv_udp_init_ex");
    bench_check_uv(uv_udp_open(&socket, descriptor), "uv_udp_open");
    bench_check_uv(uv_udp_recv_start(&socket, lend_buffer, on_datagram), "uv_udp_recv_start");
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

static int client;
static unsigned window;

static void send_requests(uint32_t sequence, unsigned count) {
    struct iovec parts[MOST_IN_FLIGHT];
    struct mmsghdr messages[MOST_IN_FLIGHT];
    for (unsigned i = 0; i < count; i++) {
        parts[i] = (struct iovec){(void *)echo_payload(sequence + i), ECHO_REQUEST_SIZE};
        messages[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &parts[i], .msg_iovlen = 1}};
    }
    if (bench_check_os(sendmmsg(client, messages, count, 0), "sendmmsg") != (long)count)
        bench_fail("a batch was cut short");
}

static unsigned receive_replies(uint32_t sequence) {
    char data[MOST_IN_FLIGHT][ECHO_REQUEST_SIZE + 1];
    struct iovec parts[MOST_IN_FLIGHT];
    struct mmsghdr messages[MOST_IN_FLIGHT];
    for (unsigned i = 0; i < window; i++) {
        parts[i] = (struct iovec){data[i], sizeof data[i]};
        messages[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &parts[i], .msg_iovlen = 1}};
    }
    int result = recvmmsg(client, messages, window, MSG_DONTWAIT, NULL);
    if (result < 0 && errno == EAGAIN)
        return 0;
    unsigned count = (unsigned)bench_check_os(result, "recvmmsg");
    for (unsigned i = 0; i < count; i++)
        if (messages[i].msg_len != ECHO_REQUEST_SIZE ||
            memcmp(data[i], echo_payload(sequence + i), ECHO_REQUEST_SIZE) != 0)
            bench_fail("a reply is wrong, lost or out of order");
    return count;
}

static double load(const bench_server *server, uint64_t end_ns) {
    (void)server;
    uint32_t sent = 0;
    uint32_t answered = 0;
    do {
        if (sent - answered < window && (sent == 0 || bench_now_ns() < end_ns)) {
            send_requests(sent, window - (sent - answered));
            sent = answered + window;
        } else if (sent == answered) {
            return answered;
        }
        answered += receive_replies(answered);
    } while (true);
}

static int open_socket(void) {
    return (int)bench_check_os(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket");
}

static void measure(bench_serve_fn *serve, const bench_trial *trial, double *values) {
    bench_server server = {
        .address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}}};
    struct sockaddr *address = (struct sockaddr *)&server.address;
    socklen_t size = sizeof server.address;
    int served = open_socket();
    bench_check_os(bind(served, address, size), "bind");
    bench_check_os(getsockname(served, address, &size), "getsockname");
    server.process = bench_fork();
    if (server.process == 0) {
        bench_pin(BENCH_SERVER_CORE);
        serve(trial, served);
        bench_fail("the server stopped serving");
    }
    close(served);
    bench_pin(BENCH_LOAD_CORE);
    client = open_socket();
    bench_check_os(connect(client, address, size), "connect");
    window = (unsigned)trial->parameter;
    rate_measure(&server, load, 20, 20 * QUERN_MILLISECOND, values);
}

static void with_quern(const bench_trial *trial, double *values) {
    measure(serve_quern, trial, values);
}

static void with_libuv(const bench_trial *trial, double *values) {
    measure(serve_libuv, trial, values);
}

static void with_libuv_queueing(const bench_trial *trial, double *values) {
    libuv_queues = true;
    measure(serve_libuv, trial, values);
}

#define VARIANT(variant, in_flight, other, other_name)                                             \
    {                                                                                              \
        .name = (variant), .setting = #in_flight, .parameter = (in_flight), .quern = with_quern,   \
        .peer = (other), .peer_name = (other_name), .target = 1                                    \
    }

static const bench_variant variants[] = {
    VARIANT("main", 1, with_libuv, "libuv"),
    VARIANT("main", 64, with_libuv, "libuv"),
    VARIANT("queued", 64, with_libuv_queueing, "libuv with sendmmsg"),
};

static const bench_case udp = {
    .name = "udp",
    .summary = "64 B datagrams sent back, 1 and 64 in flight, server on one core",
    .per_backend = true,
    .rounds = 5,
    .metrics = {{.name = "rate", .unit = "datagrams/s", .better = BENCH_HIGHER},
                {.name = "cpu", .unit = "ns/datagram"},
                {.name = "busy", .unit = "%", .better = BENCH_NEITHER}},
    .variants = variants,
    .variant_count = BENCH_COUNT(variants),
};
BENCH_REGISTER(udp)
