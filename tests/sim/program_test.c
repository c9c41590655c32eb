/* Programs on fibers, and signals. A failed assertion must not leave a fiber, so these make none.
 */
#include "support.h"

#define DRAIN_NS (3 * QUERN_SECOND)

static unsigned round_trips;

static int echo(quern_handle *client, void *context) {
    (void)context;
    char data[16];
    quern_op io = {0};
    while (QUERN_AWAIT(quern_receive, &io, client, data, sizeof data) == 0 && io.bytes > 0)
        if (QUERN_AWAIT(quern_send, &io, client, data, io.bytes) < 0)
            break;
    return io.status;
}

static int run_server(void *argument) {
    (void)argument;
    quern_server_config config = {
        .serve = echo, .host = "0.0.0.0", .port = ECHO_PORT, .drain_ns = DRAIN_NS};
    quern_op serve = {0};
    return QUERN_AWAIT(quern_serve, &serve, quern_current_executor(), &config);
}

/* Makes 20 round trips in about two seconds. */
static int run_client(void *name) {
    quern_executor *pool = quern_current_executor();
    quern_op io = {0};
    do
        QUERN_AWAIT(quern_connect_by_name, &io, pool, name, ECHO_PORT, NULL);
    while (io.status == QUERN_ECONNREFUSED || io.status == QUERN_ELOOKUP);
    quern_handle *server = io.opened;
    char reply[5];
    for (round_trips = 0; io.status == 0 && round_trips < 20; round_trips++)
        if (QUERN_AWAIT(quern_send, &io, server, "hello", 5) == 0 &&
            QUERN_AWAIT(quern_receive_exactly, &io, server, reply, 5) == 0)
            QUERN_AWAIT(quern_sleep, &io, pool, 100 * QUERN_MILLISECOND);
    if (server)
        quern_discard(server);
    return io.status;
}

static int stop_under_load(quern_sim *world) {
    quern_sim_add_name(world, "echo.test", "10.0.0.1");
    quern_sim_start(world, 1, NULL, run_server, NULL);
    quern_sim_start(world, 2, NULL, run_client, "echo.test");
    quern_sim_run(world, QUERN_SECOND);

    int result;
    quern_sim_signal(world, 1, QUERN_SIGTERM);
    int status = quern_sim_wait(world, 1, 10 * QUERN_SECOND, &result); /* It drains. */
    return status < 0 ? status : result;
}

static int result_of(unsigned host) {
    int result = 1;
    assert_int_equal(quern_sim_wait(sim, host, QUERN_FOREVER, &result), 0);
    return result;
}

static uint64_t drain_with_seed(uint64_t seed) {
    begin(seed, (quern_sim_faults){.short_transfers = 0.3,
                                   .stalls = 0.01,
                                   .overlaps = 0.1,
                                   .refusals = 0.2,
                                   .lookup_failures = 0.2});
    assert_int_equal(stop_under_load(sim), 0);
    assert_int_equal(result_of(2), 0);
    assert_int_equal(round_trips, 20);
    uint64_t hash = quern_sim_hash(sim);
    assert_int_equal(end(NULL), 0);
    return hash;
}

static void a_signalled_server_lets_its_client_finish_and_a_seed_replays(void **state) {
    (void)state;
    for (uint64_t seed = 1; seed <= 30; seed++)
        assert_int_equal(drain_with_seed(seed), drain_with_seed(seed));
}

static void a_silent_client_is_reset_when_the_drain_ends(void **state) {
    (void)state;
    begin(1, (quern_sim_faults){0});
    assert_int_equal(quern_sim_start(sim, 1, NULL, run_server, NULL), 0);
    assert_int_equal(quern_sim_wait(sim, 1, QUERN_SECOND, NULL), QUERN_ETIMEDOUT);
    quern_executor *pool = start_host(2);
    quern_address address = address_of("10.0.0.1", ECHO_PORT);
    assert_int_equal(QUERN_AWAIT(quern_connect, &op, pool, &address, NULL), 0);
    quern_handle *server = op.opened;
    quern_sim_run(sim, QUERN_SECOND);

    assert_int_equal(quern_sim_signal(sim, 1, QUERN_SIGINT), 0);
    assert_int_equal(quern_sim_wait(sim, 1, DRAIN_NS, NULL), QUERN_ETIMEDOUT);
    assert_int_equal(QUERN_AWAIT(quern_connect, &op, pool, &address, NULL), QUERN_ECONNREFUSED);
    assert_int_equal(result_of(1), 0);
    char byte;
    assert_int_equal(QUERN_AWAIT(quern_receive, &op, server, &byte, 1), QUERN_ECONNRESET);
}

static int open_layers;

static int pass_through(quern_op *start, quern_handle *stream, const quern_stream_layer *layer,
                        quern_op_fn *done) {
    (void)layer;
    int status;
    if (quern_op_begin(start, quern_handle_executor(stream), "layer", done, &status))
        quern_op_complete_opened(start, stream);
    return status;
}

static int open_layer(const quern_stream_layer *layer, const quern_stream_layer **opened,
                      char *error_text, size_t size) {
    if (size != 0)
        *error_text = '\0';
    open_layers++;
    *opened = layer;
    return 0;
}

static void close_layer(const quern_stream_layer *opened) {
    (void)opened;
    open_layers--;
}

static void a_server_that_still_runs_is_freed_with_its_clients_and_its_layer(void **state) {
    (void)state;
    static const quern_stream_layer layer = {pass_through, open_layer, close_layer};
    begin(1, (quern_sim_faults){0});
    quern_server_config config = {
        .serve = echo, .host = "0.0.0.0", .port = ECHO_PORT, .layer = &layer};
    quern_op serve = {0};
    assert_int_equal(quern_serve(&serve, start_counted_host(1), &config, note_done), 0);
    quern_sim_run(sim, QUERN_SECOND);
    quern_executor *pool = start_host(2);
    quern_address address = address_of("10.0.0.1", ECHO_PORT);
    for (int i = 0; i < 3; i++)
        assert_int_equal(AWAIT(quern_connect, pool, &address, NULL), 0);
    quern_sim_run(sim, QUERN_SECOND);
    assert_int_equal(open_layers, 1);
    assert_int_equal(end(NULL), 0);
    assert_int_equal(live_blocks, 0);
    assert_int_equal(open_layers, 0);
}

static int talk_then_signal(void *name) {
    int status = run_client(name);
    return quern_sim_signal(sim, 1, QUERN_SIGTERM) < 0 ? QUERN_ESRCH : status;
}

static void quern_main_runs_unchanged(void **state) {
    (void)state;
    begin(1, (quern_sim_faults){0});
    quern_sim_add_name(sim, "echo.test", "10.0.0.1");
    assert_int_equal(quern_sim_start(sim, 2, NULL, talk_then_signal, "echo.test"), 0);
    assert_int_equal(quern_main(NULL, run_server, NULL), 0);
    assert_int_equal(result_of(2), 0);
    assert_int_equal(round_trips, 20);
}

static void a_program_ends_at_a_power_loss_and_can_start_again(void **state) {
    (void)state;
    begin(1, (quern_sim_faults){0});
    for (int i = 0; i < 3; i++) {
        assert_int_equal(quern_sim_start(sim, 1, NULL, run_server, NULL), 0);
        assert_int_equal(quern_sim_start(sim, 1, NULL, run_server, NULL), QUERN_EBUSY);
        quern_sim_run(sim, i * QUERN_SECOND);
        quern_sim_power_loss(sim, 1);
        assert_int_equal(quern_sim_signal(sim, 1, QUERN_SIGTERM), QUERN_ESRCH);
        assert_int_equal(quern_sim_wait(sim, 1, QUERN_FOREVER, NULL), 0);
        assert_int_equal(quern_sim_wait(sim, 1, QUERN_FOREVER, NULL), QUERN_ESRCH);
    }
}

static void waiting_for_a_program_that_never_ends_is_a_hang(void **state) {
    (void)state;
    begin(1, (quern_sim_faults){0});
    assert_int_equal(quern_sim_start(sim, 1, NULL, run_server, NULL), 0);
    assert_int_equal(quern_sim_wait(sim, 1, QUERN_FOREVER, NULL), QUERN_EDEADLK);
    assert_int_equal(quern_sim_signal(sim, 1, QUERN_SIGTERM), 0);
    assert_int_equal(result_of(1), 0);
}

static void a_signal_reaches_each_watch_of_it_on_its_host_only(void **state) {
    (void)state;
    begin(1, (quern_sim_faults){0});
    quern_executor *pools[] = {start_host(1), start_host(1), start_host(2)};
    quern_signal *watches[3];
    for (int i = 0; i < 3; i++)
        assert_int_equal(
            quern_signal_create(quern_executor_runtime(pools[i]), QUERN_SIGHUP, &watches[i]), 0);
    assert_int_equal(quern_sim_signal(sim, 1, QUERN_SIGINT), QUERN_ESRCH);
    assert_int_equal(quern_sim_signal(sim, 0, QUERN_SIGHUP), QUERN_EINVAL);
    assert_int_equal(quern_sim_signal(sim, 1, QUERN_SIGHUP), 0);
    assert_int_equal(quern_sim_signal(sim, 1, QUERN_SIGHUP), 0);
    for (int i = 0; i < 2; i++) {
        assert_int_equal(AWAIT(quern_signal_wait, watches[i], pools[i]), 0);
        assert_int_equal(op.bytes, 2);
    }
    quern_op_set_timeout(&op, QUERN_SECOND);
    assert_int_equal(AWAIT(quern_signal_wait, watches[2], pools[2]), QUERN_ETIMEDOUT);
    assert_int_equal(QUERN_START(quern_signal_wait, &op, watches[2], pools[2]), 0);
    quern_signal_destroy(watches[2]);
    assert_int_equal(quern_sim_signal(sim, 2, QUERN_SIGHUP), QUERN_ESRCH);
    assert_int_equal(quern_await(&op), QUERN_ECLOSED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SIM_TEST(a_signalled_server_lets_its_client_finish_and_a_seed_replays),
        SIM_TEST(a_silent_client_is_reset_when_the_drain_ends),
        SIM_TEST(a_server_that_still_runs_is_freed_with_its_clients_and_its_layer),
        SIM_TEST(quern_main_runs_unchanged),
        SIM_TEST(a_program_ends_at_a_power_loss_and_can_start_again),
        SIM_TEST(waiting_for_a_program_that_never_ends_is_a_hang),
        SIM_TEST(a_signal_reaches_each_watch_of_it_on_its_host_only),
    };
    return cmocka_run_group_tests_name("sim_program", tests, NULL, NULL);
}
