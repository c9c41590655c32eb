/* Measuring a server's rate in short slices, between which the other sides take their turns. */
#ifndef BENCH_RATE_H
#define BENCH_RATE_H

#include "server.h"

/* Loads the server until `end_ns`, leaves it idle, and returns how many units of work it did. */
typedef double rate_load_fn(const bench_server *server, uint64_t end_ns);

/* Stores the units a second, the server's CPU time a unit, and the share of its core that it used.
 * Well below 100%, the generator set the rate. Then stops the server. */
void rate_measure(const bench_server *server, rate_load_fn *load, double *values);

#endif
