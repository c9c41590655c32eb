/* Local streams, and handles passed between two runtimes of one host. */
#include "support.h"

static quern_executor *old, *successor;
static quern_handle *sender, *receiver;

static void begin_linked(uint64_t seed) {
    quern_handle *listener;
    begin(seed, (quern_sim_faults){0});
    old = start_host(1);
    successor = start_host(1);
    assert_int_equal(AWAIT(quern_local_connect, successor, "name"), QUERN_ENOENT);
    assert_int_equal(quern_local_listen(old, "name", &listener), 0);
    assert_int_equal(quern_local_listen(successor, "name", &sender), QUERN_EADDRINUSE);
    assert_int_equal(AWAIT(quern_local_connect, successor, "name"), 0);
    receiver = op.opened;
    assert_int_equal(AWAIT(quern_accept, listener, NULL), 0);
    sender = op.opened;
}

static quern_handle *hand_over(quern_handle *handle) {
    assert_int_equal(AWAIT(quern_send_handle, sender, handle), 0);
    assert_int_equal(AWAIT(quern_close, handle), 0);
    assert_int_equal(AWAIT(quern_receive_handle, receiver, successor), 0);
    assert_non_null(op.opened);
    return op.opened;
}

static void a_listener_a_connection_and_a_file_go_on_in_the_successor(void **state) {
    for (uint64_t seed = 1; seed <= 50; seed++, end(state)) {
        begin_linked(seed);
        quern_executor *client = start_host(2);
        quern_address address = address_of("10.0.0.1", 80);
        quern_handle *listener, *clients[2];
        char byte;
        assert_int_equal(quern_listen(old, &address, NULL, &listener), 0);
        for (int i = 0; i < 2; i++) {
            assert_int_equal(AWAIT(quern_connect, client, &address, NULL), 0);
            clients[i] = op.opened;
        }
        assert_int_equal(AWAIT(quern_accept, listener, NULL), 0);
        quern_handle *served[2] = {hand_over(op.opened)};
        listener = hand_over(listener);
        assert_int_equal(AWAIT(quern_accept, listener, NULL), 0);
        served[1] = op.opened;
        for (int i = 0; i < 2; i++) {
            assert_int_equal(AWAIT(quern_send, clients[i], "x", 1), 0);
            assert_int_equal(AWAIT(quern_receive, served[i], &byte, 1), 0);
            assert_int_equal(op.bytes, 1);
        }
        assert_int_equal(AWAIT(quern_close, listener), 0);
        assert_int_equal(AWAIT(quern_connect, client, &address, NULL), QUERN_ECONNREFUSED);

        unsigned flags = QUERN_OPEN_READ | QUERN_OPEN_WRITE | QUERN_OPEN_CREATE;
        assert_int_equal(AWAIT(quern_file_open, old, "file", flags), 0);
        quern_handle *file = op.opened;
        assert_int_equal(AWAIT(quern_file_write, file, "y", 1, 0), 0);
        file = hand_over(file);
        assert_int_equal(AWAIT(quern_file_read, file, &byte, 1, 0), 0);
        assert_int_equal(byte, 'y');
    }
}

static void a_handle_that_a_plain_receive_reaches_is_closed(void **state) {
    (void)state;
    begin_linked(1);
    quern_address address = address_of(NULL, 80);
    quern_handle *listener;
    char byte;
    assert_int_equal(quern_listen(old, &address, NULL, &listener), 0);
    assert_int_equal(AWAIT(quern_send, sender, "x", 1), 0);
    assert_int_equal(AWAIT(quern_send_handle, sender, listener), 0);
    assert_int_equal(AWAIT(quern_close, listener), 0);
    assert_int_equal(AWAIT(quern_receive_handle, receiver, successor), QUERN_EBUSY);
    assert_int_equal(AWAIT(quern_receive, receiver, &byte, 1), 0);
    assert_int_equal(byte, 'x');
    assert_int_equal(quern_listen(old, &address, NULL, &listener), QUERN_EADDRINUSE);
    assert_int_equal(AWAIT(quern_receive, receiver, &byte, 1), 0);
    assert_int_equal(quern_listen(old, &address, NULL, &listener), 0);
    /* This copy is still on its way when the simulation ends. */
    assert_int_equal(AWAIT(quern_send_handle, sender, listener), 0);
}

static void each_runtime_is_a_process(void **state) {
    (void)state;
    begin_linked(1);
    quern_credentials first, second;
    assert_int_equal(quern_peer_credentials(sender, &first), 0);
    assert_int_equal(quern_peer_credentials(receiver, &second), 0);
    assert_true(first.is_same_user && first.process != second.process);
    quern_executor *elsewhere = start_host(2);
    assert_int_equal(AWAIT(quern_local_connect, elsewhere, "name"), QUERN_ENOENT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SIM_TEST(a_listener_a_connection_and_a_file_go_on_in_the_successor),
        SIM_TEST(a_handle_that_a_plain_receive_reaches_is_closed),
        SIM_TEST(each_runtime_is_a_process),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
