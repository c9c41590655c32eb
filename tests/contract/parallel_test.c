/* Joins, parallel loops and reductions. */
#include "harness.h"

static void nothing(void *context) {
    (void)context;
}

/* Tests make their parts wait for each other, which only ends if they run at the same time. */
struct meeting {
    struct counter arrived;
    size_t expected;
    atomic_bool missed;
};

static struct meeting *new_meeting(size_t expected) {
    struct meeting *meeting = NEW(struct meeting);
    meeting->expected = expected;
    return meeting;
}

static void meet(void *argument) {
    struct meeting *meeting = argument;
    counter_add(&meeting->arrived);
    if (!counter_wait(&meeting->arrived, meeting->expected))
        meeting->missed = true;
}

static void meet_in_two(void *meeting) {
    quern_parallel_join(pool(), meet, meeting, meet, meeting);
}

static void meet_in_four(void *meeting) {
    quern_parallel_join(pool(), meet_in_two, meeting, meet_in_two, meeting);
}

/* By then the thread has long stopped sharing its forks. */
static void meet_after_many_forks(void *meeting) {
    for (int i = 0; i < 1000; i++)
        quern_parallel_join(pool(), nothing, NULL, nothing, NULL);
    meet_in_two(meeting);
}

static void assert_meet(void (*run)(void *), size_t count) {
    struct meeting *outside = new_meeting(count), *inside = new_meeting(count);
    run(outside);
    run_on(new_strand(pool()), run, inside);
    assert_false(outside->missed || inside->missed);
}

TEST(leaves_that_never_fork_run_at_the_same_time) {
    start_runtime((quern_config){.workers = 4});
    assert_meet(meet_in_two, 2);
    assert_meet(meet_in_four, 4);
    for (int i = 0; i < 10; i++)
        assert_meet(meet_after_many_forks, 2);
}

/* A tree of random shape over a range of cells. Each side hashes what it finds below it. */
struct tree {
    quern_executor *const *executors; /* Two. */
    unsigned *cells;
    size_t count;
    uint64_t random, hash;
};

static void walk(void *argument) {
    struct tree *tree = argument;
    if (tree->count == 1) {
        tree->cells[0]++;
        for (size_t i = random_below(&tree->random, 500) ? 1 : 20000; i > 0; i--)
            tree->hash += random_below(&tree->random, 1000);
        return;
    }
    /* Long chains to the left, so that many forks are pending. */
    size_t middle = tree->count % 500 > 300 ? tree->count - 1
                                            : 1 + random_below(&tree->random, tree->count - 1);
    quern_executor *executor = tree->executors[random_below(&tree->random, 1000) == 0];
    struct tree left = {tree->executors, tree->cells, middle, tree->random + 1, 0};
    struct tree right = {tree->executors, tree->cells + middle, tree->count - middle,
                         tree->random + 2, 0};
    quern_parallel_join(executor, walk, &left, walk, &right);
    tree->hash = left.hash * 31 + right.hash;
}

TEST(random_trees_of_joins_give_what_plain_calls_give) {
    uint64_t random = random_seed(1);
    quern_executor *const none[2] = {NULL, NULL};
    for (uint32_t workers = 1; workers <= 4; workers++) {
        quern_runtime *owner = start_runtime((quern_config){.workers = workers});
        quern_executor *const lanes[2] = {quern_pool(owner),
                                          quern_pool_lane(owner, QUERN_LANE_LOW)};
        for (int round = 0; round < 10; round++) {
            size_t count = 1 + random_below(&random, 10000);
            struct tree plain = {none, NEW_ARRAY(unsigned, count), count, random, 0};
            struct tree forked = {lanes, plain.cells, count, random, 0};
            walk(&plain);
            if (round % 2)
                run_on(lanes[0], walk, &forked);
            else
                walk(&forked);
            assert_int_equal(forked.hash, plain.hash);
            for (size_t i = 0; i < count; i++)
                assert_int_equal(plain.cells[i], 2);
        }
    }
}

/* The first side returns as soon as another thread has the second, which then does `taken`. */
struct robbed {
    struct probe probe;
    struct counter began, gate;
    void (*taken)(struct robbed *robbed);
    struct meeting *meeting;
    unsigned joiner;
    atomic_bool helped;
};

static void await_thief(void *argument) {
    struct robbed *robbed = argument;
    robbed->joiner = this_thread();
    occupy_thread(&robbed->began, COMPUTING);
}

static void be_taken(void *argument) {
    struct robbed *robbed = argument;
    counter_add(&robbed->began);
    robbed->taken(robbed);
}

static void join_robbed(quern_task *task) {
    struct robbed *robbed = QUERN_CONTAINER_OF(task, struct robbed, probe.task);
    quern_parallel_join(pool(), await_thief, robbed, be_taken, robbed);
    probe_run(task);
}

static struct robbed *start_robbed(void (*taken)(struct robbed *robbed)) {
    struct robbed *robbed = NEW(struct robbed);
    robbed->taken = taken;
    robbed->meeting = new_meeting(2);
    assert_ok(quern_post(&robbed->probe.task, pool(), join_robbed));
    assert_reaches(&robbed->began, 1);
    return robbed;
}

static void block_at_gate(struct robbed *robbed) {
    occupy_thread(&robbed->gate, BLOCKING);
}

static void compute_at_gate(struct robbed *robbed) {
    occupy_thread(&robbed->gate, COMPUTING);
}

TEST(a_joiner_that_waits_long_sleeps) {
    struct robbed *robbed = start_robbed(block_at_gate);
    assert_true(process_rests());
    assert_pending(&robbed->probe);
    counter_add(&robbed->gate);
    assert_completes(&robbed->probe, 0);
}

static void note_and_meet(void *argument) {
    struct robbed *robbed = argument;
    if (this_thread() == robbed->joiner)
        robbed->helped = true;
    meet(robbed->meeting);
}

static void fork_at_gate(struct robbed *robbed) {
    gate_wait(&robbed->gate);
    quern_parallel_join(pool(), meet, robbed->meeting, note_and_meet, robbed);
}

TEST(a_sleeping_joiner_wakes_to_help_with_what_its_fork_has_forked) {
    /* Two threads are left. The rest is held, so nobody else can help. */
    start_runtime((quern_config){.workers = 2, .stand_ins = 1});
    hold_thread(pool(), BLOCKING);
    struct robbed *robbed = start_robbed(fork_at_gate);
    settle();
    counter_add(&robbed->gate);
    assert_completes(&robbed->probe, 0);
    assert_true(robbed->helped);
}

TEST(a_joiner_gets_no_stand_in_but_timers_and_the_high_lane_go_on) {
    struct robbed *robbed = start_robbed(compute_at_gate);
    for (int i = 0; i < 5; i++)
        assert_completes(start_sleep(new_probe(), pool(), SOON_NS), 0);
    assert_completes(post_probe(quern_pool_lane(runtime(), QUERN_LANE_HIGH)), 0);
    struct probe *plain = post_probe(pool());
    assert_pending(plain);
    counter_add(&robbed->gate);
    assert_completes(plain, 0);
}

/* A value that shows any item which is missing, repeated or out of order. It owns memory. */
struct run {
    size_t begin, end;
    bool broken;
    void *owned;
};

struct plan {
    quern_executor *executor;
    size_t slow_every; /* Such items take long, and do a loop of their own. */
    size_t failing;
    atomic_int values;
};

static void init_run(void *value, void *plan) {
    *(struct run *)value = (struct run){.owned = plan};
    ((struct plan *)plan)->values++;
}

static void extend(struct run *run, size_t begin, size_t end) {
    if (begin == end)
        return;
    if (run->begin == run->end)
        run->begin = run->end = begin;
    run->broken |= begin != run->end;
    run->end = end;
}

static void combine_runs(void *left, void *right, void *plan) {
    struct run *run = left, *after = right;
    extend(run, after->begin, after->end);
    run->broken |= after->broken || after->owned != plan;
    ((struct plan *)plan)->values--;
}

static quern_reducer runs;

static int fold_run(void *value, size_t begin, size_t end, void *context) {
    struct plan *plan = context;
    struct run *run = value;
    if (begin <= plan->failing && plan->failing < end)
        return QUERN_EIO;
    run->broken |= begin >= end;
    extend(run, begin, end);
    for (size_t i = begin; plan->slow_every && i < end; i++) {
        if (i % plan->slow_every != 0)
            continue;
        for (uint64_t end_ns = uv_hrtime() + 50 * QUERN_MICROSECOND; uv_hrtime() < end_ns;)
            continue;
        struct plan inner_plan = {.failing = SIZE_MAX};
        struct run inner = {0};
        int status = quern_parallel_reduce_sync(plan->executor, i, &runs, &inner_plan, &inner);
        run->broken |= status != 0 || inner.broken || inner.begin != 0 || inner.end != i;
    }
    return 0;
}

static quern_reducer runs = {sizeof(struct run), init_run, fold_run, combine_runs};

static int reduce(bool sync, size_t count, struct plan *plan, struct run *run) {
    if (sync)
        return quern_parallel_reduce_sync(plan->executor, count, &runs, plan, run);
    struct probe *probe = new_probe();
    assert_ok(
        quern_parallel_reduce(&probe->op, plan->executor, count, &runs, plan, run, probe_done));
    int status = probe_wait(probe);
    assert_int_equal(probe->op.bytes == count, status == 0);
    return status;
}

TEST(random_nested_reductions_keep_order_and_combine_every_value) {
    uint64_t random = random_seed(2);
    for (uint32_t workers = 1; workers <= 4; workers++) {
        quern_executor *lane = quern_pool(start_runtime((quern_config){.workers = workers}));
        for (int round = 0; round < 40; round++) {
            size_t count = random_below(&random, (size_t)2 << random_below(&random, 16));
            struct plan *plan = NEW(struct plan);
            struct run *run = NEW(struct run);
            plan->executor = lane;
            plan->slow_every = 1 + count / (1 + random_below(&random, 40));
            plan->failing = random_below(&random, 4 * count + 1);
            bool fails = plan->failing < count;
            assert_status(reduce(round % 2, count, plan, run), fails ? QUERN_EIO : 0);
            assert_int_equal(plan->values, 0);
            assert_true(fails || (!run->broken && run->begin == 0 && run->end == count));
        }
    }
}

TEST(a_reduction_can_have_the_most_items_that_a_size_holds) {
    for (int sync = 0; sync < 2; sync++) {
        struct plan *plan = NEW(struct plan);
        struct run *run = NEW(struct run);
        *plan = (struct plan){.executor = pool(), .failing = SIZE_MAX};
        assert_ok(reduce(sync, SIZE_MAX, plan, run));
        assert_true(!run->broken && run->begin == 0 && run->end == SIZE_MAX);
    }
}

TEST(without_memory_a_loop_is_finished_by_fewer_threads_or_refused) {
    for (size_t allowed = 0; allowed < 8; allowed++) {
        struct plan *plan = NEW(struct plan);
        struct run *run = NEW(struct run);
        *plan = (struct plan){quern_pool(start_runtime((quern_config){0})), 100, SIZE_MAX, 0};
        fail_allocations_after(allowed / 2);
        int status = reduce(allowed % 2, 1000, plan, run);
        usage.failing_from = 0;
        assert_true(status == 0 ? !run->broken && run->end == 1000
                                : status == QUERN_ENOMEM && allowed % 2 == 0);
        assert_ok(end_runtime(runtime(), 0, NEVER_NS, NULL));
    }
}

static int meet_items(size_t begin, size_t end, void *meeting) {
    for (size_t i = begin; i < end; i++)
        meet(meeting);
    return 0;
}

TEST(a_few_long_items_run_at_the_same_time) {
    start_runtime((quern_config){.workers = 4});
    struct meeting *now = new_meeting(4), *later = new_meeting(4);
    struct probe *probe = new_probe();
    assert_ok(quern_parallel_for_sync(pool(), 4, meet_items, now));
    assert_ok(quern_parallel_for(&probe->op, new_strand(pool()), 4, meet_items, later, probe_done));
    assert_transfers(probe, 4);
    assert_false(now->missed || later->missed);
}

struct endless {
    struct counter calls;
    atomic_size_t items;
    atomic_int inside;
};

static int count_items(size_t begin, size_t end, void *context) {
    struct endless *endless = context;
    endless->inside++;
    for (size_t i = begin; i < end; i++)
        endless->items++;
    counter_add(&endless->calls);
    endless->inside--;
    return 0;
}

static struct endless *start_endless(struct probe *probe) {
    struct endless *endless = NEW(struct endless);
    assert_ok(quern_parallel_for(&probe->op, pool(), SIZE_MAX, count_items, endless, probe_done));
    return endless;
}

static void assert_stopped(struct probe *probe, struct endless *endless, int status) {
    assert_completes(probe, status);
    assert_int_equal(endless->inside, 0);
    assert_int_equal(probe->op.bytes, endless->items);
}

TEST(a_ticket_a_deadline_a_parent_and_shutdown_each_stop_a_loop) {
    struct probe *probe = ticketed_probe(), *parent = ticketed_probe();
    struct endless *endless = start_endless(probe);
    assert_reaches(&endless->calls, 10);
    quern_cancel(probe->ticket);
    assert_stopped(probe, endless, QUERN_ECANCELED);

    probe = timed_probe(SOON_NS);
    assert_stopped(probe, start_endless(probe), QUERN_ETIMEDOUT);
    probe = timed_probe(0);
    assert_stopped(probe, start_endless(probe), QUERN_ETIMEDOUT);
    assert_int_equal(probe->op.bytes, 0);

    int status;
    assert_true(quern_op_begin(&parent->op, pool(), "parent", probe_done, &status));
    probe = new_probe();
    assert_ok(quern_op_set_parent(&probe->op, &parent->op));
    endless = start_endless(probe);
    quern_cancel(parent->ticket);
    assert_stopped(probe, endless, QUERN_ECANCELED);
    quern_op_complete(&parent->op, 0);

    probe = new_probe();
    endless = start_endless(probe);
    assert_ok(end_runtime(runtime(), 0, NEVER_NS, NULL));
    assert_stopped(probe, endless, QUERN_ECANCELED);
}

TEST(a_loop_leaves_its_only_worker_time_for_timers_and_every_lane) {
    start_unaided_worker((quern_config){0});
    struct probe *probe = new_probe();
    assert_reaches(&start_endless(probe)->calls, 10);
    assert_completes(start_sleep(new_probe(), pool(), SOON_NS), 0);
    for (int lane = 0; lane < QUERN_LANE_COUNT; lane++)
        assert_completes(post_probe(quern_pool_lane(runtime(), (quern_lane)lane)), 0);
    assert_pending(probe);
}

TEST(misuse_starts_no_loop) {
    struct probe *probe = new_probe();
    struct endless *endless = start_endless(probe);
    struct run run;
    quern_op idle = {0};
    quern_reducer sizeless = runs, lone = runs;
    sizeless.size = 0;
    lone.combine = NULL;
    assert_status(quern_parallel_for(&probe->op, pool(), 1, count_items, endless, probe_done),
                  QUERN_EINFLIGHT);
    assert_status(quern_parallel_for(&idle, pool(), 1, NULL, NULL, probe_done), QUERN_EINVAL);
    assert_status(quern_parallel_for(&idle, NULL, 1, count_items, NULL, probe_done), QUERN_EINVAL);
    assert_status(quern_parallel_for_sync(NULL, 1, count_items, NULL), QUERN_EINVAL);
    assert_status(quern_parallel_reduce_sync(pool(), 1, &sizeless, NULL, &run), QUERN_EINVAL);
    assert_status(quern_parallel_reduce_sync(pool(), 1, &lone, NULL, &run), QUERN_EINVAL);
    assert_status(quern_parallel_reduce(&idle, pool(), 1, &runs, NULL, NULL, probe_done),
                  QUERN_EINVAL);
}

static void try_to_await(void *status) {
    quern_op op = {0};
    quern_yield();
    *(int *)status = QUERN_AWAIT(quern_sleep, &op, pool(), SOON_NS);
}

struct on_fiber {
    struct plan plan;
    struct run run;
    int first, second;
};

static int fork_on_fiber(void *argument) {
    struct on_fiber *test = argument;
    quern_op op = {0};
    quern_parallel_join(pool(), try_to_await, &test->first, try_to_await, &test->second);
    return QUERN_AWAIT(quern_parallel_reduce, &op, pool(), 1000, &runs, &test->plan, &test->run);
}

TEST(a_fiber_can_join_and_await_a_loop_but_not_await_inside_a_join) {
    struct on_fiber *test = NEW(struct on_fiber);
    struct probe *probe = new_probe();
    quern_fiber *fiber;
    test->plan = (struct plan){pool(), 100, SIZE_MAX, 0};
    assert_ok(quern_fiber_spawn(pool(), NULL, fork_on_fiber, test, &fiber));
    assert_ok(quern_fiber_join(&probe->op, fiber, pool(), probe_done));
    assert_completes(probe, 0);
    assert_status(test->first, QUERN_EDEADLK);
    assert_status(test->second, QUERN_EDEADLK);
    assert_true(!test->run.broken && test->run.end == 1000);
}
