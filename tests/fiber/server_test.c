/* The one-call server. */
#include "fibers.h"

struct test_server {
    struct probe *probe;
    quern_address address;
    struct counter listening, entered, left, errors;
    atomic_int error;
};

static void note_address(const quern_address *address, void *context) {
    struct test_server *server = context;
    server->address = *address;
    counter_add(&server->listening);
}

static void note_error(const char *client, int status, void *context) {
    struct test_server *server = context;
    atomic_store(&server->error, strncmp(client, "127.0.0.1:", 10) == 0 ? status : QUERN_EIO);
    counter_add(&server->errors);
}

/* Echoes lines. "fail" and "quit" end it, and it leaves a fiber behind. */
static int echo_lines(quern_handle *client, void *context) {
    struct test_server *server = context;
    counter_add(&server->entered);
    quern_fiber_spawn(NULL, NULL, sleep_until_cancelled, &server->left, NULL);
    char line[64];
    quern_op op = {0};
    while (QUERN_AWAIT(quern_receive_until, &op, client, "\n", line, sizeof line) == 0 &&
           op.bytes) {
        if (memcmp(line, "fail", 4) == 0)
            return QUERN_ENOSPC;
        if (QUERN_AWAIT(quern_send_buffered, &op, client, line, op.bytes) < 0 ||
            memcmp(line, "quit", 4) == 0)
            break;
    }
    return op.status;
}

static struct test_server *start_server(quern_server_config config) {
    struct test_server *server = NEW(struct test_server);
    server->probe = ticketed_probe();
    config.serve = config.serve ? config.serve : echo_lines;
    config.context = server;
    config.on_listen = note_address;
    config.on_client_error = note_error;
    assert_ok(quern_serve(&server->probe->op, pool(), &config, probe_done));
    assert_reaches(&server->listening, 1);
    return server;
}

static quern_handle *connect_to_server(struct test_server *server) {
    quern_op op = {0};
    assert_ok(QUERN_AWAIT(quern_connect, &op, pool(), &server->address, NULL));
    return op.opened;
}

/* The reply's length, or an error. */
static int ask(quern_handle *stream, const char *line) {
    quern_op op = {0};
    char reply[64];
    if (*line)
        assert_ok(QUERN_AWAIT(quern_send, &op, stream, line, strlen(line)));
    QUERN_AWAIT(quern_receive_until, &op, stream, "\n", reply, sizeof reply);
    assert_true(op.bytes == 0 || memcmp(reply, line, op.bytes) == 0);
    return op.status < 0 ? op.status : (int)op.bytes;
}

TEST(a_server_closes_a_client_gracefully_after_success_and_resets_it_after_an_error) {
    struct test_server *server = start_server((quern_server_config){0});
    quern_handle *good = connect_to_server(server), *bad = connect_to_server(server);
    assert_int_equal(ask(good, "hello\n"), 6);
    assert_int_equal(ask(good, "quit\n"), 5);
    assert_int_equal(ask(good, ""), 0);
    assert_int_equal(counter_value(&server->left), 1);
    assert_status(ask(bad, "fail\n"), QUERN_ECONNRESET);
    assert_int_equal(counter_value(&server->errors), 1);
    assert_status(atomic_load(&server->error), QUERN_ENOSPC);
}

TEST(a_server_makes_clients_beyond_its_limit_wait) {
    struct test_server *server = start_server((quern_server_config){.client_limit = 1});
    quern_handle *first = connect_to_server(server);
    assert_int_equal(ask(first, "one\n"), 4);
    quern_handle *second = connect_to_server(server);
    settle();
    assert_int_equal(counter_value(&server->entered), 1);
    start_close(first);
    assert_int_equal(ask(second, "two\n"), 4);
}

TEST(a_cancelled_server_refuses_new_clients_and_lets_its_clients_finish) {
    struct test_server *server = start_server((quern_server_config){.drain_ns = NEVER_NS});
    quern_handle *client = connect_to_server(server);
    assert_int_equal(ask(client, "one\n"), 4);
    quern_cancel(server->probe->ticket);
    quern_op op = {0};
    assert_eventually(QUERN_AWAIT(quern_connect, &op, pool(), &server->address, NULL) < 0 ||
                      (start_close(op.opened), false));
    assert_int_equal(ask(client, "two\n"), 4);
    assert_pending(server->probe);
    start_close(client);
    assert_completes(server->probe, QUERN_OK);
}

TEST(a_server_cancels_the_clients_that_outlast_its_drain) {
    struct test_server *server = start_server((quern_server_config){.drain_ns = SOON_NS});
    quern_handle *client = connect_to_server(server);
    assert_int_equal(ask(client, "one\n"), 4);
    quern_runtime_drain(runtime());
    assert_completes(server->probe, QUERN_OK);
    assert_int_equal(counter_value(&server->left), 1);
    assert_status(atomic_load(&server->error), QUERN_ECANCELED);
    assert_status(ask(client, ""), QUERN_ECONNRESET);
}

TEST(a_drain_ends_a_server_that_is_at_its_limit) {
    struct test_server *server =
        start_server((quern_server_config){.drain_ns = SOON_NS, .client_limit = 1});
    assert_int_equal(ask(connect_to_server(server), "one\n"), 4);
    quern_runtime_drain(runtime());
    assert_completes(server->probe, QUERN_OK);
}

TEST(shutdown_ends_a_server_that_is_at_its_limit) {
    struct test_server *server =
        start_server((quern_server_config){.drain_ns = SOON_NS, .client_limit = 1});
    assert_int_equal(ask(connect_to_server(server), "one\n"), 4);
    assert_ok(end_runtime(runtime(), SOON_NS, NEVER_NS, NULL));
    assert_completes(server->probe, QUERN_OK);
}

TEST(a_server_times_an_idle_client_out) {
    struct test_server *server = start_server((quern_server_config){.idle_timeout_ns = SOON_NS});
    quern_op op = {0};
    QUERN_AWAIT(quern_connect, &op, pool(), &server->address, NULL);
    assert_reaches(&server->errors, 1);
    assert_status(atomic_load(&server->error), QUERN_ETIMEDOUT);
}

static int send_keep_alive(quern_handle *client, void *context) {
    (void)context;
    quern_op op = {0};
    uint64_t idle_ns = 0;
    int status = quern_get_option(client, QUERN_OPTION_KEEP_ALIVE_NS, &idle_ns);
    return status < 0 ? status : QUERN_AWAIT(quern_send, &op, client, &idle_ns, sizeof idle_ns);
}

TEST(a_server_probes_a_client_that_is_silent_for_a_minute) {
    struct test_server *server = start_server((quern_server_config){.serve = send_keep_alive});
    quern_op op = {0};
    uint64_t idle_ns = 0;
    quern_handle *client = connect_to_server(server);
    assert_ok(QUERN_AWAIT(quern_receive_exactly, &op, client, &idle_ns, sizeof idle_ns));
    assert_int_equal(idle_ns, 60 * QUERN_SECOND);
}

static int refuse_stream(quern_op *op, quern_handle *stream, const quern_stream_layer *layer,
                         quern_op_fn *done) {
    (void)layer;
    int status;
    bool is_begun = quern_op_begin(op, pool(), "refuse", done, &status);
    quern_discard(stream);
    if (is_begun)
        quern_op_complete(op, QUERN_EACCES);
    return status;
}

TEST(a_client_whose_layer_fails_is_reported_and_frees_its_place) {
    static const quern_stream_layer layer = {.start = refuse_stream};
    struct test_server *server =
        start_server((quern_server_config){.layer = &layer, .client_limit = 1});
    for (int i = 0; i < 2; i++)
        assert_int_equal(ask(connect_to_server(server), ""), 0);
    assert_reaches(&server->errors, 2);
    assert_status(atomic_load(&server->error), QUERN_EACCES);
    assert_int_equal(counter_value(&server->entered), 0);
}

TEST(a_server_that_cannot_listen_says_why) {
    struct listener taken = listen_on(pool(), NULL);
    quern_server_config config = {.serve = echo_lines, .port = taken.address.port};
    quern_op op = {0};
    assert_status(QUERN_AWAIT(quern_serve, &op, pool(), &config), QUERN_EADDRINUSE);
    config.port = 70000;
    assert_status(QUERN_AWAIT(quern_serve, &op, pool(), &config), QUERN_EINVAL);
}
