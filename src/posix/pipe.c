/* Transfers that may have no flag to turn SIGPIPE off: writing to a pipe, sending a file, and
 * splicing. */
#include "posix/calls.h"
#include "posix/facilities.h"
#include "posix/shared_output.h"
#include "stream/file_copy.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>
#include <uv.h>

#ifdef HAVE_LINUX_SENDFILE
#include <sys/sendfile.h>
#endif

static bool sigpipe_is_pending(void) {
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, SIGPIPE) == 1;
}

static void take_sigpipe(const sigset_t *only) {
#ifdef HAVE_SIGTIMEDWAIT
    while (sigtimedwait(only, NULL, &(struct timespec){0, 0}) < 0 && errno == EINTR) {
    }
#else
    int number;
    if (sigpipe_is_pending())
        sigwait(only, &number);
#endif
}

/* Blocks the signal in this thread around the call, and takes the one that the call raises, unless
 * it has merged with one of the program's. A call that stops part-way can raise it too. */
static ssize_t without_sigpipe(ssize_t (*call)(const struct request *request),
                               const struct request *request) {
    sigset_t only, before;
    sigemptyset(&only);
    sigaddset(&only, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &only, &before);
    bool was_blocked = sigismember(&before, SIGPIPE) == 1;
    bool was_pending = was_blocked && sigpipe_is_pending();
    ssize_t count = call(request);
    int error = errno;
    if (!was_pending && (count < 0 ? error == EPIPE : (size_t)count < request->size))
        take_sigpipe(&only);
    if (!was_blocked)
        pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    errno = error;
    return count;
}

static ssize_t write_slices(const struct request *request) {
    return writev(posix_descriptor(request), posix_vectors(request), posix_vector_count(request));
}

/* Where there is no sendfile for the stream. Only as much counts as the stream takes. */
static ssize_t copy_file(const struct request *request) {
    int file = (int)request->source->native;
    struct file_copy copy;
    file_copy_plan(&copy, request);
    ssize_t count = pread(file, copy.read.data, copy.read.size, (off_t)copy.offset);
    if (count < 0)
        return -1;
    quern_slice slice = file_copy_result(&copy, request, (size_t)count);
    /* FUSE can stop a direct read anywhere. A file system that refuses the odd offset does so only
     * at the end of the file. */
    if (slice.size == 0 && count != 0) {
        count = pread(file, slice.data, 1, (off_t)request->offset);
        if (count < 0)
            return errno == EINVAL ? 0 : -1;
        slice.size = (size_t)count;
    }
    if (slice.size == 0)
        return 0;
    if (is_shared_output(request->name.endpoint))
        return shared_output_write(
            &(struct request){.name = request->name, .slices = &slice, .slice_count = 1});
    return write(posix_descriptor(request), slice.data, slice.size);
}

static ssize_t send_file(const struct request *request) {
#if defined(HAVE_LINUX_SENDFILE)
    off_t offset = (off_t)request->offset;
    ssize_t count =
        sendfile(posix_descriptor(request), (int)request->source->native, &offset, request->size);
    return count < 0 && errno == EINVAL ? copy_file(request) : count;
#elif defined(HAVE_OTHER_SENDFILE)
    if (!(request->name.endpoint->traits & TRAIT_TCP))
        return copy_file(request);
    uv_fs_t call;
    int count = uv_fs_sendfile(NULL, &call, posix_descriptor(request), (int)request->source->native,
                               (int64_t)request->offset, request->size, NULL);
    uv_fs_req_cleanup(&call);
    errno = -count;
    return count < 0 ? -1 : count;
#else
    return copy_file(request);
#endif
}

ssize_t posix_write_pipe(const struct request *request) {
    if (is_shared_output(request->name.endpoint))
        return without_sigpipe(shared_output_write, request);
    ssize_t count = WRITE_WITHOUT_SIGPIPE(posix_descriptor(request), posix_vectors(request),
                                          posix_vector_count(request));
    return count < 0 && errno == EOPNOTSUPP ? without_sigpipe(write_slices, request) : count;
}

/* A sendfile or splice that has made progress takes a reset from the socket and reports only its
 * count. The next receive would then see a clean end. */
static bool hid_a_reset(const struct request *request, ssize_t count) {
    struct pollfd question = {posix_descriptor(request), POLLOUT, 0};
    return count > 0 && (size_t)count < request->size &&
           (request->name.endpoint->traits & TRAIT_TCP) && poll(&question, 1, 0) == 1 &&
           (question.revents & (POLLHUP | POLLERR)) == POLLHUP;
}

static ssize_t send_from_source(ssize_t (*call)(const struct request *request),
                                struct request *request) {
    ssize_t count = without_sigpipe(call, request);
    if (hid_a_reset(request, count))
        request->outcome.status = QUERN_ECONNRESET;
    return count;
}

ssize_t posix_send_file(struct request *request) {
    return send_from_source(is_shared_output(request->name.endpoint) ? copy_file : send_file,
                            request);
}

#ifdef HAVE_SPLICE
static ssize_t splice_out(const struct request *request) {
    return splice((int)request->source->native, NULL, posix_descriptor(request), NULL,
                  request->size, SPLICE_F_NONBLOCK);
}

ssize_t posix_splice(struct request *request) {
    if (request->name.verb == VERB_SEND_FROM_PIPE)
        return send_from_source(splice_out, request);
    ssize_t count = splice(posix_descriptor(request), NULL, (int)request->source->native, NULL,
                           request->size, SPLICE_F_NONBLOCK);
    /* These are not about the connection, so copying will work. */
    bool is_refused =
        count < 0 && (errno == EINVAL || errno == ENOSYS || errno == EPERM || errno == ENOMEM);
    return is_refused ? 0 : count;
}
#else
ssize_t posix_splice(struct request *request) {
    (void)request;
    errno = ENOSYS;
    return -1;
}
#endif
