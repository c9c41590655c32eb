/* Giving pages back while late visitors may come.
 *
 * Pages are replaced by zeroes, and a zero lock is an open one. So the slab first takes the lock of
 * every object in the block, which waits for the visitors that are inside, and zeroes the rest of
 * each object. Dropping the pages then only opens the locks. Where the OS cannot promise zeroes at
 * once, such a block keeps its pages. */
#include "base/slab_block.h"

#include "base/system.h"

enum {
    LEAST_BLOCK_BYTES = 16 * 1024,
    LEAST_CHUNK_BYTES = 32 * 1024,
    MOST_CHUNK_BYTES = 64 * 1024 * 1024,
    /* A new chunk adds this fraction, so there are few chunks to search, and few pages of headers.
     * Its other pages are not touched until they are needed. */
    GROWTH = 2,
    MOST_WASTE = 16 /* The fraction of a block that may be left over behind its objects. */
};

struct slab_block {
    struct link link;
    char *pages;
    void *free;
    uint32_t count;
    bool is_returned;
};

struct slab_chunk {
    struct slab_chunk *older;
    char *pages;
    size_t capacity, used;
    struct slab_block blocks[];
};

void slab_blocks_init(struct slab *slab) {
    size_t page = system_page_size();
    size_t size = (LARGER(slab->object_size, LEAST_BLOCK_BYTES) + page - 1) / page * page;
    while (size % slab->object_size > size / MOST_WASTE)
        size += page;
    slab->block_size = size;
    slab->block_capacity = size / slab->object_size;
    list_init(&slab->partial_blocks);
    list_init(&slab->returned_blocks);
}

/* Blocks start their objects at different offsets, or all would compete for one cache set. */
static char *object_at(const struct slab *slab, const struct slab_block *block, size_t index) {
    size_t offsets = slab->block_size % slab->object_size / CACHE_LINE_BYTES / 2 + 1;
    size_t offset = (uintptr_t)block->pages / slab->block_size % offsets * CACHE_LINE_BYTES;
    return block->pages + offset + index * slab->object_size;
}

static struct spin *lock_of(const struct slab *slab, char *object) {
    return (struct spin *)(object + slab->layout.lock_offset);
}

static uint64_t *generation_of(const struct slab *slab, char *object) {
    return (uint64_t *)(void *)(object + slab->layout.generation_offset);
}

static bool add_chunk(struct slab *slab) {
    size_t bytes = SMALLER(slab->block_count * slab->block_size / GROWTH, MOST_CHUNK_BYTES);
    size_t count = LARGER(LARGER(bytes, LEAST_CHUNK_BYTES) / slab->block_size, 1);
    size_t page = system_page_size();
    size_t header = sizeof(struct slab_chunk) + count * sizeof(struct slab_block);
    struct slab_chunk *chunk =
        memory_allocate(slab->allocator, header + page + count * slab->block_size);
    if (!chunk)
        return false;
    char *end = (char *)chunk + header;
    *chunk = (struct slab_chunk){slab->chunks, end + (page - (uintptr_t)end % page), count, 0};
    slab->chunks = chunk;
    slab->block_count += count;
    return true;
}

void slab_destroy(struct slab *slab) {
    while (slab->chunks) {
        struct slab_chunk *chunk = slab->chunks;
        slab->chunks = chunk->older;
        SANITIZER_UNPOISON(chunk->pages, chunk->capacity * slab->block_size);
        memory_release(slab->allocator, chunk);
    }
}

static void push(struct slab *slab, struct slab_block *block, void *object) {
    *(void **)object = block->free;
    block->free = object;
    if (block->count++ == 0)
        list_append(&slab->partial_blocks, &block->link);
}

/* Makes all the objects of a new or returned block available. */
static void fill(struct slab *slab, struct slab_block *block) {
    bool is_visited = block->is_returned && slab->layout.has_late_visitors;
    for (size_t i = slab->block_capacity; i-- > 0;) {
        char *object = object_at(slab, block, i);
        if (!is_visited) {
            memset(object, 0, slab->zeroed_size);
        } else if (slab->layout.generation_offset != 0) {
            spin_lock(lock_of(slab, object));
            *generation_of(slab, object) = slab->generation;
            spin_unlock(lock_of(slab, object));
        }
        push(slab, block, object);
    }
    block->is_returned = false;
}

static bool add_block(struct slab *slab) {
    struct slab_block *block;
    if (!list_is_empty(&slab->returned_blocks)) {
        block = QUERN_CONTAINER_OF(slab->returned_blocks.previous, struct slab_block, link);
        link_remove(&block->link);
    } else if ((slab->chunks && slab->chunks->used < slab->chunks->capacity) || add_chunk(slab)) {
        struct slab_chunk *chunk = slab->chunks;
        block = &chunk->blocks[chunk->used];
        *block = (struct slab_block){.pages = chunk->pages + chunk->used++ * slab->block_size};
    } else {
        return false;
    }
    fill(slab, block);
    return true;
}

void *slab_blocks_take(struct slab *slab, bool may_grow) {
    if (list_is_empty(&slab->partial_blocks) && !(may_grow && add_block(slab)))
        return NULL;
    struct slab_block *block =
        QUERN_CONTAINER_OF(slab->partial_blocks.next, struct slab_block, link);
    void *object = block->free;
    block->free = *(void **)object;
    if (--block->count == 0)
        link_remove(&block->link);
    return object;
}

/* All but the lock. A visitor may read a pointer without the lock, so words are stored whole. */
static void zero_object(const struct slab *slab, char *object) {
    size_t lock = slab->layout.lock_offset;
    for (size_t at = 0; at < slab->object_size; at += sizeof(uintptr_t)) {
        if (lock == 0 || lock - at >= sizeof(uintptr_t)) {
            STORE_RELAXED((atomic_uintptr_t *)(void *)(object + at), 0);
            continue;
        }
        memset(object + at, 0, lock - at);
        memset(object + lock + 1, 0, at + sizeof(uintptr_t) - lock - 1);
    }
}

/* Returns a generation above that of each of the block's objects. */
static uint64_t return_visited_pages(const struct slab *slab, const struct slab_block *block) {
    uint64_t generation = 0;
    bool has_locks = slab->layout.lock_offset != 0;
    for (size_t i = 0; i < slab->block_capacity; i++) {
        char *object = object_at(slab, block, i);
        if (has_locks)
            spin_lock(lock_of(slab, object));
        if (slab->layout.generation_offset != 0)
            generation = LARGER(generation, *generation_of(slab, object) + 1);
        zero_object(slab, object);
        SANITIZER_RELEASE(lock_of(slab, object));
    }
    /* Locked or shared memory keeps its contents. This word, which no visitor uses, shows that. */
    char *first = object_at(slab, block, 0);
    *(void *volatile *)(void *)first = first;
    system_zero_pages(block->pages, slab->block_size);
    if (has_locks && *(void *volatile *)(void *)first)
        for (size_t i = 0; i < slab->block_capacity; i++)
            spin_unlock(lock_of(slab, object_at(slab, block, i)));
    return generation;
}

void slab_blocks_give(struct slab *slab, void *object) {
    struct slab_chunk *chunk = slab->chunks;
    while ((uintptr_t)object - (uintptr_t)chunk->pages >= chunk->capacity * slab->block_size)
        chunk = chunk->older;
    struct slab_block *block =
        &chunk->blocks[(size_t)((char *)object - chunk->pages) / slab->block_size];
    push(slab, block, object);
    if (block->count < slab->block_capacity)
        return;

    link_remove(&block->link);
    block->free = NULL;
    block->count = 0;
    block->is_returned = true;
    spin_unlock(&slab->depot.lock);
    uint64_t generation = 0;
    SANITIZER_UNPOISON(block->pages, slab->block_size);
    if (slab->layout.has_late_visitors)
        generation = return_visited_pages(slab, block);
    else
        system_discard_pages(block->pages, slab->block_size);
    spin_lock(&slab->depot.lock);
    slab->generation = LARGER(slab->generation, generation);
    list_append(&slab->returned_blocks, &block->link);
}

void slab_visit(struct slab *slab, void (*visit)(void *object, void *context), void *context) {
    spin_lock(&slab->depot.lock);
    for (struct slab_chunk *chunk = slab->chunks; chunk; chunk = chunk->older) {
        for (size_t index = 0; index < chunk->used; index++) {
            if (chunk->blocks[index].is_returned)
                continue;
            char *first = object_at(slab, &chunk->blocks[index], 0);
            spin_unlock(&slab->depot.lock);
            for (size_t i = 0; i < slab->block_capacity; i++)
                visit(first + i * slab->object_size, context);
            spin_lock(&slab->depot.lock);
        }
    }
    spin_unlock(&slab->depot.lock);
}
