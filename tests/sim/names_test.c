/* The simulated name service. */
#include "support.h"

static void assert_address(const quern_address *found, const char *host, long port) {
    quern_address expected = address_of(host, port);
    assert_memory_equal(found, &expected, sizeof expected);
}

static void at_first_only_localhost_has_a_name(void **state) {
    (void)state;
    begin(1, (quern_sim_faults){0});
    quern_executor *pool = start_host(1);
    quern_address found, other = address_of("10.0.0.1", 0);
    char name[QUERN_HOST_NAME_SIZE];
    assert_int_equal(AWAIT(quern_resolve, pool, "LocalHost", 80, 0, &found, 1), 0);
    assert_address(&found, "127.0.0.1", 80);
    assert_int_equal(AWAIT(quern_resolve_address, pool, &found, name), 0);
    assert_string_equal(name, "localhost");
    assert_int_equal(AWAIT(quern_resolve, pool, "other.invalid", 80, 0, &found, 1), QUERN_ENONAME);
    assert_int_equal(AWAIT(quern_resolve_address, pool, &other, name), QUERN_ENONAME);
}

static void a_name_has_each_address_once_and_in_order_until_it_is_removed(void **state) {
    (void)state;
    begin(1, (quern_sim_faults){0});
    quern_executor *pool = start_host(1);
    assert_int_equal(quern_sim_add_name(sim, "db.test", "fd00::3"), 0);
    assert_int_equal(quern_sim_add_name(sim, "DB.test.", "10.0.0.2"), 0);
    assert_int_equal(quern_sim_add_name(sim, "db.test", "10.0.0.2"), 0);
    quern_address found[4];
    assert_int_equal(AWAIT(quern_resolve, pool, "db.TEST", 5, 0, found, 4), 0);
    assert_int_equal(op.bytes, 2);
    assert_address(&found[0], "fd00::3", 5);
    assert_address(&found[1], "10.0.0.2", 5);
    assert_int_equal(AWAIT(quern_resolve, pool, "db.test.", 5, QUERN_IPV4, found, 4), 0);
    assert_int_equal(op.bytes, 1);
    assert_address(&found[0], "10.0.0.2", 5);

    assert_int_equal(quern_sim_remove_name(sim, "db.test"), 0);
    assert_int_equal(quern_sim_remove_name(sim, "db.test"), QUERN_ENONAME);
    assert_int_equal(AWAIT(quern_resolve, pool, "db.test", 5, 0, found, 4), QUERN_ENONAME);
    assert_int_equal(AWAIT(quern_resolve, pool, "localhost", 5, 0, found, 4), 0);
}

static void an_international_name_is_found_in_either_spelling(void **state) {
    (void)state;
    begin(1, (quern_sim_faults){0});
    quern_executor *pool = start_host(1);
    assert_int_equal(quern_sim_add_name(sim, "xn--mller-kva.test", "10.0.0.2"), 0);
    quern_address found;
    assert_int_equal(AWAIT(quern_resolve, pool, "M\xc3\x9cLLER.test", 5, 0, &found, 1), 0);
    assert_address(&found, "10.0.0.2", 5);
}

static void a_connect_by_name_passes_over_a_host_that_is_cut_off(void **state) {
    (void)state;
    begin(1, (quern_sim_faults){0});
    quern_handle *listener;
    quern_address any = address_of("::", ECHO_PORT);
    for (unsigned host = 2; host <= 3; host++)
        assert_int_equal(quern_listen(start_host(host), &any, NULL, &listener), 0);
    quern_sim_add_name(sim, "echo.test", "10.0.0.2");
    quern_sim_add_name(sim, "echo.test", "10.0.0.3");
    quern_sim_partition(sim, 1, 2, true);
    quern_executor *pool = start_host(1);
    assert_int_equal(AWAIT(quern_connect_by_name, pool, "echo.test", ECHO_PORT, NULL), 0);
    quern_address peer;
    assert_int_equal(quern_peer_address(op.opened, &peer), 0);
    assert_address(&peer, "10.0.0.3", ECHO_PORT);
}

static void lookups_fail_by_chance_and_bad_names_are_refused(void **state) {
    (void)state;
    begin(1, (quern_sim_faults){.lookup_failures = 1});
    quern_executor *pool = start_host(1);
    quern_address found;
    assert_int_equal(AWAIT(quern_resolve, pool, "localhost", 5, 0, &found, 1), QUERN_ELOOKUP);
    assert_int_equal(AWAIT(quern_resolve, pool, "10.0.0.2", 5, 0, &found, 1), 0);
    assert_int_equal(quern_sim_set_faults(sim, &(quern_sim_faults){.lookup_failures = 2}),
                     QUERN_EINVAL);
    assert_int_equal(quern_sim_add_name(sim, "", "10.0.0.2"), QUERN_EINVAL);
    assert_int_equal(quern_sim_add_name(sim, "\xff", "10.0.0.2"), QUERN_EINVAL);
    assert_int_equal(quern_sim_add_name(sim, "db.test", "localhost"), QUERN_EINVAL);
}

static void count_done(quern_op *done) {
    ++*(int *)done->context;
}

/* Each round ends the simulation a little later, until all three have had the time to complete. */
static void
lookups_and_connects_by_name_are_freed_at_whatever_step_a_simulation_ends(void **state) {
    (void)state;
    int completed = 0;
    for (uint64_t run_ns = 0; completed < 3; run_ns += run_ns / 4 + QUERN_MICROSECOND) {
        assert_true(run_ns < QUERN_SECOND);
        begin(1, (quern_sim_faults){0});
        quern_handle *listener;
        quern_address any = address_of("::", ECHO_PORT), known = address_of("10.0.0.3", 0), found;
        assert_int_equal(quern_listen(start_host(3), &any, NULL, &listener), 0);
        quern_sim_add_name(sim, "echo.test", "10.0.0.2");
        quern_sim_add_name(sim, "echo.test", "10.0.0.3");
        quern_sim_partition(sim, 1, 2, true);
        quern_executor *pool = start_counted_host(1);
        char name[QUERN_HOST_NAME_SIZE];
        quern_op ops[] = {
            {.context = &completed}, {.context = &completed}, {.context = &completed}};
        completed = 0;
        assert_int_equal(quern_resolve(&ops[0], pool, "echo.test", 5, 0, &found, 1, count_done), 0);
        assert_int_equal(quern_resolve_address(&ops[1], pool, &known, name, count_done), 0);
        assert_int_equal(
            quern_connect_by_name(&ops[2], pool, "echo.test", ECHO_PORT, NULL, count_done), 0);
        quern_sim_run(sim, run_ns);
        assert_int_equal(end(NULL), 0);
        assert_int_equal(live_blocks, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SIM_TEST(at_first_only_localhost_has_a_name),
        SIM_TEST(a_name_has_each_address_once_and_in_order_until_it_is_removed),
        SIM_TEST(an_international_name_is_found_in_either_spelling),
        SIM_TEST(a_connect_by_name_passes_over_a_host_that_is_cut_off),
        SIM_TEST(lookups_fail_by_chance_and_bad_names_are_refused),
        SIM_TEST(lookups_and_connects_by_name_are_freed_at_whatever_step_a_simulation_ends),
    };
    return cmocka_run_group_tests_name("sim_names", tests, NULL, NULL);
}
