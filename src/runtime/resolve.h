/* A runtime's name lookups, which quern/resolve.h declares. */
#ifndef RUNTIME_RESOLVE_H
#define RUNTIME_RESOLVE_H

#include "base/list.h"
#include "base/spin.h"

struct resolver {
    struct spin lock; /* Taken after a lookup's. */
    /* Guarded by the lock. */
    struct link waiting;
    size_t length;
    uint32_t runners; /* Errands on the blocking pool, each running lookups until none waits. */
};

#endif
