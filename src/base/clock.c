/* Reading the clock waits for every earlier load, so in a run of re-armed timeouts no two cache
 * misses overlap. Reading the cycle counter does not wait. While that says that the thread's last
 * reading is recent, the reading plus a margin is no earlier than the present, which is all that a
 * long timeout needs. */
#include "base/clock.h"

enum {
    RECENT_CYCLES = 4096, /* Too few for a sleep, in which some counters stop. */
    RECENT_NS = 10000,    /* At least that long, on any counter of 410 MHz or more. */
    SHORTEST_LONG_NS = 1000 * RECENT_NS
};

uint64_t clock_timeout(uint64_t delay_ns) {
    static THREAD_LOCAL uint64_t read_at_cycles, bound_ns;
    uint64_t cycles = cpu_cycles();
    if (cycles == 0 || delay_ns < SHORTEST_LONG_NS || UNLIKELY(current_simulator))
        return clock_after(delay_ns);
    if (cycles - read_at_cycles >= RECENT_CYCLES) {
        read_at_cycles = cycles;
        bound_ns = clock_now() + RECENT_NS;
    }
    return clock_add(bound_ns, delay_ns);
}
