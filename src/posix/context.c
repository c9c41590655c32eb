/* Mapping fibers' stacks, each above a guard. */
#include "posix/context.h"

#include "base/system.h"

#include <quern/status.h>
#include <sys/mman.h>
#include <unistd.h>

#if __has_include(<valgrind/valgrind.h>)
#include <valgrind/valgrind.h>
#else
#define VALGRIND_STACK_REGISTER(start, end) 0
#define VALGRIND_STACK_DEREGISTER(id) ((void)(id))
#endif

#ifndef MAP_NORESERVE
#define MAP_NORESERVE 0
#endif

enum {
    /* A frame that is larger is caught only in code built with -fstack-clash-protection. */
    GUARD_BYTES = 32 * 1024,
    /* The tops of stacks differ by steps of this, so that they fall in different cache sets. */
    STAGGER_BYTES = 64,
    STAGGER_STEPS = 16
};

static size_t whole_pages(size_t size) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    return (size + page - 1) / page * page;
}

/* Guards by advice need no mapping of their own, of which a process may have only about 65,000. */
static bool guard_by_advice(char *start, size_t count, size_t stride, size_t guard) {
#ifdef __linux__
    enum {
        GUARD_INSTALL = 102, /* Linux 6.13. */
        NO_SUCH_ADVICE = -1  /* Some emulators accept any advice, and follow none. */
    };
    (void)madvise(start, count * stride, MADV_NOHUGEPAGE);
    bool works = madvise(start, guard, NO_SUCH_ADVICE) != 0;
    for (size_t i = 0; works && i < count; i++)
        works = madvise(start + i * stride, guard, GUARD_INSTALL) == 0;
    return works;
#else
    (void)start, (void)count, (void)stride, (void)guard;
    return false;
#endif
}

int contexts_create(struct context *contexts, size_t count, size_t stack_size) {
    size_t guard = whole_pages(GUARD_BYTES), stride = LARGER(whole_pages(stack_size), 2 * guard);
    char *start = mmap(NULL, count * stride, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        return QUERN_ENOSTACK;
    bool is_guarded = guard_by_advice(start, count, stride, guard);
    for (size_t i = 0; !is_guarded && i < count; i++) {
        if (mprotect(start + i * stride, guard, PROT_NONE) != 0) {
            munmap(start, count * stride);
            return QUERN_ENOSTACK;
        }
    }
    for (size_t i = 0; i < count; i++) {
        struct context *context = &contexts[i];
        context->bottom = start + i * stride + guard;
        context->size = (uint32_t)(stride - guard - i % STAGGER_STEPS * STAGGER_BYTES);
        context->valgrind_id =
            VALGRIND_STACK_REGISTER(context->bottom, context->bottom + context->size);
        WITH_ASAN(__lsan_register_root_region(context->bottom, context->size));
    }
    return 0;
}

void contexts_destroy(struct context *contexts, size_t count) {
    for (struct context *context = contexts; context < contexts + count; context++) {
        VALGRIND_STACK_DEREGISTER(context->valgrind_id);
        WITH_ASAN(__lsan_unregister_root_region(context->bottom, context->size));
        WITH_ASAN(__asan_unpoison_memory_region(context->bottom, context->size));
    }
    size_t guard = whole_pages(GUARD_BYTES);
    munmap(contexts->bottom - guard, count * (guard + contexts->size));
}

void context_discard_pages(struct context *context) {
    system_discard_pages(context->bottom, whole_pages(context->size));
}
