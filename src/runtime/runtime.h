/* A runtime: the scheduler and the I/O layer, with the threads that run them. */
#ifndef RUNTIME_RUNTIME_H
#define RUNTIME_RUNTIME_H

#include "base/service.h"
#include "op/operations.h"
#include "runtime/trimmer.h"
#include "sched/monitor.h"
#include "stream/io.h"

enum {
    REASON_TEXT_SIZE = 256
};

struct quern_runtime {
    struct io io;
    quern_config config; /* With its defaults filled in. */
    /* In a simulation, the config's allocator adds a list to this one: see sim/memory.c. What may
     * outlive the runtime comes from this one. */
    quern_allocator given_allocator;
    struct link simulated_blocks;
    struct thread_pool blocking;
    struct monitor monitor;
    struct service service;
    struct operations operations;
    struct trimmer trimmer;
    uint32_t workers_started;
    char fallback_reason[REASON_TEXT_SIZE];

    uv_sem_t stopped;
    atomic_bool stop_requested;
    quern_task announce_drain;
    char *dump; /* Of the last shutdown that timed out. */
};

_Static_assert(offsetof(quern_runtime, io.scheduler) == 0, "scheduler_of() relies on this");

/* Nothing is left to run. Joins the threads and frees everything. */
void runtime_free(quern_runtime *runtime);

#endif
