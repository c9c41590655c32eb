/* What the unit tests share. They start no runtime, so they do without the suites' harness.
 * Only the main thread may assert. QUERN_TEST_SEED changes the seed. */
#ifndef QUERN_TESTS_UNIT_H
#define QUERN_TESTS_UNIT_H

#include <uv.h>

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "../support/cmocka_compat.h"

/* Each `stream` gives another sequence from the same seed. */
static inline uint64_t random_seed(unsigned stream) {
    const char *text = getenv("QUERN_TEST_SEED");
    return (text ? strtoull(text, NULL, 10) : 1) << 8 | stream;
}

static inline size_t random_below(uint64_t *state, size_t bound) {
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (size_t)(*state >> 33) % bound;
}

#endif
