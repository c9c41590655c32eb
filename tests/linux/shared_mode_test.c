/* Descriptors that others share: libuv must never see a blocking one, and a named FIFO must work
 * where poll() misses its hang-up, as on macOS. */
#include "connection.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

static atomic_int watched = -1;
static atomic_bool was_non_blocking, hiding_hang_ups;

int __real_uv_poll_init(uv_loop_t *loop, uv_poll_t *poll, int descriptor);
int __wrap_uv_poll_init(uv_loop_t *loop, uv_poll_t *poll, int descriptor);
int __real_poll(struct pollfd *questions, nfds_t count, int timeout_ms);
int __wrap_poll(struct pollfd *questions, nfds_t count, int timeout_ms);

/* This is the call that would change the mode. */
int __wrap_uv_poll_init(uv_loop_t *loop, uv_poll_t *poll, int descriptor) {
    int error = __real_uv_poll_init(loop, poll, descriptor);
    int modes = fcntl(atomic_load(&watched), F_GETFL);
    if (modes >= 0 && (modes & O_NONBLOCK))
        atomic_store(&was_non_blocking, true);
    return error;
}

int __wrap_poll(struct pollfd *questions, nfds_t count, int timeout_ms) {
    int ready = __real_poll(questions, count, timeout_ms);
    if (count != 1 || ready != 1 || questions->revents != POLLHUP || !atomic_load(&hiding_hang_ups))
        return ready;
    questions->revents = 0;
    return 0;
}

static void stop_mocking(void *unused) {
    (void)unused;
    atomic_store(&watched, -1);
    atomic_store(&hiding_hang_ups, false);
}

static void start_mocking(int descriptor) {
    if (strcmp(quern_runtime_backend(runtime()), "posix") != 0)
        skip();
    defer(stop_mocking, NULL);
    atomic_store(&was_non_blocking, false);
    atomic_store(&watched, descriptor);
}

static struct probe *start_waiting(quern_handle *foreign) {
    struct probe *wait = new_probe();
    assert_ok(quern_wait_readable(&wait->op, foreign, probe_done));
    return wait;
}

/* Closing the handle is a message to the service thread, so by then that has seen the wait. */
static void check_never_non_blocking(quern_handle *handle, struct probe *wait, int source) {
    assert_pending(wait);
    assert_int_equal(write(source, "\n", 1), 1);
    assert_completes(wait, QUERN_OK);
    assert_completes(start_close(handle), QUERN_OK);
    assert_false(atomic_load(&was_non_blocking));
}

static void check_stream(int descriptor, int source) {
    own_peer(descriptor);
    own_peer(source);
    start_mocking(descriptor);
    quern_handle *stream;
    assert_ok(quern_descriptor_open(pool(), descriptor, &stream));
    check_never_non_blocking(stream, start_receive(new_probe(), stream, 8), source);
}

TEST(a_foreign_socket_is_never_non_blocking) {
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    own_peer(ends[0]);
    own_peer(ends[1]);
    start_mocking(ends[0]);
    struct probe *polled = new_probe();
    assert_ok(quern_wait_ready(&polled->op, pool(), ends[0], QUERN_READABLE, probe_done));
    assert_pending(polled);
    assert_int_equal(write(ends[1], "\n", 1), 1);
    assert_completes(polled, QUERN_OK);
    assert_int_equal(read(ends[0], scratch(1), 1), 1);
    quern_handle *foreign;
    assert_ok(quern_foreign_open(pool(), ends[0], &foreign));
    check_never_non_blocking(foreign, start_waiting(foreign), ends[1]);
}

TEST(a_shared_pipe_is_never_non_blocking) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    check_stream(ends[0], ends[1]);
}

TEST(a_shared_terminal_is_never_non_blocking) {
    int keyboard = posix_openpt(O_RDWR | O_NOCTTY);
    assert_true(keyboard >= 0 && grantpt(keyboard) == 0 && unlockpt(keyboard) == 0);
    const char *name = ptsname(keyboard);
    check_stream(name ? open(name, O_RDWR | O_NOCTTY) : -1, keyboard);
}

TEST(shutdown_ends_a_send_to_a_terminal_that_nobody_reads) {
    int screen = posix_openpt(O_RDWR | O_NOCTTY);
    assert_true(screen >= 0 && grantpt(screen) == 0 && unlockpt(screen) == 0);
    const char *name = ptsname(screen);
    int terminal = name ? open(name, O_RDWR | O_NOCTTY) : -1;
    own_peer(screen);
    struct connection *output = own_peer(terminal);
    assert_ok(quern_descriptor_open(pool(), terminal, &output->stream));
    struct probe *send = start_send(new_probe(), output, MIB);
    assert_int_equal(read(screen, scratch(1), 1), 1); /* So it has begun. */
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_completes(send, QUERN_ECANCELED);
    assert_int_equal(fcntl(terminal, F_GETFL) & O_NONBLOCK, 0);
}

TEST(a_named_fifo_ends_though_poll_misses_its_last_close) {
    const char *path = temporary_path("fifo");
    assert_int_equal(mkfifo(path, 0600), 0);
    int reader = open(path, O_RDONLY | O_NONBLOCK);
    own_peer(reader);
    assert_int_equal(fcntl(reader, F_SETFL, 0), 0);
    start_mocking(reader);
    atomic_store(&hiding_hang_ups, true);
    int writer = open(path, O_WRONLY);
    quern_handle *stream, *foreign;
    assert_ok(quern_descriptor_open(pool(), reader, &stream));
    assert_ok(quern_foreign_open(pool(), reader, &foreign));
    struct probe *receive = start_receive(new_probe(), stream, 8), *wait = start_waiting(foreign);
    assert_pending(receive);
    assert_pending(wait);
    close(writer);
    assert_transfers(receive, 0);
    assert_completes(wait, QUERN_OK);
}

/* More of them than one round of select() reports, with numbers that one fd_set cannot hold. */
TEST(many_blocking_descriptors_with_high_numbers_each_get_their_own_event) {
    enum {
        COUNT = 200
    };
    struct probe *waits[COUNT];
    int sources[COUNT];
    for (int i = 0; i < COUNT; i++) {
        int ends[2];
        assert_int_equal(pipe(ends), 0);
        int high = fcntl(ends[0], F_DUPFD_CLOEXEC, FD_SETSIZE - COUNT / 2);
        close(ends[0]);
        own_peer(high);
        own_peer(sources[i] = ends[1]);
        quern_handle *foreign;
        assert_ok(quern_foreign_open(pool(), high, &foreign));
        waits[i] = start_waiting(foreign);
    }
    for (int i = 1; i < COUNT; i++)
        assert_int_equal(write(sources[i], "x", 1), 1);
    for (int i = 1; i < COUNT; i++)
        assert_completes(waits[i], QUERN_OK);
    assert_pending(waits[0]);
}
