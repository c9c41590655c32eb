/* Each block and record begins and ends with a stamp that says which one it is. */
#include "file_load.h"

#include <fcntl.h>
#include <unistd.h>

#define LONGEST_NS (600 * QUERN_MILLISECOND)

enum {
    WARM_BLOCKS = 16384,
    COLD_BLOCKS = 32768
};

static file_plan plan;
static int file;
static uint32_t blocks;
static file_caller callers[FILE_MOST_DEPTH];
static uint64_t stamps[COLD_BLOCKS];
static uint32_t cold_order[COLD_BLOCKS];
static uint64_t start_ns;
static uint64_t start_cpu_ns;

static void set_stamp(uint64_t *data, size_t size, uint64_t stamp) {
    data[0] = data[size / sizeof *data - 1] = stamp;
}

static void check_stamp(const uint64_t *data, size_t size, uint64_t stamp) {
    if (data[0] != stamp || data[size / sizeof *data - 1] != stamp)
        bench_fail("the file's data is wrong");
}

static uint64_t make_stamp(uint32_t owner, uint32_t sequence) {
    return (uint64_t)owner << 32 | sequence;
}

static void shuffle_cold_order(void) {
    uint64_t random = 1;
    for (uint32_t block = 0; block < blocks; block++) {
        uint32_t other = bench_random(&random, block + 1);
        cold_order[block] = cold_order[other];
        cold_order[other] = block;
    }
}

int file_load_create(const file_plan *chosen) {
    plan = *chosen;
    file = bench_scratch_file();
    if (plan.work < FILE_APPEND)
        blocks = plan.work == FILE_READ_COLD ? COLD_BLOCKS : WARM_BLOCKS;
    for (uint32_t block = 0; block < blocks; block++) {
        stamps[block] = make_stamp(block, UINT32_MAX);
        set_stamp(callers[0].data, FILE_BLOCK_SIZE, stamps[block]);
        if (write(file, callers[0].data, FILE_BLOCK_SIZE) != FILE_BLOCK_SIZE)
            bench_fail("%s: the disk is full", bench_scratch_folder());
    }
    if (plan.work == FILE_READ_COLD) {
        bench_evict(file, (size_t)blocks * FILE_BLOCK_SIZE);
        shuffle_cold_order();
    }
    return file;
}

file_caller *file_load_start(int descriptor) {
    /* Reading ahead would warm the blocks that are yet to come. */
    if (plan.work == FILE_READ_COLD && posix_fadvise(descriptor, 0, 0, POSIX_FADV_RANDOM) != 0)
        bench_fail("posix_fadvise failed");
    for (uint32_t i = 0; i < plan.depth; i++)
        callers[i] = (file_caller){.size = blocks ? FILE_BLOCK_SIZE : FILE_RECORD_SIZE,
                                   .random = i * UINT64_C(0x9E3779B97F4A7C15),
                                   .index = i};
    start_cpu_ns = bench_cpu_ns(0);
    start_ns = bench_now_ns();
    return callers;
}

bool file_load_next(file_caller *caller) {
    if (caller->finished == plan.operations / plan.depth ||
        (caller->finished % 32 == 31 && bench_now_ns() - start_ns > LONGEST_NS))
        return false;
    uint32_t block = 0;
    switch (plan.work) {
    case FILE_READ_CACHED:
        block = bench_random(&caller->random, blocks);
        break;
    case FILE_READ_COLD: /* No block is read twice. */
        block = cold_order[caller->finished * plan.depth + caller->index];
        break;
    case FILE_WRITE: /* No two callers write one block, so its last stamp is known. */
        block = caller->index * (blocks / plan.depth) +
                bench_random(&caller->random, blocks / plan.depth);
        stamps[block] = make_stamp(block, caller->finished);
        set_stamp(caller->data, caller->size, stamps[block]);
        break;
    case FILE_APPEND:
    case FILE_COMMIT:
        set_stamp(caller->data, caller->size, make_stamp(caller->index, caller->finished));
        break;
    }
    caller->offset = (uint64_t)block * FILE_BLOCK_SIZE;
    return true;
}

void file_load_finished(file_caller *caller, size_t bytes) {
    if (bytes != caller->size)
        bench_fail("a transfer was cut short");
    if (plan.work < FILE_WRITE)
        check_stamp(caller->data, bytes,
                    make_stamp((uint32_t)(caller->offset / FILE_BLOCK_SIZE), UINT32_MAX));
    caller->finished++;
}

static const uint64_t *read_back(uint64_t position, size_t size) {
    if (pread(file, callers[0].data, size, (off_t)(position * size)) != (ssize_t)size)
        bench_fail("the file is too short");
    return callers[0].data;
}

static void check_records(uint64_t count) {
    uint32_t seen[FILE_MOST_DEPTH] = {0};
    if (lseek(file, 0, SEEK_END) != (off_t)(count * FILE_RECORD_SIZE))
        bench_fail("the file's size is wrong");
    for (uint64_t position = 0; position < count; position++) {
        const uint64_t *record = read_back(position, FILE_RECORD_SIZE);
        uint32_t owner = (uint32_t)(record[0] >> 32) % FILE_MOST_DEPTH;
        check_stamp(record, FILE_RECORD_SIZE, make_stamp(owner, seen[owner]++));
    }
}

void file_load_stop(double *values) {
    uint64_t elapsed_ns = bench_now_ns() - start_ns;
    bench_sleep(QUERN_MILLISECOND); /* The threads' CPU time is exact once they sleep. */
    uint64_t count = 0;
    for (uint32_t i = 0; i < plan.depth; i++)
        count += callers[i].finished;
    values[0] = (double)elapsed_ns / (double)count;
    values[1] = (double)(bench_cpu_ns(0) - start_cpu_ns) / (double)count;

    if (plan.work >= FILE_APPEND)
        check_records(count);
    else if (plan.work == FILE_WRITE)
        for (uint32_t block = 0; block < blocks; block++)
            check_stamp(read_back(block, FILE_BLOCK_SIZE), FILE_BLOCK_SIZE, stamps[block]);
}
