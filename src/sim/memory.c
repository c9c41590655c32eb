/* A simulated runtime keeps a list of the blocks that it has allocated.
 *
 * Many are freed only when an operation completes, and quern_sim_destroy() completes none, so it
 * frees what is left on the list. A shutdown ignores the list, so that a real leak still shows. */
#include "base/memory.h"
#include "sim/machine.h"

#include <stdint.h>

struct block {
    struct link link;
    quern_allocator allocator;
    _Alignas(max_align_t) char memory[];
};

static void *allocate(void *context, size_t size) {
    quern_runtime *runtime = context;
    struct block *block = size <= SIZE_MAX - sizeof *block
                              ? memory_allocate(&runtime->given_allocator, sizeof *block + size)
                              : NULL;
    if (!block)
        return NULL;
    block->allocator = runtime->given_allocator;
    list_append(&runtime->simulated_blocks, &block->link);
    return block->memory;
}

static void release(void *context, void *memory) {
    (void)context;
    struct block *block = QUERN_CONTAINER_OF(memory, struct block, memory);
    link_remove(&block->link);
    memory_release(&block->allocator, block);
}

void sim_track_memory(quern_runtime *runtime) {
    list_init(&runtime->simulated_blocks);
    runtime->config.allocator = (quern_allocator){allocate, release, runtime};
}

void sim_free_runtimes(quern_sim *sim) {
    struct link left;
    list_init(&left);
    while (!list_is_empty(&sim->machines)) {
        quern_runtime *runtime = FIRST_IN_LIST(struct machine, &sim->machines, link)->runtime;
        while (!list_is_empty(&runtime->simulated_blocks))
            list_append(&left, list_take_first(&runtime->simulated_blocks));
        runtime_free(runtime);
    }
    FOR_EACH_IN_LIST(struct block, block, &left, link) {
        memory_release(&block->allocator, block);
    }
}
