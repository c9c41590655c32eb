/* task-tree on oneTBB. The calling thread is one of the two that work. */
#include "task_tree.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/task_group.h>

namespace {

/* A group for each parent, since one for the whole tree is a counter that both threads fight over.
 * Sharing the context saves binding one to each group. */
uint64_t spawn_both(unsigned depth, tbb::task_group_context &context) {
    if (depth == 0)
        return 1;
    uint64_t left = 0;
    uint64_t right = 0;
    tbb::task_group group(context);
    group.run([&] { left = spawn_both(depth - 1, context); });
    group.run([&] { right = spawn_both(depth - 1, context); });
    group.wait();
    return left + right + 1;
}

/* This keeps both children on the parent's stack, and queues only one of them. */
uint64_t invoke_both(unsigned depth, tbb::task_group_context &context) {
    if (depth == 0)
        return 1;
    uint64_t left = 0;
    uint64_t right = 0;
    tbb::parallel_invoke([&] { left = invoke_both(depth - 1, context); },
                         [&] { right = invoke_both(depth - 1, context); }, context);
    return left + right + 1;
}

uint64_t run_tree(uint64_t (*root)(unsigned, tbb::task_group_context &), unsigned depth) {
    static const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, 2);
    tbb::task_group_context context;
    return root(depth, context);
}

} // namespace

uint64_t task_tree_tbb_groups(unsigned depth) {
    return run_tree(spawn_both, depth);
}

uint64_t task_tree_tbb_invoke(unsigned depth) {
    return run_tree(invoke_both, depth);
}
