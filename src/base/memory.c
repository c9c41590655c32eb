#include "base/memory.h"

#include <stdlib.h>

static void *allocate(void *context, size_t size) {
    (void)context;
    return malloc(size);
}

static void release(void *context, void *memory) {
    (void)context;
    free(memory);
}

const quern_allocator memory_default = {allocate, release, NULL};
