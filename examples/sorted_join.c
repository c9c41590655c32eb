/* Joins a small batch of keys against large sorted runs, and reduces each key's values: in memory
 * and from a mapped file, with hints and without.
 *
 * The runs are generated. An update is a time and a change to its value's count, in two columns,
 * and later runs retract some of what earlier ones added. */
#include "common/flags.h"
#include "common/program.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_RUNS = 16,
    HINTED_AT_ONCE = 256,
    WRITTEN_AT_ONCE = 16 << 20, /* A write that has begun cannot be interrupted. */
    /* A run's columns follow each other, in words: keys, starts, then two values for each key, and
     * a time and a change for each value. */
    WORDS_FOR_EACH_KEY = 8
};

static uint64_t run_count = 4;
static uint64_t keys_in_run = 1000000;
static uint64_t batch_size = 2000;
static quern_runtime *runtime;

struct answer {
    uint64_t joined, join_sum; /* The rows of the join, and the sum of their values. */
    uint64_t groups, top_sum;  /* The keys that have a value, and the sum of each one's largest. */
};

static uint64_t scramble(uint64_t number) {
    number = (number + 1) * UINT64_C(0x9E3779B97F4A7C15);
    return ((number ^ number >> 32) * UINT64_C(0x9E3779B97F4A7C15)) >> 32;
}

static size_t run_words(void) {
    return (size_t)(WORDS_FOR_EACH_KEY * keys_in_run + 1);
}

static void generate_run(uint64_t *keys, uint64_t run) {
    uint64_t *starts = keys + keys_in_run, *values = starts + keys_in_run + 1;
    uint64_t *times = values + 2 * keys_in_run;
    int64_t *changes = (int64_t *)(times + 2 * keys_in_run);
    for (uint64_t i = 0; i < keys_in_run && !program_is_interrupted(); i++) {
        keys[i] = 2 * i + scramble(i * MOST_RUNS + run) % 2;
        starts[i] = 2 * i;
        for (uint64_t j = 2 * i; j < 2 * i + 2; j++) {
            values[j] = keys[i] % 100 + j % 2 * (1 + run / 2);
            times[j] = run;
            changes[j] = run % 2 ? -1 : 1;
        }
    }
    starts[keys_in_run] = 2 * keys_in_run;
}

static const int64_t *changes_of(const quern_container *updates) {
    return (const int64_t *)updates->data + updates->count;
}

static size_t locate_updates(const quern_container *updates, size_t first, size_t end,
                             quern_slice *slices) {
    size_t size = (end - first) * sizeof(uint64_t);
    slices[0] = (quern_slice){(uint64_t *)updates->data + first, size};
    slices[1] = (quern_slice){(int64_t *)changes_of(updates) + first, size};
    return 2;
}

static quern_run describe_run(const uint64_t *words, quern_hinting hinting) {
    size_t count = (size_t)keys_in_run;
    return (quern_run){
        .keys = {.data = words, .count = count, .hinting = hinting},
        .value_starts = {.data = words + count, .count = count + 1, .hinting = hinting},
        .values = {.data = words + 2 * count + 1, .count = 2 * count, .hinting = hinting},
        .updates = {.data = words + 4 * count + 1,
                    .count = 2 * count,
                    .hinting = hinting,
                    .locate = locate_updates}};
}

/* How many times the current value is present, as of `time`. */
static int64_t count_at(quern_cursor *cursor, const quern_run *runs, uint64_t time) {
    const quern_updates *spans;
    int64_t count = 0;
    for (size_t i = quern_cursor_updates(cursor, &spans); i-- > 0;) {
        const quern_container *updates = &runs[spans[i].run].updates;
        for (size_t update = spans[i].first; update < spans[i].end; update++)
            if (((const uint64_t *)updates->data)[update] <= time)
                count += changes_of(updates)[update];
    }
    return count;
}

static void join_and_reduce(quern_cursor *cursor, const quern_run *runs, const uint64_t *batch,
                            struct answer *answer) {
    size_t count = (size_t)batch_size;
    for (size_t i = 0, hinted = 0; i < count && !program_is_interrupted(); i++) {
        /* Staying a whole helping ahead keeps the device busy while this loop works. */
        while (hinted < count && hinted <= i + HINTED_AT_ONCE) {
            size_t more = count - hinted < HINTED_AT_ONCE ? count - hinted : HINTED_AT_ONCE;
            quern_cursor_hint_keys(cursor, batch + hinted, more);
            hinted += more;
        }
        const uint64_t *key = quern_cursor_seek(cursor, &batch[i]);
        if (!key || *key != batch[i])
            continue;
        const uint64_t *top = NULL;
        for (const uint64_t *value = quern_cursor_value(cursor); value;
             value = quern_cursor_next_value(cursor)) {
            int64_t present = count_at(cursor, runs, run_count - 1);
            if (present <= 0)
                continue;
            answer->joined += (uint64_t)present;
            answer->join_sum += (uint64_t)present * *value;
            top = value;
        }
        answer->groups += top != NULL;
        answer->top_sum += top ? *top : 0;
    }
}

static bool may_go_on(void) {
    if (!program_is_interrupted())
        return true;
    program_fail("interrupted");
    return false;
}

static bool report(const char *name, const uint64_t *words, quern_hinting hinting,
                   const uint64_t *batch) {
    quern_run runs[MOST_RUNS];
    for (size_t run = 0; run < run_count; run++)
        runs[run] = describe_run(words + run * run_words(), hinting);
    quern_cursor *cursor;
    int status = quern_cursor_create(runs, (size_t)run_count,
                                     &(quern_cursor_config){.runtime = runtime}, &cursor);
    if (status < 0) {
        program_fail("cannot create a cursor: %s", quern_strerror(status));
        return false;
    }
    struct answer answer = {0};
    uint64_t start_ns = quern_now();
    join_and_reduce(cursor, runs, batch, &answer);
    double elapsed_ms = (double)(quern_now() - start_ns) / QUERN_MILLISECOND;
    quern_cursor_destroy(cursor);
    if (!may_go_on())
        return false;
    printf("%s, %-8s join: %" PRIu64 " rows, sum %" PRIu64 "; reduce: %" PRIu64
           " keys, sum %" PRIu64 "; %.2f ms\n",
           name, hinting == QUERN_HINT_NOTHING ? "no hints" : "hints", answer.joined,
           answer.join_sum, answer.groups, answer.top_sum, elapsed_ms);
    return true;
}

/* The main thread takes the file's operations one at a time. */
static const char *path;
static quern_op op;
static quern_wait_group *pending;

static void on_done(quern_op *done) {
    (void)done;
    quern_wait_group_done(pending);
}

static bool await(int started, const char *what) {
    if (started == 0)
        quern_wait_group_wait(pending, QUERN_FOREVER);
    int status = started < 0 ? started : op.status;
    if (started == 0)
        quern_wait_group_add(pending, 1);
    if (status < 0)
        program_fail("cannot %s %s: %s", what, path, quern_strerror(status));
    return status == 0;
}

static bool report_mapped(quern_handle *file, quern_hinting hinting, const uint64_t *batch) {
    quern_mapping mapping;
    if (!await(quern_file_advise(&op, file, 0, 0, QUERN_ADVICE_NOT_NEEDED, on_done), "evict") ||
        !await(quern_file_map(&op, file, 0, SIZE_MAX, false, &mapping, on_done), "map"))
        return false;
    quern_mapping_advise(&mapping, 0, mapping.size, QUERN_ADVICE_RANDOM);
    bool succeeded = report("mapped", mapping.data, hinting, batch);
    quern_unmap(&mapping);
    return succeeded;
}

static bool write_runs(quern_handle *file, const char *bytes, size_t size) {
    for (size_t done = 0; done < size; done += WRITTEN_AT_ONCE) {
        size_t part = size - done < WRITTEN_AT_ONCE ? size - done : WRITTEN_AT_ONCE;
        if (!await(quern_file_write(&op, file, bytes + done, part, done, on_done), "write") ||
            !may_go_on())
            return false;
    }
    return await(quern_file_sync(&op, file, QUERN_SYNC_DATA, on_done), "sync");
}

static void report_from_file(const uint64_t *words, size_t size, const uint64_t *batch) {
    unsigned flags = QUERN_OPEN_READ | QUERN_OPEN_WRITE | QUERN_OPEN_EXCLUSIVE;
    if (!await(quern_file_open(&op, quern_pool(runtime), path, flags, on_done), "create"))
        return;
    quern_handle *file = op.opened;
    if (write_runs(file, (const char *)words, size) &&
        report_mapped(file, QUERN_HINT_NOTHING, batch))
        report_mapped(file, QUERN_HINT_PAGED, batch);
    await(quern_close(&op, file, on_done), "close");
    await(quern_unlink(&op, quern_pool(runtime), path, on_done), "remove");
}

static void generate(uint64_t *words, uint64_t *batch) {
    for (size_t run = 0; run < run_count; run++)
        generate_run(words + run * run_words(), run);
    uint64_t gap = 2 * keys_in_run / batch_size + 1;
    for (size_t i = 0; i < batch_size && !program_is_interrupted(); i++)
        batch[i] = i * gap + scramble(i) % gap;
}

int main(int argc, char **argv) {
    const struct flag flags[] = {
        {"FILE", NULL, "a new file to hold the runs; it is removed afterwards", .text = &path},
        {"--runs", "N", "how many runs (4)", .whole = &run_count, .least = 1, .most = MOST_RUNS},
        {"--keys", "N", "keys in each run, at 64 bytes each (1000000)", .whole = &keys_in_run,
         .least = 1, .most = 1e8},
        {"--batch", "N", "keys in the batch (2000)", .whole = &batch_size, .least = 1, .most = 1e8},
        {0}};
    flags_parse("sorted_join", "Joins and reduces a batch against sorted runs, in four ways.",
                flags, argc, argv);

    runtime = program_start("sorted_join", NULL);
    uint64_t *words = calloc(run_words(), (size_t)run_count * sizeof *words);
    uint64_t *batch = calloc((size_t)batch_size, sizeof *batch);
    if (!words || !batch || quern_wait_group_create(runtime, &pending) < 0) {
        program_fail("out of memory");
    } else {
        quern_wait_group_add(pending, 1);
        generate(words, batch);
        if (may_go_on() && report("memory", words, QUERN_HINT_NOTHING, batch) &&
            report("memory", words, QUERN_HINT_MEMORY, batch))
            report_from_file(words, run_words() * (size_t)run_count * sizeof *words, batch);
    }
    quern_wait_group_destroy(pending);
    free(words);
    free(batch);
    quern_runtime_stop(runtime);
    int status = program_finish();
    return program_close_output("sorted_join") ? status : EXIT_FAILURE;
}
