#include "curl/socket_copy.h"

#include <errno.h>
#include <fcntl.h>
#include <quern/status.h>
#include <unistd.h>

int socket_copy_open(curl_socket_t socket, quern_native *copy) {
    *copy = fcntl(socket, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return *copy >= 0 ? 0 : errno == EBADF ? QUERN_EBADF : QUERN_EMFILE;
}

void socket_copy_close(quern_native copy) {
    close((int)copy);
}
