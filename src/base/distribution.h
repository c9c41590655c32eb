/* A histogram of times with 16 buckets for each power of two. Zero is empty. */
#ifndef BASE_DISTRIBUTION_H
#define BASE_DISTRIBUTION_H

#include "base/compiler.h"

#include <quern/stats.h>

enum {
    DISTRIBUTION_STEP_BITS = 4,
    DISTRIBUTION_STEPS = 1 << DISTRIBUTION_STEP_BITS
};

struct distribution {
    uint64_t count;
    uint64_t sum_ns;
    uint64_t max_ns;
    uint64_t buckets[(64 - DISTRIBUTION_STEP_BITS + 1) * DISTRIBUTION_STEPS];
};

static inline void distribution_add(struct distribution *times, uint64_t time_ns) {
    unsigned shift = highest_bit(time_ns | DISTRIBUTION_STEPS) - DISTRIBUTION_STEP_BITS;
    times->buckets[shift * DISTRIBUTION_STEPS + (unsigned)(time_ns >> shift)]++;
    times->count++;
    times->sum_ns += time_ns;
    times->max_ns = LARGER(times->max_ns, time_ns);
}

/* The upper end of the bucket that holds the given thousandth. */
static inline uint64_t distribution_percentile(const struct distribution *times,
                                               unsigned per_mille) {
    uint64_t rank = (times->count * per_mille + 999) / 1000, seen = 0;
    unsigned bucket = 0;
    while ((seen += times->buckets[bucket]) < rank)
        bucket++;
    unsigned shift = bucket < DISTRIBUTION_STEPS ? 0 : bucket / DISTRIBUTION_STEPS - 1;
    uint64_t end_ns = ((uint64_t)(bucket - shift * DISTRIBUTION_STEPS + 1) << shift) - 1;
    return SMALLER(end_ns, times->max_ns);
}

static inline quern_percentiles distribution_summary(const struct distribution *times) {
    return (quern_percentiles){times->count,
                               times->sum_ns,
                               distribution_percentile(times, 500),
                               distribution_percentile(times, 900),
                               distribution_percentile(times, 990),
                               distribution_percentile(times, 999),
                               times->max_ns};
}

#endif
