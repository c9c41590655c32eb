/* A handle is a slot's index and generation, times four, in 31 bits: programs keep sockets in an
 * int, and flags in the low bits of an event. Slots are never freed, and have a lock each, so any
 * value can be looked up safely and side by side. Free slots are reused in turn, and only when
 * many wait, so a value comes back after half a million closes at the soonest.
 *
 * Each page of slots belongs to a shard, which lists those that are free. A thread opens its
 * handles from one shard, so threads that close what they opened share no lock. */
#include "compat/handle.h"

#include "base/compiler.h"

#include <sched.h>

enum {
    INDEX_BITS = 20,
    LAST_GENERATION = 511,
    PAGE_SLOTS = 1024,
    MOST_SLOTS = 1 << INDEX_BITS,
    MOST_PAGES = MOST_SLOTS / PAGE_SLOTS,
    FEWEST_FREE = 1024,
    SHARDS = 64
};

struct slot {
    _Alignas(CACHE_LINE_BYTES / 2) atomic_bool locked;
    uint8_t shard;
    uint16_t generation;
    uint32_t next_free;
    _Atomic(struct object *) object; /* Changed under the lock. */
};

static struct shard {
    _Alignas(CACHE_LINE_BYTES) pthread_mutex_t lock;
    uint32_t next_unused, unused; /* In its newest page. */
    uint32_t free_count, first_free, last_free;
} shards[] = {[0 ... SHARDS - 1] = {.lock = PTHREAD_MUTEX_INITIALIZER}};

static _Atomic(struct slot *) pages[MOST_PAGES];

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
    /* Pairs with the exchange in add_page. */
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

/* With the shard's lock held. */
static void add_page(struct shard *shard) {
    if (atomic_load(&pages[MOST_PAGES - 1]))
        return;
    struct slot *page = aligned_alloc(CACHE_LINE_BYTES, PAGE_SLOTS * sizeof *page);
    for (size_t i = 0; page && i < PAGE_SLOTS; i++)
        page[i] = (struct slot){.shard = (uint8_t)(shard - shards)};
    for (uint32_t number = 0; page && number < MOST_PAGES; number++) {
        struct slot *none = NULL;
        if (atomic_compare_exchange_strong(&pages[number], &none, page)) {
            shard->next_unused = number * PAGE_SLOTS;
            shard->unused = PAGE_SLOTS;
            return;
        }
    }
    free(page);
}

/* Returns MOST_SLOTS if the shard has none. */
static uint32_t take_from(struct shard *shard) {
    uint32_t index = MOST_SLOTS;
    pthread_mutex_lock(&shard->lock);
    if (shard->free_count <= FEWEST_FREE && shard->unused == 0)
        add_page(shard);
    if (shard->free_count <= FEWEST_FREE && shard->unused != 0) {
        index = shard->next_unused++;
        shard->unused--;
    } else if (shard->free_count != 0) {
        index = shard->first_free;
        shard->first_free = slot_at(index)->next_free;
        shard->free_count--;
    }
    pthread_mutex_unlock(&shard->lock);
    return index;
}

static uint32_t take_index(void) {
    uint32_t own = GetCurrentThreadId() / 4, index = MOST_SLOTS;
    for (uint32_t i = 0; i < SHARDS && index == MOST_SLOTS; i++)
        index = take_from(&shards[(own + i) % SHARDS]);
    return index;
}

static void give_index(uint32_t index) {
    struct shard *shard = &shards[slot_at(index)->shard];
    pthread_mutex_lock(&shard->lock);
    *(shard->free_count++ == 0 ? &shard->first_free : &slot_at(shard->last_free)->next_free) =
        index;
    shard->last_free = index;
    pthread_mutex_unlock(&shard->lock);
}

static void close_object(struct object *object) {
    if (atomic_fetch_sub(&object->handles, 1) == 1 && object->type->close)
        object->type->close(object);
    compat_release(object);
}

bool compat_handle_count(void *object) {
    atomic_uint *handles = &((struct object *)object)->handles;
    unsigned count = atomic_load(handles);
    while (count != 0 && !atomic_compare_exchange_weak(handles, &count, count + 1)) {
    }
    return count != 0;
}

HANDLE compat_handle_open(void *object) {
    atomic_fetch_add(&((struct object *)object)->handles, 1);
    return compat_handle_open_counted(object);
}

HANDLE compat_handle_open_counted(void *object) {
    uint32_t index = take_index();
    if (index == MOST_SLOTS) {
        close_object(object);
        return compat_fail_null(ERROR_NO_SYSTEM_RESOURCES);
    }
    struct slot *slot = slot_at(index);
    lock(slot);
    slot->generation = slot->generation % LAST_GENERATION + 1;
    STORE_RELAXED(&slot->object, object);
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
    struct object *object = LOAD_RELAXED(&slot->object);
    if (!object || handle_of(slot, index) != handle || !(object->type->kind & kinds))
        object = NULL;
    else if (take)
        STORE_RELAXED(&slot->object, NULL);
    else
        compat_retain(object);
    unlock(slot);
    return object;
}

void *compat_handle_get(HANDLE handle, unsigned kinds) {
    return look_up(handle, kinds, false);
}

bool compat_handle_still_names(HANDLE handle, const void *object) {
    return LOAD_RELAXED(&slot_at(index_of(handle))->object) == object;
}

bool compat_handle_close(HANDLE handle, unsigned kinds) {
    struct object *object = look_up(handle, kinds, true);
    if (!object)
        return false;
    give_index(index_of(handle));
    close_object(object);
    return true;
}

void compat_handles_visit(unsigned kinds, void (*visit)(HANDLE handle)) {
    struct slot *slot;
    for (uint32_t index = 0; index < MOST_SLOTS && (slot = slot_at(index)); index++) {
        /* Most are free, since each shard keeps a thousand of those. */
        if (!LOAD_RELAXED(&slot->object))
            continue;
        lock(slot);
        struct object *object = LOAD_RELAXED(&slot->object);
        HANDLE handle = object && (object->type->kind & kinds) ? handle_of(slot, index) : NULL;
        unlock(slot);
        if (handle)
            visit(handle);
    }
}

BOOL CloseHandle(HANDLE handle) {
    return handle == GetCurrentThread() || handle == GetCurrentProcess() ||
           compat_handle_close(handle, ~(unsigned)KINDS_NOT_CLOSABLE) ||
           compat_fail(ERROR_INVALID_HANDLE);
}

BOOL DuplicateHandle(HANDLE from_process, HANDLE handle, HANDLE to_process, LPHANDLE copy,
                     DWORD access, BOOL inherit, DWORD options) {
    (void)access, (void)inherit;
    if (from_process != GetCurrentProcess() || to_process != GetCurrentProcess())
        return compat_fail(ERROR_INVALID_HANDLE);
    if (!copy || (options & ~(DWORD)(DUPLICATE_CLOSE_SOURCE | DUPLICATE_SAME_ACCESS)))
        return compat_fail(ERROR_INVALID_PARAMETER);
    if (handle == GetCurrentProcess()) {
        *copy = handle;
    } else if (handle == GetCurrentThread()) {
        *copy = OpenThread(THREAD_ALL_ACCESS, FALSE, GetCurrentThreadId());
    } else {
        struct object *object = compat_handle_get(handle, ~(unsigned)KINDS_NOT_CLOSABLE);
        if (!object || !compat_handle_count(object)) {
            compat_release(object);
            return compat_fail(ERROR_INVALID_HANDLE);
        }
        *copy = compat_handle_open_counted(object);
    }
    if (options & DUPLICATE_CLOSE_SOURCE)
        CloseHandle(handle);
    return *copy != NULL;
}
