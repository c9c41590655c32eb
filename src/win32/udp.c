#include "win32/udp.h"

#include "net/address.h"
#include "sockets/socket.h"

#include <string.h>

enum {
    ECN_MASK = 3
};

/* A socket refuses the options of a version of IP that it does not speak. */
void udp_ask_for_control(SOCKET socket) {
    socket_set_integer(socket, IPPROTO_IP, IP_PKTINFO, 1);
    socket_set_integer(socket, IPPROTO_IP, IP_RECVTOS, 1);
    socket_set_integer(socket, IPPROTO_IPV6, IPV6_PKTINFO, 1);
    socket_set_integer(socket, IPPROTO_IPV6, IPV6_RECVTCLASS, 1);
}

int socket_access_dont_fragment(uv_os_sock_t socket, quern_family family, bool set, uint64_t *on) {
    return family == QUERN_IPV4
               ? socket_access_integer(socket, IPPROTO_IP, IP_DONTFRAGMENT, set, on)
               : socket_access_integer(socket, IPPROTO_IPV6, IPV6_DONTFRAG, set, on);
}

void udp_read_control(WSAMSG *header, quern_message *message) {
    for (WSACMSGHDR *item = WSA_CMSG_FIRSTHDR(header); item && item->cmsg_len != 0;
         item = WSA_CMSG_NXTHDR(header, item)) {
        const unsigned char *data = WSA_CMSG_DATA(item);
        bool v4 = item->cmsg_level == IPPROTO_IP, v6 = item->cmsg_level == IPPROTO_IPV6;
        if (v4 && item->cmsg_type == IP_PKTINFO) {
            IN_PKTINFO info;
            memcpy(&info, data, sizeof info);
            address_store_local(message, &info.ipi_addr, sizeof info.ipi_addr, 0);
        } else if (v6 && item->cmsg_type == IPV6_PKTINFO) {
            IN6_PKTINFO info;
            memcpy(&info, data, sizeof info);
            address_store_local(message, &info.ipi6_addr, sizeof info.ipi6_addr, info.ipi6_ifindex);
        } else if ((v4 && item->cmsg_type == IP_TOS) || (v6 && item->cmsg_type == IPV6_TCLASS)) {
            message->received_ecn = data[0] & ECN_MASK; /* Windows is little-endian. */
        }
    }
    if (header->dwFlags & (MSG_BCAST | MSG_MCAST))
        message->local = (quern_address){0};
}

static void append(WSABUF *control, int level, int type, const void *data, size_t size) {
    WSACMSGHDR *item = (WSACMSGHDR *)(void *)(control->buf + control->len);
    memset(item, 0, WSA_CMSG_SPACE(size));
    *item = (WSACMSGHDR){WSA_CMSG_LEN(size), level, type};
    memcpy(WSA_CMSG_DATA(item), data, size);
    control->len += (ULONG)WSA_CMSG_SPACE(size);
}

WSABUF udp_write_control(union udp_control *room, const struct endpoint *endpoint,
                         const struct datagram *datagram) {
    const quern_message *message = datagram->message;
    const uint8_t *source = address_ipv4_bytes(&message->local);
    WSABUF control = {0, room->bytes};
    if (source) {
        IN_PKTINFO info = {.ipi_ifindex = 0};
        memcpy(&info.ipi_addr, source, sizeof info.ipi_addr);
        append(&control, IPPROTO_IP, IP_PKTINFO, &info, sizeof info);
    } else if (message->local.family != 0) {
        IN6_PKTINFO info = {.ipi6_ifindex = message->local.scope};
        memcpy(&info.ipi6_addr, message->local.bytes, sizeof info.ipi6_addr);
        append(&control, IPPROTO_IPV6, IPV6_PKTINFO, &info, sizeof info);
    }
    INT ecn = message->ecn;
    if (ecn != QUERN_ECN_NONE && socket_sends_ipv4(endpoint, datagram))
        append(&control, IPPROTO_IP, IP_ECN, &ecn, sizeof ecn);
    else if (ecn != QUERN_ECN_NONE)
        append(&control, IPPROTO_IPV6, IPV6_ECN, &ecn, sizeof ecn);
    return control;
}
