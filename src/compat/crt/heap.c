/* Heaps, over malloc. A private one lists its blocks, so that it can be destroyed. */
#include "compat/handle.h"

#define PROCESS_HEAP ((HANDLE)0x1000) /* No handle of the table is this small. */

struct heap {
    struct object object;
    pthread_mutex_t lock;
    struct link blocks;
};

struct block {
    _Alignas(max_align_t) struct link link;
    HANDLE heap;
    size_t size;
};

HANDLE GetProcessHeap(void) {
    return PROCESS_HEAP;
}

static void destroy(struct object *object) {
    struct heap *heap = (struct heap *)object;
    FOR_EACH_IN_LIST(struct block, block, &heap->blocks, link)
        free(block);
    pthread_mutex_destroy(&heap->lock);
}

HANDLE HeapCreate(DWORD flags, SIZE_T initial_size, SIZE_T most_size) {
    static const struct object_type type = {.kind = KIND_HEAP, .destroy = destroy};
    (void)initial_size; /* A hint. */
    if ((flags & ~(DWORD)HEAP_NO_SERIALIZE) || most_size != 0)
        return compat_fail_null(ERROR_NOT_SUPPORTED);
    struct heap *heap = compat_object_create(&type, sizeof *heap);
    if (!heap)
        return NULL;
    pthread_mutex_init(&heap->lock, NULL);
    list_init(&heap->blocks);
    return compat_handle_open(heap);
}

BOOL HeapDestroy(HANDLE handle) {
    return compat_handle_close(handle, KIND_HEAP) || compat_fail(ERROR_INVALID_HANDLE);
}

/* Checks the arguments, and locks `*heap` unless it is the process's, which is NULL. */
static bool enter(HANDLE handle, DWORD flags, const void *memory, struct heap **heap) {
    *heap = NULL;
    if (handle != PROCESS_HEAP && !(*heap = compat_handle_get(handle, KIND_HEAP)))
        return compat_fail(ERROR_INVALID_HANDLE);
    if ((flags & ~(DWORD)(HEAP_NO_SERIALIZE | HEAP_ZERO_MEMORY)) ||
        (memory && ((const struct block *)memory - 1)->heap != handle)) {
        compat_release(*heap);
        return compat_fail(ERROR_INVALID_PARAMETER);
    }
    if (*heap)
        pthread_mutex_lock(&(*heap)->lock);
    return true;
}

/* Lists `block`, which may be NULL, in a private heap, and unlocks that. */
static void leave(struct heap *heap, struct block *block) {
    if (!heap)
        return;
    if (block)
        list_append(&heap->blocks, &block->link);
    pthread_mutex_unlock(&heap->lock);
    compat_release(heap);
}

static void *resize(HANDLE handle, DWORD flags, void *memory, size_t size) {
    struct heap *heap;
    if (!enter(handle, flags, memory, &heap))
        return NULL;
    struct block *old = memory ? (struct block *)memory - 1 : NULL, *block = NULL;
    size_t old_size = old ? old->size : 0;
    bool zeroes = flags & HEAP_ZERO_MEMORY;
    if (old && heap)
        link_remove(&old->link);
    if (size < PTRDIFF_MAX - sizeof *block)
        block = !memory && zeroes ? calloc(1, sizeof *block + size)
                                  : realloc(old, sizeof *block + size);
    if (!block) {
        leave(heap, old);
        return compat_fail_null(ERROR_NOT_ENOUGH_MEMORY);
    }
    *block = (struct block){.heap = handle, .size = size};
    if (memory && zeroes && size > old_size)
        memset((char *)(block + 1) + old_size, 0, size - old_size);
    leave(heap, block);
    return block + 1;
}

LPVOID HeapAlloc(HANDLE handle, DWORD flags, SIZE_T size) {
    return resize(handle, flags, NULL, size);
}

LPVOID HeapReAlloc(HANDLE handle, DWORD flags, LPVOID memory, SIZE_T size) {
    return memory ? resize(handle, flags, memory, size) : compat_fail_null(ERROR_INVALID_PARAMETER);
}

SIZE_T HeapSize(HANDLE handle, DWORD flags, LPCVOID memory) {
    struct heap *heap;
    if (!memory || !enter(handle, flags, memory, &heap))
        return (SIZE_T)-1;
    leave(heap, NULL);
    return ((const struct block *)memory - 1)->size;
}

BOOL HeapFree(HANDLE handle, DWORD flags, LPVOID memory) {
    struct heap *heap;
    if (!enter(handle, flags, memory, &heap))
        return FALSE;
    struct block *block = memory ? (struct block *)memory - 1 : NULL;
    if (block && heap)
        link_remove(&block->link);
    leave(heap, NULL);
    /* Windows's heaps often refuse a second free, and programs have come to lean on that. */
    if (block)
        *(HANDLE volatile *)&block->heap = NULL;
    free(block);
    return TRUE;
}

HLOCAL LocalAlloc(UINT flags, SIZE_T size) {
    if (flags & ~(UINT)LMEM_ZEROINIT)
        return compat_fail_null(ERROR_INVALID_PARAMETER);
    return HeapAlloc(PROCESS_HEAP, flags ? HEAP_ZERO_MEMORY : 0, size);
}

HLOCAL LocalFree(HLOCAL memory) {
    return HeapFree(PROCESS_HEAP, 0, memory) ? NULL : memory;
}

SIZE_T LocalSize(HLOCAL memory) {
    return memory ? HeapSize(PROCESS_HEAP, 0, memory) : 0;
}

HGLOBAL GlobalAlloc(UINT flags, SIZE_T size) {
    return LocalAlloc(flags, size);
}

HGLOBAL GlobalFree(HGLOBAL memory) {
    return LocalFree(memory);
}

PVOID SecureZeroMemory(PVOID memory, SIZE_T size) {
    for (volatile char *byte = memory; size > 0; size--)
        *byte++ = 0;
    return memory;
}

void *_aligned_malloc(size_t size, size_t alignment) {
    void *memory = NULL;
    int error = alignment & (alignment - 1)
                    ? EINVAL
                    : posix_memalign(&memory, max(alignment, sizeof memory), size);
    if (error != 0)
        errno = error;
    return memory;
}
