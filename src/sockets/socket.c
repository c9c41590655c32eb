#include "sockets/socket.h"

#include "net/address.h"

#include <limits.h>
#include <string.h>

int socket_set_integer(uv_os_sock_t socket, int level, int name, uint64_t value) {
    int integer = (int)value;
    if (value > INT_MAX)
        return QUERN_EINVAL;
    return socket_checked(setsockopt(socket, level, name, (char *)&integer, sizeof integer));
}

static int get_integer(uv_os_sock_t socket, int level, int name, uint64_t *value) {
    int integer = 0;
    socklen_t size = sizeof integer;
    int status = socket_checked(getsockopt(socket, level, name, (char *)&integer, &size));
    *value = (uint64_t)integer;
    return status;
}

int socket_apply_config(uv_os_sock_t socket, const quern_socket_config *config,
                        const quern_address *address) {
    int status = 0;
    if (config->send_buffer != 0)
        status = socket_set_integer(socket, SOL_SOCKET, SO_SNDBUF, config->send_buffer);
    if (status == 0 && config->receive_buffer != 0)
        status = socket_set_integer(socket, SOL_SOCKET, SO_RCVBUF, config->receive_buffer);
    return status < 0 ? status : socket_run_hook(config, (quern_native)socket, address);
}

int socket_configure(uv_os_sock_t socket, const struct socket_plan *plan) {
    const quern_socket_config *config = plan->config;
    int status = plan->datagram ? 0 : socket_set_integer(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    if (status == 0)
        status = socket_claim_address(socket, plan);
    if (status == 0 && plan->family == QUERN_IPV6)
        status = socket_set_integer(socket, IPPROTO_IPV6, IPV6_V6ONLY, config->ipv6_only);
    if (status == 0)
        status = socket_apply_config(socket, config, plan->address);
    if (status == 0 && plan->local) {
        union socket_address address;
        socklen_t size = (socklen_t)address_to_system(plan->local, &address);
        status = socket_checked(bind(socket, &address.any, size));
    }
    if (status == 0 && plan->listen)
        status = socket_checked(listen(socket, socket_backlog_argument(config->backlog)));
    return status;
}

int socket_examine(struct endpoint *endpoint) {
    uv_os_sock_t socket = socket_of(endpoint);
    uint64_t type = 0, listening = 0;
    int status = (quern_native)socket == endpoint->native ? 0 : QUERN_EBADF;
    if (status == 0)
        status = get_integer(socket, SOL_SOCKET, SO_TYPE, &type);
    if (status == 0)
        status = type == SOCK_STREAM || type == SOCK_DGRAM ? 0 : QUERN_ENOTSUP;
    if (status == 0 && type == SOCK_DGRAM) {
        quern_address local;
        endpoint->kind = ENDPOINT_DATAGRAM;
        return socket_address(endpoint, false, &local) == QUERN_EAFNOSUPPORT ? QUERN_ENOTSUP : 0;
    }
    /* A system that cannot answer this corrects the kind afterwards. */
    if (status == 0)
        get_integer(socket, SOL_SOCKET, SO_ACCEPTCONN, &listening);
    endpoint->kind = listening ? ENDPOINT_LISTENER : ENDPOINT_STREAM;
    if (status == 0 && socket_set_integer(socket, IPPROTO_TCP, TCP_NODELAY, 1) == 0)
        endpoint->traits = TRAIT_TCP;
    return status;
}

int socket_access_integer(uv_os_sock_t socket, int level, int name, bool set, uint64_t *value) {
    return set ? socket_set_integer(socket, level, name, *value)
               : get_integer(socket, level, name, value);
}

static int access_keep_alive(const struct endpoint *endpoint, bool set, uint64_t *idle_ns) {
    uint64_t seconds = *idle_ns / QUERN_SECOND + (*idle_ns % QUERN_SECOND != 0);
    uint64_t on = seconds != 0;
    int status = set && !on ? 0 : socket_access_keep_idle(endpoint, set, &seconds);
    if (status == 0)
        status = socket_access_integer(socket_of(endpoint), SOL_SOCKET, SO_KEEPALIVE, set, &on);
    *idle_ns = on ? seconds * QUERN_SECOND : 0;
    return status;
}

static bool is_ipv6(const struct endpoint *endpoint) {
    quern_address local = {0};
    return socket_address(endpoint, false, &local) == 0 && local.family == QUERN_IPV6;
}

static int access_multicast(const struct endpoint *endpoint, int v4_name, int v6_name, bool set,
                            uint64_t *value) {
    if (*value > UINT8_MAX)
        return QUERN_EINVAL;
    return is_ipv6(endpoint)
               ? socket_access_integer(socket_of(endpoint), IPPROTO_IPV6, v6_name, set, value)
               : socket_access_byte(socket_of(endpoint), v4_name, set, value);
}

static int access_dont_fragment(const struct endpoint *endpoint, bool set, uint64_t *on) {
    if (endpoint->kind != ENDPOINT_DATAGRAM)
        return QUERN_ENOPROTOOPT;
    quern_family family = is_ipv6(endpoint) ? QUERN_IPV6 : QUERN_IPV4;
    /* For IPv4 peers. A system refuses this if there can be none, or if one option covers both. */
    if (set && family == QUERN_IPV6)
        socket_access_dont_fragment(socket_of(endpoint), QUERN_IPV4, true, on);
    return socket_access_dont_fragment(socket_of(endpoint), family, set, on);
}

bool socket_sends_ipv4(const struct endpoint *endpoint, const struct datagram *datagram) {
    quern_address peer = {0};
    if (datagram->peer)
        peer = *datagram->peer;
    else
        socket_address(endpoint, true, &peer);
    return address_ipv4_bytes(&peer) != NULL;
}

/* `*value` is 0 for a read, and 0 or 1 for setting a switch. */
static int access_option(const struct endpoint *endpoint, quern_option option, bool set,
                         uint64_t *value) {
    uv_os_sock_t socket = socket_of(endpoint);
    switch (option) {
    case QUERN_OPTION_NO_DELAY:
        return socket_access_integer(socket, IPPROTO_TCP, TCP_NODELAY, set, value);
    case QUERN_OPTION_KEEP_ALIVE_NS:
        return access_keep_alive(endpoint, set, value);
    case QUERN_OPTION_SEND_BUFFER:
        return socket_access_integer(socket, SOL_SOCKET, SO_SNDBUF, set, value);
    case QUERN_OPTION_RECEIVE_BUFFER:
        return socket_access_integer(socket, SOL_SOCKET, SO_RCVBUF, set, value);
    case QUERN_OPTION_HOP_LIMIT:
        if (is_ipv6(endpoint))
            return socket_access_integer(socket, IPPROTO_IPV6, IPV6_UNICAST_HOPS, set, value);
        return socket_access_integer(socket, IPPROTO_IP, IP_TTL, set, value);
    case QUERN_OPTION_UNSENT_LIMIT:
        return socket_access_unsent_limit(socket, set, value);
    case QUERN_OPTION_BROADCAST:
        return socket_access_integer(socket, SOL_SOCKET, SO_BROADCAST, set, value);
    case QUERN_OPTION_DONT_FRAGMENT:
        return access_dont_fragment(endpoint, set, value);
    case QUERN_OPTION_MULTICAST_LOOP:
        return access_multicast(endpoint, IP_MULTICAST_LOOP, IPV6_MULTICAST_LOOP, set, value);
    case QUERN_OPTION_MULTICAST_HOPS:
        return access_multicast(endpoint, IP_MULTICAST_TTL, IPV6_MULTICAST_HOPS, set, value);
    default:
        return QUERN_ENOPROTOOPT;
    }
}

/* A system may take only 1 for a switch that is on, and give any other number but 0 for it. */
int socket_option(const struct endpoint *endpoint, quern_option option, bool set, uint64_t *value) {
    bool is_switch = option == QUERN_OPTION_NO_DELAY || option == QUERN_OPTION_BROADCAST ||
                     option == QUERN_OPTION_DONT_FRAGMENT || option == QUERN_OPTION_MULTICAST_LOOP;
    uint64_t own = !set ? 0 : is_switch ? *value != 0 : *value;
    int status = access_option(endpoint, option, set, &own);
    if (!set && status == 0)
        *value = is_switch ? own != 0 : own;
    return status;
}

static int set_bytes(uv_os_sock_t socket, int level, int name, const void *value, size_t size) {
    return socket_checked(setsockopt(socket, level, name, (const char *)value, (socklen_t)size));
}

int socket_route(const struct endpoint *endpoint, enum routing routing,
                 const quern_address *address, const quern_address *via) {
    uv_os_sock_t socket = socket_of(endpoint);
    union socket_address system;
    socklen_t size = (socklen_t)address_to_system(address, &system);
    bool join = routing == ROUTING_JOIN;
    if (routing == ROUTING_CONNECT)
        return socket_checked(connect(socket, &system.any, size));
    if (address->family == QUERN_IPV6) {
        struct ipv6_mreq group = {system.v6.sin6_addr, via ? via->scope : address->scope};
        if (routing == ROUTING_VIA)
            return socket_set_integer(socket, IPPROTO_IPV6, IPV6_MULTICAST_IF, address->scope);
        return set_bytes(socket, IPPROTO_IPV6, join ? IPV6_JOIN_GROUP : IPV6_LEAVE_GROUP, &group,
                         sizeof group);
    }
    struct ip_mreq group = {.imr_multiaddr = system.v4.sin_addr};
    if (via)
        memcpy(&group.imr_interface, via->bytes, sizeof group.imr_interface);
    if (routing == ROUTING_VIA)
        return set_bytes(socket, IPPROTO_IP, IP_MULTICAST_IF, &group.imr_interface,
                         sizeof group.imr_interface);
    return set_bytes(socket, IPPROTO_IP, join ? IP_ADD_MEMBERSHIP : IP_DROP_MEMBERSHIP, &group,
                     sizeof group);
}

int socket_address(const struct endpoint *endpoint, bool peer, quern_address *address) {
    uv_os_sock_t socket = socket_of(endpoint);
    union socket_address system = {.storage = {0}};
    socklen_t size = sizeof system;
    int status = socket_checked(peer ? getpeername(socket, &system.any, &size)
                                     : getsockname(socket, &system.any, &size));
    return status < 0 ? status : address_from_system(&system.any, address);
}

void socket_reset_on_close(uv_os_sock_t socket) {
    set_bytes(socket, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
}

bool socket_reject_self_connection(const struct endpoint *endpoint, const quern_address *target) {
    /* The target's host cannot be compared: it may be a wildcard that stands for the loopback. */
    quern_address local = {0}, peer = {0};
    if (socket_address(endpoint, false, &local) < 0 || local.port != target->port ||
        socket_address(endpoint, true, &peer) < 0 ||
        memcmp(local.bytes, peer.bytes, sizeof local.bytes) != 0)
        return false;
    socket_reset_on_close(socket_of(endpoint));
    return true;
}
