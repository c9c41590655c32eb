/* The pool of fibers' stacks.
 *
 * A spawn only reserves a stack, so that it can fail cleanly. The fiber takes one when it first
 * runs, and gets the one that was used last: fibers that never wait share a stack that is in cache.
 * Stacks that have been idle for a second or two give their pages back. */
#ifndef FIBER_STACK_H
#define FIBER_STACK_H

#include "sched/scheduler.h"

/* The OS's way to switch stacks. It defines `struct context`, and these:
 *
 *   int contexts_create(struct context *contexts, size_t count, size_t stack_size);
 *   void contexts_destroy(struct context *contexts, size_t count);
 *   void context_discard_pages(struct context *context);
 *
 * The next two go from a thread into a context, and return once that has left or exited. The first
 * starts `entry(argument)`, which must begin with context_begin and end with context_exit.
 *
 *   void context_start(struct context *context, void (*entry)(void *), void *argument);
 *   void context_resume(struct context *context);
 *   void context_begin(struct context *context);
 *   void context_leave(struct context *context);
 *   void context_exit(struct context *context);
 *
 * This one tells whether functions are called on the context's stack once `entry` has done its
 * work.
 *
 *   bool context_exit_uses_stack(void); */
#include CONTEXT_HEADER

struct stack_pool {
    struct scheduler *scheduler;
    struct {
        _Atomic(struct stack *) stack;
        char padding[CACHE_LINE_BYTES];
    } last_used[THREAD_STRIPES];
    _Atomic intptr_t unreserved;
    char padding[CACHE_LINE_BYTES];

    struct spin lock;
    /* Guarded by the lock. */
    struct link warm; /* Stacks with pages, the most recently used first. */
    size_t warm_count;
    size_t least_warm_count; /* Since the last trim: so many have been idle throughout. */
    struct link chunks;      /* Those that have stacks without pages come first. */
    bool trim_is_due;
    struct alarm alarm;
    quern_task trim;
};

struct stack {
    struct link link; /* While it is free. */
    struct stack_chunk *chunk;
    struct context *context;
};

void stack_pool_init(struct stack_pool *pool, struct scheduler *scheduler);
void stack_pool_destroy(struct stack_pool *pool);

/* Returns 0, QUERN_ENOMEM or QUERN_ENOSTACK. */
int stack_reserve(struct stack_pool *pool);

/* Takes a stack that was reserved. Giving it back ends the reservation. */
struct stack *stack_take(struct stack_pool *pool);
void stack_give(struct stack_pool *pool, struct stack *stack);

#endif
