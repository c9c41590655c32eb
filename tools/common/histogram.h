/* A log-linear histogram: each power of two is cut into 128 equal buckets, so any 64-bit value is
 * recorded in constant time and space, and read back to within 1 part in 128. */
#ifndef TOOLS_COMMON_HISTOGRAM_H
#define TOOLS_COMMON_HISTOGRAM_H

#include <stdint.h>

enum {
    HISTOGRAM_PRECISION_BITS = 7,
    HISTOGRAM_BUCKETS = (64 - HISTOGRAM_PRECISION_BITS + 1) << HISTOGRAM_PRECISION_BITS
};

/** Zeroed means empty. It is about 60 KB, and for one thread at a time. */
struct histogram {
    uint64_t count;
    uint64_t least;
    uint64_t most;
    double sum;
    uint64_t buckets[HISTOGRAM_BUCKETS];
};

void histogram_record(struct histogram *histogram, uint64_t value);

/** Adds all that @p from holds to @p into. */
void histogram_merge(struct histogram *into, const struct histogram *from);

/** The exact mean, or 0 if it is empty. */
double histogram_mean(const struct histogram *histogram);

/** The value that @p percent of the values do not exceed, or 0 if it is empty. It errs upward, but
 *  never past the largest value. */
uint64_t histogram_percentile(const struct histogram *histogram, double percent);

/** How many values are in buckets that lie wholly below @p limit. */
uint64_t histogram_count_below(const struct histogram *histogram, uint64_t limit);

#endif
