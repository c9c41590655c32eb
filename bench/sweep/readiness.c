/* readiness: bytes go round a ring of sockets that are another library's. */
#include "laps.h"

#include <errno.h>
#include <sys/socket.h>
#include <uv.h>

enum {
    SOCKETS = 150
};

static struct link {
    uv_poll_t poll;
    int ends[2];
} links[SOCKETS];

static size_t tokens;

static void give(size_t index) {
    bench_check_os(send(links[index % SOCKETS].ends[1], "x", 1, 0), "send");
}

static void start(void) {
    for (size_t i = 0; i < tokens; i++)
        give(i);
}

static void hand_on(struct link *link) {
    char data[SOCKETS + 1];
    ssize_t count = recv(link->ends[0], data, sizeof data, 0);
    if (count < 0 && errno == EAGAIN)
        return;
    for (long left = bench_check_os(count, "recv"); left > 0; left--)
        if (laps_again())
            give((size_t)(link - links) + SOCKETS - 1);
}

static void open_links(const bench_trial *trial) {
    tokens = (size_t)trial->parameter;
    bench_pin(BENCH_SERVER_CORE);
    for (size_t i = 0; i < SOCKETS; i++)
        bench_check_os(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, links[i].ends),
                       "socketpair");
}

static void on_readable(quern_poll *poll, int events, void *link) {
    (void)poll;
    bench_check(events, "a poll");
    hand_on(link);
}

static void with_quern(const bench_trial *trial, double *values) {
    open_links(trial);
    quern_executor *executor = sweep_open(trial, 1);
    for (struct link *link = links; link < links + SOCKETS; link++) {
        quern_poll *poll;
        bench_check(quern_poll_create(executor, on_readable, link, &poll), "quern_poll_create");
        bench_check(quern_poll_start(poll, link->ends[0], QUERN_READABLE), "quern_poll_start");
    }
    laps_measure_quern(start, tokens, values);
}

static void on_polled(uv_poll_t *poll, int status, int events) {
    (void)events;
    bench_check_uv(status, "a poll");
    hand_on(QUERN_CONTAINER_OF(poll, struct link, poll));
}

static void with_libuv(const bench_trial *trial, double *values) {
    open_links(trial);
    for (struct link *link = links; link < links + SOCKETS; link++) {
        bench_check_uv(uv_poll_init(uv_default_loop(), &link->poll, link->ends[0]), "uv_poll_init");
        bench_check_uv(uv_poll_start(&link->poll, UV_READABLE, on_polled), "uv_poll_start");
    }
    laps_measure_libuv(start, tokens, values);
}

static const bench_variant variants[] = {{SWEEP_SIDES("one", 1, with_quern, with_libuv)},
                                         {SWEEP_SIDES("all", SOCKETS, with_quern, with_libuv)}};

SWEEP_CASE(readiness, "readiness", "byte", 3, variants,
           "waits for input on 150 foreign sockets, of which one or all are busy")
