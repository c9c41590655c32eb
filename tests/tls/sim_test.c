/* TLS in the simulator. Its keys are not from the seed, but with RSA each message has a fixed size,
 * so a run replays. */
#include "../sim/support.h"
#include "certificates.h"

enum {
    PORT = 443,
    MOST_BYTES = 150 * 1000
};

static quern_tls_context *client_context, *server_context;
static int server_failure;

static void create_contexts(void) {
    static const struct certificate *own;
    if (!own)
        own = make_certificate(
            (struct certificate_plan){.subject = "one", .names = "IP:10.0.0.1", .rsa_bits = 2048});
    quern_tls_config config = {.certificates = &own->pem, .certificate_count = 1};
    assert_int_equal(quern_tls_server_create(&config, &server_context), 0);
    config = (quern_tls_config){.ca_pem = own->pem.chain_pem};
    assert_int_equal(quern_tls_client_create(&config, &client_context), 0);
}

static int end_tls(void **state) {
    quern_tls_context_destroy(client_context);
    quern_tls_context_destroy(server_context);
    client_context = server_context = NULL;
    return end(state);
}

static void on_received(quern_op *echo);

static void on_closed(quern_op *echo) {
    free(echo);
}

static void on_sent(quern_op *echo) {
    quern_buffer_release(echo->buffer);
    if (echo->status < 0)
        quern_close_abortively(echo, echo->handle, on_closed);
    else
        quern_receive_pooled(echo, echo->handle, on_received);
}

static void on_received(quern_op *echo) {
    if (echo->buffer)
        quern_send(echo, echo->handle, quern_buffer_data(echo->buffer), echo->bytes, on_sent);
    else
        (echo->status < 0 ? quern_close_abortively : quern_close)(echo, echo->handle, on_closed);
}

static void on_secured(quern_op *echo) {
    server_failure = echo->status;
    if (echo->status < 0)
        free(echo);
    else
        quern_receive_pooled(echo, echo->opened, on_received);
}

static void on_accepted(quern_op *accept) {
    if (accept->status < 0) {
        free(accept);
        return;
    }
    quern_tls_start_server(calloc(1, sizeof op), accept->opened, server_context, on_secured);
    quern_accept(accept, accept->handle, NULL, on_accepted);
}

static quern_executor *start_server(void) {
    create_contexts();
    quern_executor *pool = start_host(1);
    quern_address address = address_of("::", PORT);
    quern_handle *listener;
    assert_int_equal(quern_listen(pool, &address, NULL, &listener), 0);
    assert_int_equal(quern_accept(calloc(1, sizeof op), listener, NULL, on_accepted), 0);
    return pool;
}

static void ignore(quern_op *done) {
    (void)done;
}

/* Returns whether all of it came back. What comes is right, and only the whole ends cleanly. */
static bool echo_once(quern_executor *pool) {
    static char sent[MOST_BYTES], received[MOST_BYTES + 1];
    size_t size = 1 + (size_t)quern_sim_random(sim, MOST_BYTES), total = 0;
    for (size_t i = 0; i < size; i++)
        sent[i] = (char)(i * 31 + i / 251 + size);
    if (AWAIT(quern_tls_connect, pool, "10.0.0.1", PORT, client_context) < 0) {
        assert_int_equal(op.status, QUERN_ECONNRESET);
        return false;
    }
    quern_handle *stream = op.opened;
    quern_op send = {0}, shutdown = {0};
    quern_send(&send, stream, sent, size, ignore);
    quern_shutdown(&shutdown, stream, ignore);
    do {
        /* Many time out, some inside a record. */
        quern_op_set_timeout(&op, 1 + quern_sim_random(sim, 300 * QUERN_MICROSECOND));
        AWAIT(quern_receive, stream, received + total, sizeof received - total);
        total += op.bytes;
    } while (op.bytes != 0 || op.status == QUERN_ETIMEDOUT);
    bool is_whole = op.status == 0;
    assert_true(is_whole ? total == size : total <= size);
    assert_memory_equal(received, sent, total);
    assert_int_equal(AWAIT(quern_close, stream), 0);
    return is_whole;
}

static uint64_t run(uint64_t seed, double resets, size_t *whole) {
    begin(seed, (quern_sim_faults){
                    .stalls = 0.01, .overlaps = 0.2, .short_transfers = 0.3, .resets = resets});
    quern_executor *server = start_server(), *client = start_host(2);
    for (int i = 0; i < 3; i++)
        *whole += echo_once(client);
    assert_int_equal(quern_runtime_destroy(quern_executor_runtime(client)), 0);
    assert_int_equal(quern_runtime_destroy(quern_executor_runtime(server)), 0);
    uint64_t hash = quern_sim_hash(sim);
    assert_int_equal(end_tls(NULL), 0);
    return hash;
}

static void every_byte_arrives_through_stalls_and_short_transfers(void **state) {
    (void)state;
    size_t whole = 0;
    uint64_t seeds = number_from_environment("QUERN_SIM_SEEDS", 20);
    for (uint64_t seed = 1; seed <= seeds; seed++)
        run(seed, 0, &whole);
    assert_int_equal(whole, 3 * seeds);
}

static void a_reset_never_looks_like_the_end(void **state) {
    (void)state;
    size_t whole = 0;
    uint64_t seeds = number_from_environment("QUERN_SIM_SEEDS", 20);
    for (uint64_t seed = 1; seed <= seeds; seed++)
        run(seed, 0.05, &whole);
    assert_in_range(whole, 1, 3 * seeds - 1);
}

static void a_seed_replays(void **state) {
    (void)state;
    size_t whole = 0;
    uint64_t first = run(7, 0.01, &whole);
    assert_true(run(7, 0.01, &whole) == first);
}

static void a_silent_client_is_dropped_after_ten_seconds(void **state) {
    (void)state;
    begin(1, (quern_sim_faults){0});
    quern_executor *server = start_server();
    quern_address address = address_of("10.0.0.1", PORT);
    assert_int_equal(AWAIT(quern_connect, start_host(2), &address, NULL), 0);
    server_failure = 0;
    quern_sim_run(sim, 9 * QUERN_SECOND);
    assert_int_equal(server_failure, 0);
    quern_sim_run(sim, 2 * QUERN_SECOND);
    assert_int_equal(server_failure, QUERN_ETIMEDOUT);
    assert_int_equal(quern_runtime_destroy(quern_executor_runtime(server)), 0);
}

static int serve_nothing(quern_handle *client, void *context) {
    (void)client, (void)context;
    return 0;
}

static void a_server_is_freed_in_the_middle_of_its_handshakes(void **state) {
    (void)state;
    begin(1, (quern_sim_faults){0});
    create_contexts();
    quern_server_config config = {.serve = serve_nothing,
                                  .host = "::",
                                  .port = PORT,
                                  .layer = quern_tls_layer(server_context)};
    quern_op serve = {0};
    assert_int_equal(quern_serve(&serve, start_counted_host(1), &config, ignore), 0);
    quern_sim_run(sim, QUERN_SECOND);
    quern_executor *pool = start_host(2);
    quern_address address = address_of("10.0.0.1", PORT);
    for (int i = 0; i < 2; i++)
        assert_int_equal(AWAIT(quern_connect, pool, &address, NULL), 0);
    /* One stays silent, and the other stops inside its first record. */
    quern_handle *stream = op.opened;
    assert_int_equal(AWAIT(quern_send, stream, "\x16\x03", 2), 0);
    quern_sim_run(sim, QUERN_SECOND);
    assert_int_equal(end(NULL), 0);
    assert_int_equal(live_blocks, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(every_byte_arrives_through_stalls_and_short_transfers, end_tls),
        cmocka_unit_test_teardown(a_reset_never_looks_like_the_end, end_tls),
        cmocka_unit_test_teardown(a_server_is_freed_in_the_middle_of_its_handshakes, end_tls),
        cmocka_unit_test_teardown(a_seed_replays, end_tls),
        cmocka_unit_test_teardown(a_silent_client_is_dropped_after_ten_seconds, end_tls)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
