/* The simulated network, and each of its faults. */
#include "support.h"

static quern_executor *server, *client;
static quern_handle *listener, *near, *far;
static char bytes[256];

static int connect_to(quern_executor *pool, const char *host, long port) {
    quern_address address = address_of(host, port);
    return AWAIT(quern_connect, pool, &address, NULL);
}

/* `near` is on host 2, and `far` on host 1. */
static void begin_connected(uint64_t seed) {
    begin(seed, (quern_sim_faults){0});
    server = start_host(1);
    client = start_host(2);
    quern_address address = address_of("::", 80);
    assert_int_equal(quern_listen(server, &address, NULL, &listener), 0);
    assert_int_equal(connect_to(client, "10.0.0.1", 80), 0);
    near = op.opened;
    assert_int_equal(AWAIT(quern_accept, listener, NULL), 0);
    far = op.opened;
}

static void hosts_have_their_own_addresses(void **state) {
    (void)state;
    begin_connected(1);
    char text[QUERN_ADDRESS_TEXT_SIZE];
    quern_address address;
    quern_handle *other;
    assert_int_equal(quern_local_address(far, &address), 0);
    assert_string_equal(quern_address_format(&address, text), "[::ffff:10.0.0.1]:80");
    assert_int_equal(quern_peer_address(near, &address), 0);
    assert_string_equal(quern_address_format(&address, text), "10.0.0.1:80");
    assert_int_equal(quern_listen(server, &address, NULL, &other), QUERN_EADDRINUSE);
    assert_int_equal(quern_listen(client, &address, NULL, &other), QUERN_EADDRNOTAVAIL);
    assert_int_equal(connect_to(server, "127.0.0.1", 80), 0);
    assert_int_equal(connect_to(client, "127.0.0.1", 80), QUERN_ECONNREFUSED);
    assert_int_equal(connect_to(client, "10.0.0.255", 80), QUERN_ENETUNREACH);
}

static void a_silent_reader_holds_its_sender_back(void **state) {
    (void)state;
    begin_connected(1);
    uint64_t value;
    assert_int_equal(quern_set_option(near, QUERN_OPTION_SEND_BUFFER, 10), 0);
    assert_int_equal(quern_set_option(far, QUERN_OPTION_RECEIVE_BUFFER, 20), 0);
    assert_int_equal(quern_set_option(far, QUERN_OPTION_HOP_LIMIT, 3), 0);
    assert_int_equal(quern_get_option(far, QUERN_OPTION_HOP_LIMIT, &value), 0);
    assert_int_equal(value, 3);
    quern_op_set_timeout(&op, QUERN_SECOND);
    assert_int_equal(AWAIT(quern_send, near, bytes, sizeof bytes), QUERN_ETIMEDOUT);
    assert_int_equal(op.bytes, 30);
}

static void connections_are_refused_cut_short_and_reset(void **state) {
    for (uint64_t seed = 1; seed <= 20; seed++) {
        begin_connected(seed);
        quern_sim_set_faults(sim, &(quern_sim_faults){.refusals = 1, .short_transfers = 1});
        assert_int_equal(connect_to(client, "10.0.0.1", 80), QUERN_ECONNREFUSED);
        assert_int_equal(AWAIT(quern_send, near, "0123456789", 10), 0);
        assert_int_equal(AWAIT(quern_receive, far, bytes, sizeof bytes), 0);
        assert_in_range(op.bytes, 1, 9);
        quern_sim_set_faults(sim, &(quern_sim_faults){.resets = 1});
        assert_int_equal(AWAIT(quern_send, far, "a", 1), QUERN_ECONNRESET);
        assert_int_equal(AWAIT(quern_receive, near, bytes, sizeof bytes), QUERN_ECONNRESET);
        end(state);
    }
}

static void a_partition_delays_and_then_breaks(void **state) {
    (void)state;
    begin_connected(1);
    quern_sim_partition(sim, 1, 2, true);
    assert_int_equal(AWAIT(quern_send, near, "a", 1), 0);
    quern_op_set_timeout(&op, 5 * QUERN_SECOND);
    assert_int_equal(AWAIT(quern_receive, far, bytes, 1), QUERN_ETIMEDOUT);
    quern_sim_partition(sim, 1, 2, false);
    assert_int_equal(AWAIT(quern_receive, far, bytes, 1), 0);
    assert_int_equal(op.bytes, 1);
    quern_sim_partition(sim, 2, 1, true);
    assert_int_equal(AWAIT(quern_send, near, "b", 1), 0);
    assert_int_equal(AWAIT(quern_receive, near, bytes, 1), QUERN_ETIMEDOUT);
    assert_int_equal(connect_to(client, "10.0.0.1", 80), QUERN_ETIMEDOUT);
}

static void a_peer_hears_of_power_loss_only_by_sending(void **state) {
    (void)state;
    begin_connected(1);
    quern_sim_power_loss(sim, 1);
    assert_int_equal(quern_runtime_wait(quern_executor_runtime(server)), 0);
    assert_int_equal(quern_runtime_destroy(quern_executor_runtime(server)), 0);
    quern_op_set_timeout(&op, 5 * QUERN_SECOND);
    assert_int_equal(AWAIT(quern_receive, near, bytes, 1), QUERN_ETIMEDOUT);
    assert_int_equal(AWAIT(quern_send, near, "a", 1), 0);
    assert_int_equal(AWAIT(quern_receive, near, bytes, 1), QUERN_ECONNRESET);
}

static void begin_datagrams(quern_sim_faults faults) {
    begin(1, faults);
    quern_address address = address_of("0.0.0.0", 53);
    assert_int_equal(quern_udp_open(start_host(1), &address, NULL, &far), 0);
    assert_int_equal(quern_udp_open(start_host(2), &address, NULL, &near), 0);
    address = address_of("10.0.0.1", 53);
    assert_int_equal(quern_udp_connect(near, &address), 0);
}

/* Sends 100 datagrams. Returns how many came, and stores how many of them were overtaken. */
static int exchange(int *overtaken) {
    for (unsigned char i = 0; i < 100; i++)
        assert_int_equal(AWAIT(quern_send, near, &i, 1), 0);
    *overtaken = 0;
    for (int count = 0, highest = -1;; count++) {
        quern_op_set_timeout(&op, QUERN_SECOND);
        if (AWAIT(quern_receive, far, bytes, 1) == QUERN_ETIMEDOUT)
            return count;
        *overtaken += bytes[0] < highest;
        highest = bytes[0] < highest ? highest : (unsigned char)bytes[0];
    }
}

static void datagrams_are_lost_and_overtaken_only_if_asked(void **state) {
    (void)state;
    int overtaken;
    begin_datagrams((quern_sim_faults){0});
    assert_int_equal(exchange(&overtaken), 100);
    assert_int_equal(overtaken, 0);
    quern_sim_set_faults(sim, &(quern_sim_faults){.lost_datagrams = 0.5, .late_datagrams = 0.5});
    assert_in_range(exchange(&overtaken), 20, 80);
    assert_true(overtaken > 0);
    quern_sim_partition(sim, 1, 2, true);
    assert_int_equal(exchange(&overtaken), 0);
}

static void a_datagram_has_a_source_and_a_size(void **state) {
    (void)state;
    static char large[70000];
    begin_datagrams((quern_sim_faults){0});
    quern_address source, expected = address_of("10.0.0.2", 53);
    assert_int_equal(AWAIT(quern_send, near, large, sizeof large), QUERN_EMSGSIZE);
    assert_int_equal(AWAIT(quern_send, far, "a", 1), QUERN_EDESTADDRREQ);
    assert_int_equal(AWAIT(quern_send, near, "abc", 3), 0);
    assert_int_equal(AWAIT(quern_receive_from, far, bytes, 2, &source), 0);
    assert_int_equal(op.flags, QUERN_TRUNCATED);
    assert_memory_equal(bytes, "ab", 2);
    assert_memory_equal(&source, &expected, sizeof source);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SIM_TEST(hosts_have_their_own_addresses),
        SIM_TEST(a_silent_reader_holds_its_sender_back),
        SIM_TEST(connections_are_refused_cut_short_and_reset),
        SIM_TEST(a_partition_delays_and_then_breaks),
        SIM_TEST(a_peer_hears_of_power_loss_only_by_sending),
        SIM_TEST(datagrams_are_lost_and_overtaken_only_if_asked),
        SIM_TEST(a_datagram_has_a_source_and_a_size),
    };
    return cmocka_run_group_tests_name("sim_network", tests, NULL, NULL);
}
