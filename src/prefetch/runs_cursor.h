/* A cursor's state, and the steps that its seeks share with its hints. */
#ifndef PREFETCH_RUNS_CURSOR_H
#define PREFETCH_RUNS_CURSOR_H

#include "base/compiler.h"

#include <quern/custom.h>
#include <quern/runs.h>

#include <string.h>

struct span {
    size_t first, end;
};

/* Where the cursor stands in one run. */
struct place {
    size_t key;         /* The first that is not before the cursor's key. */
    struct span values; /* What is left of the cursor's key; empty if the run lacks it. */
};

/* See runs_fetch.c. */
struct fetcher {
    size_t countdown; /* Seeks until it runs. From 0 that is as good as never. */
    unsigned period;  /* Seeks between two readings of the clock; 0 if it has nothing to fetch. */
    unsigned left_in_period;
    unsigned credit;    /* How many more times it fetches. */
    bool awaits_reader; /* It has fetched, and no value has been read since. */
    uint64_t period_began_ns;
};

struct quern_cursor {
    /* Constant, so the blocking pool may read them. Defaults are filled in. */
    quern_cursor_config config;
    size_t run_count;
    quern_run *runs;
    quern_hinting *hinting;    /* What a hinted key does for each run. */
    size_t least_memory_batch; /* Fewer keys are not worth searching for in memory. */
    bool has_paged_runs;

    /* The owner's. The key and value are found on demand, since reading them may block. */
    struct place *places;
    quern_updates *updates;
    const void *key, *value;
    bool knows_key, knows_value;
    bool has_hinted_keys;
    struct fetcher fetcher;
    size_t resting_keys;   /* How many more hinted keys paged runs ignore, with no clock read. */
    struct hints *hints;   /* NULL until a hint needs it. */
    quern_cleanup cleanup; /* If it has a runtime. */
};

static inline const void *item_at(const quern_container *container, size_t position) {
    return (const char *)container->data + position * container->stride;
}

static inline uint64_t number_at(const void *item) {
    uint64_t number;
    memcpy(&number, item, sizeof number);
    return number;
}

/* Hot loops pass a literal NULL for `compare`, to be compiled for numbers alone. */
static ALWAYS_INLINE bool precedes(quern_compare_fn *compare, void *context, const void *left,
                                   const void *right) {
    return compare ? compare(left, right, context) < 0 : number_at(left) < number_at(right);
}

static inline bool key_precedes(const quern_cursor *cursor, const void *left, const void *right) {
    return precedes(cursor->config.compare_keys, cursor->config.context, left, right);
}

static inline bool key_equals(const quern_cursor *cursor, const void *left, const void *right) {
    quern_compare_fn *compare = cursor->config.compare_keys;
    return compare ? compare(left, right, cursor->config.context) == 0
                   : number_at(left) == number_at(right);
}

static inline bool run_has_key_at(const quern_cursor *cursor, const quern_run *run, size_t position,
                                  const void *key) {
    return position < run->keys.count && key_equals(cursor, item_at(&run->keys, position), key);
}

/* A little under half. Exact halves of a power of two would put every probe in one cache set. */
static inline size_t half_of(size_t length) {
    return length / 2 - length / 256;
}

/* One step of a bisection whose answer is among the `length` positions from `first`: the new first,
 * for a length of `length - half_of(length)`. Seeks and hints take the same steps, so a seek that
 * overtakes its hint still touches the pages that are on their way. */
static ALWAYS_INLINE size_t halve(quern_compare_fn *compare, void *context,
                                  const quern_container *keys, size_t first, size_t length,
                                  const void *key) {
    size_t half = half_of(length);
    bool beyond = precedes(compare, context, item_at(keys, first + half - 1), key);
    return first + (half & (0 - (size_t)beyond));
}

/* The items of the next level that `owners` have. Starts may come from a damaged file. */
static inline struct span owned_by(struct span owners, const quern_container *starts,
                                   const quern_container *items) {
    uint64_t first = owners.first;
    uint64_t end = owners.end;
    if (starts->count != 0) {
        first = number_at(item_at(starts, owners.first));
        end = number_at(item_at(starts, owners.end));
    }
    end = SMALLER(end, items->count);
    return (struct span){(size_t)SMALLER(first, end), (size_t)end};
}

#endif
