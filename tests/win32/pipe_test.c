/* Named pipes' backlog and names, and handles that are not overlapped. */
#include "connection.h"

#include <fcntl.h>
#include <io.h>

static struct probe *start_connecting(const char *name) {
    struct probe *connect = new_probe();
    assert_ok(quern_local_connect(&connect->op, pool(), name, probe_done));
    return connect;
}

TEST(a_file_path_names_a_pipe_however_it_is_spelled) {
    char *path = (char *)temporary_path("caf\xc3\xa9 socket");
    quern_handle *listener;
    assert_ok(quern_local_listen(pool(), path, &listener));
    *strrchr(path, '/') = '\\';
    assert_completes(start_connecting(path), QUERN_OK);
    assert_completes(start_accept(new_probe(), listener), QUERN_OK);
}

TEST(more_clients_than_a_listener_has_instances_are_all_accepted) {
    const char *path = temporary_path("socket");
    quern_handle *listener;
    assert_ok(quern_local_listen(pool(), path, &listener));
    for (int round = 0; round < 4; round++) {
        for (int i = 0; i < 20; i++)
            assert_completes(start_connecting(path), QUERN_OK);
        for (int i = 0; i < 20; i++)
            assert_completes(start_accept(new_probe(), listener), QUERN_OK);
    }
    assert_pending(start_accept(new_probe(), listener));
}

/* The cancels come before, during and after the pool's thread makes its call. */
TEST(a_receive_that_blocks_a_thread_is_cancelled_whenever_the_cancel_comes) {
    int ends[2];
    quern_handle *reader;
    assert_int_equal(_pipe(ends, 4096, _O_BINARY), 0);
    assert_ok(quern_descriptor_open(pool(), ends[0], &reader));
    for (uint64_t i = 0; i < 50; i++)
        assert_completes(start_receive(timed_probe(i * 50 * QUERN_MICROSECOND), reader, 8),
                         QUERN_ETIMEDOUT);
    assert_int_equal(_write(ends[1], "x", 1), 1);
    assert_transfers(start_receive(new_probe(), reader, 8), 1);
    _close(ends[1]);
    assert_transfers(start_receive(new_probe(), reader, 8), 0);
    _close(ends[0]);
}

/* QUERN_ECONNREFUSED would say that the server is gone. */
TEST(a_listener_that_is_full_tells_clients_to_try_again) {
    const char *path = temporary_path("socket");
    quern_handle *listener;
    assert_ok(quern_local_listen(pool(), path, &listener));
    int status = QUERN_OK;
    for (int i = 0; i < 100 && status == QUERN_OK; i++)
        status = probe_wait(start_connecting(path));
    assert_status(status, QUERN_EAGAIN);
    assert_completes(start_accept(new_probe(), listener), QUERN_OK);
    assert_completes(start_connecting(path), QUERN_OK);
}
