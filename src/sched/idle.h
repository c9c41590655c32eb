/* The idle policy: whether a thread that has run out of work spins before it sleeps.
 *
 * Workers, port threads, the blocking pool, joiners and threads that await all share it. A spin
 * that finds work saves a sleep, and every spin costs the time that it took. A thread whose spins
 * have cost more than they saved stops spinning for a while. With `busy_poll_ns` it always spins,
 * for that long. */
#ifndef SCHED_IDLE_H
#define SCHED_IDLE_H

#include <stdbool.h>
#include <stdint.h>

struct scheduler;

/* One thread's. It starts zeroed. */
struct idle_history {
    uint32_t sleeps_left; /* Before it tries spinning again. */
    uint32_t wasted_ns;   /* By how much its recent spins cost more than they saved. */
};

/* Asked once for each wait. */
bool idle_should_spin(struct idle_history *history, struct scheduler *scheduler);

/* Calls `has_work` until it returns true, the spin's time is up, or the deadline passes. Returns
 * its last answer. */
bool idle_spin(struct idle_history *history, struct scheduler *scheduler, uint64_t deadline_ns,
               bool (*has_work)(void *context, uint64_t now_ns), void *context);

#endif
