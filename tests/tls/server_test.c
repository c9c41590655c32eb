/* The one-call server over TLS, with a fiber for each client. */
#include "ends.h"

#define FILE_SIZE (MIB + 123)

struct test_server {
    struct probe *probe;
    quern_tls_context *client_context;
    quern_handle *file;
    quern_address address;
    struct counter listening, entered, errors;
    atomic_int error;
    char cause[4 * KIB];
};

static void note_address(const quern_address *address, void *context) {
    struct test_server *server = context;
    server->address = *address;
    counter_add(&server->listening);
}

static void note_error(const char *client, int status, void *context) {
    (void)client;
    struct test_server *server = context;
    atomic_store(&server->error, status);
    counter_add(&server->errors);
}

/* Waits for a line in a scope that soon ends, and says so. */
static int wait_briefly(quern_handle *client) {
    char line[64];
    quern_op op = {0};
    int status = quern_scope_enter(&(quern_scope_config){.timeout_ns = SOON_NS});
    if (status < 0)
        return status;
    status = QUERN_AWAIT(quern_receive_until, &op, client, "\n", line, sizeof line);
    quern_scope_leave();
    return status == QUERN_ETIMEDOUT ? QUERN_AWAIT(quern_send, &op, client, "late\n", 5)
                                     : QUERN_EIO;
}

/* Echoes each line, and then does what the line says. */
static int obey_lines(quern_handle *client, void *context) {
    struct test_server *server = context;
    counter_add(&server->entered);
    char line[64];
    quern_op op = {0};
    while (QUERN_AWAIT(quern_receive_until, &op, client, "\n", line, sizeof line) == 0 &&
           op.bytes) {
        if (memcmp(line, "fail", 4) == 0)
            return QUERN_ENOSPC;
        int status = QUERN_AWAIT(quern_send_buffered, &op, client, line, op.bytes);
        if (status == 0 && memcmp(line, "file", 4) == 0)
            status = QUERN_AWAIT(quern_send_file, &op, client, server->file, 0, FILE_SIZE);
        if (status == 0 && memcmp(line, "wait", 4) == 0 &&
            (status = QUERN_AWAIT(quern_flush, &op, client)) == 0)
            status = wait_briefly(client);
        if (status < 0 || memcmp(line, "quit", 4) == 0)
            return status;
    }
    return op.status;
}

static struct test_server *new_server(void) {
    struct test_server *server = NEW(struct test_server);
    server->probe = ticketed_probe();
    server->client_context = new_client_context((quern_tls_config){0});
    return server;
}

static struct probe *serve(struct test_server *server, quern_server_config config) {
    config.serve = obey_lines;
    config.context = server;
    config.on_listen = note_address;
    config.on_client_error = note_error;
    config.error_text = server->cause;
    config.error_text_size = sizeof server->cause;
    assert_ok(quern_serve(&server->probe->op, pool(), &config, probe_done));
    return server->probe;
}

static struct test_server *start_server(quern_server_config config, uint64_t handshake_ns) {
    struct test_server *server = new_server();
    config.layer = quern_tls_layer(
        new_server_context((quern_tls_config){.handshake_timeout_ns = handshake_ns}));
    serve(server, config);
    assert_reaches(&server->listening, 1);
    return server;
}

static quern_handle *connect_plainly(struct test_server *server) {
    quern_op op = {0};
    assert_ok(QUERN_AWAIT(quern_connect, &op, pool(), &server->address, NULL));
    return op.opened;
}

static quern_handle *connect_securely(struct test_server *server) {
    quern_op op = {0};
    assert_ok(QUERN_AWAIT(quern_tls_connect, &op, pool(), "127.0.0.1", server->address.port,
                          server->client_context));
    return op.opened;
}

static void say(quern_handle *stream, const char *text) {
    quern_op op = {0};
    assert_ok(QUERN_AWAIT(quern_send, &op, stream, text, strlen(text)));
}

/* An empty line stands for the end of the stream. */
static void hear(quern_handle *stream, const char *line) {
    quern_op op = {0};
    char heard[64] = "";
    assert_ok(QUERN_AWAIT(quern_receive_until, &op, stream, "\n", heard, sizeof heard - 1));
    assert_string_equal(heard, line);
}

static void check_error(struct test_server *server, size_t number, int status) {
    assert_reaches(&server->errors, number);
    assert_status(atomic_load(&server->error), status);
}

static const char *save_text(const char *name, const char *text) {
    return save_bytes(name, text, strlen(text));
}

TEST(a_server_takes_its_certificate_in_one_line) {
    const char *chain = save_text("chain.pem", localhost_certificate()->pem.chain_pem);
    const char *key = save_text("key.pem", localhost_certificate()->pem.key_pem);
    struct test_server *server = new_server();
    serve(server, (quern_server_config){.layer = QUERN_TLS_FILES(chain, key)});
    assert_reaches(&server->listening, 1);
    quern_handle *client = connect_securely(server);
    say(client, "quit\n");
    hear(client, "quit\n");
    hear(client, "");
    start_close(client);
    quern_cancel(server->probe->ticket);
    assert_completes(server->probe, QUERN_OK);
    assert_int_equal(counter_value(&server->errors), 0);
    assert_string_equal(server->cause, "");
}

TEST(a_server_whose_files_cannot_be_used_names_the_cause_and_never_listens) {
    const char *chain = save_text("chain.pem", localhost_certificate()->pem.chain_pem);
    const struct {
        const char *chain, *key;
        int status;
        const char *cause;
    } cases[] = {
        {chain, temporary_path("missing.pem"), QUERN_ENOENT, "missing.pem: no such file"},
        {chain, NULL, QUERN_ECERT, "chain.pem: no private key"},
        {chain, save_text("other.pem", test_authority()->pem.key_pem), QUERN_EKEYMISMATCH,
         "other.pem: the key does not match"},
        {NULL, NULL, QUERN_EINVAL, "chain_file"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct test_server *server = new_server();
        quern_server_config config = {.layer = QUERN_TLS_FILES(cases[i].chain, cases[i].key)};
        assert_completes(serve(server, config), cases[i].status);
        assert_non_null(strstr(server->cause, cases[i].cause));
        assert_int_equal(counter_value(&server->listening), 0);
    }
}

TEST(a_server_that_has_loaded_its_files_may_fail_to_listen_or_be_cancelled) {
    const char *chain = save_text("chain.pem", localhost_certificate()->pem.chain_pem);
    const char *key = save_text("key.pem", localhost_certificate()->pem.key_pem);
    quern_server_config config = {.layer = QUERN_TLS_FILES(chain, key)};
    struct test_server *server = new_server();
    quern_cancel(serve(server, config)->ticket);
    assert_completes(server->probe, QUERN_OK);

    server = new_server();
    config.port = listen_on(pool(), NULL).address.port;
    assert_completes(serve(server, config), QUERN_EADDRINUSE);
    char cause[128];
    snprintf(cause, sizeof cause, "cannot listen on 127.0.0.1 port %d: %s", config.port,
             quern_strerror(QUERN_EADDRINUSE));
    assert_string_equal(server->cause, cause);
}

TEST(buffered_lines_and_a_file_keep_their_order_across_records) {
    struct test_server *server = new_server();
    server->file = pattern_file(pool(), FILE_SIZE);
    quern_tls_context *context = new_server_context((quern_tls_config){0});
    serve(server, (quern_server_config){.layer = quern_tls_layer(context)});
    assert_reaches(&server->listening, 1);
    quern_handle *client = connect_securely(server);
    say(client, "first\nsec");
    hear(client, "first\n");
    say(client, "ond\nfile\nquit\n");
    hear(client, "second\n");
    hear(client, "file\n");
    quern_op op = {0};
    char *data = scratch(FILE_SIZE);
    assert_ok(QUERN_AWAIT(quern_receive_exactly, &op, client, data, FILE_SIZE));
    assert_true(is_pattern(data, FILE_SIZE, 0));
    hear(client, "quit\n");
    hear(client, "");
}

TEST(a_scope_that_ends_a_buffered_receive_loses_no_plaintext) {
    quern_handle *client = connect_securely(start_server((quern_server_config){0}, NEVER_NS));
    say(client, "wait\nhalf a ");
    hear(client, "wait\n");
    hear(client, "late\n");
    say(client, "line\n");
    hear(client, "half a line\n");
}

TEST(a_client_whose_function_fails_never_sees_a_clean_end) {
    struct test_server *server = start_server((quern_server_config){0}, NEVER_NS);
    quern_handle *client = connect_securely(server);
    say(client, "fail\n");
    assert_completes(start_receive(new_probe(), client, 1), QUERN_ECONNRESET);
    check_error(server, 1, QUERN_ENOSPC);
}

TEST(a_failed_handshake_is_reported_and_gives_its_place_to_the_next_client) {
    struct test_server *server = start_server((quern_server_config){.client_limit = 1}, NEVER_NS);
    say(connect_plainly(server), "GET / HTTP/1.1\r\n\r\n");
    check_error(server, 1, QUERN_ENOTTLS);
    start_close(connect_plainly(server));
    check_error(server, 2, QUERN_ETRUNCATED);
    quern_op op = {0};
    assert_status(QUERN_AWAIT(quern_tls_start_client, &op, connect_plainly(server), "other.test",
                              server->client_context),
                  QUERN_ECERTNAME);
    check_error(server, 3, QUERN_ECERTREFUSED);
    assert_int_equal(counter_value(&server->entered), 0);
    quern_handle *client = connect_securely(server);
    say(client, "hello\n");
    hear(client, "hello\n");
}

TEST(a_slow_handshake_times_out) {
    struct test_server *server = start_server((quern_server_config){0}, SOON_NS);
    connect_plainly(server);
    check_error(server, 1, QUERN_ETIMEDOUT);
    assert_int_equal(counter_value(&server->entered), 0);
}

TEST(a_slow_handshake_delays_no_other_client_and_ends_with_the_drain) {
    struct test_server *server = start_server((quern_server_config){.drain_ns = SOON_NS}, NEVER_NS);
    say(connect_plainly(server), "\x16\x03");
    quern_handle *client = connect_securely(server);
    say(client, "hello\n");
    hear(client, "hello\n");
    assert_int_equal(counter_value(&server->errors), 0);
    quern_cancel(server->probe->ticket);
    assert_completes(server->probe, QUERN_OK);
    check_error(server, 2, QUERN_ECANCELED);
    assert_int_equal(counter_value(&server->entered), 1);
}
