/* The load generator for echo servers. */
#ifndef BENCH_ECHO_LOAD_H
#define BENCH_ECHO_LOAD_H

#include "rate.h"

QUERN_BEGIN_DECLS

enum {
    ECHO_REQUEST_SIZE = 64,
    ECHO_LARGEST_MESSAGE = 16 << 20
};

/* The bytes of a connection's nth message, which differ from the last. */
const char *echo_payload(uint32_t sequence, size_t size);

/* Sends one request on a blocking socket, and checks the reply. */
void echo_round_trip(int stream, uint32_t sequence);

/* Opens connections one at a time, with one round trip on each. `hot` of them, evenly spread, are
 * the load from now on: each sends `size` bytes, and again once all are back. */
void echo_load_connect(const bench_server *server, size_t connections, size_t hot, size_t size);

/* Counts the messages that came back, every byte checked. */
rate_load_fn echo_load_run;

/* Sends `count` small requests at random times, `rate` a second on average, each on the connection
 * that has been idle for longest. Stores the time from each send to its reply. */
void echo_load_pace(double rate, size_t count, double *times_us);

QUERN_END_DECLS

#endif
