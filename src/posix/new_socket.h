/* Making sockets that are non-blocking, not inherited, and silent when their peer has gone. The
 * Win32 layer, which is a library of its own, uses these too. Each sets errno as it fails. */
#ifndef POSIX_NEW_SOCKET_H
#define POSIX_NEW_SOCKET_H

#include "posix/facilities.h"

#include <errno.h>
#include <unistd.h>

static inline int posix_set_socket_modes(int socket) {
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

/* Returns the socket, and passes a negative one through. */
static inline int posix_set_modes_or_close(int socket) {
    if (socket < 0 || posix_set_socket_modes(socket) == 0)
        return socket;
    int error = errno;
    close(socket);
    errno = error;
    return -1;
}

/* Without the flags, a child that another thread spawns at this very moment inherits the socket. */
static inline int posix_create_socket(int family, int type) {
#ifdef HAVE_SOCKET_FLAGS
    return socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
#else
    return posix_set_modes_or_close(socket(family, type, 0));
#endif
}

static inline int posix_accept(int listener, struct sockaddr *peer, socklen_t *size) {
#ifdef HAVE_SOCKET_FLAGS
    int socket = accept4(listener, peer, size, SOCK_NONBLOCK | SOCK_CLOEXEC);
#else
    int socket = posix_set_modes_or_close(accept(listener, peer, size));
#endif
    /* Linux passes on errors that belong to the new connection. */
    if (socket < 0 && (errno == EPROTO || errno == ENETDOWN || errno == ENETUNREACH ||
                       errno == EHOSTDOWN || errno == EHOSTUNREACH || errno == ENOPROTOOPT))
        errno = ECONNABORTED;
    return socket;
}

#endif
