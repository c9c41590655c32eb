/* The work that the file cases give to each side, and the checks on its results. */
#ifndef BENCH_FILE_LOAD_H
#define BENCH_FILE_LOAD_H

#include "bench.h"

enum {
    FILE_BLOCK_SIZE = 4096,
    FILE_RECORD_SIZE = 256,
    FILE_MOST_DEPTH = 64
};

typedef enum file_work {
    FILE_READ_CACHED,
    FILE_READ_COLD,
    FILE_WRITE,  /* Overwrites random blocks. */
    FILE_APPEND, /* Adds records, in call order. */
    FILE_COMMIT  /* The same, each durable before its writer goes on. */
} file_work;

typedef struct file_plan {
    file_work work;
    uint32_t depth;
    uint32_t operations; /* In all; fewer if they take too long. */
    const char *libuv_threads;
} file_plan;

/* One of `depth` callers that each keep one operation in flight. They share nothing that changes.
 */
typedef struct file_caller {
    _Alignas(64) uint64_t data[FILE_BLOCK_SIZE / sizeof(uint64_t)];
    size_t size;
    uint64_t offset;
    uint64_t random;
    uint32_t index;
    uint32_t finished;
} file_caller;

/* Makes the file, which has no name and so goes with the process. Returns its descriptor. */
int file_load_create(const file_plan *chosen);

/* Starts the clock, and returns the callers. `descriptor` is the one that they will use. */
file_caller *file_load_start(int descriptor);

/* Sets up the caller's next operation. False if it has done its share. */
bool file_load_next(file_caller *caller);

/* Checks the operation that has just moved `bytes`. */
void file_load_finished(file_caller *caller, size_t bytes);

/* Stores the time and the CPU time of an operation, then checks what was written. */
void file_load_stop(double *values);

void file_run_quern(const bench_trial *trial, const file_plan *plan, double *values);
void file_run_libuv(const file_plan *chosen, double *values);

#endif
