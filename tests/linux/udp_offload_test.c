/* GSO and GRO, with the calls that send counted, and made to fail as a device or a path would. */
#include "station.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/udp.h>
#include <sys/socket.h>
#include <unistd.h>

ssize_t __real_sendmsg(int socket, const struct msghdr *header, int flags);
ssize_t __wrap_sendmsg(int socket, const struct msghdr *header, int flags);
int __wrap_sendmmsg(int socket, struct mmsghdr *messages, unsigned count, int flags);

static atomic_int runs_tried, singles_sent, run_error, least_refused;

static int segment_size_of(const struct msghdr *header) {
    for (size_t at = 0; at < header->msg_controllen;) {
        const struct cmsghdr *item = (const void *)((char *)header->msg_control + at);
        if (item->cmsg_level == IPPROTO_UDP && item->cmsg_type == UDP_SEGMENT)
            return *(const uint16_t *)(const void *)CMSG_DATA(item);
        at += CMSG_ALIGN(item->cmsg_len);
    }
    return 0;
}

ssize_t __wrap_sendmsg(int socket, const struct msghdr *header, int flags) {
    int segment_size = segment_size_of(header);
    atomic_fetch_add(segment_size != 0 ? &runs_tried : &singles_sent, 1);
    if (segment_size == 0 || run_error == 0 || segment_size < least_refused)
        return __real_sendmsg(socket, header, flags);
    errno = run_error;
    return -1;
}

int __wrap_sendmmsg(int socket, struct mmsghdr *messages, unsigned count, int flags) {
    for (unsigned i = 0; i < count; i++) {
        ssize_t size = __wrap_sendmsg(socket, &messages[i].msg_hdr, flags);
        if (size < 0)
            return i == 0 ? -1 : (int)i;
        messages[i].msg_len = (unsigned)size;
    }
    return (int)count;
}

static int set_option(quern_native socket, int level, int name, int value) {
    return setsockopt((int)socket, level, name, &value, sizeof value) == 0 ? 0 : QUERN_ENOPROTOOPT;
}

static quern_native native_of(const struct station *station) {
    quern_native native;
    assert_ok(quern_handle_native(station->socket, &native));
    return native;
}

/* Skips the test on an old kernel, or under an emulator that lacks these options. */
static struct station *new_sender(int error, int least) {
    struct station *station = new_station();
    int value;
    socklen_t size = sizeof value;
    if (getsockopt((int)native_of(station), IPPROTO_UDP, UDP_GRO, &value, &size) < 0)
        skip();
    run_error = error;
    least_refused = least;
    return station;
}

static void check_sends(struct station *from, size_t segment_size, int runs, int singles) {
    struct station *to = new_station();
    runs_tried = singles_sent = 0;
    size_t size = 10 * segment_size;
    assert_transfers(start_send_message(from, size, message_to(to, segment_size)), size);
    check_segments(to, size, segment_size);
    assert_int_equal(runs_tried, runs);
    assert_int_equal(singles_sent, singles);
    assert_pending(start_receive(new_probe(), to->socket, 1));
}

/* Debian's Linux 5.10 splits a run that crosses the loopback, even for a socket with UDP_GRO. */
static bool loopback_keeps_runs_whole(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *name = (struct sockaddr *)&address;
    socklen_t size = sizeof address;
    char bytes[2] = {0};
    int plain = socket(AF_INET, SOCK_DGRAM, 0);
    assert_int_equal(bind(plain, name, size), 0);
    assert_int_equal(getsockname(plain, name, &size), 0);
    assert_ok(set_option(plain, IPPROTO_UDP, UDP_GRO, 1));
    assert_ok(set_option(plain, IPPROTO_UDP, UDP_SEGMENT, 1));
    assert_int_equal(sendto(plain, bytes, sizeof bytes, 0, name, size), sizeof bytes);
    ssize_t received = recv(plain, bytes, sizeof bytes, 0);
    close(plain);
    assert_true(received > 0);
    return received == sizeof bytes;
}

TEST(queued_datagrams_to_one_peer_leave_as_one_send_and_come_as_one_batch) {
    start_unmonitored_worker();
    struct station *a = new_sender(0, 0), *b = new_station();
    static const size_t sizes[] = {1200, 1200, 1200, 1200, 1200, 7};
    struct probe *batch = start_receive_batch(new_probe(), b, QUERN_BATCH_SIZE);
    int coalesces = 0;
    socklen_t size = sizeof coalesces;
    assert_eventually(getsockopt((int)native_of(b), IPPROTO_UDP, UDP_GRO, &coalesces, &size) == 0 &&
                      coalesces);
    runs_tried = singles_sent = 0;
    assert_transfers(&send_together(a, &b->address, sizes, COUNT_OF(sizes))[5], 7);
    assert_int_equal(runs_tried, 1);
    assert_int_equal(singles_sent, 0);
    size_t expected = loopback_keeps_runs_whole() ? 6007 : 1200;
    assert_transfers(batch, expected);
    if (expected > 1200)
        assert_int_equal(message_of(batch)->segment_size, 1200);
    assert_true(is_pattern(batch->data, expected, 0));
}

TEST(a_refused_run_is_sent_singly_and_that_socket_tries_no_other) {
    const int errors[] = {EIO, EINVAL};
    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        struct station *sender = new_sender(errors[i], 0);
        check_sends(sender, 100, 1, 10);
        check_sends(sender, 50, 0, 10);
        check_sends(new_sender(0, 0), 100, 1, 0);
    }
}

TEST(a_socket_whose_options_rule_out_runs_still_sends) {
    struct station *sender = new_sender(0, 0);
    assert_ok(set_option(native_of(sender), SOL_SOCKET, SO_NO_CHECK, 1));
    check_sends(sender, 100, 1, 10);
    check_sends(sender, 100, 0, 10);
}

TEST(segments_above_the_mtu_go_singly_and_smaller_ones_still_in_runs) {
    struct station *sender = new_sender(EMSGSIZE, 1473);
    check_sends(sender, 2000, 1, 10);
    check_sends(sender, 2000, 0, 10);
    check_sends(sender, 1472, 1, 0);
}

TEST(a_shortage_or_a_bad_address_does_not_end_offload) {
    struct station *sender = new_sender(ENOBUFS, 0);
    check_sends(sender, 100, 1, 10);
    run_error = 0;
    quern_message *no_port = message_to(sender, 10);
    no_port->peer.port = 0;
    assert_completes(start_send_message(sender, 100, no_port), QUERN_EINVAL);
    check_sends(sender, 100, 1, 0);
}

static int start_coalescing(quern_native socket, const quern_address *address, void *context) {
    (void)address;
    (void)context;
    return set_option(socket, IPPROTO_UDP, UDP_GRO, 1);
}

TEST(a_socket_that_already_coalesces_gives_plain_receives_one_datagram_each) {
    struct station *sender = new_sender(0, 0), *adopted = NEW(struct station);
    quern_native native = os_datagram_socket();
    assert_ok(start_coalescing(native, NULL, NULL));
    assert_ok(quern_socket_adopt(pool(), native, &adopted->socket));
    assert_ok(quern_udp_connect(adopted->socket, &sender->address));
    assert_ok(quern_local_address(adopted->socket, &adopted->address));
    struct station *receivers[] = {
        adopted, new_station_at(NULL, &(quern_socket_config){.configure = start_coalescing})};
    for (size_t i = 0; i < COUNT_OF(receivers); i++) {
        assert_transfers(start_send_message(sender, 950, message_to(receivers[i], 100)), 950);
        check_segments(receivers[i], 950, 100);
    }
}

TEST(without_memory_for_a_batch_the_receive_fails_and_nothing_is_lost) {
    struct station *sender = new_sender(0, 0);
    struct station *receiver =
        new_station_at(NULL, &(quern_socket_config){.configure = start_coalescing});
    assert_transfers(start_send_message(sender, 950, message_to(receiver, 100)), 950);
    fail_allocations_after(0);
    assert_completes(start_receive(new_probe(), receiver->socket, 100), QUERN_ENOMEM);
    usage.failing_from = 0;
    check_segments(receiver, 950, 100);
}

TEST(a_congestion_mark_is_reported) {
    struct station *a = new_sender(0, 0), *b = new_station();
    assert_ok(set_option(native_of(a), IPPROTO_IP, IP_TOS, 0xb8 | QUERN_ECN_CE));
    assert_transfers(start_send_message(a, 1, message_to(b, 0)), 1);
    struct probe *receive = start_receive_message(new_probe(), b, 10);
    assert_transfers(receive, 1);
    assert_int_equal(message_of(receive)->received_ecn, QUERN_ECN_CE);
}

TEST(sending_with_ecn_keeps_the_socket_s_dscp) {
    struct station *a = new_sender(0, 0), *b = new_station();
    assert_ok(set_option(native_of(a), IPPROTO_IP, IP_TOS, 0xb8));
    assert_ok(set_option(native_of(b), IPPROTO_IP, IP_PKTINFO, 0));
    quern_message *message = message_to(b, 0);
    message->ecn = QUERN_ECN_ECT0;
    assert_transfers(start_send_message(a, 1, message), 1);
    size_t room[8];
    const struct cmsghdr *control = (void *)room;
    struct msghdr header = {.msg_control = room, .msg_controllen = sizeof room};
    assert_eventually(recvmsg((int)native_of(b), &header, 0) == 0);
    assert_int_equal(control->cmsg_type, IP_TOS);
    assert_int_equal(*CMSG_DATA(control), 0xb8 | QUERN_ECN_ECT0);
}
