/* udp-flow on libuv, and with nothing but system calls. */
#include "udp_flow.h"

#include <netinet/udp.h>
#include <string.h>
#include <sys/socket.h>
#include <uv.h>

static void set_udp_option(int socket, int name, int value) {
    bench_check_os(setsockopt(socket, IPPROTO_UDP, name, &value, sizeof value), "setsockopt");
}

static size_t run_bytes(size_t first) {
    return (FLOW_BURST - first < FLOW_RUN ? FLOW_BURST - first : FLOW_RUN) * FLOW_SIZE;
}

static uv_udp_t handle;
static bool sends_runs;
static size_t unfinished;

/* libuv takes up to 20 datagrams in one recvmmsg, and wants 64 KiB for each. */
static void lend_buffer(uv_handle_t *unused, size_t suggested, uv_buf_t *buffer) {
    static char shared[20 * 65536];
    (void)unused;
    (void)suggested;
    *buffer = uv_buf_init(shared, sizeof shared);
}

static void open_handle(int socket, unsigned flags, uv_udp_recv_cb on_received) {
    bench_check_uv(uv_udp_init_ex(uv_default_loop(), &handle, flags), "uv_udp_init_ex");
    bench_check_uv(uv_udp_open(&handle, socket), "uv_udp_open");
    bench_check_uv(uv_udp_recv_start(&handle, lend_buffer, on_received), "uv_udp_recv_start");
}

static void on_datagram(uv_udp_t *socket, ssize_t size, const uv_buf_t *buffer,
                        const struct sockaddr *peer, unsigned flags) {
    (void)flags;
    bench_check_uv((int)size, "receive");
    if (peer && flow_check(buffer->base, (size_t)size, (size_t)size))
        bench_check_uv(uv_udp_try_send(socket, &(uv_buf_t){buffer->base, 1}, 1, NULL),
                       "uv_udp_try_send");
}

static void run_libuv(void) {
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

static void receive_with_libuv(const bench_trial *trial, int socket) {
    (void)trial;
    open_handle(socket, UV_UDP_RECVMMSG, on_datagram);
    run_libuv();
}

static void send_burst(void);

static void end_step(void) {
    if (--unfinished != 0)
        return;
    if (flow_goes_on())
        send_burst();
    else
        uv_stop(uv_default_loop());
}

static void on_sent(uv_udp_send_t *request, int status) {
    (void)request;
    bench_check_uv(status, "send");
    end_step();
}

/* Those behind the first are queued, and leave by sendmmsg. */
static void send_burst(void) {
    static uv_udp_send_t requests[FLOW_BURST];
    unfinished = 1;
    for (size_t i = 0; i < FLOW_BURST; i += sends_runs ? FLOW_RUN : 1, unfinished++) {
        uv_buf_t data = sends_runs ? (uv_buf_t){flow_block() + i * FLOW_SIZE, run_bytes(i)}
                                   : (uv_buf_t){flow_packet(i), FLOW_SIZE};
        bench_check_uv(uv_udp_send(&requests[i], &handle, &data, 1, NULL, on_sent), "uv_udp_send");
    }
}

static void on_acknowledged(uv_udp_t *socket, ssize_t size, const uv_buf_t *buffer,
                            const struct sockaddr *peer, unsigned flags) {
    (void)socket;
    (void)buffer;
    (void)flags;
    bench_check_uv((int)size, "receive");
    if (peer)
        end_step();
}

static void open_libuv_sender(const bench_trial *trial, int socket) {
    sends_runs = ((const flow_plan *)trial->plan)->sends_runs;
    if (sends_runs)
        set_udp_option(socket, UDP_SEGMENT, FLOW_SIZE);
    open_handle(socket, 0, on_acknowledged);
}

static void send_with_libuv(void) {
    send_burst();
    run_libuv();
}

const flow_ends flow_libuv = {receive_with_libuv, open_libuv_sender, send_with_libuv};

static int bare_sender;

static void receive_bare(const bench_trial *trial, int socket) {
    static char data[QUERN_BATCH_SIZE];
    (void)trial;
    set_udp_option(socket, UDP_GRO, 1);
    for (;;) {
        size_t control[8];
        struct iovec room = {data, sizeof data};
        struct msghdr header = {.msg_iov = &room,
                                .msg_iovlen = 1,
                                .msg_control = control,
                                .msg_controllen = sizeof control};
        int size = (int)bench_check_os(recvmsg(socket, &header, 0), "recvmsg"), segment_size = size;
        if (CMSG_FIRSTHDR(&header))
            memcpy(&segment_size, CMSG_DATA((struct cmsghdr *)control), sizeof segment_size);
        if (flow_check(data, (size_t)size, (size_t)segment_size))
            bench_check_os(send(socket, "", 1, 0), "send");
    }
}

static void open_bare_sender(const bench_trial *trial, int socket) {
    (void)trial;
    bare_sender = socket;
    set_udp_option(socket, UDP_SEGMENT, FLOW_SIZE);
}

static void send_bare(void) {
    char byte;
    do {
        for (size_t i = 0; i < FLOW_BURST; i += FLOW_RUN)
            bench_check_os(send(bare_sender, flow_block() + i * FLOW_SIZE, run_bytes(i), 0),
                           "send");
        bench_check_os(recv(bare_sender, &byte, 1, 0), "recv");
    } while (flow_goes_on());
}

const flow_ends flow_bare = {receive_bare, open_bare_sender, send_bare};
