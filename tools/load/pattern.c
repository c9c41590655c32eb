#include "pattern.h"

#include <string.h>

/* The period over the golden ratio spreads any number of connections evenly. */
#define CONNECTION_STRIDE UINT64_C(648054)

static unsigned char sequence[PATTERN_PERIOD + PATTERN_SPAN];

void pattern_prepare(void) {
    uint64_t state = 1;
    for (size_t index = 0; index < PATTERN_PERIOD; index++) {
        state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
        sequence[index] = (unsigned char)(state >> 56);
    }
    memcpy(sequence + PATTERN_PERIOD, sequence, PATTERN_SPAN);
}

const unsigned char *pattern_at(uint32_t connection, uint64_t position) {
    return sequence + (connection * CONNECTION_STRIDE + position) % PATTERN_PERIOD;
}
