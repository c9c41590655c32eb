/* file-cached, file-cold and file-write. Each side may use both cores.
 *
 * The file is made in TMPDIR, or else /var/tmp, anew for each trial. A cold one is dropped from
 * this kernel's page cache, which is checked; a virtual machine's host may still hold it. Setting
 * UV_THREADPOOL_SIZE overrides the size of pool that each plan gives libuv. */
#include "file_load.h"

#include <liburing.h>
#include <unistd.h>

enum {
    CACHED_32,
    CACHED_1,
    COLD_64,
    WRITE_1,
    WRITE_32,
    APPEND_1,
    APPEND_32,
    COMMIT_1,
    COMMIT_32
};

static const file_plan plans[] = {
    [CACHED_32] = {FILE_READ_CACHED, 32, 256000, "2"},
    [CACHED_1] = {FILE_READ_CACHED, 1, 256000, "1"},
    [COLD_64] = {FILE_READ_COLD, 64, 24576, "64"},
    [WRITE_1] = {FILE_WRITE, 1, 8000, "1"},
    [WRITE_32] = {FILE_WRITE, 32, 64000, "1"},
    [APPEND_1] = {FILE_APPEND, 1, 8000, "1"},
    [APPEND_32] = {FILE_APPEND, 32, 96000, "1"},
    [COMMIT_1] = {FILE_COMMIT, 1, 500, "1"},
    [COMMIT_32] = {FILE_COMMIT, 32, 16000, "1"},
};

static void with_quern(const bench_trial *trial, double *values) {
    file_run_quern(trial, &plans[trial->parameter], values);
}

static void with_libuv(const bench_trial *trial, double *values) {
    file_run_libuv(&plans[trial->parameter], values);
}

static void with_pread(const bench_trial *trial, double *values) {
    int file = file_load_create(&plans[trial->parameter]);
    file_caller *caller = file_load_start(file);
    while (file_load_next(caller)) {
        ssize_t bytes = pread(file, caller->data, caller->size, (off_t)caller->offset);
        file_load_finished(caller, (size_t)bench_check_os(bytes, "pread"));
    }
    file_load_stop(values);
}

/* The disk's own limit: one thread, one ring, and no runtime. */
static void with_bare_ring(const bench_trial *trial, double *values) {
    const file_plan *plan = &plans[trial->parameter];
    int file = file_load_create(plan);
    struct io_uring ring;
    bench_check_uv(io_uring_queue_init(plan->depth, &ring, 0), "io_uring_queue_init");
    file_caller *callers = file_load_start(file);
    for (uint32_t begun = 0, active = plan->depth; active > 0;) {
        file_caller *caller = &callers[begun];
        struct io_uring_cqe *completion;
        if (begun < plan->depth) {
            begun++;
        } else {
            if (io_uring_cq_ready(&ring) == 0)
                bench_check_uv(io_uring_submit(&ring), "io_uring_submit");
            bench_check_uv(io_uring_wait_cqe(&ring, &completion), "io_uring_wait_cqe");
            bench_check_uv(completion->res, "a read");
            caller = io_uring_cqe_get_data(completion);
            file_load_finished(caller, (size_t)completion->res);
            io_uring_cqe_seen(&ring, completion);
        }
        if (!file_load_next(caller)) {
            active--;
            continue;
        }
        struct io_uring_sqe *entry = io_uring_get_sqe(&ring);
        io_uring_prep_read(entry, file, caller->data, (unsigned)caller->size, caller->offset);
        io_uring_sqe_set_data(entry, caller);
    }
    file_load_stop(values);
    io_uring_queue_exit(&ring);
}

#define BESIDE_LIBUV(variant, depth, plan, least)                                                  \
    {                                                                                              \
        .name = (variant), .setting = (depth), .parameter = (plan), .quern = with_quern,           \
        .peer = with_libuv, .peer_name = "libuv", .target = (least)                                \
    }

static const bench_variant cached_variants[] = {
    BESIDE_LIBUV("main", NULL, CACHED_32, 3),
    BESIDE_LIBUV("one", NULL, CACHED_1, 2),
    {.name = "bare",
     .parameter = CACHED_1,
     .quern = with_quern,
     .peer = with_pread,
     .peer_name = "pread"},
};

static const bench_case file_cached = {
    .name = "file-cached",
    .summary = "random 4 KiB reads from the page cache: 32 in flight, and one",
    .per_backend = true,
    .rounds = 5,
    .metrics = {{.name = "time", .unit = "ns/read"}, {.name = "cpu", .unit = "ns/read"}},
    .variants = cached_variants,
    .variant_count = BENCH_COUNT(cached_variants),
};
BENCH_REGISTER(file_cached)

static const bench_variant cold_variants[] = {
    {.name = "main",
     .parameter = COLD_64,
     .quern = with_quern,
     .peer = with_bare_ring,
     .peer_name = "bare io_uring",
     .target = 0.95},
    BESIDE_LIBUV("libuv", NULL, COLD_64, 0),
};

static const bench_case file_cold = {
    .name = "file-cold",
    .summary = "random 4 KiB reads from the disk, 64 in flight",
    .per_backend = true,
    .rounds = 5,
    .metrics = {{.name = "time", .unit = "ns/read"}, {.name = "cpu", .unit = "ns/read"}},
    .variants = cold_variants,
    .variant_count = BENCH_COUNT(cold_variants),
};
BENCH_REGISTER(file_cold)

static const bench_variant write_variants[] = {
    BESIDE_LIBUV("main", "1", WRITE_1, 1),    BESIDE_LIBUV("main", "32", WRITE_32, 1),
    BESIDE_LIBUV("append", "1", APPEND_1, 1), BESIDE_LIBUV("append", "32", APPEND_32, 1),
    BESIDE_LIBUV("sync", "1", COMMIT_1, 1),   BESIDE_LIBUV("sync", "32", COMMIT_32, 1),
};

static const bench_case file_write = {
    .name = "file-write",
    .summary = "random 4 KiB writes, 256 B appends, and appends with a sync; 1 and 32 in flight",
    .per_backend = true,
    .rounds = 3,
    .metrics = {{.name = "time", .unit = "ns/write"}, {.name = "cpu", .unit = "ns/write"}},
    .variants = write_variants,
    .variant_count = BENCH_COUNT(write_variants),
};
BENCH_REGISTER(file_write)
