/* Cursors over sorted runs, without hints. */
#include "harness.h"

#define CONTAINER(array)                                                                           \
    { .data = (array), .count = COUNT_OF(array) }

static uint64_t number(const void *item) {
    assert_non_null(item);
    return *(const uint64_t *)item;
}

TEST(a_cursor_merges_the_keys_values_and_updates_of_its_runs) {
    static const uint64_t old_keys[] = {1, 5}, old_starts[] = {0, 1, 3}, old_values[] = {9, 2, 7};
    static const uint64_t new_keys[] = {5, UINT64_MAX}, new_values[] = {7, 0};
    static const uint64_t new_update_starts[] = {0, 3, 4};
    const quern_run runs[] = {{.keys = CONTAINER(old_keys),
                               .value_starts = CONTAINER(old_starts),
                               .values = CONTAINER(old_values),
                               .updates = {.count = 3}},
                              {.keys = {0}},
                              {.keys = CONTAINER(new_keys),
                               .values = CONTAINER(new_values),
                               .update_starts = CONTAINER(new_update_starts),
                               .updates = {.count = 4}}};
    quern_cursor *cursor;
    assert_ok(quern_cursor_create(runs, 3, NULL, &cursor));
    assert_int_equal(number(quern_cursor_peek_key(cursor)), 5);
    assert_int_equal(number(quern_cursor_key(cursor)), 1);
    assert_int_equal(number(quern_cursor_seek(cursor, &(uint64_t){2})), 5);
    assert_int_equal(number(quern_cursor_value(cursor)), 2);
    assert_int_equal(number(quern_cursor_next_value(cursor)), 7);

    const quern_updates *updates;
    const quern_updates expected[] = {{0, 2, 2, 3}, {2, 0, 0, 3}};
    assert_int_equal(quern_cursor_updates(cursor, &updates), 2);
    assert_memory_equal(updates, expected, sizeof expected);
    assert_null(quern_cursor_next_value(cursor));
    assert_int_equal(number(quern_cursor_next_key(cursor)), UINT64_MAX);
    assert_null(quern_cursor_peek_key(cursor));
    assert_null(quern_cursor_next_key(cursor));
    quern_cursor_destroy(cursor);
}

static int compare_words(const void *left, const void *right, void *context) {
    (void)context;
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

TEST(keys_may_be_strings_inside_rows) {
    static const struct row {
        const char *word;
        int size;
    } rows[] = {{"", 0}, {"barley", 6}, {"oat", 3}, {"rye", 3}};
    quern_run run = {.keys = {.data = rows,
                              .count = COUNT_OF(rows),
                              .stride = sizeof *rows,
                              .hinting = QUERN_HINT_MEMORY}};
    quern_cursor_config config = {.compare_keys = compare_words, .key_size = sizeof(char *)};
    const char *wanted[] = {"rice", "barley", "wheat", "oat", "", "a", "rye", "z"};
    quern_cursor *cursor;
    assert_ok(quern_cursor_create(&run, 1, &config, &cursor));
    quern_cursor_hint_keys(cursor, wanted, COUNT_OF(wanted));
    assert_ptr_equal(quern_cursor_seek(cursor, &wanted[0]), &rows[3]);
    assert_ptr_equal(quern_cursor_seek(cursor, &wanted[1]), &rows[1]);
    assert_null(quern_cursor_seek(cursor, &wanted[2]));
    quern_cursor_destroy(cursor);
}

static int count_comparison(const void *left, const void *right, void *count) {
    ++*(size_t *)count;
    return (number(left) > number(right)) - (number(left) < number(right));
}

TEST(a_seek_compares_little_when_it_is_short_or_hinted) {
    size_t count = 1 << 17, comparisons = 0;
    uint64_t *keys = NEW_ARRAY(uint64_t, count);
    for (size_t i = 0; i < count; i++)
        keys[i] = i;
    quern_run run = {.keys = {.data = keys, .count = count, .hinting = QUERN_HINT_MEMORY}};
    quern_cursor_config config = {.compare_keys = count_comparison, .context = &comparisons};
    quern_cursor *cursor;
    assert_ok(quern_cursor_create(&run, 1, &config, &cursor));
    quern_cursor_seek(cursor, &keys[30000]);
    assert_in_range(comparisons, 16, 32);
    comparisons = 0;
    quern_cursor_seek(cursor, &keys[30005]);
    assert_in_range(comparisons, 1, 6);
    /* Around each point at which a seek changes its method. */
    for (size_t distance = 0; distance < 600; distance++) {
        assert_ptr_equal(quern_cursor_seek(cursor, &keys[count - 600]), &keys[count - 600]);
        assert_ptr_equal(quern_cursor_seek(cursor, &keys[distance]), &keys[distance]);
        assert_ptr_equal(quern_cursor_seek(cursor, &keys[2 * distance]), &keys[2 * distance]);
    }

    quern_cursor_hint_keys(cursor, (const uint64_t[]){9, 60000, 123}, 3);
    comparisons = 0;
    assert_ptr_equal(quern_cursor_seek(cursor, &keys[60000]), &keys[60000]);
    assert_ptr_equal(quern_cursor_seek(cursor, &keys[123]), &keys[123]);
    assert_in_range(comparisons, 1, 4);
    quern_cursor_destroy(cursor);
}

TEST(every_key_of_a_large_run_and_every_gap_is_found_from_afar) {
    size_t count = 70001;
    uint64_t *keys = NEW_ARRAY(uint64_t, count);
    for (size_t i = 0; i < count; i++)
        keys[i] = 2 * i + 1;
    quern_run run = {.keys = {.data = keys, .count = count, .hinting = QUERN_HINT_MEMORY}};
    quern_cursor *cursor;
    assert_ok(quern_cursor_create(&run, 1, NULL, &cursor));
    for (uint64_t i = 0; i <= 2 * count; i++) {
        uint64_t key = i * 7919 % (2 * count + 1);
        if (i % 3 == 0)
            quern_cursor_hint_key(cursor, &key);
        assert_ptr_equal(quern_cursor_seek(cursor, &key), key < 2 * count ? &keys[key / 2] : NULL);
    }
    quern_cursor_destroy(cursor);
}

TEST(damaged_starts_lead_nowhere_outside_the_run) {
    static const uint64_t keys[] = {1, 2, 3}, starts[] = {UINT64_MAX, 1, 99, 0}, values[] = {4, 5};
    quern_run run = {
        .keys = CONTAINER(keys), .value_starts = CONTAINER(starts), .values = CONTAINER(values)};
    quern_cursor *cursor;
    assert_ok(quern_cursor_create(&run, 1, NULL, &cursor));
    assert_null(quern_cursor_value(cursor));
    quern_cursor_next_key(cursor);
    assert_ptr_equal(quern_cursor_value(cursor), &values[1]);
    assert_null(quern_cursor_next_value(cursor));
    quern_cursor_next_key(cursor);
    assert_null(quern_cursor_value(cursor));
    quern_cursor_destroy(cursor);
}

TEST(runs_and_configs_that_cannot_work_are_refused) {
    static const uint64_t two[] = {1, 2};
    const quern_run bad_runs[] = {
        {.keys = {.count = 1}},
        {.keys = {.data = two, .count = 2, .stride = 4}},
        {.keys = {.data = two, .count = SIZE_MAX / 2}},
        {.keys = {.data = two, .count = 2, .hinting = QUERN_HINT_PAGED}},
        {.keys = CONTAINER(two), .value_starts = CONTAINER(two), .values = CONTAINER(two)},
        {.keys = CONTAINER(two), .values = {.data = two, .count = 1}},
        {.keys = CONTAINER(two), .values = CONTAINER(two), .updates = {.count = 3}},
    };
    const quern_cursor_config bad_configs[] = {
        {.key_size = 4},
        {.key_size = QUERN_CURSOR_MAX_KEY_SIZE + 1, .compare_keys = compare_words},
    };
    quern_cursor *cursor = NULL;
    for (size_t i = 0; i < COUNT_OF(bad_runs); i++)
        assert_status(quern_cursor_create(&bad_runs[i], 1, NULL, &cursor), QUERN_EINVAL);
    for (size_t i = 0; i < COUNT_OF(bad_configs); i++)
        assert_status(quern_cursor_create(NULL, 0, &bad_configs[i], &cursor), QUERN_EINVAL);
    quern_run *many = NEW_ARRAY(quern_run, QUERN_CURSOR_MAX_RUNS + 1);
    assert_status(quern_cursor_create(many, QUERN_CURSOR_MAX_RUNS + 1, NULL, &cursor),
                  QUERN_EINVAL);
    assert_status(quern_cursor_create(NULL, 1, NULL, &cursor), QUERN_EINVAL);
    assert_status(quern_cursor_create(NULL, 0, NULL, NULL), QUERN_EINVAL);
    assert_null(cursor);
    assert_ok(quern_cursor_create(many, QUERN_CURSOR_MAX_RUNS, NULL, &cursor));
    assert_null(quern_cursor_key(cursor));
    quern_cursor_destroy(cursor);
    quern_cursor_destroy(NULL);
}
