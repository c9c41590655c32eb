/* On Solaris, what a ported program has pending is carried by aioread, aiowrite and aiowait. */
#include "harness.h"

#include <solaris_model.h>

enum {
    ROUNDS = 50
};

TEST(a_ported_server_receives_through_aiowait) {
    model_set_all_faults(0);
    struct connection connection = new_connection();
    struct request *request = new_request();
    for (int i = 0; i < ROUNDS; i++) {
        assert_pends(start_receive(connection.ours, request, 64));
        struct model_census before = model_census();
        send_text(connection.peer, "ping");
        assert_packet(connection.port, request, 0, 4);
        assert_true(model_census().reads > before.reads || before.outstanding != 0);
        assert_starts(start_send(connection.ours, request, request->data, 4));
        assert_packet(connection.port, request, 0, 4);
        wait_readable(connection.peer);
        expect_text(connection.peer, "ping");
    }
    assert_true(model_census().aiowait_calls >= ROUNDS);
}

TEST(a_pending_receive_waits_for_the_c_library_to_transfer) {
    model_set_all_faults(0);
    struct connection connection = new_connection();
    struct request *request = new_request();
    model_stall(true);
    DWORD started = start_receive(connection.ours, request, 64);
    send(connection.peer, "ping", 4, 0);
    DWORD while_stalled = take(connection.port, 10 * MOMENT_MS).error;
    model_stall(false);
    assert_pends(started);
    assert_int_equal(while_stalled, WAIT_TIMEOUT);
    assert_packet(connection.port, request, 0, 4);
}

TEST(the_rest_of_a_large_send_goes_through_aiowrite) {
    model_set_all_faults(0);
    struct connection connection = new_connection();
    size_t before = model_census().writes;
    struct request *request = stuck_send(connection);
    expect_bytes(connection.peer, pattern(STUCK_SIZE), STUCK_SIZE);
    assert_packet(connection.port, request, 0, STUCK_SIZE);
    assert_true(model_census().writes > before);
}
