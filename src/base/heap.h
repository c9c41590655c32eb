/* A heap whose items know their positions, so that any of them can be removed. Its owner allocates
 * the slots. Zero is empty. */
#ifndef BASE_HEAP_H
#define BASE_HEAP_H

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>

/* It is shallow, since moving a slot writes to its item, which is seldom cached. */
enum {
    HEAP_CHILDREN = 4
};

/* The lower key goes first, and then the lower sequence number. */
struct heap_slot {
    int64_t key;
    uint64_t sequence;
    uint32_t *position; /* A field of the item. */
};

struct heap {
    struct heap_slot *slots;
    uint32_t count;
};

static inline bool heap_goes_before(const struct heap_slot *a, const struct heap_slot *b) {
    return a->key != b->key ? a->key < b->key : a->sequence < b->sequence;
}

/* There must be room for it. */
void heap_add(struct heap *heap, struct heap_slot slot);
void heap_remove(struct heap *heap, uint32_t position);

#endif
