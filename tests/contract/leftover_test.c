/* Shutdown frees every object that the program has not destroyed. */
#include "connection.h"
#include "files.h"

static void check_shutdown_frees_all(void) {
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_int_equal(atomic_load(&usage.live_blocks), 0);
}

TEST(shutdown_frees_channels_semaphores_and_wait_groups) {
    quern_channel *channel;
    quern_semaphore *semaphore;
    quern_wait_group *group;
    assert_ok(quern_channel_create(runtime(), 1, SIZE_MAX, &channel));
    assert_ok(quern_semaphore_create(runtime(), 0, &semaphore));
    assert_ok(quern_wait_group_create(runtime(), &group));
    assert_ok(quern_channel_try_send(channel, "x"));
    quern_wait_group_add(group, 1);
    struct probe *acquire = new_probe(), *await = new_probe();
    assert_ok(quern_semaphore_acquire(&acquire->op, semaphore, 1, pool(), probe_done));
    assert_ok(quern_wait_group_await(&await->op, group, pool(), probe_done));
    check_shutdown_frees_all();
    assert_completes(acquire, QUERN_ECANCELED);
    assert_completes(await, QUERN_ECANCELED);
}

static void ignore_ready(quern_window *window, void *context) {
    (void)window, (void)context;
}

static const char *item_file;

static void ask_for_items(void *window) {
    for (uint64_t i = 0; i < 40; i++) {
        quern_item item = {.source = quern_source_memory(pattern_at(0), KIB), .size = 8};
        item.offset = 8 * (i + i / 4); /* Some are merged. */
        if (i % 8 == 7)
            item = (quern_item){.source = quern_source_files(), .key = item_file, .size = 100};
        quern_window_ask(window, &item);
    }
}

TEST(shutdown_frees_a_window_with_items_that_were_not_taken) {
    quern_executor *strand = new_strand(pool());
    quern_window *window;
    assert_ok(
        quern_window_create(strand, &(quern_window_config){.on_ready = ignore_ready}, &window));
    item_file = make_file(temporary_path("item"), KIB);
    run_on(strand, ask_for_items, window);
    check_shutdown_frees_all();
}

TEST(shutdown_frees_a_cursor_with_hints) {
    uint64_t *keys = NEW_ARRAY(uint64_t, 1000);
    for (size_t i = 0; i < 1000; i++)
        keys[i] = i;
    quern_run run = {.keys = {.data = keys, .count = 1000, .hinting = QUERN_HINT_PAGED}};
    quern_cursor_config config = {.runtime = runtime(),
                                  .allocator = *quern_runtime_allocator(runtime())};
    quern_cursor *cursor;
    assert_ok(quern_cursor_create(&run, 1, &config, &cursor));
    quern_cursor_hint_keys(cursor, keys + 500, 100);
    check_shutdown_frees_all();
}

struct owned {
    quern_cleanup cleanup;
    int freed;
};

static void count_free(quern_cleanup *cleanup) {
    QUERN_CONTAINER_OF(cleanup, struct owned, cleanup)->freed++;
}

TEST(a_cleanup_runs_once_when_asked_or_else_at_shutdown) {
    struct owned *early = NEW(struct owned), *left = NEW(struct owned);
    assert_status(quern_cleanup_add(&early->cleanup, NULL, count_free), QUERN_EINVAL);
    assert_ok(quern_cleanup_add(&early->cleanup, runtime(), count_free));
    assert_ok(quern_cleanup_add(&left->cleanup, runtime(), count_free));
    quern_cleanup_run(&early->cleanup);
    assert_true(early->freed == 1 && left->freed == 0);
    check_shutdown_frees_all();
    assert_true(early->freed == 1 && left->freed == 1);
}
