/* Tasks, stealing and lanes. */
#include "connection.h"

/* Starts a runtime whose low lane has @p workers to itself. No stand-in serves such a lane, so
 * there the workers alone must do what a test expects. */
static quern_executor *isolated_lane(uint32_t workers) {
    start_runtime((quern_config){.workers = workers + 1, .lanes[QUERN_LANE_LOW] = {workers, true}});
    return quern_pool_lane(runtime(), QUERN_LANE_LOW);
}

TEST(every_executor_runs_tasks_and_knows_its_runtime) {
    quern_executor *executors[] = {quern_pool_lane(runtime(), QUERN_LANE_HIGH), pool(),
                                   quern_pool_lane(runtime(), QUERN_LANE_LOW),
                                   quern_blocking_pool(runtime()), new_strand(pool())};
    for (size_t i = 0; i < COUNT_OF(executors); i++) {
        assert_ptr_equal(quern_executor_runtime(executors[i]), runtime());
        assert_ptr_equal(quern_executor_retain(executors[i]), executors[i]);
        quern_executor_release(executors[i]);
        struct probe *probe = post_probe(executors[i]);
        assert_completes(probe, QUERN_OK);
        assert_int_not_equal(probe->role, ROLE_NONE);
    }
    assert_ptr_equal(quern_pool_lane(runtime(), QUERN_LANE_NORMAL), pool());
    assert_null(quern_pool_lane(runtime(), QUERN_LANE_COUNT));
}

TEST(a_post_with_a_null_argument_is_refused) {
    struct probe *probe = new_probe();
    assert_status(quern_post(NULL, pool(), probe_run), QUERN_EINVAL);
    assert_status(quern_post(&probe->task, NULL, probe_run), QUERN_EINVAL);
    assert_status(quern_post(&probe->task, pool(), NULL), QUERN_EINVAL);
    assert_pending(probe);
}

enum {
    TREE_NODES = 32767,
    BURST = 20000
};

struct node {
    quern_task task;
    struct tree *tree;
    unsigned runs;
};

struct tree {
    quern_executor *executor;
    struct counter finished;
    struct node nodes[TREE_NODES];
};

static struct tree *new_tree(void) {
    struct tree *tree = NEW(struct tree);
    tree->executor = quern_pool(start_runtime((quern_config){.workers = 4}));
    for (size_t i = 0; i < TREE_NODES; i++) {
        memset(&tree->nodes[i].task, 0xa5, sizeof(quern_task));
        tree->nodes[i].tree = tree;
    }
    return tree;
}

static void check_nodes_ran_once(struct tree *tree, size_t count) {
    assert_reaches(&tree->finished, count);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    for (size_t i = 0; i < count; i++)
        assert_int_equal(tree->nodes[i].runs, 1);
}

static void run_leaf(quern_task *task) {
    struct node *node = QUERN_CONTAINER_OF(task, struct node, task);
    node->runs++;
    counter_add(&node->tree->finished);
}

static void run_branch(quern_task *task) {
    struct node *node = QUERN_CONTAINER_OF(task, struct node, task);
    struct tree *tree = node->tree;
    size_t first = 2 * (size_t)(node - tree->nodes) + 1;
    for (size_t child = first; child < first + 2 && child < TREE_NODES; child++)
        quern_post(&tree->nodes[child].task, tree->executor, run_branch);
    run_leaf(task);
}

TEST(each_task_of_a_tree_runs_once) {
    struct tree *tree = new_tree();
    assert_ok(quern_post(&tree->nodes[0].task, tree->executor, run_branch));
    check_nodes_ran_once(tree, TREE_NODES);
}

static void post_burst(void *argument) {
    struct tree *tree = argument;
    for (size_t i = 0; i < BURST; i++)
        quern_post(&tree->nodes[i].task, tree->executor, run_leaf);
}

TEST(each_task_of_a_burst_from_one_worker_runs_once) {
    struct tree *tree = new_tree();
    run_on(tree->executor, post_burst, tree);
    check_nodes_ran_once(tree, BURST);
}

TEST(each_task_of_a_burst_from_outside_the_pool_runs_once) {
    struct tree *tree = new_tree();
    join_thread(start_thread(post_burst, tree));
    check_nodes_ran_once(tree, BURST);
}

struct meeting {
    struct counter arrived, gate;
    struct guest {
        struct probe probe;
        struct meeting *meeting;
    } guests[4];
};

static void attend_meeting(quern_task *task) {
    struct meeting *meeting = QUERN_CONTAINER_OF(task, struct guest, probe.task)->meeting;
    if (counter_add(&meeting->arrived) == COUNT_OF(meeting->guests))
        counter_add(&meeting->gate);
    gate_wait(&meeting->gate);
    probe_run(task);
}

TEST(tasks_that_wait_for_each_other_all_start_on_sleeping_workers) {
    quern_executor *lane = isolated_lane(4);
    for (unsigned round = 0; round < 30; round++) {
        /* Some rounds meet workers that are asleep, and some workers that are about to be. */
        uv_sleep(round % 3);
        struct meeting *meeting = NEW(struct meeting);
        for (size_t i = 0; i < COUNT_OF(meeting->guests); i++) {
            meeting->guests[i].meeting = meeting;
            assert_ok(quern_post(&meeting->guests[i].probe.task, lane, attend_meeting));
        }
        for (size_t i = 0; i < COUNT_OF(meeting->guests); i++)
            assert_completes(&meeting->guests[i].probe, QUERN_OK);
    }
}

struct parent {
    quern_executor *executor;
    enum hold_kind kind;
    struct probe child;
};

static void spawn_and_wait(void *argument) {
    struct parent *parent = argument;
    quern_post(&parent->child.task, parent->executor, probe_run);
    occupy_thread(&parent->child.completions, parent->kind);
}

static void check_child_is_taken(quern_executor *executor, enum hold_kind kind) {
    for (unsigned round = 0; round < 10; round++) {
        uv_sleep(round % 2);
        struct parent *parent = NEW(struct parent);
        parent->executor = executor;
        parent->kind = kind;
        run_on(executor, spawn_and_wait, parent);
    }
}

TEST(another_worker_takes_the_task_of_one_that_then_blocks) {
    quern_executor *lane = isolated_lane(2);
    check_child_is_taken(lane, BLOCKING);
    check_child_is_taken(pool(), BLOCKING);
}

TEST(another_worker_takes_the_task_of_one_that_then_computes) {
    check_child_is_taken(pool(), COMPUTING);
}

TEST(more_urgent_lanes_run_first) {
    enum {
        EACH = 50
    };
    start_unaided_worker((quern_config){0});
    struct hold *worker = hold_thread(pool(), BLOCKING);
    struct probe *probes[QUERN_LANE_COUNT][EACH];
    for (int lane = QUERN_LANE_LOW; lane >= QUERN_LANE_HIGH; lane--)
        for (size_t i = 0; i < EACH; i++)
            probes[lane][i] = post_probe(quern_pool_lane(runtime(), (quern_lane)lane));
    release_hold(worker);

    /* Sums, because a lower lane gets a turn now and then so as not to starve. */
    uint64_t places[QUERN_LANE_COUNT] = {0};
    for (int lane = 0; lane < QUERN_LANE_COUNT; lane++) {
        for (size_t i = 0; i < EACH; i++) {
            assert_completes(probes[lane][i], QUERN_OK);
            places[lane] += probes[lane][i]->order;
        }
    }
    assert_true(places[QUERN_LANE_HIGH] + EACH * EACH / 2 < places[QUERN_LANE_NORMAL]);
    assert_true(places[QUERN_LANE_NORMAL] + EACH * EACH / 2 < places[QUERN_LANE_LOW]);
}

struct churn {
    quern_task task;
    quern_executor *executor;
    struct counter runs, gate;
};

static void run_churn(quern_task *task) {
    struct churn *churn = QUERN_CONTAINER_OF(task, struct churn, task);
    counter_add(&churn->runs);
    if (!gate_is_open(&churn->gate))
        quern_post(task, churn->executor, run_churn);
}

static void check_nothing_starves_beside(quern_executor *executor) {
    struct connection *connection = new_connection(pool());
    struct churn *churn = NEW(struct churn);
    churn->executor = executor;
    assert_ok(quern_post(&churn->task, executor, run_churn));
    assert_reaches(&churn->runs, 100);
    for (int lane = 0; lane < QUERN_LANE_COUNT; lane++)
        assert_completes(post_probe(quern_pool_lane(runtime(), (quern_lane)lane)), QUERN_OK);
    assert_completes(start_sleep(new_probe(), pool(), QUERN_MILLISECOND), QUERN_OK);
    check_round_trip(connection);
    counter_add(&churn->gate);
}

TEST(an_urgent_task_that_reposts_itself_starves_nothing) {
    start_runtime((quern_config){.workers = 1});
    check_nothing_starves_beside(quern_pool_lane(runtime(), QUERN_LANE_HIGH));
}

TEST(a_strand_that_is_never_empty_starves_nothing) {
    start_runtime((quern_config){.workers = 1});
    check_nothing_starves_beside(new_strand(pool()));
}

TEST(a_worker_that_prefers_one_lane_serves_the_others) {
    start_runtime((quern_config){.workers = 1, .lanes[QUERN_LANE_LOW] = {.workers = 1}});
    for (int lane = 0; lane < QUERN_LANE_COUNT; lane++)
        assert_completes(post_probe(quern_pool_lane(runtime(), (quern_lane)lane)), QUERN_OK);
    check_round_trip(new_connection(pool()));
}

TEST(an_isolated_lane_shares_no_thread_with_the_others) {
    quern_executor *lane = isolated_lane(1);
    struct probe *inside[100], *outside[100];
    for (size_t i = 0; i < COUNT_OF(inside); i++) {
        inside[i] = i % 2 ? post_probe(lane) : start_sleep(new_probe(), lane, i * 1000);
        outside[i] = i % 2 ? post_probe(pool()) : start_sleep(new_probe(), pool(), i * 1000);
    }
    for (size_t i = 0; i < COUNT_OF(inside); i++) {
        assert_completes(inside[i], QUERN_OK);
        assert_completes(outside[i], QUERN_OK);
        assert_int_equal(inside[i]->thread, inside[0]->thread);
        assert_int_not_equal(outside[i]->thread, inside[0]->thread);
    }
}

TEST(a_blocked_isolated_lane_holds_up_only_its_own_work) {
    quern_executor *lane = isolated_lane(1);
    struct hold *hold = hold_thread(lane, BLOCKING);
    struct probe *waiting = post_probe(lane);
    check_round_trip(new_connection(pool()));
    assert_pending(waiting);
    release_hold(hold);
    assert_completes(waiting, QUERN_OK);
}

TEST(sockets_and_timers_work_when_every_lane_is_isolated) {
    start_runtime((quern_config){.workers = 3, .lanes = {{1, true}, {1, true}, {1, true}}});
    for (int lane = 0; lane < QUERN_LANE_COUNT; lane++) {
        quern_executor *executor = quern_pool_lane(runtime(), (quern_lane)lane);
        check_round_trip(new_connection(executor));
        assert_completes(start_sleep(new_probe(), executor, QUERN_MILLISECOND), QUERN_OK);
    }
}
