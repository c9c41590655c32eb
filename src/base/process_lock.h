/* A lock for state of the whole process, which a forked child must not inherit: a thread that no
 * longer exists may have held it. Zero is unlocked. */
#ifndef BASE_PROCESS_LOCK_H
#define BASE_PROCESS_LOCK_H

#include "base/spin.h"
#include "base/system.h"

struct process_lock {
    atomic_uint holder; /* One more than its fork generation, or 0. */
    unsigned last_generation;
};

/* Returns true the first time in a forked child, whose caller then resets the state. */
static inline bool process_lock(struct process_lock *lock) {
    unsigned own = system_fork_generation + 1;
    /* Pairs with the release in process_unlock. */
    for (unsigned tries = 0;
         atomic_exchange_explicit(&lock->holder, own, memory_order_acquire) == own; tries++)
        spin_pause(tries);
    bool forked = lock->last_generation != system_fork_generation;
    lock->last_generation = system_fork_generation;
    return forked;
}

static inline void process_unlock(struct process_lock *lock) {
    STORE_RELEASE(&lock->holder, 0);
}

#endif
