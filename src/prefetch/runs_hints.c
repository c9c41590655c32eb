/* Hinted keys wait in a ring of groups, each with the positions that its search found. Runs in
 * memory are searched by the hint's caller, and paged ones by a task on the blocking pool.
 *
 * The owner never waits for a task, except to close: a seek that comes too early searches for
 * itself, and a hint that finds its slot still busy is dropped. A task *enters* before it touches
 * the cursor. Closing bars entry and waits for those inside; tasks that are still queued hold a
 * reference to this state alone, and the last one frees it. */
#include "prefetch/runs_hints.h"

#include <quern/task.h>
#include <quern/timer.h>
#include <quern/wait_group.h>

enum {
    GROUP_COUNT = QUERN_CURSOR_MAX_HINTS / GROUP_KEYS,
    RANGE_COUNT = 16,
    RANGE_MEMORY_BYTES = 4096,
    /* Keys this close together are found sooner by galloping, and the CPU sees them coming. */
    DENSE_GAP = 16,
    /* Seeks that overtake their hints at this pace are not waiting for storage... */
    RESIDENT_SEEK_NS = 2000,
    /* ...so paged runs get no tasks for this long. */
    REST_NS = 16000000,
    CLOSED = 1 << 30
};

struct hint_task {
    quern_task task;
    struct hints *hints;
    void (*work)(struct hint_task *hint_task);
    /* From its post until its task is done with the slot. The task's release pairs with the acquire
     * in is_busy(). */
    atomic_bool busy;
};

struct group {
    struct hint_task hint_task;
    struct search search;
    char *keys;
    unsigned found, searching; /* As in an answer. */
    /* The task's release publishes its positions to the acquire in hints_take(). */
    atomic_bool searched;
    uint64_t hinted_ns;
    size_t taken_when_hinted;
};

struct range {
    struct hint_task hint_task;
    quern_container container;
    struct span span;
};

struct hints {
    /* The owner's. Groups are numbered without end, and lie at their number modulo GROUP_COUNT. */
    quern_cursor *cursor;
    size_t head, tail;
    size_t next; /* The first unused key of the head group. */
    size_t taken, misses;
    uint64_t rest_until_ns;
    struct group groups[GROUP_COUNT];
    struct range ranges[RANGE_COUNT];

    /* Shared. Every change is acquire-release, so that what a task did precedes a close or free. */
    quern_allocator allocator;
    quern_wait_group *emptied; /* NULL without a runtime. */
    atomic_uint inside;        /* How many tasks, and CLOSED. */
    atomic_uint references;
};

static struct group *group_at(struct hints *hints, size_t number) {
    return &hints->groups[number % GROUP_COUNT];
}

static struct hints *hints_of(quern_cursor *cursor) {
    if (cursor->hints)
        return cursor->hints;
    const quern_cursor_config *config = &cursor->config;
    /* The keys come first, where they are aligned for any comparator. */
    size_t header_size = (sizeof(struct hints) + 63) / 64 * 64;
    size_t keys_size = GROUP_KEYS * config->key_size;
    size_t group_size = keys_size + GROUP_KEYS * cursor->run_count * sizeof(size_t);
    struct hints *hints = config->allocator.allocate(config->allocator.context,
                                                     header_size + GROUP_COUNT * group_size);
    if (!hints)
        return NULL;
    *hints = (struct hints){.cursor = cursor, .allocator = config->allocator, .references = 1};
    if (config->runtime && quern_wait_group_create(config->runtime, &hints->emptied) < 0) {
        config->allocator.release(config->allocator.context, hints);
        return NULL;
    }
    for (size_t i = 0; i < GROUP_COUNT; i++) {
        struct group *group = &hints->groups[i];
        group->keys = (char *)hints + header_size + i * group_size;
        group->search.cursor = cursor;
        group->search.keys = group->keys;
        group->search.positions = (void *)(group->keys + keys_size);
    }
    cursor->hints = hints;
    return hints;
}

static void release(struct hints *hints) {
    if (atomic_fetch_sub(&hints->references, 1) != 1)
        return;
    quern_wait_group_destroy(hints->emptied);
    hints->allocator.release(hints->allocator.context, hints);
}

void hints_close(struct hints *hints) {
    for (size_t i = 0; i < GROUP_COUNT; i++)
        STORE_RELAXED(&hints->groups[i].search.wanted, false);
    if (hints->emptied) {
        quern_wait_group_add(hints->emptied, 1);
        if (atomic_fetch_or(&hints->inside, CLOSED) != 0)
            quern_wait_group_wait(hints->emptied, QUERN_FOREVER);
    }
    release(hints);
}

static bool enter(struct hints *hints) {
    unsigned inside = atomic_load(&hints->inside);
    while (!(inside & CLOSED))
        if (atomic_compare_exchange_weak(&hints->inside, &inside, inside + 1))
            return true;
    return false;
}

static void run_hint_task(quern_task *task) {
    struct hint_task *hint_task = QUERN_CONTAINER_OF(task, struct hint_task, task);
    struct hints *hints = hint_task->hints;
    if (enter(hints)) {
        hint_task->work(hint_task);
        STORE_RELEASE(&hint_task->busy, false);
        if (atomic_fetch_sub(&hints->inside, 1) == CLOSED + 1)
            quern_wait_group_done(hints->emptied);
    }
    release(hints);
}

static bool is_busy(struct hint_task *hint_task) {
    return LOAD_ACQUIRE(&hint_task->busy);
}

static void post(struct hints *hints, struct hint_task *hint_task,
                 void (*work)(struct hint_task *)) {
    hint_task->hints = hints;
    hint_task->work = work;
    STORE_RELAXED(&hint_task->busy, true);
    atomic_fetch_add(&hints->references, 1);
    quern_executor *pool = quern_blocking_pool(hints->cursor->config.runtime);
    if (quern_post(&hint_task->task, pool, run_hint_task) < 0) {
        STORE_RELAXED(&hint_task->busy, false);
        atomic_fetch_sub(&hints->references, 1);
    }
}

static void page_in_group(struct hint_task *hint_task) {
    struct group *group = QUERN_CONTAINER_OF(hint_task, struct group, hint_task);
    if (!LOAD_RELAXED(&group->search.wanted) || !search_keys(&group->search, QUERN_HINT_PAGED))
        return;
    STORE_RELEASE(&group->searched, true);
    search_fetch_matches(&group->search, QUERN_HINT_PAGED);
}

static void page_in_range(struct hint_task *hint_task) {
    struct range *range = QUERN_CONTAINER_OF(hint_task, struct range, hint_task);
    search_fetch(&range->container, range->span, SIZE_MAX);
}

static void pass_head(struct hints *hints) {
    hints->head++;
    hints->next = 0;
    hints->cursor->has_hinted_keys = hints->head != hints->tail;
}

static void forget_head(struct hints *hints) {
    STORE_RELAXED(&group_at(hints, hints->head)->search.wanted, false);
    pass_head(hints);
}

/* The head group's last key is being sought. */
static void finish_head(struct hints *hints) {
    struct group *group = group_at(hints, hints->head);
    if (group->searching) {
        uint64_t now_ns = quern_now();
        uint64_t seeks = hints->taken - group->taken_when_hinted;
        /* This key's own seek is yet to come. */
        if (now_ns - group->hinted_ns < (seeks - 1) * RESIDENT_SEEK_NS) {
            hints->rest_until_ns = now_ns + REST_NS;
            forget_head(hints);
            return;
        }
    }
    /* Its task goes on, since that key's values are still to be read. */
    pass_head(hints);
}

static bool is_key(const struct hints *hints, const struct group *group, size_t index,
                   const void *key) {
    return key_equals(hints->cursor, group->keys + index * hints->cursor->config.key_size, key);
}

/* Looks for `key` among all that wait, ever more rarely while seeks keep ignoring them. */
static NEVER_INLINE bool skip_to(struct hints *hints, const void *key) {
    hints->misses++;
    if ((hints->misses & (hints->misses - 1)) != 0)
        return false;
    for (size_t number = hints->head; number != hints->tail; number++) {
        const struct group *group = group_at(hints, number);
        for (size_t i = number == hints->head ? hints->next : 0; i < group->search.count; i++) {
            if (!is_key(hints, group, i, key))
                continue;
            while (hints->head != number)
                forget_head(hints);
            hints->next = i;
            return true;
        }
    }
    return false;
}

struct answer hints_take(struct hints *hints, const void *key) {
    if (!is_key(hints, group_at(hints, hints->head), hints->next, key) && !skip_to(hints, key))
        return (struct answer){0};
    struct group *group = group_at(hints, hints->head);
    if (group->searching && LOAD_ACQUIRE(&group->searched)) {
        group->found |= group->searching;
        group->searching = 0;
    }
    struct answer answer = {group->search.positions + hints->next, group->found, group->searching};
    hints->misses = 0;
    hints->taken++;
    if (++hints->next == group->search.count)
        finish_head(hints);
    return answer;
}

/* Whether the batch, judged by its ends, lies just ahead of the cursor in every run in memory. */
static bool is_dense(const quern_cursor *cursor, const char *keys, size_t count) {
    const char *last = keys + (count - 1) * cursor->config.key_size;
    if (key_precedes(cursor, last, keys))
        return false;
    for (size_t i = 0; i < cursor->run_count; i++) {
        if (cursor->hinting[i] != QUERN_HINT_MEMORY)
            continue;
        const quern_container *run = &cursor->runs[i].keys;
        size_t position = cursor->places[i].key;
        if (position > 0 && !key_precedes(cursor, item_at(run, position - 1), keys))
            return false;
        if (count * DENSE_GAP < run->count - position &&
            key_precedes(cursor, item_at(run, position + count * DENSE_GAP), last))
            return false;
    }
    return true;
}

/* The group after the last, holding a copy of the keys; or NULL if its task is still busy. */
static struct group *add_group(struct hints *hints, const char *keys, size_t count) {
    if (hints->tail - hints->head == GROUP_COUNT)
        forget_head(hints);
    struct group *group = group_at(hints, hints->tail);
    if (is_busy(&group->hint_task))
        return NULL;
    hints->tail++;
    hints->cursor->has_hinted_keys = true;
    hints->misses = 0;
    memcpy(group->keys, keys, count * hints->cursor->config.key_size);
    group->search.count = count;
    group->found = group->searching = 0;
    STORE_RELAXED(&group->search.wanted, true);
    STORE_RELAXED(&group->searched, false);
    return group;
}

static NEVER_INLINE void hint_keys(quern_cursor *cursor, const void *keys, size_t count,
                                   bool paged) {
    count = SMALLER(count, QUERN_CURSOR_MAX_HINTS);
    bool memory = count >= cursor->least_memory_batch && !is_dense(cursor, keys, count);
    uint64_t now_ns = paged ? quern_now() : 0;
    if (paged && cursor->hints && now_ns < cursor->hints->rest_until_ns) {
        cursor->resting_keys = GROUP_KEYS;
        paged = false;
    }
    struct hints *hints = memory || paged ? hints_of(cursor) : NULL;
    for (size_t first = 0; hints && first < count; first += GROUP_KEYS) {
        struct group *group = add_group(hints, (const char *)keys + first * cursor->config.key_size,
                                        SMALLER(count - first, GROUP_KEYS));
        if (!group)
            return;
        if (paged) {
            group->searching = 1U << QUERN_HINT_PAGED;
            group->hinted_ns = now_ns;
            group->taken_when_hinted = hints->taken;
            post(hints, &group->hint_task, page_in_group);
        }
        if (memory) {
            search_keys(&group->search, QUERN_HINT_MEMORY);
            search_fetch_matches(&group->search, QUERN_HINT_MEMORY);
            group->found = 1U << QUERN_HINT_MEMORY;
        }
    }
}

void quern_cursor_hint_keys(quern_cursor *cursor, const void *keys, size_t count) {
    if (!keys)
        return;
    bool paged = cursor->has_paged_runs && count > cursor->resting_keys;
    cursor->resting_keys -= SMALLER(count, cursor->resting_keys);
    if (paged || count >= cursor->least_memory_batch)
        hint_keys(cursor, keys, count, paged);
}

void quern_cursor_hint_key(quern_cursor *cursor, const void *key) {
    /* A seek on cached keys takes only tens of nanoseconds, so this path is kept short. */
    if (cursor->resting_keys != 0 && cursor->least_memory_batch > 1)
        cursor->resting_keys--;
    else
        quern_cursor_hint_keys(cursor, key, 1);
}

void quern_cursor_hint_range(quern_cursor *cursor, const quern_container *container, size_t first,
                             size_t end) {
    if (!container || container->hinting == QUERN_HINT_NOTHING ||
        first >= SMALLER(end, container->count))
        return;
    struct span span = {first, SMALLER(end, container->count)};
    quern_container copy = *container;
    if (copy.stride == 0)
        copy.stride = sizeof(uint64_t);
    if (copy.hinting == QUERN_HINT_MEMORY) {
        search_fetch(&copy, span, RANGE_MEMORY_BYTES);
        return;
    }
    struct hints *hints = cursor->config.runtime ? hints_of(cursor) : NULL;
    for (size_t i = 0; hints && i < RANGE_COUNT; i++) {
        struct range *range = &hints->ranges[i];
        if (is_busy(&range->hint_task))
            continue;
        range->container = copy;
        range->span = span;
        post(hints, &range->hint_task, page_in_range);
        return;
    }
}
