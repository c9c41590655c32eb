/* A simulation's clock, chance and trace.
 *
 * Everything that acts is an actor on one agenda. The seed decides each delay, and so the order. A
 * step runs one actor until it would block. Steps nest where the program blocks, and where an
 * overlap lets others run during a system call; an actor that is running is not on the agenda.
 *
 * Nothing here may depend on an address or on real time: objects are traced by their ids. A thread
 * has one simulation, so these functions take none. */
#ifndef SIM_SIM_H
#define SIM_SIM_H

#include "base/heap.h"
#include "base/list.h"
#include "base/simulator.h"
#include "base/slices.h"
#include "runtime/main.h"

#include <quern/sim.h>
#include <quern/status.h>

enum {
    PORT_BUCKETS = 64
};

/* Anything that acts by itself: a virtual thread, a packet on its way, a pending request. */
struct actor {
    void (*run)(struct actor *actor);
    bool is_set;
    uint32_t position; /* On the agenda, while it is set. */
    uint64_t time_ns;
};

struct host {
    unsigned number;
    uint16_t last_port;
    struct link bound[PORT_BUCKETS]; /* Listeners and UDP sockets, by port. */
    bool cut_from[QUERN_SIM_HOSTS + 1];
    struct disk *disk;

    /* Of quern_sim_start. Its runtime is NULL if there is none. */
    struct main_program program;
    bool has_returned;
    int result;
};

struct quern_sim {
    struct simulator hooks;
    quern_sim_config config; /* With its defaults filled in. */
    struct heap agenda;      /* Of actors, by time and then by the order in which they were set. */
    size_t agenda_room;
    uint64_t times_set;
    uint64_t now_ns;
    uint64_t limit_ns;
    uint64_t random;
    uint64_t hash;
    uint64_t steps;
    uint64_t last_id;
    struct link machines;
    unsigned host_in_use;
    struct host *hosts[QUERN_SIM_HOSTS + 1]; /* Made when first needed. */
    struct host_name *names;
    size_t name_count;
};

static inline quern_sim *sim_current(void) {
    return QUERN_CONTAINER_OF(current_simulator, quern_sim, hooks);
}

static inline bool sim_is_current(const quern_sim *sim) {
    return sim && current_simulator == &sim->hooks;
}

static inline bool sim_has_host(const quern_sim *sim, unsigned number) {
    return sim_is_current(sim) && number >= 1 && number <= QUERN_SIM_HOSTS;
}

static inline const quern_sim_faults *sim_faults(void) {
    return &sim_current()->config.faults;
}

static inline uint64_t sim_new_id(void) {
    return ++sim_current()->last_id;
}

/* Like realloc and calloc, but they abort: a lost packet of its own would falsify the run. */
void *sim_resize(void *memory, size_t size);
void *sim_zeroed(size_t size);

/* `bound` is not 0. */
uint64_t sim_below(uint64_t bound);
bool sim_chance(double chance);

/* `size`, or by the chance of a short transfer a part of it that is not empty. */
size_t sim_shorten(size_t size);

/* Has the actor run within `most_ns`, at a time that the seed picks. */
void sim_within(struct actor *actor, uint64_t most_ns);
/* The same, within the time that a thread takes to be scheduled. */
void sim_soon(struct actor *actor);
void sim_at(struct actor *actor, uint64_t time_ns);
void sim_unset(struct actor *actor);

/* By the chance of an overlap, lets others run for up to `most_ns`. The stack must hold no lock and
 * none of the program's callbacks. */
void sim_overlap(uint64_t most_ns);

/* Copies `size` bytes into some slices. */
void sim_scatter(const quern_slice *slices, const void *data, size_t size);

/* Adds a line to the trace. */
void sim_note(const char *what, uint64_t id, int64_t value);

struct host *sim_host(unsigned number);

/* Hooks of base/simulator.h. */
int sim_find_addresses(const char *name, const quern_address *wanted, quern_address *addresses,
                       size_t capacity, size_t *count);
int sim_find_name(const quern_address *address, char *name);

#endif
