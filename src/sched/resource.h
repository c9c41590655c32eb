/* Resources: what a runtime owns besides its threads, in one list.
 *
 * Shutdown walks the list once for each of its phases, and at the end frees whatever is left. So a
 * program may destroy any object before shutdown, and need not. The monitor walks the few resources
 * that need a look at each of its ticks. */
#ifndef SCHED_RESOURCE_H
#define SCHED_RESOURCE_H

#include "base/compiler.h"
#include "base/list.h"
#include "base/spin.h"

struct resource;
struct scheduler;

enum phase {
    PHASE_RUNNING,
    PHASE_DRAINING,   /* Accepts are cancelled. */
    PHASE_CANCELLING, /* Everything is cancelled. */
    PHASE_STOPPED     /* No callback is left, and the threads are about to be joined. */
};

/* Each may be NULL. They are called with no lock held. */
struct resource_type {
    /* Shutdown has entered `phase`. A resource that is added meanwhile sees the phase itself. */
    void (*on_phase)(struct resource *resource, enum phase phase);
    /* From the monitor. Returns whether it needs another tick, even if every worker sleeps. */
    bool (*on_tick)(struct resource *resource, uint64_t elapsed_ns);
    /* Shutdown is cancelling, and has found the runtime quiet. This may post tasks, and returns
     * whether shutdown must wait and ask again. */
    bool (*on_quiet)(struct resource *resource);
    /* The last reference has gone, or the runtime is being freed. */
    void (*free)(struct resource *resource);
};

struct resource {
    const struct resource_type *type;
    struct scheduler *scheduler;
    atomic_size_t references;
    struct link link; /* Guarded by the list's lock. */
};

struct resource_list {
    struct spin lock;
    struct link all; /* Those with `on_tick` come first. */
};

/* Lists it, with one reference. */
void resource_add(struct resource *resource, const struct resource_type *type,
                  struct scheduler *scheduler);

static inline void resource_retain(struct resource *resource) {
    atomic_fetch_add_explicit(&resource->references, 1, memory_order_relaxed);
}

void resource_release(struct resource *resource);

/* Calls `visit` for each resource, or for each that has `on_tick`. Returns whether any call
 * returned true. */
bool resources_visit(struct scheduler *scheduler, bool only_ticking,
                     bool (*visit)(struct resource *resource, void *context), void *context);

/* The scheduler's phase has just been set to `phase`. */
void resources_enter_phase(struct scheduler *scheduler, enum phase phase);
bool resources_tick(struct scheduler *scheduler, uint64_t elapsed_ns);

/* No other thread uses the runtime any more. */
void resources_free(struct scheduler *scheduler);

#endif
