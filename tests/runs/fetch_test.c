/* What a seek fetches by itself. Each test spends time where a cold store would, so a slow machine
 * only makes the store seem colder. */
#include "harness.h"

enum {
    RUNS = 2,
    KEYS = 40000,
    COLD_NS = 100000
};

enum level {
    VALUE_STARTS,
    VALUES,
    UPDATE_STARTS,
    UPDATES,
    LEVELS
};

/* Key 2k has the values 2k and 2k + 1, and value v has the updates 2v and 2v + 1. */
struct store {
    uint64_t doubles[2 * KEYS + 1], items[4 * KEYS];
    size_t fetches;
    struct fetch {
        enum level level;
        size_t first, end;
    } latest[RUNS * LEVELS];
    struct view {
        struct store *store;
        enum level level;
    } views[LEVELS];
};

static void take_time(void) {
    for (uint64_t end_ns = quern_now() + COLD_NS; quern_now() < end_ns;) {
    }
}

static size_t record(const quern_container *container, size_t first, size_t end,
                     quern_slice *slices) {
    (void)slices;
    const struct view *view = container->context;
    view->store->latest[view->store->fetches++ % ((size_t)RUNS * LEVELS)] =
        (struct fetch){view->level, first, end};
    take_time();
    return 0;
}

static quern_cursor *new_cursor(struct store *store, quern_hinting hinting) {
    for (size_t i = 0; i < COUNT_OF(store->doubles); i++)
        store->doubles[i] = 2 * i;
    for (size_t i = 0; i < COUNT_OF(store->items); i++)
        store->items[i] = i;
    quern_run run = {.keys = {.data = store->doubles, .count = KEYS, .hinting = hinting},
                     .value_starts = {.data = store->doubles, .count = KEYS + 1},
                     .values = {.data = store->items, .count = (size_t)2 * KEYS},
                     .update_starts = {.data = store->doubles, .count = 2 * KEYS + 1},
                     .updates = {.data = store->items, .count = (size_t)4 * KEYS}};
    quern_container *levels[] = {&run.value_starts, &run.values, &run.update_starts, &run.updates};
    for (size_t level = 0; level < LEVELS; level++) {
        store->views[level] = (struct view){store, (enum level)level};
        levels[level]->hinting = hinting;
        levels[level]->locate = record;
        levels[level]->context = &store->views[level];
    }
    quern_cursor *cursor;
    assert_ok(quern_cursor_create((quern_run[RUNS]){run, run}, RUNS,
                                  &(quern_cursor_config){.runtime = runtime()}, &cursor));
    return cursor;
}

static void seek_slowly(quern_cursor *cursor, uint64_t key) {
    take_time();
    assert_non_null(quern_cursor_seek(cursor, &key));
}

TEST(a_slow_seek_fetches_its_key_s_values_and_updates_a_level_at_a_time) {
    struct store *store = NEW(struct store);
    quern_cursor *cursor = new_cursor(store, QUERN_HINT_PAGED);
    for (size_t seeks = 1; seeks <= 100; seeks++) {
        size_t k = seeks * 7919 % KEYS;
        seek_slowly(cursor, 2 * k);
        assert_int_equal(store->fetches, seeks * RUNS * LEVELS);
        const struct fetch starts = {VALUE_STARTS, k, k + 2};
        const struct fetch values = {VALUES, 2 * k, 2 * k + 2};
        const struct fetch owners = {UPDATE_STARTS, 2 * k, 2 * k + 3};
        const struct fetch updates = {UPDATES, 4 * k, 4 * k + 4};
        const struct fetch order[] = {starts, starts, values,  owners,
                                      values, owners, updates, updates};
        for (size_t i = 0; i < COUNT_OF(order); i++) {
            assert_int_equal(store->latest[i].level, order[i].level);
            assert_int_equal(store->latest[i].first, order[i].first);
            assert_int_equal(store->latest[i].end, order[i].end);
        }
        assert_int_equal(*(const uint64_t *)quern_cursor_value(cursor), 2 * k);
    }
    quern_cursor_destroy(cursor);
}

TEST(a_seek_fetches_nothing_for_an_absent_key_or_a_run_that_is_not_paged) {
    for (int hinting = QUERN_HINT_NOTHING; hinting <= QUERN_HINT_PAGED; hinting++) {
        struct store *store = NEW(struct store);
        quern_cursor *cursor = new_cursor(store, (quern_hinting)hinting);
        for (uint64_t k = 0; k < 20; k++) {
            seek_slowly(cursor, 2 * k + (hinting == QUERN_HINT_PAGED));
            assert_non_null(quern_cursor_value(cursor));
        }
        assert_int_equal(store->fetches, 0);
        quern_cursor_destroy(cursor);
    }
}

TEST(a_caller_that_reads_no_values_seldom_waits_for_their_pages) {
    struct store *store = NEW(struct store);
    quern_cursor *cursor = new_cursor(store, QUERN_HINT_PAGED);
    for (uint64_t k = 0; k < 300; k++)
        seek_slowly(cursor, 2 * k);
    assert_in_range(store->fetches, 1, 5 * RUNS * LEVELS);
    quern_cursor_destroy(cursor);
}
