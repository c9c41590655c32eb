/* The memory behind a slab. A chunk is one allocation, which is cut into blocks of whole pages.
 * Everything here needs the depot's lock, unless it says otherwise. */
#ifndef BASE_SLAB_BLOCK_H
#define BASE_SLAB_BLOCK_H

#include "base/slab.h"

static inline void slab_push(struct slab_stripe *stripe, void *object) {
    *(void **)object = stripe->free;
    stripe->free = object;
    stripe->count++;
}

static inline void *slab_pop(struct slab_stripe *stripe) {
    void *object = stripe->free;
    if (object) {
        stripe->free = *(void **)object;
        stripe->count--;
        stripe->unused = SMALLER(stripe->unused, stripe->count);
    }
    return object;
}

/* Chooses the size of a block, for slab_init. */
void slab_blocks_init(struct slab *slab);

/* An object from a block, or NULL. Unless `may_grow`, only from one that already has its pages. */
void *slab_blocks_take(struct slab *slab, bool may_grow);

/* Puts a free object into its block. It may release the lock meanwhile. */
void slab_blocks_give(struct slab *slab, void *object);

#endif
