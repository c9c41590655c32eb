/* Random moves and hints over random runs, against a sorted list of every row. */
#include "harness.h"

#define MOST_RUNS 5
#define MOST_PLANNED 1200

struct row {
    uint64_t key, value;
    quern_updates updates;
    bool has_value;
};

struct world {
    uint64_t random;
    /* Stored keys and values are the model's with these bits flipped; all of them for a world whose
     * comparator sorts downwards. */
    uint64_t flip;
    size_t key_range;
    quern_run runs[MOST_RUNS];
    struct row *rows;
    size_t row_count;
    quern_cursor *cursor;
    size_t at; /* The first row of the current key. */
};

static size_t draw(struct world *world, size_t bound) {
    return random_below(&world->random, bound);
}

/* Ascending, from 0 to UINT64_MAX. */
static uint64_t key_number(const struct world *world, size_t index) {
    return index < world->key_range / 2 ? index : UINT64_MAX - (world->key_range - 1 - index);
}

static int compare_numbers(uint64_t left, uint64_t right) {
    return (left > right) - (left < right);
}

static int compare_downwards(const void *left, const void *right, void *context) {
    (void)context;
    return compare_numbers(*(const uint64_t *)right, *(const uint64_t *)left);
}

static int compare_rows(const void *left_row, const void *right_row) {
    const struct row *left = left_row, *right = right_row;
    if (left->key != right->key)
        return compare_numbers(left->key, right->key);
    if (left->has_value != right->has_value)
        return left->has_value ? -1 : 1;
    if (left->value != right->value)
        return compare_numbers(left->value, right->value);
    return compare_numbers(left->updates.run, right->updates.run);
}

static quern_container container_of(struct world *world, const uint64_t *data, size_t count,
                                    quern_hinting hinting) {
    if (hinting != QUERN_HINT_NOTHING && draw(world, 8) == 0)
        hinting = (quern_hinting)draw(world, (size_t)hinting + 1);
    return (quern_container){.data = data, .count = count, .hinting = hinting};
}

static void make_run(struct world *world, size_t index, quern_hinting hinting) {
    size_t range = world->key_range, key_count = 0, value_count = 0, width = 1 + draw(world, 2);
    uint64_t *keys = NEW_ARRAY(uint64_t, width * range), *values = NEW_ARRAY(uint64_t, 3 * range);
    uint64_t *value_starts = NEW_ARRAY(uint64_t, range + 1);
    uint64_t *update_starts = NEW_ARRAY(uint64_t, 3 * range + 1);
    size_t quarters = draw(world, 5);
    bool one_value = draw(world, 3) == 0, one_update = draw(world, 3) == 0;
    for (size_t i = 0; i < range; i++) {
        if (draw(world, 4) >= quarters)
            continue;
        uint64_t key = key_number(world, i), value = 0;
        world->rows[world->row_count++] = (struct row){.key = key};
        for (size_t left = one_value ? 1 : draw(world, 4); left > 0; left--, value++) {
            value += draw(world, 2);
            size_t first = (size_t)update_starts[value_count];
            size_t end = first + (one_update ? 1 : draw(world, 3));
            world->rows[world->row_count++] =
                (struct row){key, value, {index, value_count, first, end}, true};
            values[value_count++] = value ^ world->flip;
            update_starts[value_count] = end;
        }
        keys[width * key_count++] = key ^ world->flip;
        value_starts[key_count] = value_count;
    }
    size_t update_count = (size_t)update_starts[value_count];
    world->runs[index] = (quern_run){
        container_of(world, keys, key_count, hinting),
        container_of(world, value_starts, one_value ? 0 : key_count + 1, hinting),
        container_of(world, values, value_count, hinting),
        container_of(world, update_starts, one_update ? 0 : value_count + 1, hinting),
        container_of(world, NEW_ARRAY(uint64_t, update_count + 1), update_count, hinting)};
    world->runs[index].keys.stride = width * sizeof *keys;
}

static size_t after_key(const struct world *world, size_t row) {
    size_t end = row;
    while (end < world->row_count && world->rows[end].key == world->rows[row].key)
        end++;
    return end;
}

static void check_key(const struct world *world, const uint64_t *key, size_t row) {
    if (row == world->row_count)
        assert_null(key);
    else
        assert_true(key && (*key ^ world->flip) == world->rows[row].key);
}

static void check_values(struct world *world) {
    const uint64_t *value = quern_cursor_value(world->cursor);
    const quern_updates *updates;
    const struct row *row = &world->rows[world->at];
    const struct row *end = &world->rows[after_key(world, world->at)];
    for (; row < end && row->has_value; value = quern_cursor_next_value(world->cursor)) {
        uint64_t expected = row->value;
        assert_true(value && (*value ^ world->flip) == expected);
        size_t count = quern_cursor_updates(world->cursor, &updates), seen = 0;
        for (; row < end && row->has_value && row->value == expected; row++, seen++) {
            assert_true(seen < count);
            assert_memory_equal(&updates[seen], &row->updates, sizeof *updates);
        }
        assert_int_equal(seen, count);
        check_key(world, quern_cursor_peek_key(world->cursor), (size_t)(end - world->rows));
    }
    assert_null(value);
    assert_null(quern_cursor_next_value(world->cursor));
    assert_int_equal(quern_cursor_updates(world->cursor, &updates), 0);
}

static void seek(struct world *world, uint64_t stored) {
    uint64_t key = stored ^ world->flip;
    while (world->at > 0 && world->rows[world->at - 1].key >= key)
        world->at--;
    while (world->at < world->row_count && world->rows[world->at].key < key)
        world->at++;
    check_key(world, quern_cursor_seek(world->cursor, &stored), world->at);
}

static uint64_t any_key(struct world *world) {
    return key_number(world, draw(world, world->key_range)) ^ world->flip;
}

static void move(struct world *world, uint64_t planned) {
    switch (draw(world, 16)) {
    case 0:
        quern_cursor_rewind(world->cursor);
        world->at = 0;
        break;
    case 1:
        seek(world, any_key(world));
        break;
    case 2:
    case 3:
        world->at = after_key(world, world->at);
        check_key(world, quern_cursor_next_key(world->cursor), world->at);
        break;
    default:
        seek(world, planned);
    }
    if (draw(world, 2))
        check_key(world, quern_cursor_peek_key(world->cursor), after_key(world, world->at));
    check_key(world, quern_cursor_key(world->cursor), world->at);
    if (draw(world, 2))
        check_values(world);
}

/* Plans some seeks, ascending or not, perhaps hints them, and follows a part of the plan. */
static void follow_plan(struct world *world, bool hinted) {
    uint64_t plan[MOST_PLANNED];
    size_t count = 1 + draw(world, draw(world, 4) ? 150 : MOST_PLANNED);
    size_t gap = draw(world, 2) << draw(world, 10), index = draw(world, world->key_range);
    for (size_t i = 0; i < count; i++) {
        index = (index + draw(world, gap + 1)) % world->key_range;
        plan[i] = gap ? key_number(world, index) ^ world->flip : any_key(world);
    }
    bool one_by_one = draw(world, 4) == 0;
    if (hinted && !one_by_one)
        quern_cursor_hint_keys(world->cursor, plan, count);
    if (hinted)
        quern_cursor_hint_range(world->cursor, &world->runs[draw(world, MOST_RUNS)].values,
                                draw(world, 50), draw(world, 2 * world->key_range));
    if (hinted && draw(world, 2))
        assert_completes(post_probe(quern_blocking_pool(runtime())), QUERN_OK);
    for (size_t i = draw(world, 2) * draw(world, count), left = 70; i < count && left > 0;
         i++, left--) {
        if (hinted && one_by_one)
            quern_cursor_hint_key(world->cursor, i + 1 < count ? &plan[i + 1] : NULL);
        move(world, plan[i]);
    }
}

static void check_worlds(unsigned stream, quern_hinting most) {
    uint64_t random = random_seed(stream);
    for (size_t number = 0; number < 24; number++) {
        struct world world = {.random = random, .flip = number % 2 ? UINT64_MAX : 0};
        world.key_range = 2 + draw(&world, number % 3 ? 12 : 2000);
        size_t run_count = draw(&world, MOST_RUNS + 1);
        world.rows = NEW_ARRAY(struct row, 4 * world.key_range * run_count + 1);
        for (size_t i = 0; i < run_count; i++)
            make_run(&world, i,
                     draw(&world, 2) ? most : (quern_hinting)draw(&world, (size_t)most + 1));
        qsort(world.rows, world.row_count, sizeof *world.rows, compare_rows);
        quern_compare_fn *compare = world.flip ? compare_downwards : NULL;
        quern_cursor_config config = {
            .runtime = runtime(), .compare_keys = compare, .compare_values = compare};
        assert_ok(quern_cursor_create(world.runs, run_count, &config, &world.cursor));
        for (int plans = 0; plans < 6; plans++)
            follow_plan(&world, most != QUERN_HINT_NOTHING);
        quern_cursor_destroy(world.cursor);
        random = world.random;
    }
}

TEST(a_cursor_agrees_with_a_sorted_list) {
    check_worlds(1, QUERN_HINT_NOTHING);
}

TEST(hints_in_memory_change_no_result) {
    check_worlds(2, QUERN_HINT_MEMORY);
}

TEST(hints_for_paged_and_mixed_runs_change_no_result) {
    start_runtime((quern_config){.blocking_threads = 3});
    check_worlds(3, QUERN_HINT_PAGED);
}
