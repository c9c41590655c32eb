/* Where the runtime asks a simulation, in place of the OS, for time, threads and waiting.
 *
 * src/sim fills this in. Nothing else refers to that folder, so a program that is linked statically
 * and never simulates holds none of it. */
#ifndef BASE_SIMULATOR_H
#define BASE_SIMULATOR_H

#include "base/compiler.h"

#include <quern/net.h>
#include <quern/runtime.h>

struct backend;
struct scheduler;
struct worker;

enum {
    SIMULATED_CPUS = 4
};

struct simulator {
    uint64_t (*now)(void);
    /* Runs the next step, or moves the clock to the deadline if that comes first. Returns false if
     * there is no deadline, and the wait is taken to have hung. */
    bool (*step)(uint64_t deadline_ns);

    /* Replaces the allocator in the config of a runtime that has allocated nothing yet. */
    void (*track_memory)(quern_runtime *runtime);
    /* `config` is the runtime's own. Closing the backend ends what `start` began. */
    int (*open_backend)(const quern_config *config, struct backend **backend);
    void (*start)(quern_runtime *runtime);

    /* In place of signalling a worker's condition, or with NULL the monitor's. Takes no lock. */
    void (*wake)(struct scheduler *scheduler, struct worker *worker);
    /* The blocking pool has a new task. */
    void (*call_thread)(struct scheduler *scheduler);

    /* In place of the OS's resolver. `wanted` has the family, or 0, and the port. */
    int (*find_addresses)(const char *name, const quern_address *wanted, quern_address *addresses,
                          size_t capacity, size_t *count);
    int (*find_name)(const quern_address *address, char *name);

    unsigned depth; /* How many steps are on the stack. */
};

/* The simulation that the calling thread is in, or NULL. */
extern THREAD_LOCAL struct simulator *current_simulator;

#endif
