/* What Unix systems have beyond the calls that they all share.
 *
 * QUERN_BASIC_POSIX does without the optional ones, so that the code which macOS needs can be
 * tested on a system that has them. */
#ifndef POSIX_FACILITIES_H
#define POSIX_FACILITIES_H

#include <fcntl.h>
#include <limits.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/uio.h>

/* musl before 1.2.5 lacks preadv2 and pwritev2, which Linux has had since 4.6. */
#if defined(__linux__) && !defined(RWF_NOWAIT)
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline ssize_t transfer_with_flags(long call, int descriptor, const struct iovec *vectors,
                                          int count, off_t offset, int flags) {
    /* The kernel takes the offset in two words, and ignores the second if the first holds it. */
    long result = syscall(call, (long)descriptor, vectors, (long)count, (long)offset,
                          (long)((unsigned long long)offset >> 32), (long)flags);
    if (result < 0 && errno == ENOSYS)
        errno = EOPNOTSUPP;
    return result;
}

#define RWF_NOWAIT 8
#define preadv2(...) transfer_with_flags(SYS_preadv2, __VA_ARGS__)
#define pwritev2(...) transfer_with_flags(SYS_pwritev2, __VA_ARGS__)
#endif

/* SOCK_NONBLOCK and SOCK_CLOEXEC, and accept4 to pass them to. */
#if defined(SOCK_NONBLOCK) && defined(SOCK_CLOEXEC) && !defined(QUERN_BASIC_POSIX)
#define HAVE_SOCKET_FLAGS
#endif

/* On macOS, neither kqueue nor poll() reports that the other end of a named FIFO has closed. */
#if defined(__APPLE__) || defined(QUERN_BASIC_POSIX)
#define NAMED_FIFO_NEEDS_SELECT
#endif

/* preadv and pwritev. Older versions of macOS and Solaris lack them. */
#if !defined(__APPLE__) && !defined(__sun) && !defined(QUERN_BASIC_POSIX)
#define HAVE_FILE_VECTORS
#endif

/* SIGPIPE is turned off for each call, or for the socket. macOS gained the first way late. */
#ifdef MSG_NOSIGNAL
#define SEND_FLAGS MSG_NOSIGNAL
#else
#define SEND_FLAGS 0
#endif
#if !defined(MSG_NOSIGNAL) || defined(__APPLE__)
#define NEEDS_SO_NOSIGPIPE
#endif

/* Without it, a child that another thread spawns at this very moment inherits the descriptor. */
#if defined(MSG_CMSG_CLOEXEC) && !defined(QUERN_BASIC_POSIX)
#define RECEIVE_HANDLE_FLAGS MSG_CMSG_CLOEXEC
#else
#define RECEIVE_HANDLE_FLAGS 0
#endif

/* SIGPIPE is turned off for a pipe since Linux 6.18. Older kernels, and terminals, refuse the flag.
 */
#if defined(__linux__) && !defined(QUERN_BASIC_POSIX)
#define WRITE_WITHOUT_SIGPIPE(pipe, vectors, count) pwritev2(pipe, vectors, count, -1, 0x100)
#else
#define WRITE_WITHOUT_SIGPIPE(pipe, vectors, count) (errno = EOPNOTSUPP, -1)
#endif

/* One write that does not wait, whatever the descriptor's mode. Linux has it for sockets, and since
 * 6.4 for pipes without a name. */
#if defined(__linux__) && !defined(QUERN_BASIC_POSIX)
#define WRITE_WITHOUT_WAITING(descriptor, vectors, count)                                          \
    pwritev2(descriptor, vectors, count, -1, RWF_NOWAIT)
#else
#define WRITE_WITHOUT_WAITING(descriptor, vectors, count) (errno = EOPNOTSUPP, -1)
#endif

/* Where a name from ttyname() shows the slave of a pseudo-terminal. Elsewhere a master may give the
 * same name. */
#ifdef __linux__
#define SLAVE_TERMINAL_FOLDER "/dev/pts/"
#endif

/* recvmmsg and sendmmsg. */
#if (defined(__linux__) || defined(__FreeBSD__) || defined(__NetBSD__)) &&                         \
    !defined(QUERN_BASIC_POSIX)
#define HAVE_MESSAGE_BATCHES
#endif

/* UDP_SEGMENT and UDP_GRO. */
#if defined(__linux__) && !defined(QUERN_BASIC_POSIX)
#define HAVE_UDP_OFFLOAD
#endif

/* libuv's sendfile copies on Linux when the target is a socket, so there it is called directly.
 * illumos's is not used: even on a non-blocking socket it can wait until the peer has acknowledged
 * the data, so a stalled peer would hold a thread. */
#if defined(__linux__) && !defined(QUERN_BASIC_POSIX)
#define HAVE_LINUX_SENDFILE
#elif defined(__APPLE__) || defined(__FreeBSD__)
#define HAVE_OTHER_SENDFILE
#endif

#if !defined(__APPLE__) && !defined(__OpenBSD__) && !defined(QUERN_BASIC_POSIX)
#define HAVE_SIGTIMEDWAIT
#endif

#if defined(__linux__)
#define HAVE_FALLOCATE
#define HAVE_SPLICE
#elif !defined(__APPLE__) && !defined(__OpenBSD__)
#define HAVE_POSIX_FALLOCATE
#endif

/* Turns direct I/O on for an open file, in the manner of fcntl. */
#if defined(__sun)
#define BYPASS_CACHE(file) directio(file, DIRECTIO_ON)
#elif defined(F_NOCACHE)
#define BYPASS_CACHE(file) fcntl(file, F_NOCACHE, 1)
#elif defined(O_DIRECT)
#define BYPASS_CACHE(file) fcntl(file, F_SETFL, fcntl(file, F_GETFL) | O_DIRECT)
#else
#define BYPASS_CACHE(file) (errno = EINVAL, -1)
#endif

/* The most slices in one call; POSIX promises 16. */
#if defined(IOV_MAX) && !defined(QUERN_BASIC_POSIX)
#define MOST_VECTORS IOV_MAX
#else
#define MOST_VECTORS 16
#endif

/* FreeBSD's plain option gives every connection to one of the listeners. illumos has neither. */
#if defined(SO_REUSEPORT_LB)
#define OPTION_SHARE_PORT SO_REUSEPORT_LB
#elif defined(SO_REUSEPORT)
#define OPTION_SHARE_PORT SO_REUSEPORT
#endif

/* Each of the sockets must get a multicast datagram, so this is not the option that balances. */
#ifdef SO_REUSEPORT
#define OPTION_SHARE_DATAGRAM_PORT SO_REUSEPORT
#else
#define OPTION_SHARE_DATAGRAM_PORT SO_REUSEADDR
#endif

/* OpenBSD has only a setting for the whole system. */
#if defined(TCP_KEEPIDLE)
#define OPTION_KEEP_IDLE TCP_KEEPIDLE
#elif defined(__APPLE__)
#define OPTION_KEEP_IDLE TCP_KEEPALIVE
#endif

#endif
