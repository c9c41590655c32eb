/* Each round takes one step for every key in every run, and starts fetching what that key's next
 * step will read. By the time the round comes back to a key, its bytes have arrived, or at least
 * have been waited for together with all the others. Cache lines and pages work alike. */
#include "prefetch/runs_search.h"

#include <quern/file.h>

enum {
    LINE_BYTES = 64,
    /* A device reads this much in about the time of one page, which saves the last few rounds. */
    LAST_READ_BYTES = 32 * 1024,
    /* How much of a key's values or updates is fetched. Reading on from there is sequential. */
    MATCH_MEMORY_BYTES = 512,
    MATCH_PAGED_BYTES = 256 * 1024,
    /* Linux shortens a larger request to the device's read-ahead limit. */
    ADVICE_BYTES = 128 * 1024
};

static void fetch_bytes(const quern_container *container, void *data, size_t size) {
    if (container->hinting == QUERN_HINT_MEMORY) {
        for (size_t offset = 0; offset < size; offset += LINE_BYTES)
            PREFETCH((char *)data + offset);
        PREFETCH((char *)data + size - 1);
    } else if (container->page_in) {
        container->page_in(data, size, container->context);
    } else {
        quern_mapping mapping = {data, size};
        for (size_t offset = 0; offset < size; offset += ADVICE_BYTES)
            quern_mapping_advise(&mapping, offset, ADVICE_BYTES, QUERN_ADVICE_NEEDED);
    }
}

void search_fetch(const quern_container *container, struct span span, size_t most_bytes) {
    if (container->hinting == QUERN_HINT_NOTHING || span.first == span.end)
        return;
    quern_slice slices[QUERN_CONTAINER_MAX_SLICES];
    size_t count = 0;
    if (container->locate)
        count = container->locate(container, span.first, span.end, slices);
    else if (container->data)
        slices[count++] = (quern_slice){(void *)item_at(container, span.first),
                                        (span.end - span.first) * container->stride};
    for (size_t i = 0; i < count; i++)
        if (slices[i].size != 0)
            fetch_bytes(container, slices[i].data, SMALLER(slices[i].size, most_bytes));
}

static bool fits_last_read(const quern_container *keys, size_t length) {
    return (length - 1) * keys->stride <= LAST_READ_BYTES;
}

/* Fetches what a step over `length` will read, where a prefetch instruction is not enough. */
static void fetch_round(const quern_container *keys, const size_t *positions, size_t count,
                        size_t length) {
    bool paged = keys->hinting == QUERN_HINT_PAGED;
    bool whole = paged && fits_last_read(keys, length);

    for (size_t i = 0; i < count; i++) {
        size_t first = positions[i];
        if (i > 0 && first == positions[i - 1])
            continue;
        struct span span = {first + half_of(length) - 1, first + half_of(length)};
        if (whole)
            span = (struct span){first, SMALLER(first + length, keys->count)};
        search_fetch(keys, span, paged ? MATCH_PAGED_BYTES : MATCH_MEMORY_BYTES);
    }
}

static ALWAYS_INLINE void step(const struct search *search, quern_compare_fn *compare, size_t run,
                               size_t length) {
    const quern_cursor *cursor = search->cursor;
    /* Copies, which the stores to `positions` cannot be taken to change. */
    const quern_container keys = {.data = cursor->runs[run].keys.data,
                                  .stride = cursor->runs[run].keys.stride};
    size_t key_size = compare ? cursor->config.key_size : sizeof(uint64_t);
    size_t count = search->count;
    const char *key = search->keys;
    size_t *positions = search->positions + run * GROUP_KEYS;
    size_t next_probe = LARGER(half_of(length - half_of(length)), 1) - 1;
    for (size_t i = 0; i < count; i++, key += key_size) {
        size_t first = halve(compare, cursor->config.context, &keys, positions[i], length, key);
        positions[i] = first;
        PREFETCH(item_at(&keys, first + next_probe));
    }
}

/* Whether the step after one over `length` has anything new to fetch. */
static bool needs_fetching(const quern_container *keys, size_t length) {
    return keys->hinting == QUERN_HINT_PAGED ? !fits_last_read(keys, length)
                                             : keys->locate && length > 2;
}

bool search_keys(struct search *search, quern_hinting kind) {
    const quern_cursor *cursor = search->cursor;
    size_t run_count = cursor->run_count;
    size_t lengths[QUERN_CURSOR_MAX_RUNS];
    for (size_t run = 0; run < run_count; run++) {
        const quern_container *keys = &cursor->runs[run].keys;
        lengths[run] = cursor->hinting[run] == kind ? keys->count + 1 : 1;
        if (lengths[run] == 1)
            continue;
        size_t *positions = search->positions + run * GROUP_KEYS;
        memset(positions, 0, search->count * sizeof *positions);
        if (keys->hinting == QUERN_HINT_PAGED || keys->locate)
            fetch_round(keys, positions, search->count, lengths[run]);
    }
    for (bool unfinished = true; unfinished;) {
        unfinished = false;
        for (size_t run = 0; run < run_count; run++) {
            const quern_container *keys = &cursor->runs[run].keys;
            size_t length = lengths[run];
            if (length == 1)
                continue;
            if (!LOAD_RELAXED(&search->wanted))
                return false;
            if (cursor->config.compare_keys)
                step(search, cursor->config.compare_keys, run, length);
            else
                step(search, NULL, run, length);
            lengths[run] -= half_of(length);
            if (needs_fetching(keys, length))
                fetch_round(keys, search->positions + run * GROUP_KEYS, search->count,
                            lengths[run]);
            unfinished |= length > 2;
        }
    }
    return true;
}

static bool may_read(const quern_container *starts) {
    return starts->count == 0 || starts->hinting != QUERN_HINT_NOTHING;
}

static void fetch_part(const quern_container *container, struct span span) {
    if (container->count != 0)
        search_fetch(container, span,
                     container->hinting == QUERN_HINT_PAGED ? MATCH_PAGED_BYTES
                                                            : MATCH_MEMORY_BYTES);
}

/* Each stage reads what the one before it fetched. */
enum stage {
    STAGE_VALUE_STARTS,
    STAGE_VALUES,
    STAGE_UPDATES,
    STAGE_COUNT
};

static bool has_stage(const quern_run *run, enum stage stage) {
    if (run->values.count == 0 || !may_read(&run->value_starts))
        return false;
    if (stage == STAGE_UPDATES)
        return run->updates.count != 0 && may_read(&run->update_starts);
    return stage == STAGE_VALUES || run->value_starts.count != 0;
}

static void fetch_stage(const quern_run *run, size_t key, enum stage stage) {
    if (stage == STAGE_VALUE_STARTS) {
        fetch_part(&run->value_starts, (struct span){key, key + 2});
        return;
    }
    struct span values = owned_by((struct span){key, key + 1}, &run->value_starts, &run->values);
    if (values.first == values.end)
        return;
    if (stage == STAGE_VALUES) {
        fetch_part(&run->values, values);
        fetch_part(&run->update_starts, (struct span){values.first, values.end + 1});
    } else {
        fetch_part(&run->updates, owned_by(values, &run->update_starts, &run->updates));
    }
}

void search_fetch_matches(struct search *search, quern_hinting kind) {
    const quern_cursor *cursor = search->cursor;
    for (enum stage stage = STAGE_VALUE_STARTS; stage < STAGE_COUNT; stage++) {
        for (size_t index = 0; index < cursor->run_count; index++) {
            const quern_run *run = &cursor->runs[index];
            if (cursor->hinting[index] != kind || !has_stage(run, stage))
                continue;
            const size_t *positions = search->positions + index * GROUP_KEYS;
            for (size_t i = 0; i < search->count && LOAD_RELAXED(&search->wanted); i++)
                if (run_has_key_at(cursor, run, positions[i],
                                   search->keys + i * cursor->config.key_size))
                    fetch_stage(run, positions[i], stage);
        }
    }
}

void search_fetch_current(const quern_cursor *cursor, const uint8_t *runs, size_t count) {
    for (enum stage stage = STAGE_VALUE_STARTS; stage < STAGE_COUNT; stage++)
        for (const uint8_t *run = runs; run < runs + count; run++)
            if (has_stage(&cursor->runs[*run], stage))
                fetch_stage(&cursor->runs[*run], cursor->places[*run].key, stage);
}
