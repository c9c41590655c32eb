/* Allocation, always through the runtime's allocator. */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include <quern/runtime.h>
#include <string.h>

/* The C library's. */
extern const quern_allocator memory_default;

static inline void *memory_allocate(const quern_allocator *allocator, size_t size) {
    return allocator->allocate(allocator->context, size);
}

static inline void *memory_zeroed(const quern_allocator *allocator, size_t size) {
    void *memory = memory_allocate(allocator, size);
    return memory ? memset(memory, 0, size) : NULL;
}

static inline void memory_release(const quern_allocator *allocator, void *memory) {
    if (memory)
        allocator->release(allocator->context, memory);
}

/* Whether a struct's reserved space was left alone. */
static inline bool memory_is_zero(const void *memory, size_t size) {
    const unsigned char *bytes = memory;
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

#endif
