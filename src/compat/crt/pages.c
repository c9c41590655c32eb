/* VirtualAlloc, over mmap. Regions are remembered, since a release does not give their size. */
#include "compat/status.h"

#include <search.h>
#include <sys/mman.h>
#include <unistd.h>

struct region {
    uintptr_t start, end;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *regions;

/* Regions that overlap are equal. */
static int compare(const void *first, const void *second) {
    const struct region *a = first, *b = second;
    return a->end <= b->start ? -1 : a->start >= b->end;
}

static struct region pages_of(const void *address, size_t size) {
    uintptr_t mask = (uintptr_t)sysconf(_SC_PAGESIZE) - 1;
    return (struct region){(uintptr_t)address & ~mask, ((uintptr_t)address + size + mask) & ~mask};
}

/* With the lock held. The region that holds all of `pages`, or NULL. */
static struct region *find(struct region pages) {
    struct region **found = pages.start < pages.end ? tfind(&pages, &regions, compare) : NULL;
    return found && (*found)->start <= pages.start && pages.end <= (*found)->end ? *found : NULL;
}

static void *reserve(size_t size, int access) {
    void *memory = mmap(NULL, size, access, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (memory == MAP_FAILED)
        return compat_fail_null(ERROR_NOT_ENOUGH_MEMORY);
    struct region *region = malloc(sizeof *region);
    if (region)
        *region = pages_of(memory, size);
    if (region && tsearch(region, &regions, compare))
        return memory; /* NOLINT(clang-analyzer-unix.Malloc): the tree has the region. */
    free(region);
    munmap(memory, size);
    return compat_fail_null(ERROR_NOT_ENOUGH_MEMORY);
}

static void *commit(struct region pages, int access) {
    if (!find(pages))
        return compat_fail_null(ERROR_INVALID_ADDRESS);
    return mprotect((void *)pages.start, pages.end - pages.start, access) == 0
               ? (void *)pages.start
               : compat_fail_null(ERROR_NOT_ENOUGH_MEMORY);
}

LPVOID VirtualAlloc(LPVOID address, SIZE_T size, DWORD type, DWORD protection) {
    int access = protection == PAGE_READWRITE  ? PROT_READ | PROT_WRITE
                 : protection == PAGE_READONLY ? PROT_READ
                                               : PROT_NONE;
    if (size == 0 || type == 0 || (type & ~(DWORD)(MEM_COMMIT | MEM_RESERVE)) ||
        (access == PROT_NONE && protection != PAGE_NOACCESS))
        return compat_fail_null(ERROR_INVALID_PARAMETER);
    if (address && (type & MEM_RESERVE))
        return compat_fail_null(ERROR_INVALID_ADDRESS);
    pthread_mutex_lock(&lock);
    void *memory = address ? commit(pages_of(address, size), access)
                           : reserve(size, type & MEM_COMMIT ? access : PROT_NONE);
    pthread_mutex_unlock(&lock);
    return memory;
}

static BOOL free_pages(void *address, size_t size, bool releases) {
    struct region pages = pages_of(address, max(size, 1));
    struct region *region = find(pages);
    if (!region || (size == 0 && region->start != (uintptr_t)address))
        return compat_fail(ERROR_INVALID_ADDRESS);
    if (size == 0)
        pages = *region;
    if (!releases)
        return mmap((void *)pages.start, pages.end - pages.start, PROT_NONE,
                    MAP_PRIVATE | MAP_ANON | MAP_FIXED, -1, 0) != MAP_FAILED ||
               compat_fail(ERROR_NOT_ENOUGH_MEMORY);
    tdelete(region, &regions, compare);
    free(region);
    munmap(address, pages.end - pages.start);
    return TRUE;
}

BOOL VirtualFree(LPVOID address, SIZE_T size, DWORD type) {
    if (type != MEM_DECOMMIT && (type != MEM_RELEASE || size != 0))
        return compat_fail(ERROR_INVALID_PARAMETER);
    pthread_mutex_lock(&lock);
    BOOL freed = free_pages(address, size, type == MEM_RELEASE);
    pthread_mutex_unlock(&lock);
    return freed;
}
