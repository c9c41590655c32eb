/* Random trees of fibers and scopes, cancelled at random times. */
#include "fibers.h"

#include <quern/sim.h>

struct node {
    uint64_t random;
    int depth;
    atomic_int *running; /* In the scope or join that waits for it. */
};

static int grow(void *argument);

static int spawn_child(struct node *child, struct node *parent, atomic_int *running,
                       quern_fiber **fiber) {
    *child = (struct node){1 + random_below(&parent->random, 1u << 30), parent->depth - 1, running};
    atomic_fetch_add(running, 1);
    return quern_fiber_spawn(NULL, NULL, grow, child, fiber);
}

static uint64_t short_time(struct node *node) {
    return 1 + random_below(&node->random, 300) * QUERN_MICROSECOND;
}

static int run_group(struct node *node) {
    struct node children[3];
    atomic_int running = 0;
    quern_scope_config config = {.timeout_ns = short_time(node),
                                 .shielded = random_below(&node->random, 4) == 0,
                                 .cancel_on_failure = random_below(&node->random, 2)};
    CHECK(quern_scope_enter(&config) == 0);
    for (int i = 0; i < 3; i++)
        CHECK(spawn_child(&children[i], node, &running, NULL) == 0);
    if (nap(short_time(node)) == 0 && random_below(&node->random, 2))
        quern_scope_cancel(quern_current_scope());
    bool was_cancelled = quern_scope_cancelled(quern_current_scope()) < 0;
    CHECK(!was_cancelled || nap(0) < 0);
    quern_scope_leave();
    CHECK(atomic_load(&running) == 0);
    return 0;
}

static int run_race(struct node *node) {
    struct node children[2];
    atomic_int running = 0;
    quern_op ops[3] = {{0}};
    for (int i = 0; i < 2; i++) {
        quern_fiber *fiber;
        CHECK(spawn_child(&children[i], node, &running, &fiber) == 0);
        CHECK(QUERN_START(quern_fiber_join, &ops[i], fiber, quern_current_executor()) == 0);
    }
    CHECK(QUERN_START(quern_sleep, &ops[2], quern_current_executor(), short_time(node)) == 0);
    CHECK(quern_race((quern_op *[]){&ops[0], &ops[1], &ops[2]}, 3) >= 0);
    CHECK(atomic_load(&running) == 0);
    return 0;
}

static int take_turn(struct node *node) {
    switch (random_below(&node->random, node->depth > 0 ? 7 : 4)) {
    case 0:
        return nap(NEVER_NS); /* A lost cancel is a hang. */
    case 1:
        return nap(short_time(node));
    case 2:
        return quern_yield();
    case 3:
        return quern_fiber_compute(NULL, sleep_until_cancelled, NULL);
    case 4:
        return run_race(node);
    default:
        return run_group(node);
    }
}

static int grow(void *argument) {
    struct node *node = argument;
    take_turn(node);
    int status = take_turn(node);
    atomic_fetch_sub(node->running, 1);
    return status;
}

static int grow_trees(void *seed) {
    struct node root = {.random = *(uint64_t *)seed, .depth = 4};
    for (int i = 0; i < 6; i++)
        CHECK(run_group(&root) == 0);
    return 0;
}

TEST(every_member_of_a_random_tree_has_ended_when_its_scope_or_race_has) {
    for (unsigned i = 0; i < 4; i++) {
        uint64_t *seed = NEW(uint64_t);
        *seed = random_seed(i);
        run_fiber(grow_trees, seed);
    }
}

static uint64_t simulate_trees(uint64_t seed) {
    quern_sim *sim;
    quern_runtime *simulated;
    quern_fiber *fiber;
    quern_op op = {0};
    assert_ok(quern_sim_create(&(quern_sim_config){.seed = seed, .faults.stalls = 0.01}, &sim));
    assert_ok(quern_runtime_create(NULL, &simulated));
    assert_ok(quern_fiber_spawn(quern_pool(simulated), NULL, grow_trees, &seed, &fiber));
    assert_ok(QUERN_AWAIT(quern_fiber_join, &op, fiber, quern_pool(simulated)));
    assert_true(quern_sim_steps(sim) > 18);
    assert_ok(quern_runtime_destroy(simulated));
    uint64_t hash = quern_sim_hash(sim);
    assert_ok(quern_sim_destroy(sim));
    return hash;
}

TEST(random_trees_end_in_the_simulator_and_repeat_from_their_seed) {
    for (unsigned i = 0; i < 3; i++)
        assert_int_equal(simulate_trees(random_seed(i)), simulate_trees(random_seed(i)));
    run_fiber(return_argument, NULL); /* Reports the checks that failed. */
}
