/* Messages, batches and the socket hook on the simulated network. */
#include "support.h"

enum {
    SEGMENT = 100,
    TOTAL = 150 * SEGMENT + 1
};

static quern_handle *server, *client;
static char sent[TOTAL], received[QUERN_BATCH_SIZE];

static void begin_hosts(uint64_t seed, quern_sim_faults faults) {
    begin(seed, faults);
    quern_address address = address_of("::", 53);
    assert_int_equal(quern_udp_open(start_host(1), &address, NULL, &server), 0);
    address = address_of("0.0.0.0", 99);
    assert_int_equal(quern_udp_open(start_host(2), &address, NULL, &client), 0);
}

static void check_address(const quern_address *address, const char *expected) {
    char text[QUERN_ADDRESS_TEXT_SIZE];
    assert_string_equal(quern_address_format(address, text), expected);
}

static void a_reply_comes_from_the_address_that_was_asked(void **state) {
    (void)state;
    begin_hosts(1, (quern_sim_faults){0});
    quern_message question = {.peer = address_of("10.0.0.1", 53), .ecn = QUERN_ECN_ECT0},
                  came = {0};
    assert_int_equal(AWAIT(quern_send_message, client, "a", 1, &question), 0);
    assert_int_equal(AWAIT(quern_receive_message, server, received, 9, &came), 0);
    check_address(&came.peer, "[::ffff:10.0.0.2]:99");
    check_address(&came.local, "[::ffff:10.0.0.1]:0");
    assert_int_equal(came.received_ecn, QUERN_ECN_ECT0);
    came.local = came.peer;
    assert_int_equal(AWAIT(quern_send_message, server, "b", 1, &came), QUERN_EADDRNOTAVAIL);

    quern_handle *neighbour;
    quern_address address = address_of(NULL, 0);
    assert_int_equal(quern_udp_open(quern_handle_executor(server), &address, NULL, &neighbour), 0);
    question.peer = address_of("127.0.0.2", 53);
    assert_int_equal(AWAIT(quern_send_message, neighbour, "c", 1, &question), 0);
    assert_int_equal(AWAIT(quern_receive_message, server, received, 9, &came), 0);
    assert_int_equal(AWAIT(quern_send_message, server, "d", 1, &came), 0);
    assert_int_equal(AWAIT(quern_receive_message, neighbour, received, 9, &came), 0);
    check_address(&came.peer, "127.0.0.2:53");
    assert_int_equal(came.received_ecn, QUERN_ECN_NONE);
}

static void batches_vary_with_the_seed_and_lose_nothing(void **state) {
    const size_t buffers[] = {QUERN_BATCH_SIZE, 250, SEGMENT};
    size_t largest = 0;
    for (size_t i = 0; i < TOTAL; i++)
        sent[i] = (char)(i % 251);
    for (uint64_t seed = 1; seed <= 20; seed++) {
        begin_hosts(seed, (quern_sim_faults){.short_transfers = 0.5});
        quern_message message = {.peer = address_of("10.0.0.1", 53), .segment_size = SEGMENT};
        assert_int_equal(AWAIT(quern_send_message, client, sent, TOTAL, &message), 0);
        assert_int_equal(op.bytes, TOTAL);
        for (size_t at = 0, turn = seed; at < TOTAL; at += op.bytes, turn++) {
            assert_int_equal(
                AWAIT(quern_receive_batch, server, received, buffers[turn % 3], &message), 0);
            assert_int_equal(op.flags, 0);
            assert_int_equal(message.segment_size, at == TOTAL - 1 ? 1 : SEGMENT);
            assert_memory_equal(received, sent + at, op.bytes);
            largest = op.bytes > largest ? op.bytes : largest;
        }
        end(state);
    }
    assert_true(largest > 250);
}

static void dont_fragment_meets_the_mtu_of_the_link(void **state) {
    (void)state;
    begin_hosts(1, (quern_sim_faults){0});
    quern_address peer = address_of("10.0.0.1", 53);
    assert_int_equal(AWAIT(quern_send_to, client, sent, 1473, &peer), 0);
    assert_int_equal(quern_set_option(client, QUERN_OPTION_DONT_FRAGMENT, 1), 0);
    assert_int_equal(AWAIT(quern_send_to, client, sent, 1473, &peer), QUERN_EMSGSIZE);
    assert_int_equal(AWAIT(quern_send_to, client, sent, 1472, &peer), 0);
}

static int refuse_port_one(quern_native socket, const quern_address *address, void *calls) {
    assert_int_equal(socket, QUERN_NO_SOCKET);
    ++*(int *)calls;
    return address->port == 1 ? QUERN_EPERM : 0;
}

static void the_hook_runs_without_a_socket(void **state) {
    (void)state;
    begin(1, (quern_sim_faults){0});
    int calls = 0;
    quern_executor *pool = start_host(1);
    quern_socket_config config = {.configure = refuse_port_one, .context = &calls};
    quern_address allowed = address_of(NULL, 2), refused = address_of(NULL, 1);
    assert_int_equal(quern_udp_open(pool, &refused, &config, &server), QUERN_EPERM);
    assert_int_equal(quern_listen(pool, &allowed, &config, &server), 0);
    assert_int_equal(AWAIT(quern_connect, pool, &refused, &config), QUERN_EPERM);
    assert_int_equal(AWAIT(quern_connect_by_name, pool, "127.0.0.1", 2, &config), 0);
    assert_int_equal(calls, 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SIM_TEST(a_reply_comes_from_the_address_that_was_asked),
        SIM_TEST(batches_vary_with_the_seed_and_lose_nothing),
        SIM_TEST(dont_fragment_meets_the_mtu_of_the_link),
        SIM_TEST(the_hook_runs_without_a_socket),
    };
    return cmocka_run_group_tests_name("sim_message", tests, NULL, NULL);
}
