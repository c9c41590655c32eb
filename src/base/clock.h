/* The monotonic clock, in nanoseconds. */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include "base/simulator.h"

#include <quern/types.h>
#include <uv.h>

static inline uint64_t clock_now(void) {
    return UNLIKELY(current_simulator) ? current_simulator->now() : uv_hrtime();
}

/* Saturates at QUERN_FOREVER. */
static inline uint64_t clock_add(uint64_t time_ns, uint64_t duration_ns) {
    return duration_ns > QUERN_FOREVER - time_ns ? QUERN_FOREVER : time_ns + duration_ns;
}

static inline uint64_t clock_after(uint64_t duration_ns) {
    return duration_ns == QUERN_FOREVER ? QUERN_FOREVER : clock_add(clock_now(), duration_ns);
}

/* How long until `deadline_ns`, or 0 if it has passed. */
static inline uint64_t clock_until(uint64_t deadline_ns) {
    uint64_t now_ns = clock_now();
    return deadline_ns > now_ns ? deadline_ns - now_ns : 0;
}

#endif
