/* A handle is a slot's index and generation, times four, in 31 bits: programs keep sockets in an
 * int, and flags in the low bits of an event. Slots are never freed, and have a lock each, so any
 * value can be looked up safely and side by side. Free slots are reused in turn, and only when
 * many wait, so a value comes back after half a million closes at the soonest. */
#include "handle.h"

#include <sched.h>

enum {
    INDEX_BITS = 20,
    LAST_GENERATION = 511,
    PAGE_SLOTS = 1024,
    MOST_SLOTS = 1 << INDEX_BITS,
    FEWEST_FREE = 1024
};

struct slot {
    atomic_bool locked;
    uint16_t generation;
    uint32_t next_free;
    struct object *object;
};

static _Atomic(struct slot *) pages[MOST_SLOTS / PAGE_SLOTS];

static pthread_mutex_t free_lock = PTHREAD_MUTEX_INITIALIZER;
static uint32_t slots_made, free_count, first_free, last_free;

void *compat_object_create(const struct object_type *type, size_t size) {
    struct object *object = calloc(1, size);
    if (!object)
        return compat_fail_null(ERROR_NOT_ENOUGH_MEMORY);
    object->type = type;
    atomic_init(&object->references, 1);
    return object;
}

void compat_release(void *counted) {
    struct object *object = counted;
    /* Orders every holder's use before the freeing. */
    if (!object || atomic_fetch_sub_explicit(&object->references, 1, memory_order_acq_rel) != 1)
        return;
    if (object->type->destroy)
        object->type->destroy(object);
    free(object);
}

static struct slot *slot_at(uint32_t index) {
    /* Pairs with the store in take_index. */
    struct slot *page = atomic_load_explicit(&pages[index / PAGE_SLOTS], memory_order_acquire);
    return page ? &page[index % PAGE_SLOTS] : NULL;
}

static void lock(struct slot *slot) {
    while (atomic_exchange_explicit(&slot->locked, true, memory_order_acquire))
        sched_yield();
}

static void unlock(struct slot *slot) {
    atomic_store_explicit(&slot->locked, false, memory_order_release);
}

static HANDLE handle_of(const struct slot *slot, uint32_t index) {
    return (HANDLE)(((uintptr_t)slot->generation << INDEX_BITS | index) << 2);
}

static uint32_t index_of(HANDLE handle) {
    return (uint32_t)((uintptr_t)handle >> 2) % MOST_SLOTS;
}

/* With free_lock held. Returns MOST_SLOTS if there is none. */
static uint32_t take_index(void) {
    if (free_count > (slots_made == MOST_SLOTS ? 0 : FEWEST_FREE)) {
        uint32_t index = first_free;
        first_free = slot_at(index)->next_free;
        free_count--;
        return index;
    }
    if (slots_made == MOST_SLOTS)
        return MOST_SLOTS;
    if (slots_made % PAGE_SLOTS == 0)
        atomic_store_explicit(&pages[slots_made / PAGE_SLOTS],
                              calloc(PAGE_SLOTS, sizeof(struct slot)), memory_order_release);
    return slot_at(slots_made) ? slots_made++ : MOST_SLOTS;
}

static void close_object(struct object *object) {
    if (object->type->close)
        object->type->close(object);
    compat_release(object);
}

HANDLE compat_handle_open(void *object) {
    pthread_mutex_lock(&free_lock);
    uint32_t index = take_index();
    pthread_mutex_unlock(&free_lock);
    if (index == MOST_SLOTS) {
        close_object(object);
        return compat_fail_null(ERROR_NO_SYSTEM_RESOURCES);
    }
    struct slot *slot = slot_at(index);
    lock(slot);
    slot->generation = slot->generation % LAST_GENERATION + 1;
    slot->object = object;
    HANDLE handle = handle_of(slot, index);
    unlock(slot);
    return handle;
}

static struct object *look_up(HANDLE handle, unsigned kinds, bool take) {
    uint32_t index = index_of(handle);
    struct slot *slot = slot_at(index);
    if (!slot)
        return NULL;
    lock(slot);
    struct object *object = slot->object;
    if (!object || handle_of(slot, index) != handle || !(object->type->kind & kinds))
        object = NULL;
    else if (take)
        slot->object = NULL;
    else
        compat_retain(object);
    unlock(slot);
    return object;
}

void *compat_handle_get(HANDLE handle, unsigned kinds) {
    return look_up(handle, kinds, false);
}

bool compat_handle_close(HANDLE handle, unsigned kinds) {
    struct object *object = look_up(handle, kinds, true);
    if (!object)
        return false;
    pthread_mutex_lock(&free_lock);
    *(free_count++ == 0 ? &first_free : &slot_at(last_free)->next_free) = index_of(handle);
    last_free = index_of(handle);
    pthread_mutex_unlock(&free_lock);
    close_object(object);
    return true;
}

void compat_handles_visit(unsigned kinds, void (*visit)(HANDLE handle)) {
    struct slot *slot;
    for (uint32_t index = 0; index < MOST_SLOTS && (slot = slot_at(index)); index++) {
        lock(slot);
        HANDLE handle =
            slot->object && (slot->object->type->kind & kinds) ? handle_of(slot, index) : NULL;
        unlock(slot);
        if (handle)
            visit(handle);
    }
}

BOOL CloseHandle(HANDLE handle) {
    return handle == GetCurrentThread() || compat_handle_close(handle, ~(unsigned)KIND_HEAP) ||
           compat_fail(ERROR_INVALID_HANDLE);
}
