/* The built-in sources, through the backend. Every object holds the pattern. */
#include "files.h"
#include "os.h"

enum {
    ITEMS = 60,
    FILE_SIZE = 50000
};

struct reading {
    quern_window *window;
    quern_item items[ITEMS];
    int statuses[ITEMS];
    uint64_t sizes[ITEMS];
    size_t ended, stop_after;
    bool wrong;
    quern_window_stats stats;
    struct counter closed;
};

static void on_closed(quern_window *window, void *context) {
    struct reading *reading = context;
    quern_window_get_stats(window, &reading->stats);
    counter_add(&reading->closed);
}

static void on_ready(quern_window *window, void *context) {
    struct reading *reading = context;
    for (quern_result result; reading->ended < reading->stop_after;) {
        if (quern_window_next(window, &result) < 0)
            return;
        size_t i = reading->ended;
        reading->wrong |= result.tag != &reading->items[i] ||
                          result.offset != reading->items[i].offset + reading->sizes[i] ||
                          !is_pattern(result.data, result.size, result.offset);
        reading->statuses[i] = result.status;
        reading->sizes[i] += result.size;
        reading->ended += result.last;
    }
    quern_window_close(window, on_closed);
}

static void begin(void *context) {
    struct reading *reading = context;
    for (size_t i = 0; i < ITEMS; i++) {
        reading->items[i].tag = &reading->items[i];
        reading->wrong |= quern_window_ask(reading->window, &reading->items[i]) != 0;
    }
    on_ready(reading->window, reading);
}

static void read_items(struct reading *reading, uint32_t depth, size_t stop_after) {
    quern_window_config config = {
        .on_ready = on_ready, .context = reading, .depth = depth, .byte_limit = 32 * KIB};
    quern_executor *strand = new_strand(pool());
    reading->stop_after = stop_after;
    assert_ok(quern_window_create(strand, &config, &reading->window));
    assert_ptr_equal(quern_window_executor(reading->window), strand);
    run_on(strand, begin, reading);
    assert_reaches(&reading->closed, 1);
    assert_false(reading->wrong);
    assert_int_equal(reading->stats.prefetched_bytes,
                     reading->stats.used_bytes + reading->stats.wasted_bytes);
}

static struct reading *random_ranges(quern_byte_source source, const char *key, uint64_t *random) {
    struct reading *reading = NEW(struct reading);
    for (size_t i = 0; i < ITEMS; i++) {
        quern_item *item = &reading->items[i];
        *item = (quern_item){.source = source,
                             .key = key,
                             .offset = random_below(random, FILE_SIZE + 500),
                             .size = i % 6 == 5 ? QUERN_REST : random_below(random, 3000)};
        if (i % 6 == 1 || i % 6 == 2)
            item->offset = item[-1].offset + item[-1].size;
    }
    return reading;
}

static void check_source(quern_byte_source source, const char *key) {
    uint64_t random = random_seed(5);
    for (uint32_t depth = 1; depth <= 64; depth *= 8) {
        struct reading *reading = random_ranges(source, key, &random);
        read_items(reading, depth, ITEMS);
        assert_true(reading->stats.merged > 0);
        for (size_t i = 0; i < ITEMS; i++) {
            const quern_item *item = &reading->items[i];
            uint64_t left = item->offset < FILE_SIZE ? FILE_SIZE - item->offset : 0;
            assert_ok(reading->statuses[i]);
            assert_int_equal(reading->sizes[i], left < item->size ? left : item->size);
        }
        read_items(random_ranges(source, key, &random), depth, random_below(&random, ITEMS));
    }
}

TEST(memory_gives_any_range) {
    check_source(quern_source_memory(pattern_at(0), FILE_SIZE), NULL);
}

static void unmap(void *mapping) {
    quern_unmap(mapping);
}

TEST(a_mapped_file_gives_any_range) {
    quern_mapping *mapping = NEW(quern_mapping);
    struct probe *probe = new_probe();
    assert_ok(quern_file_map(&probe->op, pattern_file(pool(), FILE_SIZE), 0, SIZE_MAX, false,
                             mapping, probe_done));
    assert_completes(probe, QUERN_OK);
    defer(unmap, mapping);
    check_source(quern_source_mapping(mapping), NULL);
}

TEST(the_part_of_a_mapping_that_was_cut_off_fails_its_own_items) {
    const size_t kept = 128 * KIB, item_size = 4000;
    quern_handle *file = pattern_file(pool(), 2 * kept);
    quern_mapping *mapping = NEW(quern_mapping);
    struct probe *probe = new_probe();
    assert_ok(quern_file_map(&probe->op, file, 0, SIZE_MAX, false, mapping, probe_done));
    assert_completes(probe, QUERN_OK);
    defer(unmap, mapping);
    assert_ok(quern_mapping_page_in(mapping, 1, SIZE_MAX));
    assert_ok(quern_mapping_page_in(mapping, SIZE_MAX, 1));
    assert_status(quern_mapping_page_in(NULL, 0, 1), QUERN_EINVAL);
    if (os_local_prefix())
        skip(); /* This is Windows, which does not let a mapped file be cut. */

    assert_completes(start_truncate(new_probe(), file, kept), QUERN_OK);
    assert_ok(quern_mapping_page_in(mapping, 0, kept));
    assert_status(quern_mapping_page_in(mapping, 1, kept), QUERN_EIO);
    struct reading *reading = NEW(struct reading);
    for (size_t i = 0; i < ITEMS; i++)
        reading->items[i] = (quern_item){
            .source = quern_source_mapping(mapping), .offset = i * item_size, .size = item_size};
    read_items(reading, 0, ITEMS);
    for (size_t i = 0; i < ITEMS; i++) {
        bool is_kept = (i + 1) * item_size <= kept;
        assert_status(reading->statuses[i], is_kept ? QUERN_OK : QUERN_EIO);
        assert_int_equal(reading->sizes[i], is_kept ? item_size : 0);
    }
}

TEST(an_open_file_gives_any_range_whether_or_not_its_size_is_known) {
    quern_handle *file = pattern_file(pool(), FILE_SIZE);
    check_source(quern_source_file(file, FILE_SIZE), NULL);
    check_source(quern_source_file(file, QUERN_REST), NULL);
}

TEST(files_give_any_range) {
    check_source(quern_source_files(), make_file(temporary_path("message"), FILE_SIZE));
}

TEST(a_file_that_cannot_be_read_fails_its_own_item) {
    char long_name[121] = {0};
    memset(long_name, 'n', sizeof long_name - 1);
    const char *folder = new_folder();
    const char *paths[] = {make_file(path_in(folder, "caf\xC3\xA9 au lait"), 100),
                           path_in(folder, "missing"), make_file(path_in(folder, "empty"), 0),
                           folder, make_file(path_in(folder, long_name), FILE_SIZE)};
    const int statuses[] = {0, QUERN_ENOENT, 0, QUERN_EISDIR, 0};
    const uint64_t sizes[] = {100, 0, 0, 0, FILE_SIZE};
    struct reading *reading = NEW(struct reading);
    for (size_t i = 0; i < ITEMS; i++)
        reading->items[i] = (quern_item){
            .source = quern_source_files(), .key = paths[i % COUNT_OF(paths)], .size = QUERN_REST};
    read_items(reading, 0, ITEMS);
    for (size_t i = 0; i < ITEMS; i++) {
        assert_status(reading->statuses[i], statuses[i % COUNT_OF(paths)]);
        assert_int_equal(reading->sizes[i], sizes[i % COUNT_OF(paths)]);
    }
}

static void close_reading(void *context) {
    quern_window_close(((struct reading *)context)->window, on_closed);
}

TEST(closing_does_not_wait_for_opens_that_have_not_begun) {
    use_one_blocking_thread();
    uint64_t random = random_seed(6);
    struct reading *reading = random_ranges(quern_source_files(), temporary_path("never"), &random);
    reading->stop_after = ITEMS;
    struct hold *hold = hold_blocking_job(runtime());
    assert_ok(quern_window_create(pool(),
                                  &(quern_window_config){.on_ready = on_ready, .context = reading},
                                  &reading->window));
    run_on(quern_window_executor(reading->window), begin, reading);
    run_on(quern_window_executor(reading->window), close_reading, reading);
    assert_reaches(&reading->closed, 1);
    assert_int_equal(reading->ended, 0);
    release_hold(hold);
}

static void begin_in_completion(quern_op *op) {
    begin(op->context);
}

TEST(a_window_is_served_while_every_worker_computes) {
    start_runtime((quern_config){.workers = 1});
    uint64_t random = random_seed(6);
    quern_byte_source file = quern_source_file(pattern_file(pool(), FILE_SIZE), FILE_SIZE);
    struct reading *reading = random_ranges(file, NULL, &random);
    reading->stop_after = ITEMS;
    quern_window_config config = {.on_ready = on_ready, .context = reading};
    assert_ok(quern_window_create(pool(), &config, &reading->window));
    hold_thread(pool(), COMPUTING);
    quern_op *op = NEW(quern_op);
    op->context = reading;
    assert_ok(quern_sleep(op, quern_window_executor(reading->window), 0, begin_in_completion));
    assert_reaches(&reading->closed, 1);
    assert_false(reading->wrong);
}
