/* Making and configuring sockets. */
#include "posix/calls.h"

#include "base/status.h"
#include "io/address.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

static int checked(int result) {
    return result < 0 ? status_from_system(errno) : 0;
}

static int set_integer(int socket, int level, int name, uint64_t value) {
    int integer = (int)value;
    if (value > INT_MAX)
        return QUERN_EINVAL;
    return checked(setsockopt(socket, level, name, &integer, sizeof integer));
}

static int get_integer(int socket, int level, int name, uint64_t *value) {
    int integer = 0;
    socklen_t size = sizeof integer;
    int status = checked(getsockopt(socket, level, name, &integer, &size));
    *value = (uint64_t)integer;
    return status;
}

static int configure(int socket, const struct socket_plan *plan) {
    const quern_socket_config *config = plan->config;
    int status = set_integer(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    if (status == 0 && plan->listen)
        status = set_integer(socket, SOL_SOCKET, SO_REUSEADDR, 1);
    if (status == 0 && config->reuse_port)
        status = set_integer(socket, SOL_SOCKET, SO_REUSEPORT, 1);
    if (status == 0 && plan->family == QUERN_IPV6)
        status = set_integer(socket, IPPROTO_IPV6, IPV6_V6ONLY, config->ipv6_only);
    if (status == 0 && config->send_buffer != 0)
        status = set_integer(socket, SOL_SOCKET, SO_SNDBUF, config->send_buffer);
    if (status == 0 && config->receive_buffer != 0)
        status = set_integer(socket, SOL_SOCKET, SO_RCVBUF, config->receive_buffer);
    if (status == 0 && plan->local) {
        union socket_address address;
        socklen_t size = (socklen_t)address_to_system(plan->local, &address);
        status = checked(bind(socket, &address.any, size));
    }
    if (status == 0 && plan->listen) {
        bool most = config->backlog == 0 || config->backlog > INT_MAX;
        status = checked(listen(socket, most ? INT_MAX : (int)config->backlog));
    }
    return status;
}

int posix_open_socket(struct backend *backend, const struct socket_plan *plan,
                      struct endpoint *endpoint) {
    (void)backend;
    int family = plan->family == QUERN_IPV4 ? AF_INET : AF_INET6;
    int descriptor = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (descriptor < 0)
        return status_from_system(errno);
    int status = configure(descriptor, plan);
    if (status < 0)
        close(descriptor);
    endpoint->native = descriptor;
    return status;
}

int posix_adopt_socket(struct backend *backend, struct endpoint *endpoint) {
    (void)backend;
    int socket = (int)endpoint->native;
    uint64_t type = 0, listening = 0;
    int status = socket == endpoint->native ? 0 : QUERN_EBADF;
    if (status == 0)
        status = get_integer(socket, SOL_SOCKET, SO_TYPE, &type);
    if (status == 0)
        status = type == SOCK_STREAM ? 0 : QUERN_ENOTSUP;
    if (status == 0)
        status = get_integer(socket, SOL_SOCKET, SO_ACCEPTCONN, &listening);
    if (status == 0)
        status = checked(fcntl(socket, F_SETFL, fcntl(socket, F_GETFL) | O_NONBLOCK));
    if (status == 0)
        status = checked(fcntl(socket, F_SETFD, FD_CLOEXEC));
    endpoint->kind = listening ? ENDPOINT_LISTENER : ENDPOINT_STREAM;
    if (status == 0 && set_integer(socket, IPPROTO_TCP, TCP_NODELAY, 1) == 0)
        endpoint->traits = TRAIT_TCP;
    return status;
}

static int access_integer(int socket, int level, int name, bool set, uint64_t *value) {
    return set ? set_integer(socket, level, name, *value) : get_integer(socket, level, name, value);
}

static int access_switch(int socket, int level, int name, bool set, uint64_t *value) {
    uint64_t on = set && *value != 0;
    int status = access_integer(socket, level, name, set, &on);
    if (!set)
        *value = on != 0;
    return status;
}

static int access_keep_alive(int socket, bool set, uint64_t *idle_ns) {
    uint64_t seconds = set ? *idle_ns / QUERN_SECOND + (*idle_ns % QUERN_SECOND != 0) : 0;
    uint64_t on = seconds;
    int status = set && !on ? 0 : access_integer(socket, IPPROTO_TCP, TCP_KEEPIDLE, set, &seconds);
    if (status == 0)
        status = access_switch(socket, SOL_SOCKET, SO_KEEPALIVE, set, &on);
    if (!set)
        *idle_ns = on * seconds * QUERN_SECOND;
    return status;
}

int posix_option(struct backend *backend, const struct endpoint *endpoint, quern_option option,
                 bool set, uint64_t *value) {
    int socket = (int)endpoint->native;
    quern_address local = {0};
    switch (option) {
    case QUERN_OPTION_NO_DELAY:
        return access_switch(socket, IPPROTO_TCP, TCP_NODELAY, set, value);
    case QUERN_OPTION_KEEP_ALIVE_NS:
        return access_keep_alive(socket, set, value);
    case QUERN_OPTION_SEND_BUFFER:
        return access_integer(socket, SOL_SOCKET, SO_SNDBUF, set, value);
    case QUERN_OPTION_RECEIVE_BUFFER:
        return access_integer(socket, SOL_SOCKET, SO_RCVBUF, set, value);
    case QUERN_OPTION_HOP_LIMIT:
        if (posix_address(backend, endpoint, false, &local) == 0 && local.family == QUERN_IPV6)
            return access_integer(socket, IPPROTO_IPV6, IPV6_UNICAST_HOPS, set, value);
        return access_integer(socket, IPPROTO_IP, IP_TTL, set, value);
    default:
        return QUERN_ENOPROTOOPT;
    }
}

int posix_address(struct backend *backend, const struct endpoint *endpoint, bool peer,
                  quern_address *address) {
    (void)backend;
    int socket = (int)endpoint->native;
    union socket_address system = {.storage = {0}};
    socklen_t size = sizeof system;
    int status = checked(peer ? getpeername(socket, &system.any, &size)
                              : getsockname(socket, &system.any, &size));
    return status < 0 ? status : address_from_system(&system.any, address);
}
