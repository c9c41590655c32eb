/* The echo servers, which the cases in cases/ use too. */
#ifndef BENCH_ECHO_H
#define BENCH_ECHO_H

#include "echo_load.h"

QUERN_BEGIN_DECLS

enum {
    ECHO_PIPELINE_DEPTH = 16
};

#define ECHO_DEADLINE_NS (50 * QUERN_SECOND)

/* A trial's plan. Without one, the servers take the defaults. */
typedef struct echo_plan {
    size_t size;
    size_t connections;
    size_t hot;       /* How many of them speak, if not all. */
    uint32_t threads; /* On both cores. The default is one, on the server's core. */
    bool quota;       /* Both cores, but the time of one. */
    bool deadline;    /* On every receive. */
    bool own_buffer;  /* For each connection, in place of the pooled ones. */
} echo_plan;

/* These send back whatever they read, in one call. */
bench_serve_fn echo_serve_quern;
bench_serve_fn echo_serve_libuv;
bench_serve_fn echo_serve_win32;
/* Like echo_serve_quern(), on a runtime that the caller has made. */
void echo_serve_quern_on(const bench_trial *trial, quern_runtime *runtime, int listener);

/* These make one send call for each request. */
bench_serve_fn echo_serve_quern_each;
bench_serve_fn echo_serve_libuv_each;
/* This gathers the replies to each read, and writes them in one call. */
bench_serve_fn echo_serve_libuv_merged;

/* For a server: the trial's plan, after moving this process to where the plan says. */
echo_plan echo_settle(const bench_trial *trial);

/* The size of a connection's own buffer. */
static inline size_t echo_buffer_size(const echo_plan *plan) {
    return plan->size < 4096 ? 4096 : 65536;
}

/* In cases/echo_rate.c. Loads `server` in turns, and stops it. Stores what rate_measure() does. */
void echo_measure(bench_server server, size_t connections, size_t depth, double *values);

QUERN_END_DECLS

#endif
