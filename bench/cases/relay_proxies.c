#include "relay.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>
#include <uv.h>

enum {
    CHUNK_BYTES = 256 * 1024
};

struct sockaddr_in relay_target;

static int tunnel_with_quern(quern_handle *client, void *target) {
    quern_op op = {0};
    bench_check(QUERN_AWAIT(quern_connect, &op, quern_current_executor(), target, NULL), "connect");
    quern_handle *server = op.opened;
    int status = QUERN_AWAIT(quern_relay, &op, client, server, NULL);
    quern_discard(server);
    return status;
}

/* The runtime sees one core, so it has one worker. */
void relay_serve_quern(const bench_trial *trial, int listener) {
    quern_executor *pool = quern_pool(bench_runtime(trial));
    quern_address target;
    quern_server_config config = {.serve = tunnel_with_quern, .context = &target};
    quern_op op = {0};
    bench_check(quern_address_parse(&target, NULL, ntohs(relay_target.sin_port)), "the target");
    bench_check(quern_socket_adopt(pool, listener, &config.listener), "quern_socket_adopt");
    bench_check(QUERN_AWAIT(quern_serve, &op, pool, &config), "quern_serve");
}

/* libuv reads into one large buffer that stays in the cache, and writes at once. Only a write that
 * must wait takes that buffer with it, and stops the reading meanwhile. */

struct tunnel {
    uv_tcp_t ends[2];
    uv_connect_t connect;
    uv_shutdown_t shutdowns[2];
    uv_write_t writes[2];
    int ended, closed;
};

static char *spare_buffer;

static int other_end(const uv_stream_t *stream) {
    return stream == (uv_stream_t *)((struct tunnel *)stream->data)->ends;
}

static void on_closed(uv_handle_t *handle) {
    struct tunnel *tunnel = handle->data;
    if (++tunnel->closed == 2)
        free(tunnel);
}

static void close_tunnel(struct tunnel *tunnel) {
    for (int i = 0; i < 2; i++)
        if (!uv_is_closing((uv_handle_t *)&tunnel->ends[i]))
            uv_close((uv_handle_t *)&tunnel->ends[i], on_closed);
}

static void lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    (void)handle;
    (void)suggested;
    if (!spare_buffer)
        spare_buffer = bench_malloc(CHUNK_BYTES);
    *buffer = uv_buf_init(spare_buffer, CHUNK_BYTES);
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer);

static void on_written(uv_write_t *write, int status) {
    struct tunnel *tunnel = write->handle->data;
    if (spare_buffer)
        free(write->data);
    else
        spare_buffer = write->data;
    if (status < 0)
        close_tunnel(tunnel);
    else
        uv_read_start((uv_stream_t *)&tunnel->ends[other_end(write->handle)], lend_buffer, on_read);
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer) {
    struct tunnel *tunnel = stream->data;
    int other = other_end(stream);
    uv_stream_t *to = (uv_stream_t *)&tunnel->ends[other];
    if (size == UV_EOF && ++tunnel->ended == 1)
        uv_shutdown(&tunnel->shutdowns[other], to, NULL);
    else if (size < 0)
        close_tunnel(tunnel);
    if (size <= 0)
        return;
    uv_buf_t rest = uv_buf_init(buffer->base, (unsigned)size);
    int written = uv_try_write(to, &rest, 1);
    if (written == size)
        return;
    if (written > 0)
        rest = uv_buf_init(buffer->base + written, (unsigned)(size - written));
    tunnel->writes[other].data = spare_buffer;
    spare_buffer = NULL;
    uv_read_stop(stream);
    bench_check_uv(uv_write(&tunnel->writes[other], to, &rest, 1, on_written), "uv_write");
}

static void on_connected(uv_connect_t *connect, int status) {
    struct tunnel *tunnel = connect->handle->data;
    bench_check_uv(status, "connect");
    for (int i = 0; i < 2; i++)
        uv_read_start((uv_stream_t *)&tunnel->ends[i], lend_buffer, on_read);
}

static void on_client(uv_stream_t *listener, int status) {
    bench_check_uv(status, "accept");
    struct tunnel *tunnel = bench_malloc(sizeof *tunnel);
    tunnel->ended = tunnel->closed = 0;
    for (int i = 0; i < 2; i++) {
        uv_tcp_init(listener->loop, &tunnel->ends[i]);
        tunnel->ends[i].data = tunnel;
    }
    bench_check_uv(uv_accept(listener, (uv_stream_t *)tunnel->ends), "uv_accept");
    uv_tcp_nodelay(&tunnel->ends[1], 1);
    bench_check_uv(uv_tcp_connect(&tunnel->connect, &tunnel->ends[1],
                                  (struct sockaddr *)&relay_target, on_connected),
                   "uv_tcp_connect");
}

void relay_serve_libuv(const bench_trial *trial, int listener) {
    (void)trial;
    uv_tcp_t server;
    uv_tcp_init(uv_default_loop(), &server);
    bench_check_uv(uv_tcp_open(&server, listener), "uv_tcp_open");
    uv_tcp_nodelay(&server, 1); /* Clients inherit it. */
    bench_check_uv(uv_listen((uv_stream_t *)&server, SOMAXCONN, on_client), "uv_listen");
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

void relay_serve_haproxy(const bench_trial *trial, int listener) {
    (void)trial;
    int config = (int)bench_check_os(memfd_create("haproxy.cfg", 0), "memfd_create");
    bench_check_os(dprintf(config,
                           "global\n nbthread 1\n maxconn 200\n maxpipes 200\n tune.pipesize %d\n"
                           "listen relay\n mode tcp\n bind fd@%d\n"
                           " option splice-request\n option splice-response\n"
                           " timeout connect 1m\n timeout client 1m\n timeout server 1m\n"
                           " server target 127.0.0.1:%d\n",
                           CHUNK_BYTES, listener, ntohs(relay_target.sin_port)),
                   "writing HAProxy's config");
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", config);
    bench_check_os(fcntl(listener, F_SETFD, 0), "fcntl");
    bench_check_os(execl(RELAY_HAPROXY_PATH, "haproxy", "-db", "-q", "-f", path, (char *)NULL),
                   "starting HAProxy");
}

struct bare_flow {
    int from, to, pipe[2];
    ssize_t held;
};

static void open_bare_flow(struct bare_flow *flow, int listener, int epoll) {
    flow->from = (int)bench_check_os(accept4(listener, NULL, NULL, SOCK_NONBLOCK), "accept");
    flow->to = bench_connect(&relay_target);
    bench_check_os(fcntl(flow->to, F_SETFL, O_NONBLOCK), "fcntl");
    bench_check_os(pipe(flow->pipe), "pipe");
    bench_check_os(fcntl(flow->pipe[0], F_SETPIPE_SZ, CHUNK_BYTES), "F_SETPIPE_SZ");
    struct epoll_event in = {EPOLLIN | EPOLLET, {.ptr = flow}};
    struct epoll_event out = {EPOLLOUT | EPOLLET, {.ptr = flow}};
    bench_check_os(epoll_ctl(epoll, EPOLL_CTL_ADD, flow->from, &in), "epoll_ctl");
    bench_check_os(epoll_ctl(epoll, EPOLL_CTL_ADD, flow->to, &out), "epoll_ctl");
}

static void pump_bare_flow(struct bare_flow *flow) {
    for (ssize_t count = 0; count >= 0;) {
        bool fills = flow->held == 0;
        count = fills ? splice(flow->from, NULL, flow->pipe[1], NULL, 1 << 30, SPLICE_F_NONBLOCK)
                      : splice(flow->pipe[0], NULL, flow->to, NULL, (size_t)flow->held,
                               SPLICE_F_NONBLOCK);
        if (count == 0)
            return;
        if (count > 0)
            flow->held += fills ? count : -count;
    }
}

void relay_serve_bare(const bench_trial *trial, int listener) {
    int epoll = (int)bench_check_os(epoll_create1(0), "epoll_create1");
    for (long i = 0; i < trial->parameter; i++)
        open_bare_flow(bench_allocate(1, sizeof(struct bare_flow)), listener, epoll);
    for (struct epoll_event events[64];;)
        for (int i = epoll_wait(epoll, events, BENCH_COUNT(events), -1); i > 0; i--)
            pump_bare_flow(events[i - 1].data.ptr);
}
