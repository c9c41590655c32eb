/* Random items against random objects. The yardstick is a run without prefetch: one item asked for
 * at a time, from a store that answers at once. That run is itself checked against a model. */
#include "mock.h"

enum {
    ITEMS = 30,
    MOST_RESULTS = ITEMS * 410
};

struct outcome {
    size_t item, size;
    uint64_t offset;
    int status;
    bool last;
};

static struct {
    struct rig *rig;
    quern_window_config config;
    quern_item items[ITEMS];
    size_t skip_after[ITEMS]; /* How many pieces to take, or 0 for all. */
    struct outcome expected[MOST_RESULTS];
    size_t expected_count;

    size_t asked, taken, pieces, stop_after;
    size_t held_size, let_go_bytes;
    bool recording, wrong;
} run;

static void invent(uint64_t *random) {
    static const char *const keys[] = {"a", "b", "c", "d", "e", "f", "g", "h"};
    for (size_t i = 0; i < OBJECT_COUNT; i++)
        run.rig->objects[i] = (struct object){
            .size = random_below(random, 8) == 0 ? 0 : random_below(random, 400),
            .bad_byte = random_below(random, 3) == 0 ? random_below(random, 200) : NO_BAD_BYTE,
            .open_status = random_below(random, 8) == 0 ? QUERN_ENOENT : 0,
            .hides_size = random_below(random, 4) == 0};
    run.config = (quern_window_config){.byte_limit = 1 + random_below(random, 600)};
    for (size_t i = 0; i < ITEMS; i++) {
        quern_item *item = &run.items[i];
        *item =
            item_of(run.rig, keys[random_below(random, OBJECT_COUNT)], random_below(random, 150),
                    random_below(random, 4) == 0 ? QUERN_REST : random_below(random, 200));
        if (i != 0 && item[-1].size != QUERN_REST && random_below(random, 2) == 0)
            *item = item_of(run.rig, item[-1].key, item[-1].offset + item[-1].size,
                            random_below(random, 30));
        item->step = random_below(random, 8) == 0 ? 1 + random_below(random, 100) : 0;
        item->barrier = random_below(random, 20) == 0;
        item->tag = item;
        if (random_below(random, 10) == 0) {
            item->source = (quern_byte_source){0};
            item->status = -(int)random_below(random, 2);
        }
        run.skip_after[i] = random_below(random, 4) == 0 ? 1 + random_below(random, 3) : 0;
    }
}

static void ask_up_to(size_t count) {
    for (; run.asked < count && run.asked < ITEMS; run.asked++)
        run.wrong |= quern_window_ask(run.rig->window, &run.items[run.asked]) != 0;
}

/* Takes one result, if there is one, and records or compares it. Asserts nothing. */
static int consume(void) {
    quern_result result;
    run.let_go_bytes += run.held_size;
    run.held_size = 0;
    int status = quern_window_next(run.rig->window, &result);
    if (status < 0)
        return status;
    struct outcome got = {(size_t)((quern_item *)result.tag - run.items), result.size,
                          result.offset, result.status, result.last};
    struct outcome *expected = &run.expected[run.taken++];
    if (run.recording)
        *expected = got;
    run.wrong |= got.item != expected->item || got.size != expected->size ||
                 got.offset != expected->offset || got.status != expected->status ||
                 got.last != expected->last || !holds_its_bytes(&result);
    bool skips = ++run.pieces == run.skip_after[got.item];
    *(skips ? &run.let_go_bytes : &run.held_size) += result.size;
    if (skips)
        quern_window_skip(run.rig->window);
    if (skips || result.last)
        run.pieces = 0;
    return 0;
}

static void begin_run(enum timing timing, bool recording) {
    run.rig->timing = timing;
    run.asked = run.taken = run.pieces = run.held_size = run.let_go_bytes = 0;
    run.recording = recording;
    run.wrong = false;
    open_rig(run.rig, run.config);
}

static void check_against_model(size_t index, size_t first_result) {
    const quern_item *item = &run.items[index];
    const struct object *object = &run.rig->objects[item->key[0] - 'a'];
    const struct outcome *final = &run.expected[run.taken - 1];
    uint64_t at = item->offset;
    for (size_t i = first_result; i < run.taken; at += run.expected[i++].size)
        assert_true(run.expected[i].item == index && run.expected[i].offset == at);
    if (!final->last)
        return;
    uint64_t left = object->size > item->offset ? object->size - item->offset : 0;
    uint64_t end = item->offset + (left < item->size ? left : item->size);
    bool covers_bad_byte = object->bad_byte >= item->offset && object->bad_byte < end;
    assert_status(final->status, !item->source.type    ? item->status
                                 : object->open_status ? object->open_status
                                 : covers_bad_byte     ? QUERN_EIO
                                                       : 0);
    if (item->source.type && final->status == 0)
        assert_int_equal(at, end);
}

static void record_without_prefetch(void) {
    run.config.depth = 1;
    begin_run(AT_ONCE, true);
    for (size_t i = 0; i < ITEMS; i++) {
        size_t first_result = run.taken;
        ask_up_to(i + 1);
        while (consume() == 0) {
        }
        assert_true(run.taken > first_result);
        check_against_model(i, first_result);
    }
    assert_false(run.wrong);
    run.expected_count = run.taken;
    close_rig(run.rig);
}

/* By the store's own counts as well as the window's. */
static void check_bounds(void) {
    struct rig *rig = run.rig;
    quern_window_stats stats = stats_of(rig);
    assert_true(rig->busy_requests <= run.config.depth && stats.held_requests <= run.config.depth);
    assert_true(rig->open_objects <= 2 * run.config.depth + 1);
    assert_true(stats.held_bytes <= run.config.byte_limit);
    assert_true(rig->busy_bytes + rig->bytes_read - run.let_go_bytes - stats.wasted_bytes <=
                run.config.byte_limit);
}

/* After "try again later" it takes nothing until the callback, so a lost one is a failure. */
static void run_by_hand(uint64_t *random, size_t stop_after) {
    struct rig *rig = run.rig;
    run.config.depth = 1 + (uint32_t)random_below(random, 16);
    run.config.adaptive = random_below(random, 4) == 0;
    begin_run(random_below(random, 2) ? BY_HAND : MIXED, false);
    size_t awaited_calls = rig->ready_calls;
    bool just_called = false;
    while (run.taken < stop_after) {
        size_t choice = random_below(random, 8), calls = rig->ready_calls;
        if (choice == 0) {
            ask_up_to(run.asked + random_below(random, 12));
        } else if (choice < 5 && rig->pending_count != 0) {
            finish_one(rig, random_below(random, rig->pending_count));
        } else if (choice == 5 || calls < awaited_calls) {
            run_strand(rig);
            just_called |= rig->ready_calls != calls;
            assert_true(rig->ready_calls == awaited_calls ||
                        (rig->ready_calls < awaited_calls && rig->pending_count != 0));
        } else {
            bool waits = consume() == QUERN_EAGAIN;
            assert_false(waits && just_called);
            awaited_calls += waits;
            just_called = false;
        }
        check_bounds();
    }
    assert_false(run.wrong);
    close_rig(rig);
    assert_int_equal(rig->final.prefetched_bytes, rig->bytes_read);
}

TEST(results_are_the_same_at_any_depth_and_the_bounds_hold) {
    uint64_t random = random_seed(2);
    run.rig = new_rig(AT_ONCE);
    for (int round = 0; round < 60; round++) {
        invent(&random);
        record_without_prefetch();
        run_by_hand(&random, run.expected_count);
    }
}

TEST(closing_at_any_point_leaves_nothing) {
    uint64_t random = random_seed(3);
    run.rig = new_rig(AT_ONCE);
    invent(&random);
    run.config.byte_limit = 200;
    record_without_prefetch();
    size_t blocks = usage.live_blocks;
    for (size_t point = 0; point <= run.expected_count; point++) {
        run_by_hand(&random, point);
        assert_int_equal(usage.live_blocks, blocks);
    }
}

static void consume_on_strand(quern_window *window, void *context) {
    (void)context;
    ask_up_to(ITEMS);
    while (run.taken < run.stop_after) {
        int status = consume();
        quern_window_stats stats = stats_of(run.rig);
        run.wrong |= status == QUERN_EEOF || run.rig->busy_requests > run.config.depth ||
                     stats.held_bytes > run.config.byte_limit;
        if (status == QUERN_EAGAIN)
            return;
        if (status < 0)
            break;
    }
    quern_window_close(window, on_rig_closed);
}

static void start_consuming(void *window) {
    consume_on_strand(window, NULL);
}

TEST(results_are_the_same_when_other_threads_finish_the_requests) {
    uint64_t random = random_seed(4);
    struct rig *calm = new_rig(AT_ONCE);
    for (int round = 0; round < 30; round++) {
        run.rig = calm;
        invent(&random);
        record_without_prefetch();
        run.rig = new_rig(ON_THREADS);
        memcpy(run.rig->objects, calm->objects, sizeof calm->objects);
        for (size_t i = 0; i < ITEMS; i++)
            run.items[i].source.context = run.rig;
        run.config.depth = 1 + (uint32_t)random_below(&random, 16);
        run.config.adaptive = round % 3 == 0;
        run.config.on_ready = consume_on_strand;
        run.stop_after = round % 2 ? run.expected_count : random_below(&random, run.expected_count);
        begin_run(ON_THREADS, false);
        run_on(quern_window_executor(run.rig->window), start_consuming, run.rig->window);
        assert_reaches(&run.rig->closed, 1);
        assert_false(run.wrong);
        check_closed(run.rig);
    }
}
