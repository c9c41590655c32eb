/* A prefetch window over files, under faults. */
#include "faults.h"

#include <quern/prefetch.h>

enum {
    ITEMS = 3,
    SIZE = 3000
};

static struct reading {
    quern_task task;
    quern_window *window;
    size_t good_bytes;
    int status;
    struct counter closed;
} reading;

static void on_closed(quern_window *window, void *context) {
    (void)window, (void)context;
    counter_add(&reading.closed);
}

static void note(int status) {
    reading.status = reading.status < 0 ? reading.status : status;
}

static void on_ready(quern_window *window, void *context) {
    (void)context;
    quern_result result;
    int status;
    while ((status = quern_window_next(window, &result)) == QUERN_OK) {
        note(result.status);
        reading.good_bytes += is_pattern(result.data, result.size, result.offset) ? result.size : 0;
    }
    if (status != QUERN_EAGAIN)
        quern_window_close(window, on_closed);
}

static void ask(quern_task *task) {
    (void)task;
    quern_item item = {.source = quern_source_files(), .key = first_path, .size = QUERN_REST};
    for (int i = 0; i < ITEMS; i++)
        note(quern_window_ask(reading.window, &item));
    on_ready(reading.window, NULL);
}

static void use_window(void) {
    quern_op *op;
    RUN(op, quern_file_open, pool(), first_path, QUERN_OPEN_WRITE | QUERN_OPEN_CREATE);
    quern_handle *file = op->opened;
    RUN(op, quern_file_write, file, pattern_at(0), SIZE, 0);
    reading = (struct reading){0};
    quern_window_config config = {.on_ready = on_ready, .byte_limit = 2 * SIZE / 3};
    STEP(quern_window_create(pool(), &config, &reading.window));
    assert_ok(quern_post(&reading.task, quern_window_executor(reading.window), ask));
    assert_reaches(&reading.closed, 1);
    STEP(reading.status);
    assert_int_equal(reading.good_bytes, ITEMS * SIZE);
}

TEST(a_window_survives_each_fault) {
    sweep(use_window, false);
}
