/* The work of ../connect.c, by ConnectEx and AcceptEx. */
#include "loop.h"

#include "win32.h"

enum {
    SLOT_SIZE = sizeof(struct sockaddr_in) + 16
};

struct end {
    loop_op op;
    char data[2 * SLOT_SIZE];
};

static size_t at_once;
static struct sockaddr_in address;
static SOCKET listener;
static LPFN_CONNECTEX connect_ex;

static void dial(void);

static struct end *new_end(void) {
    struct end *end = bench_malloc(sizeof *end);
    end->op.socket = loop_join(socket(AF_INET, SOCK_STREAM, 0));
    return end;
}

static void close_ended(loop_op *op, DWORD bytes) {
    win32_check(!loop_failed(op) && bytes == 0 && closesocket(op->socket) == 0, "ending a stream");
    free(op);
}

static void on_client_ended(loop_op *op, DWORD bytes) {
    close_ended(op, bytes);
    if (laps_again())
        dial();
}

static void on_connected(loop_op *op, DWORD bytes) {
    (void)bytes;
    win32_check(!loop_failed(op), "a connect");
    loop_receive(op, ((struct end *)op)->data, 1, close_ended);
}

static void dial(void) {
    struct end *end = new_end();
    struct sockaddr_in local = {.sin_family = AF_INET, .sin_addr = address.sin_addr};
    loop_send_at_once(end->op.socket);
    win32_check(bind(end->op.socket, (struct sockaddr *)&local, sizeof local) == 0, "bind");
    win32_check_started(connect_ex(end->op.socket, (struct sockaddr *)&address, sizeof address,
                                   NULL, 0, NULL, loop_then(&end->op, on_connected)),
                        "ConnectEx");
}

static void on_accepted(loop_op *op, DWORD bytes);

static void start_accept(void) {
    struct end *end = new_end();
    win32_check_started(AcceptEx(listener, end->op.socket, end->data, 0, SLOT_SIZE, SLOT_SIZE,
                                 &(DWORD){0}, loop_then(&end->op, on_accepted)),
                        "AcceptEx");
}

static void on_accepted(loop_op *op, DWORD bytes) {
    (void)bytes;
    win32_check(!loop_failed(op) && setsockopt(op->socket, SOL_SOCKET, SO_UPDATE_ACCEPT_CONTEXT,
                                               (char *)&listener, sizeof listener) == 0,
                "an accept");
    win32_check(shutdown(op->socket, SD_SEND) == 0, "shutdown");
    loop_receive(op, ((struct end *)op)->data, 1, on_client_ended);
    start_accept();
}

static void start(void) {
    for (size_t i = 0; i < at_once; i++)
        dial();
}

void connect_with_win32(const bench_trial *trial, double *values) {
    at_once = (size_t)trial->parameter;
    bench_pin(BENCH_SERVER_CORE);
    loop_open();
    listener = loop_adopt(bench_listen((void *)&address));
    GUID name = WSAID_CONNECTEX;
    win32_check(WSAIoctl(listener, SIO_GET_EXTENSION_FUNCTION_POINTER, &name, sizeof name,
                         &connect_ex, sizeof connect_ex, &(DWORD){0}, NULL, NULL) == 0,
                "WSAIoctl");
    for (size_t i = 0; i < at_once; i++)
        start_accept();
    laps_measure_win32(start, at_once, values);
}
