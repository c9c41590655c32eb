#include "base/status.h"

#include <uv.h>

#define OWN_STATUSES(X)                                                                            \
    X(ECLOSED, "the handle or object is closed")                                                   \
    X(EINFLIGHT, "the operation is already in flight")                                             \
    X(EFORKED, "the runtime belongs to the parent process")                                        \
    X(EDEADLK, "the call would wait for the thread that made it")                                  \
    X(EEOF, "the file or stream ended too soon")                                                   \
    X(ENONAME, "no such host or service")                                                          \
    X(ENOSTACK, "out of address space or memory mappings for a fiber's stack")                     \
    X(ELOOKUP, "the name service failed")                                                          \
    X(ETLS, "TLS failed, or the peer broke its rules")                                             \
    X(ENOTTLS, "the peer does not speak TLS")                                                      \
    X(ETRUNCATED, "the stream was truncated: it ended without closing TLS")                        \
    X(ETLSMISMATCH, "no TLS version, cipher or protocol in common")                                \
    X(ECERT, "the certificate or key is not valid for this use")                                   \
    X(ECERTEXPIRED, "the certificate has expired or is not yet valid")                             \
    X(ECERTNAME, "the certificate is for another name")                                            \
    X(ECERTSIGNER, "the certificate has an unknown signer")                                        \
    X(ECERTMISSING, "the peer gave no certificate")                                                \
    X(ECERTREFUSED, "the peer refused our certificate, or wants one")                              \
    X(EKEYMISMATCH, "the key does not match the certificate")                                      \
    X(ENOTRUST, "this system has no trusted certificates; give a CA file")                         \
    X(EUNKNOWN, "the OS reported an error that Quern has no name for")

/* Those that libuv knows by the same name. */
#define SYSTEM_STATUSES(X)                                                                         \
    X(EACCES, "permission denied")                                                                 \
    X(EADDRINUSE, "address already in use")                                                        \
    X(EADDRNOTAVAIL, "address not available")                                                      \
    X(EAFNOSUPPORT, "address family not supported")                                                \
    X(EAGAIN, "not possible now; try again later")                                                 \
    X(EBADF, "bad descriptor, or not open for this kind of access")                                \
    X(EBUSY, "resource busy or locked")                                                            \
    X(ECANCELED, "cancelled")                                                                      \
    X(ECONNABORTED, "connection aborted")                                                          \
    X(ECONNREFUSED, "connection refused")                                                          \
    X(ECONNRESET, "connection reset by the peer")                                                  \
    X(EDESTADDRREQ, "destination address required")                                                \
    X(EEXIST, "file exists")                                                                       \
    X(EFAULT, "bad memory address")                                                                \
    X(EFBIG, "file too large")                                                                     \
    X(EHOSTUNREACH, "host unreachable")                                                            \
    X(EINVAL, "invalid argument")                                                                  \
    X(EIO, "input or output error")                                                                \
    X(EISCONN, "already connected")                                                                \
    X(EISDIR, "is a directory")                                                                    \
    X(ELOOP, "too many symbolic links")                                                            \
    X(EMFILE, "the process has too many open files")                                               \
    X(EMSGSIZE, "message too long")                                                                \
    X(ENAMETOOLONG, "name too long")                                                               \
    X(ENETDOWN, "network is down")                                                                 \
    X(ENETUNREACH, "network unreachable")                                                          \
    X(ENFILE, "the system has too many open files")                                                \
    X(ENOBUFS, "a queue or buffer is full")                                                        \
    X(ENODEV, "no such device")                                                                    \
    X(ENOENT, "no such file or directory")                                                         \
    X(ENOMEM, "out of memory")                                                                     \
    X(ENOPROTOOPT, "no such option for this protocol")                                             \
    X(ENOSPC, "no space left on the device")                                                       \
    X(ENOSYS, "not implemented by this system")                                                    \
    X(ENOTCONN, "not connected")                                                                   \
    X(ENOTDIR, "not a directory")                                                                  \
    X(ENOTEMPTY, "directory not empty")                                                            \
    X(ENOTSOCK, "not a socket")                                                                    \
    X(ENOTSUP, "not supported")                                                                    \
    X(ENXIO, "no such device or address")                                                          \
    X(EPERM, "operation not permitted")                                                            \
    X(EPIPE, "the sending direction is shut down or broken")                                       \
    X(EROFS, "read-only file system")                                                              \
    X(ESPIPE, "not seekable")                                                                      \
    X(ESRCH, "no such process")                                                                    \
    X(ETIMEDOUT, "timed out")                                                                      \
    X(EXDEV, "not on the same file system")

int status_from_uv(int error) {
#define X(name, text)                                                                              \
    case UV_##name:                                                                                \
        return QUERN_##name;
    switch (error) {
        SYSTEM_STATUSES(X)
    default:
        return error >= 0 ? error : QUERN_EUNKNOWN;
    }
#undef X
}

int status_from_system(int error) {
    return status_from_uv(uv_translate_sys_error(error));
}

static const struct {
    const char *name;
    const char *text;
} descriptions[] = {
#define X(name, text) [-QUERN_##name] = {#name, text},
    [QUERN_OK] = {"OK", "success"}, OWN_STATUSES(X) SYSTEM_STATUSES(X)
#undef X
};

static int index_of(int status) {
    int count = (int)(sizeof descriptions / sizeof descriptions[0]);
    return status <= 0 && status > -count ? -status : -QUERN_EUNKNOWN;
}

const char *quern_status_name(int status) {
    return descriptions[index_of(status)].name;
}

const char *quern_strerror(int status) {
    return descriptions[index_of(status)].text;
}
