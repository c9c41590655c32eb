/* Telling a thread that blocks from one that computes. */
#ifndef SCHED_THREAD_STATE_H
#define SCHED_THREAD_STATE_H

#include "base/system.h"

enum thread_state {
    THREAD_MOVING,
    THREAD_COMPUTING,
    THREAD_BLOCKED
};

/* Judges a thread that has not moved on since the judgement `before`, and updates `*cpu_ns`.
 *
 * A thread that gets little processor time may only be waiting for a processor. Adding a thread for
 * it would lengthen that wait, and lead to adding more. */
static inline enum thread_state thread_state_of(const struct thread_probe *probe,
                                                enum thread_state before, uint64_t *cpu_ns,
                                                uint64_t elapsed_ns) {
    uint64_t earlier_ns = *cpu_ns;
    *cpu_ns = system_probe_cpu_ns(probe);
    if (before == THREAD_MOVING)
        return THREAD_COMPUTING; /* Until there are two readings to compare. */
    uint64_t used_ns = *cpu_ns - earlier_ns;
    if (used_ns == 0 && before == THREAD_BLOCKED)
        return THREAD_BLOCKED;
    return used_ns >= elapsed_ns / 2 || system_probe_is_runnable(probe) ? THREAD_COMPUTING
                                                                        : THREAD_BLOCKED;
}

#endif
