/* Moving through the union of sorted runs. There are few runs, so each move looks at them all. */
#include "prefetch/runs_cursor.h"

#include "prefetch/runs_fetch.h"
#include "prefetch/runs_hints.h"

#include <quern/status.h>

#include "base/memory.h"

enum {
    /* Past this distance, bisecting the whole run is cheaper: its first steps are always the same,
     * and so are cached, while every step of a gallop is new. */
    LONGEST_STRIDE = 256,
    NEAR_STRIDE = 4,
    /* Runs in memory that are this small together are taken to stay in the CPU's cache. */
    CACHED_BYTES = 1 << 19,
    LEAST_CACHED_BATCH = 8,
    /* A bisection over more keys than this is likely to miss the cache. */
    CACHED_LENGTH = 1 << 16,
    /* Its last steps stay within a few cache lines, where a branch gains nothing. */
    LAST_LINES_LENGTH = 16
};

static bool settle_config(quern_cursor_config *config) {
    if (config->key_size == 0)
        config->key_size = sizeof(uint64_t);
    if (!config->allocator.allocate && !config->allocator.release)
        config->allocator = memory_default;
    return config->allocator.allocate && config->allocator.release &&
           config->key_size <= QUERN_CURSOR_MAX_KEY_SIZE &&
           (config->compare_keys || config->key_size == sizeof(uint64_t));
}

/* `item_size` is how much of an item the cursor reads. */
static bool settle_container(quern_container *container, size_t item_size, bool can_page) {
    if (container->stride == 0)
        container->stride = sizeof(uint64_t);
    if (container->count == 0)
        return true;
    return (container->data || item_size == 0) && container->stride >= item_size &&
           container->count < SIZE_MAX / container->stride &&
           (unsigned)container->hinting <= (can_page ? QUERN_HINT_PAGED : QUERN_HINT_MEMORY);
}

static bool counts_fit(const quern_container *owners, const quern_container *starts,
                       const quern_container *items) {
    if (starts->count != 0)
        return starts->count == owners->count + 1;
    return items->count == 0 || items->count == owners->count;
}

static bool settle_run(quern_run *run, const quern_cursor_config *config) {
    bool can_page = config->runtime != NULL;
    return settle_container(&run->keys, config->key_size, can_page) &&
           settle_container(&run->value_starts, sizeof(uint64_t), can_page) &&
           settle_container(&run->values, config->compare_values ? 1 : sizeof(uint64_t),
                            can_page) &&
           settle_container(&run->update_starts, sizeof(uint64_t), can_page) &&
           settle_container(&run->updates, 0, can_page) &&
           counts_fit(&run->keys, &run->value_starts, &run->values) &&
           counts_fit(&run->values, &run->update_starts, &run->updates);
}

/* Also adds the size of a run in memory to `memory_bytes`. */
static quern_hinting hinting_of(const quern_run *run, uint64_t *memory_bytes) {
    if (run->keys.count == 0 || run->keys.hinting == QUERN_HINT_NOTHING)
        return QUERN_HINT_NOTHING;
    const quern_container *all[] = {&run->keys, &run->value_starts, &run->values,
                                    &run->update_starts, &run->updates};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (all[i]->count != 0 && all[i]->hinting == QUERN_HINT_PAGED)
            return QUERN_HINT_PAGED;
    for (size_t i = 0; i < COUNT_OF(all); i++)
        *memory_bytes += (uint64_t)all[i]->count * all[i]->stride;
    return QUERN_HINT_MEMORY;
}

static void free_cursor(quern_cleanup *cleanup) {
    quern_cursor *cursor = QUERN_CONTAINER_OF(cleanup, quern_cursor, cleanup);
    const quern_allocator *allocator = &cursor->config.allocator;
    /* Only at shutdown. No task is left, and the runtime has freed the hints' wait group. */
    if (cursor->hints)
        allocator->release(allocator->context, cursor->hints);
    allocator->release(allocator->context, cursor);
}

int quern_cursor_create(const quern_run *runs, size_t count, const quern_cursor_config *config,
                        quern_cursor **cursor) {
    quern_cursor_config settled = config ? *config : (quern_cursor_config){0};
    if (!cursor || (!runs && count != 0) || count > QUERN_CURSOR_MAX_RUNS ||
        !settle_config(&settled))
        return QUERN_EINVAL;
    size_t size = sizeof(quern_cursor) + count * (sizeof(quern_run) + sizeof(struct place) +
                                                  sizeof(quern_updates) + sizeof(quern_hinting));
    quern_cursor *made = settled.allocator.allocate(settled.allocator.context, size);
    if (!made)
        return QUERN_ENOMEM;
    *made = (quern_cursor){.config = settled, .run_count = count, .runs = (quern_run *)(made + 1)};
    made->places = (struct place *)(made->runs + count);
    made->updates = (quern_updates *)(made->places + count);
    made->hinting = (quern_hinting *)(made->updates + count);
    uint64_t memory_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        made->runs[i] = runs[i];
        if (!settle_run(&made->runs[i], &settled)) {
            free_cursor(&made->cleanup);
            return QUERN_EINVAL;
        }
        made->places[i] = (struct place){0};
        made->hinting[i] = hinting_of(&made->runs[i], &memory_bytes);
        made->has_paged_runs |= made->hinting[i] == QUERN_HINT_PAGED;
    }
    /* In the cache, searching early gains nothing unless several searches overlap. */
    made->least_memory_batch = memory_bytes == 0              ? SIZE_MAX
                               : memory_bytes <= CACHED_BYTES ? LEAST_CACHED_BATCH
                                                              : 1;
    fetcher_init(made);
    int status =
        settled.runtime ? quern_cleanup_add(&made->cleanup, settled.runtime, free_cursor) : 0;
    if (status < 0)
        free_cursor(&made->cleanup);
    else
        *cursor = made;
    return status;
}

void quern_cursor_destroy(quern_cursor *cursor) {
    if (!cursor)
        return;
    if (cursor->hints)
        hints_close(cursor->hints);
    cursor->hints = NULL;
    if (cursor->config.runtime)
        quern_cleanup_run(&cursor->cleanup);
    else
        free_cursor(&cursor->cleanup);
}

/* The least of the runs' keys, leaving out `skipped` unless it is NULL. */
static ALWAYS_INLINE const void *least_key(const quern_cursor *cursor, const void *skipped) {
    const void *least = NULL;
    for (size_t i = 0; i < cursor->run_count; i++) {
        const quern_run *run = &cursor->runs[i];
        size_t position = cursor->places[i].key;
        position += skipped && run_has_key_at(cursor, run, position, skipped);
        if (position == run->keys.count)
            continue;
        const void *key = item_at(&run->keys, position);
        if (!least || key_precedes(cursor, key, least))
            least = key;
    }
    return least;
}

static const void *arrive(quern_cursor *cursor) {
    cursor->knows_key = true;
    cursor->knows_value = false;
    cursor->key = least_key(cursor, NULL);
    return cursor->key;
}

const void *quern_cursor_key(quern_cursor *cursor) {
    return cursor->knows_key ? cursor->key : arrive(cursor);
}

const void *quern_cursor_peek_key(quern_cursor *cursor) {
    return least_key(cursor, quern_cursor_key(cursor));
}

const void *quern_cursor_next_key(quern_cursor *cursor) {
    const void *key = quern_cursor_key(cursor);
    for (size_t i = 0; key && i < cursor->run_count; i++)
        cursor->places[i].key +=
            run_has_key_at(cursor, &cursor->runs[i], cursor->places[i].key, key);
    return arrive(cursor);
}

void quern_cursor_rewind(quern_cursor *cursor) {
    for (size_t i = 0; i < cursor->run_count; i++)
        cursor->places[i].key = 0;
    cursor->knows_key = cursor->knows_value = false;
}

static ALWAYS_INLINE size_t bisect(quern_compare_fn *compare, void *context,
                                   const quern_container *keys, size_t first, size_t length,
                                   const void *key) {
    if (length > CACHED_LENGTH) {
        /* Copies, which stay in registers across the fence. */
        const quern_container run = {.data = keys->data, .stride = keys->stride};
        const uint64_t number = compare ? 0 : number_at(key);
        /* A branch lets the CPU start the next cache miss early, which outweighs mispredictions.
         * Both halves are prefetched, so a misprediction costs less. */
        for (; length > LAST_LINES_LENGTH; length -= half_of(length)) {
            const void *middle = item_at(&run, first + half_of(length) - 1);
            size_t next = half_of(length - half_of(length));
            PREFETCH(item_at(&run, first + next - 1));
            PREFETCH((const char *)middle + next * run.stride);
            if (compare ? compare(middle, key, context) < 0 : number_at(middle) < number) {
                atomic_signal_fence(memory_order_seq_cst); /* Keeps it a branch. */
                first += half_of(length);
            }
        }
    }
    for (; length > 1; length -= half_of(length))
        first = halve(compare, context, keys, first, length, key);
    return first;
}

static ALWAYS_INLINE size_t gallop(quern_compare_fn *compare, void *context,
                                   const quern_container *keys, size_t first, const void *key) {
    if (first == 0 || precedes(compare, context, item_at(keys, first - 1), key)) {
        for (size_t stride = 1; stride <= LONGEST_STRIDE; first += stride, stride *= 2) {
            if (stride > keys->count - first)
                return bisect(compare, context, keys, first, keys->count - first + 1, key);
            if (!precedes(compare, context, item_at(keys, first + stride - 1), key))
                return bisect(compare, context, keys, first, stride, key);
            /* The rest of the gallop would miss the cache at each step, so its end is tried now. */
            if (stride == NEAR_STRIDE && keys->count - first > 2 * LONGEST_STRIDE &&
                precedes(compare, context, item_at(keys, first + 2 * LONGEST_STRIDE), key))
                break;
        }
    }
    return bisect(compare, context, keys, 0, keys->count + 1, key);
}

static ALWAYS_INLINE void seek_runs(quern_cursor *cursor, quern_compare_fn *compare,
                                    const void *key) {
    void *context = cursor->config.context;
    struct answer answer = {0};
    if (cursor->has_hinted_keys)
        answer = hints_take(cursor->hints, key);
    for (size_t i = 0; i < cursor->run_count; i++) {
        const quern_container *keys = &cursor->runs[i].keys;
        size_t *position = &cursor->places[i].key;
        unsigned kind = 1U << cursor->hinting[i];
        if (answer.found & kind)
            *position = answer.positions[i * GROUP_KEYS];
        else if (answer.searching & kind)
            *position = bisect(compare, context, keys, 0, keys->count + 1, key);
        else
            *position = gallop(compare, context, keys, *position, key);
    }
    if (UNLIKELY(--cursor->fetcher.countdown == 0))
        fetcher_run(cursor, key, (answer.found | answer.searching) & 1U << QUERN_HINT_PAGED);
}

const void *quern_cursor_seek(quern_cursor *cursor, const void *key) {
    if (cursor->config.compare_keys)
        seek_runs(cursor, cursor->config.compare_keys, key);
    else
        seek_runs(cursor, NULL, key);
    return arrive(cursor);
}

static bool value_precedes(const quern_cursor *cursor, const void *left, const void *right) {
    return precedes(cursor->config.compare_values, cursor->config.context, left, right);
}

/* The first of the run's remaining values, or NULL. */
static const void *value_in(const quern_cursor *cursor, size_t run) {
    struct span values = cursor->places[run].values;
    return values.first < values.end ? item_at(&cursor->runs[run].values, values.first) : NULL;
}

static bool has_current_value(const quern_cursor *cursor, size_t run) {
    const void *value = value_in(cursor, run);
    return value && !value_precedes(cursor, cursor->value, value);
}

static const void *arrive_at_value(quern_cursor *cursor) {
    const void *least = NULL;
    for (size_t i = 0; i < cursor->run_count; i++) {
        const void *value = value_in(cursor, i);
        if (value && (!least || value_precedes(cursor, value, least)))
            least = value;
    }
    cursor->knows_value = true;
    cursor->value = least;
    return least;
}

const void *quern_cursor_value(quern_cursor *cursor) {
    if (cursor->knows_value)
        return cursor->value;
    cursor->fetcher.awaits_reader = false;
    const void *key = quern_cursor_key(cursor);
    for (size_t i = 0; i < cursor->run_count; i++) {
        const quern_run *run = &cursor->runs[i];
        struct place *place = &cursor->places[i];
        place->values = (struct span){0};
        if (key && run_has_key_at(cursor, run, place->key, key))
            place->values = owned_by((struct span){place->key, place->key + 1}, &run->value_starts,
                                     &run->values);
    }
    return arrive_at_value(cursor);
}

const void *quern_cursor_next_value(quern_cursor *cursor) {
    if (!quern_cursor_value(cursor))
        return NULL;
    for (size_t i = 0; i < cursor->run_count; i++)
        cursor->places[i].values.first += has_current_value(cursor, i);
    return arrive_at_value(cursor);
}

size_t quern_cursor_updates(quern_cursor *cursor, const quern_updates **updates) {
    *updates = cursor->updates;
    if (!quern_cursor_value(cursor))
        return 0;
    size_t count = 0;
    for (size_t i = 0; i < cursor->run_count; i++) {
        if (!has_current_value(cursor, i))
            continue;
        const quern_run *run = &cursor->runs[i];
        size_t value = cursor->places[i].values.first;
        struct span span =
            owned_by((struct span){value, value + 1}, &run->update_starts, &run->updates);
        cursor->updates[count++] = (quern_updates){i, value, span.first, span.end};
    }
    return count;
}
