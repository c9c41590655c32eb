/* Time, blocking calls, hangs, and what a simulation refuses. */
#include "support.h"

static quern_wait_group *group;

static void finish_one(quern_op *done) {
    (void)done;
    quern_wait_group_done(group);
}

static void a_week_passes_at_once(void **state) {
    (void)state;
    const uint64_t week_ns = QUERN_SECOND * 3600 * 24 * 7;
    begin(1, (quern_sim_faults){0});
    quern_executor *pool = start_host(1);
    assert_string_equal(quern_runtime_backend(quern_executor_runtime(pool)), "sim");
    quern_wait_group_create(quern_executor_runtime(pool), &group);
    quern_wait_group_add(group, 1);
    uint64_t start_ns = quern_now();
    quern_sleep(&op, pool, week_ns, finish_one);
    assert_int_equal(quern_wait_group_wait(group, week_ns / 2), QUERN_ETIMEDOUT);
    assert_int_equal(quern_wait_group_wait(group, week_ns), 0);
    assert_in_range(quern_now() - start_ns, week_ns, week_ns + QUERN_SECOND);
    quern_wait_group_destroy(group);
}

static void finish_and_refill(quern_op *done) {
    finish_one(done);
    quern_wait_group_add(group, 1);
}

/* Only here is it certain that the waiter is waiting, and does not look in between. */
static void a_wait_ends_though_its_group_is_refilled_at_once(void **state) {
    (void)state;
    begin(1, (quern_sim_faults){0});
    quern_executor *pool = start_host(1);
    quern_wait_group_create(quern_executor_runtime(pool), &group);
    quern_wait_group_add(group, 1);
    quern_sleep(&op, pool, QUERN_SECOND, finish_and_refill);
    assert_int_equal(quern_wait_group_wait(group, QUERN_FOREVER), 0);
    quern_wait_group_destroy(group);
}

static void waits_that_cannot_end_say_so(void **state) {
    for (uint64_t seed = 1; seed <= 20; seed++) {
        begin(seed, (quern_sim_faults){0});
        quern_runtime *runtime = quern_executor_runtime(start_host(1));
        quern_port *port;
        quern_packet packet;
        quern_port_create(runtime, 1, &port);
        quern_wait_group_create(runtime, &group);
        quern_wait_group_add(group, 1);
        assert_int_equal(quern_port_wait(port, &packet, 1, QUERN_FOREVER), QUERN_EDEADLK);
        assert_int_equal(quern_port_wait(port, &packet, 1, QUERN_SECOND), QUERN_ETIMEDOUT);
        assert_int_equal(quern_wait_group_wait(group, QUERN_FOREVER), QUERN_EDEADLK);
        assert_int_equal(quern_runtime_wait(runtime), QUERN_EDEADLK);
        quern_sleep(&op, quern_port_executor(port), QUERN_SECOND, NULL);
        assert_int_equal(quern_port_wait(port, &packet, 1, QUERN_FOREVER), 1);
        assert_ptr_equal(packet.op, &op);
        quern_wait_group_destroy(group);
        assert_int_equal(quern_runtime_destroy(runtime), 0);
        end(state);
    }
}

static uint64_t hash_of_port_waits(void **state) {
    begin(1, (quern_sim_faults){0});
    quern_port *port;
    quern_packet packet;
    quern_port_create(quern_executor_runtime(start_host(1)), 1, &port);
    for (int i = 0; i < 21; i++) {
        quern_sleep(&op, quern_port_executor(port), QUERN_MILLISECOND, NULL);
        assert_int_equal(quern_port_wait(port, &packet, 1, QUERN_FOREVER), 1);
    }
    uint64_t hash = quern_sim_hash(sim);
    end(state);
    return hash;
}

/* A thread's record as a member of ports outlives each simulation. */
static void waits_on_a_port_repeat(void **state) {
    uint64_t first = hash_of_port_waits(state);
    for (int i = 0; i < 5; i++)
        assert_true(hash_of_port_waits(state) == first);
}

static void count_firing(quern_timer *timer, void *count) {
    (void)timer;
    ++*(int *)count;
}

static void a_ticking_timer_does_not_hide_a_hang(void **state) {
    (void)state;
    assert_int_equal(quern_sim_create(&(quern_sim_config){.time_limit_ns = QUERN_SECOND}, &sim), 0);
    quern_executor *pool = start_host(1);
    quern_timer *timer;
    int count = 0;
    quern_timer_create(pool, count_firing, &count, &timer);
    quern_timer_start(timer, 50 * QUERN_MILLISECOND, 100 * QUERN_MILLISECOND);
    assert_int_equal(quern_runtime_wait(quern_executor_runtime(pool)), QUERN_EDEADLK);
    assert_int_equal(count, 10);
    assert_int_equal(quern_sim_run(sim, QUERN_FOREVER), QUERN_ETIMEDOUT);
}

static void block_in_callback(quern_op *done) {
    static quern_op inner;
    quern_runtime *runtime = done->context;
    quern_port *port;
    quern_packet packet;
    quern_port_create(runtime, 1, &port);
    assert_int_equal(quern_port_wait(port, &packet, 1, 0), QUERN_ENOTSUP);
    assert_int_equal(quern_sim_destroy(sim), QUERN_EDEADLK);
    quern_wait_group_add(group, 1);
    quern_sleep(&inner, quern_pool(runtime), 5 * QUERN_MILLISECOND, finish_one);
    assert_int_equal(quern_wait_group_wait(group, QUERN_FOREVER), 0);
    quern_runtime_stop(runtime);
}

static void others_run_while_a_callback_blocks(void **state) {
    (void)state;
    begin(1, (quern_sim_faults){0});
    quern_runtime *runtime = op.context = quern_executor_runtime(start_host(1));
    quern_wait_group_create(runtime, &group);
    quern_sleep(&op, quern_pool(runtime), 0, block_in_callback);
    assert_int_equal(quern_runtime_wait(runtime), 0);
    quern_wait_group_destroy(group);
}

static void what_cannot_be_simulated_is_refused(void **state) {
    (void)state;
    begin(1, (quern_sim_faults){0});
    quern_executor *pool = start_host(1);
    quern_handle *first, *second;
    assert_int_equal(quern_pipe(pool, &first, &second), QUERN_ENOTSUP);
    assert_int_equal(quern_foreign_open(pool, 0, &first), QUERN_ENOTSUP);
}

static void count_line(const char *line, void *count) {
    *(int *)count += strstr(line, " worker steps ") != NULL;
}

static void the_trace_can_be_read(void **state) {
    (void)state;
    static int count;
    quern_sim_create(&(quern_sim_config){.on_trace = count_line, .context = &count}, &sim);
    assert_int_equal(AWAIT(quern_sleep, start_host(1), 0), 0);
    assert_true(count > 0);
}

static void bad_arguments_are_refused(void **state) {
    (void)state;
    quern_sim *other;
    assert_int_equal(quern_sim_create(&(quern_sim_config){.faults.resets = 2}, &sim), QUERN_EINVAL);
    assert_int_equal(quern_sim_create(NULL, NULL), QUERN_EINVAL);
    assert_int_equal(quern_sim_run(NULL, 0), QUERN_EINVAL);
    assert_int_equal(quern_sim_create(NULL, &sim), 0);
    assert_int_equal(quern_sim_create(NULL, &other), QUERN_EBUSY);
    assert_int_equal(quern_sim_set_faults(sim, &(quern_sim_faults){.stalls = -1}), QUERN_EINVAL);
    assert_int_equal(quern_sim_use_host(sim, 0), QUERN_EINVAL);
    assert_int_equal(quern_sim_power_loss(sim, QUERN_SIM_HOSTS + 1), QUERN_EINVAL);
    assert_int_equal(quern_sim_partition(sim, 1, 1, true), QUERN_EINVAL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SIM_TEST(a_week_passes_at_once),
        SIM_TEST(a_wait_ends_though_its_group_is_refilled_at_once),
        SIM_TEST(waits_that_cannot_end_say_so),
        SIM_TEST(waits_on_a_port_repeat),
        SIM_TEST(a_ticking_timer_does_not_hide_a_hang),
        SIM_TEST(others_run_while_a_callback_blocks),
        SIM_TEST(what_cannot_be_simulated_is_refused),
        SIM_TEST(the_trace_can_be_read),
        SIM_TEST(bad_arguments_are_refused),
    };
    return cmocka_run_group_tests_name("sim_waiting", tests, NULL, NULL);
}
