/* The mode of a descriptor that others share, at the one moment when libuv would change it. */
#include "connection.h"

#include <fcntl.h>
#include <unistd.h>

static atomic_int watched = -1;
/* Its modes then, or -1. */
static atomic_int modes_seen;

int __real_uv_poll_init(uv_loop_t *loop, uv_poll_t *poll, int descriptor);
int __wrap_uv_poll_init(uv_loop_t *loop, uv_poll_t *poll, int descriptor);

int __wrap_uv_poll_init(uv_loop_t *loop, uv_poll_t *poll, int descriptor) {
    int error = __real_uv_poll_init(loop, poll, descriptor);
    atomic_store(&modes_seen, fcntl(atomic_load(&watched), F_GETFL));
    return error;
}

/* Only the posix backend uses libuv's poll handles. */
static void watch_mode(int descriptor) {
    if (strcmp(quern_runtime_backend(runtime()), "posix") != 0)
        skip();
    atomic_store(&modes_seen, -1);
    atomic_store(&watched, descriptor);
}

TEST(a_foreign_socket_is_never_non_blocking) {
    for (int sole = 0; sole < 2; sole++) {
        int ends[2];
        assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
        own_peer(ends[0]);
        struct connection *other = own_peer(ends[1]);
        watch_mode(ends[0]);
        quern_handle *foreign;
        assert_ok((sole ? quern_foreign_open_sole : quern_foreign_open)(pool(), ends[0], &foreign));
        struct probe *wait = new_probe();
        assert_ok(quern_wait_readable(&wait->op, foreign, probe_done));
        assert_eventually(atomic_load(&modes_seen) != -1);
        assert_int_equal(atomic_load(&modes_seen) & O_NONBLOCK, 0);
        peer_send(other, 1);
        assert_completes(wait, QUERN_OK);
    }
}

TEST(a_shared_pipe_is_never_non_blocking) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    own_peer(ends[0]);
    own_peer(ends[1]);
    watch_mode(ends[0]);
    quern_handle *reader;
    assert_ok(quern_descriptor_open(pool(), ends[0], &reader));
    struct probe *receive = start_receive(new_probe(), reader, 8);
    assert_eventually(atomic_load(&modes_seen) != -1);
    assert_int_equal(atomic_load(&modes_seen) & O_NONBLOCK, 0);
    assert_int_equal(write(ends[1], "x", 1), 1);
    assert_transfers(receive, 1);
}
