/* task-submit: a thread outside the pool hands a million tasks to two workers.
 *
 * The submitter has one core and the pool the other. Left alone, a kernel may keep all three
 * threads on one core for a trial this short, and then no cache line ever has to move.
 *
 * Quern and libuv take their tasks from an array made beforehand; Tokio allocates each, which its
 * users cannot avoid. Each task counts its own runs, and the
 * clock stops when the submitter has seen them all, so no counter is shared. libuv must also pass
 * each request back through its loop; that is left out of its time. */
#include "peer.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <uv.h>

enum {
    TASKS = 1000000,
    WARM_UP_TASKS = 100000
};

/* The start of each side's array element. */
typedef struct run_count {
    atomic_uint runs;
} run_count;

static void count_run(run_count *count) {
    unsigned runs = atomic_load_explicit(&count->runs, memory_order_relaxed);
    /* Pairs with the loads in await_runs(). */
    atomic_store_explicit(&count->runs, runs + 1, memory_order_release);
}

static void await_runs(char *items, size_t stride, size_t count) {
    for (size_t i = 0; i < count; i++) {
        run_count *item = (run_count *)(void *)(items + i * stride);
        while (atomic_load(&item->runs) == 0)
            bench_sleep(20 * QUERN_MICROSECOND);
        if (atomic_load(&item->runs) != 1)
            bench_fail("a task ran more than once");
    }
}

static void measure(void (*submit)(void *items, size_t count), size_t stride, double *values) {
    char *warm_up = bench_allocate(WARM_UP_TASKS, stride);
    char *items = bench_allocate(TASKS, stride);
    bench_pin(BENCH_SERVER_CORE); /* libuv starts its pool at the first task. */
    submit(warm_up, WARM_UP_TASKS);
    bench_pin(BENCH_LOAD_CORE);
    await_runs(warm_up, stride, WARM_UP_TASKS);

    uint64_t cpu_ns = bench_cpu_ns(0);
    uint64_t start_ns = bench_now_ns();
    submit(items, TASKS);
    await_runs(items, stride, TASKS);
    values[0] = (double)(bench_now_ns() - start_ns) / TASKS;
    bench_sleep(QUERN_MILLISECOND); /* The workers' CPU time is exact once they sleep. */
    values[1] = (double)(bench_cpu_ns(0) - cpu_ns) / TASKS;
}

struct posted_item {
    run_count count;
    quern_task task;
};

static quern_executor *pool;

static void run_quern_item(quern_task *task) {
    count_run(&QUERN_CONTAINER_OF(task, struct posted_item, task)->count);
}

static void submit_to_quern(void *items, size_t count) {
    struct posted_item *item = items;
    for (size_t i = 0; i < count; i++)
        bench_check(quern_post(&item[i].task, pool, run_quern_item), "quern_post");
}

static void with_quern(const bench_trial *trial, double *values) {
    pool = quern_pool(bench_pinned_runtime(trial, BENCH_SERVER_CORE));
    measure(submit_to_quern, sizeof(struct posted_item), values);
}

struct libuv_item {
    run_count count;
    uv_work_t work;
};

static void run_libuv_item(uv_work_t *work) {
    count_run(&QUERN_CONTAINER_OF(work, struct libuv_item, work)->count);
}

static void submit_to_libuv(void *items, size_t count) {
    struct libuv_item *item = items;
    uv_loop_t *loop = uv_default_loop();
    for (size_t i = 0; i < count; i++)
        bench_check_uv(uv_queue_work(loop, &item[i].work, run_libuv_item, NULL), "uv_queue_work");
}

static void with_libuv(const bench_trial *trial, double *values) {
    (void)trial;
    bench_check_os(setenv("UV_THREADPOOL_SIZE", "2", 1), "setenv");
    measure(submit_to_libuv, sizeof(struct libuv_item), values);
}

static void with_tokio(const bench_trial *trial, double *values) {
    (void)trial;
    peer_measure("rust/task_submit", TASKS, values);
}

static const bench_variant variants[] = {
    {.name = "main", .quern = with_quern, .peer = with_tokio, .peer_name = "Tokio", .target = 10},
    {.name = "libuv", .quern = with_quern, .peer = with_libuv, .peer_name = "libuv"},
};

static const bench_case task_submit = {
    .name = "task-submit",
    .summary = "a million tasks from a thread outside the pool, 2 workers",
    .rounds = 7,
    .metrics = {{.name = "time", .unit = "ns/task"}, {.name = "cpu", .unit = "ns/task"}},
    .variants = variants,
    .variant_count = BENCH_COUNT(variants),
};
BENCH_REGISTER(task_submit)
