/* Pipes, local listeners, copies of descriptors, and foreign sockets. */
#include "connection.h"
#include "files.h"

#include <stdio.h>

struct pipe {
    quern_handle *reader, *writer;
};

static struct pipe new_pipe(void) {
    struct pipe ends;
    assert_ok(quern_pipe(pool(), &ends.reader, &ends.writer));
    return ends;
}

static struct probe *start_sending(struct probe *probe, quern_handle *stream, size_t size,
                                   uint64_t offset) {
    assert_ok(quern_send(&probe->op, stream, pattern_at(offset), size, probe_done));
    return probe;
}

/* Receives the pattern from @p offset up to @p end. */
static void check_arrives(quern_handle *stream, size_t offset, size_t end) {
    char *data = scratch(end - offset);
    while (offset < end) {
        struct probe *receive = new_probe();
        assert_ok(quern_receive(&receive->op, stream, data, end - offset, probe_done));
        assert_in_range(probe_wait_bytes(receive), 1, end - offset);
        assert_true(is_pattern(data, receive->op.bytes, offset));
        offset += receive->op.bytes;
    }
}

static void check_ends(quern_handle *stream) {
    assert_transfers(start_receive(new_probe(), stream, 1), 0);
}

TEST(a_pipe_carries_more_than_it_holds_in_order) {
    struct pipe ends = new_pipe();
    struct scattered pieces = scatter_pattern(5000, MIB);
    struct probe *send = start_sending(new_probe(), ends.writer, MIB, 0), *vectored = new_probe();
    assert_ok(
        quern_send_vectored(&vectored->op, ends.writer, pieces.slices, pieces.count, probe_done));
    check_arrives(ends.reader, 0, MIB + pieces.size);
    assert_transfers(send, MIB);
    assert_transfers(vectored, pieces.size);
}

TEST(a_pipe_delivers_what_lies_before_a_hang_up) {
    struct pipe ends = new_pipe();
    struct probe *waiting = start_receive(new_probe(), ends.reader, 0);
    assert_pending(waiting);
    start_sending(new_probe(), ends.writer, 1000, 0);
    assert_completes(start_close(ends.writer), QUERN_OK);
    assert_transfers(waiting, 0);
    check_arrives(ends.reader, 0, 10);
    struct probe *rest = start_pooled_receive(new_probe(), ends.reader);
    assert_transfers(rest, 990);
    quern_buffer_release(rest->op.buffer);
    check_ends(ends.reader);
    check_ends(ends.reader);
}

TEST(writing_to_a_pipe_whose_reader_has_gone_is_epipe) {
    struct pipe idle = new_pipe(), full = new_pipe();
    size_t sent;
    assert_completes(start_close(idle.reader), QUERN_OK);
    assert_completes(start_sending(new_probe(), idle.writer, 1, 0), QUERN_EPIPE);
    assert_status(quern_try_send(idle.writer, "x", 1, &sent), QUERN_EPIPE);
    struct probe *stalled = start_sending(new_probe(), full.writer, 2 * MIB, 0);
    check_arrives(full.reader, 0, 1);
    assert_completes(start_close(full.reader), QUERN_OK);
    assert_completes(stalled, QUERN_EPIPE);
    assert_true(stalled->op.bytes < 2 * MIB);
}

TEST(a_pipe_cannot_be_half_closed_but_closes_gracefully) {
    struct pipe ends = new_pipe();
    assert_completes(start_shutdown(ends.writer), QUERN_ENOTSUP);
    struct probe *send = start_sending(new_probe(), ends.writer, MIB, 0), *close = new_probe();
    assert_ok(quern_close_gracefully(&close->op, ends.writer, NEVER_NS, probe_done));
    check_arrives(ends.reader, 0, MIB);
    check_ends(ends.reader);
    assert_transfers(send, MIB);
    assert_completes(close, QUERN_OK);

    struct pipe idle = new_pipe();
    close = new_probe();
    assert_ok(quern_close_gracefully(&close->op, idle.reader, NEVER_NS, probe_done));
    assert_completes(close, QUERN_OK);
}

TEST(a_wait_on_a_pipe_ends_by_cancel_deadline_or_close) {
    struct pipe ends = new_pipe();
    struct probe *cancelled = start_receive(ticketed_probe(), ends.reader, 10);
    assert_pending(cancelled);
    quern_cancel(cancelled->ticket);
    assert_completes(cancelled, QUERN_ECANCELED);
    assert_completes(start_receive(timed_probe(SOON_NS), ends.reader, 10), QUERN_ETIMEDOUT);

    struct probe *stalled = start_sending(ticketed_probe(), ends.writer, 2 * MIB, 0);
    check_arrives(ends.reader, 0, 1);
    quern_cancel(stalled->ticket);
    assert_completes(stalled, QUERN_ECANCELED);
    assert_in_range(stalled->op.bytes, 1, 2 * MIB - 1);
    assert_completes(start_sending(new_probe(), ends.writer, 1, 0), QUERN_EPIPE);
    check_arrives(ends.reader, 1, stalled->op.bytes);

    struct probe *closed = start_receive(new_probe(), ends.reader, 10);
    assert_completes(start_close(ends.reader), QUERN_OK);
    assert_completes(closed, QUERN_ECANCELED);
}

TEST(each_end_of_a_pipe_goes_one_way_and_is_not_inherited) {
    struct pipe ends = new_pipe();
    quern_native native;
    quern_address address;
    if (!os_known_defect("using the wrong end of a pipe")) {
        assert_completes(start_receive(new_probe(), ends.writer, 1), QUERN_EBADF);
        assert_completes(start_sending(new_probe(), ends.reader, 1, 0), QUERN_EBADF);
    }
    start_sending(new_probe(), ends.writer, 10, 0);
    check_arrives(ends.reader, 0, 10);
    assert_ok(quern_handle_native(ends.reader, &native));
    assert_false(os_is_inherited(native));
    assert_ok(quern_handle_native(ends.writer, &native));
    assert_false(os_is_inherited(native));
    assert_status(quern_local_address(ends.reader, &address), QUERN_ENOTSOCK);
    assert_status(quern_pipe(pool(), NULL, &ends.writer), QUERN_EINVAL);
}

TEST(a_file_can_be_sent_to_a_pipe) {
    struct pipe ends = new_pipe();
    struct probe *send =
        start_send_file(new_probe(), ends.writer, pattern_file(pool(), MIB), 7, MIB - 7);
    check_arrives(ends.reader, 7, MIB);
    assert_transfers(send, MIB - 7);
}

static quern_handle *listen_locally(const char *name) {
    quern_handle *listener = NULL;
    assert_ok(quern_local_listen(pool(), name, &listener));
    return listener;
}

static struct probe *start_local_connect(const char *name) {
    struct probe *probe = new_probe();
    assert_ok(quern_local_connect(&probe->op, pool(), name, probe_done));
    return probe;
}

static quern_handle *opened_by(struct probe *probe) {
    assert_completes(probe, QUERN_OK);
    return probe->op.opened;
}

TEST(a_local_listener_serves_clients_in_both_directions) {
    const char *name = local_name("caf\xc3\xa9 socket");
    quern_handle *listener = listen_locally(name);
    for (size_t i = 0; i < 4; i++) {
        struct probe *accept = i % 2 ? start_accept(new_probe(), listener) : NULL;
        quern_handle *client = opened_by(start_local_connect(name));
        quern_handle *server = opened_by(accept ? accept : start_accept(new_probe(), listener));
        start_sending(new_probe(), client, 300 * KIB, 0);
        struct probe *reply = start_sending(new_probe(), server, 300 * KIB, 5);
        check_arrives(server, 0, 300 * KIB);
        check_arrives(client, 5, 300 * KIB + 5);
        assert_transfers(reply, 300 * KIB);

        assert_transfers(start_sending(new_probe(), server, 100, 0), 100);
        assert_completes(start_close(server), QUERN_OK);
        check_arrives(client, 0, 100);
        check_ends(client);
        int status = probe_wait(start_sending(new_probe(), client, 1, 0));
        assert_true(status == QUERN_EPIPE || status == QUERN_ECONNRESET);
    }
}

TEST(many_local_clients_connect_at_once) {
    const char *name = local_name("socket");
    quern_handle *listener = listen_locally(name);
    struct probe *connects[20], *accepts[20];
    for (size_t i = 0; i < COUNT_OF(connects); i++) {
        connects[i] = start_local_connect(name);
        accepts[i] = start_accept(new_probe(), listener);
    }
    for (size_t i = 0; i < COUNT_OF(connects); i++)
        start_sending(new_probe(), opened_by(connects[i]), 10, 0);
    for (size_t i = 0; i < COUNT_OF(connects); i++)
        check_arrives(opened_by(accepts[i]), 0, 10);
}

TEST(a_local_name_exists_exactly_while_its_listener_does) {
    const char *name = local_name("socket");
    struct probe *early = start_local_connect(name);
    assert_completes(early, QUERN_ENOENT);
    assert_null(early->op.opened);
    quern_handle *listener = listen_locally(name), *second;
    if (!os_known_defect("listening on a local name twice"))
        assert_status(quern_local_listen(pool(), name, &second), QUERN_EADDRINUSE);
    quern_handle *client = opened_by(start_local_connect(name));
    assert_completes(start_close(opened_by(start_accept(new_probe(), listener))), QUERN_OK);
    assert_completes(start_close(client), QUERN_OK);

    assert_completes(start_accept(timed_probe(SOON_NS), listener), QUERN_ETIMEDOUT);
    struct probe *accept = start_accept(new_probe(), listener);
    assert_completes(start_close(listener), QUERN_OK);
    assert_completes(accept, QUERN_ECANCELED);
    assert_completes(start_local_connect(name), QUERN_ENOENT);

    listen_locally(name);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_completes(start_local_connect(name), QUERN_ENOENT);
}

TEST(a_bad_local_name_is_refused) {
    const char *name = local_name(memset(scratch(301), 'x', 300));
    quern_handle *listener;
    assert_status(quern_local_listen(pool(), name, &listener), QUERN_ENAMETOOLONG);
    assert_completes(start_local_connect(name), QUERN_ENAMETOOLONG);
    assert_status(quern_local_listen(pool(), "", &listener), QUERN_EINVAL);
    assert_status(quern_local_listen(pool(), NULL, &listener), QUERN_EINVAL);
}

static quern_handle *copy_of(int descriptor) {
    quern_handle *stream = NULL;
    assert_ok(quern_descriptor_open(pool(), descriptor, &stream));
    return stream;
}

TEST(a_descriptor_of_a_file_is_a_stream_from_its_position) {
    const char *path = make_file(temporary_path("file"), 100000);
    int input = open_descriptor(path, UV_FS_O_RDONLY);
    int output = open_descriptor(path, UV_FS_O_WRONLY | UV_FS_O_APPEND);
    assert_int_equal(read_descriptor(input, scratch(10), 10), 10);
    quern_handle *reader = copy_of(input), *writer = copy_of(output);
    close_descriptor(input);
    check_arrives(reader, 10, 100000);
    check_ends(reader);
    struct probe *close = new_probe();
    start_sending(new_probe(), writer, 50, 100000);
    start_send_file(new_probe(), writer, pattern_file(pool(), 100100), 100050, 50);
    assert_ok(quern_close_gracefully(&close->op, writer, NEVER_NS, probe_done));
    assert_completes(close, QUERN_OK);
    assert_int_equal(write_descriptor(output, pattern_at(100100), 1), 1);
    close_descriptor(output);
    assert_true(file_is_pattern(path, 100101));
}

TEST(descriptors_of_a_blocking_pipe_are_streams) {
    uv_file ends[2];
    size_t count;
    assert_int_equal(uv_pipe(ends, 0, 0), 0);
    quern_handle *reader = copy_of(ends[0]), *writer = copy_of(ends[1]);
    close_descriptor(ends[0]);
    close_descriptor(ends[1]);
    assert_status(quern_try_send(writer, "x", 1, &count), QUERN_ENOTSUP);
    assert_status(quern_try_receive(reader, scratch(1), 1, &count), QUERN_ENOTSUP);
    struct probe *send = start_sending(new_probe(), writer, MIB, 0);
    check_arrives(reader, 0, MIB - 10);
    assert_transfers(send, MIB);
    assert_completes(start_close(writer), QUERN_OK);
    check_arrives(reader, MIB - 10, MIB);
    check_ends(reader);
}

TEST(a_read_of_a_silent_descriptor_ends_by_cancel_deadline_close_or_shutdown) {
    uv_file ends[2];
    assert_int_equal(uv_pipe(ends, 0, 0), 0);
    quern_handle *reader = copy_of(ends[0]);
    struct probe *receive = start_receive(ticketed_probe(), reader, 10);
    assert_pending(receive);
    quern_cancel(receive->ticket);
    assert_completes(receive, QUERN_ECANCELED);
    assert_completes(start_receive(timed_probe(SOON_NS), reader, 10), QUERN_ETIMEDOUT);
    assert_pending(receive = start_receive(new_probe(), reader, 10));
    assert_completes(start_close(reader), QUERN_OK);
    assert_completes(receive, QUERN_ECANCELED);
    assert_pending(receive = start_receive(new_probe(), copy_of(ends[0]), 10));
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_completes(receive, QUERN_ECANCELED);

    assert_int_equal(write_descriptor(ends[1], "x", 1), 1);
    assert_int_equal(read_descriptor(ends[0], scratch(10), 10), 1);
    close_descriptor(ends[0]);
    close_descriptor(ends[1]);
}

TEST(shutdown_ends_a_send_to_a_descriptor_that_nobody_reads) {
    for (int from_file = 0; from_file < 2; from_file++) {
        uv_file ends[2];
        assert_int_equal(uv_pipe(ends, 0, 0), 0);
        quern_handle *writer = copy_of(ends[1]);
        struct probe *send =
            from_file ? start_send_file(new_probe(), writer, pattern_file(pool(), MIB), 0, MIB)
                      : start_sending(new_probe(), writer, MIB, 0);
        assert_int_equal(read_descriptor(ends[0], scratch(1), 1), 1); /* So it has begun. */
        int status = end_runtime(runtime(), 0, PATIENCE_NS, NULL);
        close_descriptor(ends[0]);
        close_descriptor(ends[1]);
        assert_ok(status);
        assert_completes(send, QUERN_ECANCELED);
    }
}

TEST(a_close_waits_for_the_sends_to_a_descriptor_whose_reader_is_behind) {
    uv_file ends[2];
    char *data = scratch(MIB + 100);
    assert_int_equal(uv_pipe(ends, 0, 0), 0);
    quern_handle *writer = copy_of(ends[1]);
    close_descriptor(ends[1]);
    struct probe *first = start_sending(new_probe(), writer, MIB, 0);
    struct probe *second = start_sending(new_probe(), writer, 100, MIB);
    struct probe *close = start_close(writer);
    assert_pending(close);
    size_t total = 0;
    for (int count; total < MIB + 100; total += (size_t)count)
        assert_true((count = read_descriptor(ends[0], data + total, MIB + 100 - total)) > 0);
    assert_true(is_pattern(data, total, 0));
    assert_transfers(first, MIB);
    assert_transfers(second, 100);
    assert_completes(close, QUERN_OK);
    close_descriptor(ends[0]);
}

TEST(shutdown_ends_a_close_that_waits_for_a_descriptors_reader) {
    uv_file ends[2];
    assert_int_equal(uv_pipe(ends, 0, 0), 0);
    quern_handle *writer = copy_of(ends[1]);
    struct probe *send = start_sending(new_probe(), writer, MIB, 0), *close = start_close(writer);
    assert_int_equal(read_descriptor(ends[0], scratch(1), 1), 1);
    int status = end_runtime(runtime(), 0, PATIENCE_NS, NULL);
    close_descriptor(ends[0]);
    close_descriptor(ends[1]);
    assert_ok(status);
    assert_completes(send, QUERN_ECANCELED);
    assert_completes(close, QUERN_OK);
}

TEST(what_is_not_open_cannot_be_copied_or_waited_on) {
    quern_handle *handle;
    assert_status(quern_descriptor_open(pool(), -1, &handle), QUERN_EBADF);
    assert_status(quern_descriptor_open(pool(), 1000000, &handle), QUERN_EBADF);
    assert_status(quern_descriptor_open(pool(), QUERN_STDIN, NULL), QUERN_EINVAL);
    assert_status(quern_foreign_open(pool(), OS_NO_SOCKET, &handle), QUERN_EBADF);
    assert_status(quern_foreign_open(pool(), 1000000, &handle), QUERN_EBADF);
}

/* The connection's peer is the foreign socket, and Quern's stream is its server. */
static quern_handle *foreign_of(struct connection *connection) {
    quern_handle *foreign = NULL;
    assert_ok(quern_foreign_open(pool(), connection->peer, &foreign));
    return foreign;
}

static struct probe *start_wait(struct probe *probe, quern_handle *foreign, bool writable) {
    assert_ok(
        (writable ? quern_wait_writable : quern_wait_readable)(&probe->op, foreign, probe_done));
    return probe;
}

TEST(a_foreign_socket_is_readable_for_as_long_as_data_or_the_end_waits) {
    struct connection *connection = new_connection(pool());
    quern_handle *foreign = foreign_of(connection);
    for (size_t round = 0; round < 2; round++) {
        struct probe *wait = start_wait(new_probe(), foreign, false);
        assert_completes(start_wait(new_probe(), foreign, true), QUERN_OK);
        assert_pending(wait);
        assert_transfers(start_send(new_probe(), connection, 2), 2);
        assert_completes(wait, QUERN_OK);
        assert_true(peer_receives(connection, connection->sent - 1));
        assert_completes(start_wait(new_probe(), foreign, false), QUERN_OK);
        assert_true(peer_receives(connection, connection->sent));
    }
    struct probe *end = start_wait(new_probe(), foreign, false);
    assert_completes(start_shutdown(connection->stream), QUERN_OK);
    assert_completes(end, QUERN_OK);
    assert_completes(start_wait(new_probe(), foreign, false), QUERN_OK);
    assert_int_equal(peer_receive_to_end(connection), 0);
}

TEST(a_foreign_socket_stays_its_owner_s) {
    struct connection *connection = new_connection(pool());
    quern_handle *foreign = foreign_of(connection);
    assert_completes(start_receive(new_probe(), foreign, 1), QUERN_ENOTSUP);
    assert_completes(start_sending(new_probe(), foreign, 1, 0), QUERN_ENOTSUP);
    assert_completes(start_wait(new_probe(), connection->stream, true), QUERN_ENOTSUP);
    assert_completes(start_wait(timed_probe(SOON_NS), foreign, false), QUERN_ETIMEDOUT);
    struct probe *cancelled = start_wait(ticketed_probe(), foreign, false);
    struct probe *closed = start_wait(new_probe(), foreign, false), *close = new_probe();
    quern_cancel(cancelled->ticket);
    assert_completes(cancelled, QUERN_ECANCELED);
    assert_ok(quern_close_abortively(&close->op, foreign, probe_done));
    assert_completes(close, QUERN_OK);
    assert_completes(closed, QUERN_ECANCELED);
    assert_true(os_is_inherited(connection->peer));
    check_round_trip(connection);

    struct probe *again = start_wait(new_probe(), foreign_of(connection), false);
    assert_transfers(start_send(new_probe(), connection, 1), 1);
    assert_completes(again, QUERN_OK);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_true(peer_receives(connection, connection->sent));
}
