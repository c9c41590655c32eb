/* Requests in the form that aioread and aiowrite take: one run of memory, kept until it ends. */
#ifndef SOLARIS_TRANSFER_H
#define SOLARIS_TRANSFER_H

#include "base/list.h"
#include "base/slab.h"
#include "stream/backend.h"

/* Type-stable, so that a late cancel may look at one that has ended. */
struct transfer {
    struct link link;
    struct mailbox *mailbox; /* Where it goes when it has ended. */
    struct request request;  /* Its one slice is `slice`. */
    quern_slice slice;
    bool gathered; /* The slice is a block of the pool. */
    bool waiting;  /* For its turn in libc. Guarded by the reaper's lock. */
};

struct transfer_pool {
    struct slab transfers;
    struct slab blocks;
};

void transfer_pool_init(struct transfer_pool *pool, const quern_allocator *allocator);
void transfer_pool_destroy(struct transfer_pool *pool);

/* Covers a leading part of `request`. NULL when memory has run out. */
struct transfer *transfer_create(struct transfer_pool *pool, const struct request *request);
void transfer_release(struct transfer_pool *pool, struct transfer *transfer);

static inline bool transfer_is_for_file(const struct transfer *transfer) {
    return transfer->request.name.verb == VERB_READ || transfer->request.name.verb == VERB_WRITE;
}

#endif
