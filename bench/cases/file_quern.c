/* Quern's side of the file cases. */
#include "file_load.h"

#include <stdatomic.h>
#include <stdio.h>

static struct request {
    _Alignas(64) quern_op transfer;
    quern_op sync;
    atomic_uint pending; /* Of a commit's two operations, whose callbacks may overlap. */
    file_caller *caller;
} requests[FILE_MOST_DEPTH];

static file_work work;
static quern_handle *file;
static quern_wait_group *running;

static void start_next(struct request *request);

static void on_finished(quern_op *op) {
    struct request *request = op->context;
    bench_check(op->status, "a file operation");
    if (work == FILE_COMMIT && atomic_fetch_sub(&request->pending, 1) > 1)
        return;
    file_load_finished(request->caller, request->transfer.bytes);
    start_next(request);
}

static void start_next(struct request *request) {
    file_caller *caller = request->caller;
    quern_op *op = &request->transfer;
    int status;
    if (!file_load_next(caller)) {
        status = quern_wait_group_done(running);
    } else if (work < FILE_WRITE) {
        status = quern_file_read(op, file, caller->data, caller->size, caller->offset, on_finished);
    } else if (work == FILE_WRITE) {
        status =
            quern_file_write(op, file, caller->data, caller->size, caller->offset, on_finished);
    } else {
        atomic_store_explicit(&request->pending, 2, memory_order_relaxed);
        status = quern_file_append(op, file, caller->data, caller->size, on_finished);
        if (status == 0 && work == FILE_COMMIT)
            status = quern_file_sync(&request->sync, file, QUERN_SYNC_DATA, on_finished);
    }
    bench_check(status, "starting a file operation");
}

static void on_opened(quern_op *op) {
    const file_plan *plan = op->context;
    bench_check(op->status, "open");
    file = op->opened;
    quern_native descriptor;
    bench_check(quern_handle_native(file, &descriptor), "quern_handle_native");
    file_caller *callers = file_load_start((int)descriptor);
    for (uint32_t i = 0; i < plan->depth; i++) {
        requests[i].caller = &callers[i];
        requests[i].transfer.context = requests[i].sync.context = &requests[i];
        start_next(&requests[i]);
    }
}

void file_run_quern(const bench_trial *trial, const file_plan *plan, double *values) {
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file_load_create(plan));
    work = plan->work;
    quern_runtime *runtime = bench_pinned_runtime(trial, BENCH_BOTH_CORES);
    bench_check(quern_wait_group_create(runtime, &running), "quern_wait_group_create");
    quern_wait_group_add(running, plan->depth);

    unsigned flags = work < FILE_WRITE    ? QUERN_OPEN_READ
                     : work == FILE_WRITE ? QUERN_OPEN_WRITE
                                          : QUERN_OPEN_APPEND;
    quern_op opening = {.context = (void *)plan};
    bench_check(quern_file_open(&opening, quern_pool(runtime), path, flags, on_opened),
                "quern_file_open");
    bench_check(quern_wait_group_wait(running, QUERN_FOREVER), "quern_wait_group_wait");
    file_load_stop(values);
}
