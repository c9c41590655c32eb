/* The control messages that go to WSASendMsg. Wine drops them, so no peer could tell. */
#include "station.h"

int WSAAPI __real_WSASendMsg(SOCKET socket, WSAMSG *header, DWORD flags, DWORD *bytes,
                             WSAOVERLAPPED *overlapped, LPWSAOVERLAPPED_COMPLETION_ROUTINE routine);
int WSAAPI __wrap_WSASendMsg(SOCKET socket, WSAMSG *header, DWORD flags, DWORD *bytes,
                             WSAOVERLAPPED *overlapped, LPWSAOVERLAPPED_COMPLETION_ROUTINE routine);

static struct item {
    int level, type;
    unsigned char data[sizeof(IN6_PKTINFO)];
} items[3];
static size_t item_count;

int WSAAPI __wrap_WSASendMsg(SOCKET socket, WSAMSG *header, DWORD flags, DWORD *bytes,
                             WSAOVERLAPPED *overlapped,
                             LPWSAOVERLAPPED_COMPLETION_ROUTINE routine) {
    item_count = 0;
    for (WSACMSGHDR *item = WSA_CMSG_FIRSTHDR(header); item && item_count < COUNT_OF(items);
         item = WSA_CMSG_NXTHDR(header, item)) {
        items[item_count] = (struct item){item->cmsg_level, item->cmsg_type, {0}};
        memcpy(items[item_count++].data, WSA_CMSG_DATA(item), item->cmsg_len - WSA_CMSG_LEN(0));
    }
    return __real_WSASendMsg(socket, header, flags, bytes, overlapped, routine);
}

static void check_items(const char *host, int level, int source_type, int ecn_type) {
    struct station *a = new_station_at(host, NULL), *b = new_station_at(host, NULL);
    quern_message *message = message_to(b, 0);
    message->local = a->address;
    message->ecn = QUERN_ECN_ECT0;
    assert_transfers(start_send_message(a, 5, message), 5);
    check_segments(b, 5, 5);
    struct item expected[] = {{level, source_type, {0}}, {level, ecn_type, {QUERN_ECN_ECT0}}};
    memcpy(expected[0].data, a->address.bytes, sizeof a->address.bytes);
    assert_int_equal(item_count, COUNT_OF(expected));
    assert_memory_equal(items, expected, sizeof expected);
}

TEST(a_message_names_its_source_and_its_ecn_to_winsock) {
    check_items("127.0.0.1", IPPROTO_IP, IP_PKTINFO, IP_ECN);
    check_items("::1", IPPROTO_IPV6, IPV6_PKTINFO, IPV6_ECN);
}

/* Windows ignores IP_TOS, but there the contract's tests can send the mark. */
TEST(a_received_mark_is_reported) {
    if (!os_known_defect("sending a control message"))
        skip();
    struct station *a = new_station(), *b = new_station();
    quern_native native;
    int mark = QUERN_ECN_CE;
    assert_ok(quern_handle_native(a->socket, &native));
    assert_int_equal(setsockopt((SOCKET)native, IPPROTO_IP, IP_TOS, (char *)&mark, sizeof mark), 0);
    assert_transfers(start_send_message(a, 1, message_to(b, 0)), 1);
    struct probe *receive = start_receive_message(new_probe(), b, 10);
    assert_transfers(receive, 1);
    assert_int_equal(message_of(receive)->received_ecn, QUERN_ECN_CE);
}
