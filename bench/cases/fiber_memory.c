/* fiber-memory: what a million parked fibers add to the resident memory and the page tables. */
#include "peer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIBERS = 1000000
};

static quern_wait_group *parked;
static quern_channel *never;

static double used_bytes(void) {
    FILE *status = fopen("/proc/self/status", "re");
    if (!status)
        bench_fail("cannot read /proc/self/status");
    double kib = 0;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, "VmRSS:", 6) == 0 || strncmp(line, "VmPTE:", 6) == 0)
            kib += strtod(line + 6, NULL);
    fclose(status);
    return 1024 * kib;
}

static int park(void *pool) {
    char item;
    quern_op op = {0};
    QUERN_START(quern_channel_receive, &op, never, &item, pool);
    quern_wait_group_done(parked);
    return quern_await(&op);
}

static void with_quern(const bench_trial *trial, double *values) {
    quern_runtime *runtime = bench_runtime(trial);
    quern_executor *pool = quern_pool(runtime);
    bench_check(quern_channel_create(runtime, 1, 1, &never), "quern_channel_create");
    bench_check(quern_wait_group_create(runtime, &parked), "quern_wait_group_create");
    quern_wait_group_add(parked, FIBERS);
    double before = used_bytes();
    for (int i = 0; i < FIBERS; i++) {
        int status = quern_fiber_spawn(pool, NULL, park, pool, NULL);
        if (status == QUERN_ENOSTACK)
            bench_skip("a million stacks need Linux 6.13, or a higher vm.max_map_count");
        bench_check(status, "quern_fiber_spawn");
    }
    bench_check(quern_wait_group_wait(parked, QUERN_FOREVER), "quern_wait_group_wait");
    values[0] = (used_bytes() - before) / FIBERS;
}

static void with_go(const bench_trial *trial, double *values) {
    (void)trial;
    peer_measure("go/fiber_memory", FIBERS, values);
}

static const bench_variant variants[] = {
    {.name = "main",
     .quern = with_quern,
     .peer = with_go,
     .peer_name = "Go",
     .target = 0.5,
     .limit = 5 * 1024},
};

static const bench_case fiber_memory = {
    .name = "fiber-memory",
    .summary = "a million parked fibers, page tables included",
    .rounds = 1,
    .metrics = {{.name = "memory", .unit = "B/fiber"}},
    .variants = variants,
    .variant_count = BENCH_COUNT(variants),
};
BENCH_REGISTER(fiber_memory)
