#include "datagram.h"

#include "echo_load.h"
#include "sweep.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <uv.h>

enum {
    MOST_IN_FLIGHT = 64
};

static struct exchange {
    union {
        quern_op op;
        uv_udp_send_t request;
    };
    quern_address peer;
    char *data; /* One byte more than the plan's size, so that a datagram that is too long shows. */
} exchanges[2 * MOST_IN_FLIGHT];

static const datagram_plan *plan;
static quern_handle *served;

static void on_received(quern_op *op);

static void receive(struct exchange *exchange) {
    bench_check(quern_receive_from(&exchange->op, served, exchange->data, plan->size + 1,
                                   &exchange->peer, sweep_then(&exchange->op, on_received)),
                "quern_receive_from");
}

static void on_sent(quern_op *op) {
    bench_check(op->status, "send");
    receive(QUERN_CONTAINER_OF(op, struct exchange, op));
}

static void on_received(quern_op *op) {
    struct exchange *exchange = QUERN_CONTAINER_OF(op, struct exchange, op);
    bench_check(op->status, "receive");
    bench_check(quern_send_to(op, served, exchange->data, op->bytes, &exchange->peer,
                              sweep_then(op, on_sent)),
                "quern_send_to");
}

static void begin(quern_task *task) {
    (void)task;
    for (unsigned i = 0; i < plan->in_flight; i++)
        receive(&exchanges[i]);
}

void datagram_serve_quern(const bench_trial *trial, int descriptor) {
    bench_check(quern_socket_adopt(sweep_open(trial, 0), descriptor, &served),
                "quern_socket_adopt");
    sweep_run(begin);
}

/* libuv takes up to 20 datagrams in one recvmmsg, and wants 64 KiB for each. */
static void lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    static char shared[20 * 65536];
    (void)handle;
    (void)suggested;
    *buffer = uv_buf_init(shared, sizeof shared);
}

static void on_queued_reply_sent(uv_udp_send_t *request, int status) {
    (void)request;
    bench_check_uv(status, "send");
}

static void on_datagram(uv_udp_t *socket, ssize_t size, const uv_buf_t *buffer,
                        const struct sockaddr *peer, unsigned flags) {
    static size_t replies;
    (void)flags;
    bench_check_uv((int)size, "receive");
    if (!peer)
        return;
    uv_buf_t reply = {.base = buffer->base, .len = (size_t)size};
    if (!plan->libuv_queues) {
        bench_check_uv(uv_udp_try_send(socket, &reply, 1, peer), "uv_udp_try_send");
        return;
    }
    if (uv_udp_get_send_queue_count(socket) == BENCH_COUNT(exchanges) || reply.len > plan->size)
        bench_fail("no room for a reply");
    struct exchange *exchange = &exchanges[replies++ % BENCH_COUNT(exchanges)];
    reply.base = (char *)memcpy(exchange->data, reply.base, reply.len);
    bench_check_uv(uv_udp_send(&exchange->request, socket, &reply, 1, peer, on_queued_reply_sent),
                   "uv_udp_send");
}

void datagram_serve_libuv(const bench_trial *trial, int descriptor) {
    static uv_udp_t socket;
    (void)trial;
    unsigned flags = plan->in_flight > 1 ? UV_UDP_RECVMMSG : 0;
    bench_check_uv(uv_udp_init_ex(uv_default_loop(), &socket, flags), "uv_udp_init_ex");
    bench_check_uv(uv_udp_open(&socket, descriptor), "uv_udp_open");
    bench_check_uv(uv_udp_recv_start(&socket, lend_buffer, on_datagram), "uv_udp_recv_start");
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

static int client;
static struct iovec parts[MOST_IN_FLIGHT];
static struct mmsghdr messages[MOST_IN_FLIGHT];

static void send_requests(uint32_t sequence, unsigned count) {
    for (unsigned i = 0; i < count; i++) {
        parts[i].iov_base = (void *)echo_payload(sequence + i, plan->size);
        parts[i].iov_len = plan->size;
    }
    if (bench_check_os(sendmmsg(client, messages, count, 0), "sendmmsg") != (long)count)
        bench_fail("a batch was cut short");
}

static unsigned receive_replies(uint32_t sequence) {
    for (unsigned i = 0; i < plan->in_flight; i++) {
        parts[i].iov_base = exchanges[i].data;
        parts[i].iov_len = plan->size + 1;
    }
    int result = recvmmsg(client, messages, plan->in_flight, MSG_DONTWAIT, NULL);
    if (result < 0 && errno == EAGAIN)
        return 0;
    unsigned count = (unsigned)bench_check_os(result, "recvmmsg");
    for (unsigned i = 0; i < count; i++)
        if (messages[i].msg_len != plan->size ||
            memcmp(exchanges[i].data, echo_payload(sequence + i, plan->size), plan->size) != 0)
            bench_fail("a reply is wrong, lost or out of order");
    return count;
}

double datagram_load(const bench_server *server, uint64_t end_ns) {
    (void)server;
    uint32_t sent = 0;
    uint32_t answered = 0;
    for (;;) {
        if (sent - answered < plan->in_flight && (sent == 0 || bench_now_ns() < end_ns)) {
            send_requests(sent, plan->in_flight - (sent - answered));
            sent = answered + plan->in_flight;
        } else if (sent == answered) {
            return answered;
        }
        answered += receive_replies(answered);
    }
}

bench_server datagram_start(bench_serve_fn *serve, const bench_trial *trial) {
    plan = (const datagram_plan *)trial->plan;
    for (size_t i = 0; i < BENCH_COUNT(exchanges); i++)
        exchanges[i].data = (char *)bench_malloc(plan->size + 1);
    for (size_t i = 0; i < MOST_IN_FLIGHT; i++) {
        messages[i].msg_hdr.msg_iov = &parts[i];
        messages[i].msg_hdr.msg_iovlen = 1;
    }
    bench_server server = bench_server_start_udp(serve, trial);
    client = (int)bench_check_os(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket");
    bench_check_os(connect(client, (struct sockaddr *)&server.address, sizeof server.address),
                   "connect");
    return server;
}

static void measure(bench_serve_fn *serve, const bench_trial *trial, double *values) {
    bench_server server = datagram_start(serve, trial);
    sweep_measure(&server, datagram_load, values);
}

static void with_quern(const bench_trial *trial, double *values) {
    measure(datagram_serve_quern, trial, values);
}

static void with_libuv(const bench_trial *trial, double *values) {
    measure(datagram_serve_libuv, trial, values);
}

static void with_win32(const bench_trial *trial, double *values) {
    measure(datagram_serve_win32, trial, values);
}

#define SIDES(name, its_plan)                                                                      \
    SWEEP_PLANNED(name, its_plan, with_quern, with_libuv), .win32 = with_win32

static const datagram_plan tiny = {1, 1, false}, small = {1200, 24, false},
                           large = {60000, 2, false};

static const bench_variant variants[] = {
    {SIDES("1Bx1", tiny)}, {SIDES("1200Bx24", small)}, {SIDES("60000Bx2", large)}};

SWEEP_CASE(datagrams, "datagrams", "datagram", 3, variants,
           "UDP datagrams of 1 B to 60,000 B sent back, 1 to 24 in flight, server on one core")
