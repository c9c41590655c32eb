/* The work of ../cancel.c. */
#include "loop.h"

#include "win32.h"

static loop_op *receives;
static size_t count, pending;

static void start(void);

static void on_cancelled(loop_op *op, DWORD bytes) {
    win32_check(loop_failed(op) && bytes == 0, "cancelling a receive");
    if (--pending == 0 && laps_again())
        start();
}

static void cancel_each(loop_op *op, DWORD bytes) {
    (void)op;
    (void)bytes;
    for (size_t i = 0; i < count; i++)
        win32_check(CancelIoEx((HANDLE)receives[i].socket, &receives[i].overlapped), "CancelIoEx");
}

static void start(void) {
    static loop_op turn;
    static char data[64];
    for (pending = 0; pending < count; pending++)
        loop_receive(&receives[pending], data, sizeof data, on_cancelled);
    loop_post(&turn, cancel_each);
}

void cancel_with_win32(const bench_trial *trial, double *values) {
    struct sockaddr_in address;
    count = (size_t)trial->parameter;
    receives = bench_allocate(count, sizeof *receives);
    bench_pin(BENCH_SERVER_CORE);
    bench_listen((void *)&address);
    loop_open();
    for (size_t i = 0; i < count; i++)
        receives[i].socket = loop_adopt(bench_connect((void *)&address));
    laps_measure_win32(start, 1, values);
}
