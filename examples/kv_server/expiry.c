#include "expiry.h"

static size_t put(struct expiries *all, struct expiry *expiry, size_t place) {
    size_t old_place = expiry->place;
    all->heap[place] = expiry;
    expiry->place = place;
    return old_place;
}

/* Puts `expiry` where it belongs, given that `hole` is free. */
static void settle(struct expiries *all, struct expiry *expiry, size_t hole) {
    struct expiry **heap = all->heap;
    while (hole > 1 && heap[hole / 2]->time_ms > expiry->time_ms)
        hole = put(all, heap[hole / 2], hole);
    for (size_t child; (child = 2 * hole) <= all->count;) {
        child += child < all->count && heap[child + 1]->time_ms < heap[child]->time_ms;
        if (heap[child]->time_ms >= expiry->time_ms)
            break;
        hole = put(all, heap[child], hole);
    }
    put(all, expiry, hole);
}

void expiry_set(struct expiries *all, struct expiry *expiry, int64_t time_ms) {
    if (all->count + 1 >= all->capacity) {
        all->capacity = 2 * all->capacity + 16;
        all->heap = resize(all->heap, all->capacity * sizeof *all->heap);
    }
    expiry->time_ms = time_ms;
    settle(all, expiry, expiry->place != 0 ? expiry->place : ++all->count);
}

void expiry_clear(struct expiries *all, struct expiry *expiry) {
    struct expiry *last = all->heap[all->count--];
    if (last != expiry)
        settle(all, last, expiry->place);
    expiry->place = 0;
}
