/* What the operations of one runtime share. */
#ifndef OP_OPERATIONS_H
#define OP_OPERATIONS_H

#include "op/blocking.h"
#include "op/job.h"

struct operations {
    struct resource resource;
    struct slab cancel_slots;
    struct slab scopes;
    _Atomic(struct fibers *) fibers; /* The state of src/fiber, from the first spawn on. */
    struct blocking_queue blocking;
    struct blocking_queue lookups; /* Apart, so that a slow resolver cannot take every thread. */
    struct job_lane jobs[QUERN_LANE_COUNT];
};

/* It is freed with the scheduler's other resources. */
void operations_init(struct operations *operations, struct scheduler *scheduler);

#endif
