/* UDP. Every datagram goes to a socket of the test's own, over the loopback interface. */
#include "files.h"
#include "station.h"

/* A datagram of @p size bytes holds the pattern from that offset on. */
static struct probe *start_send_to(struct station *from, size_t size, const quern_address *peer) {
    struct probe *probe = new_probe();
    assert_ok(quern_send_to(&probe->op, from->socket, pattern_at(size), size, peer, probe_done));
    return probe;
}

static struct probe *start_receive_from(struct probe *probe, struct station *at, size_t size) {
    probe->data = scratch(size);
    probe->op.context = NEW(quern_address);
    assert_ok(quern_receive_from(&probe->op, at->socket, probe->data, size, probe->op.context,
                                 probe_done));
    return probe;
}

static void check_datagram(struct probe *receive, size_t size, const struct station *from) {
    assert_transfers(receive, size);
    assert_int_equal(receive->op.flags, 0);
    assert_true(is_pattern(receive->data, size, size));
    assert_memory_equal(receive->op.context, &from->address, sizeof from->address);
}

static void check_passes(struct station *from, struct station *to, size_t size) {
    struct probe *receive = start_receive_from(new_probe(), to, size + 1);
    assert_transfers(start_send_to(from, size, &to->address), size);
    check_datagram(receive, size, from);
}

TEST(a_datagram_arrives_whole_with_its_source) {
    struct station *a = new_station(), *b = new_station();
    const size_t sizes[] = {1, 0, 1472, 0, 9000};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        check_passes(a, b, sizes[i]);
        check_passes(b, a, sizes[i]);
    }
}

TEST(datagrams_pass_over_ipv6) {
    struct station *pair = NEW_ARRAY(struct station, 2);
    pair[0].address = pair[1].address = address_of("::1");
    int status = try_open(&pair[0], NULL);
    if (status == QUERN_EADDRNOTAVAIL || status == QUERN_EAFNOSUPPORT)
        skip();
    assert_ok(status);
    assert_ok(try_open(&pair[1], NULL));
    check_passes(&pair[0], &pair[1], 100);
}

struct burst {
    struct station *from, *to;
    struct probe sends[100];
};

static void send_burst(void *argument) {
    struct burst *burst = argument;
    for (size_t i = 0; i < COUNT_OF(burst->sends); i++)
        quern_send_to(&burst->sends[i].op, burst->from->socket, pattern_at(i), i == 50 ? 70000 : i,
                      &burst->to->address, probe_done);
}

TEST(queued_datagrams_keep_their_order_and_a_bad_one_fails_alone) {
    struct burst *burst = NEW(struct burst);
    burst->from = new_station();
    burst->to = new_station();
    struct probe *receives = NEW_ARRAY(struct probe, COUNT_OF(burst->sends));
    for (size_t i = 0; i < COUNT_OF(burst->sends); i++)
        if (i != 50)
            start_receive_from(&receives[i], burst->to, 200);
    run_on(pool(), send_burst, burst);
    for (size_t i = 0; i < COUNT_OF(burst->sends); i++) {
        assert_completes(&burst->sends[i], i == 50 ? QUERN_EMSGSIZE : QUERN_OK);
        assert_int_equal(burst->sends[i].op.bytes, i == 50 ? 0 : i);
        assert_true(i == 0 || burst->sends[i - 1].order < burst->sends[i].order);
        if (i != 50)
            check_datagram(&receives[i], i, burst->from);
    }
    assert_int_equal(quern_queued_bytes(burst->from->socket), 0);
}

TEST(a_datagram_too_large_for_the_buffer_is_cut_and_flagged) {
    struct station *a = new_station(), *b = new_station();
    const size_t buffers[] = {99, 0, 100};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        assert_transfers(start_send_to(a, 100, &b->address), 100);
        struct probe *receive = start_receive_from(new_probe(), b, buffers[i]);
        assert_transfers(receive, buffers[i]);
        assert_int_equal(receive->op.flags, buffers[i] < 100 ? QUERN_TRUNCATED : 0);
        assert_true(is_pattern(receive->data, buffers[i], 100));
        assert_memory_equal(receive->op.context, &a->address, sizeof a->address);
    }
    check_passes(a, b, 7);
}

TEST(a_pooled_receive_takes_one_datagram) {
    start_runtime((quern_config){.buffer_size = 1024});
    struct station *a = new_station(), *b = new_station();
    const size_t sizes[] = {10, 0, 2000, 1024};
    struct probe *receives = NEW_ARRAY(struct probe, COUNT_OF(sizes));
    quern_address *peers = NEW_ARRAY(quern_address, COUNT_OF(sizes));
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        assert_ok(quern_receive_from_pooled(&receives[i].op, b->socket, &peers[i], probe_done));
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        start_send_to(a, sizes[i], &b->address);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        size_t size = sizes[i] < 1024 ? sizes[i] : 1024;
        assert_transfers(&receives[i], size);
        assert_int_equal(receives[i].op.flags, size < sizes[i] ? QUERN_TRUNCATED : 0);
        assert_memory_equal(&peers[i], &a->address, sizeof a->address);
        quern_buffer *buffer = receives[i].op.buffer;
        assert_int_equal(buffer != NULL, size != 0);
        if (buffer) {
            assert_int_equal(quern_buffer_size(buffer), size);
            assert_true(is_pattern(quern_buffer_data(buffer), size, sizes[i]));
            quern_buffer_release(buffer);
        }
    }
}

TEST(a_connected_socket_has_one_peer_and_takes_the_stream_calls) {
    struct station *a = new_station(), *b = new_station(), *stranger = new_station();
    quern_address peer;
    assert_status(quern_peer_address(a->socket, &peer), QUERN_ENOTCONN);
    assert_completes(start_send_to(a, 1, NULL), QUERN_EDESTADDRREQ);
    assert_ok(quern_udp_connect(a->socket, &b->address));
    assert_ok(quern_peer_address(a->socket, &peer));
    assert_memory_equal(&peer, &b->address, sizeof peer);

    struct probe *send = new_probe();
    assert_transfers(start_send_to(a, 5, NULL), 5);
    assert_ok(quern_send(&send->op, a->socket, pattern_at(6), 6, probe_done));
    check_datagram(start_receive_from(new_probe(), b, 100), 5, a);
    check_datagram(start_receive_from(new_probe(), b, 100), 6, a);

    assert_transfers(start_send_to(stranger, 7, &a->address), 7);
    assert_transfers(start_send_to(b, 8, &a->address), 8);
    assert_transfers(start_send_to(b, 9, &a->address), 9);
    assert_transfers(start_receive(new_probe(), a->socket, 100), 8);
    struct probe *pooled = start_pooled_receive(new_probe(), a->socket);
    assert_transfers(pooled, 9);
    quern_buffer_release(pooled->op.buffer);
}

TEST(a_vectored_send_is_one_datagram_however_many_slices_it_has) {
    struct station *a = new_station(), *b = new_station();
    assert_ok(quern_udp_connect(a->socket, &b->address));
    const size_t counts[] = {0, 1, 7, 2100, 30000, 14};
    struct probe *sends = NEW_ARRAY(struct probe, COUNT_OF(counts));
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        assert_ok(quern_send_vectored(&sends[i].op, a->socket,
                                      scatter_pattern(counts[i], counts[i] / 7 * 21).slices,
                                      counts[i], probe_done));
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        size_t size = counts[i] / 7 * 21;
        assert_completes(&sends[i], size > 65535 ? QUERN_EMSGSIZE : QUERN_OK);
        if (size <= 65535)
            check_datagram(start_receive_from(new_probe(), b, 9000), size, a);
    }
}

/* A socket that is connected elsewhere keeps its port, but refuses as a closed one does. */
static struct station *new_deaf_station(void) {
    struct station *deaf = new_station();
    assert_ok(quern_udp_connect(deaf->socket, &new_station()->address));
    return deaf;
}

TEST(an_icmp_error_fails_one_operation_of_a_connected_socket) {
    struct station *a = new_station(), *deaf = new_deaf_station();
    assert_ok(quern_udp_connect(a->socket, &deaf->address));
    struct probe *refused = start_pooled_receive(new_probe(), a->socket);
    struct probe *next = start_receive_from(new_probe(), a, 100);
    assert_transfers(start_send_to(a, 1, NULL), 1);
    assert_completes(refused, QUERN_ECONNREFUSED);
    assert_null(refused->op.buffer);
    assert_pending(next);
    assert_ok(quern_udp_connect(deaf->socket, &a->address));
    assert_transfers(start_send_to(deaf, 5, NULL), 5);
    check_datagram(next, 5, deaf);
    assert_transfers(start_send_to(a, 6, NULL), 6);
    check_datagram(start_receive_from(new_probe(), deaf, 100), 6, a);
}

TEST(an_icmp_error_does_not_disturb_a_socket_that_serves_many) {
    struct station *server = new_station(), *client = new_station();
    struct probe *receive = start_receive_from(new_probe(), server, 100);
    assert_transfers(start_send_to(server, 1, &new_deaf_station()->address), 1);
    assert_pending(receive);
    assert_transfers(start_send_to(client, 5, &server->address), 5);
    check_datagram(receive, 5, client);
}

TEST(a_wait_for_a_datagram_ends_by_cancel_deadline_close_or_shutdown) {
    struct station *a = new_station(), *b = new_station();
    struct probe *cancelled = start_pooled_receive(ticketed_probe(), a->socket);
    struct probe *served = start_receive_from(new_probe(), a, 100);
    assert_completes(start_receive_from(timed_probe(SOON_NS), a, 100), QUERN_ETIMEDOUT);
    quern_cancel(cancelled->ticket);
    assert_completes(cancelled, QUERN_ECANCELED);
    assert_null(cancelled->op.buffer);
    start_send_to(b, 5, &a->address);
    check_datagram(served, 5, b);

    struct probe *closed = start_receive_from(new_probe(), a, 100), *close = new_probe();
    struct probe *ended = start_receive_from(new_probe(), b, 100);
    quern_handle_retain(a->socket);
    assert_ok(quern_close_gracefully(&close->op, a->socket, NEVER_NS, probe_done));
    assert_completes(close, QUERN_OK);
    assert_completes(closed, QUERN_ECANCELED);
    assert_completes(start_send_to(a, 1, &b->address), QUERN_ECLOSED);
    assert_status(quern_udp_connect(a->socket, &b->address), QUERN_ECLOSED);
    quern_handle_release(a->socket);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_completes(ended, QUERN_ECANCELED);
}

TEST(a_datagram_that_meets_a_cancel_is_delivered_once) {
    struct station *a = new_station(), *b = new_station();
    for (size_t i = 1; i < 200; i++) {
        struct probe *receive = start_receive_from(ticketed_probe(), b, 200);
        start_send_to(a, i, &b->address);
        quern_cancel(receive->ticket);
        if (probe_wait(receive) == QUERN_ECANCELED)
            receive = start_receive_from(new_probe(), b, 200);
        check_datagram(receive, i, a);
    }
}

TEST(a_udp_port_has_one_owner) {
    struct station *first = new_station(), *second = NEW(struct station);
    second->address = first->address;
    assert_status(try_open(second, NULL), QUERN_EADDRINUSE);
    assert_completes(start_close(first->socket), QUERN_OK);
    assert_ok(try_open(second, NULL));
}

TEST(an_adopted_udp_socket_sends_datagrams) {
    struct station *adopted = NEW(struct station), *peer = new_station();
    quern_native native = os_datagram_socket();
    assert_ok(quern_socket_adopt(pool(), native, &adopted->socket));
    assert_false(os_is_inherited(native));
    assert_ok(quern_udp_connect(adopted->socket, &peer->address));
    assert_ok(quern_local_address(adopted->socket, &adopted->address));
    check_passes(peer, adopted, 5);
    assert_transfers(start_send_to(adopted, 6, NULL), 6);
    check_datagram(start_receive_from(new_probe(), peer, 100), 6, adopted);
}

TEST(udp_and_stream_operations_refuse_each_other_s_handles) {
    struct station *udp = new_station(), *tcp = NEW(struct station);
    tcp->socket = new_connection(pool())->stream;
    size_t count;
    assert_completes(start_send_to(tcp, 1, &udp->address), QUERN_ENOTSUP);
    assert_completes(start_receive_from(new_probe(), tcp, 1), QUERN_ENOTSUP);
    assert_status(quern_udp_connect(tcp->socket, &udp->address), QUERN_ENOTSUP);
    assert_completes(start_shutdown(udp->socket), QUERN_ENOTSUP);
    assert_completes(start_accept(new_probe(), udp->socket), QUERN_ENOTSUP);
    assert_completes(start_send_file(new_probe(), udp->socket, pattern_file(pool(), 1), 0, 1),
                     QUERN_ENOTSUP);
    assert_status(quern_try_send(udp->socket, "x", 1, &count), QUERN_ENOTSUP);
    assert_status(quern_udp_connect(udp->socket, NULL), QUERN_EINVAL);
    assert_status(quern_udp_open(pool(), NULL, NULL, &tcp->socket), QUERN_EINVAL);
}

static void check_option(struct station *station, quern_option option, uint64_t usual,
                         uint64_t wanted) {
    uint64_t value = UINT64_MAX;
    assert_ok(quern_get_option(station->socket, option, &value));
    assert_int_equal(value, usual);
    assert_ok(quern_set_option(station->socket, option, wanted));
    assert_ok(quern_get_option(station->socket, option, &value));
    assert_int_equal(value, wanted);
}

TEST(udp_options_have_their_documented_defaults) {
    struct station *station = new_station();
    check_option(station, QUERN_OPTION_BROADCAST, 0, 1);
    check_option(station, QUERN_OPTION_DONT_FRAGMENT, 0, 1);
    check_option(station, QUERN_OPTION_DONT_FRAGMENT, 1, 0);
    check_option(station, QUERN_OPTION_MULTICAST_LOOP, 1, 0);
    check_option(station, QUERN_OPTION_MULTICAST_HOPS, 1, 200);
    assert_status(quern_set_option(station->socket, QUERN_OPTION_MULTICAST_HOPS, 256),
                  QUERN_EINVAL);
}

TEST(a_broadcast_needs_its_option) {
    struct station *sender = new_station(), *receiver = NEW(struct station);
    receiver->address = address_of("127.255.255.255");
    if (try_open(receiver, NULL) == QUERN_EADDRNOTAVAIL)
        skip(); /* This loopback interface has no broadcast address. */
    assert_completes(start_send_to(sender, 1, &receiver->address), QUERN_EACCES);
    assert_ok(quern_set_option(sender->socket, QUERN_OPTION_BROADCAST, 1));
    check_passes(sender, receiver, 5);
}

TEST(a_multicast_reaches_each_member_until_it_leaves) {
    const quern_address loopback = address_of(NULL);
    const quern_socket_config shared = {.reuse_port = true};
    struct station *members = NEW_ARRAY(struct station, 2), *sender = new_station();
    quern_address *group = NEW(quern_address);
    *group = address_of("239.255.81.1");
    size_t count = 2;
    members[0].address = *group;
    int status = try_open(&members[0], &shared);
    if (status == QUERN_ENOTSUP) {
        count = 1;
        status = try_open(&members[0], NULL);
    }
    /* Windows binds a member to its interface, not to its group. */
    if (status == QUERN_EADDRNOTAVAIL) {
        members[0].address = loopback;
        status = try_open(&members[0], count == 2 ? &shared : NULL);
    }
    assert_ok(status);
    members[1].address = members[0].address;
    if (count == 2)
        assert_ok(try_open(&members[1], &shared));
    group->port = members[0].address.port;
    for (size_t i = 0; i < count; i++)
        assert_ok(quern_multicast_join(members[i].socket, group, &loopback));
    assert_ok(quern_set_option(sender->socket, QUERN_OPTION_MULTICAST_HOPS, 0));
    assert_ok(quern_multicast_via(sender->socket, &loopback));

    assert_transfers(start_send_to(sender, 5, group), 5);
    for (size_t i = 0; i < count; i++) {
        check_datagram(start_receive_from(new_probe(), &members[i], 100), 5, sender);
        assert_ok(quern_multicast_leave(members[i].socket, group, &loopback));
    }
    assert_transfers(start_send_to(sender, 6, group), 6);
    assert_pending(start_receive_from(new_probe(), &members[0], 100));
    if (!os_known_defect("leaving a group twice"))
        assert_status(quern_multicast_leave(members[0].socket, group, &loopback),
                      QUERN_EADDRNOTAVAIL);
    const quern_address other_family = address_of("::1");
    assert_status(quern_multicast_join(members[0].socket, group, &other_family), QUERN_EINVAL);
}
