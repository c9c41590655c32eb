/* Standard input and other descriptors that Quern shares, whatever they are attached to. */
#include "connection.h"
#include "files.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static void close_later(void *descriptor) {
    if (*(int *)descriptor >= 0)
        close(*(int *)descriptor);
}

/* Has the harness close it. */
static int *own(int descriptor) {
    assert_true(descriptor >= 0);
    int *owned = NEW(int);
    *owned = descriptor;
    defer(close_later, owned);
    return owned;
}

static void close_now(int *owned) {
    close(*owned);
    *owned = -1;
}

static void restore_input(void *saved) {
    dup2(*(int *)saved, STDIN_FILENO);
}

static quern_handle *open_input(int descriptor) {
    defer(restore_input, own(dup(STDIN_FILENO)));
    assert_int_equal(dup2(descriptor, STDIN_FILENO), STDIN_FILENO);
    quern_handle *input = NULL;
    assert_ok(quern_descriptor_open(pool(), QUERN_STDIN, &input));
    return input;
}

static void check_line(struct probe *receive) {
    assert_transfers(receive, 5);
    assert_memory_equal(receive->data, "line\n", 5);
}

/* Reads what is typed into @p source, then shuts down while waiting for more. */
static void check_input(int descriptor, int source) {
    int modes = fcntl(descriptor, F_GETFL);
    quern_handle *input = open_input(descriptor);
    struct probe *receive = start_receive(new_probe(), input, 100);
    assert_pending(receive);
    assert_int_equal(write(source, "line\n", 5), 5);
    check_line(receive);
    assert_int_equal(fcntl(STDIN_FILENO, F_GETFL), modes);
    assert_pending(receive = start_receive(new_probe(), input, 100));
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_completes(receive, QUERN_ECANCELED);
    assert_int_equal(fcntl(STDIN_FILENO, F_GETFL), modes);
    assert_int_equal(fcntl(STDIN_FILENO, F_GETFD), 0);

    assert_int_equal(write(source, "line\n", 5), 5);
    check_line(start_receive(new_probe(), open_input(descriptor), 100));
}

static void check_pipe(int modes) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    int *source = own(ends[1]);
    assert_int_equal(fcntl(*own(ends[0]), F_SETFL, modes), 0);
    check_input(ends[0], *source);
    struct probe *end = start_receive(new_probe(), open_input(ends[0]), 100);
    close_now(source);
    assert_transfers(end, 0);
}

TEST(standard_input_can_be_a_pipe) {
    check_pipe(0);
}

TEST(standard_input_can_be_a_pipe_that_another_program_made_non_blocking) {
    check_pipe(O_NONBLOCK);
}

TEST(standard_input_can_be_a_socket) {
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    check_input(*own(ends[0]), *own(ends[1]));
    struct connection *connection = NEW(struct connection);
    *connection = (struct connection){.stream = open_input(ends[0]), .peer = ends[1]};
    check_round_trip(connection);

    /* The socket is shared, so not even a graceful close may shut it down. */
    struct probe *close = new_probe();
    assert_ok(quern_close_gracefully(&close->op, connection->stream, NEVER_NS, probe_done));
    assert_completes(close, QUERN_OK);
    assert_false(os_readable(ends[1]));
}

TEST(standard_input_can_be_a_terminal) {
    int keyboard = posix_openpt(O_RDWR | O_NOCTTY);
    if (keyboard < 0)
        skip();
    assert_true(grantpt(*own(keyboard)) == 0 && unlockpt(keyboard) == 0);
    const char *name = ptsname(keyboard);
    int terminal = *own(name ? open(name, O_RDWR | O_NOCTTY) : -1);
    check_input(terminal, keyboard);

    /* A terminal goes on after Ctrl-D. */
    quern_handle *input = open_input(terminal);
    assert_int_equal(write(keyboard, "\004line\n", 6), 6);
    assert_transfers(start_receive(new_probe(), input, 100), 0);
    check_line(start_receive(new_probe(), input, 100));
}

TEST(standard_input_can_be_a_file_and_shares_its_position) {
    quern_handle *input = open_input(*own(open(make_file(temporary_path("input"), 150), O_RDONLY)));
    assert_transfers(start_receive(new_probe(), input, 0), 0);
    assert_transfers(start_receive(new_probe(), input, 100), 100);
    assert_int_equal(lseek(STDIN_FILENO, 0, SEEK_CUR), 100);
    struct probe *rest = start_pooled_receive(new_probe(), input);
    assert_transfers(rest, 50);
    assert_true(is_pattern(quern_buffer_data(rest->op.buffer), 50, 100));
    quern_buffer_release(rest->op.buffer);
    assert_transfers(start_receive(new_probe(), input, 100), 0);
}

TEST(standard_input_can_be_the_null_device) {
    struct connection *null = NEW(struct connection);
    null->stream = open_input(*own(open("/dev/null", O_RDWR)));
    assert_transfers(start_receive(new_probe(), null->stream, 100), 0);
    assert_transfers(start_send(new_probe(), null, MIB), MIB);
    assert_completes(start_close(null->stream), QUERN_OK);
    assert_int_equal(fcntl(STDIN_FILENO, F_GETFL) & O_NONBLOCK, 0);
}

TEST(using_a_descriptor_the_wrong_way_fails_and_does_not_wait) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    struct connection *reader = NEW(struct connection);
    quern_handle *writer;
    assert_ok(quern_descriptor_open(pool(), *own(ends[0]), &reader->stream));
    assert_ok(quern_descriptor_open(pool(), *own(ends[1]), &writer));
    assert_completes(start_receive(new_probe(), writer, 1), QUERN_EBADF);
    assert_completes(start_send(new_probe(), reader, 1), QUERN_EBADF);
}

/* Cancels a send that has begun. The reader must get exactly the bytes that it reports. */
static void check_output(int *reader, int *writer) {
    struct connection *output = NEW(struct connection);
    char *data = scratch(PATTERN_SPAN);
    assert_ok(quern_descriptor_open(pool(), *writer, &output->stream));
    struct probe *send = start_send(ticketed_probe(), output, PATTERN_SPAN);
    assert_int_equal(read(*reader, data, 1), 1);
    quern_cancel(send->ticket);
    assert_completes(send, QUERN_ECANCELED);
    assert_int_equal(fcntl(*writer, F_GETFL) & O_NONBLOCK, 0);
    assert_completes(start_close(output->stream), QUERN_OK);
    close_now(writer);
    size_t total = 1;
    for (ssize_t count; (count = read(*reader, data + total, PATTERN_SPAN - total)) > 0;)
        total += (size_t)count;
    assert_int_equal(total, send->op.bytes);
    assert_true(is_pattern(data, total, 0));
}

TEST(a_send_to_a_pipe_that_nobody_reads_can_be_cancelled) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    check_output(own(ends[0]), own(ends[1]));
}

TEST(a_send_to_a_socket_that_nobody_reads_can_be_cancelled) {
    int ends[2], size = 64 * KIB;
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    assert_int_equal(setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &size, sizeof size), 0);
    check_output(own(ends[0]), own(ends[1]));
}

TEST(a_send_to_a_named_fifo_that_nobody_reads_can_be_cancelled) {
    const char *path = temporary_path("fifo");
    assert_int_equal(mkfifo(path, 0600), 0);
    int *reader = own(open(path, O_RDONLY | O_NONBLOCK));
    assert_int_equal(fcntl(*reader, F_SETFL, 0), 0);
    check_output(reader, own(open(path, O_WRONLY)));
}

TEST(a_graceful_close_does_not_wait_for_the_reader_beyond_its_deadline) {
    for (int has_passed = 0; has_passed < 2; has_passed++) {
        int ends[2];
        assert_int_equal(pipe(ends), 0);
        struct connection *output = NEW(struct connection);
        own(ends[0]);
        assert_ok(quern_descriptor_open(pool(), *own(ends[1]), &output->stream));
        struct probe *send = start_send(new_probe(), output, PATTERN_SPAN), *close = new_probe();
        if (has_passed)
            assert_ok(quern_op_set_deadline(&close->op, 0));
        assert_ok(quern_close_gracefully(&close->op, output->stream, SOON_NS, probe_done));
        assert_completes(close, QUERN_ETIMEDOUT);
        assert_completes(send, QUERN_ECANCELED);
    }
}

static struct probe *start_waiting_to_write(quern_handle *foreign) {
    struct probe *probe = new_probe();
    assert_ok(quern_wait_writable(&probe->op, foreign, probe_done));
    return probe;
}

TEST(a_foreign_pipe_is_writable_once_it_has_room_or_no_reader) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    int *reader = own(ends[0]);
    assert_int_equal(fcntl(*own(ends[1]), F_SETFL, O_NONBLOCK), 0);
    quern_handle *foreign;
    assert_ok(quern_foreign_open(pool(), ends[1], &foreign));
    for (int round = 0; round < 2; round++) {
        while (write(ends[1], pattern_at(0), 4 * KIB) > 0) {
        }
        struct probe *wait = start_waiting_to_write(foreign);
        assert_pending(wait);
        if (round == 0)
            assert_true(read(*reader, scratch(MIB), MIB) > 0);
        else
            close_now(reader);
        assert_completes(wait, QUERN_OK);
    }
}

TEST(a_foreign_descriptor_keeps_its_mode_and_may_be_a_file) {
    struct connection *connection = new_connection(pool());
    quern_handle *socket, *file;
    assert_ok(quern_foreign_open(pool(), connection->peer, &socket));
    struct probe *wait = timed_probe(SOON_NS);
    assert_ok(quern_wait_readable(&wait->op, socket, probe_done));
    assert_completes(wait, QUERN_ETIMEDOUT);
    assert_completes(start_close(socket), QUERN_OK);
    assert_int_equal(fcntl((int)connection->peer, F_GETFL) & O_NONBLOCK, 0);

    int descriptor = *own(open(make_file(temporary_path("file"), 1), O_RDWR));
    assert_ok(quern_foreign_open(pool(), descriptor, &file));
    assert_completes(start_waiting_to_write(file), QUERN_OK);
    assert_completes(start_close(file), QUERN_OK);
}
