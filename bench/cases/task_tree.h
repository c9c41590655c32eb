#ifndef BENCH_TASK_TREE_H
#define BENCH_TASK_TREE_H

#include "bench.h"

QUERN_BEGIN_DECLS

/* Limits oneTBB to two threads, and pins each to a core. */
void task_tree_tbb_start(void);

/* Each runs a tree with `depth` levels below its root on oneTBB, and returns how many tasks ran. */
uint64_t task_tree_tbb_groups(unsigned depth);
uint64_t task_tree_tbb_invoke(unsigned depth);

QUERN_END_DECLS

#endif
