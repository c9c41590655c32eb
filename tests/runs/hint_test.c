/* What hints fetch, where, and when. */
#include "files.h"

#define KEYS ((size_t)20000)

/* Key 3k has the values 2k and 2k + 1, and value v has one update, in two columns. */
struct table {
    uint64_t keys[KEYS], value_starts[KEYS + 1], values[2 * KEYS], update_starts[2 * KEYS + 1];
    uint64_t times[2 * KEYS];
    int32_t changes[2 * KEYS];
};

/* Memory that reads as zeros until it has been paged in. It needs a pool of one thread. */
struct store {
    struct table visible, backing;
    size_t fetched_bytes;
    bool fetched_off_pool;
};

static void fill(struct table *table) {
    for (size_t key = 0; key < KEYS; key++) {
        table->keys[key] = 3 * key;
        table->value_starts[key + 1] = 2 * key + 2;
    }
    for (size_t value = 0; value < 2 * KEYS; value++) {
        table->values[value] = value;
        table->update_starts[value + 1] = value + 1;
        table->times[value] = value + 7;
        table->changes[value] = -1;
    }
}

static struct store *new_store(void) {
    struct store *store = NEW(struct store);
    fill(&store->backing);
    return store;
}

static void page_in_store(const void *data, size_t size, void *context) {
    struct store *store = context;
    ptrdiff_t offset = (const char *)data - (const char *)&store->visible;
    memcpy((char *)&store->visible + offset, (char *)&store->backing + offset, size);
    store->fetched_bytes += size;
    store->fetched_off_pool |= this_role() != QUERN_THREAD_BLOCKING;
}

static size_t locate_columns(const quern_container *updates, size_t first, size_t end,
                             quern_slice *slices) {
    struct table *table = QUERN_CONTAINER_OF(updates->data, struct table, times);
    slices[0] = (quern_slice){&table->times[first], (end - first) * sizeof *table->times};
    slices[1] = (quern_slice){&table->changes[first], (end - first) * sizeof *table->changes};
    return 2;
}

/* Each container is `model`, with its own items. */
static quern_run run_of(const struct table *table, quern_container model) {
    quern_run run = {model, model, model, model, model};
    run.keys.data = table->keys;
    run.keys.count = KEYS;
    run.value_starts.data = table->value_starts;
    run.value_starts.count = KEYS + 1;
    run.values.data = table->values;
    run.values.count = 2 * KEYS;
    run.update_starts.data = table->update_starts;
    run.update_starts.count = 2 * KEYS + 1;
    run.updates.data = table->times;
    run.updates.count = 2 * KEYS;
    run.updates.locate = locate_columns;
    return run;
}

static quern_run run_in_store(struct store *store) {
    return run_of(
        &store->visible,
        (quern_container){.hinting = QUERN_HINT_PAGED, .page_in = page_in_store, .context = store});
}

static void *allocate_counted(void *context, size_t size) {
    (void)context;
    size_t number = ++usage.allocations;
    if (usage.failing_from != 0 && number >= usage.failing_from)
        return NULL;
    usage.live_blocks++;
    return malloc(size);
}

static void release_counted(void *context, void *memory) {
    (void)context;
    usage.live_blocks--;
    free(memory);
}

static quern_cursor *new_cursor(const quern_run *runs, size_t count) {
    quern_cursor_config config = {.runtime = runtime(),
                                  .allocator = {allocate_counted, release_counted, NULL}};
    quern_cursor *cursor;
    assert_ok(quern_cursor_create(runs, count, &config, &cursor));
    return cursor;
}

static void wait_for_page_ins(void) {
    assert_completes(post_probe(quern_blocking_pool(runtime())), QUERN_OK);
}

static void check_key(quern_cursor *cursor, const struct table *const *tables, size_t count,
                      uint64_t key) {
    const uint64_t *found = quern_cursor_seek(cursor, &key);
    assert_true(found && *found == key);
    for (uint64_t expected = key / 3 * 2; expected < key / 3 * 2 + 2; expected++) {
        const uint64_t *value = quern_cursor_value(cursor);
        assert_true(value && *value == expected);
        const quern_updates *updates;
        assert_int_equal(quern_cursor_updates(cursor, &updates), count);
        for (size_t run = 0; run < count; run++) {
            assert_int_equal(updates[run].end, expected + 1);
            assert_int_equal(tables[run]->times[updates[run].first], expected + 7);
            assert_true(tables[run]->changes[updates[run].first] == -1);
        }
        quern_cursor_next_value(cursor);
    }
    assert_null(quern_cursor_value(cursor));
}

TEST(hinted_keys_are_paged_in_down_to_their_updates_in_every_run_before_any_seek) {
    use_one_blocking_thread();
    struct store *stores[] = {new_store(), new_store()};
    const struct table *tables[] = {&stores[0]->visible, &stores[1]->visible};
    quern_cursor *cursor =
        new_cursor((quern_run[]){run_in_store(stores[0]), run_in_store(stores[1])}, 2);
    const uint64_t wanted[] = {3 * (KEYS - 1), 300, 0, 3 * (KEYS / 2)};
    quern_cursor_hint_keys(cursor, wanted, 3);
    quern_cursor_hint_key(cursor, &wanted[3]);
    wait_for_page_ins();
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        check_key(cursor, tables, 2, wanted[i]);
    for (size_t run = 0; run < 2; run++) {
        assert_false(stores[run]->fetched_off_pool);
        assert_in_range(stores[run]->fetched_bytes, 1, 4 * 33 * KIB);
    }
    quern_cursor_destroy(cursor);
}

TEST(a_key_that_is_absent_fetches_no_values) {
    use_one_blocking_thread();
    struct store *store = new_store();
    quern_run run = run_in_store(store);
    quern_cursor *cursor = new_cursor(&run, 1);
    quern_cursor_hint_key(cursor, &(uint64_t){299});
    wait_for_page_ins();
    assert_int_equal(store->visible.keys[100], 300);
    assert_int_equal(store->visible.value_starts[100], 0);
    quern_cursor_destroy(cursor);
}

TEST(a_range_is_paged_in_column_by_column_and_no_further_than_its_container) {
    use_one_blocking_thread();
    struct store *store = new_store();
    quern_run run = run_in_store(store);
    quern_cursor *cursor = new_cursor(NULL, 0);
    quern_cursor_hint_range(cursor, &run.updates, 2 * KEYS - 10, SIZE_MAX);
    quern_cursor_hint_range(cursor, &run.updates, 9, 3);
    quern_cursor_hint_range(cursor, &run.updates, SIZE_MAX - 1, SIZE_MAX);
    quern_cursor_hint_range(cursor, &run.keys, 5, 6);
    quern_cursor_hint_range(cursor, NULL, 0, 1);
    wait_for_page_ins();
    assert_int_equal(store->fetched_bytes, 10 * (8 + 4) + 8);
    assert_int_equal(store->visible.times[2 * KEYS - 10], 2 * KEYS - 3);
    assert_true(store->visible.changes[2 * KEYS - 1] == -1);
    assert_int_equal(store->visible.keys[5], 15);
    assert_false(store->fetched_off_pool);
    quern_cursor_destroy(cursor);
}

static size_t record_span(const quern_container *container, size_t first, size_t end,
                          quern_slice *slices) {
    size_t *span = container->context;
    span[0] = first;
    span[1] = end;
    return locate_columns(container, first, end, slices);
}

TEST(in_memory_a_hint_reaches_the_updates_before_it_returns) {
    size_t span[2] = {0};
    quern_run run = run_of(&new_store()->backing,
                           (quern_container){.hinting = QUERN_HINT_MEMORY, .context = span});
    run.updates.locate = record_span;
    quern_cursor *cursor;
    assert_ok(quern_cursor_create(&run, 1, NULL, &cursor));
    quern_cursor_hint_key(cursor, &(uint64_t){3000});
    assert_true(span[0] == 2000 && span[1] == 2002);
    quern_cursor_hint_range(cursor, &run.updates, 4, 9);
    assert_true(span[0] == 4 && span[1] == 9);
    quern_cursor_destroy(cursor);
}

static quern_mapping *map_table(void) {
    quern_handle *file = open_file(pool(), temporary_path("table"), OPEN_BOTH_WAYS);
    struct probe *write = new_probe(), *map = new_probe();
    quern_mapping *mapping = NEW(quern_mapping);
    assert_ok(quern_file_write(&write->op, file, &new_store()->backing, sizeof(struct table), 0,
                               probe_done));
    assert_transfers(write, sizeof(struct table));
    assert_ok(quern_file_map(&map->op, file, 0, SIZE_MAX, false, mapping, probe_done));
    assert_completes(map, QUERN_OK);
    assert_completes(start_close(file), QUERN_OK);
    return mapping;
}

static uint64_t *hint_many(quern_cursor *cursor, const quern_run *run, size_t count) {
    uint64_t *wanted = NEW_ARRAY(uint64_t, count);
    for (size_t i = 0; i < count; i++)
        wanted[i] = 3 * (i * 7919 % KEYS);
    quern_cursor_hint_keys(cursor, wanted, count);
    for (size_t i = 0; i < 20; i++)
        quern_cursor_hint_range(cursor, &run->updates, i * 1000, KEYS);
    return wanted;
}

TEST(a_mapped_file_may_be_unmapped_as_soon_as_its_cursor_is_destroyed) {
    quern_mapping *mapping = map_table();
    const struct table *table = mapping->data;
    quern_run run = run_of(table, (quern_container){.hinting = QUERN_HINT_PAGED});
    quern_cursor *cursor = new_cursor(&run, 1);
    uint64_t *wanted = hint_many(cursor, &run, 300);
    for (size_t i = 0; i < 300; i++)
        check_key(cursor, &table, 1, wanted[i]);
    quern_cursor_destroy(cursor);
    cursor = new_cursor(&run, 1);
    hint_many(cursor, &run, 1000);
    quern_cursor_destroy(cursor);
    quern_unmap(mapping);
}

/* Any touch of it crashes. */
static quern_run unmapped_run(quern_hinting hinting) {
    quern_mapping *mapping = map_table();
    quern_run run = run_of(mapping->data, (quern_container){.hinting = hinting});
    quern_unmap(mapping);
    return run;
}

TEST(with_the_pool_stuck_hints_and_destroy_neither_wait_nor_touch_paged_data) {
    use_one_blocking_thread();
    quern_run run = unmapped_run(QUERN_HINT_PAGED);
    struct hold *hold = hold_blocking_job(runtime());
    quern_cursor *cursor = new_cursor(&run, 1);
    for (int i = 0; i < 3; i++)
        hint_many(cursor, &run, 2000);
    quern_cursor_destroy(cursor);
    release_hold(hold);
    wait_for_page_ins();
}

TEST(hints_spend_nothing_on_containers_that_do_not_opt_in) {
    quern_run run = unmapped_run(QUERN_HINT_NOTHING);
    quern_cursor *cursor = new_cursor(&run, 1);
    size_t allocations = usage.allocations;
    hint_many(cursor, &run, 100);
    assert_int_equal(usage.allocations, allocations);
    quern_cursor_destroy(cursor);
}

TEST(a_hint_without_memory_is_dropped) {
    const struct table *table = &new_store()->backing;
    quern_run run = run_of(table, (quern_container){.hinting = QUERN_HINT_PAGED});
    for (size_t spare = 0; spare < 3; spare++) {
        quern_cursor *cursor = new_cursor(&run, 1);
        fail_allocations_after(spare);
        check_key(cursor, &table, 1, hint_many(cursor, &run, 10)[1]);
        quern_cursor *other;
        quern_cursor_config config = {.allocator = {allocate_counted, release_counted, NULL}};
        assert_status(quern_cursor_create(NULL, 0, &config, &other), QUERN_ENOMEM);
        usage.failing_from = 0;
        quern_cursor_destroy(cursor);
    }
}

TEST(page_ins_resume_after_seeks_have_done_without_them) {
    use_one_blocking_thread();
    struct store *store = new_store();
    store->visible = store->backing;
    quern_run run = run_in_store(store);
    quern_cursor *cursor = new_cursor(&run, 1);
    uint64_t wanted[256];
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        wanted[i] = 3 * i;
    struct hold *hold = hold_blocking_job(runtime());
    quern_cursor_hint_keys(cursor, wanted, COUNT_OF(wanted));
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        quern_cursor_seek(cursor, &wanted[i]);
    release_hold(hold);
    wait_for_page_ins();
    store->fetched_bytes = 0;
    for (uint64_t end_ns = quern_now() + PATIENCE_NS; store->fetched_bytes == 0;) {
        assert_true(quern_now() < end_ns);
        quern_cursor_hint_keys(cursor, wanted, COUNT_OF(wanted));
        wait_for_page_ins();
    }
    quern_cursor_destroy(cursor);
}

struct slow_store {
    quern_cursor *cursor;
    struct counter entered, gate, destroyed;
};

static void page_in_slowly(const void *data, size_t size, void *context) {
    (void)data;
    (void)size;
    struct slow_store *store = context;
    counter_add(&store->entered);
    gate_wait(&store->gate);
}

static void destroy_cursor(void *argument) {
    struct slow_store *store = argument;
    quern_cursor_destroy(store->cursor);
    counter_add(&store->destroyed);
}

TEST(a_seek_overtakes_a_page_in_that_is_under_way_and_destroy_waits_for_it) {
    struct slow_store *store = NEW(struct slow_store);
    const struct table *table = &new_store()->backing;
    quern_run run = run_of(table, (quern_container){.hinting = QUERN_HINT_PAGED,
                                                    .page_in = page_in_slowly,
                                                    .context = store});
    store->cursor = new_cursor(&run, 1);
    quern_cursor_hint_key(store->cursor, &(uint64_t){30000});
    assert_reaches(&store->entered, 1);
    check_key(store->cursor, &table, 1, 30000);
    start_thread(destroy_cursor, store);
    settle();
    assert_int_equal(counter_value(&store->destroyed), 0);
    counter_add(&store->gate);
    assert_reaches(&store->destroyed, 1);
}
