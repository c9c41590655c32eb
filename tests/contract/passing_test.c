/* Passing handles over a local stream, and the peer's credentials. */
#include "connection.h"

struct pair {
    quern_handle *sender, *receiver;
};

static struct pair local_pair(void) {
    const char *name = local_name("passing");
    quern_handle *listener;
    quern_op connect = {0}, accept = {0};
    assert_ok(quern_local_listen(pool(), name, &listener));
    assert_ok(QUERN_AWAIT(quern_local_connect, &connect, pool(), name));
    assert_ok(QUERN_AWAIT(quern_accept, &accept, listener, NULL));
    return (struct pair){connect.opened, accept.opened};
}

static struct probe *start_receive_handle(struct probe *probe, quern_handle *stream) {
    assert_ok(quern_receive_handle(&probe->op, stream, pool(), probe_done));
    return probe;
}

/* The original is closed before the copy is received. */
static quern_handle *hand_over(quern_handle *handle) {
    struct pair pair = local_pair();
    quern_op op = {0};
    quern_native native;
    assert_ok(QUERN_AWAIT(quern_send_handle, &op, pair.sender, handle));
    assert_ok(QUERN_AWAIT(quern_close, &op, handle));
    assert_ok(QUERN_AWAIT(quern_receive_handle, &op, pair.receiver, pool()));
    assert_non_null(op.opened);
    assert_int_equal(op.flags, 0);
    assert_ok(quern_handle_native(op.opened, &native));
    assert_false(os_is_inherited(native));
    return op.opened;
}

TEST(a_passed_listener_keeps_its_waiting_clients_and_takes_new_ones) {
    struct listener listener = listen_on(pool(), NULL);
    struct connection *early = connect_peer(&listener);
    listener.handle = hand_over(listener.handle);
    struct probe *accept = start_accept(new_probe(), listener.handle);
    assert_completes(accept, QUERN_OK);
    early->stream = accept->op.opened;
    check_round_trip(early);
    accept = start_accept(new_probe(), listener.handle);
    assert_pending(accept);
    connect_peer(&listener);
    assert_completes(accept, QUERN_OK);
}

TEST(a_passed_listener_that_has_accepted_leaves_later_clients_to_the_copy) {
    struct listener listener = listen_on(pool(), NULL), copy = listener;
    accept_peer(&listener, pool());
    struct pair pair = local_pair();
    quern_op op = {0};
    assert_ok(QUERN_AWAIT(quern_send_handle, &op, pair.sender, listener.handle));
    assert_ok(QUERN_AWAIT(quern_receive_handle, &op, pair.receiver, pool()));
    copy.handle = op.opened;
    check_round_trip(accept_peer(&copy, pool()));
    check_round_trip(accept_peer(&listener, pool()));
}

TEST(a_passed_connection_goes_on) {
    struct connection *connection = new_connection(pool());
    check_round_trip(connection);
    connection->stream = hand_over(connection->stream);
    struct probe *waiting = start_receive(new_probe(), connection->stream, 9);
    assert_pending(waiting);
    peer_send(connection, 1);
    assert_transfers(waiting, 1);
    struct probe *send = start_stalled_send(new_probe(), connection);
    assert_true(peer_receives(connection, connection->sent));
    assert_transfers(send, STALLED_SIZE);
}

TEST(a_passed_udp_socket_receives) {
    quern_address address = address_of(NULL);
    quern_handle *socket;
    quern_op op = {0};
    char data[8];
    assert_ok(quern_udp_open(pool(), &address, NULL, &socket));
    assert_ok(quern_local_address(socket, &address));
    socket = hand_over(socket);
    assert_ok(QUERN_AWAIT(quern_send_to, &op, socket, "ping", 4, &address));
    assert_ok(QUERN_AWAIT(quern_receive, &op, socket, data, sizeof data));
    assert_int_equal(op.bytes, 4);
}

TEST(files_pipes_and_local_listeners_are_passed_where_local_streams_are_sockets) {
    quern_handle *file = pattern_file(pool(), 100), *reader, *writer, *listener;
    const char *name = local_name("passed");
    quern_op op = {0};
    assert_ok(quern_pipe(pool(), &reader, &writer));
    assert_ok(quern_local_listen(pool(), name, &listener));
    if (os_local_prefix()) {
        quern_handle *refused[] = {file, reader, listener};
        for (size_t i = 0; i < COUNT_OF(refused); i++)
            assert_status(QUERN_AWAIT(quern_send_handle, &op, local_pair().sender, refused[i]),
                          QUERN_ENOTSUP);
        return;
    }
    struct probe *read = start_read(new_probe(), hand_over(file), 50, 10);
    assert_transfers(read, 50);
    assert_true(is_pattern(read->data, 50, 10));
    assert_ok(QUERN_AWAIT(quern_send, &op, hand_over(writer), "abc", 3));
    assert_transfers(start_receive(new_probe(), hand_over(reader), 9), 3);
    listener = hand_over(listener);
    assert_ok(QUERN_AWAIT(quern_local_connect, &op, pool(), name));
    assert_ok(QUERN_AWAIT(quern_accept, &op, listener, NULL));
}

TEST(passed_handles_keep_their_place_among_the_bytes) {
    struct pair pair = local_pair();
    struct listener listeners[] = {listen_on(pool(), NULL), listen_on(pool(), NULL)};
    for (size_t i = 0; i < COUNT_OF(listeners); i++) {
        assert_ok(quern_send(&new_probe()->op, pair.sender, "ab", 2, probe_done));
        assert_ok(
            quern_send_handle(&new_probe()->op, pair.sender, listeners[i].handle, probe_done));
    }
    for (size_t i = 0; i < COUNT_OF(listeners); i++) {
        quern_op op = {0};
        quern_address address;
        char data[2];
        assert_status(QUERN_AWAIT(quern_receive_handle, &op, pair.receiver, pool()), QUERN_EBUSY);
        for (size_t got = 0; got < 2; got += op.bytes)
            assert_ok(QUERN_AWAIT(quern_receive, &op, pair.receiver, data + got, 2 - got));
        assert_memory_equal(data, "ab", 2);
        assert_ok(QUERN_AWAIT(quern_receive_handle, &op, pair.receiver, pool()));
        assert_ok(quern_local_address(op.opened, &address));
        assert_int_equal(address.port, listeners[i].address.port);
    }
}

TEST(waiting_for_a_passed_handle_ends_by_deadline_by_the_handle_or_with_the_stream) {
    struct pair pair = local_pair();
    quern_op op = {0};
    assert_completes(start_receive_handle(timed_probe(SOON_NS), pair.receiver), QUERN_ETIMEDOUT);
    struct probe *first = start_receive_handle(new_probe(), pair.receiver);
    struct probe *second = start_receive_handle(new_probe(), pair.receiver);
    assert_pending(first);
    assert_ok(QUERN_AWAIT(quern_send_handle, &op, pair.sender, listen_on(pool(), NULL).handle));
    assert_completes(first, QUERN_OK);
    assert_non_null(first->op.opened);
    assert_ok(QUERN_AWAIT(quern_close, &op, pair.sender));
    assert_completes(second, QUERN_OK);
    assert_null(second->op.opened);
}

TEST(what_cannot_be_passed_is_refused_and_the_stream_goes_on) {
    struct pair pair = local_pair();
    struct connection *tcp = new_connection(pool()), *layered = new_connection(pool());
    quern_op op = {0};
    quern_slice view;
    assert_status(QUERN_AWAIT(quern_send_handle, &op, tcp->stream, pair.sender), QUERN_ENOTSUP);
    assert_status(QUERN_AWAIT(quern_receive_handle, &op, tcp->stream, pool()), QUERN_ENOTSUP);
    quern_handle *upper = stack_transport(layered->stream, false);
    assert_status(QUERN_AWAIT(quern_send_handle, &op, pair.sender, upper), QUERN_ENOTSUP);
    assert_status(QUERN_AWAIT(quern_send_handle, &op, pair.sender, layered->stream), QUERN_ENOTSUP);
    peer_send(tcp, 1);
    assert_ok(QUERN_AWAIT(quern_peek, &op, tcp->stream, 1, &view));
    assert_status(QUERN_AWAIT(quern_send_handle, &op, pair.sender, tcp->stream), QUERN_EBUSY);
    assert_ok(quern_skip(tcp->stream, 1));
    assert_ok(QUERN_AWAIT(quern_send_handle, &op, pair.sender, tcp->stream));
    assert_ok(QUERN_AWAIT(quern_receive_handle, &op, pair.receiver, pool()));
    assert_non_null(op.opened);
}

TEST(credentials_tell_who_a_handle_would_be_passed_to) {
    struct pair pair = local_pair();
    quern_handle *ends[] = {pair.sender, pair.receiver};
    quern_credentials peer;
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        assert_ok(quern_peer_credentials(ends[i], &peer));
        assert_true(peer.is_same_user);
        assert_true(peer.process == uv_os_getpid() || (peer.process == -1 && peer.user != -1));
    }
    assert_status(quern_peer_credentials(new_connection(pool())->stream, &peer), QUERN_ENOTSUP);
    assert_status(quern_peer_credentials(pair.sender, NULL), QUERN_EINVAL);
}
