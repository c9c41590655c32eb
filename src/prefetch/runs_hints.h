/* The hints that a cursor has been given, and has not yet used. */
#ifndef PREFETCH_RUNS_HINTS_H
#define PREFETCH_RUNS_HINTS_H

#include "prefetch/runs_search.h"

/* What is known of a key. The masks have a bit for each quern_hinting, meaning the runs of that
 * kind. */
struct answer {
    const size_t *positions; /* One for each run, GROUP_KEYS apart. */
    unsigned found;          /* Their positions are valid, until the next hint. */
    unsigned searching;      /* The blocking pool is still bisecting them. */
};

/* Only while the cursor has hinted keys. If `key` is one, uses it up, together with the keys that
 * were hinted before it. */
struct answer hints_take(struct hints *hints, const void *key);

/* Once this returns, nothing touches the cursor or its runs. */
void hints_close(struct hints *hints);

#endif
