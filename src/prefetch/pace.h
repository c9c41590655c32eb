/* Finding a window's depth, by Little's law: to hide a latency L from a consumer that spends C on
 * each result, L / C requests must be under way. Twice that absorbs their variation.
 *
 * Reading the clock costs more than the rest of a cheap item, so only some transfers are timed. */
#ifndef PREFETCH_PACE_H
#define PREFETCH_PACE_H

#include <stdbool.h>
#include <stdint.h>

enum {
    PACE_LEAST_DEPTH = 2,
    PACE_SMOOTHING = 4,
    /* A prime, so that it seldom keeps in step with a pattern in the items. */
    PACE_SAMPLE_PERIOD = 7
};

struct pace {
    uint64_t latency_ns;     /* Of an open and its first read. */
    uint64_t consumption_ns; /* From delivering a result to letting it go. */
    uint64_t delivered_ns;
    uint32_t until_sample;
};

static inline bool pace_wants_sample(struct pace *pace) {
    bool wanted = pace->until_sample == 0;
    pace->until_sample = wanted ? PACE_SAMPLE_PERIOD - 1 : pace->until_sample - 1;
    return wanted;
}

static inline void pace_average(uint64_t *average, uint64_t sample) {
    *average = *average == 0 ? sample : (*average * (PACE_SMOOTHING - 1) + sample) / PACE_SMOOTHING;
}

/* One step for each result, so the depth at most doubles in a round trip. */
static inline uint32_t pace_next_depth(const struct pace *pace, uint32_t depth, uint32_t most) {
    uint64_t wanted = 2 * pace->latency_ns / (pace->consumption_ns + 1) + PACE_LEAST_DEPTH;
    if (wanted > depth && depth < most)
        return depth + 1;
    return wanted < depth ? depth - 1 : depth;
}

#endif
