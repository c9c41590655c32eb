#include "loop.h"

#include <quern_iocp.h>

enum {
    ENTRIES = 64
};

static HANDLE port;
static bool stopped;

void loop_open(void) {
    win32_check(WSAStartup(MAKEWORD(2, 2), &(WSADATA){0}) == 0, "WSAStartup");
    port = CreateIoCompletionPort(INVALID_HANDLE_VALUE, NULL, 0, 0);
    win32_check(port, "CreateIoCompletionPort");
}

SOCKET loop_join(SOCKET socket) {
    win32_check(socket != INVALID_SOCKET, "making a socket");
    win32_check(CreateIoCompletionPort((HANDLE)socket, port, 0, 0), "CreateIoCompletionPort");
    return socket;
}

static void on_closed(quern_op *op) {
    free(op);
}

SOCKET loop_adopt(int descriptor) {
    quern_handle *native;
    SOCKET socket;
    bench_check(quern_socket_adopt(quern_pool(quern_iocp_runtime()), descriptor, &native),
                "quern_socket_adopt");
    bench_check(quern_iocp_socket_from_native(native, &socket), "quern_iocp_socket_from_native");
    bench_check(quern_close(bench_allocate(1, sizeof(quern_op)), native, on_closed), "quern_close");
    return loop_join(socket);
}

void loop_send_at_once(SOCKET stream) {
    win32_check(setsockopt(stream, IPPROTO_TCP, TCP_NODELAY, (char *)&(int){1}, sizeof(int)) == 0,
                "TCP_NODELAY");
}

void loop_post(loop_op *op, loop_op_fn *next) {
    win32_check(PostQueuedCompletionStatus(port, 0, 0, loop_then(op, next)),
                "PostQueuedCompletionStatus");
}

void loop_receive(loop_op *op, char *data, size_t size, loop_op_fn *next) {
    win32_check_started(WSARecv(op->socket, &(WSABUF){(ULONG)size, data}, 1, NULL, &(DWORD){0},
                                loop_then(op, next), NULL) == 0,
                        "WSARecv");
}

void loop_send(loop_op *op, WSABUF *buffers, size_t count, loop_op_fn *next) {
    win32_check_started(
        WSASend(op->socket, buffers, (DWORD)count, NULL, 0, loop_then(op, next), NULL) == 0,
        "WSASend");
}

static DWORD WINAPI work(void *unused) {
    (void)unused;
    while (!stopped) {
        OVERLAPPED_ENTRY entries[ENTRIES];
        DWORD count;
        win32_check(GetQueuedCompletionStatusEx(port, entries, ENTRIES, &count, INFINITE, FALSE),
                    "GetQueuedCompletionStatusEx");
        for (DWORD i = 0; i < count; i++) {
            loop_op *op = (loop_op *)entries[i].lpOverlapped;
            op->next(op, entries[i].dwNumberOfBytesTransferred);
        }
    }
    return 0;
}

void loop_run(void (*start)(void)) {
    stopped = false;
    start();
    work(NULL);
}

static void stop(void) {
    stopped = true;
}

void laps_measure_win32(void (*start)(void), size_t runners, double *values) {
    laps_measure(loop_run, stop, start, runners, values);
}

void loop_serve(int listener, uint32_t threads, void (*greet)(SOCKET stream)) {
    loop_open();
    SOCKET listening = loop_adopt(listener);
    for (uint32_t i = 0; i == 0 || i < threads; i++)
        win32_check(CreateThread(NULL, 0, work, NULL, 0, NULL), "CreateThread");
    for (;;) {
        SOCKET stream = loop_join(accept(listening, NULL, NULL));
        loop_send_at_once(stream);
        greet(stream);
    }
}
