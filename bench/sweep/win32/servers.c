/* The servers of echo.h, reply.h and datagram.h. */
#include "loop.h"

#include "datagram.h"
#include "echo.h"
#include "reply.h"

#include <stdio.h>

static size_t buffer_size;

static void on_echoed(loop_op *op, DWORD bytes);

static void echo(loop_op *op, DWORD bytes) {
    if (bytes == 0)
        closesocket(op->socket);
    else
        loop_send(op, &(WSABUF){bytes, (char *)(op + 1)}, 1, on_echoed);
}

static void on_echoed(loop_op *op, DWORD bytes) {
    (void)bytes;
    win32_check(!loop_failed(op), "a send");
    loop_receive(op, (char *)(op + 1), buffer_size, echo);
}

static void greet_to_echo(SOCKET stream) {
    loop_op *op = bench_malloc(sizeof *op + buffer_size);
    op->socket = stream;
    loop_receive(op, (char *)(op + 1), buffer_size, echo);
}

void echo_serve_win32(const bench_trial *trial, int listener) {
    echo_plan plan = echo_settle(trial);
    buffer_size = echo_buffer_size(&plan);
    loop_serve(listener, plan.threads, greet_to_echo);
}

static const reply_plan *replies;
static WSABUF *pieces;
static HANDLE file;

static void reply(loop_op *op, DWORD bytes);

static void on_earlier_sent(loop_op *op, DWORD bytes) {
    (void)bytes;
    win32_check(!loop_failed(op), "a send");
}

static void await_request(loop_op *op, DWORD bytes) {
    static char request;
    on_earlier_sent(op, bytes);
    loop_receive(op, &request, 1, reply);
}

/* `op` is the first of as many as there are pieces. */
static void reply(loop_op *op, DWORD bytes) {
    win32_check(bytes == 1, "a receive");
    size_t sent = 0;
    for (; replies->way == REPLY_QUEUED && sent + 1 < replies->pieces; sent++) {
        op[sent + 1].socket = op->socket;
        loop_send(&op[sent + 1], &pieces[sent], 1, on_earlier_sent);
    }
    if (file)
        win32_check_started(TransmitFile(op->socket, file, (DWORD)replies->piece_size, 0,
                                         loop_then(op, await_request), NULL, 0),
                            "TransmitFile");
    else
        loop_send(op, &pieces[sent], replies->pieces - sent, await_request);
}

static void greet_to_reply(SOCKET stream) {
    loop_op *op = bench_allocate(replies->pieces, sizeof *op);
    op->socket = stream;
    await_request(op, 0);
}

void reply_serve_win32(const bench_trial *trial, int listener) {
    replies = trial->plan;
    pieces = bench_allocate(replies->pieces, sizeof *pieces);
    for (size_t i = 0; i < replies->pieces; i++)
        pieces[i] = (WSABUF){(ULONG)replies->piece_size, reply_piece(replies, i)};
    if (replies->way == REPLY_FROM_FILE) {
        char path[32];
        snprintf(path, sizeof path, "/proc/self/fd/%d", reply_file);
        file = CreateFileA(path, GENERIC_READ, FILE_SHARE_READ, NULL, OPEN_EXISTING, 0, NULL);
        win32_check(file != INVALID_HANDLE_VALUE, "CreateFile");
    }
    loop_serve(listener, 1, greet_to_reply);
}

struct exchange {
    loop_op op;
    struct sockaddr_in peer;
    int peer_size;
    char data[];
};

static const datagram_plan *datagrams;
static SOCKET served;

static void await_datagram(loop_op *op, DWORD bytes);

static void send_back(loop_op *op, DWORD bytes) {
    struct exchange *exchange = (struct exchange *)op;
    win32_check(!loop_failed(op), "a receive");
    win32_check_started(WSASendTo(served, &(WSABUF){bytes, exchange->data}, 1, NULL, 0,
                                  (struct sockaddr *)&exchange->peer, exchange->peer_size,
                                  loop_then(op, await_datagram), NULL) == 0,
                        "WSASendTo");
}

static void await_datagram(loop_op *op, DWORD bytes) {
    struct exchange *exchange = (struct exchange *)op;
    on_earlier_sent(op, bytes);
    exchange->peer_size = sizeof exchange->peer;
    win32_check_started(WSARecvFrom(served, &(WSABUF){(ULONG)datagrams->size + 1, exchange->data},
                                    1, NULL, &(DWORD){0}, (struct sockaddr *)&exchange->peer,
                                    &exchange->peer_size, loop_then(op, send_back), NULL) == 0,
                        "WSARecvFrom");
}

static void await_datagrams(void) {
    for (unsigned i = 0; i < datagrams->in_flight; i++)
        await_datagram(bench_allocate(1, sizeof(struct exchange) + datagrams->size + 1), 0);
}

void datagram_serve_win32(const bench_trial *trial, int descriptor) {
    datagrams = trial->plan;
    loop_open();
    served = loop_adopt(descriptor);
    loop_run(await_datagrams);
}
