/* Telling a thread that blocks from one that computes. */
#ifndef SCHED_THREAD_STATE_H
#define SCHED_THREAD_STATE_H

#include "base/system.h"

enum thread_state {
    THREAD_MOVING, /* It has made progress since it was last examined. */
    THREAD_COMPUTING,
    THREAD_BLOCKED
};

struct thread_status {
    enum thread_state state;
    uint64_t cpu_ns;
    uint64_t off_cpu_ns; /* For how long it has used no CPU time. */
};

enum {
    /* A runnable thread seldom waits this long for a CPU. */
    SURELY_BLOCKED_NS = 100000000
};

/* Examines a thread that has made no progress in the last `elapsed_ns`.
 *
 * One that gets little CPU time may only be waiting for a CPU. Adding a thread for it would
 * lengthen that wait, and lead to adding more. */
static inline void thread_examine(struct thread_status *status, const struct thread_probe *probe,
                                  uint64_t elapsed_ns) {
    uint64_t used_ns = system_probe_cpu_ns(probe) - status->cpu_ns;
    bool is_first_reading = status->state == THREAD_MOVING;
    status->cpu_ns += used_ns;
    status->off_cpu_ns = used_ns == 0 && !is_first_reading ? status->off_cpu_ns + elapsed_ns : 0;
    if (is_first_reading || used_ns >= elapsed_ns / 2) {
        status->state = THREAD_COMPUTING;
    } else if (used_ns != 0 || status->state != THREAD_BLOCKED) {
        int runnable = system_probe_is_runnable(probe);
        bool blocked = runnable < 0 ? status->off_cpu_ns >= SURELY_BLOCKED_NS : !runnable;
        status->state = blocked ? THREAD_BLOCKED : THREAD_COMPUTING;
    }
}

#endif
