/* task-tree on oneTBB. The calling thread is one of the two that work. */
#include "task_tree.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/task_group.h>
#include <oneapi/tbb/task_scheduler_observer.h>

namespace {

/* A group for each parent, since one for the whole tree is a counter that both threads fight over.
 * Sharing one context between the groups would be such a fight too, at twice the time. */
uint64_t spawn_both(unsigned depth) {
    if (depth == 0)
        return 1;
    uint64_t left = 0;
    uint64_t right = 0;
    tbb::task_group group;
    group.run([&] { left = spawn_both(depth - 1); });
    group.run([&] { right = spawn_both(depth - 1); });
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

struct one_thread_a_core : tbb::task_scheduler_observer {
    void on_scheduler_entry(bool is_worker) override {
        bench_pin(is_worker ? BENCH_SERVER_CORE : BENCH_LOAD_CORE);
    }
};

} // namespace

void task_tree_tbb_start(void) {
    static const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, 2);
    static one_thread_a_core observer;
    observer.observe();
}

uint64_t task_tree_tbb_groups(unsigned depth) {
    return spawn_both(depth);
}

uint64_t task_tree_tbb_invoke(unsigned depth) {
    tbb::task_group_context context;
    return invoke_both(depth, context);
}
