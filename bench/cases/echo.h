/* The servers and the load generator that the echo cases share. */
#ifndef BENCH_ECHO_H
#define BENCH_ECHO_H

#include "server.h"

enum {
    ECHO_REQUEST_SIZE = 64,
    ECHO_PIPELINE_DEPTH = 16
};

/* These send back whatever they read, in one call. */
bench_serve_fn echo_serve_quern;
bench_serve_fn echo_serve_libuv;
/* Like echo_serve_quern(), but only its threads are pinned: the runtime sees both CPUs. */
bench_serve_fn echo_serve_quern_pinning_threads;

/* These make one send call for each request. */
bench_serve_fn echo_serve_quern_each;
bench_serve_fn echo_serve_libuv_each;
/* This gathers the replies to each read, and writes them in one call. */
bench_serve_fn echo_serve_libuv_merged;

/* The bytes of a connection's nth request or batch of requests, which differ from the last. */
const char *echo_payload(uint32_t sequence);

/* Sends one request on a blocking socket, and checks the reply. */
void echo_round_trip(int stream, uint32_t sequence);

/* Connections that each send `depth` requests in one call, and again once all are answered. */
typedef struct echo_load echo_load;

/* Opens the connections, one at a time, with one round trip on each. */
echo_load *echo_load_connect(const bench_server *server, size_t connections, size_t depth);

/* Starts every connection, stops sending after `duration_ns`, and waits for the last reply. Returns
 * how many requests were answered, every byte checked. */
uint64_t echo_load_run(echo_load *load, uint64_t duration_ns);

/* Loads `server` in turns, and stops it. Stores requests a second, its CPU time for each, and the
 * share of its core that it used. */
void echo_measure(bench_server server, size_t connections, size_t depth, double *values);

#endif
