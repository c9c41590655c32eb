/* Shutdown closes the windows that the program has left open. */
#include "mock.h"

static void ask_for_more_than_the_depth(void *context) {
    struct rig *rig = context;
    for (size_t i = 0; i < 3 * OBJECT_COUNT; i++) {
        const char key[] = {(char)('a' + i % OBJECT_COUNT), '\0'};
        quern_item item = item_of(rig, key, 0, 100);
        quern_window_ask(rig->window, &item);
    }
}

TEST(shutdown_closes_each_object_of_an_open_window) {
    struct rig *rig = open_rig(new_rig(ON_THREADS), (quern_window_config){.depth = 5});
    run_on(quern_window_executor(rig->window), ask_for_more_than_the_depth, rig);
    assert_eventually(rig->open_objects == 5);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_int_equal(rig->open_objects, 0);
    assert_int_equal(usage.live_blocks, 0);
}

TEST(shutdown_closes_the_object_of_the_current_result) {
    struct rig *rig = open_rig(new_rig(AT_ONCE), (quern_window_config){0});
    ask(rig, "a", 0, 100);
    assert_ok(quern_window_next(rig->window, NEW(quern_result)));
    assert_int_equal(rig->open_objects, 1);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_int_equal(rig->open_objects, 0);
}

/* A store outside the runtime, whose one read the test finishes. */
struct store {
    quern_window *window;
    quern_fetch *read;
    struct counter reads, cancels, closes, on_closed_calls;
};

static int begin_read(quern_fetch *fetch) {
    struct store *store = fetch->source.context;
    store->read = fetch;
    counter_add(&store->reads);
    return QUERN_FETCH_PENDING;
}

static void count_cancel(quern_fetch *fetch) {
    counter_add(&((struct store *)fetch->source.context)->cancels);
}

static int count_close(quern_fetch *fetch) {
    counter_add(&((struct store *)fetch->source.context)->closes);
    return 0;
}

static void ask_store(void *context) {
    static const quern_source_type type = {
        .read = begin_read, .close = count_close, .cancel = count_cancel};
    struct store *store = context;
    quern_window_ask(store->window, &(quern_item){.source = {&type, store, 100}, .size = 100});
}

static void count_on_closed(quern_window *window, void *store) {
    (void)window;
    counter_add(&((struct store *)store)->on_closed_calls);
}

static void close_store(void *store) {
    quern_window_close(((struct store *)store)->window, count_on_closed);
}

static struct store *start_reading(void) {
    struct store *store = NEW(struct store);
    assert_ok(
        quern_window_create(pool(), &(quern_window_config){.context = store}, &store->window));
    run_on(quern_window_executor(store->window), ask_store, store);
    assert_reaches(&store->reads, 1);
    return store;
}

/* Shuts down in short tries, until one finds the runtime idle but for the cancelled read. */
static void assert_shutdown_waits(struct store *store) {
    quern_shutdown_report report;
    uint64_t give_up_ns = uv_hrtime() + PATIENCE_NS;
    do {
        assert_true(uv_hrtime() < give_up_ns);
        assert_status(end_runtime(runtime(), 0, SOON_NS, &report), QUERN_ETIMEDOUT);
    } while (counter_value(&store->cancels) == 0 || report.busy_workers != 0 ||
             report.operations != 1);
    assert_int_equal(counter_value(&store->closes), 0);
}

TEST(shutdown_waits_for_a_fetch_and_the_program_may_still_close_the_window) {
    struct store *store = start_reading();
    assert_shutdown_waits(store);
    quern_fetch_done(store->read, QUERN_ECANCELED);
    assert_reaches(&store->closes, 1);
    run_on(quern_window_executor(store->window), close_store, store);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_int_equal(counter_value(&store->on_closed_calls), 1);
    assert_int_equal(counter_value(&store->closes), 1);
}

TEST(shutdown_waits_for_a_window_that_is_closing) {
    struct store *store = start_reading();
    run_on(quern_window_executor(store->window), close_store, store);
    assert_shutdown_waits(store);
    quern_fetch_done(store->read, QUERN_ECANCELED);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_int_equal(counter_value(&store->on_closed_calls), 1);
    assert_int_equal(counter_value(&store->closes), 1);
}

static void finish_when_cancelled(void *context) {
    struct store *store = context;
    occupy_thread(&store->cancels, BLOCKING);
    quern_fetch_done(store->read, QUERN_ECANCELED);
}

/* The sanitizers would see that thread use the runtime after it has been freed. */
TEST(shutdown_waits_for_the_thread_that_finishes_a_fetch) {
    struct store *store = start_reading();
    start_thread(finish_when_cancelled, store);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_int_equal(counter_value(&store->closes), 1);
}
