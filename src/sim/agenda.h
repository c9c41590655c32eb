/* What happens next: a heap of actors, by time and then by the order in which they were set. */
#ifndef SIM_AGENDA_H
#define SIM_AGENDA_H

#include <quern/types.h>

/* Anything that acts by itself: a virtual thread, a packet on its way, a pending request. */
struct actor {
    void (*run)(struct actor *actor);
    size_t place; /* In the heap, from 1; or 0. */
};

struct appointment {
    uint64_t time_ns;
    uint64_t order;
    struct actor *actor;
};

struct agenda {
    struct appointment *heap;
    size_t count;
    size_t capacity;
    uint64_t last_order;
};

/* Does nothing if the actor is set for that time or sooner. */
void agenda_set(struct agenda *agenda, struct actor *actor, uint64_t time_ns);

/* Does nothing if it is not set. */
void agenda_remove(struct agenda *agenda, struct actor *actor);

/* NULL if there is none. */
static inline const struct appointment *agenda_first(const struct agenda *agenda) {
    return agenda->count != 0 ? &agenda->heap[1] : NULL;
}

#endif
