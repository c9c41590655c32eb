#include "common/histogram.h"

#include <stddef.h>

enum {
    STEPS = 1 << HISTOGRAM_PRECISION_BITS
};

/* A bucket is named by how far its values must be shifted to fall below 2 * STEPS, and by what
 * then remains of them. */
static size_t bucket_of(uint64_t value) {
    unsigned shift = 0;
    for (unsigned step = 32; step > 0; step /= 2)
        shift += value >> (shift + step) >= STEPS ? step : 0;
    return (size_t)shift * STEPS + (size_t)(value >> shift);
}

static uint64_t top_of(size_t bucket) {
    if (bucket < STEPS)
        return bucket;
    /* For the last bucket this wraps to UINT64_MAX, which is right. */
    return ((uint64_t)(STEPS + bucket % STEPS + 1) << (bucket / STEPS - 1)) - 1;
}

static void widen(struct histogram *histogram, uint64_t least, uint64_t most) {
    if (histogram->count == 0 || least < histogram->least)
        histogram->least = least;
    if (most > histogram->most)
        histogram->most = most;
}

void histogram_record(struct histogram *histogram, uint64_t value) {
    widen(histogram, value, value);
    histogram->count++;
    histogram->sum += (double)value;
    histogram->buckets[bucket_of(value)]++;
}

void histogram_merge(struct histogram *into, const struct histogram *from) {
    if (from->count == 0)
        return;
    widen(into, from->least, from->most);
    into->count += from->count;
    into->sum += from->sum;
    for (size_t bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
        into->buckets[bucket] += from->buckets[bucket];
}

double histogram_mean(const struct histogram *histogram) {
    return histogram->count == 0 ? 0 : histogram->sum / (double)histogram->count;
}

uint64_t histogram_percentile(const struct histogram *histogram, double percent) {
    double wanted = percent * (double)histogram->count / 100;
    uint64_t seen = 0;
    for (size_t bucket = 0; top_of(bucket) < histogram->most; bucket++) {
        seen += histogram->buckets[bucket];
        if (seen > 0 && (double)seen >= wanted)
            return top_of(bucket);
    }
    return histogram->most;
}

uint64_t histogram_count_below(const struct histogram *histogram, uint64_t limit) {
    uint64_t count = 0;
    for (size_t bucket = bucket_of(limit); bucket > 0; bucket--)
        count += histogram->buckets[bucket - 1];
    return count;
}
