/* Making sockets on Unix systems. */
#include "sockets/socket.h"

#include "base/status.h"
#include "posix/calls.h"
#include "posix/facilities.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#ifdef __APPLE__
#include <libproc.h>
#endif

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

int socket_access_byte(uv_os_sock_t socket, int name, bool set, uint64_t *value) {
    unsigned char byte = (unsigned char)*value;
    socklen_t size = sizeof byte;
    int result = set ? setsockopt(socket, IPPROTO_IP, name, &byte, size)
                     : getsockopt(socket, IPPROTO_IP, name, &byte, &size);
    *value = byte;
    return socket_checked(result);
}

/* Makes a socket non-blocking, not inherited, and silent when its peer has gone. Sets errno. */
static int set_modes(int socket) {
    int flags = fcntl(socket, F_GETFL);
    if (flags < 0 || fcntl(socket, F_SETFD, FD_CLOEXEC) < 0)
        return -1;
#ifdef NEEDS_SO_NOSIGPIPE
    /* macOS refuses options once a connection is over, though its data can still be received. */
    if (setsockopt(socket, SOL_SOCKET, SO_NOSIGPIPE, &(int){1}, sizeof(int)) < 0 && errno != EINVAL)
        return -1;
#endif
    return fcntl(socket, F_SETFL, flags | O_NONBLOCK);
}

#ifdef HAVE_SOCKET_FLAGS

int posix_create_socket(int family, int type) {
    return socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

int posix_accept(int listener) {
    return accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

#else

/* A child that another thread spawns at this very moment inherits the socket. */
static int set_modes_or_close(int socket) {
    if (socket < 0 || set_modes(socket) == 0)
        return socket;
    int error = errno;
    close(socket);
    errno = error;
    return -1;
}

int posix_create_socket(int family, int type) {
    return set_modes_or_close(socket(family, type, 0));
}

int posix_accept(int listener) {
    return set_modes_or_close(accept(listener, NULL, NULL));
}

#endif

int posix_open_socket(struct backend *backend, const struct socket_plan *plan,
                      struct endpoint *endpoint) {
    (void)backend;
    int descriptor = posix_create_socket(plan->family == QUERN_IPV4 ? AF_INET : AF_INET6,
                                         plan->datagram ? SOCK_DGRAM : SOCK_STREAM);
    if (descriptor < 0)
        return status_from_system(errno);
    int status = socket_configure(descriptor, plan);
    if (status < 0)
        close(descriptor);
    endpoint->native = descriptor;
    return status;
}

int posix_adopt_socket(struct backend *backend, struct endpoint *endpoint) {
    (void)backend;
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
    return status < 0 ? status : socket_checked(set_modes(socket));
}
