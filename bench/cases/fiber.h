/* What the fiber cases share with their peers in C++. */
#ifndef BENCH_FIBER_H
#define BENCH_FIBER_H

#include "bench.h"

QUERN_BEGIN_DECLS

enum {
    FIBER_BATCH = 1000
};

/* On one thread. */
void fiber_boost_spawn(uint64_t fibers);
void fiber_boost_channel(uint64_t trips);

QUERN_END_DECLS

#endif
