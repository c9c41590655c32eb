/* Transfers by plain calls, and opening and closing files. */
#include "posix/calls.h"

#include "base/compiler.h"
#include "base/status.h"
#include "io/address.h"
#include "posix/facilities.h"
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

static int vector_count(const struct request *request) {
    return (int)SMALLER(request->slice_count, (unsigned)MOST_VECTORS);
}

static ssize_t send_slices(const struct request *request) {
    int socket = posix_descriptor(request);
    struct msghdr message = {.msg_iov = posix_vectors(request),
                             .msg_iovlen = vector_count(request)};
    ssize_t sent = request->slice_count == 1
                       ? send(socket, request->slices->data, request->size, SEND_FLAGS)
                       : sendmsg(socket, &message, SEND_FLAGS);
    /* macOS says this of a connection that is being torn down. */
    if (sent < 0 && errno == EPROTOTYPE)
        errno = ECONNRESET;
    return sent;
}

static ssize_t transfer_file(const struct request *request) {
    int file = posix_descriptor(request);
    off_t offset = (off_t)request->offset;
    bool reading = request->name.verb == VERB_READ;
#ifdef HAVE_FILE_VECTORS
    return reading ? preadv(file, posix_vectors(request), vector_count(request), offset)
                   : pwritev(file, posix_vectors(request), vector_count(request), offset);
#else
    quern_slice first = request->slice_count != 0 ? request->slices[0] : (quern_slice){0};
    return reading ? pread(file, first.data, first.size, offset)
                   : pwrite(file, first.data, first.size, offset);
#endif
}

static ssize_t accept_socket(struct request *request) {
    int socket = posix_accept(posix_descriptor(request));
    request->outcome.accepted = socket;
    /* Linux passes on errors that belong to the new connection. */
    if (socket < 0 && (errno == EPROTO || errno == ENETDOWN || errno == ENETUNREACH ||
                       errno == EHOSTDOWN || errno == EHOSTUNREACH || errno == ENOPROTOOPT))
        errno = ECONNABORTED;
    return socket < 0 ? -1 : 0;
}

static int pending_error(int socket) {
    int error = 0;
    socklen_t size = sizeof error;
    return getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size) < 0 ? errno : error;
}

/* Readiness may be spurious, so a repeated connect asks whether there is an error, and then whether
 * there is a connection. */
static ssize_t connect_socket(const struct request *request) {
    int socket = posix_descriptor(request);
    bool repeated = request->flags & REQUEST_REPEATED;
    int error = repeated ? pending_error(socket) : 0;
    union socket_address address;
    socklen_t size = (socklen_t)address_to_system(request->address, &address);
    if (error == 0 && connect(socket, &address.any, size) < 0)
        error = errno;
    /* On the BSDs, the attempt may have failed between the two questions. */
    if (repeated && error == EINVAL) {
        int cause = pending_error(socket);
        error = cause != 0 ? cause : error;
    }
    if (error == 0 || error == EISCONN)
        return 0;
    if (error == EAGAIN)
        error = EADDRNOTAVAIL; /* Out of ports: no event would follow. */
    errno = error == EINPROGRESS || error == EALREADY ? EAGAIN : error;
    return -1;
}

static ssize_t call(struct request *request) {
    int descriptor = posix_descriptor(request);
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
    case VERB_WRITE:
        return transfer_file(request);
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
