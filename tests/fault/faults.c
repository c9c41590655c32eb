/* The calls that can be made to fail. CMake finds their names at the starts of these lines.
 *
 * Left out are calls that fail only by misuse, such as close, munmap and timerfd_settime. */
#include "faults.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>

struct site *sites;
atomic_bool faults_armed;
atomic_int injected_error;

/* Relaxed, so that it hides no race from a sanitizer. */
static bool fails(struct site *site) {
    if (!atomic_load_explicit(&faults_armed, memory_order_relaxed) ||
        atomic_fetch_add_explicit(&site->calls, 1, memory_order_relaxed) + 1 !=
            atomic_load_explicit(&site->failing_call, memory_order_relaxed))
        return false;
    injected_error = site->failing_with;
    errno = site->failing_with;
    return true;
}

#define FAULT(name, type, failure, error, interruptible, parameters, arguments)                    \
    static struct site name##_site = {NULL, #name, error, interruptible, 0, 0, 0, 0};              \
    __attribute__((constructor)) static void list_##name(void) {                                   \
        name##_site.next = sites;                                                                  \
        sites = &name##_site;                                                                      \
    }                                                                                              \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters {                                                                \
        return fails(&name##_site) ? (failure) : __real_##name arguments;                          \
    }
#define SYSTEM_FAULT(name, type, ...) FAULT(name, type, -1, __VA_ARGS__)
#define UV_FAULT(name, error, ...) FAULT(name, int, -errno, error, false, __VA_ARGS__)
/* A request that libuv has refused is still cleaned up. */
#define REFUSED(request) (*(request) = (uv_fs_t){.result = -errno}, -errno)

// clang-format off
FAULT(malloc, void *, NULL, ENOMEM, false, (size_t a), (a))
FAULT(mmap64, void *, MAP_FAILED, ENOMEM, false, (void *a, size_t b, int c, int d, int e, off_t f), (a, b, c, d, e, f))
FAULT(pthread_setspecific, int, errno, ENOMEM, false, (pthread_key_t a, const void *b), (a, b))

UV_FAULT(uv_thread_create_ex, EAGAIN, (void *a, const void *b, uv_thread_cb c, void *d), (a, b, c, d))
UV_FAULT(uv_mutex_init, ENOMEM, (void *a), (a))
UV_FAULT(uv_cond_init, ENOMEM, (void *a), (a))
UV_FAULT(uv_sem_init, ENOMEM, (void *a, unsigned b), (a, b))
UV_FAULT(uv_loop_init, EMFILE, (void *a), (a))
UV_FAULT(uv_async_init, EMFILE, (void *a, void *b, uv_async_cb c), (a, b, c))
UV_FAULT(uv_pipe, EMFILE, (int *a, int b, int c), (a, b, c))
UV_FAULT(uv_poll_init, ENOMEM, (void *a, void *b, int c), (a, b, c))
UV_FAULT(uv_signal_init, EMFILE, (void *a, void *b), (a, b))
UV_FAULT(uv_signal_start, ENOMEM, (void *a, uv_signal_cb b, int c), (a, b, c))

FAULT(uv_fs_fsync, int, REFUSED(b), EIO, false, (void *a, uv_fs_t *b, int c, uv_fs_cb d), (a, b, c, d))
FAULT(uv_fs_fdatasync, int, REFUSED(b), EIO, false, (void *a, uv_fs_t *b, int c, uv_fs_cb d), (a, b, c, d))
FAULT(uv_fs_fstat, int, REFUSED(b), EIO, false, (void *a, uv_fs_t *b, int c, uv_fs_cb d), (a, b, c, d))
FAULT(uv_fs_stat, int, REFUSED(b), EIO, false, (void *a, uv_fs_t *b, const char *c, uv_fs_cb d), (a, b, c, d))
FAULT(uv_fs_lstat, int, REFUSED(b), EIO, false, (void *a, uv_fs_t *b, const char *c, uv_fs_cb d), (a, b, c, d))
FAULT(uv_fs_unlink, int, REFUSED(b), EIO, false, (void *a, uv_fs_t *b, const char *c, uv_fs_cb d), (a, b, c, d))
FAULT(uv_fs_rmdir, int, REFUSED(b), EIO, false, (void *a, uv_fs_t *b, const char *c, uv_fs_cb d), (a, b, c, d))
FAULT(uv_fs_mkdir, int, REFUSED(b), ENOSPC, false, (void *a, uv_fs_t *b, const char *c, int d, uv_fs_cb e), (a, b, c, d, e))
FAULT(uv_fs_scandir, int, REFUSED(b), EMFILE, false, (void *a, uv_fs_t *b, const char *c, int d, uv_fs_cb e), (a, b, c, d, e))
FAULT(uv_fs_rename, int, REFUSED(b), EIO, false, (void *a, uv_fs_t *b, const char *c, const char *d, uv_fs_cb e), (a, b, c, d, e))

SYSTEM_FAULT(epoll_create1, int, EMFILE, false, (int a), (a))
SYSTEM_FAULT(epoll_ctl, int, ENOMEM, false, (int a, int b, int c, void *d), (a, b, c, d))
SYSTEM_FAULT(epoll_wait, int, EINTR, false, (int a, void *b, int c, int d), (a, b, c, d))
SYSTEM_FAULT(eventfd, int, EMFILE, false, (unsigned a, int b), (a, b))
SYSTEM_FAULT(timerfd_create, int, EMFILE, false, (int a, int b), (a, b))
SYSTEM_FAULT(inotify_init1, int, EMFILE, false, (int a), (a))
SYSTEM_FAULT(inotify_add_watch, int, ENOSPC, false, (int a, const char *b, uint32_t c), (a, b, c))
SYSTEM_FAULT(poll, int, ENOMEM, true, (void *a, nfds_t b, int c), (a, b, c))

SYSTEM_FAULT(socket, int, EMFILE, false, (int a, int b, int c), (a, b, c))
SYSTEM_FAULT(bind, int, EADDRINUSE, false, (int a, const void *b, socklen_t c), (a, b, c))
SYSTEM_FAULT(listen, int, EADDRINUSE, false, (int a, int b), (a, b))
SYSTEM_FAULT(connect, int, ENETUNREACH, false, (int a, const void *b, socklen_t c), (a, b, c))
SYSTEM_FAULT(accept, int, EMFILE, true, (int a, void *b, void *c), (a, b, c))
SYSTEM_FAULT(accept4, int, EMFILE, true, (int a, void *b, void *c, int d), (a, b, c, d))
SYSTEM_FAULT(shutdown, int, ENOBUFS, false, (int a, int b), (a, b))
SYSTEM_FAULT(setsockopt, int, ENOBUFS, false, (int a, int b, int c, const void *d, socklen_t e), (a, b, c, d, e))
SYSTEM_FAULT(getsockopt, int, ENOBUFS, false, (int a, int b, int c, void *d, void *e), (a, b, c, d, e))
SYSTEM_FAULT(getsockname, int, ENOBUFS, false, (int a, void *b, void *c), (a, b, c))
SYSTEM_FAULT(getpeername, int, ENOBUFS, false, (int a, void *b, void *c), (a, b, c))
SYSTEM_FAULT(send, ssize_t, ENOBUFS, true, (int a, const void *b, size_t c, int d), (a, b, c, d))
SYSTEM_FAULT(sendmsg, ssize_t, ENOBUFS, true, (int a, const void *b, int c), (a, b, c))
SYSTEM_FAULT(sendmmsg, int, ENOBUFS, true, (int a, void *b, unsigned c, int d), (a, b, c, d))
SYSTEM_FAULT(sendfile64, ssize_t, EIO, true, (int a, int b, void *c, size_t d), (a, b, c, d))
SYSTEM_FAULT(pipe2, int, EMFILE, false, (int *a, int b), (a, b))
SYSTEM_FAULT(splice, ssize_t, ENOMEM, true, (int a, void *b, int c, void *d, size_t e, unsigned f), (a, b, c, d, e, f))
SYSTEM_FAULT(recv, ssize_t, ENOMEM, true, (int a, void *b, size_t c, int d), (a, b, c, d))
SYSTEM_FAULT(recvmsg, ssize_t, ENOMEM, true, (int a, void *b, int c), (a, b, c))
SYSTEM_FAULT(recvmmsg, int, ENOMEM, true, (int a, void *b, unsigned c, int d, void *e), (a, b, c, d, e))

SYSTEM_FAULT(open64, int, EMFILE, false, (const char *a, int b, mode_t c), (a, b, c))
SYSTEM_FAULT(fcntl64, int, EMFILE, false, (int a, int b, long c), (a, b, c))
SYSTEM_FAULT(fstat64, int, EIO, false, (int a, void *b), (a, b))
SYSTEM_FAULT(read, ssize_t, EIO, true, (int a, void *b, size_t c), (a, b, c))
SYSTEM_FAULT(write, ssize_t, EIO, true, (int a, const void *b, size_t c), (a, b, c))
SYSTEM_FAULT(writev, ssize_t, ENOSPC, true, (int a, const void *b, int c), (a, b, c))
SYSTEM_FAULT(pread64, ssize_t, EIO, true, (int a, void *b, size_t c, off_t d), (a, b, c, d))
SYSTEM_FAULT(preadv64, ssize_t, EIO, true, (int a, const void *b, int c, off_t d), (a, b, c, d))
SYSTEM_FAULT(preadv64v2, ssize_t, EIO, true, (int a, const void *b, int c, off_t d, int e), (a, b, c, d, e))
SYSTEM_FAULT(pwrite64, ssize_t, ENOSPC, true, (int a, const void *b, size_t c, off_t d), (a, b, c, d))
SYSTEM_FAULT(pwritev64, ssize_t, ENOSPC, true, (int a, const void *b, int c, off_t d), (a, b, c, d))
SYSTEM_FAULT(ftruncate64, int, EIO, true, (int a, off_t b), (a, b))
SYSTEM_FAULT(fallocate64, int, ENOSPC, true, (int a, int b, off_t c, off_t d), (a, b, c, d))
SYSTEM_FAULT(flock, int, ENOMEM, true, (int a, int b), (a, b))

#ifdef WITH_IO_URING
UV_FAULT(io_uring_queue_init_params, ENOMEM, (unsigned a, void *b, void *c), (a, b, c))
UV_FAULT(io_uring_submit, EAGAIN, (void *a), (a))
UV_FAULT(io_uring_submit_and_get_events, EPERM, (void *a), (a))
#endif
// clang-format on
