/* window: 2,000 items from a store with 1 ms of latency, beside the same window at depth 1; and
 * what a window itself costs for each item of a memory source. */
#include "bench.h"

#include <string.h>

enum {
    ITEM_SIZE = 512,
    SLOW_ITEMS = 2000,
    MEMORY_ITEMS = 4000000,
    ITEM_LIMIT = 1024,
    ADAPTIVE = 0
};

static quern_runtime *runtime;
static quern_window *window;
static quern_byte_source source;
static uint64_t stored[SLOW_ITEMS][ITEM_SIZE / sizeof(uint64_t)];
static uint64_t count, asked, delivered, end_ns;

/* No item is next to the one before, so none merge. */
static uint64_t place_of(uint64_t number) {
    return number * 7 % SLOW_ITEMS;
}

static void on_slept(quern_op *op) {
    quern_fetch *fetch = QUERN_CONTAINER_OF(op, quern_fetch, op);
    memcpy(fetch->buffer, (char *)stored + fetch->offset, fetch->size);
    fetch->bytes = fetch->size;
    quern_fetch_done(fetch, op->status);
}

static int read_slowly(quern_fetch *fetch) {
    bench_check(quern_sleep(&fetch->op, fetch->pool, QUERN_MILLISECOND, on_slept), "quern_sleep");
    return QUERN_FETCH_PENDING;
}

static void on_closed(quern_window *closed, void *context) {
    (void)closed;
    quern_runtime_stop(context);
}

static void on_ready(quern_window *ready, void *context) {
    (void)context;
    quern_item item = {.source = source, .size = ITEM_SIZE};
    while (delivered < count) {
        for (; asked < count && asked - delivered < ITEM_LIMIT - 1; asked++) {
            item.offset = place_of(asked) * ITEM_SIZE;
            bench_check(quern_window_ask(ready, &item), "quern_window_ask");
        }
        quern_result result;
        int status = quern_window_next(ready, &result);
        if (status == QUERN_EAGAIN)
            return;
        bench_check(status, "quern_window_next");
        if (result.size != ITEM_SIZE || *(const uint64_t *)result.data != place_of(delivered++))
            bench_fail("a result is wrong or out of order");
    }
    end_ns = bench_now_ns();
    quern_window_close(ready, on_closed);
}

static void start(quern_task *task) {
    (void)task;
    on_ready(window, NULL);
}

static double nanoseconds_an_item(const bench_trial *trial, long depth) {
    static quern_task task;
    for (size_t i = 0; i < SLOW_ITEMS; i++)
        stored[i][0] = i;
    runtime = bench_runtime(trial);
    quern_window_config config = {.on_ready = on_ready,
                                  .context = runtime,
                                  .depth = (uint32_t)depth,
                                  .adaptive = depth == ADAPTIVE,
                                  .item_limit = ITEM_LIMIT};
    bench_check(quern_window_create(quern_pool(runtime), &config, &window), "quern_window_create");
    uint64_t start_ns = bench_now_ns();
    quern_post(&task, quern_window_executor(window), start);
    quern_runtime_wait(runtime);
    bench_check(quern_runtime_destroy(runtime), "quern_runtime_destroy");
    return (double)(end_ns - start_ns) / (double)count;
}

static double from_slow_store(const bench_trial *trial, long depth) {
    static const quern_source_type type = {.read = read_slowly};
    source = (quern_byte_source){&type, NULL, sizeof stored};
    count = SLOW_ITEMS;
    return nanoseconds_an_item(trial, depth);
}

static void with_prefetch(const bench_trial *trial, double *values) {
    values[0] = from_slow_store(trial, trial->parameter);
}

static void one_at_a_time(const bench_trial *trial, double *values) {
    values[0] = from_slow_store(trial, 1);
}

static void from_memory(const bench_trial *trial, double *values) {
    source = quern_source_memory(stored, sizeof stored);
    count = MEMORY_ITEMS;
    values[0] = nanoseconds_an_item(trial, trial->parameter);
}

#define SLOW .quern = with_prefetch, .peer = one_at_a_time, .peer_name = "one at a time"
#define ALONE .quern = from_memory, .peer_name = "none"

static const bench_variant variants[] = {
    {.name = "main", .setting = "depth-10", .parameter = 10, SLOW, .target = 9},
    {.name = "adaptive", .parameter = ADAPTIVE, SLOW, .target = 30},
    {.name = "memory", .setting = "depth-10", .parameter = 10, ALONE},
    {.name = "memory", .setting = "adaptive", .parameter = ADAPTIVE, ALONE},
};

static const bench_case window_case = {
    .name = "window",
    .summary = "time an item through a prefetch window, from a store with 1 ms of latency",
    .rounds = 3,
    .metrics = {{.name = "time", .unit = "ns"}},
    .variants = variants,
    .variant_count = BENCH_COUNT(variants),
};
BENCH_REGISTER(window_case)
