#include "base/heap.h"

static void place(struct heap *heap, size_t position, struct heap_slot slot) {
    heap->slots[position] = slot;
    *slot.position = (uint32_t)position;
}

/* Puts `slot` where it belongs, starting from the hole at `position`. */
static void sift(struct heap *heap, size_t position, struct heap_slot slot) {
    const struct heap_slot *slots = heap->slots;
    for (size_t parent; position > 0; position = parent) {
        parent = (position - 1) / HEAP_CHILDREN;
        if (!heap_goes_before(&slot, &slots[parent]))
            break;
        place(heap, position, slots[parent]);
    }
    for (size_t first, best; (first = HEAP_CHILDREN * position + 1) < heap->count;
         position = best) {
        size_t end = SMALLER(first + HEAP_CHILDREN, heap->count);
        best = first;
        for (size_t child = first + 1; child < end; child++)
            best = heap_goes_before(&slots[child], &slots[best]) ? child : best;
        if (!heap_goes_before(&slots[best], &slot))
            break;
        place(heap, position, slots[best]);
    }
    place(heap, position, slot);
}

void heap_add(struct heap *heap, struct heap_slot slot) {
    sift(heap, heap->count++, slot);
}

void heap_remove(struct heap *heap, uint32_t position) {
    if (position != --heap->count)
        sift(heap, position, heap->slots[heap->count]);
}
