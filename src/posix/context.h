/* Fibers' stacks on Unix. fiber/stack.h has the interface.
 *
 * Sanitizers are told of each switch through weak symbols, so that this also works in a program
 * that was built with one while the library was not. */
#ifndef POSIX_CONTEXT_H
#define POSIX_CONTEXT_H

#include "posix/switch.h"

#include <stdbool.h>

struct context {
    struct registers own;
    struct visit *visit;
    char *bottom; /* Above the guard. */
    uint32_t size;
    uint32_t valgrind_id;
    void *thread_sanitizer_fiber;
};

/* A thread's stay in a context. It lies on the thread's stack. */
struct visit {
    struct registers thread;
    bool has_exited;
    /* For sanitizers. */
    void *thread_sanitizer_fiber;
    const void *bottom;
    size_t size;
};

int contexts_create(struct context *contexts, size_t count, size_t stack_size);
void contexts_destroy(struct context *contexts, size_t count);
void context_discard_pages(struct context *context);

#ifdef __ELF__
/* NOLINTBEGIN(*-reserved-identifier, cert-dcl*, readability-redundant-declaration) */
#define SANITIZER_CALL(type, name, parameters) __attribute__((weak)) type name parameters
SANITIZER_CALL(void, __sanitizer_start_switch_fiber, (void **, const void *, size_t));
SANITIZER_CALL(void, __sanitizer_finish_switch_fiber, (void *, const void **, size_t *));
SANITIZER_CALL(void, __asan_unpoison_memory_region, (void const volatile *, size_t));
SANITIZER_CALL(void, __lsan_register_root_region, (const void *, size_t));
SANITIZER_CALL(void, __lsan_unregister_root_region, (const void *, size_t));
SANITIZER_CALL(void *, __tsan_get_current_fiber, (void));
SANITIZER_CALL(void *, __tsan_create_fiber, (unsigned));
SANITIZER_CALL(void, __tsan_destroy_fiber, (void *));
SANITIZER_CALL(void, __tsan_switch_to_fiber, (void *, unsigned));
/* NOLINTEND(*-reserved-identifier, cert-dcl*, readability-redundant-declaration) */
#define WITH_SANITIZER(name, statement)                                                            \
    do {                                                                                           \
        if (UNLIKELY(name))                                                                        \
            statement;                                                                             \
    } while (0)
#else
#define WITH_SANITIZER(name, statement) ((void)0)
#endif
#define WITH_ASAN(statement) WITH_SANITIZER(__sanitizer_start_switch_fiber, statement)
#define WITH_TSAN(statement) WITH_SANITIZER(__tsan_switch_to_fiber, statement)

static ALWAYS_INLINE void context_enter(struct context *context, void *argument) {
    struct visit visit;
    void *fake_stack = NULL;
    (void)fake_stack;
    visit.has_exited = false;
    context->visit = &visit;
    WITH_ASAN(__sanitizer_start_switch_fiber(&fake_stack, context->bottom, context->size));
    WITH_TSAN((visit.thread_sanitizer_fiber = __tsan_get_current_fiber(),
               __tsan_switch_to_fiber(context->thread_sanitizer_fiber, 0)));
    registers_switch(&visit.thread, &context->own, argument);
    WITH_ASAN(__sanitizer_finish_switch_fiber(fake_stack, NULL, NULL));
    if (visit.has_exited)
        WITH_TSAN(__tsan_destroy_fiber(context->thread_sanitizer_fiber));
    context->visit = NULL;
}

static ALWAYS_INLINE void context_resume(struct context *context) {
    context_enter(context, NULL);
}

static ALWAYS_INLINE void context_start(struct context *context, void (*entry)(void *),
                                        void *argument) {
    /* The last fiber never returned from its entry function. */
    WITH_ASAN(__asan_unpoison_memory_region(context->bottom, context->size));
    WITH_TSAN(context->thread_sanitizer_fiber = __tsan_create_fiber(0));
    registers_prepare(&context->own, context->bottom, context->size, entry, argument);
    context_enter(context, argument);
}

static ALWAYS_INLINE void context_begin(struct context *context) {
    (void)context;
    REGISTERS_END_BACKTRACE();
    WITH_ASAN(
        __sanitizer_finish_switch_fiber(NULL, &context->visit->bottom, &context->visit->size));
}

/* Without a place for it, AddressSanitizer frees the fiber's fake stack. */
static ALWAYS_INLINE void context_switch_out(struct context *context, void **fake_stack) {
    struct visit *visit = context->visit;
    visit->has_exited = !fake_stack;
    WITH_ASAN(__sanitizer_start_switch_fiber(fake_stack, visit->bottom, visit->size));
    WITH_TSAN(__tsan_switch_to_fiber(visit->thread_sanitizer_fiber, 0));
    registers_switch(&context->own, &visit->thread, NULL);
}

static ALWAYS_INLINE void context_leave(struct context *context) {
    void *fake_stack = NULL;
    context_switch_out(context, &fake_stack);
    WITH_ASAN(__sanitizer_finish_switch_fiber(fake_stack, &context->visit->bottom,
                                              &context->visit->size));
}

static ALWAYS_INLINE void context_exit(struct context *context) {
    context_switch_out(context, NULL);
}

static inline bool context_exit_uses_stack(void) {
#ifdef SWITCH_BY_HAND
    WITH_ASAN(return true);
    WITH_TSAN(return true);
    return false;
#else
    return true;
#endif
}

#endif
