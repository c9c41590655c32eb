#include "fiber/stack.h"

#include "base/clock.h"

enum {
    CHUNK_STACKS = 32,
    TRIM_INTERVAL_NS = 1000000000
};

/* Stacks that are mapped together. */
struct stack_chunk {
    struct link link;
    struct link cold; /* Free stacks without pages. */
    size_t cold_count;
    struct stack stacks[CHUNK_STACKS];
    struct context contexts[CHUNK_STACKS];
};

static struct stack *stack_of(struct link *link) {
    return QUERN_CONTAINER_OF(link, struct stack, link);
}

static struct stack_chunk *chunk_of(struct link *link) {
    return QUERN_CONTAINER_OF(link, struct stack_chunk, link);
}

static void destroy_chunks(struct stack_pool *pool, struct link *chunks) {
    while (!list_is_empty(chunks)) {
        struct stack_chunk *chunk = chunk_of(chunks->next);
        link_remove(&chunk->link);
        contexts_destroy(chunk->contexts, CHUNK_STACKS);
        memory_release(pool->scheduler->allocator, chunk);
    }
}

static void on_alarm(struct alarm *alarm, uint64_t now_ns) {
    (void)now_ns;
    struct stack_pool *pool = QUERN_CONTAINER_OF(alarm, struct stack_pool, alarm);
    if (!scheduler_is_cancelling(pool->scheduler))
        executor_post(pool->scheduler->blocking, &pool->trim, POST_QUEUED);
}

/* With the lock held. */
static void plan_trim(struct stack_pool *pool) {
    if (pool->trim_is_due)
        return;
    pool->trim_is_due = true;
    pool->least_warm_count = pool->warm_count;
    shard_set_alarm(pool->scheduler->shards, &pool->alarm, clock_after(TRIM_INTERVAL_NS), on_alarm);
}

/* With the lock held. */
static void add_cold(struct stack_pool *pool, struct stack *stack) {
    struct stack_chunk *chunk = stack->chunk;
    list_append(&chunk->cold, &stack->link);
    if (chunk->cold_count++ == 0) {
        link_remove(&chunk->link);
        list_prepend(&pool->chunks, &chunk->link);
    }
}

static bool try_reserve(struct stack_pool *pool, intptr_t count) {
    intptr_t unreserved = LOAD_RELAXED(&pool->unreserved);
    while (unreserved >= count)
        if (atomic_compare_exchange_weak(&pool->unreserved, &unreserved, unreserved - count))
            return true;
    return false;
}

/* Runs on the blocking pool. It reserves what it works on, so that no fiber waits for that. */
static void trim(quern_task *task) {
    struct stack_pool *pool = QUERN_CONTAINER_OF(task, struct stack_pool, trim);
    spin_lock(&pool->lock);
    while (pool->least_warm_count > 0 && try_reserve(pool, 1)) {
        struct stack *stack = stack_of(pool->warm.previous);
        link_remove(&stack->link);
        pool->warm_count--;
        pool->least_warm_count--;
        spin_unlock(&pool->lock);
        context_discard_pages(stack->context);
        spin_lock(&pool->lock);
        add_cold(pool, stack);
        atomic_fetch_add(&pool->unreserved, 1);
    }
    struct link unused;
    list_init(&unused);
    for (struct link *link = pool->chunks.next, *next;
         link != &pool->chunks && chunk_of(link)->cold_count > 0; link = next) {
        next = link->next;
        if (chunk_of(link)->cold_count == CHUNK_STACKS && try_reserve(pool, CHUNK_STACKS)) {
            link_remove(link);
            list_append(&unused, link);
        }
    }
    pool->trim_is_due = false;
    if (pool->warm_count > 0)
        plan_trim(pool);
    spin_unlock(&pool->lock);
    destroy_chunks(pool, &unused);
}

void stack_pool_init(struct stack_pool *pool, struct scheduler *scheduler) {
    pool->scheduler = scheduler;
    pool->trim.run = trim;
    list_init(&pool->warm);
    list_init(&pool->chunks);
}

void stack_pool_destroy(struct stack_pool *pool) {
    destroy_chunks(pool, &pool->chunks);
}

int stack_reserve(struct stack_pool *pool) {
    if (LIKELY(try_reserve(pool, 1)))
        return 0;
    struct stack_chunk *chunk = memory_zeroed(pool->scheduler->allocator, sizeof *chunk);
    size_t size = (size_t)pool->scheduler->config->fiber_stack_size;
    int status = chunk ? contexts_create(chunk->contexts, CHUNK_STACKS, size) : QUERN_ENOMEM;
    if (status < 0) {
        memory_release(pool->scheduler->allocator, chunk);
        return status;
    }
    list_init(&chunk->cold);
    for (size_t i = 0; i < CHUNK_STACKS; i++) {
        chunk->stacks[i] = (struct stack){.chunk = chunk, .context = &chunk->contexts[i]};
        list_append(&chunk->cold, &chunk->stacks[i].link);
    }
    chunk->cold_count = CHUNK_STACKS;
    spin_lock(&pool->lock);
    if (!list_is_empty(&pool->chunks))
        plan_trim(pool);
    list_prepend(&pool->chunks, &chunk->link);
    spin_unlock(&pool->lock);
    atomic_fetch_add(&pool->unreserved, CHUNK_STACKS - 1);
    return 0;
}

static struct stack *take_shared(struct stack_pool *pool) {
    struct stack *stack = NULL;
    spin_lock(&pool->lock);
    struct stack_chunk *chunk = chunk_of(pool->chunks.next);
    if (pool->warm_count > 0) {
        stack = stack_of(pool->warm.next);
        pool->warm_count--;
        pool->least_warm_count = SMALLER(pool->least_warm_count, pool->warm_count);
    } else if (chunk->cold_count > 0) {
        stack = stack_of(chunk->cold.next);
        if (--chunk->cold_count == 0) {
            link_remove(&chunk->link);
            list_append(&pool->chunks, &chunk->link);
        }
    }
    if (stack)
        link_remove(&stack->link);
    spin_unlock(&pool->lock);
    return stack;
}

/* The reservation means that a stack is free, though other threads may be moving it. */
struct stack *stack_take(struct stack_pool *pool) {
    for (unsigned stripe = thread_stripe();; stripe = (stripe + 1) % THREAD_STRIPES) {
        struct stack *stack = atomic_exchange(&pool->last_used[stripe].stack, NULL);
        if (LIKELY(stack) || (stack = take_shared(pool)))
            return stack;
    }
}

void stack_give(struct stack_pool *pool, struct stack *stack) {
    stack = atomic_exchange(&pool->last_used[thread_stripe()].stack, stack);
    if (stack) {
        spin_lock(&pool->lock);
        list_prepend(&pool->warm, &stack->link);
        pool->warm_count++;
        plan_trim(pool);
        spin_unlock(&pool->lock);
    }
    atomic_fetch_add(&pool->unreserved, 1);
}
