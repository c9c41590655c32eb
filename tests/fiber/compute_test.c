/* Computations that run on a fiber as jobs. */
#include "fibers.h"

#include <quern/sim.h>

static int nap_and_yield(void *unused) {
    CHECK(quern_fiber_compute(NULL, return_argument, unused) == QUERN_EINVAL);
    for (int i = 0; i < 20; i++)
        CHECK(nap(1) == 0 && quern_yield() == 0);
    return 6;
}

static int spin_until_cancelled(void *started) {
    int status;
    *(bool *)started = true;
    while ((status = quern_yield()) == 0)
        continue;
    return status;
}

static int compute_in_each_way(void *unused) {
    CHECK(quern_fiber_compute(NULL, nap_and_yield, unused) == 6);
    CHECK(quern_scope_enter(&(quern_scope_config){.timeout_ns = SOON_NS}) == 0);
    bool started = false;
    CHECK(quern_fiber_compute(NULL, spin_until_cancelled, &started) == QUERN_ETIMEDOUT);
    started = false;
    CHECK(quern_fiber_compute(NULL, spin_until_cancelled, &started) == QUERN_ETIMEDOUT && !started);
    CHECK(quern_scope_leave() == 0);
    CHECK(quern_scope_enter(&(quern_scope_config){.timeout_ns = SOON_NS}) == 0);
    CHECK(quern_fiber_compute(NULL, sleep_until_cancelled, NULL) == QUERN_ETIMEDOUT);
    return quern_scope_leave();
}

TEST(a_computation_returns_its_result_may_await_and_is_cancelled_with_its_scope) {
    run_fiber(compute_in_each_way, NULL);
    assert_status(quern_fiber_compute(NULL, return_argument, NULL), QUERN_EINVAL);
}

enum {
    SIZES = 4
};

struct sized {
    uint64_t size_us;
    int *finished, place;
};

static int take_place(void *argument) {
    struct sized *sized = argument;
    sized->place = (*sized->finished)++;
    return 0;
}

static int compute_with_size(void *argument) {
    struct sized *sized = argument;
    quern_job_spec spec = {.estimate_ns = sized->size_us * QUERN_MICROSECOND, .has_estimate = true};
    return quern_fiber_compute(&spec, take_place, sized);
}

/* A strand runs them in one turn, so all are queued before the only worker takes a job. */
static int spawn_sizes(void *argument) {
    struct sized *sizes = argument;
    CHECK(quern_scope_enter(NULL) == 0);
    for (int i = 0; i < SIZES; i++)
        CHECK(quern_fiber_spawn(NULL, NULL, compute_with_size, &sizes[i], NULL) == 0);
    return quern_scope_leave();
}

TEST(computations_run_shortest_first) {
    quern_sim *sim;
    quern_runtime *simulated;
    assert_ok(quern_sim_create(&(quern_sim_config){.seed = random_seed(0)}, &sim));
    assert_ok(quern_runtime_create(&(quern_config){.workers = 1}, &simulated));
    int finished = 0;
    struct sized sizes[SIZES] = {
        {30, &finished, -1}, {10, &finished, -1}, {40, &finished, -1}, {20, &finished, -1}};
    quern_executor *strand;
    quern_fiber *fiber;
    quern_op op = {0};
    assert_ok(quern_strand_create(quern_pool(simulated), &strand));
    assert_ok(quern_fiber_spawn(strand, NULL, spawn_sizes, sizes, &fiber));
    assert_ok(QUERN_AWAIT(quern_fiber_join, &op, fiber, strand));
    assert_ok(quern_runtime_destroy(simulated));
    assert_ok(quern_sim_destroy(sim));
    for (int i = 0; i < SIZES; i++)
        assert_int_equal(sizes[i].place, sizes[i].size_us / 10 - 1);
}
