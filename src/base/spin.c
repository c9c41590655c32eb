#include "base/spin.h"

#include "base/system.h"

enum {
    SPINS = 5,
    YIELDS = 16,
    SLEEP_NS = 20000
};

/* Each pause is twice the last, which lets a busy holder keep the cache line for several turns.
 * A holder that was preempted needs a processor, so the waiter soon gives up its own. Yielding is
 * not enough when the holder has a lower priority, hence the naps. */
void spin_pause(unsigned tries) {
    if (tries < SPINS)
        for (unsigned i = 0; i < 4u << tries; i++)
            cpu_relax();
    else if (tries < SPINS + YIELDS)
        system_yield();
    else
        system_sleep(SLEEP_NS);
}

void spin_wait(struct spin *spin) {
    for (unsigned tries = 0; LOAD_RELAXED(&spin->held) || !spin_try_lock(spin); tries++)
        spin_pause(tries);
}
