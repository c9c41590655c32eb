#include "mock.h"

static struct rig *rig_with(enum timing timing, quern_window_config config) {
    return open_rig(new_rig(timing), config);
}

static void expect_wait(struct rig *rig) {
    quern_result result;
    assert_status(quern_window_next(rig->window, &result), QUERN_EAGAIN);
}

/* Takes the next result, finishing requests if it has to wait. */
static quern_result take(struct rig *rig) {
    quern_result result;
    int status = quern_window_next(rig->window, &result);
    if (status == QUERN_EAGAIN) {
        finish_all(rig);
        status = quern_window_next(rig->window, &result);
    }
    assert_ok(status);
    return result;
}

static void expect(struct rig *rig, const char *key, uint64_t offset, size_t size, bool last) {
    quern_result result = take(rig);
    assert_ok(result.status);
    assert_string_equal(result.key, key);
    assert_int_equal(result.offset, offset);
    assert_int_equal(result.size, size);
    assert_int_equal(result.last, last);
    assert_true(holds_its_bytes(&result));
}

TEST(the_callback_fires_once_when_the_next_result_is_ready) {
    struct rig *rig = rig_with(BY_HAND, (quern_window_config){0});
    ask(rig, "a", 0, 10);
    ask(rig, "b", 0, 10);
    expect_wait(rig);
    expect_wait(rig);
    finish_one(rig, 0);
    finish_one(rig, 0);
    run_strand(rig);
    finish_one(rig, 1);
    run_strand(rig);
    assert_int_equal(rig->ready_calls, 0);
    finish_all(rig);
    assert_int_equal(rig->ready_calls, 1);
    expect(rig, "a", 0, 10, true);
    expect(rig, "b", 0, 10, true);
    finish_all(rig);
    quern_result result;
    assert_status(quern_window_next(rig->window, &result), QUERN_EEOF);
    assert_int_equal(rig->ready_calls, 1);
    close_rig(rig);
    assert_int_equal(rig->final.waits, 1);
}

TEST(a_consumer_that_keeps_the_strand_still_turns_opens_into_reads) {
    struct rig *rig = rig_with(BY_HAND, (quern_window_config){0});
    ask(rig, "a", 0, 10);
    expect_wait(rig);
    finish_one(rig, 0);
    expect_wait(rig);
    finish_one(rig, 0);
    expect(rig, "a", 0, 10, true);
    run_strand(rig);
    assert_int_equal(rig->ready_calls, 0);
    close_rig(rig);
}

TEST(ten_requests_go_ahead_by_default_and_finished_ones_count) {
    struct rig *rig = rig_with(BY_HAND, (quern_window_config){0});
    for (int i = 0; i < 30; i++)
        ask(rig, "a", 0, 10);
    finish_all(rig);
    expect(rig, "a", 0, 10, true);
    assert_int_equal(rig->opens, 10);
    assert_int_equal(rig->reads, 10);
    expect(rig, "a", 0, 10, true);
    assert_int_equal(rig->opens, 11);
    close_rig(rig);
    assert_int_equal(rig->cancels, 1);
    assert_int_equal(rig->final.used_bytes, 20);
    assert_int_equal(rig->final.wasted_bytes, 80);
}

TEST(slow_closes_hold_back_further_opens) {
    struct rig *rig = rig_with(BY_HAND, (quern_window_config){.depth = 1});
    for (int i = 0; i < 3; i++)
        ask(rig, "a", 0, 10);
    for (int i = 0; i < 2; i++) {
        for (int step = 0; step < 2; step++) {
            expect_wait(rig);
            finish_one(rig, rig->pending_count - 1);
        }
        expect(rig, "a", 0, 10, true);
    }
    expect_wait(rig);
    assert_int_equal(rig->opens, 2);
    finish_one(rig, 0);
    run_strand(rig);
    assert_int_equal(rig->opens, 3);
    close_rig(rig);
}

TEST(an_item_comes_whole_up_to_the_byte_limit_and_then_in_pieces) {
    struct rig *rig = rig_with(BY_HAND, (quern_window_config){.byte_limit = 400});
    ask(rig, "a", 600, QUERN_REST);
    ask(rig, "b", 599, QUERN_REST);
    finish_all(rig);
    assert_int_equal(rig->reads, 1);
    expect(rig, "a", 600, 400, true);
    expect_wait(rig);
    assert_int_equal(rig->busy_bytes, 400);
    for (uint64_t offset = 599; offset < 999; offset += 100)
        expect(rig, "b", offset, 100, false);
    expect(rig, "b", 999, 1, true);
    close_rig(rig);
}

TEST(only_the_first_step_is_prefetched_and_a_skip_reads_no_more) {
    struct rig *rig = rig_with(BY_HAND, (quern_window_config){0});
    quern_item item = item_of(rig, "a", 0, QUERN_REST);
    item.step = 30;
    assert_ok(quern_window_ask(rig->window, &item));
    ask(rig, "b", 0, 5);
    finish_all(rig);
    assert_int_equal(rig->bytes_read, 35);
    expect(rig, "a", 0, 30, false);
    expect(rig, "a", 30, 30, false);
    quern_window_skip(rig->window);
    expect(rig, "b", 0, 5, true);
    assert_int_equal(rig->bytes_read, 65);
    close_rig(rig);
}

TEST(adjacent_ranges_share_a_read_but_not_an_error) {
    struct rig *rig = rig_with(BY_HAND, (quern_window_config){0});
    rig->objects[1].bad_byte = 15;
    for (uint64_t i = 0; i < 6; i++)
        ask(rig, i < 3 ? "a" : "b", i % 3 * 10, 10);
    finish_all(rig);
    assert_int_equal(rig->opens, 2);
    assert_int_equal(rig->reads, 2);
    for (uint64_t offset = 0; offset < 30; offset += 10)
        expect(rig, "a", offset, 10, true);
    expect(rig, "b", 0, 10, true);
    assert_status(take(rig).status, QUERN_EIO);
    expect(rig, "b", 20, 10, true);
    close_rig(rig);
    assert_int_equal(rig->final.merged, 4);
}

TEST(parts_that_are_objects_of_their_own_do_not_merge) {
    struct rig *rig = rig_with(AT_ONCE, (quern_window_config){0});
    quern_source_type *type = NEW(quern_source_type);
    *type = *rig->source.type;
    type->has_parts = true;
    rig->source.type = type;
    for (uint64_t i = 0; i < 3; i++) {
        quern_item item = item_of(rig, "a", i * 10, 10);
        item.part = i == 0 ? "header" : "body";
        assert_ok(quern_window_ask(rig->window, &item));
    }
    run_strand(rig);
    assert_int_equal(rig->opens, 2);
    close_rig(rig);
}

TEST(a_barrier_waits_for_those_before_it_and_holds_back_those_after) {
    struct rig *rig = rig_with(BY_HAND, (quern_window_config){0});
    quern_item decided = {.status = QUERN_EACCES, .tag = rig}, barrier = item_of(rig, "b", 0, 10);
    barrier.barrier = true;
    ask(rig, "a", 0, 10);
    assert_ok(quern_window_ask(rig->window, &decided));
    assert_ok(quern_window_ask(rig->window, &barrier));
    ask(rig, "c", 0, 10);
    expect_wait(rig);
    expect(rig, "a", 0, 10, true);
    quern_result result = take(rig);
    assert_status(result.status, QUERN_EACCES);
    assert_ptr_equal(result.tag, rig);
    assert_int_equal(rig->opens, 1);
    expect(rig, "b", 0, 10, true);
    assert_int_equal(rig->opens, 2);
    expect(rig, "c", 0, 10, true);
    close_rig(rig);
}

TEST(touching_what_was_not_asked_for_is_an_error_that_names_it) {
    struct rig *rig = rig_with(AT_ONCE, (quern_window_config){0});
    quern_item item = item_of(rig, "a\nletter", 5, 10);
    item.part = "header";
    const void *data;
    size_t size;
    assert_ok(quern_window_ask(rig->window, &item));
    assert_status(quern_window_part(rig->window, "header", &data, &size), QUERN_EINVAL);
    take(rig);
    assert_ok(quern_window_part(rig->window, "header", &data, &size));
    assert_true(size == 10 && is_pattern(data, size, 5));
    assert_ok(quern_window_range(rig->window, 12, 3, &data));
    assert_true(is_pattern(data, 3, 12));
    assert_status(quern_window_part(rig->window, "body", &data, &size), QUERN_EINVAL);
    assert_non_null(strstr(quern_window_error(rig->window), "'body' of 'a?letter' was not asked"));
    assert_status(quern_window_range(rig->window, 4, 1, &data), QUERN_EINVAL);
    assert_status(quern_window_range(rig->window, 12, 4, &data), QUERN_EINVAL);
    assert_non_null(strstr(quern_window_error(rig->window), "4 bytes at 12"));
    assert_int_equal(rig->reads, 1);
    close_rig(rig);
}

TEST(a_window_refuses_misuse_and_items_past_its_limit) {
    struct rig *rig = rig_with(AT_ONCE, (quern_window_config){.item_limit = 1});
    quern_window *other;
    assert_status(quern_window_create(NULL, NULL, &other), QUERN_EINVAL);
    quern_item item = {.source.type = NEW(quern_source_type)};
    assert_status(quern_window_ask(rig->window, &item), QUERN_EINVAL);
    item = item_of(rig, "a", UINT64_MAX - 1, 10);
    assert_ok(quern_window_ask(rig->window, &item));
    assert_status(quern_window_ask(rig->window, &item), QUERN_ENOBUFS);
    expect(rig, "a", UINT64_MAX - 1, 0, true);
    quern_window_close(rig->window, on_rig_closed);
    assert_status(quern_window_ask(rig->window, &item), QUERN_ECLOSED);
    assert_status(quern_window_next(rig->window, NEW(quern_result)), QUERN_ECLOSED);
    close_rig(rig);
}

TEST(a_lack_of_memory_fails_items_and_not_the_window) {
    struct rig *rig = new_rig(AT_ONCE);
    size_t failures = 0;
    for (size_t allowed = 0; allowed < 10; allowed++) {
        open_rig(rig, (quern_window_config){.byte_limit = 400});
        ask(rig, "a", 0, 10);
        ask(rig, "a", 10, 10);
        ask(rig, "b", 0, QUERN_REST);
        fail_allocations_after(allowed);
        for (int ended = 0; ended < 3;) {
            quern_result result = take(rig);
            assert_true(result.status == 0 ? holds_its_bytes(&result)
                                           : result.status == QUERN_ENOMEM && result.last);
            ended += result.last;
            failures += result.status != 0;
        }
        usage.failing_from = 0;
        close_rig(rig);
    }
    assert_true(failures >= 10);
}

/* Load can stretch either time, so each half goes on until the depth has followed. */
TEST(the_adaptive_depth_follows_latency_and_consumption) {
    struct rig *rig = rig_with(BY_HAND, (quern_window_config){.adaptive = true, .depth = 40});
    uint64_t deadline_ns = quern_now() + PATIENCE_NS;
    for (int i = 0; i < 50; i++)
        ask(rig, "a", 0, 10);
    assert_int_equal(stats_of(rig).depth, 10);
    for (quern_result result; stats_of(rig).depth < 40;) {
        assert_true(quern_now() < deadline_ns);
        if (quern_window_next(rig->window, &result) == 0) {
            ask(rig, "a", 0, 10);
        } else {
            uv_sleep(2);
            finish_all(rig);
        }
    }
    rig->timing = AT_ONCE;
    while (stats_of(rig).depth > 2) {
        assert_true(quern_now() < deadline_ns);
        take(rig);
        for (uint64_t end_ns = quern_now() + 200 * QUERN_MICROSECOND; quern_now() < end_ns;) {
        }
        ask(rig, "a", 0, 10);
    }
    close_rig(rig);
}

TEST(a_window_without_limits_reads_everything_ahead_and_an_unknown_size_in_pieces) {
    struct rig *rig = rig_with(BY_HAND, (quern_window_config){.depth = UINT32_MAX,
                                                              .byte_limit = SIZE_MAX,
                                                              .item_limit = UINT32_MAX});
    rig->objects[0].size = rig->objects[1].size = 2 * MIB + 5;
    rig->objects[1].hides_size = rig->objects[2].hides_size = true;
    ask(rig, "a", 0, QUERN_REST);
    ask(rig, "b", 5, QUERN_REST);
    quern_item stepped = item_of(rig, "c", 0, QUERN_REST);
    stepped.step = SIZE_MAX;
    assert_ok(quern_window_ask(rig->window, &stepped));
    for (size_t i = 0; i < 300; i++)
        ask(rig, "d", 0, 10);
    expect_wait(rig);
    assert_int_equal(rig->pending_count, 303);

    expect(rig, "a", 0, 2 * MIB + 5, true);
    expect(rig, "b", 5, MIB, false);
    expect(rig, "b", MIB + 5, MIB, false);
    expect(rig, "b", 2 * MIB + 5, 0, true);
    expect(rig, "c", 0, 1000, true);
    close_rig(rig);
}
