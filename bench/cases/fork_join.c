/* fork-join: joins and loops on two threads, one on each core. The work starts on one of the two.
 *
 * `main` is a binary tree of two million empty tasks. `loop` reduces a picture of the Mandelbrot
 * set, whose pixels take 1 to 500 steps; most of the slow ones lie in the last third. `short-loops`
 * reduces the same picture with a loop for each row, so that starting and ending loops counts. */
#include "fork_join.h"
#include "peer.h"
#include "task_tree.h"

enum {
    DEPTH = 20,
    TASKS = (2 << DEPTH) - 1,
    TREES = 20,
    WIDTH = 512,
    HEIGHT = 256,
    PIXELS = WIDTH * HEIGHT,
    MOST_STEPS = 500,
    PICTURES = 3
};

static quern_executor *pool;

struct tree {
    unsigned depth;
    uint64_t tasks;
};

static void count_tasks(void *argument);

/* Apart, so that a leaf sets up no stack frame. */
__attribute__((noinline)) static void count_children(struct tree *tree) {
    struct tree left, right;
    left.depth = right.depth = tree->depth - 1;
    quern_parallel_join(pool, count_tasks, &left, count_tasks, &right);
    tree->tasks = left.tasks + right.tasks + 1;
}

static void count_tasks(void *argument) {
    struct tree *tree = argument;
    if (tree->depth == 0)
        tree->tasks = 1;
    else
        count_children(tree);
}

static void run_trees(uint64_t count) {
    while (count-- > 0) {
        struct tree tree = {DEPTH, 0};
        count_tasks(&tree);
        if (tree.tasks != TASKS)
            bench_fail("a tree ran the wrong number of tasks");
    }
}

static void measure_trees(double *values) {
    run_trees(1);
    bench_measure(run_trees, TREES, (uint64_t)TREES * TASKS, values);
}

__attribute__((noinline)) uint64_t fork_join_pixels(size_t begin, size_t end) {
    uint64_t steps = 0;
    for (size_t pixel = begin; pixel < end; pixel++) {
        size_t row = pixel / WIDTH, column = pixel % WIDTH;
        double real = (double)column * 3 / WIDTH - 2, imaginary = (double)row * 1.5 / HEIGHT - 1.5;
        double x = 0, y = 0;
        for (int step = 0; step < MOST_STEPS && x * x + y * y <= 4; step++, steps++) {
            double next_x = x * x - y * y + real;
            y = 2 * x * y + imaginary;
            x = next_x;
        }
    }
    return steps;
}

static int fold_pixels(void *sum, size_t begin, size_t end, void *first) {
    *(uint64_t *)sum += fork_join_pixels(*(size_t *)first + begin, *(size_t *)first + end);
    return 0;
}

static void add(void *left, void *right, void *context) {
    (void)context;
    *(uint64_t *)left += *(uint64_t *)right;
}

static uint64_t quern_pixels(size_t begin, size_t end) {
    static const quern_reducer reducer = {sizeof(uint64_t), NULL, fold_pixels, add};
    uint64_t sum = 0;
    bench_check(quern_parallel_reduce_sync(pool, end - begin, &reducer, &begin, &sum),
                "quern_parallel_reduce_sync");
    return sum;
}

static uint64_t (*reduce_pixels)(size_t begin, size_t end);
static size_t pixels_a_loop;
static uint64_t expected_steps;

static void run_pictures(uint64_t count) {
    while (count-- > 0) {
        uint64_t steps = 0;
        for (size_t begin = 0; begin < PIXELS; begin += pixels_a_loop)
            steps += reduce_pixels(begin, begin + pixels_a_loop);
        if (steps != expected_steps)
            bench_fail("a loop gave the wrong sum");
    }
}

static void measure_pictures(double *values) {
    expected_steps = fork_join_pixels(0, PIXELS);
    run_pictures(1);
    bench_measure(run_pictures, PICTURES, (uint64_t)PICTURES * PIXELS, values);
}

struct measurement {
    quern_task task;
    void (*measure)(double *values);
    double *values;
};

static void run_measurement(quern_task *task) {
    struct measurement *measurement = QUERN_CONTAINER_OF(task, struct measurement, task);
    measurement->measure(measurement->values);
    quern_runtime_stop(quern_executor_runtime(pool));
}

static void with_quern(const bench_trial *trial, double *values) {
    static struct measurement measurement;
    quern_runtime *runtime = bench_pinned_runtime(trial, BENCH_BOTH_CORES);
    pool = quern_pool(runtime);
    reduce_pixels = quern_pixels;
    pixels_a_loop = (size_t)trial->parameter;
    measurement.measure = pixels_a_loop ? measure_pictures : measure_trees;
    measurement.values = values;
    bench_check(quern_post(&measurement.task, pool, run_measurement), "quern_post");
    bench_check(quern_runtime_wait(runtime), "quern_runtime_wait");
}

static void with_rayon(const bench_trial *trial, double *values) {
    (void)trial;
    peer_measure("rust/fork_join", TREES, values);
}

static void with_tbb(const bench_trial *trial, double *values) {
    task_tree_tbb_start();
    reduce_pixels = fork_join_tbb_pixels;
    pixels_a_loop = (size_t)trial->parameter;
    measure_pictures(values);
}

#define TBB .quern = with_quern, .peer = with_tbb, .peer_name = "oneTBB"

static const bench_variant variants[] = {
    {.name = "main", .quern = with_quern, .peer = with_rayon, .peer_name = "Rayon", .target = 2},
    {.name = "loop", .parameter = PIXELS, TBB, .target = 1},
    {.name = "short-loops", .parameter = WIDTH, TBB},
};

static const bench_case fork_join = {
    .name = "fork-join",
    .summary = "a binary tree of empty joins, and an uneven parallel loop; 2 threads",
    .rounds = 7,
    .metrics = {{.name = "time", .unit = "ns/item"}, {.name = "cpu", .unit = "ns/item"}},
    .variants = variants,
    .variant_count = BENCH_COUNT(variants),
};
BENCH_REGISTER(fork_join)
