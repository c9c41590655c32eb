/* The keys that will expire, soonest first: a binary heap. */
#ifndef KV_EXPIRY_H
#define KV_EXPIRY_H

#include "bytes.h"

struct expiry {
    int64_t time_ms;
    size_t place; /* In the heap, from 1; or 0 if it never expires. */
};

/* Zeroed, it is empty. */
struct expiries {
    struct expiry **heap;
    size_t count;
    size_t capacity;
};

void expiry_set(struct expiries *all, struct expiry *expiry, int64_t time_ms);

/* It must have been set. */
void expiry_clear(struct expiries *all, struct expiry *expiry);

static inline struct expiry *expiry_first(const struct expiries *all) {
    return all->count != 0 ? all->heap[1] : NULL;
}

#endif
