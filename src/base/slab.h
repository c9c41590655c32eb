/* A pool of objects of one type.
 *
 * Its addresses stay valid, and hold objects of that type, until the slab is destroyed. A late
 * cancel, alarm or readiness event may therefore lock an object that has been freed or reused, and
 * find out from its state that there is nothing to do. Such a caller is a *late visitor*.
 *
 * An object is zeroed before its first use, and again if its pages were given back to the OS.
 * While it is free the slab uses its first pointer, and leaves the rest alone.
 *
 * A free object is in one of three places: the stripe of the thread that freed it, so that threads
 * share no lock; the depot, which evens the stripes out; or its block, where trimming puts objects
 * that nobody has needed for a while. A block whose objects are all back gives up its pages. */
#ifndef BASE_SLAB_H
#define BASE_SLAB_H

#include "base/list.h"
#include "base/memory.h"
#include "base/spin.h"
#include "base/thread.h"

/* What the slab must know of a type to trim and to poison it. An offset of 0 means "none". */
struct slab_layout {
    /* Late visitors must find nothing to do in an object that is all zero. */
    bool has_late_visitors;
    size_t lock_offset;       /* Of the struct spin that they take. */
    size_t generation_offset; /* Of a uint64_t under that lock, which must never go back. */
    /* AddressSanitizer reports any use of a free object outside these bytes. */
    bool is_poisoned;
    size_t readable_from, readable_to;
};

struct slab_stripe {
    struct spin lock;
    uint16_t limit; /* Freeing an object takes the slow path when `count` has reached this. */
    size_t count;
    size_t unused; /* The lowest that `count` has been since the last trim. */
    void *free;
    char padding[CACHE_LINE_BYTES - 32];
};

struct slab {
    struct slab_stripe stripes[THREAD_STRIPES];
    const quern_allocator *allocator;
    size_t object_size;
    size_t zeroed_size;
    size_t block_size; /* Whole pages. */
    size_t block_capacity;
    struct slab_layout layout;
    void (*on_surplus)(void *context);
    void *context;

    /* Guarded by the depot's lock. Only the newest chunk has blocks that were never used. */
    struct slab_stripe depot;
    struct slab_chunk *chunks;
    size_t block_count;
    struct link partial_blocks;    /* Those that hold free objects. */
    struct link returned_blocks;   /* Those without pages. */
    uint64_t generation;           /* Above that of every object that was zeroed. */
    struct slab_stripe quarantine; /* Poisoned objects, oldest first. */
    void *newest_in_quarantine;
};

/* Each object is `size` bytes, followed by `payload_size` that are never zeroed. */
void slab_init(struct slab *slab, const quern_allocator *allocator, size_t size,
               size_t payload_size);
void slab_destroy(struct slab *slab);

/* NULL when memory has run out. */
void *slab_take(struct slab *slab);
void slab_give(struct slab *slab, void *object);

/* Visits every object that is in use, and some free ones, holding no lock. */
void slab_visit(struct slab *slab, void (*visit)(void *object, void *context), void *context);

/* Allows trimming, before the slab's first use. slab_give calls `on_surplus` when a thread has
 * freed enough to make a trim worth while. */
void slab_manage(struct slab *slab, const struct slab_layout *layout,
                 void (*on_surplus)(void *context), void *context);

/* Moves about `most` objects that were not needed since slab_end_trim to their blocks, and gives
 * the pages of wholly free blocks to the OS. Returns whether more are left. One thread at a time.
 */
bool slab_trim(struct slab *slab, size_t most);

/* Starts the next period. Returns whether there is still a surplus, for which `on_surplus` may not
 * be called again. */
bool slab_end_trim(struct slab *slab);

#endif
