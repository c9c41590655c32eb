/* The stripes and the depot of a slab. Locks are taken in this order: a stripe's, the depot's, a
 * free object's. */
#include "base/slab.h"

#include "base/slab_block.h"

enum {
    BATCH = 64,
    STRIPE_MOST = 4 * BATCH,
    ALIGNMENT = 8,
    /* A stripe that holds no more than this is not worth a wake-up to trim. */
    SURPLUS_BYTES = 128 * 1024,
    /* A poisoned object is used again once either of these has been freed after it. */
    QUARANTINE_OBJECTS = 512,
    QUARANTINE_BYTES = 256 * 1024
};

static void move_batch(struct slab_stripe *from, struct slab_stripe *to) {
    for (int i = 0; i < BATCH && from->free; i++)
        slab_push(to, slab_pop(from));
}

static uint16_t surplus_count(const struct slab *slab) {
    return (uint16_t)SMALLER(SURPLUS_BYTES / slab->object_size + 1, STRIPE_MOST);
}

void slab_init(struct slab *slab, const quern_allocator *allocator, size_t size,
               size_t payload_size) {
    memset(slab, 0, sizeof *slab);
    slab->allocator = allocator;
    slab->zeroed_size = size;
    slab->object_size = (size + payload_size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    for (size_t i = 0; i < THREAD_STRIPES; i++)
        slab->stripes[i].limit = surplus_count(slab);
    slab_blocks_init(slab);
}

void slab_manage(struct slab *slab, const struct slab_layout *layout,
                 void (*on_surplus)(void *context), void *context) {
    slab->layout = *layout;
    slab->on_surplus = on_surplus;
    slab->context = context;
}

static inline bool poisons(const struct slab *slab) {
    return ADDRESS_SANITIZER && slab->layout.is_poisoned;
}

/* Poisons `object` and queues it. Returns the oldest in the queue if it is full, or else NULL. */
static void *quarantine(struct slab *slab, char *object) {
    size_t from = slab->layout.readable_from / ALIGNMENT * ALIGNMENT;
    size_t to = (slab->layout.readable_to + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    to = LARGER(to, ALIGNMENT);
    SANITIZER_POISON(object + ALIGNMENT, LARGER(from, ALIGNMENT) - ALIGNMENT);
    SANITIZER_POISON(object + to, slab->object_size - to);

    struct slab_stripe *queue = &slab->quarantine;
    spin_lock(&slab->depot.lock);
    *(void **)(void *)object = NULL;
    *(queue->free ? (void **)slab->newest_in_quarantine : &queue->free) = object;
    slab->newest_in_quarantine = object;
    bool is_full =
        queue->count++ > SMALLER(QUARANTINE_BYTES / slab->object_size, QUARANTINE_OBJECTS);
    void *oldest = is_full ? slab_pop(queue) : NULL;
    spin_unlock(&slab->depot.lock);
    return oldest;
}

/* With the stripe's lock held. Other stripes are only tried, so two takers cannot deadlock. */
static NEVER_INLINE void *take_elsewhere(struct slab *slab, struct slab_stripe *stripe) {
    spin_lock(&slab->depot.lock);
    move_batch(&slab->depot, stripe);
    void *object = stripe->free ? slab_pop(stripe) : slab_blocks_take(slab, false);
    for (size_t i = 0; i < THREAD_STRIPES && !object; i++) {
        struct slab_stripe *other = &slab->stripes[i];
        if (spin_try_lock(&other->lock)) {
            move_batch(other, stripe);
            spin_unlock(&other->lock);
            object = slab_pop(stripe);
        }
    }
    if (!object)
        object = slab_blocks_take(slab, true);
    if (!object)
        object = slab_pop(&slab->quarantine);
    spin_unlock(&slab->depot.lock);
    return object;
}

void *slab_take(struct slab *slab) {
    struct slab_stripe *stripe = &slab->stripes[thread_stripe()];
    spin_lock(&stripe->lock);
    void *object = LIKELY(stripe->free) ? slab_pop(stripe) : take_elsewhere(slab, stripe);
    spin_unlock(&stripe->lock);
    if (poisons(slab) && object)
        SANITIZER_UNPOISON(object, slab->object_size);
    return object;
}

/* With the stripe's lock held, which it releases. */
static NEVER_INLINE void give_surplus(struct slab *slab, struct slab_stripe *stripe, void *object) {
    if (stripe->count >= STRIPE_MOST) {
        spin_lock(&slab->depot.lock);
        move_batch(stripe, &slab->depot);
        spin_unlock(&slab->depot.lock);
    }
    stripe->limit = STRIPE_MOST;
    slab_push(stripe, object);
    spin_unlock(&stripe->lock);
    if (slab->on_surplus)
        slab->on_surplus(slab->context);
}

void slab_give(struct slab *slab, void *object) {
    if (poisons(slab) && !(object = quarantine(slab, object)))
        return;
    struct slab_stripe *stripe = &slab->stripes[thread_stripe()];
    spin_lock(&stripe->lock);
    if (UNLIKELY(stripe->count >= stripe->limit)) {
        give_surplus(slab, stripe, object);
        return;
    }
    slab_push(stripe, object);
    spin_unlock(&stripe->lock);
}

/* The stripes, and then the depot. */
static struct slab_stripe *list_at(struct slab *slab, size_t index) {
    return index < THREAD_STRIPES ? &slab->stripes[index] : &slab->depot;
}

bool slab_trim(struct slab *slab, size_t most) {
    for (size_t i = 0; i <= THREAD_STRIPES && most != 0;) {
        struct slab_stripe *list = list_at(slab, i), batch = {0};
        spin_lock(&list->lock);
        size_t count = SMALLER(list->unused, SMALLER(most, BATCH));
        list->unused -= count;
        while (batch.count < count)
            slab_push(&batch, slab_pop(list));
        spin_unlock(&list->lock);

        most -= count;
        i += count == 0;
        spin_lock(&slab->depot.lock);
        while (batch.free)
            slab_blocks_give(slab, slab_pop(&batch));
        spin_unlock(&slab->depot.lock);
    }
    return most == 0;
}

bool slab_end_trim(struct slab *slab) {
    bool has_surplus = false;
    for (size_t i = 0; i <= THREAD_STRIPES; i++) {
        struct slab_stripe *list = list_at(slab, i);
        spin_lock(&list->lock);
        list->unused = list->count;
        list->limit = surplus_count(slab);
        has_surplus |= list->count > (list == &slab->depot ? 0 : list->limit);
        spin_unlock(&list->lock);
    }
    return has_surplus;
}
