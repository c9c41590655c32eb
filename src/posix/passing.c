/* Passing descriptors over Unix sockets, and the peer's credentials. */
#include "base/compiler.h"
#include "posix/calls.h"

#include <errno.h>
#include <quern/passing.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#ifdef __sun
#include <ucred.h>
#endif

/* macOS leaves open the descriptors that do not fit, so there is room for all that can come. */
enum {
    MOST_DESCRIPTORS = 512
};

/* Returns -1, with errno set, unless it is a Unix socket. Others would drop descriptors silently.
 */
static int check_local(int socket) {
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    int result = getsockname(socket, (struct sockaddr *)&address, &size);
    if (result < 0 ? errno != ENOTSOCK : address.ss_family == AF_UNIX)
        return result;
    errno = ENOTSUP;
    return -1;
}

ssize_t posix_send_handle(struct backend *backend, const struct request *request) {
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(int))];
    } control;
    memset(&control, 0, sizeof control);
    char byte = 0;
    int passed = (int)request->source->native;
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    control.header.cmsg_len = CMSG_LEN(sizeof passed);
    memcpy(CMSG_DATA(&control.header), &passed, sizeof passed);
    if (check_local(posix_descriptor(request)) < 0)
        return -1;
    ssize_t sent = sendmsg(posix_descriptor(request), &message, SEND_FLAGS);
    if (sent > 0 && (request->source->traits & TRAIT_OWNS_NAME))
        posix_keep_name(backend, request->source);
#ifdef ETOOMANYREFS
    if (sent < 0 && errno == ETOOMANYREFS)
        errno = EMFILE; /* Too many are on their way. */
#endif
    return sent;
}

static void take_descriptors(struct cmsghdr *header, struct outcome *outcome) {
    for (size_t at = 0; CMSG_LEN(at + sizeof(int)) <= header->cmsg_len; at += sizeof(int)) {
        int descriptor;
        memcpy(&descriptor, CMSG_DATA(header) + at, sizeof descriptor);
        if (outcome->accepted == NO_NATIVE) {
            outcome->accepted = descriptor;
        } else {
            outcome->had_surplus = true;
            close(descriptor);
        }
    }
}

ssize_t posix_receive_handle(struct request *request) {
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(MOST_DESCRIPTORS * sizeof(int))];
    } control;
    struct msghdr message = {.msg_iov = posix_vectors(request),
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    struct outcome *outcome = &request->outcome;
    outcome->accepted = NO_NATIVE;
    if (check_local(posix_descriptor(request)) < 0)
        return -1;
    ssize_t count = recvmsg(posix_descriptor(request), &message, RECEIVE_HANDLE_FLAGS);
    if (count <= 0)
        return count;
    for (struct cmsghdr *header = CMSG_FIRSTHDR(&message); header;
         header = CMSG_NXTHDR(&message, header))
        if (header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS)
            take_descriptors(header, outcome);
    bool was_cut = message.msg_flags & MSG_CTRUNC;
    outcome->had_surplus |= was_cut;
    if (outcome->accepted == NO_NATIVE)
        outcome->status = was_cut ? QUERN_EMFILE : QUERN_EBUSY;
    return count;
}

/* Only a socket's mode is changed. Whoever sent anything else may rely on its blocking. */
static int examine(struct endpoint *endpoint) {
    int descriptor = (int)endpoint->native, mode = fcntl(descriptor, F_GETFL);
    struct stat facts;
    if (mode < 0 || fcntl(descriptor, F_SETFD, FD_CLOEXEC) < 0 || fstat(descriptor, &facts) < 0)
        return posix_status(errno);
    if (S_ISSOCK(facts.st_mode))
        return posix_adopt_socket(endpoint);
    if (S_ISREG(facts.st_mode) || S_ISBLK(facts.st_mode)) {
        endpoint->kind = ENDPOINT_FILE;
        endpoint->traits = mode & O_APPEND ? TRAIT_APPEND : 0;
#ifdef O_DIRECT
        endpoint->traits |= mode & O_DIRECT ? TRAIT_DIRECT : 0;
#endif
        return 0;
    }
    bool is_pipe = S_ISFIFO(facts.st_mode);
    endpoint->kind = ENDPOINT_STREAM;
    endpoint->traits = TRAIT_PIPE | (is_pipe && (mode & O_NONBLOCK) ? 0 : TRAIT_BLOCKING) |
                       (is_pipe || isatty(descriptor) ? 0 : TRAIT_ALWAYS_READY);
    return is_pipe || S_ISCHR(facts.st_mode) ? 0 : QUERN_ENOTSUP;
}

int posix_adopt_received(struct backend *backend, struct endpoint *endpoint) {
    (void)backend;
    int status = examine(endpoint);
    if (status < 0)
        close((int)endpoint->native);
    return status;
}

/* Each sets errno as it fails. */
#if defined(__linux__)
static int ask_credentials(int socket, quern_credentials *peer) {
    struct ucred facts;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &facts, &(socklen_t){sizeof facts}) < 0)
        return -1;
    /* A process in another namespace has no number here. */
    *peer = (quern_credentials){facts.pid != 0 ? facts.pid : -1, facts.uid, facts.gid, false};
    return 0;
}
#elif defined(__sun)
static int ask_credentials(int socket, quern_credentials *peer) {
    ucred_t *facts = NULL;
    if (getpeerucred(socket, &facts) < 0)
        return -1;
    *peer =
        (quern_credentials){ucred_getpid(facts), ucred_geteuid(facts), ucred_getegid(facts), false};
    ucred_free(facts);
    return 0;
}
#else
static int ask_credentials(int socket, quern_credentials *peer) {
    uid_t user;
    gid_t group;
    pid_t process = -1;
    if (getpeereid(socket, &user, &group) < 0)
        return -1;
#ifdef LOCAL_PEERPID
    getsockopt(socket, SOL_LOCAL, LOCAL_PEERPID, &process, &(socklen_t){sizeof process});
#endif
    *peer = (quern_credentials){process, user, group, false};
    return 0;
}
#endif

int posix_peer_credentials(const struct endpoint *endpoint, quern_credentials *credentials) {
    if (check_local((int)endpoint->native) < 0 ||
        ask_credentials((int)endpoint->native, credentials) < 0)
        return posix_status(errno);
    credentials->is_same_user = credentials->user == (int64_t)geteuid();
    return 0;
}
