/* Setting up sockets and asking about them, which is the same in BSD sockets and in Winsock. */
#ifndef SOCKETS_SOCKET_H
#define SOCKETS_SOCKET_H

#include "sockets/system.h"

static inline uv_os_sock_t socket_of(const struct endpoint *endpoint) {
    return (uv_os_sock_t)endpoint->native;
}

/* The status of a socket call that has just returned `result`. */
static inline int socket_checked(int result) {
    return result < 0 ? socket_last_status() : 0;
}

int socket_set_integer(uv_os_sock_t socket, int level, int name, uint64_t value);
int socket_access_integer(uv_os_sock_t socket, int level, int name, bool set, uint64_t *value);

/* The part of a config that suits any socket: the sizes of its buffers, and then the hook. */
int socket_apply_config(uv_os_sock_t socket, const quern_socket_config *config,
                        const quern_address *address);

/* Gives a new socket its options, and binds it and listens if the plan says so. */
int socket_configure(uv_os_sock_t socket, const struct socket_plan *plan);

/* Fills in the kind and traits of a socket that the program made, and turns Nagle's delay off. */
int socket_examine(struct endpoint *endpoint);

/* Whether a datagram will leave over IPv4, as it may from an IPv6 socket too. */
bool socket_sends_ipv4(const struct endpoint *endpoint, const struct datagram *datagram);

/* Makes closing the socket abort its connection. */
void socket_reset_on_close(uv_os_sock_t socket);

/* For a TCP socket that has just connected to `target`. If nobody listens on a local port, the OS
 * can choose that same port for the connecting end, which then meets itself. Returns true if so;
 * the socket must then be closed, and will give the port up at once. */
bool socket_reject_self_connection(const struct endpoint *endpoint, const quern_address *target);

/* Members of `struct system_calls`. */
int socket_option(const struct endpoint *endpoint, quern_option option, bool set, uint64_t *value);
int socket_route(const struct endpoint *endpoint, enum routing routing,
                 const quern_address *address, const quern_address *via);
int socket_address(const struct endpoint *endpoint, bool peer, quern_address *address);

#endif
