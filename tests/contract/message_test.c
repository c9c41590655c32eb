/* Messages, batches, and sends that the OS may join. */
#include "../programs/manual/udp.h"
#include "station.h"

static void check_address(const quern_address *address, const char *host, uint16_t port) {
    quern_address expected = address_of(host);
    expected.port = port;
    assert_memory_equal(address, &expected, sizeof expected);
}

static bool can_send_control(void) {
    return !os_known_defect("sending a control message");
}

TEST(a_message_tells_both_addresses_and_its_ecn) {
    const char *hosts[] = {"127.0.0.1", "::1"};
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        struct station *a = new_station_at(hosts[i], NULL), *b = new_station_at(hosts[i], NULL);
        for (uint8_t turn = 0; turn < 6; turn++) {
            if (turn == 3)
                assert_ok(quern_udp_connect(a->socket, &b->address));
            quern_message *sent = message_to(turn < 3 ? b : NULL, 0);
            sent->ecn = turn % 3;
            assert_transfers(start_send_message(a, turn, sent), turn);
            struct probe *receive = start_receive_message(new_probe(), b, 100);
            assert_transfers(receive, turn);
            assert_true(is_pattern(receive->data, turn, 0));
            const quern_message *message = message_of(receive);
            check_address(&message->peer, hosts[i], a->address.port);
            check_address(&message->local, hosts[i], 0);
            assert_int_equal(message->segment_size, 0);
            assert_int_equal(message->ecn, QUERN_ECN_NONE);
            if (can_send_control())
                assert_int_equal(message->received_ecn, sent->ecn);
        }
    }
}

TEST(a_truncated_message_still_tells_its_addresses) {
    struct station *a = new_station(), *b = new_station();
    assert_transfers(start_send_message(a, 100, message_to(b, 0)), 100);
    struct probe *receive = start_receive_message(new_probe(), b, 10);
    assert_transfers(receive, 10);
    assert_int_equal(receive->op.flags, QUERN_TRUNCATED);
    check_address(&message_of(receive)->peer, NULL, a->address.port);
    check_address(&message_of(receive)->local, NULL, 0);
}

static void check_server_answers_as_asked(const char *every_address, const char *second_address) {
    struct station *client = new_station(), *server = new_station_at(every_address, NULL);
    new_station_at("127.0.0.2", NULL);
    struct slot *slot = NEW(struct slot);
    quern_message *question = message_to(NULL, 0);
    question->peer = address_of("127.0.0.2");
    question->peer.port = server->address.port;
    question->ecn = QUERN_ECN_ECT0;
    assert_transfers(start_send_message(client, 30, question), 30);
    struct probe *asked = start_receive_message(new_probe(), server, 100);
    assert_transfers(asked, 30);
    check_address(&message_of(asked)->local, second_address, 0);

    await_datagram(slot, server->socket);
    for (uint8_t last = 1; last <= 2; last++) {
        question->peer.bytes[3] = last;
        assert_transfers(start_send_message(client, 30, question), 30);
        struct probe *answer = start_receive_message(new_probe(), client, 100);
        assert_transfers(answer, 30);
        assert_int_equal(message_of(answer)->received_ecn, QUERN_ECN_NONE);
        if (can_send_control())
            assert_memory_equal(&message_of(answer)->peer, &question->peer, sizeof question->peer);
    }
    assert_completes(start_close(server->socket), QUERN_OK);
}

TEST(the_manual_s_server_answers_from_where_it_was_asked) {
    check_server_answers_as_asked("0.0.0.0", "127.0.0.2");
}

TEST(an_ipv6_server_answers_an_ipv4_client_from_where_it_was_asked) {
    check_server_answers_as_asked("::", "::ffff:127.0.0.2");
}

TEST(an_ipv6_socket_carries_the_ecn_of_ipv4_peers) {
    struct station *old = new_station(), *dual = new_station_at("::", NULL);
    quern_message *there = message_to(old, 0);
    there->peer.port = dual->address.port;
    there->ecn = QUERN_ECN_ECT1;
    assert_transfers(start_send_message(old, 5, there), 5);
    struct probe *came = start_receive_message(new_probe(), dual, 100);
    assert_transfers(came, 5);
    message_of(came)->ecn = QUERN_ECN_ECT0;
    assert_transfers(start_send_message(dual, 6, message_of(came)), 6);
    struct probe *back = start_receive_message(new_probe(), old, 100);
    assert_transfers(back, 6);
    if (can_send_control()) {
        assert_int_equal(message_of(came)->received_ecn, QUERN_ECN_ECT1);
        assert_int_equal(message_of(back)->received_ecn, QUERN_ECN_ECT0);
    }
}

TEST(a_broadcast_of_many_segments_arrives_and_can_be_answered) {
    struct station *everyone = new_station_at("127.255.255.255", NULL), *client = new_station();
    assert_ok(quern_set_option(client->socket, QUERN_OPTION_BROADCAST, 1));
    assert_transfers(start_send_message(client, 30, message_to(everyone, 10)), 30);
    for (int i = 0; i < 3; i++) {
        struct probe *asked = start_receive_message(new_probe(), everyone, 100);
        assert_transfers(asked, 10);
        if (!os_known_defect("telling a broadcast apart"))
            assert_int_equal(message_of(asked)->local.family, 0);
        assert_transfers(start_send_message(everyone, 7, message_of(asked)), 7);
        check_segments(client, 7, 7);
    }
}

TEST(a_message_is_cut_into_its_segments) {
    struct station *a = new_station(), *b = new_station();
    /* Beyond 64 segments, and beyond what one packet holds. */
    const size_t cases[][2] = {{10, 10}, {10, 11},      {25, 10},      {64, 1},
                               {131, 2}, {70000, 7000}, {80001, 40000}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_transfers(start_send_message(a, cases[i][0], message_to(b, cases[i][1])),
                         cases[i][0]);
        check_segments(b, cases[i][0], cases[i][1]);
    }
    assert_int_equal(quern_queued_bytes(a->socket), 0);
    assert_pending(start_receive(new_probe(), b->socket, 1));
}

TEST(a_bad_message_fails_alone) {
    struct station *a = new_station(), *b = new_station();
    quern_message *bad[5];
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        bad[i] = message_to(b, 0);
    bad[0]->ecn = QUERN_ECN_CE;
    bad[1]->peer.family = 5;
    bad[2]->local.family = 5;
    bad[3]->local = address_of("::1");
    bad[4]->reserved[1] = 1;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_completes(start_send_message(a, 1, bad[i]), QUERN_EINVAL);
    assert_completes(start_send_message(a, 70000, message_to(b, 0)), QUERN_EMSGSIZE);
    assert_completes(start_send_message(a, 140000, message_to(b, 70000)), QUERN_EMSGSIZE);
    assert_completes(start_send_message(a, 20, message_to(NULL, 10)), QUERN_EDESTADDRREQ);
    quern_op *op = &new_probe()->op;
    assert_status(quern_send_message(op, a->socket, "x", 1, NULL, probe_done), QUERN_EINVAL);
    assert_status(quern_receive_batch(op, a->socket, NULL, 0, NULL, probe_done), QUERN_EINVAL);
    assert_int_equal(quern_queued_bytes(a->socket), 0);
    assert_transfers(start_send_message(a, 9, message_to(b, 5)), 9);
    check_segments(b, 9, 5);

    struct station *tcp = NEW(struct station);
    tcp->socket = new_connection(pool())->stream;
    assert_completes(start_send_message(tcp, 1, message_to(b, 0)), QUERN_ENOTSUP);
    assert_completes(start_receive_batch(new_probe(), tcp, 1), QUERN_ENOTSUP);
    assert_status(quern_set_option(tcp->socket, QUERN_OPTION_DONT_FRAGMENT, 1), QUERN_ENOPROTOOPT);
}

TEST(a_cancelled_message_counts_the_segments_that_left_and_spares_the_socket) {
    struct station *a = new_station(), *full = new_station(), *b = new_station();
    struct probe *send = ticketed_probe();
    assert_ok(quern_send_message(&send->op, a->socket, pattern_at(0), 300000, message_to(full, 3),
                                 probe_done));
    quern_cancel(send->ticket);
    int status = probe_wait(send);
    assert_status(status, send->op.bytes == 300000 ? QUERN_OK : QUERN_ECANCELED);
    assert_int_equal(send->op.bytes % 3, 0);
    assert_int_equal(quern_queued_bytes(a->socket), 0);
    assert_transfers(start_send_message(a, 9, message_to(b, 5)), 9);
    check_segments(b, 9, 5);
}

/* With its headers, this datagram is larger than any loopback interface's MTU. */
TEST(dont_fragment_refuses_a_datagram_that_is_too_large_for_the_interface) {
    struct station *a = new_station_at("::1", NULL), *b = new_station_at("::1", NULL);
    assert_transfers(start_send_message(a, 65500, message_to(b, 0)), 65500);
    check_segments(b, 65500, 65500);
    assert_ok(quern_set_option(a->socket, QUERN_OPTION_DONT_FRAGMENT, 1));
    assert_completes(start_send_message(a, 65500, message_to(b, 0)), QUERN_EMSGSIZE);
    assert_transfers(start_send_message(a, 2000, message_to(b, 1000)), 2000);
    check_segments(b, 2000, 1000);
}

TEST(each_of_a_run_of_sends_has_its_own_status) {
    struct station *a = new_station(), *b = new_station();
    static const size_t sizes[] = {100, 100, 70000, 70000, 100, 100,   0,     0,
                                   100, 40,  40,    100,   101, 30000, 30000, 30000};
    struct probe *sends = send_together(a, &b->address, sizes, COUNT_OF(sizes));
    for (size_t i = 0, offset = 0; i < COUNT_OF(sizes); offset += sizes[i++]) {
        assert_completes(&sends[i], sizes[i] == 70000 ? QUERN_EMSGSIZE : QUERN_OK);
        assert_int_equal(sends[i].op.bytes, sizes[i] == 70000 ? 0 : sizes[i]);
        if (sizes[i] == 70000)
            continue;
        struct probe *receive = start_receive(new_probe(), b->socket, 40000);
        assert_transfers(receive, sizes[i]);
        assert_true(is_pattern(receive->data, sizes[i], offset));
    }
}

static size_t split_bytes, split_count;

static void note_datagram(const char *datagram, size_t size) {
    assert_int_equal(size, split_count++ < 20 ? 1000 : 1);
    assert_true(is_pattern(datagram, size, split_bytes));
    split_bytes += size;
}

TEST(batches_of_any_size_lose_no_datagram) {
    const size_t buffers[] = {QUERN_BATCH_SIZE, 1000, 2500, QUERN_BATCH_SIZE - 1};
    struct station *a = new_station(), *b = new_station();
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        struct probe *receive = start_receive_batch(new_probe(), b, buffers[i]);
        assert_pending(receive);
        assert_transfers(start_send_message(a, 20001, message_to(b, 1000)), 20001);
        for (split_bytes = split_count = 0; split_bytes < 20001; receive = NULL) {
            receive = receive ? receive : start_receive_batch(new_probe(), b, buffers[i]);
            assert_completes(receive, QUERN_OK);
            assert_int_equal(receive->op.flags, 0);
            check_address(&message_of(receive)->peer, NULL, a->address.port);
            check_address(&message_of(receive)->local, NULL, 0);
            split_batch(&receive->op, message_of(receive), receive->data, note_datagram);
        }
    }
}

TEST(datagrams_that_a_batch_left_go_to_any_receive_or_with_the_socket) {
    struct station *a = new_station(), *b = new_station();
    struct probe *cancelled = start_receive_batch(ticketed_probe(), b, 10);
    assert_pending(cancelled);
    quern_cancel(cancelled->ticket);
    assert_completes(cancelled, QUERN_ECANCELED);
    assert_transfers(start_send_message(a, 600, message_to(b, 100)), 600);

    struct probe *cut = start_receive_batch(new_probe(), b, 99);
    struct probe *pooled = start_pooled_receive(new_probe(), b->socket);
    struct probe *empty = start_receive_batch(new_probe(), b, 0);
    struct probe *plain = start_receive(new_probe(), b->socket, QUERN_BATCH_SIZE);
    assert_transfers(cut, 99);
    assert_int_equal(cut->op.flags, QUERN_TRUNCATED);
    assert_int_equal(message_of(cut)->segment_size, 99);
    assert_transfers(pooled, 100);
    assert_true(is_pattern(quern_buffer_data(pooled->op.buffer), 100, 100));
    quern_buffer_release(pooled->op.buffer);
    assert_transfers(empty, 0);
    assert_int_equal(empty->op.flags, QUERN_TRUNCATED);
    assert_transfers(plain, 100);
    assert_true(is_pattern(plain->data, 100, 300));
    assert_completes(start_close(b->socket), QUERN_OK);
}

enum {
    FLOWS = 2,
    MOST_SENDS = 12,
    MOST_SEGMENTS = 8
};

/* Sends that differ at random in what decides whether they can be joined. */
struct traffic {
    struct station *from, *to[FLOWS];
    size_t count;
    struct planned_send {
        struct probe probe;
        quern_message message;
        size_t flow, offset, size;
        bool is_plain;
    } sends[MOST_SENDS];
};

static void start_traffic(void *argument) {
    struct traffic *traffic = argument;
    for (struct planned_send *send = traffic->sends; send < traffic->sends + traffic->count;
         send++) {
        quern_op *op = &send->probe.op;
        const char *data = pattern_at(send->offset);
        if (send->is_plain)
            quern_send_to(op, traffic->from->socket, data, send->size, &send->message.peer,
                          probe_done);
        else
            quern_send_message(op, traffic->from->socket, data, send->size, &send->message,
                               probe_done);
    }
}

static void plan_traffic(struct traffic *traffic, uint64_t *seed) {
    static const size_t sizes[] = {200, 200, 200, 200, 50, 0};
    traffic->count = 1 + random_below(seed, MOST_SENDS);
    for (struct planned_send *send = traffic->sends; send < traffic->sends + traffic->count;
         send++) {
        send->flow = random_below(seed, 5) == 0;
        send->message.peer = traffic->to[send->flow]->address;
        send->offset = random_below(seed, 10000);
        send->size = sizes[random_below(seed, COUNT_OF(sizes))];
        send->is_plain = random_below(seed, 3) == 0;
        if (!send->is_plain) {
            send->message.ecn = random_below(seed, 4) == 0 && can_send_control();
            send->message.segment_size = 200;
            send->size += 200 * random_below(seed, MOST_SEGMENTS);
        }
    }
}

/* Takes datagrams one by one from receives of random kinds and sizes. */
struct reader {
    struct probe *receive;
    size_t offset;
};

static void check_next(struct reader *reader, struct station *at, const struct planned_send *send,
                       size_t offset, uint64_t *seed) {
    if (!reader->receive || reader->offset == reader->receive->op.bytes) {
        size_t size = random_below(seed, 4) == 0 ? QUERN_BATCH_SIZE : 200 + random_below(seed, 900);
        *reader = (struct reader){random_below(seed, 3) == 0
                                      ? start_receive_message(new_probe(), at, size)
                                      : start_receive_batch(new_probe(), at, size),
                                  0};
        assert_completes(reader->receive, QUERN_OK);
        assert_int_equal(reader->receive->op.flags, 0);
    }
    const quern_message *message = message_of(reader->receive);
    size_t size = reader->receive->op.bytes - reader->offset;
    if (message->segment_size != 0 && message->segment_size < size)
        size = message->segment_size;
    assert_int_equal(size, send->size - offset < 200 ? send->size - offset : 200);
    assert_true(is_pattern(reader->receive->data + reader->offset, size, send->offset + offset));
    assert_int_equal(message->received_ecn, send->message.ecn);
    reader->offset += size;
}

TEST(random_sends_arrive_as_they_were_sent_by_random_receives) {
    uint64_t seed = random_seed(0);
    struct traffic stations = {.from = new_station(), .to = {new_station(), new_station()}};
    struct reader readers[FLOWS] = {{NULL, 0}};
    for (int round = 0; round < 40; round++) {
        struct traffic *traffic = NEW(struct traffic);
        *traffic = stations;
        plan_traffic(traffic, &seed);
        run_on(pool(), start_traffic, traffic);
        for (struct planned_send *send = traffic->sends; send < traffic->sends + traffic->count;
             send++) {
            assert_transfers(&send->probe, send->size);
            for (size_t offset = 0; offset == 0 || offset < send->size; offset += 200)
                check_next(&readers[send->flow], traffic->to[send->flow], send, offset, &seed);
        }
    }
}
