/* The program that doc/simulator.md shows. */
#include "support.h"

static void start_server(quern_runtime *runtime) {
    serve_echo(quern_pool(runtime), NULL);
}

static void on_connected(quern_op *connect) {
    assert_true(connect->status == 0 || connect->status == QUERN_ECONNREFUSED);
    quern_runtime_stop(connect->context);
}

static void start_clients(quern_runtime *runtime, const char *host) {
    quern_address address = address_of(host, ECHO_PORT);
    op.context = runtime;
    quern_connect(&op, quern_pool(runtime), &address, NULL, on_connected);
}

static int try_seed(uint64_t seed) {
    quern_sim_config config = {.seed = seed};
    config.faults = (quern_sim_faults){.short_transfers = 0.3, .resets = 0.01, .refusals = 0.1};
    quern_sim *world;
    int status = quern_sim_create(&config, &world);
    if (status < 0)
        return status;

    quern_runtime *server, *clients;
    if ((status = quern_runtime_create(NULL, &server)) == 0) { /* On host 1. */
        start_server(server);
        quern_sim_use_host(world, 2);
        if ((status = quern_runtime_create(NULL, &clients)) == 0) {
            start_clients(clients, "10.0.0.1");   /* The last to finish stops their runtime. */
            status = quern_runtime_wait(clients); /* QUERN_EDEADLK if one hangs. */
            quern_runtime_destroy(clients);
        }
        quern_runtime_destroy(server);
    }
    quern_sim_destroy(world);
    return status;
}

static void the_program_of_the_manual_works(void **state) {
    (void)state;
    for (uint64_t seed = 1; seed <= 20; seed++)
        assert_int_equal(try_seed(seed), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_program_of_the_manual_works)};
    return cmocka_run_group_tests_name("sim_manual", tests, NULL, NULL);
}
