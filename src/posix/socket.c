/* Making sockets on Unix systems. */
#include "sockets/socket.h"

#include "base/compiler.h"
#include "base/status.h"
#include "posix/calls.h"
#include "posix/new_socket.h"
#include "posix/udp.h"

#include <errno.h>
#include <unistd.h>

#ifdef __APPLE__
#include <libproc.h>
#endif

/* The largest datagram, and the kernel's own records of it. */
enum {
    DATAGRAM_BUFFER_BYTES = 128 * 1024
};

int socket_last_status(void) {
    return status_from_system(errno);
}

int socket_claim_address(uv_os_sock_t socket, const struct socket_plan *plan) {
    int status = plan->listen ? socket_set_integer(socket, SOL_SOCKET, SO_REUSEADDR, 1) : 0;
    if (status < 0 || !plan->config->reuse_port)
        return status;
    if (plan->datagram)
        return socket_set_integer(socket, SOL_SOCKET, OPTION_SHARE_DATAGRAM_PORT, 1);
#ifdef OPTION_SHARE_PORT
    return socket_set_integer(socket, SOL_SOCKET, OPTION_SHARE_PORT, 1);
#else
    return QUERN_ENOTSUP;
#endif
}

int socket_access_keep_idle(const struct endpoint *endpoint, bool set, uint64_t *seconds) {
#ifdef OPTION_KEEP_IDLE
    return socket_access_integer(socket_of(endpoint), IPPROTO_TCP, OPTION_KEEP_IDLE, set, seconds);
#else
    (void)endpoint;
    (void)set;
    (void)seconds;
    return QUERN_ENOPROTOOPT;
#endif
}

int socket_access_unsent_limit(uv_os_sock_t socket, bool set, uint64_t *bytes) {
#ifdef TCP_NOTSENT_LOWAT
    return socket_access_integer(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, set, bytes);
#else
    (void)socket;
    (void)set;
    (void)bytes;
    return QUERN_ENOPROTOOPT;
#endif
}

int socket_backlog_argument(uint32_t backlog) {
    return backlog == 0 || backlog > INT32_MAX ? INT32_MAX : (int)backlog;
}

int socket_access_byte(uv_os_sock_t socket, int name, bool set, uint64_t *value) {
    unsigned char byte = (unsigned char)*value;
    socklen_t size = sizeof byte;
    int result = set ? setsockopt(socket, IPPROTO_IP, name, &byte, size)
                     : getsockopt(socket, IPPROTO_IP, name, &byte, &size);
    *value = byte;
    return socket_checked(result);
}

/* macOS and the BSDs refuse a datagram that is larger than the send buffer, 9,216 bytes by default,
 * and drop one that is larger than the receive buffer. If the system will not give more, such a
 * send still fails with its own clear error. */
static void make_room_for_any_datagram(int socket) {
    static const int buffers[] = {SO_SNDBUF, SO_RCVBUF};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        uint64_t size = 0;
        if (socket_access_integer(socket, SOL_SOCKET, buffers[i], false, &size) == 0 &&
            size < DATAGRAM_BUFFER_BYTES)
            socket_set_integer(socket, SOL_SOCKET, buffers[i], DATAGRAM_BUFFER_BYTES);
    }
}

int posix_open_socket(struct backend *backend, const struct socket_plan *plan,
                      struct endpoint *endpoint) {
    (void)backend;
    int descriptor = posix_create_socket(plan->family == QUERN_IPV4 ? AF_INET : AF_INET6,
                                         plan->datagram ? SOCK_DGRAM : SOCK_STREAM);
    if (descriptor < 0)
        return status_from_system(errno);
    if (plan->datagram) {
        make_room_for_any_datagram(descriptor);
        udp_ask_for_control(descriptor, plan->family);
    }
    int status = socket_configure(descriptor, plan);
    if (status < 0)
        close(descriptor);
    else if (plan->datagram)
        endpoint->traits |= udp_traits(descriptor);
    endpoint->native = descriptor;
    return status;
}

int posix_adopt_socket(struct endpoint *endpoint) {
    int socket = socket_of(endpoint);
    int status = socket_examine(endpoint);
#ifdef __APPLE__
    /* macOS keeps SO_ACCEPTCONN, but getsockopt does not tell it. */
    struct socket_fdinfo details;
    if (status == 0 &&
        proc_pidfdinfo(getpid(), socket, PROC_PIDFDSOCKETINFO, &details, sizeof details) > 0 &&
        (details.psi.soi_options & SO_ACCEPTCONN))
        endpoint->kind = ENDPOINT_LISTENER;
#endif
    quern_address local;
    if (status == 0 && endpoint->kind == ENDPOINT_DATAGRAM &&
        socket_address(endpoint, false, &local) == 0) {
        udp_ask_for_control(socket, (quern_family)local.family);
        endpoint->traits |= udp_traits(socket);
    }
    return status < 0 ? status : socket_checked(posix_set_socket_modes(socket));
}
