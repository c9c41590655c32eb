/* Unix sockets, and copies of descriptors. */
#include "posix/calls.h"
#include "posix/new_socket.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

int posix_open_local(struct backend *backend, const char *path, struct endpoint *endpoint) {
    (void)backend;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path)
        return QUERN_ENAMETOOLONG;
    memcpy(address.sun_path, path, strlen(path));
    int socket = posix_create_socket(AF_UNIX, SOCK_STREAM);
    if (socket < 0)
        return posix_status(errno);

    endpoint->native = socket;
    int result;
    if (endpoint->kind == ENDPOINT_STREAM) {
        result = connect(socket, (struct sockaddr *)&address, sizeof address);
    } else if ((result = bind(socket, (struct sockaddr *)&address, sizeof address)) == 0) {
        endpoint->traits |= TRAIT_OWNS_NAME;
        result = listen(socket, INT_MAX);
    }
    if (result == 0)
        return 0;
    /* A listener's full queue is a refusal everywhere but on Linux. */
    int status = errno == EAGAIN ? QUERN_ECONNREFUSED : posix_status(errno);
    posix_remove_name(endpoint);
    close(socket);
    return status;
}

void posix_remove_name(const struct endpoint *endpoint) {
    struct sockaddr_un address = {0};
    socklen_t size = sizeof address;
    struct stat facts;
    if ((endpoint->traits & TRAIT_OWNS_NAME) &&
        getsockname((int)endpoint->native, (struct sockaddr *)&address, &size) == 0 &&
        lstat(address.sun_path, &facts) == 0 && S_ISSOCK(facts.st_mode))
        unlink(address.sun_path);
}

int posix_copy_descriptor(struct backend *backend, int descriptor, struct endpoint *endpoint) {
    (void)backend;
    struct stat facts;
    int copy = fstat(descriptor, &facts) < 0 ? -1 : fcntl(descriptor, F_DUPFD_CLOEXEC, 3);
    if (copy < 0)
        return posix_status(errno);
    if (!S_ISFIFO(facts.st_mode) && !S_ISSOCK(facts.st_mode) && !isatty(copy))
        endpoint->traits |= TRAIT_ALWAYS_READY;
#ifdef F_SETNOSIGPIPE
    /* On macOS the signal goes to the process, so blocking it in one thread is not enough. */
    fcntl(copy, F_SETNOSIGPIPE, 1);
#endif
    endpoint->native = copy;
    return 0;
}
