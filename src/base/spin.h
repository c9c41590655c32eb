/* A one-byte lock for sections of a few dozen instructions. Zero is unlocked. */
#ifndef BASE_SPIN_H
#define BASE_SPIN_H

#include "base/compiler.h"

#include <stdbool.h>

struct spin {
    atomic_bool held;
};

/* Waits a little after the try with this number has failed. */
void spin_pause(unsigned tries);

void spin_wait(struct spin *spin);

static inline bool spin_try_lock(struct spin *spin) {
    /* Pairs with the release in spin_unlock. */
    return !atomic_exchange_explicit(&spin->held, true, memory_order_acquire);
}

static inline void spin_lock(struct spin *spin) {
    if (UNLIKELY(!spin_try_lock(spin)))
        spin_wait(spin);
}

static inline void spin_unlock(struct spin *spin) {
    STORE_RELEASE(&spin->held, false);
}

#endif
