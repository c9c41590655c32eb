/* Joins, by heartbeat scheduling.
 *
 * A join pushes its second function on the thread's stack of forks, calls the first, and pops. The
 * stack has three parts, oldest first: forks that other threads have taken, shared forks that they
 * may take, and private forks. A private fork costs a few plain loads and stores.
 *
 * Sharing costs far more, so it is rationed. A fork that finds a token spends it to share all that
 * are pending, and posts a helper task. Tokens come back only after time has passed: at the
 * monitor's tick, after a shared fork has been pending for long, and when a thread runs out of
 * forked work that was worth taking.
 *
 * An owner that has stopped forking spends no token, so the monitor shares its forks for it. A pop
 * writes `top` and then reads `shared`; the monitor writes `shared` and then reads `top`. It has
 * the OS put a barrier between the owner's two steps, so at least one sees the other. Where the OS
 * cannot, each pop has a fence.
 *
 * A joiner whose fork was taken runs only descendants of that fork. So it never waits behind
 * unrelated work, and its call stack is no deeper than the recursion itself. */
#include "sched/fork.h"

#include "base/clock.h"
#include "base/spin.h"
#include "sched/parking.h"
#include "sched/queues.h"
#include "sched/strand.h"

#include <assert.h>
#include <quern/parallel.h>

enum {
    /* A deeper recursion goes on in another stack. */
    STACK_FORKS = 64,
    TOKENS = 8,
    /* Spending the tokens then takes about 1% of the time. */
    LONG_PENDING_NS = 50000,
    WORTH_TAKING_NS = 5000
};

struct fork {
    quern_fork_fn *run;
    void *context;
    /* Written with the lock held, once it is shared. */
    struct fork_stack *stack;
    uint64_t shared_ns;
    atomic_bool done; /* Set by the thread that took it. */
};

/* One thread's, from its outermost join until that returns. It lives as long as the runtime. */
struct fork_stack {
    /* Written by the owner. */
    _Atomic(struct fork *) top;
    quern_executor *executor; /* Only compared. */
    struct fork *origin;      /* The taken fork that the owner is inside, if any. */
    atomic_bool claimed;
    bool needs_fence;
    struct idle_history idle_history;
    char padding[CACHE_LINE_BYTES];

    atomic_uint tokens;
    struct spin lock;
    /* Written with the lock held. */
    _Atomic(struct fork *) taken, shared; /* The ends of those parts. */
    bool helper_is_posted;

    atomic_bool sleeping; /* Whoever clears it for the owner posts `woken`. */
    uv_sem_t woken;
    quern_task helper;
    struct lane *lane;
    struct fork_stack *next;
    struct resource resource;
    struct fork forks[STACK_FORKS];
};

THREAD_LOCAL struct fork_stack *current_forks;

struct lane *fork_lane_of(quern_executor *executor) {
    struct lane *lanes = executor->scheduler->lanes;
    for (int i = 0; i < QUERN_LANE_COUNT; i++)
        if (executor_base(executor) == &lanes[i].executor)
            return &lanes[i];
    return &lanes[QUERN_LANE_NORMAL];
}

static struct fork_stack *first_stack(struct lane *lane, unsigned stripe) {
    /* Pairs with the exchange that lists a new one. */
    return LOAD_ACQUIRE(&lane->fork_stacks[stripe]);
}

static bool has_shared(struct fork_stack *stack) {
    return LOAD_RELAXED(&stack->taken) < LOAD_RELAXED(&stack->shared);
}

static bool has_private(struct fork_stack *stack) {
    return LOAD_RELAXED(&stack->shared) < LOAD_RELAXED(&stack->top);
}

static void give_tokens(struct fork_stack *stack) {
    if (LOAD_RELAXED(&stack->tokens) != TOKENS)
        STORE_RELAXED(&stack->tokens, TOKENS);
}

static void ask_for_forks(struct lane *lane) {
    for (unsigned i = 0; i < THREAD_STRIPES; i++)
        for (struct fork_stack *stack = first_stack(lane, i); stack; stack = stack->next)
            give_tokens(stack);
}

/* Follows a fence, which pairs with the one in sleep_until_woken. */
static void wake_owner(struct fork_stack *stack) {
    if (LOAD_RELAXED(&stack->sleeping) && atomic_exchange(&stack->sleeping, false))
        uv_sem_post(&stack->woken);
}

/* With the lock held, which it releases. The forks from `from` up to `to` become shared. */
static void share_and_unlock(struct fork_stack *stack, struct fork *from, struct fork *to) {
    STORE_RELAXED(&stack->shared, to);
    if (from == to) {
        spin_unlock(&stack->lock);
        return;
    }
    uint64_t now_ns = clock_now();
    for (struct fork *fork = from; fork < to; fork++) {
        fork->stack = stack;
        fork->shared_ns = now_ns;
        STORE_RELAXED(&fork->done, false);
    }
    /* No ancestor can end while a shared fork waits under the lock. */
    atomic_thread_fence(memory_order_seq_cst);
    for (struct fork *ancestor = stack->origin; ancestor; ancestor = ancestor->stack->origin)
        wake_owner(ancestor->stack);
    bool was_posted = stack->helper_is_posted;
    stack->helper_is_posted = true;
    spin_unlock(&stack->lock);
    if (!was_posted)
        queues_post_shared(stack->lane, &stack->helper, POST_QUEUED);
}

static void share_own(struct fork_stack *stack) {
    spin_lock(&stack->lock);
    share_and_unlock(stack, LOAD_RELAXED(&stack->shared), LOAD_RELAXED(&stack->top));
}

void fork_share_pending(void) {
    if (current_forks && has_private(current_forks))
        share_own(current_forks);
}

static void spend_token(struct fork_stack *stack) {
    share_own(stack);
    /* The next fork is private, and the owner may be a thread that the monitor does not watch. */
    if (atomic_fetch_sub_explicit(&stack->tokens, 1, memory_order_relaxed) == 1)
        parking_wake_monitor(stack->resource.scheduler);
}

static void share_for_owner(struct fork_stack *stack) {
    spin_lock(&stack->lock);
    struct fork *from = LOAD_RELAXED(&stack->shared), *to = LOAD_RELAXED(&stack->top);
    if (to > from) {
        STORE_RELAXED(&stack->shared, to);
        atomic_thread_fence(memory_order_seq_cst);
        bool ordered = stack->needs_fence || system_barrier();
        /* Pairs with the owner's releases, which follow its writes to the forks. */
        struct fork *top = ordered ? LOAD_ACQUIRE(&stack->top) : from;
        to = top < to ? top : to;
    }
    share_and_unlock(stack, from, to > from ? to : from);
}

static bool heartbeat(struct resource *resource, uint64_t elapsed_ns) {
    (void)elapsed_ns;
    struct fork_stack *stack = QUERN_CONTAINER_OF(resource, struct fork_stack, resource);
    if (LOAD_RELAXED(&stack->tokens) == 0) {
        give_tokens(stack);
        return true;
    }
    if (!has_private(stack))
        return false;
    share_for_owner(stack);
    return true;
}

/* With the lock held, and a fork shared. */
static struct fork *take_oldest(struct fork_stack *stack) {
    struct fork *fork = LOAD_RELAXED(&stack->taken);
    STORE_RELAXED(&stack->taken, fork + 1);
    return fork;
}

static void run_taken(struct fork *fork, quern_executor *executor);

static void run_helper(quern_task *task) {
    struct fork_stack *stack = QUERN_CONTAINER_OF(task, struct fork_stack, helper);
    spin_lock(&stack->lock);
    struct fork *fork = has_shared(stack) ? take_oldest(stack) : NULL;
    quern_executor *executor = fork ? stack->executor : NULL;
    bool more = stack->helper_is_posted = has_shared(stack);
    spin_unlock(&stack->lock);
    if (more)
        queues_post_shared(stack->lane, task, POST_QUEUED);
    if (fork)
        run_taken(fork, executor);
}

static void free_stack(struct resource *resource) {
    struct fork_stack *stack = QUERN_CONTAINER_OF(resource, struct fork_stack, resource);
    uv_sem_destroy(&stack->woken);
    memory_release(resource->scheduler->allocator, stack);
}

/* It is claimed already. NULL when memory has run out. */
static struct fork_stack *create_stack(struct lane *lane) {
    static const struct resource_type type = {.on_tick = heartbeat, .free = free_stack};
    struct scheduler *scheduler = lane->executor.scheduler;
    struct fork_stack *stack = memory_zeroed(scheduler->allocator, sizeof *stack);
    if (!stack || uv_sem_init(&stack->woken, 0) != 0) {
        memory_release(scheduler->allocator, stack);
        return NULL;
    }
    atomic_init(&stack->top, stack->forks);
    atomic_init(&stack->taken, stack->forks);
    atomic_init(&stack->shared, stack->forks);
    atomic_init(&stack->tokens, TOKENS);
    atomic_init(&stack->claimed, true);
    stack->needs_fence = !scheduler->has_barrier;
    stack->helper.run = run_helper;
    stack->lane = lane;
    resource_add(&stack->resource, &type, scheduler);
    while (!atomic_compare_exchange_weak(&lane->fork_stacks[thread_stripe()], &stack->next, stack))
        continue;
    return stack;
}

/* Makes a stack the thread's current one, until end_stack. NULL when memory has run out. */
static struct fork_stack *begin_stack(struct lane *lane, quern_executor *executor,
                                      struct fork *origin) {
    struct fork_stack *stack = first_stack(lane, thread_stripe());
    /* The exchange pairs with the release in end_stack. */
    while (stack && (LOAD_RELAXED(&stack->claimed) || atomic_exchange(&stack->claimed, true)))
        stack = stack->next;
    if (!stack)
        stack = create_stack(lane);
    if (stack) {
        stack->executor = executor;
        stack->origin = origin;
    }
    return current_forks = stack;
}

static void end_stack(struct fork_stack *stack, struct fork_stack *outer) {
    current_forks = outer;
    if (stack) {
        assert(LOAD_RELAXED(&stack->top) == stack->forks);
        STORE_RELEASE(&stack->claimed, false);
    }
}

static void run_taken(struct fork *fork, quern_executor *executor) {
    struct fork_stack *owner = fork->stack, *outer = current_forks;
    struct fork_stack *stack = begin_stack(owner->lane, executor, fork);
    if (stack)
        give_tokens(stack);
    uint64_t start_ns = clock_now();
    fork->run(fork->context);
    end_stack(stack, outer);
    /* Pairs with is_done. The fork may be reused from here on. */
    STORE_RELEASE(&fork->done, true);
    atomic_thread_fence(memory_order_seq_cst);
    wake_owner(owner);
    if (clock_now() - start_ns >= WORTH_TAKING_NS)
        ask_for_forks(owner->lane);
}

static bool is_done(struct fork *fork) {
    return LOAD_ACQUIRE(&fork->done);
}

/* With the lock held, and a fork shared. */
static bool descends_from(const struct fork_stack *stack, const struct fork *awaited) {
    const struct fork *ancestor = stack->origin;
    while (ancestor && ancestor != awaited)
        ancestor = ancestor->stack->origin;
    return ancestor != NULL;
}

static struct fork *take_descendant(struct fork *awaited) {
    struct fork *fork = NULL;
    for (unsigned i = 0; i < THREAD_STRIPES; i++) {
        struct fork_stack *stack = first_stack(awaited->stack->lane, i);
        for (; stack && !fork; stack = stack->next) {
            if (!has_shared(stack))
                continue;
            spin_lock(&stack->lock);
            if (has_shared(stack) && descends_from(stack, awaited))
                fork = take_oldest(stack);
            spin_unlock(&stack->lock);
        }
    }
    return fork;
}

/* Returns a descendant instead, if its last look finds one. */
static struct fork *sleep_until_woken(struct fork *awaited) {
    struct fork_stack *stack = awaited->stack;
    struct worker *worker = current_worker;
    STORE_RELAXED(&stack->sleeping, true);
    /* Pairs with the fences before wake_owner. */
    atomic_thread_fence(memory_order_seq_cst);
    struct fork *fork = take_descendant(awaited);
    if ((fork || is_done(awaited)) && atomic_exchange(&stack->sleeping, false))
        return fork;
    if (worker)
        STORE_RELAXED(&worker->joining, true);
    uv_sem_wait(&stack->woken);
    if (worker)
        STORE_RELAXED(&worker->joining, false);
    return fork;
}

struct join_wait {
    struct fork *awaited, *descendant;
    uint64_t ask_ns; /* When to ask for forks; never, once it has. */
};

static bool may_go_on(void *context, uint64_t now_ns) {
    struct join_wait *wait = context;
    if (is_done(wait->awaited))
        return true;
    if (now_ns >= wait->ask_ns) {
        ask_for_forks(wait->awaited->stack->lane);
        wait->ask_ns = QUERN_FOREVER;
    }
    wait->descendant = take_descendant(wait->awaited);
    return wait->descendant != NULL;
}

/* NULL once `awaited` is done. */
static struct fork *await_descendant(struct fork *awaited) {
    struct fork_stack *stack = awaited->stack;
    struct scheduler *scheduler = stack->resource.scheduler;
    if (is_done(awaited))
        return NULL;
    struct join_wait wait = {awaited, NULL, clock_after(WORTH_TAKING_NS)};
    if (idle_should_spin(&stack->idle_history, scheduler) &&
        idle_spin(&stack->idle_history, scheduler, QUERN_FOREVER, may_go_on, &wait))
        return wait.descendant;
    ask_for_forks(stack->lane);
    while (!wait.descendant && !is_done(awaited))
        wait.descendant = sleep_until_woken(awaited);
    return wait.descendant;
}

/* Ends a join whose fork, just popped, seems to be shared. */
static NEVER_INLINE void join_shared(struct fork_stack *stack, struct fork *fork) {
    spin_lock(&stack->lock);
    bool was_shared = fork < LOAD_RELAXED(&stack->shared);
    bool was_taken = fork < LOAD_RELAXED(&stack->taken);
    if (was_taken)
        STORE_RELAXED(&stack->taken, fork);
    if (was_shared)
        STORE_RELAXED(&stack->shared, fork);
    spin_unlock(&stack->lock);

    /* Each descendant runs on a stack of its own, so `fork` is not overwritten. */
    for (struct fork *descendant; was_taken && (descendant = await_descendant(fork));)
        run_taken(descendant, stack->executor);
    if (was_shared && clock_now() - fork->shared_ns >= LONG_PENDING_NS)
        give_tokens(stack);
    if (!was_taken)
        fork->run(fork->context);
}

static ALWAYS_INLINE void push(struct fork_stack *stack, struct fork *fork, quern_fork_fn *run,
                               void *context) {
    fork->run = run;
    fork->context = context;
    /* This release and the pop's pair with share_for_owner. */
    STORE_RELEASE(&stack->top, fork + 1);
}

static ALWAYS_INLINE void pop_and_join(struct fork *fork) {
    struct fork_stack *stack = current_forks;
    assert(stack && LOAD_RELAXED(&stack->top) == fork + 1);
    STORE_RELEASE(&stack->top, fork);
    if (UNLIKELY(stack->needs_fence))
        atomic_thread_fence(memory_order_seq_cst);
    atomic_signal_fence(memory_order_seq_cst);
    if (UNLIKELY(fork < LOAD_RELAXED(&stack->shared)))
        join_shared(stack, fork);
    else
        fork->run(fork->context);
}

static bool has_room_for(struct fork_stack *stack, const quern_executor *executor) {
    return stack && stack->executor == executor &&
           LOAD_RELAXED(&stack->top) != stack->forks + STACK_FORKS;
}

/* A join that has a token to spend, or needs a new stack. */
static NEVER_INLINE void join_slowly(quern_executor *executor, quern_fork_fn *first,
                                     void *first_context, quern_fork_fn *second,
                                     void *second_context) {
    struct fork_stack *outer = current_forks, *stack = NULL;
    /* A simulated thread cannot be left in the middle of a function, so it shares nothing. */
    if (executor && !executor->scheduler->simulator && !scheduler_is_forked(executor->scheduler))
        stack = has_room_for(outer, executor)
                    ? outer
                    : begin_stack(fork_lane_of(executor), executor, outer ? outer->origin : NULL);
    if (stack) {
        struct fork *fork = LOAD_RELAXED(&stack->top);
        push(stack, fork, second, second_context);
        if (LOAD_RELAXED(&stack->tokens))
            spend_token(stack);
        first(first_context);
        pop_and_join(fork);
    } else {
        first(first_context);
        second(second_context);
    }
    if (stack != outer)
        end_stack(stack, outer);
}

void quern_parallel_join(quern_executor *executor, quern_fork_fn *first, void *first_context,
                         quern_fork_fn *second, void *second_context) {
    assert(first && second);
    struct fork_stack *stack = current_forks;
    if (UNLIKELY(!has_room_for(stack, executor) || LOAD_RELAXED(&stack->tokens))) {
        join_slowly(executor, first, first_context, second, second_context);
        return;
    }
    struct fork *fork = LOAD_RELAXED(&stack->top);
    push(stack, fork, second, second_context);
    first(first_context);
    pop_and_join(fork);
}
