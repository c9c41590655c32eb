/* cancel: receives start on silent sockets, and after a turn of the loop each is cancelled. libuv
 * starts and stops reading. A lap is one such round of all the sockets. */
#include "laps.h"
#include "serve.h"
#include "win32.h"

static struct silent {
    quern_op op;
    quern_ticket ticket;
    quern_handle *handle;
    uv_tcp_t stream;
} * silents;

static size_t count, pending;

static void prepare(const bench_trial *trial, struct sockaddr_in *address) {
    count = (size_t)trial->parameter;
    silents = (struct silent *)bench_allocate(count, sizeof *silents);
    bench_pin(BENCH_SERVER_CORE);
    bench_listen(address); /* Its backlog holds the other ends. */
}

static quern_executor *executor;

static void start_with_quern(void);

static void on_cancelled(quern_op *op) {
    if (op->status != QUERN_ECANCELED)
        bench_fail("a receive was not cancelled");
    if (--pending == 0 && laps_again())
        start_with_quern();
}

static void cancel_each(quern_task *task) {
    (void)task;
    for (size_t i = 0; i < count; i++)
        quern_cancel(silents[i].ticket);
}

static void start_with_quern(void) {
    static quern_task task;
    for (pending = 0; pending < count; pending++) {
        quern_op *op = &silents[pending].op;
        bench_check(quern_op_set_ticket(op, &silents[pending].ticket), "quern_op_set_ticket");
        bench_check(quern_receive_pooled(op, silents[pending].handle, sweep_then(op, on_cancelled)),
                    "quern_receive_pooled");
    }
    bench_check(quern_post(&task, executor, cancel_each), "quern_post");
}

static void with_quern(const bench_trial *trial, double *values) {
    struct sockaddr_in address;
    prepare(trial, &address);
    executor = sweep_open(trial, 1);
    for (size_t i = 0; i < count; i++)
        bench_check(quern_socket_adopt(executor, bench_connect(&address), &silents[i].handle),
                    "quern_socket_adopt");
    laps_measure_quern(start_with_quern, 1, values);
}

static uv_idle_t turning;
static uv_check_t turned;

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer) {
    (void)stream;
    (void)buffer;
    bench_fail("a silent socket gave %zd", size);
}

static void start_with_libuv(void) {
    for (size_t i = 0; i < count; i++)
        bench_check_uv(uv_read_start((uv_stream_t *)&silents[i].stream, serve_lend_buffer, on_read),
                       "uv_read_start");
}

static void stop_each(uv_check_t *check) {
    (void)check;
    for (size_t i = 0; i < count; i++)
        uv_read_stop((uv_stream_t *)&silents[i].stream);
    if (laps_again())
        start_with_libuv();
}

static void keep_turning(uv_idle_t *idle) {
    (void)idle;
}

static void with_libuv(const bench_trial *trial, double *values) {
    struct sockaddr_in address;
    prepare(trial, &address);
    for (size_t i = 0; i < count; i++) {
        bench_check_uv(uv_tcp_init(uv_default_loop(), &silents[i].stream), "uv_tcp_init");
        bench_check_uv(uv_tcp_open(&silents[i].stream, bench_connect(&address)), "uv_tcp_open");
    }
    uv_idle_init(uv_default_loop(), &turning);
    uv_idle_start(&turning, keep_turning);
    uv_check_init(uv_default_loop(), &turned);
    uv_check_start(&turned, stop_each);
    laps_measure_libuv(start_with_libuv, 1, values);
}

static const bench_variant variants[] = {
    {SWEEP_SIDES("1", 1, with_quern, with_libuv), .win32 = cancel_with_win32},
    {SWEEP_SIDES("150", 150, with_quern, with_libuv), .win32 = cancel_with_win32}};

SWEEP_CASE(cancel, "cancel", "round", 3, variants,
           "start and cancel a receive on 1 or 150 silent sockets")
