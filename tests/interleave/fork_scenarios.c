/* Joins: a pop against a thief and the monitor, and a joiner's sleep. */
#include "scenarios.h"

enum {
    MOST_LEAVES = 24
};

static struct forking {
    quern_runtime *runtime;
    quern_task task;
    int runs[MOST_LEAVES], leaves, met, finished;
    bool last_two_meet;
} state;

struct range {
    int begin, end;
};

static void run_leaf(int leaf) {
    for (int pause = choose(4) == 0 ? choose(20) : 0; pause > 0; pause--)
        explorer_yield();
    if (state.last_two_meet && leaf >= state.leaves - 2) {
        state.met++;
        await(&state.met, 2);
    }
    REQUIRE(++state.runs[leaf] == 1);
}

static void run_range(void *argument) {
    struct range *range = argument;
    if (range->end - range->begin == 1) {
        run_leaf(range->begin);
        return;
    }
    int middle = range->begin + 1 + choose(range->end - range->begin - 1);
    struct range left = {range->begin, middle}, right = {middle, range->end};
    quern_parallel_join(quern_pool(state.runtime), run_range, &left, run_range, &right);
    for (int i = range->begin; i < range->end; i++)
        REQUIRE(state.runs[i] == 1);
}

static void run_tree(quern_task *task) {
    (void)task;
    run_range(&(struct range){0, state.leaves});
    state.finished++;
}

static void fork_and_join(bool with_monitor, bool last_two_meet) {
    state = (struct forking){.runtime = begin_runtime(2 + choose(2)),
                             .leaves = 2 + choose(MOST_LEAVES - 1),
                             .last_two_meet = last_two_meet};
    hold_deadlines(!with_monitor);
    if (choose(2))
        run_tree(NULL);
    else
        REQUIRE(quern_post(&state.task, quern_pool(state.runtime), run_tree) == QUERN_OK);
    await(&state.finished, 1);
    end_runtime(state.runtime);
}

static void joins_without_the_monitor(void) {
    fork_and_join(false, false);
}

static void joins_against_the_monitor(void) {
    fork_and_join(true, false);
}

/* The fork of an owner that has stopped must be taken, even if it was private. */
static void forks_that_wait_for_each_other(void) {
    fork_and_join(true, true);
}

const struct scenario fork_scenarios[] = {
    {"joins_without_the_monitor", joins_without_the_monitor},
    {"joins_against_the_monitor", joins_against_the_monitor},
    {"forks_that_wait_for_each_other", forks_that_wait_for_each_other},
    {NULL, NULL}};
