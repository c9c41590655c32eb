/* The relay and passed handles, under faults. */
#include "connection.h"
#include "faults.h"

#include <sys/socket.h>
#include <unistd.h>

/* More than one buffer, so that the rest is spliced. */
#define SIZE (80 * KIB)

static bool open_pair(quern_handle *ends[2]) {
    int pair[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    for (size_t i = 0; i < 2; i++) {
        if (!went_well(quern_socket_adopt(pool(), pair[i], &ends[i]))) {
            for (; i < 2; i++)
                assert_int_equal(close(pair[i]), 0);
            return false;
        }
    }
    return true;
}

static void use_relay(void) {
    static char data[SIZE];
    quern_handle *near[2], *far[2];
    quern_op *op;
    if (!open_pair(near) || !open_pair(far))
        return;
    RUN(op, quern_send, near[0], pattern_at(0), SIZE);
    RUN(op, quern_shutdown, near[0]);
    RUN(op, quern_shutdown, far[0]);
    RUN(op, quern_relay, near[1], far[1], &(quern_relay_config){.idle_timeout_ns = NEVER_NS});
    assert_int_equal(op->bytes, SIZE);
    RUN(op, quern_receive_exactly, far[0], data, SIZE);
    assert_true(is_pattern(data, SIZE, 0));
}

TEST(a_relay_survives_each_fault) {
    sweep(use_relay, false);
}

static void use_passing(void) {
    quern_handle *ends[2], *passed[2];
    quern_credentials peer;
    quern_op *op;
    if (!open_pair(ends) || !open_pair(passed))
        return;
    STEP(quern_peer_credentials(ends[0], &peer));
    RUN(op, quern_send_handle, ends[0], passed[0]);
    RUN(op, quern_receive_handle, ends[1], pool());
    assert_non_null(op->opened);
}

TEST(passing_a_handle_survives_each_fault) {
    sweep(use_passing, false);
}
