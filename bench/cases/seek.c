/* seek-memory and seek-mapped: looking up keys in one sorted run, a batch at a time.
 *
 * The mapped file is made in TMPDIR, or else /var/tmp, anew for each trial, and dropped from this
 * kernel's page cache, which is checked. Both sides tell the kernel not to read ahead. */
#include "bench.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    BATCH = 256,
    PAGE_BYTES = 4096,
    PAGE_KEYS = PAGE_BYTES / sizeof(uint64_t),
    DISK_DEPTH = 64,
    GIB_KEYS = 1 << 27,
    CACHED_KEYS = 1 << 15
};

enum storage {
    IN_MEMORY,
    MAPPED_WARM,
    MAPPED_COLD
};

enum {
    LARGE,
    CACHED,
    CACHED_DENSE,
    COLD,
    WARM,
    WARM_DENSE
};

static const struct plan {
    enum storage storage;
    uint32_t keys;
    uint32_t lookups; /* In each pass; a multiple of BATCH. */
    uint32_t passes;  /* In each slice, over the same lookups. */
    uint32_t slices;
    bool dense; /* Every key in turn, in place of random ones. */
} plans[] = {
    [LARGE] = {IN_MEMORY, GIB_KEYS, 1 << 16, 1, 4, false},
    [CACHED] = {IN_MEMORY, CACHED_KEYS, 1 << 16, 1, 20, false},
    [CACHED_DENSE] = {IN_MEMORY, CACHED_KEYS, CACHED_KEYS, 8, 60, true},
    [COLD] = {MAPPED_COLD, GIB_KEYS, 1 << 11, 1, 1, false},
    [WARM] = {MAPPED_WARM, CACHED_KEYS, 1 << 16, 10, 7, false},
    [WARM_DENSE] = {MAPPED_WARM, CACHED_KEYS, CACHED_KEYS, 200, 7, true},
};

/* Ascending, with uneven gaps. */
static uint64_t key_at(uint64_t position) {
    return position * 16 + (position * UINT64_C(0x9E3779B97F4A7C15) >> 60);
}

static void fill(uint64_t *keys, uint64_t first, size_t count) {
    for (size_t i = 0; i < count; i++)
        keys[i] = key_at(first + i);
}

static const uint64_t *make_keys(const struct plan *plan) {
    size_t size = plan->keys * sizeof(uint64_t);
    if (plan->storage == IN_MEMORY) {
        uint64_t *keys = mmap(NULL, size, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
        if (keys == MAP_FAILED)
            bench_fail("out of memory");
        fill(keys, 0, plan->keys);
        return keys;
    }
    int file = bench_scratch_file();
    static uint64_t piece[CACHED_KEYS];
    for (uint64_t first = 0; first < plan->keys; first += CACHED_KEYS) {
        fill(piece, first, CACHED_KEYS);
        if (write(file, piece, sizeof piece) != sizeof piece)
            bench_fail("%s: the disk is full", bench_scratch_folder());
    }
    if (plan->storage == MAPPED_COLD)
        bench_evict(file, size);
    quern_mapping mapping = {mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0), size};
    if (mapping.data == MAP_FAILED)
        bench_fail("out of memory");
    bench_check(quern_mapping_advise(&mapping, 0, size, QUERN_ADVICE_RANDOM), "advising");
    return mapping.data;
}

static const uint64_t *bisect(const uint64_t *keys, size_t count, uint64_t key) {
    while (count > 0) {
        size_t half = count / 2;
        if (keys[half] < key) {
            keys += half + 1;
            count -= half + 1;
        } else {
            count = half;
        }
    }
    return keys;
}

enum way {
    HINTED,
    HINTED_SINGLY,
    UNHINTED,
    BARE
};

/* Not inlined, so that a comparison of a few percent is of the same code. */
__attribute__((noinline)) static void look_up(enum way way, quern_cursor *cursor,
                                              const quern_container *keys, const uint64_t *wanted,
                                              size_t count) {
    quern_cursor_rewind(cursor);
    if (way == HINTED)
        quern_cursor_hint_keys(cursor, wanted, BATCH);
    for (size_t first = 0; first < count; first += BATCH) {
        if (way == HINTED && first + BATCH < count)
            quern_cursor_hint_keys(cursor, wanted + first + BATCH, BATCH);
        for (size_t i = first; i < first + BATCH; i++) {
            if (way == HINTED_SINGLY && i + 1 < count)
                quern_cursor_hint_key(cursor, &wanted[i + 1]);
            const uint64_t *found = way == BARE ? bisect(keys->data, keys->count, wanted[i])
                                                : quern_cursor_seek(cursor, &wanted[i]);
            if (!found || *found != wanted[i])
                bench_fail("a key was not found");
        }
    }
}

/* What the disk gives with nothing in the way: random pages that are still cold, one at a time or
 * with DISK_DEPTH requested ahead. */
static double time_pages_ns(const quern_container *keys, size_t depth, uint64_t *random) {
    enum {
        COUNT = 2048
    };
    static size_t pages[COUNT];
    quern_mapping mapping = {(void *)keys->data, keys->count * sizeof(uint64_t)};
    for (size_t i = 0; i < COUNT;) {
        unsigned char resident;
        pages[i] = bench_random(random, (uint32_t)(keys->count / PAGE_KEYS));
        bench_check_os(mincore((char *)mapping.data + pages[i] * PAGE_BYTES, PAGE_BYTES, &resident),
                       "mincore");
        i += !(resident & 1);
    }
    uint64_t start_ns = bench_now_ns();
    for (size_t i = 0, requested = 0; i < COUNT; i++) {
        for (; depth > 1 && requested < COUNT && requested < i + depth; requested++)
            quern_mapping_advise(&mapping, pages[requested] * PAGE_BYTES, PAGE_BYTES,
                                 QUERN_ADVICE_NEEDED);
        if (((const uint64_t *)keys->data)[pages[i] * PAGE_KEYS] != key_at(pages[i] * PAGE_KEYS))
            bench_fail("the file's data is wrong");
    }
    return (double)(bench_now_ns() - start_ns) / COUNT;
}

static void run(const bench_trial *trial, enum way way, double *values) {
    const struct plan *plan = &plans[trial->parameter];
    bool mapped = plan->storage != IN_MEMORY;
    if (!mapped)
        bench_pin(BENCH_SERVER_CORE);
    quern_run sorted = {.keys = {.data = make_keys(plan),
                                 .count = plan->keys,
                                 .hinting = mapped ? QUERN_HINT_PAGED : QUERN_HINT_MEMORY}};
    quern_cursor_config config = {.runtime = mapped ? bench_runtime(trial) : NULL};
    quern_cursor *cursor;
    bench_check(quern_cursor_create(&sorted, 1, &config, &cursor), "creating a cursor");

    uint64_t *wanted = bench_allocate(plan->lookups, sizeof *wanted);
    double *times = bench_allocate(plan->slices, sizeof *times);
    uint64_t random = 1;
    for (size_t slice = 0; slice < plan->slices; slice++) {
        for (size_t i = 0; i < plan->lookups; i++)
            wanted[i] = key_at(plan->dense ? i : bench_random(&random, plan->keys));
        bench_pass_turn();
        uint64_t start_ns = bench_now_ns();
        for (size_t pass = 0; pass < plan->passes; pass++)
            look_up(way, cursor, &sorted.keys, wanted, plan->lookups);
        times[slice] = (double)(bench_now_ns() - start_ns) / plan->lookups / plan->passes;
    }
    quern_cursor_destroy(cursor);
    values[0] = bench_quantile(times, plan->slices, 0.5);
    if (plan->storage == MAPPED_COLD)
        values[1] = time_pages_ns(&sorted.keys, way == HINTED ? DISK_DEPTH : 1, &random);
    free(times);
    free(wanted);
}

static void with_hints(const bench_trial *trial, double *values) {
    run(trial, HINTED, values);
}

static void with_single_hints(const bench_trial *trial, double *values) {
    run(trial, HINTED_SINGLY, values);
}

static void without_hints(const bench_trial *trial, double *values) {
    run(trial, UNHINTED, values);
}

static void with_bisection(const bench_trial *trial, double *values) {
    run(trial, BARE, values);
}

#define BESIDE_NO_HINTS(variant, order, plan, least)                                               \
    {                                                                                              \
        .name = (variant), .setting = (order), .parameter = (plan), .quern = with_hints,           \
        .peer = without_hints, .peer_name = "no hints", .target = (least)                          \
    }

/* Hints may cost 3%. */
#define NEARLY_FREE 0.971

#define NEXT_KEY(plan)                                                                             \
    {                                                                                              \
        .name = "cached", .setting = "next-key", .parameter = (plan), .quern = with_single_hints,  \
        .peer = without_hints, .peer_name = "no hints", .target = NEARLY_FREE                      \
    }

static const bench_variant memory_variants[] = {
    {.name = "main",
     .parameter = LARGE,
     .quern = with_hints,
     .peer = with_bisection,
     .peer_name = "binary search",
     .target = 6},
    {.name = "unhinted",
     .parameter = LARGE,
     .quern = without_hints,
     .peer = with_bisection,
     .peer_name = "binary search",
     .target = 1},
    BESIDE_NO_HINTS("cached", "random", CACHED, NEARLY_FREE),
    BESIDE_NO_HINTS("cached", "dense", CACHED_DENSE, NEARLY_FREE),
    NEXT_KEY(CACHED),
};

static const bench_case seek_memory = {
    .name = "seek-memory",
    .summary = "random lookups in 1 GiB of sorted keys, hinted 256 at a time; and in 256 KiB",
    .rounds = 5,
    .metrics = {{.name = "time", .unit = "ns/lookup"}},
    .variants = memory_variants,
    .variant_count = BENCH_COUNT(memory_variants),
};
BENCH_REGISTER(seek_memory)

static const bench_variant mapped_variants[] = {
    BESIDE_NO_HINTS("main", NULL, COLD, 5),
    BESIDE_NO_HINTS("cached", "random", WARM, NEARLY_FREE),
    BESIDE_NO_HINTS("cached", "dense", WARM_DENSE, NEARLY_FREE),
    NEXT_KEY(WARM),
};

static const bench_case seek_mapped = {
    .name = "seek-mapped",
    .summary = "the same in a cold mapped file; `disk` is a bare page among 64, and one alone",
    .rounds = 5,
    .metrics = {{.name = "time", .unit = "ns/lookup"},
                {.name = "disk", .unit = "ns/page", .better = BENCH_NEITHER}},
    .variants = mapped_variants,
    .variant_count = BENCH_COUNT(mapped_variants),
};
BENCH_REGISTER(seek_mapped)
