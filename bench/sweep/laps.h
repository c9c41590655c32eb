/* For cases whose work is all in one thread: some runners go round until time is up. */
#ifndef BENCH_LAPS_H
#define BENCH_LAPS_H

#include "sweep.h"

QUERN_BEGIN_DECLS

/* Each counts the laps in slices that `start` begins by starting `runners` of them. */
void laps_measure_quern(void (*start)(void), size_t runners, double *values);
void laps_measure_libuv(void (*start)(void), size_t runners, double *values);
void laps_measure_win32(void (*start)(void), size_t runners, double *values);

/* Counts a lap, and says whether its runner is to start another. */
bool laps_again(void);

/* For laps_measure_win32(). `run` calls `start` and works until `stop` is called. */
void laps_measure(void (*run)(void (*start)(void)), void (*stop)(void), void (*start)(void),
                  size_t runners, double *values);

QUERN_END_DECLS

#endif
