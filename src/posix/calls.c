/* Transfers by plain calls, and opening and closing files. */
#include "posix/calls.h"

#include "base/compiler.h"
#include "base/status.h"
#include "io/address.h"
#include "sockets/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <quern/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

void posix_set_outcome(struct request *request, ssize_t result) {
    if (LIKELY(result >= 0))
        request->outcome.bytes = (size_t)result;
    else if (result == -EAGAIN)
        request->outcome.status = QUERN_EAGAIN;
    else
        request->outcome.status = status_from_system(result == -EDQUOT ? ENOSPC : (int)-result);
}

static ssize_t send_slices(const struct request *request) {
    if (request->slice_count == 1)
        return send(posix_descriptor(request), request->slices->data, request->size, MSG_NOSIGNAL);
    struct msghdr message = {.msg_iov = posix_vectors(request), .msg_iovlen = request->slice_count};
    return sendmsg(posix_descriptor(request), &message, MSG_NOSIGNAL);
}

static ssize_t accept_socket(struct request *request) {
    int socket = accept4(posix_descriptor(request), NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    request->outcome.accepted = socket;
    /* Linux passes on errors that belong to the new connection. */
    if (socket < 0 && (errno == EPROTO || errno == ENETDOWN || errno == ENETUNREACH ||
                       errno == EHOSTDOWN || errno == EHOSTUNREACH || errno == ENOPROTOOPT))
        errno = ECONNABORTED;
    return socket < 0 ? -1 : 0;
}

/* Readiness may be spurious, so a repeated connect asks whether there is an error, and then whether
 * there is a connection. */
static ssize_t connect_socket(const struct request *request) {
    int socket = posix_descriptor(request), error = 0;
    socklen_t size = sizeof error;
    if ((request->flags & REQUEST_REPEATED) &&
        getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size) < 0)
        return -1;
    union socket_address address;
    size = (socklen_t)address_to_system(request->address, &address);
    if (error == 0 && connect(socket, &address.any, size) < 0)
        error = errno;
    if (error == 0 || error == EISCONN)
        return 0;
    if (error == EAGAIN)
        error = EADDRNOTAVAIL; /* Out of ports: no event would follow. */
    errno = error == EINPROGRESS || error == EALREADY ? EAGAIN : error;
    return -1;
}

static ssize_t call(struct request *request) {
    int descriptor = posix_descriptor(request), count = (int)request->slice_count;
    char byte;
    switch (request->name.verb) {
    case VERB_RECEIVE:
        return recv(descriptor, request->slices->data, request->size, 0);
    case VERB_SEND:
        return send_slices(request);
    case VERB_PEEK:
        return recv(descriptor, &byte, 1, MSG_PEEK) < 0 ? -1 : 0;
    case VERB_ACCEPT:
        return accept_socket(request);
    case VERB_CONNECT:
        return connect_socket(request);
    case VERB_SHUTDOWN:
        return shutdown(descriptor, SHUT_WR);
    case VERB_READ:
        return preadv(descriptor, posix_vectors(request), count, (off_t)request->offset);
    case VERB_WRITE:
        return pwritev(descriptor, posix_vectors(request), count, (off_t)request->offset);
    }
    errno = ENOTSUP;
    return -1;
}

void posix_perform(struct backend *backend, struct request *request) {
    (void)backend;
    ssize_t result;
    do
        result = call(request);
    while (result < 0 && errno == EINTR);
    posix_set_outcome(request, result < 0 ? -errno : result);
}

static int open_file(struct backend *backend, const char *path, unsigned flags,
                     struct endpoint *endpoint) {
    (void)backend;
    int access = !(flags & QUERN_OPEN_WRITE) ? O_RDONLY
                 : flags & QUERN_OPEN_READ   ? O_RDWR
                                             : O_WRONLY;
    int system_flags = access | O_CLOEXEC | O_NOCTTY | (flags & QUERN_OPEN_CREATE ? O_CREAT : 0) |
                       (flags & QUERN_OPEN_TRUNCATE ? O_TRUNC : 0);
    int descriptor;
    do
        descriptor = open(path, system_flags, 0666);
    while (descriptor < 0 && errno == EINTR);
    endpoint->native = descriptor;
    return descriptor < 0 ? status_from_system(errno) : 0;
}

static int close_endpoint(struct backend *backend, const struct endpoint *endpoint, bool reset) {
    (void)backend;
    int descriptor = (int)endpoint->native;
    if (reset)
        setsockopt(descriptor, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
                   sizeof(struct linger));
    /* The descriptor is gone whatever close says. Only a file has anything to report. */
    if (close(descriptor) == 0 || errno == EINTR || endpoint->kind != ENDPOINT_FILE)
        return 0;
    return status_from_system(errno);
}

const struct system_calls posix_calls = {
    .open_socket = posix_open_socket,
    .adopt_socket = posix_adopt_socket,
    .option = socket_option,
    .address = socket_address,
    .open_file = open_file,
    .perform = posix_perform,
    .close = close_endpoint,
};
