/* tls-flood: the latency of open connections while 100 clients shake hands without pause, with an
 * RSA key, and the server has one thread on one core.
 *
 * Those clients are a process of the idle class on the load core, so they never delay the one that
 * measures. Requests fall due at a fixed rate, and latency counts from then. */
#include "tls.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define PERIOD_NS (2 * QUERN_MILLISECOND)
#define WARM_UP_NS (300 * QUERN_MILLISECOND)

enum {
    FLOODERS = 100,
    REQUESTS = 1000
};

static const tls_plan plan = {.connections = 200, .size = ECHO_REQUEST_SIZE};

static void watch(int poller, int descriptor, epoll_data_t data) {
    struct epoll_event event = {.events = EPOLLIN, .data = data};
    bench_check_os(epoll_ctl(poller, EPOLL_CTL_ADD, descriptor, &event), "epoll_ctl");
}

/* Returns whether the handshake is over. */
static bool shake_hands(SSL *client) {
    int error = SSL_get_error(client, SSL_do_handshake(client));
    if (error != SSL_ERROR_NONE && error != SSL_ERROR_WANT_READ)
        bench_fail("a handshake failed");
    return error == SSL_ERROR_NONE;
}

static void flood(const bench_server *server, atomic_ulong *handshakes) {
    bench_check_os(sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0}), "SCHED_IDLE");
    int poller = (int)bench_check_os(epoll_create1(0), "epoll_create1");
    for (int active = 0;;) {
        struct epoll_event event;
        SSL *client;
        if (active < FLOODERS) {
            client = tls_client_create(server);
            tls_stop_blocking(client);
            watch(poller, SSL_get_fd(client), (epoll_data_t){.ptr = client});
            active++;
        } else {
            bench_check_os(epoll_wait(poller, &event, 1, -1), "epoll_wait");
            client = event.data.ptr;
        }
        if (shake_hands(client)) {
            close(SSL_get_fd(client));
            SSL_free(client);
            active--;
            ++*handshakes;
        }
    }
}

/* Request n goes on connection n modulo their number, once the one before it there is answered. */
static void measure_latencies(SSL **clients, double *latencies_us) {
    int poller = (int)bench_check_os(epoll_create1(0), "epoll_create1");
    int timer = (int)bench_check_os(timerfd_create(CLOCK_MONOTONIC, 0), "timerfd_create");
    struct connection {
        uint32_t request;
        size_t received;
    } *connections = bench_allocate(plan.connections, sizeof *connections);
    for (uint32_t i = 0; i < plan.connections; i++) {
        connections[i].request = i;
        watch(poller, SSL_get_fd(clients[i]), (epoll_data_t){.u32 = i});
    }
    watch(poller, timer, (epoll_data_t){.u32 = UINT32_MAX});
    uint64_t start_ns = bench_now_ns() + PERIOD_NS;
    struct itimerspec period = {.it_interval.tv_nsec = PERIOD_NS, .it_value.tv_nsec = PERIOD_NS};
    bench_check_os(timerfd_settime(timer, 0, &period, NULL), "timerfd_settime");

    for (uint32_t due = 0, answered = 0; answered < REQUESTS;) {
        struct epoll_event event;
        bench_check_os(epoll_wait(poller, &event, 1, -1), "epoll_wait");
        if (event.data.u32 == UINT32_MAX) {
            uint64_t ticks;
            bench_check_os(read(timer, &ticks, sizeof ticks), "read");
            for (; ticks > 0 && due < REQUESTS; ticks--, due++)
                if (connections[due % plan.connections].request == due)
                    tls_send(clients[due % plan.connections], due, plan.size);
            continue;
        }
        struct connection *connection = &connections[event.data.u32];
        SSL *client = clients[event.data.u32];
        if (!tls_receive(client, connection->request, plan.size, &connection->received))
            continue;
        latencies_us[answered++] =
            (double)(bench_now_ns() - start_ns - connection->request * PERIOD_NS) / 1e3;
        *connection = (struct connection){connection->request + (uint32_t)plan.connections, 0};
        if (connection->request < due)
            tls_send(client, connection->request, plan.size);
    }
}

static void measure(bench_serve_fn *serve, const bench_trial *trial, double *values) {
    bench_server server = tls_server_start(serve, trial, true);
    SSL **clients = bench_allocate(plan.connections, sizeof *clients);
    for (size_t i = 0; i < plan.connections; i++)
        clients[i] = tls_client_open(&server);
    atomic_ulong *handshakes =
        mmap(NULL, sizeof *handshakes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    bench_check_os(handshakes == MAP_FAILED ? -1 : 0, "mmap");
    pid_t flooder = bench_fork();
    if (flooder == 0)
        flood(&server, handshakes);
    bench_sleep(WARM_UP_NS);

    double *latencies_us = bench_allocate(REQUESTS, sizeof *latencies_us);
    uint64_t before = *handshakes, start_ns = bench_now_ns(), cpu_ns = bench_cpu_ns(server.process);
    measure_latencies(clients, latencies_us);
    double elapsed_ns = (double)(bench_now_ns() - start_ns);
    values[0] = bench_quantile(latencies_us, REQUESTS, 0.99);
    values[1] = bench_quantile(latencies_us, REQUESTS, 0.5);
    values[2] = (double)(*handshakes - before) * QUERN_SECOND / elapsed_ns;
    values[3] = 100 * (double)(bench_cpu_ns(server.process) - cpu_ns) / elapsed_ns;

    int status;
    bench_check_os(kill(flooder, SIGKILL), "kill");
    bench_check_os(waitpid(flooder, &status, 0), "waitpid");
    if (!WIFSIGNALED(status))
        bench_fail("the flood ended before the trial did");
    bench_server_stop(&server);
}

static void with_quern(const bench_trial *trial, double *values) {
    measure(tls_serve_quern, trial, values);
}

static void with_asio(const bench_trial *trial, double *values) {
    measure(tls_serve_asio, trial, values);
}

static const bench_variant variants[] = {
    {.name = "main",
     .plan = &plan,
     .quern = with_quern,
     .peer = with_asio,
     .peer_name = "Asio",
     .target = 10},
};

static const bench_case tls_flood = {
    .name = "tls-flood",
    .summary = "latency of open TLS connections while 100 clients shake hands without pause",
    .rounds = 3,
    .metrics = {{.name = "p99", .unit = "us"},
                {.name = "median", .unit = "us"},
                {.name = "handshakes", .unit = "1/s", .better = BENCH_HIGHER},
                {.name = "busy", .unit = "%", .better = BENCH_NEITHER}},
    .variants = variants,
    .variant_count = BENCH_COUNT(variants),
};
BENCH_REGISTER(tls_flood)
