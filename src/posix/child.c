/* services/child.h for Unix systems.
 *
 * Each running child has a descriptor that becomes readable when it ends, whoever collects it and
 * whatever becomes of SIGCHLD. On Linux that is a pidfd, which also names the child in signals and
 * waits, so they cannot reach a later process with the same ID. Elsewhere, and where pidfds are
 * refused, it is a socket that a small thread shuts down; there a signal is sent only after the
 * system has confirmed that the ID is still that of a running child. */
#include "services/child.h"

#include "base/status.h"
#include "base/system.h"
#include "base/thread.h"
#include "posix/facilities.h"
#include "posix/sigchld.h"
#include "posix/spawn.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#if defined(__linux__) && !defined(QUERN_BASIC_POSIX)
#define HAVE_PIDFD
#include <sys/ioctl.h>
#include <sys/syscall.h>
#endif

enum {
    WAITER_STACK_SIZE = 256 * 1024,
    STOPPED_CHILD_PAUSE_NS = 50000000,
    ID_IS_PIDFD = 3 /* P_PIDFD, which older C libraries lack. */
};

/* These return 0 with `*result` filled in, QUERN_EAGAIN if the child has not ended, or QUERN_ESRCH
 * if it is no child of this process's any more. */

static int wait_for_id(idtype_t type, id_t id, int options, quern_exit *result) {
    siginfo_t info = {0};
    while (waitid(type, id, &info, WEXITED | options) < 0)
        if (errno != EINTR)
            return QUERN_ESRCH;
    /* macOS reports a child that has stopped, too. */
    bool killed = info.si_code == CLD_KILLED || info.si_code == CLD_DUMPED;
    if (info.si_pid == 0 || !(killed || info.si_code == CLD_EXITED))
        return QUERN_EAGAIN;
    *result = killed ? (quern_exit){-1, info.si_status} : (quern_exit){info.si_status & 0xFF, 0};
    return 0;
}

static int wait_for_child(const struct child *child, int options, quern_exit *result) {
    return child->has_pidfd
               ? wait_for_id((idtype_t)ID_IS_PIDFD, (id_t)child->descriptor, options, result)
               : wait_for_id(P_PID, (id_t)child->id, options, result);
}

static int peek(const struct child *child) {
    return wait_for_child(child, WNOHANG | WNOWAIT, &(quern_exit){0});
}

#ifdef HAVE_PIDFD

/* If the child has been collected elsewhere already, its ID may be another process's. */
static bool open_pidfd(struct child *child) {
    child->descriptor = (int)syscall(SYS_pidfd_open, (pid_t)child->id, 0);
    child->has_pidfd = child->descriptor >= 0;
    if (child->has_pidfd && peek(child) == QUERN_ESRCH) {
        close(child->descriptor);
        child->has_pidfd = false;
    }
    return child->has_pidfd;
}

static int send_signal(const struct child *child, int number) {
    return child->has_pidfd
               ? (int)syscall(SYS_pidfd_send_signal, child->descriptor, number, NULL, 0)
               : kill((pid_t)child->id, number);
}

/* Since Linux 6.15 a pidfd tells how its process ended, whoever collected it. This is the first
 * version of struct pidfd_info, with PIDFD_GET_INFO and PIDFD_INFO_EXIT. */
static int recover_exit(const struct child *child, quern_exit *result) {
    const uint64_t exit_bit = 1 << 3;
    struct {
        uint64_t mask, cgroup;
        uint32_t ids[11];
        int32_t status;
    } info = {.mask = exit_bit};
    if (!child->has_pidfd || ioctl(child->descriptor, _IOWR(0xFF, 11, info), &info) < 0)
        return QUERN_ESRCH;
    if (!(info.mask & exit_bit))
        return QUERN_EAGAIN; /* The other wait has claimed the child, and is about to return. */
    *result = WIFSIGNALED(info.status) ? (quern_exit){-1, WTERMSIG(info.status)}
                                       : (quern_exit){WEXITSTATUS(info.status), 0};
    return 0;
}

#else

static bool open_pidfd(struct child *child) {
    (void)child;
    return false;
}

static int send_signal(const struct child *child, int number) {
    return kill((pid_t)child->id, number);
}

static int recover_exit(const struct child *child, quern_exit *result) {
    (void)child;
    (void)result;
    return QUERN_ESRCH;
}

#endif

/* A thread that waits for one child. It may outlive the runtime, and so its allocator. */
struct waiter {
    id_t id;
    int socket; /* To shut down when the child has ended; or -1, to collect the child instead. */
};

static void run_waiter(void *argument) {
    struct waiter waiter = *(struct waiter *)argument;
    free(argument);
    int options = waiter.socket < 0 ? 0 : WNOWAIT;
    while (wait_for_id(P_PID, waiter.id, options, &(quern_exit){0}) == QUERN_EAGAIN)
        system_sleep(STOPPED_CHILD_PAUSE_NS);
    if (waiter.socket < 0) {
        sigchld_release_exit_codes();
        return;
    }
    /* A close alone would not be seen while a forked process has a copy. */
    shutdown(waiter.socket, SHUT_WR);
    close(waiter.socket);
}

static int start_waiter(struct child *child, int socket) {
    struct waiter *waiter = malloc(sizeof *waiter);
    if (!waiter)
        return QUERN_ENOMEM;
    *waiter = (struct waiter){(id_t)child->id, socket};
    int status = thread_start(&child->waiter, WAITER_STACK_SIZE, run_waiter, waiter);
    if (status < 0)
        free(waiter);
    return status;
}

static int open_waiter_socket(struct child *child) {
    uv_os_sock_t ends[2];
    int status = status_from_uv(uv_socketpair(SOCK_STREAM, 0, ends, 0, 0));
    if (status < 0)
        return status;
    status = start_waiter(child, ends[1]);
    if (status == 0) {
        child->descriptor = ends[0];
    } else {
        close(ends[0]);
        close(ends[1]);
    }
    return status;
}

static void stop_watching(struct child *child, bool runs) {
    bool has_waiter = child->descriptor >= 0 && !child->has_pidfd;
    if (has_waiter && runs)
        pthread_detach(child->waiter);
    else if (has_waiter)
        uv_thread_join(&child->waiter);
    if (child->handle.any.loop)
        uv_poll_stop(&child->handle.poll);
    sigchld_end_parenting();
}

void child_release(struct child *child) {
    if (child->descriptor >= 0)
        close(child->descriptor);
}

static void collect(uv_poll_t *poll, int error, int events) {
    (void)events;
    struct child *child = QUERN_CONTAINER_OF(poll, struct child, handle.poll);
    quern_exit result = {-1, 0};
    int status = wait_for_child(child, WNOHANG, &result);
    if (status == QUERN_ESRCH)
        status = recover_exit(child, &result);
    /* A debugger, too, can hold an ended child for a moment. The descriptor stays readable. */
    if (status == QUERN_EAGAIN) {
        if (error < 0)
            uv_poll_start(poll, UV_READABLE, collect);
        system_yield();
        return;
    }
    stop_watching(child, false);
    sigchld_release_exit_codes();
    child->ended(child, status, result);
}

/* If the child cannot be watched, this kills and collects it. */
static int watch(struct child *child, uv_loop_t *loop) {
    int status = 0;
    if (!open_pidfd(child)) {
        child->descriptor = -1;
        status = open_waiter_socket(child);
    }
    if (status == 0)
        status = status_from_uv(uv_poll_init(loop, &child->handle.poll, child->descriptor));
    if (status == 0)
        status = status_from_uv(uv_poll_start(&child->handle.poll, UV_READABLE, collect));
    if (status < 0 && (child_signal(child, SIGKILL) == 0 || peek(child) == 0))
        wait_for_id(P_PID, (id_t)child->id, 0, &(quern_exit){0});
    return status;
}

int child_start(struct child *child, uv_loop_t *loop, const struct child_options *options) {
    sigchld_keep_exit_codes();
    sigchld_begin_parenting();
    child->descriptor = -1;
    pid_t id = 0;
    int status = spawn_program(options, &id);
    child->id = id;
    if (status == 0)
        status = watch(child, loop);
    if (status < 0) {
        stop_watching(child, false);
        if (!child->handle.any.loop)
            child_release(child);
        sigchld_release_exit_codes();
    }
    return status;
}

int child_signal(struct child *child, int number) {
    if (peek(child) != QUERN_EAGAIN)
        return QUERN_ESRCH;
    return send_signal(child, number) == 0 ? 0 : status_from_system(errno);
}

void child_detach(struct child *child) {
    bool runs = wait_for_child(child, WNOHANG, &(quern_exit){0}) == QUERN_EAGAIN;
    stop_watching(child, runs);
    if (runs && start_waiter(child, -1) == 0)
        pthread_detach(child->waiter);
    else
        sigchld_release_exit_codes();
}
