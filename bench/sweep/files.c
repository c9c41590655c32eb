/* read and write: transfers of `input` bytes, at any offset in each chain's own part of a cached
 * file. What belongs at an offset is that offset modulo PERIOD, plus one. */
#include "chain.h"

#include "win32/chains.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)

enum {
    PERIOD = 251,
    SLACK = 128 * 1024,
    SLICES = 100
};

/* A work's `kind`. */
enum {
    READS = 1,
    VECTORED = 2,
    APPENDS = 4,
    THEN_SYNCS = 8,
    THEN_TRUNCATES = 16
};

struct caller {
    chain head;
    union {
        quern_op op;
        uv_fs_t request;
        win32_transfer transfer;
    };
    char *data;
    size_t offset;
    union {
        quern_slice slices[SLICES];
        uv_buf_t buffers[SLICES];
    };
};

static const char path[] = "data";
static unsigned kind;
static size_t size;
static unsigned slice_count;
/* From a transfer's first byte in memory to its last. Quern would join slices that touch, so they
 * lie PERIOD bytes apart, which leaves a write's data as it was. */
static size_t extent;
static char *pattern;
static int descriptor;
static quern_handle *file;

static struct caller *caller_of(chain *self) {
    return QUERN_CONTAINER_OF(self, struct caller, head);
}

static void fill_file(size_t part) {
    for (size_t i = 0; i < chain_current->chains; i++)
        if (write(descriptor, pattern + i * part % PERIOD, part) != (ssize_t)part)
            bench_fail("the disk is full");
}

static void make_file(void) {
    kind = chain_current->work->kind;
    size = chain_current->input;
    slice_count = kind & VECTORED ? SLICES : 1;
    extent = size + (size_t)(slice_count - 1) * PERIOD;
    size_t part = size + SLACK;
    pattern = (char *)bench_allocate(part + PERIOD, 1);
    chain_enter_folder();
    descriptor = (int)bench_check_os(
        open(path, O_RDWR | O_CREAT | (kind & APPENDS ? O_APPEND : 0), 0600), path);
    if (!(kind & (READS | APPENDS)))
        fill_file(part); /* With zeros, since it is to be overwritten. */
    for (size_t i = 0; i < part + PERIOD; i++)
        pattern[i] = (char)(i < PERIOD ? (char)(i + 1) : pattern[i - PERIOD]);
    if (kind & READS)
        fill_file(part);
}

static void open_caller(chain *self) {
    if (self->index == 0)
        make_file();
    if (kind & READS)
        caller_of(self)->data = (char *)bench_allocate(extent, 1);
}

/* Chooses the next transfer. */
static void prepare(struct caller *caller) {
    chain *self = &caller->head;
    if (!(kind & APPENDS))
        caller->offset = self->index * (size + SLACK) + bench_random(&self->random, SLACK);
    else if (!(kind & THEN_TRUNCATES)) /* Or else the file is cut back to its first record. */
        caller->offset = self->steps * size;
    if (kind & READS)
        caller->data[0] = caller->data[extent - 1] = 0;
    else
        caller->data = pattern + caller->offset % PERIOD;
    for (unsigned i = 0; i < slice_count; i++) {
        caller->slices[i].size = size / slice_count;
        caller->slices[i].data = caller->data + i * (size / slice_count + PERIOD);
    }
}

static void finish(struct caller *caller, size_t bytes) {
    const char *expected = pattern + caller->offset % PERIOD;
    if (caller->head.phase == 0 && (bytes != size || caller->data[0] != expected[0] ||
                                    caller->data[extent - 1] != expected[size - 1]))
        bench_fail("a transfer was short, or its data wrong");
    chain_continue(&caller->head);
}

static void verify(chain *self) {
    struct caller *caller = caller_of(self);
    char *data = (char *)bench_allocate(size, 1);
    for (unsigned i = 0; (kind & READS) && i < slice_count; i++)
        memcpy(data + i * (size / slice_count), caller->slices[i].data, size / slice_count);
    if ((!(kind & READS) &&
         pread(descriptor, data, size, (off_t)caller->offset) != (ssize_t)size) ||
        memcmp(data, pattern + caller->offset % PERIOD, size) != 0)
        bench_fail("the last transfer's data is wrong");
    if ((kind & (APPENDS | THEN_TRUNCATES)) &&
        lseek(descriptor, 0, SEEK_END) != (off_t)(caller->offset + size))
        bench_fail("the file's size is wrong");
}

static void open_quern(chain *self) {
    open_caller(self);
    if (self->index == 0)
        bench_check(quern_file_adopt(chain_executor, descriptor,
                                     kind & APPENDS ? QUERN_OPEN_APPEND : 0, &file),
                    "quern_file_adopt");
}

static void on_transferred(quern_op *op) {
    bench_check(op->status, "a file operation");
    finish(QUERN_CONTAINER_OF(op, struct caller, op), op->bytes);
}

static int start_operation(struct caller *caller, quern_op *op, quern_op_fn *done) {
    if (caller->head.phase != 0)
        return kind & THEN_SYNCS ? quern_file_sync(op, file, QUERN_SYNC_DATA, done)
                                 : quern_file_truncate(op, file, caller->offset + size, done);
    prepare(caller);
    if (kind & APPENDS)
        return quern_file_append(op, file, caller->data, size, done);
    if (kind & VECTORED)
        return (kind & READS ? quern_file_read_vectored : quern_file_write_vectored)(
            op, file, caller->slices, slice_count, caller->offset, done);
    return kind & READS ? quern_file_read(op, file, caller->data, size, caller->offset, done)
                        : quern_file_write(op, file, caller->data, size, caller->offset, done);
}

static void start_quern(chain *self) {
    quern_op *op = &caller_of(self)->op;
    bench_check(start_operation(caller_of(self), op, sweep_then(op, on_transferred)),
                "starting a file operation");
}

static void on_request(uv_fs_t *request) {
    ssize_t result = request->result;
    bench_check_uv((int)result, "a file operation");
    uv_fs_req_cleanup(request);
    finish(QUERN_CONTAINER_OF(request, struct caller, request), (size_t)result);
}

static int start_request(struct caller *caller, uv_loop_t *loop, uv_fs_t *request) {
    if (caller->head.phase != 0)
        return kind & THEN_SYNCS ? uv_fs_fdatasync(loop, request, descriptor, on_request)
                                 : uv_fs_ftruncate(loop, request, descriptor,
                                                   (int64_t)(caller->offset + size), on_request);
    prepare(caller);
    return (kind & READS ? uv_fs_read
                         : uv_fs_write)(loop, request, descriptor, caller->buffers, slice_count,
                                        kind & APPENDS ? -1 : (int64_t)caller->offset, on_request);
}

static void start_libuv(chain *self) {
    bench_check_uv(start_request(caller_of(self), uv_default_loop(), &caller_of(self)->request),
                   "starting a file operation");
}

static void open_win32(chain *self) {
    open_caller(self);
    if (self->index == 0)
        win32_open_port(path);
}

static void start_win32(chain *self) {
    struct caller *caller = caller_of(self);
    prepare(caller);
    win32_start_transfer(&caller->transfer, kind & READS, caller->data, size, caller->offset);
}

static void take_transfer(void *transfer, size_t bytes) {
    finish(QUERN_CONTAINER_OF((win32_transfer *)transfer, struct caller, transfer), bytes);
}

static void pump_win32(void) {
    win32_pump(take_transfer);
}

#define WORK(flags)                                                                                \
    {                                                                                              \
        .chain_size = sizeof(struct caller), .quern = {.start = start_quern, .open = open_quern},  \
        .libuv = {.start = start_libuv, .open = open_caller},                                      \
        .win32 = {(flags) <= READS ? start_win32 : NULL, open_win32, pump_win32},                  \
        .verify = verify, .phases = (flags) >= THEN_SYNCS ? 2 : 1, .kind = (flags)                 \
    }

static const chain_work reads = WORK(READS), writes = WORK(0);
static const chain_work vectored_reads = WORK(READS | VECTORED), vectored_writes = WORK(VECTORED);
static const chain_work appends = WORK(APPENDS), syncs = WORK(THEN_SYNCS);
static const chain_work truncations = WORK(THEN_TRUNCATES), undone = WORK(APPENDS | THEN_TRUNCATES);

static const chain_plan read_plans[] = {
    {.name = "1 B", .work = &reads, .chains = 1, .input = 1},
    {.name = "20 of 700 B", .work = &reads, .chains = 20, .input = 700},
    {.name = "20 of 60 KiB", .work = &reads, .chains = 20, .input = 60 * KIB, .libuv_threads = 2},
    {.name = "4 of 1 MiB", .work = &reads, .chains = 4, .input = MIB, .libuv_threads = 2},
    {.name = "4 of 3 MiB", .work = &reads, .chains = 4, .input = 3 * MIB, .libuv_threads = 2},
    {.name = "16 MiB", .work = &reads, .chains = 1, .input = 16 * MIB},
    {.name = "100 slices", .work = &vectored_reads, .chains = 1, .input = SLICES * 300},
};
CHAIN_CASE("read", read_plans, "reads from a cached file, one or so many at a time")

static const chain_plan write_plans[] = {
    {.name = "1 B", .work = &writes, .chains = 1, .input = 1},
    {.name = "20 of 700 B", .work = &writes, .chains = 20, .input = 700},
    {.name = "20 of 60 KiB", .work = &writes, .chains = 20, .input = 60 * KIB},
    {.name = "16 MiB", .work = &writes, .chains = 1, .input = 16 * MIB},
    {.name = "100 slices", .work = &vectored_writes, .chains = 1, .input = SLICES * 300},
    {.name = "append 1 B", .work = &appends, .chains = 1, .input = 1},
    {.name = "append 1 MiB, truncate", .work = &undone, .chains = 1, .input = MIB},
    {.name = "700 B, sync", .work = &syncs, .chains = 1, .input = 700},
    {.name = "700 B, truncate", .work = &truncations, .chains = 1, .input = 700},
};
CHAIN_CASE("write", write_plans, "writes to a cached file, one or so many at a time")
