/* A bounded work-stealing deque, after Chase and Lev.
 *
 * The owner pushes at the bottom. Anyone takes the oldest items from the top, by compare-and-swap.
 * A deque is used in one of two ways, never both: the owner pops its newest item and thieves take
 * one at a time; or nobody pops, and everyone may take several at once, which makes it a queue. */
#ifndef SCHED_DEQUE_H
#define SCHED_DEQUE_H

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>

/* Tiny queues make the overflow paths run under test. */
#ifdef QUERN_TINY_QUEUES
enum {
    DEQUE_CAPACITY = 8
};
#else
enum {
    DEQUE_CAPACITY = 512
};
#endif

struct deque {
    atomic_size_t top;
    atomic_size_t bottom;
    _Atomic(void *) items[DEQUE_CAPACITY];
};

/* Exact for the owner while nobody steals; otherwise a hint. */
static inline size_t deque_size(struct deque *deque) {
    ptrdiff_t size = (ptrdiff_t)(LOAD_RELAXED(&deque->bottom) - LOAD_RELAXED(&deque->top));
    return size > 0 ? (size_t)size : 0;
}

/* Owner only. Returns the new size, or 0 if it is full. */
static inline size_t deque_push(struct deque *deque, void *item) {
    size_t bottom = LOAD_RELAXED(&deque->bottom);
    /* Pairs with a taker's compare-and-swap: it has read the slot that we may now reuse. */
    size_t size = bottom - LOAD_ACQUIRE(&deque->top);
    if (UNLIKELY(size >= DEQUE_CAPACITY))
        return 0;
    STORE_RELAXED(&deque->items[bottom % DEQUE_CAPACITY], item);
    /* Pairs with a taker's load of `bottom`, publishing the item. */
    STORE_RELEASE(&deque->bottom, bottom + 1);
    return size + 1;
}

/* Owner only. The newest item, or NULL. */
static inline void *deque_pop(struct deque *deque) {
    size_t bottom = LOAD_RELAXED(&deque->bottom);
    if (bottom == LOAD_RELAXED(&deque->top))
        return NULL;
    /* Sequentially consistent, like a taker's two loads: either it sees our claim, or we see the
     * top that it started from and settle the last item by compare-and-swap. An exchange,
     * because qemu-user on x86 lets a load overtake even a sequentially consistent store. */
    atomic_exchange(&deque->bottom, --bottom);
    size_t top = atomic_load(&deque->top);
    void *item = LOAD_RELAXED(&deque->items[bottom % DEQUE_CAPACITY]);
    if (LIKELY((ptrdiff_t)(bottom - top) > 0))
        return item;
    if (bottom != top || !atomic_compare_exchange_strong(&deque->top, &top, top + 1))
        item = NULL;
    STORE_RELEASE(&deque->bottom, bottom + 1);
    return item;
}

/* Any thread. Takes up to `most` of the oldest items, and returns how many. */
static inline size_t deque_take(struct deque *deque, void **items, size_t most) {
    for (;;) {
        size_t top = atomic_load(&deque->top);
        ptrdiff_t size = (ptrdiff_t)(atomic_load(&deque->bottom) - top);
        if (size <= 0)
            return 0;
        size_t count = SMALLER((size_t)size, most);
        for (size_t i = 0; i < count; i++)
            items[i] = LOAD_RELAXED(&deque->items[(top + i) % DEQUE_CAPACITY]);
        if (atomic_compare_exchange_strong(&deque->top, &top, top + count))
            return count;
    }
}

/* Any thread. The oldest item, or NULL. */
static inline void *deque_take_one(struct deque *deque) {
    void *item = NULL;
    return deque_take(deque, &item, 1) ? item : NULL;
}

#endif
