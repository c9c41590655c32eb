/* Transfers by plain calls. */
#include "posix/calls.h"

#include "base/compiler.h"
#include "base/status.h"
#include "base/system.h"
#include "net/address.h"
#include "posix/new_socket.h"
#include "posix/shared_sigpipe.h"
#include "posix/spawn.h"
#include "sockets/socket.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    SHORTAGE_PAUSE_NS = 5 * 1000 * 1000
};

int posix_status(int error) {
    return status_from_system(error == EDQUOT ? ENOSPC : error == EOPNOTSUPP ? ENOTSUP : error);
}

void posix_set_outcome(struct request *request, ssize_t result) {
    if (LIKELY(result >= 0))
        request->outcome.bytes = (size_t)result;
    else if (result == -EAGAIN)
        request->outcome.status = QUERN_EAGAIN;
    else
        request->outcome.status = posix_status((int)-result);
}

static ssize_t send_slices(const struct request *request) {
    int socket = posix_descriptor(request);
    struct msghdr message = {.msg_iov = posix_vectors(request),
                             .msg_iovlen = posix_vector_count(request)};
    ssize_t sent = request->slice_count == 1
                       ? send(socket, request->slices->data, request->size, SEND_FLAGS)
                       : sendmsg(socket, &message, SEND_FLAGS);
    /* macOS says this of a connection that is being torn down. */
    if (sent < 0 && errno == EPROTOTYPE)
        errno = ECONNRESET;
    return sent;
}

static ssize_t accept_socket(struct request *request) {
    request->outcome.accepted = posix_accept(posix_descriptor(request), NULL, NULL);
    return request->outcome.accepted < 0 ? -1 : 0;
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
        error = socket_reject_self_connection(request->name.endpoint, request->address)
                    ? ECONNREFUSED
                    : 0;
    if (error == 0)
        return 0;
    if (error == EAGAIN)
        error = EADDRNOTAVAIL; /* Out of ports: no event would follow. */
    errno = error == EINPROGRESS || error == EALREADY ? EAGAIN : error;
    return -1;
}

static ssize_t check_readiness(const struct request *request) {
    bool in = verb_direction(request->name.verb) == DIRECTION_IN;
    struct pollfd question = {posix_descriptor(request), in ? POLLIN : POLLOUT, 0};
    int count = endpoint_has_readiness(request->name.endpoint) ? poll(&question, 1, 0) : 1;
    /* The wrong end of a pipe would never become ready. */
    if (count == 0 && (request->name.endpoint->traits & TRAIT_PIPE) &&
        (fcntl(question.fd, F_GETFL) & O_ACCMODE) == (in ? O_WRONLY : O_RDONLY))
        errno = EBADF;
    else if (count == 0)
        errno = EAGAIN;
    return count > 0 ? 0 : -1;
}

static ssize_t call(struct backend *backend, struct request *request) {
    int descriptor = posix_descriptor(request);
    bool is_pipe = request->name.endpoint->traits & TRAIT_PIPE;
    char byte;
    switch (request->name.verb) {
    case VERB_RECEIVE:
        return is_pipe ? read(descriptor, request->slices->data, request->size)
                       : recv(descriptor, request->slices->data, request->size, 0);
    case VERB_SEND:
        return is_pipe ? posix_write_pipe(request) : send_slices(request);
    case VERB_SEND_FILE:
        return posix_send_file(request);
    case VERB_RECEIVE_TO_PIPE:
    case VERB_SEND_FROM_PIPE:
        return posix_splice(request);
    case VERB_SEND_HANDLE:
        return posix_send_handle(backend, request);
    case VERB_RECEIVE_HANDLE:
        return posix_receive_handle(request);
    case VERB_PEEK:
        return is_pipe                                    ? check_readiness(request)
               : recv(descriptor, &byte, 1, MSG_PEEK) < 0 ? -1
                                                          : 0;
    case VERB_WAIT_READABLE:
    case VERB_WAIT_WRITABLE:
        return check_readiness(request);
    case VERB_RECEIVE_DATAGRAMS:
    case VERB_SEND_DATAGRAMS:
        return posix_call_datagrams(request);
    case VERB_ACCEPT:
        return accept_socket(request);
    case VERB_CONNECT:
        return connect_socket(request);
    case VERB_SHUTDOWN:
        return shutdown(descriptor, SHUT_WR);
    default:
        return posix_call_file(request);
    }
}

void posix_perform(struct backend *backend, struct request *request) {
    enum verb verb = request->name.verb;
    ssize_t result;
    do
        result = call(backend, request);
    while (result < 0 && errno == EINTR);
    /* No event tells when a shortage of kernel buffers is over. A caller that cannot wait is told
     * that nothing was done, in the way that does not promise an event. */
    if (UNLIKELY(result < 0 && errno == ENOBUFS &&
                 (verb == VERB_SEND || verb == VERB_SEND_FILE || verb == VERB_SEND_FROM_PIPE ||
                  verb == VERB_SEND_HANDLE)))
        request->outcome.status =
            request->flags & REQUEST_IMMEDIATE ? QUERN_ECANCELED : STATUS_UNSUPPORTED;
    else
        posix_set_outcome(request, result < 0 ? -errno : result);
}

static void perform_on_pool(struct backend *backend, struct request *request) {
    bool writes_shared = (request->name.endpoint->traits & TRAIT_BLOCKING) &&
                         verb_direction(request->name.verb) == DIRECTION_OUT;
    struct shared_write write;
    if (writes_shared)
        shared_write_begin(&write, posix_descriptor(request));
    posix_perform(backend, request);
    if (writes_shared)
        shared_write_end(&write);
    /* The stream is writable all through a shortage, so only this pause prevents a spin. The
     * request ends after each one, which lets a cancel or a deadline through. */
    if (request->outcome.status == STATUS_UNSUPPORTED) {
        system_sleep(SHORTAGE_PAUSE_NS);
        request->outcome.status = QUERN_EAGAIN;
    }
}

void posix_submit(struct backend *backend, struct request *request) {
    const struct endpoint *endpoint = request->name.endpoint;
    enum verb verb = request->name.verb;
    bool may_block =
        endpoint->kind == ENDPOINT_FILE || verb == VERB_SEND_FILE ||
        ((endpoint->traits & TRAIT_BLOCKING) && (verb == VERB_RECEIVE || verb == VERB_SEND));
    if (LIKELY(!may_block))
        posix_perform(backend, request);
    /* Waiting for readiness first keeps the request cancellable, and off the pool. */
    else if (endpoint->kind != ENDPOINT_FILE && check_readiness(request) < 0 && errno == EAGAIN)
        request->outcome.status = QUERN_EAGAIN;
    else
        request->outcome.status = STATUS_UNSUPPORTED;
}

static int close_endpoint(struct backend *backend, const struct endpoint *endpoint, bool reset) {
    int descriptor = (int)endpoint->native;
    if (endpoint->traits & TRAIT_OWNS_NAME)
        posix_remove_name(backend, endpoint);
    if (reset)
        socket_reset_on_close(descriptor);
    /* A stream holds no lock or port that the program could want back at once. */
    int result =
        endpoint->kind == ENDPOINT_STREAM ? close(descriptor) : spawn_close_descriptor(descriptor);
    /* The descriptor is gone whatever close says. Only a file has anything to report, also when it
     * serves as a stream: NFS and FUSE tell of a failed write here, and tell only once. */
    if (result == 0 || errno == EINTR || endpoint_has_readiness(endpoint))
        return 0;
    return posix_status(errno);
}

static bool has_failed(const struct endpoint *endpoint) {
    return pending_error((int)endpoint->native) != 0;
}

const struct system_calls posix_calls = {
    .open_socket = posix_open_socket,
    .adopt_socket = posix_adopt_socket,
    .option = socket_option,
    .address = socket_address,
    .route = socket_route,
    .adopt_received = posix_adopt_received,
    .peer_credentials = posix_peer_credentials,
    .has_failed = has_failed,
    .copy_descriptor = posix_copy_descriptor,
    .connects_locally_at_once = true,
    .open_local = posix_open_local,
    .paths = &posix_path_calls,
    .sync_directory = posix_sync_directory,
    .control_file = posix_control_file,
    .open_file = posix_open_file,
    .perform = perform_on_pool,
    .close = close_endpoint,
};
