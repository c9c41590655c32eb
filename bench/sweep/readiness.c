/* readiness: a byte goes round a ring of sockets that are another library's, or one byte for each.
 */
#include "sweep.h"

#include <errno.h>
#include <sys/socket.h>
#include <uv.h>

enum {
    SOCKETS = 150
};

static struct link {
    quern_op op;
    uv_poll_t poll;
    quern_handle *foreign;
    int ends[2];
} links[SOCKETS];

static long tokens, moving;
static uint64_t passes, deadline_ns;

static void give(size_t index) {
    bench_check_os(send(links[index % SOCKETS].ends[1], "x", 1, 0), "send");
}

static void begin(quern_task *task) {
    (void)task;
    for (moving = 0; moving < tokens; moving++)
        give((size_t)moving);
}

/* Hands on what `link` has. True once the last byte has come to rest. */
static bool pass(struct link *link) {
    char data[SOCKETS + 1];
    ssize_t count = recv(link->ends[0], data, sizeof data, 0);
    if (count < 0 && errno == EAGAIN)
        return false;
    passes += (uint64_t)bench_check_os(count, "recv");
    if (bench_now_ns() >= deadline_ns)
        return (moving -= count) == 0;
    while (count-- > 0)
        give((size_t)(link - links) + SOCKETS - 1);
    return false;
}

static void open_links(const bench_trial *trial) {
    tokens = trial->parameter;
    bench_pin(BENCH_SERVER_CORE);
    for (size_t i = 0; i < SOCKETS; i++)
        bench_check_os(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, links[i].ends),
                       "socketpair");
}

static void on_readable(quern_op *op) {
    bench_check(op->status, "a wait");
    bool finished = pass(QUERN_CONTAINER_OF(op, struct link, op));
    bench_check(quern_wait_for_input(op, op->handle, sweep_then(op, on_readable)),
                "quern_wait_for_input");
    if (finished)
        sweep_stop();
}

static double run_quern(const bench_server *server, uint64_t end_ns) {
    (void)server;
    passes = 0;
    deadline_ns = end_ns;
    sweep_run(begin);
    return (double)passes;
}

static void with_quern(const bench_trial *trial, double *values) {
    open_links(trial);
    quern_executor *executor = sweep_open(trial, 1);
    for (struct link *link = links; link < links + SOCKETS; link++) {
        bench_check(quern_foreign_open_sole(executor, link->ends[0], &link->foreign),
                    "quern_foreign_open_sole");
        bench_check(
            quern_wait_readable(&link->op, link->foreign, sweep_then(&link->op, on_readable)),
            "quern_wait_readable");
    }
    sweep_measure(NULL, run_quern, values);
}

static void on_polled(uv_poll_t *poll, int status, int events) {
    (void)events;
    bench_check_uv(status, "a poll");
    if (pass(QUERN_CONTAINER_OF(poll, struct link, poll)))
        uv_stop(poll->loop);
}

static double run_libuv(const bench_server *server, uint64_t end_ns) {
    (void)server;
    passes = 0;
    deadline_ns = end_ns;
    begin(NULL);
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    return (double)passes;
}

static void with_libuv(const bench_trial *trial, double *values) {
    open_links(trial);
    for (struct link *link = links; link < links + SOCKETS; link++) {
        bench_check_uv(uv_poll_init(uv_default_loop(), &link->poll, link->ends[0]), "uv_poll_init");
        bench_check_uv(uv_poll_start(&link->poll, UV_READABLE, on_polled), "uv_poll_start");
    }
    sweep_measure(NULL, run_libuv, values);
}

static const bench_variant variants[] = {{SWEEP_SIDES("one", 1, with_quern, with_libuv)},
                                         {SWEEP_SIDES("all", SOCKETS, with_quern, with_libuv)}};

SWEEP_CASE(readiness, "readiness", "byte", 3, variants,
           "waits for input on 150 foreign sockets, of which one or all are busy")
