/* Measuring a rate in short slices, between which the other sides take their turns. */
#ifndef BENCH_RATE_H
#define BENCH_RATE_H

#include "server.h"

QUERN_BEGIN_DECLS

/* Works until `end_ns`, leaves every thread idle, and returns how many units of work were done. */
typedef double rate_load_fn(const bench_server *server, uint64_t end_ns);

/* After one slice to warm up, stores the units a second, the server's CPU time a unit, and the
 * share of a core that it used. Well below 100%, the generator set the rate. Then stops the server.
 * If `server` is NULL, the CPU time is this process's. */
void rate_measure(const bench_server *server, rate_load_fn *load, int slices, uint64_t slice_ns,
                  double *values);

QUERN_END_DECLS

#endif
