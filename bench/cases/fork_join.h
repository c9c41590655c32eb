#ifndef BENCH_FORK_JOIN_H
#define BENCH_FORK_JOIN_H

#include "bench.h"

QUERN_BEGIN_DECLS

/* The loop's work, which both sides call: the sum of the escape times of these pixels. */
uint64_t fork_join_pixels(size_t begin, size_t end);

/* The same, with oneTBB's parallel_reduce and its default partitioner. */
uint64_t fork_join_tbb_pixels(size_t begin, size_t end);

QUERN_END_DECLS

#endif
