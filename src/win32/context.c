#include "win32/context.h"

#include <quern/status.h>
#include <windows.h>

static void WINAPI run_entries(void *argument) {
    struct context *context = argument;
    for (;;) {
        context->entry(context->argument);
        context_leave(context);
    }
}

static void *create_fiber(struct context *context) {
    return CreateFiberEx(1, context->stack_size, FIBER_FLAG_FLOAT_SWITCH, run_entries, context);
}

int contexts_create(struct context *contexts, size_t count, size_t stack_size) {
    for (size_t i = 0; i < count; i++) {
        contexts[i].stack_size = stack_size;
        contexts[i].own = create_fiber(&contexts[i]);
        if (!contexts[i].own) {
            contexts_destroy(contexts, i);
            return QUERN_ENOSTACK;
        }
    }
    return 0;
}

void contexts_destroy(struct context *contexts, size_t count) {
    for (size_t i = 0; i < count; i++)
        DeleteFiber(contexts[i].own);
}

void context_discard_pages(struct context *context) {
    void *fresh = create_fiber(context);
    if (fresh) {
        DeleteFiber(context->own);
        context->own = fresh;
    }
}

/* GCC takes MinGW's read of the thread's block for an access out of bounds. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Warray-bounds"
#endif

/* A thread stays a fiber once it has been made one, until it exits. That takes a small allocation,
 * and the fiber that is due cannot go on without it. */
void context_resume(struct context *context) {
    while (!IsThreadAFiber() && !ConvertThreadToFiberEx(NULL, FIBER_FLAG_FLOAT_SWITCH))
        Sleep(1);
    context->visitor = GetCurrentFiber();
    SwitchToFiber(context->own);
}

void context_leave(struct context *context) {
    SwitchToFiber(context->visitor);
}
