/* Making sockets on Unix systems. */
#include "sockets/socket.h"

#include "base/status.h"
#include "posix/calls.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

int socket_last_status(void) {
    return status_from_system(errno);
}

int socket_claim_address(uv_os_sock_t socket, const struct socket_plan *plan) {
    int status = plan->listen ? socket_set_integer(socket, SOL_SOCKET, SO_REUSEADDR, 1) : 0;
    if (status == 0 && plan->config->reuse_port)
        status = socket_set_integer(socket, SOL_SOCKET, SO_REUSEPORT, 1);
    return status;
}

int socket_access_keep_idle(const struct endpoint *endpoint, bool set, uint64_t *seconds) {
    return socket_access_integer(socket_of(endpoint), IPPROTO_TCP, TCP_KEEPIDLE, set, seconds);
}

int posix_open_socket(struct backend *backend, const struct socket_plan *plan,
                      struct endpoint *endpoint) {
    (void)backend;
    int family = plan->family == QUERN_IPV4 ? AF_INET : AF_INET6;
    int descriptor = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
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
    if (status == 0)
        status = socket_checked(fcntl(socket, F_SETFL, fcntl(socket, F_GETFL) | O_NONBLOCK));
    if (status == 0)
        status = socket_checked(fcntl(socket, F_SETFD, FD_CLOEXEC));
    return status;
}
