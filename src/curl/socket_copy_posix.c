#include "curl/socket_copy.h"

#include <errno.h>
#include <fcntl.h>
#include <quern/status.h>
#include <unistd.h>

int quern_curl_copy_socket(curl_socket_t socket, quern_native *copy) {
    *copy = fcntl(socket, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return *copy >= 0 ? 0 : errno == EBADF ? QUERN_EBADF : QUERN_EMFILE;
}

void quern_curl_close_copy(quern_native copy) {
    close((int)copy);
}
