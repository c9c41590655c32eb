/* A relay on one host, between a client and a server on two others. */
#include "support.h"

enum {
    SIZE = 200 * 1000
};

static quern_handle *client, *server, *inner[2];
static quern_op relay, sending;
static quern_ticket ticket;
static quern_relay_counts forward;
static bool relay_is_over;
static uint64_t relay_end_ns;
static char sent[SIZE], received[SIZE];

static void ignore(quern_op *done) {
    (void)done;
}

static void on_relayed(quern_op *done) {
    (void)done;
    relay_is_over = true;
    relay_end_ns = quern_now();
    quern_discard(inner[0]);
    quern_discard(inner[1]);
}

static void begin_relaying(uint64_t seed, uint64_t idle_timeout_ns) {
    begin(seed, (quern_sim_faults){.short_transfers = 0.3});
    quern_executor *middle = start_host(1);
    quern_address address = address_of("10.0.0.1", 80);
    quern_socket_config small = {.send_buffer = 1000, .receive_buffer = 1000};
    quern_handle *listener, **outer[] = {&client, &server};
    assert_int_equal(quern_listen(middle, &address, &small, &listener), 0);
    for (unsigned i = 0; i < 2; i++) {
        quern_executor *host = start_host(2 + i);
        assert_int_equal(AWAIT(quern_connect, host, &address, i == 1 ? &small : NULL), 0);
        *outer[i] = op.opened;
        assert_int_equal(AWAIT(quern_accept, listener, NULL), 0);
        inner[i] = op.opened;
    }
    for (size_t i = 0; i < SIZE; i++)
        sent[i] = (char)(i % 251);
    relay_is_over = false;
    relay = sending = (quern_op){0};
    quern_relay_config config = {.idle_timeout_ns = idle_timeout_ns, .forward = &forward};
    quern_op_set_ticket(&relay, &ticket);
    assert_int_equal(quern_relay(&relay, inner[0], inner[1], &config, on_relayed), 0);
}

static void pass_time(uint64_t time_ns) {
    assert_int_equal(AWAIT(quern_sleep, quern_handle_executor(server), time_ns), 0);
}

static void the_server_gets_all_and_an_end_or_a_part_and_a_reset(void **state) {
    unsigned cut = 0;
    for (uint64_t seed = 1; seed <= 100; seed++, end(state)) {
        begin_relaying(seed, 0);
        bool resets = seed % 3 == 0, is_cancelled = seed % 3 == 1;
        assert_int_equal(AWAIT(quern_send, client, sent, SIZE / 10), 0);
        assert_int_equal(
            resets ? AWAIT(quern_close_abortively, client) : AWAIT(quern_shutdown, client), 0);
        size_t size = 0;
        while (AWAIT(quern_receive, server, received + size, SIZE - size) == 0 && op.bytes != 0) {
            size += op.bytes;
            if (is_cancelled)
                quern_cancel(ticket);
        }
        assert_int_equal(op.status, resets || is_cancelled ? QUERN_ECONNRESET : 0);
        assert_memory_equal(received, sent, size);
        cut += size != SIZE / 10;
        if (resets || is_cancelled)
            continue;
        assert_int_equal(size, SIZE / 10);
        assert_int_equal(AWAIT(quern_shutdown, server), 0);
        pass_time(QUERN_SECOND);
        assert_true(relay_is_over && relay.status == 0 && forward.sent == size);
    }
    assert_int_not_equal(cut, 0);
}

/* One send of the relay lasts for many times the timeout. */
static void a_slow_reader_is_not_idle_and_a_stalled_one_is(void **state) {
    for (uint64_t seed = 1; seed <= 20; seed++, end(state)) {
        begin_relaying(seed, 10 * QUERN_SECOND);
        assert_int_equal(quern_send(&sending, client, sent, SIZE, ignore), 0);
        for (int i = 0; i < 30; i++) {
            pass_time(4 * QUERN_SECOND);
            assert_int_equal(AWAIT(quern_receive, server, received, 100), 0);
        }
        assert_false(relay_is_over);
        uint64_t stalled_ns = quern_now();
        pass_time(60 * QUERN_SECOND);
        assert_true(relay_is_over);
        assert_int_equal(relay.status, QUERN_ETIMEDOUT);
        assert_in_range(relay_end_ns - stalled_ns, 10 * QUERN_SECOND, 21 * QUERN_SECOND);
        assert_true(forward.sent < forward.received);
    }
}

static void a_reset_long_after_a_half_close_reaches_the_other_side(void **state) {
    (void)state;
    begin_relaying(1, 0);
    assert_int_equal(AWAIT(quern_shutdown, client), 0);
    pass_time(100 * QUERN_SECOND);
    assert_false(relay_is_over);
    assert_int_equal(AWAIT(quern_close_abortively, client), 0);
    pass_time(3 * QUERN_SECOND);
    assert_int_equal(relay.status, QUERN_ECONNRESET);
    assert_int_equal(AWAIT(quern_send, server, "x", 1), QUERN_ECONNRESET);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SIM_TEST(the_server_gets_all_and_an_end_or_a_part_and_a_reset),
        SIM_TEST(a_slow_reader_is_not_idle_and_a_stalled_one_is),
        SIM_TEST(a_reset_long_after_a_half_close_reaches_the_other_side),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
