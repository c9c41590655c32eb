/* Whether a bridged loop should poll in place of the workers.
 *
 * That pays while the loop transfers without pause and nothing else wants events: work elsewhere
 * would wait behind the loop's callbacks. Taking the polling over costs the kernel a walk over
 * every socket, so trust is won and lost by degrees, and a rest follows its loss. */
#ifndef RUNTIME_TRUST_H
#define RUNTIME_TRUST_H

#include "base/compiler.h"

#include <stdbool.h>

enum {
    TRUST_ENOUGH = 32,
    TRUST_MOST = 64,
    TRUST_LOST_TO_OTHERS = 16,
    TRUST_PAUSE_NS = 1000000,
    TRUST_REST_NS = 250000000
};

/* Zero is a loop that has done nothing yet. */
struct trust {
    int points;
    bool polls;
    uint64_t turn_end_ns;
    uint64_t rest_end_ns;
    uint64_t others_work;
};

struct turn {
    uint64_t start_ns, end_ns;
    int transfers;        /* Batches of them, for the bridge. */
    bool fruitless;       /* It polled, and found nothing for the bridge. */
    uint64_t others_work; /* A count that grows when the pool or a port is used. */
};

static inline void trust_withdraw(struct trust *trust) {
    trust->points = 0;
    trust->polls = false;
    trust->rest_end_ns = trust->turn_end_ns + TRUST_REST_NS;
}

static inline void trust_update(struct trust *trust, const struct turn *turn) {
    bool paused = turn->start_ns - trust->turn_end_ns > TRUST_PAUSE_NS;
    int change = paused || turn->fruitless ? -1 : turn->transfers;
    if (turn->others_work != trust->others_work)
        change = -TRUST_LOST_TO_OTHERS;
    trust->others_work = turn->others_work;
    trust->turn_end_ns = turn->end_ns;
    trust->points = LARGER(SMALLER(trust->points + change, TRUST_MOST), 0);
    if (trust->polls && trust->points == 0)
        trust_withdraw(trust);
    else if (trust->points >= TRUST_ENOUGH && turn->end_ns >= trust->rest_end_ns)
        trust->polls = true;
}

#endif
