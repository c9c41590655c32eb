/* A pool of objects of one type.
 *
 * Its memory is type-stable: it goes back to the allocator only when the slab is destroyed. A late
 * cancel, alarm or readiness event may therefore lock an object that has been freed or reused, and
 * find out from its state that there is nothing to do.
 *
 * An object is zeroed before its first use only. While it is free the slab uses its first pointer,
 * and leaves the rest alone. Threads keep free objects in different stripes, to share no lock. */
#ifndef BASE_SLAB_H
#define BASE_SLAB_H

#include "base/memory.h"
#include "base/spin.h"
#include "base/thread.h"

struct slab_stripe {
    struct spin lock;
    uint32_t count;
    void *free;
    char padding[CACHE_LINE_BYTES - 16];
};

struct slab {
    struct slab_stripe stripes[THREAD_STRIPES];
    const quern_allocator *allocator;
    size_t object_size;
    size_t zeroed_size;
    size_t chunk_capacity;

    /* Guarded by the depot's lock. Only the newest chunk is partly used. */
    struct slab_stripe depot;
    struct slab_chunk *chunks;
    size_t newest_used;
};

/* Each object is `size` bytes, followed by `payload_size` that are never zeroed. */
void slab_init(struct slab *slab, const quern_allocator *allocator, size_t size,
               size_t payload_size);
void slab_destroy(struct slab *slab);

/* NULL when memory has run out. */
void *slab_take(struct slab *slab);
void slab_give(struct slab *slab, void *object);

/* Visits every object that was ever taken, free ones too, holding no lock. */
void slab_visit(struct slab *slab, void (*visit)(void *object));

#endif
