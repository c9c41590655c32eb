/* libuv's side of the file cases. Its pool keeps no order, so appends are gathered by hand: all the
 * records that wait go in one write, and share one sync. */
#include "file_load.h"

#include <stdlib.h>
#include <uv.h>

static file_plan plan;
static int file;
static file_caller *callers;
static uv_fs_t requests[FILE_MOST_DEPTH];

static size_t take_result(uv_fs_t *request) {
    ssize_t result = request->result;
    bench_check_uv((int)result, "a file operation");
    uv_fs_req_cleanup(request);
    return (size_t)result;
}

static void start_transfer(uv_fs_t *request);

static void on_transferred(uv_fs_t *request) {
    file_load_finished(&callers[request - requests], take_result(request));
    start_transfer(request);
}

static void start_transfer(uv_fs_t *request) {
    file_caller *caller = &callers[request - requests];
    if (!file_load_next(caller))
        return;
    uv_buf_t buffer = {.base = (char *)caller->data, .len = caller->size};
    bench_check_uv(
        (plan.work == FILE_WRITE ? uv_fs_write : uv_fs_read)(
            uv_default_loop(), request, file, &buffer, 1, (int64_t)caller->offset, on_transferred),
        "starting a file operation");
}

static file_caller *batch[FILE_MOST_DEPTH];
static unsigned batch_size;

static void start_batch(void);

static void finish_batch(void) {
    for (unsigned i = 0; i < batch_size; i++)
        file_load_finished(batch[i], FILE_RECORD_SIZE);
    start_batch();
}

static void on_synced(uv_fs_t *request) {
    take_result(request);
    finish_batch();
}

static void on_appended(uv_fs_t *request) {
    if (take_result(request) != (size_t)batch_size * FILE_RECORD_SIZE)
        bench_fail("an append was cut short");
    if (plan.work == FILE_COMMIT)
        bench_check_uv(uv_fs_fdatasync(uv_default_loop(), request, file, on_synced),
                       "uv_fs_fdatasync");
    else
        finish_batch();
}

static void start_batch(void) {
    uv_buf_t buffers[FILE_MOST_DEPTH];
    batch_size = 0;
    for (file_caller *caller = callers; caller < callers + plan.depth; caller++) {
        if (!file_load_next(caller))
            continue;
        buffers[batch_size] = (uv_buf_t){.base = (char *)caller->data, .len = caller->size};
        batch[batch_size++] = caller;
    }
    if (batch_size > 0)
        bench_check_uv(
            uv_fs_write(uv_default_loop(), requests, file, buffers, batch_size, -1, on_appended),
            "uv_fs_write");
}

static void do_nothing(uv_work_t *work) {
    (void)work;
}

void file_run_libuv(const file_plan *chosen, double *values) {
    plan = *chosen;
    file = file_load_create(&plan);
    /* The pool starts at its first request, which should not be a timed one. */
    bench_check_os(setenv("UV_THREADPOOL_SIZE", plan.libuv_threads, 0), "setenv");
    uv_work_t first;
    bench_check_uv(uv_queue_work(uv_default_loop(), &first, do_nothing, NULL), "uv_queue_work");
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);

    callers = file_load_start(file);
    if (plan.work >= FILE_APPEND)
        start_batch();
    else
        for (uint32_t i = 0; i < plan.depth; i++)
            start_transfer(&requests[i]);
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    file_load_stop(values);
}
