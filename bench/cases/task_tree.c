/* task-tree: each task spawns two, two million in all, on two threads, one on each core.
 *
 * On both sides children join at their parent, which adds up how many tasks ran below it. So the
 * root learns that the tree is done, and its size, without a counter that all tasks share.
 *
 * Quern's tasks are the caller's memory. Here they come from a free list for each thread, filled by
 * malloc, which is also how oneTBB gets its own; the variant `malloc` does without the list.
 *
 * In `main` both children go through the scheduler, with oneTBB's task groups. In `invoke` oneTBB
 * uses parallel_invoke, its fastest way to fork and join, which queues only one child of the two.
 */
#include "task_tree.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    DEPTH = 20,
    TASKS = (2 << DEPTH) - 1,
    TREES = 4
};

enum task_source {
    FREE_LIST,
    MALLOC
};

struct node {
    quern_task task;
    struct node *parent;        /* On a free list, the next node. */
    atomic_uint first_finished; /* The size of the subtree that finished first, or 0. */
    unsigned depth;
};

static enum task_source source;
static quern_executor *pool;
static quern_wait_group *finished;
static uint64_t tree_size;
static _Thread_local struct node *free_nodes;

static struct node *take_node(void) {
    struct node *node = free_nodes;
    if (!node)
        return bench_malloc(sizeof *node);
    free_nodes = node->parent;
    return node;
}

static void give_node(struct node *node) {
    if (source == MALLOC) {
        free(node);
        return;
    }
    node->parent = free_nodes;
    free_nodes = node;
}

/* The second child to finish goes on to finish its parent. */
static void finish(struct node *node) {
    unsigned size = 1;
    for (;;) {
        struct node *parent = node->parent;
        give_node(node);
        if (!parent)
            break;
        /* Pairs with the sibling's exchange. */
        unsigned sibling =
            atomic_exchange_explicit(&parent->first_finished, size, memory_order_acq_rel);
        if (sibling == 0)
            return;
        size += sibling + 1;
        node = parent;
    }
    tree_size = size;
    bench_check(quern_wait_group_done(finished), "quern_wait_group_done");
}

static void run_node(quern_task *task);

static void spawn(struct node *parent, unsigned depth) {
    struct node *node = take_node();
    node->parent = parent;
    node->depth = depth;
    atomic_init(&node->first_finished, 0);
    bench_check(quern_post(&node->task, pool, run_node), "quern_post");
}

static void run_node(quern_task *task) {
    struct node *node = QUERN_CONTAINER_OF(task, struct node, task);
    unsigned depth = node->depth;
    if (depth == 0) {
        finish(node);
        return;
    }
    spawn(node, depth - 1);
    spawn(node, depth - 1);
}

static uint64_t run_quern_tree(unsigned depth) {
    quern_wait_group_add(finished, 1);
    spawn(NULL, depth);
    bench_check(quern_wait_group_wait(finished, QUERN_FOREVER), "quern_wait_group_wait");
    return tree_size;
}

static void run_trees(uint64_t (*run_tree)(unsigned depth), int count) {
    for (int i = 0; i < count; i++)
        if (run_tree(DEPTH) != TASKS)
            bench_fail("a tree ran the wrong number of tasks");
}

static void measure(uint64_t (*run_tree)(unsigned depth), double *values) {
    run_trees(run_tree, 1);
    uint64_t cpu_ns = bench_cpu_ns(0);
    uint64_t start_ns = bench_now_ns();
    run_trees(run_tree, TREES);
    values[0] = (double)(bench_now_ns() - start_ns) / (TREES * TASKS);
    values[1] = (double)(bench_cpu_ns(0) - cpu_ns) / (TREES * TASKS);
}

static void with_quern(const bench_trial *trial, double *values) {
    quern_runtime *runtime = bench_pinned_runtime(trial, BENCH_BOTH_CORES);
    source = (enum task_source)trial->parameter;
    pool = quern_pool(runtime);
    bench_check(quern_wait_group_create(runtime, &finished), "quern_wait_group_create");
    measure(run_quern_tree, values);
}

static void with_tbb_groups(const bench_trial *trial, double *values) {
    (void)trial;
    task_tree_tbb_start();
    measure(task_tree_tbb_groups, values);
}

static void with_tbb_invoke(const bench_trial *trial, double *values) {
    (void)trial;
    task_tree_tbb_start();
    measure(task_tree_tbb_invoke, values);
}

static const bench_variant variants[] = {
    {.name = "main",
     .parameter = FREE_LIST,
     .quern = with_quern,
     .peer = with_tbb_groups,
     .peer_name = "oneTBB",
     .target = 3},
    {.name = "malloc",
     .parameter = MALLOC,
     .quern = with_quern,
     .peer = with_tbb_groups,
     .peer_name = "oneTBB"},
    {.name = "invoke",
     .parameter = FREE_LIST,
     .quern = with_quern,
     .peer = with_tbb_invoke,
     .peer_name = "oneTBB parallel_invoke"},
};

static const bench_case task_tree = {
    .name = "task-tree",
    .summary = "each task spawns two, 2 million in all, 2 workers",
    .rounds = 5,
    .metrics = {{.name = "time", .unit = "ns/task"}, {.name = "cpu", .unit = "ns/task"}},
    .variants = variants,
    .variant_count = BENCH_COUNT(variants),
};
BENCH_REGISTER(task_tree)
