/* tls-echo: what a message costs a TLS server on one core. tls-memory: how much its resident memory
 * grows for each connection that has echoed once and is then silent. */
#include "tls.h"

#include <sys/epoll.h>

#define SLICE_NS (30 * QUERN_MILLISECOND)

enum {
    SLICES = 15,
    EVENTS = 256,
    WARM_UP_CONNECTIONS = 16
};

static struct {
    const tls_plan *plan;
    int poller;
    struct client {
        SSL *ssl;
        uint32_t sequence;
        size_t received;
    } * clients;
} load;

static void send_next(struct client *client) {
    client->received = 0;
    tls_send(client->ssl, ++client->sequence, load.plan->size);
}

/* It polls without sleeping, so that the server never pays for waking it. */
static double run_load(const bench_server *server, uint64_t end_ns) {
    (void)server;
    for (size_t i = 0; i < load.plan->connections; i++)
        send_next(&load.clients[i]);
    double messages = 0;
    for (size_t active = load.plan->connections; active > 0;) {
        struct epoll_event events[EVENTS];
        long ready = bench_check_os(epoll_wait(load.poller, events, EVENTS, 0), "epoll_wait");
        bool sending = bench_now_ns() < end_ns;
        for (long i = 0; i < ready; i++) {
            struct client *client = events[i].data.ptr;
            if (client->received == load.plan->size ||
                !tls_receive(client->ssl, client->sequence, load.plan->size, &client->received))
                continue;
            messages++;
            if (sending)
                send_next(client);
            else
                active--;
        }
    }
    return messages;
}

static void measure_echo(bench_serve_fn *serve, const bench_trial *trial, double *values) {
    bench_server server = tls_server_start(serve, trial, false);
    load.plan = trial->plan;
    load.poller = (int)bench_check_os(epoll_create1(0), "epoll_create1");
    load.clients = bench_allocate(load.plan->connections, sizeof *load.clients);
    for (uint32_t i = 0; i < load.plan->connections; i++) {
        struct client *client = &load.clients[i];
        *client = (struct client){.ssl = tls_client_open(&server), .sequence = i};
        struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.ptr = client};
        bench_check_os(epoll_ctl(load.poller, EPOLL_CTL_ADD, SSL_get_fd(client->ssl), &event),
                       "epoll_ctl");
    }
    double figures[3];
    rate_measure(&server, run_load, SLICES, SLICE_NS, figures);
    values[0] = figures[1];
    values[1] = figures[0];
    values[2] = figures[2];
}

static double resident_with(const bench_server *server, size_t further_connections) {
    for (size_t i = 0; i < further_connections; i++)
        tls_client_open(server);
    bench_sleep(50 * QUERN_MILLISECOND);
    return (double)bench_resident_bytes(server->process);
}

static void measure_memory(bench_serve_fn *serve, const bench_trial *trial, double *values) {
    const tls_plan *plan = trial->plan;
    bench_server server = tls_server_start(serve, trial, false);
    double before = resident_with(&server, WARM_UP_CONNECTIONS);
    values[0] = (resident_with(&server, plan->connections) - before) / (double)plan->connections;
    bench_server_stop(&server);
}

#define TRIAL(what, server)                                                                        \
    static void what##_with_##server(const bench_trial *trial, double *values) {                   \
        measure_##what(tls_serve_##server, trial, values);                                         \
    }
TRIAL(echo, quern)
TRIAL(echo, bare)
TRIAL(echo, asio)
TRIAL(memory, quern)
TRIAL(memory, bare)
TRIAL(memory, asio)

#define BARE(what) .quern = what##_with_quern, .peer = what##_with_bare, .peer_name = "bare epoll"
#define ASIO(what) .quern = what##_with_quern, .peer = what##_with_asio, .peer_name = "Asio"

static const tls_plan small = {1000, ECHO_REQUEST_SIZE, false};
static const tls_plan large = {64, TLS_RECORD_SIZE, false};
static const tls_plan pipelined = {64, TLS_PIPELINE_DEPTH *ECHO_REQUEST_SIZE, true};

static const bench_variant echo_variants[] = {
    {.name = "main", .setting = "64B", .plan = &small, BARE(echo), .target = 0.95},
    {.name = "main", .setting = "16KiB", .plan = &large, BARE(echo), .target = 0.95},
    {.name = "main", .setting = "pipelined", .plan = &pipelined, BARE(echo), .target = 0.95},
    {.name = "asio", .setting = "64B", .plan = &small, ASIO(echo)},
    {.name = "asio", .setting = "16KiB", .plan = &large, ASIO(echo)},
    {.name = "asio", .setting = "pipelined", .plan = &pipelined, ASIO(echo)},
};

static const bench_case tls_echo = {
    .name = "tls-echo",
    .summary = "TLS ping-pong: 64 B on 1,000 connections; 16 KiB, and 16 pipelined, on 64",
    .rounds = 3,
    .metrics = {{.name = "cpu", .unit = "ns/round trip"},
                {.name = "rate", .unit = "round trips/s", .better = BENCH_HIGHER},
                {.name = "busy", .unit = "%", .better = BENCH_NEITHER}},
    .variants = echo_variants,
    .variant_count = BENCH_COUNT(echo_variants),
};
BENCH_REGISTER(tls_echo)

static const bench_variant memory_variants[] = {
    {.name = "main", .plan = &small, ASIO(memory), .target = 4},
    {.name = "bare", .plan = &small, BARE(memory)},
};

static const bench_case tls_memory = {
    .name = "tls-memory",
    .summary = "server memory for each of 1,000 silent TLS connections",
    .rounds = 3,
    .metrics = {{.name = "growth", .unit = "B/connection"}},
    .variants = memory_variants,
    .variant_count = BENCH_COUNT(memory_variants),
};
BENCH_REGISTER(tls_memory)
