#include "curl/socket_copy.h"

#include <errno.h>
#include <fcntl.h>
#include <quern/status.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

int socket_copy_open(curl_socket_t socket, quern_native *copy) {
    *copy = fcntl(socket, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return *copy >= 0 ? 0 : errno == EBADF ? QUERN_EBADF : QUERN_EMFILE;
}

void socket_copy_close(quern_native copy) {
    close((int)copy);
}

bool socket_is_wake_up(curl_socket_t socket) {
    struct sockaddr_un peer = {0};
    const char no_name[sizeof peer.sun_path] = {0};
    socklen_t size = sizeof peer;
    if (getpeername(socket, (struct sockaddr *)&peer, &size) < 0)
        return errno == ENOTSOCK;
    return peer.sun_family == AF_UNIX && memcmp(peer.sun_path, no_name, sizeof no_name) == 0;
}
