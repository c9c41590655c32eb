/* Fibers' stacks on Windows, as the OS's own fibers. fiber/stack.h has the interface. */
#ifndef WIN32_CONTEXT_H
#define WIN32_CONTEXT_H

#include <stdbool.h>
#include <stddef.h>

struct context {
    void *own;
    void *visitor; /* The fiber to go back to. */
    void (*entry)(void *argument);
    void *argument;
    size_t stack_size;
};

int contexts_create(struct context *contexts, size_t count, size_t stack_size);
void contexts_destroy(struct context *contexts, size_t count);
void context_discard_pages(struct context *context);
void context_resume(struct context *context);
void context_leave(struct context *context);

static inline void context_start(struct context *context, void (*entry)(void *), void *argument) {
    context->entry = entry;
    context->argument = argument;
    context_resume(context);
}

static inline void context_begin(struct context *context) {
    (void)context;
}

/* The entry function returns to the loop of the OS's fiber, which leaves. */
static inline void context_exit(struct context *context) {
    (void)context;
}

static inline bool context_exit_uses_stack(void) {
    return true;
}

#endif
