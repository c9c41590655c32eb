/* A simulated runtime: its virtual threads (machine.c) and its backend (backend.c). */
#ifndef SIM_MACHINE_H
#define SIM_MACHINE_H

#include "runtime/runtime.h"
#include "sched/parking.h"
#include "sim/sim.h"

enum {
    MOST_BLOCKING_THREADS = 16
};

enum worker_stage {
    WORKER_BUSY,
    WORKER_IDLE, /* It has found no work, and has not yet said so. */
    WORKER_ASLEEP
};

struct virtual_worker {
    struct actor actor;
    struct machine *machine;
    struct worker *worker;
    enum worker_stage stage;
    struct sleep_plan plan;
};

struct blocking_thread {
    struct actor actor;
    struct machine *machine;
    quern_task *task; /* NULL while it is idle. */
};

struct machine {
    struct backend backend;
    struct backend_type type; /* The seed picks its traits. */
    double pending_chance;    /* Of answering STATUS_PENDING where it may. */
    quern_runtime *runtime;
    struct host *host;
    struct link link;
    uint64_t id;
    bool dead; /* Its host has lost power. */

    struct link sockets;  /* Those that the runtime has open. */
    struct link ready;    /* Sockets that have an event. */
    struct link pending;  /* Requests that have not ended. */
    struct link finished; /* Requests that have, and have not been polled. */
    bool woken;
    struct virtual_worker *poller; /* The one that sleeps in the backend. */

    struct actor monitor;
    bool monitor_may_sleep;
    struct blocking_thread threads[MOST_BLOCKING_THREADS];
    struct virtual_worker workers[];
};

static inline struct machine *machine_of(struct backend *backend) {
    return QUERN_CONTAINER_OF(backend, struct machine, backend);
}

static inline bool sim_machine_has_events(const struct machine *machine) {
    return machine->woken || !list_is_empty(&machine->ready) || !list_is_empty(&machine->finished);
}

/* The hooks of base/simulator.h. */
int sim_backend_open(const quern_config *config, struct backend **backend);
void sim_track_memory(quern_runtime *runtime);
void sim_machine_start(quern_runtime *runtime);
void sim_machine_wake(struct scheduler *scheduler, struct worker *worker);
void sim_machine_call_thread(struct scheduler *scheduler);

void sim_machine_stop(struct machine *machine);

/* Frees the runtimes that were not shut down, and then the rest of what they had allocated. */
void sim_free_runtimes(quern_sim *sim);

/* The backend has something for whoever sleeps in it. */
void sim_machine_wake_poller(struct machine *machine);

#endif
