/* The examples of doc/extending.md, on a simulated network. */
#include "../programs/manual/extending.h"
#include "support.h"

static void inverted_bytes_come_back_from_an_echo_server(void **state) {
    static char sent[20000], received[sizeof sent];
    for (size_t i = 0; i < sizeof sent; i++)
        sent[i] = (char)(i % 251);
    for (uint64_t seed = 1; seed <= 10; seed++) {
        begin(seed, (quern_sim_faults){0});
        quern_executor *pool = start_host(1);
        serve_echo(pool, NULL);
        quern_address server = address_of("127.0.0.1", ECHO_PORT);
        quern_handle *stream;
        assert_int_equal(AWAIT(quern_connect, pool, &server, NULL), 0);
        assert_int_equal(invert(op.opened, &stream), 0);
        assert_int_equal(AWAIT(quern_send, stream, sent, sizeof sent), 0);
        assert_int_equal(AWAIT(receive_all, stream, received, sizeof received), 0);
        assert_memory_equal(sent, received, sizeof sent);

        uint64_t deadline_ns = quern_now() + 60 * QUERN_SECOND;
        quern_op_set_deadline(&op, deadline_ns);
        assert_int_equal(AWAIT(receive_all, stream, received, 1), QUERN_ETIMEDOUT);
        assert_true(quern_now() >= deadline_ns);
        assert_int_equal(quern_runtime_destroy(quern_executor_runtime(pool)), 0);
        assert_int_equal(end(state), 0);
    }
}

static void the_doorbell_times_out_in_simulated_time(void **state) {
    (void)state;
    static struct doorbell doorbell;
    begin(1, (quern_sim_faults){0});
    assert_int_equal(quern_strand_create(start_host(1), &doorbell.strand), 0);
    quern_op_set_timeout(&op, 60 * QUERN_SECOND);
    assert_int_equal(AWAIT(doorbell_wait, &doorbell), QUERN_ETIMEDOUT);
    assert_null(doorbell.waiter);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SIM_TEST(inverted_bytes_come_back_from_an_echo_server),
        SIM_TEST(the_doorbell_times_out_in_simulated_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
