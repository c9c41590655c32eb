/* Single transfers of more than 2 GiB, which no one system call takes. Holes, untouched memory and
 * the zero and null devices keep them from filling memory or the disk. */
#include "connection.h"
#include "files.h"

#define PIECES ((size_t)2050)
#define LARGE (PIECES * MIB)

static char *aligned_piece(void) {
    char *memory = scratch(MIB + QUERN_DIRECT_ALIGNMENT);
    return memory + QUERN_DIRECT_ALIGNMENT - (uintptr_t)memory % QUERN_DIRECT_ALIGNMENT;
}

TEST(one_read_can_be_larger_than_two_gibibytes) {
    const char *path = make_file(temporary_path("sparse"), MIB);
    quern_handle *file = open_file(pool(), path, OPEN_BOTH_WAYS);
    assert_transfers(start_write(new_probe(), file, MIB, LARGE - MIB), MIB);
    struct probe *direct = start_open(new_probe(), path, QUERN_OPEN_READ | QUERN_OPEN_DIRECT);
    if (probe_wait(direct) == QUERN_OK)
        file = direct->op.opened;
    quern_slice *slices = NEW_ARRAY(quern_slice, PIECES);
    char *middle = aligned_piece();
    for (size_t i = 0; i < PIECES; i++)
        slices[i] = (quern_slice){i == 0 || i == PIECES - 1 ? aligned_piece() : middle, MIB};
    struct probe *read = new_probe();
    assert_ok(quern_file_read_vectored(&read->op, file, slices, PIECES, 0, probe_done));
    assert_transfers(read, LARGE);
    assert_true(is_pattern(slices[0].data, MIB, 0));
    assert_true(is_pattern(slices[PIECES - 1].data, MIB, LARGE - MIB));
}

TEST(one_write_or_append_can_be_larger_than_two_gibibytes) {
    quern_handle *null = open_file(pool(), "/dev/null", QUERN_OPEN_WRITE);
    char *block = scratch(LARGE);
    struct probe *write = new_probe(), *append = new_probe();
    assert_ok(quern_file_write(&write->op, null, block, LARGE, 0, probe_done));
    assert_ok(quern_file_append(&append->op, null, block, LARGE, probe_done));
    assert_transfers(write, LARGE);
    assert_transfers(append, LARGE);
}

/* Passes over zeros, and expects the pattern exactly behind them. */
static void check_peer(struct connection *connection, size_t zeros) {
    char *data = scratch(MIB);
    while (zeros != 0) {
        long count = os_receive(connection->peer, data, zeros < MIB ? zeros : MIB);
        assert_true(count > 0);
        zeros -= (size_t)count;
    }
    assert_true(peer_receives(connection, 100));
}

TEST(one_send_can_be_larger_than_two_gibibytes) {
    struct connection *connection = new_connection(pool());
    char *block = scratch(LARGE);
    memcpy(block + LARGE - 100, pattern_at(0), 100);
    struct probe *send = new_probe();
    assert_ok(quern_send(&send->op, connection->stream, block, LARGE, probe_done));
    check_peer(connection, LARGE - 100);
    assert_transfers(send, LARGE);
}

TEST(one_file_send_can_be_larger_than_two_gibibytes) {
    struct connection *connection = new_connection(pool());
    quern_handle *zero = open_file(pool(), "/dev/zero", QUERN_OPEN_READ);
    assert_ok(quern_set_option(connection->stream, QUERN_OPTION_SEND_BUFFER, 4 * MIB));
    struct probe *send = start_send_file(new_probe(), connection->stream, zero, 0, LARGE);
    start_send(new_probe(), connection, 100);
    check_peer(connection, LARGE);
    assert_transfers(send, LARGE);
}
