#include "base/slab.h"

enum {
    CHUNK_BYTES = 32 * 1024,
    BATCH = 64,
    ALIGNMENT = 8
};

struct slab_chunk {
    struct slab_chunk *older;
    _Alignas(ALIGNMENT) char objects[];
};

static void push(struct slab_stripe *stripe, void *object) {
    *(void **)object = stripe->free;
    stripe->free = object;
    stripe->count++;
}

static void *pop(struct slab_stripe *stripe) {
    void *object = stripe->free;
    if (object) {
        stripe->free = *(void **)object;
        stripe->count--;
    }
    return object;
}

static void move_batch(struct slab_stripe *from, struct slab_stripe *to) {
    for (int i = 0; i < BATCH && from->free; i++)
        push(to, pop(from));
}

void slab_init(struct slab *slab, const quern_allocator *allocator, size_t size,
               size_t payload_size) {
    memset(slab, 0, sizeof *slab);
    slab->allocator = allocator;
    slab->zeroed_size = size;
    slab->object_size = (size + payload_size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    slab->chunk_capacity = LARGER(CHUNK_BYTES / slab->object_size, 1);
    slab->newest_used = slab->chunk_capacity;
}

void slab_destroy(struct slab *slab) {
    while (slab->chunks) {
        struct slab_chunk *chunk = slab->chunks;
        slab->chunks = chunk->older;
        memory_release(slab->allocator, chunk);
    }
}

/* With the depot's lock held. */
static void *carve(struct slab *slab, bool may_grow) {
    if (slab->newest_used == slab->chunk_capacity) {
        size_t size = sizeof(struct slab_chunk) + slab->chunk_capacity * slab->object_size;
        struct slab_chunk *chunk = may_grow ? memory_allocate(slab->allocator, size) : NULL;
        if (!chunk)
            return NULL;
        chunk->older = slab->chunks;
        slab->chunks = chunk;
        slab->newest_used = 0;
    }
    char *object = slab->chunks->objects + slab->newest_used++ * slab->object_size;
    return memset(object, 0, slab->zeroed_size);
}

/* With the stripe's lock held. Other stripes are only tried, so two takers cannot deadlock. */
static NEVER_INLINE void *take_elsewhere(struct slab *slab, struct slab_stripe *stripe) {
    spin_lock(&slab->depot.lock);
    move_batch(&slab->depot, stripe);
    void *object = stripe->free ? pop(stripe) : carve(slab, false);
    for (size_t i = 0; i < THREAD_STRIPES && !object; i++) {
        struct slab_stripe *other = &slab->stripes[i];
        if (spin_try_lock(&other->lock)) {
            move_batch(other, stripe);
            spin_unlock(&other->lock);
            object = pop(stripe);
        }
    }
    if (!object)
        object = carve(slab, true);
    spin_unlock(&slab->depot.lock);
    return object;
}

void *slab_take(struct slab *slab) {
    struct slab_stripe *stripe = &slab->stripes[thread_stripe()];
    spin_lock(&stripe->lock);
    void *object = LIKELY(stripe->free) ? pop(stripe) : take_elsewhere(slab, stripe);
    spin_unlock(&stripe->lock);
    return object;
}

void slab_give(struct slab *slab, void *object) {
    struct slab_stripe *stripe = &slab->stripes[thread_stripe()];
    spin_lock(&stripe->lock);
    if (UNLIKELY(stripe->count >= 4 * BATCH)) {
        spin_lock(&slab->depot.lock);
        move_batch(stripe, &slab->depot);
        spin_unlock(&slab->depot.lock);
    }
    push(stripe, object);
    spin_unlock(&stripe->lock);
}

void slab_visit(struct slab *slab, void (*visit)(void *object)) {
    spin_lock(&slab->depot.lock);
    struct slab_chunk *chunk = slab->chunks;
    size_t used = slab->newest_used;
    spin_unlock(&slab->depot.lock);

    for (; chunk; chunk = chunk->older, used = slab->chunk_capacity)
        for (size_t i = 0; i < used; i++)
            visit(chunk->objects + i * slab->object_size);
}
