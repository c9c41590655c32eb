/* Descriptors: leaks, inheritance, limits, and Unix's own kinds. */
#include "child.h"
#include "connection.h"
#include "files.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define DESCRIPTORS 256

static size_t count_open(void) {
    size_t count = 0;
    for (int descriptor = 0; descriptor < DESCRIPTORS; descriptor++)
        count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

static size_t count_inherited(void) {
    size_t count = 0;
    for (int descriptor = 0; descriptor < DESCRIPTORS; descriptor++)
        count += os_is_inherited(descriptor);
    return count;
}

static void use_runtime(void) {
    struct connection *connection = new_connection(pool());
    check_round_trip(connection);
    hold_thread(pool(), BLOCKING);
    hold_thread(pool(), BLOCKING);
    check_round_trip(connection);
    close_peer(connection);
    struct listener listener = listen_on(pool(), NULL);
    assert_completes(start_connect(new_probe(), &listener.address, NULL), QUERN_OK);
    assert_transfers(start_read(new_probe(), pattern_file(pool(), KIB), KIB, 0), KIB);
    quern_packet packet;
    assert_status(quern_port_wait(new_port(), &packet, 1, 1), QUERN_ETIMEDOUT);
}

TEST(the_runtimes_own_descriptors_close_on_exec_and_at_destroy) {
    /* libuv keeps a few for the life of the process. */
    use_runtime();
    assert_int_equal(harness_end(NULL), 0);
    size_t open = count_open(), inherited = count_inherited();
    use_runtime();
    assert_true(count_open() > open);
    assert_int_equal(count_inherited(), inherited);
    assert_int_equal(harness_end(NULL), 0);
    assert_int_equal(count_open(), open);
}

static void set_limit(int resource, rlim_t value) {
    struct rlimit limit;
    assert_int_equal(getrlimit(resource, &limit), 0);
    limit.rlim_cur = value;
    assert_int_equal(setrlimit(resource, &limit), 0);
}

/* Returns the last descriptor that could be had. */
static int use_up_descriptors(void) {
    set_limit(RLIMIT_NOFILE, DESCRIPTORS);
    int last = -1;
    for (int copy; (copy = dup(STDERR_FILENO)) >= 0;)
        last = copy;
    assert_int_equal(errno, EMFILE);
    return last;
}

static void run_out_while_accepting(void *argument) {
    (void)argument;
    struct listener listener = listen_on(pool(), NULL);
    struct connection *served = accept_peer(&listener, NULL), *waiting = connect_peer(&listener);
    int spare = use_up_descriptors();
    struct probe *accept = start_accept(new_probe(), listener.handle);
    assert_true(process_rests());
    assert_pending(accept);
    check_round_trip(served);
    assert_completes(start_accept(timed_probe(SOON_NS), listener.handle), QUERN_ETIMEDOUT);
    assert_completes(start_connect(new_probe(), &listener.address, NULL), QUERN_EMFILE);
    quern_handle *refused;
    quern_address address = address_of(NULL);
    assert_status(quern_listen(pool(), &address, NULL, &refused), QUERN_EMFILE);

    close(spare);
    assert_completes(accept, QUERN_OK);
    waiting->stream = accept->op.opened;
    check_round_trip(waiting);
    assert_int_equal(harness_end(NULL), 0);
}

TEST(an_accept_without_descriptors_backs_off_and_recovers) {
    assert_true(child_succeeds(run_out_while_accepting, NULL));
}

static void create_with_few_descriptors(void *argument) {
    (void)argument;
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    int spare = use_up_descriptors(), status;
    quern_runtime *created;
    size_t open = count_open();
    while ((status = try_start_runtime((quern_config){.workers = 2}, &created)) != QUERN_OK) {
        assert_status(status, QUERN_EMFILE);
        assert_int_equal(count_open(), open--);
        assert_int_equal(close(spare--), 0);
    }
    assert_completes(start_sleep(new_probe(), pool(), 1), QUERN_OK);
    assert_int_equal(harness_end(NULL), 0);
}

TEST(a_create_that_runs_out_of_descriptors_at_any_point_fails_cleanly) {
    assert_true(child_succeeds(create_with_few_descriptors, NULL));
}

static void run_without_standard_input(void *argument) {
    (void)argument;
    close(STDIN_FILENO);
    check_round_trip(new_connection(pool()));
    assert_int_equal(harness_end(NULL), 0);
}

/* libuv aborts rather than close a descriptor of its own that has a standard stream's number. */
TEST(a_runtime_works_and_ends_while_a_standard_stream_is_closed) {
    assert_true(child_succeeds(run_without_standard_input, NULL));
}

static void write_past_the_limit(void *argument) {
    (void)argument;
    quern_handle *file = pattern_file(pool(), 0);
    set_limit(RLIMIT_FSIZE, 64 * KIB);
    struct probe *write = new_probe();
    assert_ok(quern_file_write(&write->op, file, pattern_at(0), MIB, 0, probe_done));
    assert_completes(write, QUERN_EFBIG);
    struct probe *read = start_read(new_probe(), file, MIB, 0);
    assert_transfers(read, write->op.bytes);
    assert_in_range(write->op.bytes, 0, 64 * KIB);
    assert_int_equal(harness_end(NULL), 0);
}

TEST(a_write_that_fails_part_way_says_how_much_was_written) {
    assert_true(child_succeeds(write_past_the_limit, NULL));
}

TEST(an_adopted_unix_socket_is_a_stream_without_an_ip_address) {
    int pair[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    struct connection *connection = own_peer(pair[1]);
    assert_ok(quern_socket_adopt(pool(), pair[0], &connection->stream));
    check_round_trip(connection);
    quern_address address;
    assert_status(quern_local_address(connection->stream, &address), QUERN_EAFNOSUPPORT);
    assert_status(quern_peer_address(connection->stream, &address), QUERN_EAFNOSUPPORT);
    close_peer(connection);
    assert_completes(start_send(new_probe(), connection, 1), QUERN_ECONNRESET);
}

/* TCP ends a read at the urgent mark, so a short read does not show that the socket is empty. */
TEST(bytes_behind_an_urgent_mark_are_delivered) {
    struct connection *connection = new_connection(pool());
    peer_send(connection, 10);
    assert_int_equal(send((int)connection->peer, "!", 1, MSG_OOB), 1);
    peer_send(connection, 10);
    settle();
    for (size_t received = 0; received < 20;) {
        struct probe *receive = start_receive(new_probe(), connection->stream, 100);
        assert_in_range(probe_wait_bytes(receive), 1, 20 - received);
        assert_true(is_pattern(receive->data, receive->op.bytes, received));
        received += receive->op.bytes;
    }
}

TEST(a_closed_stream_stays_quiet_while_a_copy_of_its_descriptor_lives) {
    struct connection *connection = new_connection(pool());
    start_receive(new_probe(), connection->stream, 1);
    quern_native native;
    assert_ok(quern_handle_native(connection->stream, &native));
    own_peer(dup((int)native));
    assert_completes(start_close(connection->stream), QUERN_OK);
    struct connection *next = new_connection(pool());
    struct probe *receive = start_receive(new_probe(), next->stream, 1);
    close_peer(connection);
    assert_true(process_rests());
    assert_pending(receive);
}

TEST(a_local_connect_needs_no_thread_of_the_blocking_pool) {
    start_runtime((quern_config){.blocking_threads = 1});
    const char *name = path_in(new_folder(), "socket");
    quern_handle *listener;
    assert_ok(quern_local_listen(pool(), name, &listener));
    struct hold *running = hold_blocking_job(runtime());
    struct probe *connect = new_probe();
    assert_ok(quern_local_connect(&connect->op, pool(), name, probe_done));
    assert_completes(connect, QUERN_OK);
    assert_completes(start_close(connect->op.opened), QUERN_OK);
    release_hold(running);
}
