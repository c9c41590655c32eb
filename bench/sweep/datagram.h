/* Servers that send each datagram back, and their load. */
#ifndef BENCH_DATAGRAM_H
#define BENCH_DATAGRAM_H

#include "rate.h"

QUERN_BEGIN_DECLS

typedef struct datagram_plan {
    size_t size;
    unsigned in_flight; /* Few enough for the default socket buffers to drop none. */
    bool libuv_queues;  /* Its replies then leave in one sendmmsg, but must be copied first. */
} datagram_plan;

/* These are given a bound socket. */
bench_serve_fn datagram_serve_quern;
bench_serve_fn datagram_serve_libuv;
bench_serve_fn datagram_serve_win32;

/* Starts `serve` with the trial's plan. */
bench_server datagram_start(bench_serve_fn *serve, const bench_trial *trial);

/* Counts the datagrams that come back. It polls without sleeping. */
rate_load_fn datagram_load;

QUERN_END_DECLS

#endif
