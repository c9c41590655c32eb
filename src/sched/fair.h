/* The fair queue of quern/fair.h.
 *
 * Aging is linear, so the order of two waiting jobs never changes. Each is therefore keyed once, by
 * its time of enqueueing less a head start, in a heap that never needs sorting again. */
#ifndef SCHED_FAIR_H
#define SCHED_FAIR_H

#include "base/distribution.h"
#include "base/heap.h"
#include "base/memory.h"

#include <quern/fair.h>

enum entry_state {
    ENTRY_UNUSED,
    ENTRY_WAITING,
    ENTRY_RUNNING,
    ENTRY_SUSPENDED
};

/* Lies in quern_fair_entry.internal. */
struct entry {
    const quern_fair_queue *queue;
    const char *name;
    quern_job_class *job_class;
    double weight;
    uint64_t id;
    uint64_t estimate_ns; /* Of the whole job. */
    uint64_t used_ns;
    uint64_t waited_ns;
    uint64_t submitted_ns;
    uint64_t since_ns;    /* When it began to wait or to run. */
    uint64_t enqueued_ns; /* What its age counts from. */
    uint64_t sequence;
    uint32_t position; /* In the heap, while it waits. */
    uint8_t state;
    uint8_t weight_source;
    uint8_t estimate_source;
};

_Static_assert(sizeof(struct entry) <= sizeof(quern_fair_entry), "an entry must fit");

struct quern_fair_queue {
    quern_fair_config config; /* With its defaults filled in. */
    const quern_allocator *allocator;
    const char *name;
    struct heap waiting; /* Has room for every unfinished job, so requeueing cannot fail. */
    uint32_t room;
    uint32_t unfinished;
    uint64_t origin_ns; /* Keys count from here. */
    uint64_t now_ns;
    uint64_t submitted;
    uint64_t enqueued;
    uint64_t yielded_id;   /* The job that yielded since the last pick, or 0. */
    bool yielded_is_first; /* It was still the best then, so it has not counted as preempted. */
    uint64_t rejected;
    uint64_t cancelled;
    uint64_t preempted;
    uint64_t service_ns;
    struct distribution wait;
    struct distribution response;
};

static inline struct entry *entry_of(const quern_fair_entry *entry) {
    return (struct entry *)(void *)entry->internal;
}

static inline quern_fair_entry *entry_public(const struct entry *entry) {
    return (quern_fair_entry *)(void *)entry;
}

static inline struct entry *fair_entry_at(const quern_fair_queue *queue, size_t position) {
    return QUERN_CONTAINER_OF(queue->waiting.slots[position].position, struct entry, position);
}

/* Fills in defaults. Returns what is wrong, or NULL. */
const char *fair_resolve_config(quern_fair_config *config);

/* `queue` is zeroed, and `config` resolved. */
void fair_init(quern_fair_queue *queue, const quern_fair_config *config,
               const quern_allocator *allocator, const char *name);
void fair_free(quern_fair_queue *queue);

/* The remaining time as it counts, for a job that has run for `used_ns`. */
uint64_t fair_remaining_ns(const quern_fair_queue *queue, const struct entry *entry,
                           uint64_t used_ns);

/* The key of a waiting job; or of a running one, if it yielded now. */
int64_t fair_key(const quern_fair_queue *queue, const struct entry *entry);

/* Shows the config's hook the decision that is about to be made. */
void fair_explain(const quern_fair_queue *queue);

#endif
