/* macOS hides IPv6's control messages without this. */
#ifdef __APPLE__
#define __APPLE_USE_RFC_3542
#endif

#include "posix/udp.h"

#include "net/address.h"
#include "sockets/socket.h"

#include <string.h>

enum {
    ECN_MASK = 3,
    /* Linux's UDP_SEGMENT and UDP_GRO, which older C libraries lack. */
    OPTION_SEGMENT = 103,
    OPTION_COALESCE = 104
};

#if defined(IP_RECVPKTINFO)
#define OPTION_TELL_DESTINATION IP_RECVPKTINFO
#elif defined(IP_PKTINFO)
#define OPTION_TELL_DESTINATION IP_PKTINFO
#else
#define OPTION_TELL_DESTINATION IP_RECVDSTADDR
#endif

#ifdef __FreeBSD__
typedef unsigned char type_of_service;
#else
typedef int type_of_service;
#endif

/* Some systems refuse IPv4's options on an IPv6 socket, and tell of IPv4 peers in IPv6's terms. */
void udp_ask_for_control(int socket, quern_family family) {
    socket_set_integer(socket, IPPROTO_IP, OPTION_TELL_DESTINATION, 1);
#ifdef IP_RECVTOS
    socket_set_integer(socket, IPPROTO_IP, IP_RECVTOS, 1);
#endif
    if (family == QUERN_IPV6) {
        socket_set_integer(socket, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1);
        socket_set_integer(socket, IPPROTO_IPV6, IPV6_RECVTCLASS, 1);
    }
}

/* Linux before 4.18 would ignore a segment size, and send one large datagram. A socket may be
 * coalescing because of a hook, or of the process that had it before. */
uint16_t udp_traits(int socket) {
    uint16_t traits = 0;
#ifdef HAVE_UDP_OFFLOAD
    uint64_t value;
    if (socket_access_integer(socket, IPPROTO_UDP, OPTION_SEGMENT, false, &value) == 0)
        traits |= TRAIT_OFFLOAD;
    if (socket_access_integer(socket, IPPROTO_UDP, OPTION_COALESCE, false, &value) == 0 && value)
        traits |= TRAIT_COALESCES;
#endif
    (void)socket;
    return traits;
}

/* If it fails, each batch is one datagram. */
void udp_start_coalescing(int socket) {
    socket_set_integer(socket, IPPROTO_UDP, OPTION_COALESCE, 1);
}

int socket_access_dont_fragment(uv_os_sock_t socket, quern_family family, bool set, uint64_t *on) {
#if defined(IP_PMTUDISC_PROBE)
    /* This mode ignores what ICMP says of the path, as a protocol that probes it needs. IPv6's
     * modes have the same numbers. */
    uint64_t mode = *on ? IP_PMTUDISC_PROBE : IP_PMTUDISC_WANT;
    int status = family == QUERN_IPV4
                     ? socket_access_integer(socket, IPPROTO_IP, IP_MTU_DISCOVER, set, &mode)
                     : socket_access_integer(socket, IPPROTO_IPV6, IPV6_MTU_DISCOVER, set, &mode);
    *on = mode == IP_PMTUDISC_PROBE || mode == IP_PMTUDISC_DO;
    if (status < 0 || !set || family == QUERN_IPV4)
        return status;
#elif defined(IP_DONTFRAG)
    if (family == QUERN_IPV4)
        return socket_access_integer(socket, IPPROTO_IP, IP_DONTFRAG, set, on);
#else
    if (family == QUERN_IPV4)
        return QUERN_ENOPROTOOPT;
#endif
    return socket_access_integer(socket, IPPROTO_IPV6, IPV6_DONTFRAG, set, on);
}

/* Systems differ on whether a small number comes as a byte or an int. */
static int read_number(const struct cmsghdr *item) {
    int number = *CMSG_DATA(item);
    if (item->cmsg_len >= CMSG_LEN(sizeof number))
        memcpy(&number, CMSG_DATA(item), sizeof number);
    return number;
}

static void read_ipv4(const struct cmsghdr *item, quern_message *message) {
    switch (item->cmsg_type) {
#ifdef IP_PKTINFO
    case IP_PKTINFO: {
        struct in_pktinfo info;
        memcpy(&info, CMSG_DATA(item), sizeof info);
        address_store_local(message, &info.ipi_addr, sizeof info.ipi_addr, 0);
#ifdef __linux__
        /* Linux has no MSG_BCAST, but names another address to reply from. */
        if (info.ipi_spec_dst.s_addr != 0 && info.ipi_spec_dst.s_addr != info.ipi_addr.s_addr)
            message->local = (quern_address){0};
#endif
        break;
    }
#else
    case IP_RECVDSTADDR:
        address_store_local(message, CMSG_DATA(item), sizeof(struct in_addr), 0);
        break;
#endif
#ifdef IP_RECVTOS
    case IP_RECVTOS:
#endif
    case IP_TOS:
        message->received_ecn = (uint8_t)(read_number(item) & ECN_MASK);
        break;
    default:
        break;
    }
}

static void read_ipv6(const struct cmsghdr *item, quern_message *message) {
    if (item->cmsg_type == IPV6_PKTINFO) {
        struct in6_pktinfo info;
        memcpy(&info, CMSG_DATA(item), sizeof info);
        address_store_local(message, &info.ipi6_addr, sizeof info.ipi6_addr,
                            (uint32_t)info.ipi6_ifindex);
    } else if (item->cmsg_type == IPV6_TCLASS) {
        message->received_ecn = (uint8_t)(read_number(item) & ECN_MASK);
    }
}

void udp_read_control(struct msghdr *header, quern_message *message) {
    /* CMSG_NXTHDR draws a warning from Clang on musl. */
    for (size_t at = 0; at + sizeof(struct cmsghdr) <= header->msg_controllen;) {
        const struct cmsghdr *item = (const void *)((char *)header->msg_control + at);
        at += CMSG_SPACE(item->cmsg_len - CMSG_LEN(0));
        /* The last may have been cut short. */
        if (at >= header->msg_controllen && (header->msg_flags & MSG_CTRUNC))
            break;
        if (item->cmsg_level == IPPROTO_IP)
            read_ipv4(item, message);
        else if (item->cmsg_level == IPPROTO_IPV6)
            read_ipv6(item, message);
        else if (item->cmsg_level == IPPROTO_UDP && item->cmsg_type == OPTION_COALESCE)
            message->segment_size = (size_t)read_number(item);
    }
#ifdef MSG_BCAST
    if (header->msg_flags & MSG_BCAST)
        message->local = (quern_address){0};
#endif
}

static void append(struct msghdr *header, int level, int type, const void *data, socklen_t size) {
    struct cmsghdr *item = (void *)((char *)header->msg_control + header->msg_controllen);
    memset(item, 0, CMSG_SPACE(size));
    item->cmsg_len = CMSG_LEN(size);
    item->cmsg_level = level;
    item->cmsg_type = type;
    memcpy(CMSG_DATA(item), data, size);
    header->msg_controllen += CMSG_SPACE(size);
}

static void write_source(struct msghdr *header, const quern_address *local) {
    const uint8_t *v4 = address_ipv4_bytes(local);
    if (!v4) {
        struct in6_pktinfo info = {.ipi6_ifindex = local->scope};
        memcpy(&info.ipi6_addr, local->bytes, sizeof info.ipi6_addr);
        append(header, IPPROTO_IPV6, IPV6_PKTINFO, &info, sizeof info);
        return;
    }
#ifdef IP_PKTINFO
    struct in_pktinfo info = {.ipi_ifindex = 0};
    memcpy(&info.ipi_spec_dst, v4, sizeof info.ipi_spec_dst);
    append(header, IPPROTO_IP, IP_PKTINFO, &info, sizeof info);
#else
    append(header, IPPROTO_IP, IP_SENDSRCADDR, v4, sizeof(struct in_addr));
#endif
}

/* The control message replaces the whole traffic class, so it repeats the socket's DSCP. */
static void write_ecn(struct msghdr *header, int socket, bool v4, uint8_t ecn,
                      struct traffic_classes *classes) {
    int level = v4 ? IPPROTO_IP : IPPROTO_IPV6, name = v4 ? IP_TOS : IPV6_TCLASS;
    if (!classes->known[v4])
        socket_access_integer(socket, level, name, false, &classes->values[v4]);
    classes->known[v4] = true;
    uint64_t own = classes->values[v4] <= UINT8_MAX ? classes->values[v4] : 0;
    int traffic_class = ((int)own & ~ECN_MASK) | ecn;
    type_of_service service = (type_of_service)traffic_class;
    if (v4)
        append(header, level, name, &service, sizeof service);
    else
        append(header, level, name, &traffic_class, sizeof traffic_class);
}

void udp_write_message(struct msghdr *header, const struct endpoint *endpoint,
                       const struct datagram *datagram, struct traffic_classes *classes) {
    const quern_message *message = datagram->message;
    if (message->local.family != 0)
        write_source(header, &message->local);
    if (message->ecn != QUERN_ECN_NONE)
        write_ecn(header, socket_of(endpoint), socket_sends_ipv4(endpoint, datagram), message->ecn,
                  classes);
}

void udp_write_segment_size(struct msghdr *header, uint16_t size) {
    append(header, IPPROTO_UDP, OPTION_SEGMENT, &size, sizeof size);
}
