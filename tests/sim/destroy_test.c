/* What quern_sim_destroy() frees of a runtime that was not shut down, and what it leaves. */
#include "support.h"

static int completed;

static void count_done(quern_op *done) {
    (void)done;
    completed++;
}

/* Each round ends the simulation a little later, until the operation has had the time to end. */
static void end_at_each_step(void (*start)(quern_executor *pool)) {
    completed = 0;
    for (uint64_t run_ns = 0; completed == 0; run_ns += run_ns / 4 + QUERN_MICROSECOND) {
        assert_true(run_ns < QUERN_SECOND);
        begin(1, (quern_sim_faults){0});
        op = (quern_op){0};
        start(start_counted_host(1));
        if (run_ns != 0)
            quern_sim_run(sim, run_ns);
        assert_int_equal(end(NULL), 0);
        assert_int_equal(live_blocks, 0);
    }
}

static void start_relay(quern_executor *pool) {
    static quern_op steps[3];
    memset(steps, 0, sizeof steps);
    quern_handle *left, *first, *second, *right;
    assert_int_equal(quern_stream_pair(pool, 64, &left, &first), 0);
    assert_int_equal(quern_stream_pair(pool, 64, &second, &right), 0);
    assert_int_equal(quern_relay(&op, first, second, NULL, count_done), 0);
    assert_int_equal(quern_send(&steps[0], left, "hello", 5, note_done), 0);
    assert_int_equal(quern_close(&steps[1], left, note_done), 0);
    assert_int_equal(quern_close(&steps[2], right, note_done), 0);
}

static void a_relay_is_freed(void **state) {
    (void)state;
    end_at_each_step(start_relay);
}

static int do_nothing(size_t first, size_t last, void *context) {
    (void)first, (void)last, (void)context;
    return 0;
}

static void start_loop(quern_executor *pool) {
    assert_int_equal(quern_parallel_for(&op, pool, 1000, do_nothing, NULL, count_done), 0);
}

static void a_parallel_loop_is_freed(void **state) {
    (void)state;
    end_at_each_step(start_loop);
}

static void start_rename(quern_executor *pool) {
    assert_int_equal(quern_rename(&op, pool, "/old", "/new", count_done), 0);
}

static void the_arguments_of_a_path_operation_are_freed(void **state) {
    (void)state;
    end_at_each_step(start_rename);
}

static void start_opening_a_file(quern_executor *pool) {
    assert_int_equal(
        quern_file_open(&op, pool, "/file", QUERN_OPEN_WRITE | QUERN_OPEN_CREATE, count_done), 0);
}

static void start_closing_a_file(quern_executor *pool) {
    assert_int_equal(AWAIT(quern_file_open, pool, "/file", QUERN_OPEN_WRITE | QUERN_OPEN_CREATE),
                     0);
    assert_int_equal(quern_close(&op, op.opened, count_done), 0);
}

/* Only LeakSanitizer sees the simulator's own record of the file. */
static void a_file_that_is_opening_or_closing_is_freed(void **state) {
    (void)state;
    end_at_each_step(start_opening_a_file);
    end_at_each_step(start_closing_a_file);
}

static quern_window *window;
static quern_result result;

static void count_window_closed(quern_window *closed, void *context) {
    (void)closed, (void)context;
    completed++;
}

static void close_window(quern_op *take) {
    assert_int_equal(take->status, 0);
    quern_window_close(window, count_window_closed);
}

static void take_first_of_several(quern_task *task) {
    (void)task;
    quern_item item = {.source = quern_source_files(), .key = "/file", .size = 5};
    for (int i = 0; i < 8; i++)
        assert_int_equal(quern_window_ask(window, &item), 0);
    assert_int_equal(quern_window_take(&op, window, &result, close_window), 0);
}

/* The close finds some items opening and some being read, and then their files have to close. */
static void start_closing_a_window(quern_executor *pool) {
    static quern_task task;
    task = (quern_task){0};
    assert_int_equal(AWAIT(quern_file_open, pool, "/file", QUERN_OPEN_WRITE | QUERN_OPEN_CREATE),
                     0);
    assert_int_equal(quern_window_create(pool, NULL, &window), 0);
    quern_post(&task, quern_window_executor(window), take_first_of_several);
}

static void a_window_that_waits_for_its_sources_to_close_is_freed(void **state) {
    (void)state;
    end_at_each_step(start_closing_a_window);
}

static int closes;

static int receive_nothing(void *context, void *buffer, size_t size, size_t *received) {
    (void)context, (void)buffer, (void)size;
    *received = 0;
    return QUERN_EAGAIN;
}

static int send_nothing(void *context, const quern_slice *slices, size_t count, size_t *sent) {
    (void)context, (void)slices, (void)count;
    *sent = 0;
    return QUERN_EAGAIN;
}

static void count_close(void *context, bool abortive) {
    (void)context, (void)abortive;
    closes++;
}

static void start_closing_a_stack(quern_executor *pool) {
    static const quern_transport transport = {
        .receive = receive_nothing, .send = send_nothing, .close = count_close};
    assert_int_equal(closes, 2);
    closes = 0;
    quern_handle *lower, *upper;
    assert_int_equal(quern_stream_create(pool, &transport, NULL, NULL, &lower), 0);
    assert_int_equal(quern_stream_create(pool, &transport, NULL, lower, &upper), 0);
    assert_int_equal(quern_close(&op, upper, count_done), 0);
}

/* Each round checks the count of the one before. */
static void each_transport_of_a_closing_stack_is_closed_once(void **state) {
    (void)state;
    closes = 2;
    end_at_each_step(start_closing_a_stack);
    assert_int_equal(closes, 2);
}

static void the_dump_of_a_shutdown_that_timed_out_is_freed(void **state) {
    (void)state;
    begin(1, (quern_sim_faults){0});
    quern_executor *pool = start_counted_host(1);
    op = (quern_op){0};
    start_rename(pool);
    quern_shutdown_report report;
    assert_int_equal(quern_runtime_shutdown(quern_executor_runtime(pool), 0, 0, &report),
                     QUERN_ETIMEDOUT);
    assert_non_null(report.dump);
    assert_int_equal(end(NULL), 0);
    assert_int_equal(live_blocks, 0);
}

static void a_listing_and_a_block_of_the_programs_outlive_the_simulation(void **state) {
    (void)state;
    begin(1, (quern_sim_faults){0});
    quern_executor *pool = start_counted_host(1);
    quern_allocator allocator = *quern_runtime_allocator(quern_executor_runtime(pool));
    void *block = allocator.allocate(allocator.context, 1);
    quern_listing *listing;
    op = (quern_op){0};
    assert_int_equal(AWAIT(quern_directory_list, pool, "/", &listing), 0);
    assert_int_equal(end(NULL), 0);
    assert_int_equal(listing->count, 0);
    quern_listing_free(listing);
    assert_int_equal(live_blocks, 1);
    allocator.release(allocator.context, block);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SIM_TEST(a_relay_is_freed),
        SIM_TEST(a_parallel_loop_is_freed),
        SIM_TEST(the_arguments_of_a_path_operation_are_freed),
        SIM_TEST(a_file_that_is_opening_or_closing_is_freed),
        SIM_TEST(a_window_that_waits_for_its_sources_to_close_is_freed),
        SIM_TEST(each_transport_of_a_closing_stack_is_closed_once),
        SIM_TEST(the_dump_of_a_shutdown_that_timed_out_is_freed),
        SIM_TEST(a_listing_and_a_block_of_the_programs_outlive_the_simulation),
    };
    return cmocka_run_group_tests_name("sim_destroy", tests, NULL, NULL);
}
