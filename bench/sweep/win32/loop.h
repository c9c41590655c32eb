/* A completion port, and the threads that work for it. */
#ifndef BENCH_WIN32_LOOP_H
#define BENCH_WIN32_LOOP_H

#include "check.h"

#include "laps.h"

#include <winsock2.h>

#include <mswsock.h>

typedef struct loop_op loop_op;
typedef void loop_op_fn(loop_op *op, DWORD bytes);

struct loop_op {
    OVERLAPPED overlapped;
    loop_op_fn *next;
    SOCKET socket;
};

/* What to start `op` with, for `next` to follow it. */
static inline OVERLAPPED *loop_then(loop_op *op, loop_op_fn *next) {
    op->overlapped = (OVERLAPPED){0};
    op->next = next;
    return &op->overlapped;
}

static inline bool loop_failed(const loop_op *op) {
    return op->overlapped.Internal != 0;
}

void loop_open(void);

/* Each returns a socket that completes to the port. */
SOCKET loop_join(SOCKET socket);
SOCKET loop_adopt(int descriptor);

void loop_send_at_once(SOCKET stream); /* Sets TCP_NODELAY. */

void loop_post(loop_op *op, loop_op_fn *next);
void loop_receive(loop_op *op, char *data, size_t size, loop_op_fn *next);
void loop_send(loop_op *op, WSABUF *buffers, size_t count, loop_op_fn *next);

/* Calls `start`, and works for the port until a lap ends the slice. */
void loop_run(void (*start)(void));

/* Accepts on this thread, while `threads` others, or one, work for the port. Never returns. */
void loop_serve(int listener, uint32_t threads, void (*greet)(SOCKET stream));

#endif
