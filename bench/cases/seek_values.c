/* seek-values: unhinted lookups that read each key's values and updates. A seek fetches those by
 * itself; the peer is the same cursor over containers that do not opt in. */
#include "bench.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MOST_RUNS = 4,
    WORDS_A_KEY = 1 + 1 + 2 + 2 + 4 /* Itself, a start, two values, their starts, four updates. */
};

enum {
    COLD,
    COLD_ONE_RUN,
    WARM,
    WARM_DENSE
};

static const struct plan {
    uint32_t runs;
    uint32_t keys; /* In each run, a power of two. All runs have the same. */
    uint32_t lookups;
    uint32_t slices;
    bool cold;
    bool dense; /* Every key in turn, in place of random ones. */
} plans[] = {
    [COLD] = {4, 1 << 20, 400, 1, true, false},
    [COLD_ONE_RUN] = {1, 1 << 20, 400, 1, true, false},
    [WARM] = {1, 1 << 11, 1 << 15, 21, false, false},
    [WARM_DENSE] = {1, 1 << 11, 1 << 17, 21, false, true},
};

static quern_container fill(uint64_t **next, size_t count, uint64_t step, quern_hinting hinting) {
    uint64_t *items = *next;
    for (size_t i = 0; i < count; i++)
        items[i] = i * step;
    *next += count;
    return (quern_container){.data = items, .count = count, .hinting = hinting};
}

static void make_runs(const struct plan *plan, quern_hinting hinting, quern_run *runs) {
    size_t keys = plan->keys, size = plan->runs * (WORDS_A_KEY * keys + 2) * sizeof(uint64_t);
    int file = bench_scratch_file();
    bench_check_os(ftruncate(file, (off_t)size), "ftruncate");
    quern_mapping mapping = {mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0), size};
    if (mapping.data == MAP_FAILED)
        bench_fail("out of memory");
    uint64_t *next = mapping.data;
    for (quern_run *run = runs; run < runs + plan->runs; run++) {
        run->keys = fill(&next, keys, 3, hinting);
        run->value_starts = fill(&next, keys + 1, 2, hinting);
        run->values = fill(&next, 2 * keys, 1, hinting);
        run->update_starts = fill(&next, 2 * keys + 1, 2, hinting);
        run->updates = fill(&next, 4 * keys, 1, hinting);
    }
    if (!plan->cold)
        return;
    bench_check_os(madvise(mapping.data, size, MADV_DONTNEED), "madvise");
    bench_evict(file, size);
    bench_check(quern_mapping_advise(&mapping, 0, size, QUERN_ADVICE_RANDOM), "advising");
}

/* Not inlined, so that a comparison of a few percent is of the same code. */
__attribute__((noinline)) static uint64_t sum_updates(quern_cursor *cursor, const quern_run *runs,
                                                      uint64_t key) {
    uint64_t sum = 0;
    quern_cursor_seek(cursor, &key);
    for (const quern_updates *updates; quern_cursor_value(cursor); quern_cursor_next_value(cursor))
        for (size_t left = quern_cursor_updates(cursor, &updates); left > 0; left--, updates++)
            for (size_t i = updates->first; i < updates->end; i++)
                sum += ((const uint64_t *)runs[updates->run].updates.data)[i];
    return sum;
}

static void run(const bench_trial *trial, quern_hinting hinting, double *values) {
    const struct plan *plan = &plans[trial->parameter];
    quern_cursor_config config = {.runtime = bench_runtime(trial)};
    bench_pin(BENCH_SERVER_CORE);
    quern_run runs[MOST_RUNS];
    make_runs(plan, hinting, runs);
    quern_cursor *cursor;
    bench_check(quern_cursor_create(runs, plan->runs, &config, &cursor), "creating a cursor");
    double *times = bench_allocate(plan->slices, sizeof *times);
    uint64_t random = 1;
    for (size_t slice = 0; slice < plan->slices; slice++) {
        bench_pass_turn();
        uint64_t start_ns = bench_now_ns();
        for (size_t i = 0; i < plan->lookups; i++) {
            uint64_t position =
                plan->dense ? i & (plan->keys - 1) : bench_random(&random, plan->keys);
            if (sum_updates(cursor, runs, 3 * position) != plan->runs * (16 * position + 6))
                bench_fail("a key's updates are wrong");
        }
        times[slice] = (double)(bench_now_ns() - start_ns) / plan->lookups;
    }
    quern_cursor_destroy(cursor);
    values[0] = bench_quantile(times, plan->slices, 0.5);
    free(times);
}

static void with_fetching(const bench_trial *trial, double *values) {
    run(trial, QUERN_HINT_PAGED, values);
}

static void without_fetching(const bench_trial *trial, double *values) {
    run(trial, QUERN_HINT_NOTHING, values);
}

#define VARIANT(variant, detail, plan, least)                                                      \
    {                                                                                              \
        .name = (variant), .setting = (detail), .parameter = (plan), .quern = with_fetching,       \
        .peer = without_fetching, .peer_name = "no fetching", .target = (least)                    \
    }

/* Fetching may cost 3%. */
#define NEARLY_FREE 0.971

static const bench_variant variants[] = {
    VARIANT("cold", "four-runs", COLD, 1),
    VARIANT("cold", "one-run", COLD_ONE_RUN, 1),
    VARIANT("cached", "random", WARM, NEARLY_FREE),
    VARIANT("cached", "dense", WARM_DENSE, NEARLY_FREE),
};

static const bench_case seek_values = {
    .name = "seek-values",
    .summary = "unhinted lookups that read values and updates from a mapped file, cold and cached",
    .rounds = 3,
    .metrics = {{.name = "time", .unit = "ns/lookup"}},
    .variants = variants,
    .variant_count = BENCH_COUNT(variants),
};
BENCH_REGISTER(seek_values)
