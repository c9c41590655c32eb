/* uv_bridge FILE...: a libuv program that has Quern read files and count their lines on its pool.
 * The results come back on the program's loop, which ends by itself after the last. */
#include <quern.h>
#include <quern/uv.h>
#include <stdio.h>
#include <stdlib.h>

/* Each file that is being counted takes a descriptor and a block. */
enum {
    FILES_AT_ONCE = 8
};

struct count {
    quern_op op;
    const char *path;
    quern_handle *file;
    int status;
    uint64_t offset, lines;
    char block[65536];
};

static quern_runtime *runtime;
static quern_uv_bridge *bridge;
/* Only the loop's thread touches these, so they need no lock. */
static uint64_t total_lines;
static bool failed;
static char **waiting_paths; /* They end with NULL. */

static void start_next(void);

static void check(int status, const char *what) {
    if (status < 0) {
        fprintf(stderr, "uv_bridge: %s: %s\n", what, quern_strerror(status));
        exit(EXIT_FAILURE);
    }
}

/* On the loop. */
static void report(quern_op *op) {
    struct count *count = QUERN_CONTAINER_OF(op, struct count, op);
    if (count->status < 0)
        fprintf(stderr, "uv_bridge: %s: %s\n", count->path, quern_strerror(count->status));
    else
        printf("%llu %s\n", (unsigned long long)count->lines, count->path);
    failed |= count->status < 0;
    total_lines += count->status < 0 ? 0 : count->lines;
    free(count);
    start_next();
    quern_uv_bridge_unhold(bridge);
}

/* On the pool, for several files at once. */
static void on_read(quern_op *op) {
    struct count *count = QUERN_CONTAINER_OF(op, struct count, op);
    count->status = op->status;
    count->offset += op->bytes;
    for (size_t i = 0; i < op->bytes; i++)
        count->lines += count->block[i] == '\n';
    if (op->status == 0 && op->bytes != 0) {
        quern_file_read(op, count->file, count->block, sizeof count->block, count->offset, on_read);
    } else {
        quern_op_set_executor(op, quern_uv_bridge_executor(bridge));
        quern_close(op, count->file, report);
    }
}

/* On the loop. */
static void on_opened(quern_op *op) {
    struct count *count = QUERN_CONTAINER_OF(op, struct count, op);
    count->status = op->status;
    count->file = op->opened;
    quern_uv_bridge_hold(bridge); /* The reads are the pool's, and would not keep the loop alive. */
    if (op->status < 0)
        report(op);
    else
        quern_file_read(op, count->file, count->block, sizeof count->block, 0, on_read);
}

/* On the loop's thread. */
static void start_next(void) {
    if (*waiting_paths == NULL)
        return;
    struct count *count = calloc(1, sizeof *count);
    check(count ? 0 : QUERN_ENOMEM, *waiting_paths);
    count->path = *waiting_paths++;
    quern_op_set_executor(&count->op, quern_uv_bridge_executor(bridge));
    quern_file_open(&count->op, quern_pool(runtime), count->path, QUERN_OPEN_READ, on_opened);
    if (*waiting_paths == NULL)
        quern_uv_bridge_close(bridge, NULL, NULL); /* It closes once nothing is pending. */
}

int main(int argc, char **argv) {
    uv_loop_t *loop = uv_default_loop();
    check(argc < 2 ? QUERN_EINVAL : 0, "name at least one file");
    check(quern_runtime_create(NULL, &runtime), "cannot start");
    check(quern_uv_bridge_create(runtime, loop, &bridge), "cannot join the loop");
    waiting_paths = argv + 1;
    for (int i = 0; i < FILES_AT_ONCE; i++)
        start_next();
    uv_run(loop, UV_RUN_DEFAULT);
    printf("%llu in all\n", (unsigned long long)total_lines);
    check(ferror(stdout) || fclose(stdout) != 0 ? QUERN_EIO : 0, "cannot write");
    return quern_runtime_destroy(runtime) < 0 || uv_loop_close(loop) < 0 || failed;
}
