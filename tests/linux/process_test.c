/* What Linux can show about child processes. */
#include "child.h"
#include "connection.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static quern_process *spawn_reader(quern_handle **input) {
    quern_process_config config = {.arguments =
                                       (const char *[]){"sh", "-c", "read line; exit 7", NULL},
                                   .stdio = {QUERN_STDIO_PIPE}};
    quern_process *process = NULL;
    quern_handle *streams[3];
    assert_ok(quern_process_spawn(pool(), &config, &process, streams));
    *input = streams[QUERN_STDIN];
    return process;
}

static struct probe *start_wait(quern_process *process, quern_exit *result) {
    struct probe *probe = new_probe();
    assert_ok(quern_process_wait(&probe->op, process, result, pool(), probe_done));
    return probe;
}

/* Unlike poll, epoll_wait fails even for a signal that turns out to have no effect. */
TEST(the_end_of_a_child_does_not_interrupt_the_program) {
    int set = (int)own_peer(epoll_create1(EPOLL_CLOEXEC))->peer;
    for (int round = 0; round < 10; round++) {
        quern_handle *input;
        struct probe *wait = start_wait(spawn_reader(&input), NEW(quern_exit));
        start_close(input);
        struct epoll_event event;
        assert_int_equal(epoll_wait(set, &event, 1, 20), 0);
        assert_completes(wait, QUERN_OK);
    }
}

#ifndef QUERN_BASIC_POSIX
static void spawn_many(void *done) {
    quern_process_config config = {.arguments = (const char *[]){"true", NULL}};
    quern_process *process;
    for (int i = 0; i < 50 && quern_process_spawn(pool(), &config, &process, NULL) == 0; i++)
        counter_add(done);
}
#endif

TEST(children_that_end_during_a_spawn_do_not_interrupt_the_program) {
#ifdef QUERN_BASIC_POSIX
    skip(); /* That build runs the code for macOS, which relies on its way of dropping signals. */
#else
    int set = (int)own_peer(epoll_create1(EPOLL_CLOEXEC))->peer;
    struct counter *done = NEW(struct counter);
    runtime();
    start_thread(spawn_many, done);
    struct epoll_event event;
    for (uint64_t give_up_ns = quern_now() + PATIENCE_NS; counter_value(done) < 50;) {
        assert_true(quern_now() < give_up_ns);
        assert_int_equal(epoll_wait(set, &event, 1, 20), 0);
    }
#endif
}

static atomic_int forks;

static void count_fork(void) {
    atomic_fetch_add(&forks, 1);
}

/* The cost of a fork grows with the memory in use. */
TEST(spawning_does_not_fork) {
    assert_int_equal(pthread_atfork(count_fork, NULL, NULL), 0);
    quern_handle *input;
    spawn_reader(&input);
#ifdef __SANITIZE_THREAD__
    if (atomic_load(&forks) != 0)
        skip(); /* It turns a vfork into a fork. */
#endif
    assert_int_equal(atomic_load(&forks), 0);
}

static void refuse_pidfds(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_pidfd_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {COUNT_OF(rules), rules};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) < 0)
        child_skip();
}

static void use_children_without_pidfds(void *unused) {
    (void)unused;
    refuse_pidfds();
    quern_handle *input;
    quern_exit *result = NEW(quern_exit);
    struct probe *wait = start_wait(spawn_reader(&input), result);
    assert_pending(wait);
    start_close(input);
    assert_completes(wait, QUERN_OK);
    assert_int_equal(result->code, 7);

    quern_process *process = spawn_reader(&input);
    assert_ok(quern_process_kill(process, SIGTERM));
    assert_completes(start_wait(process, result), QUERN_OK);
    assert_int_equal(result->signal, SIGTERM);

    spawn_reader(&input);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_true(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
}

TEST(children_work_where_the_kernel_has_no_pidfds) {
    assert_true(child_succeeds(use_children_without_pidfds, NULL));
}

/* It runs as the first process of a PID namespace, and so can choose the next ID there. */
static void reuse_a_childs_id(bool without_pidfds) {
    quern_process *process;
    pid_t id;
    int rounds = 0;
    do {
        assert_true(++rounds < 1000);
        quern_handle *input;
        id = (pid_t)quern_process_id(process = spawn_reader(&input));
        kill(id, SIGKILL);
    } while (waitpid(id, NULL, 0) != id);
    /* Without a pidfd, Quern must notice the end before the program's next child gets the ID. */
    if (without_pidfds)
        assert_completes(start_wait(process, NEW(quern_exit)), QUERN_ESRCH);

    pid_t other = 0;
    for (rounds = 0; other != id; rounds++) {
        assert_true(rounds < 1000);
        FILE *last = fopen("/proc/sys/kernel/ns_last_pid", "we");
        if (!last || fprintf(last, "%d", (int)id - 1) < 0 || fclose(last) != 0)
            child_skip();
        if ((other = fork()) == 0)
            _exit(pause());
    }
    assert_status(quern_process_kill(process, SIGKILL), QUERN_ESRCH);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    /* A process that has been sent SIGKILL would report that, and not stop. */
    int status;
    assert_int_equal(kill(other, SIGSTOP), 0);
    assert_int_equal(waitpid(other, &status, WUNTRACED), other);
    assert_true(WIFSTOPPED(status));
}

static void enter_pid_namespace(void *without_pidfds) {
    if (*(bool *)without_pidfds)
        refuse_pidfds();
    if (unshare(CLONE_NEWPID) < 0 && unshare(CLONE_NEWUSER | CLONE_NEWPID) < 0)
        child_skip();
    pid_t first = fork();
    if (first == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        reuse_a_childs_id(*(bool *)without_pidfds);
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(first, &status, 0), first);
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 1);
}

TEST(neither_a_kill_nor_shutdown_reaches_a_process_that_has_a_childs_old_id) {
#ifndef QUERN_BASIC_POSIX /* That build never uses pidfds. */
    assert_true(child_succeeds(enter_pid_namespace, &(bool){false}));
#endif
    assert_true(child_succeeds(enter_pid_namespace, &(bool){true}));
}

static atomic_bool refuses_polls;
static atomic_int polls_closed_late;

int __real_uv_poll_start(uv_poll_t *poll, int events, uv_poll_cb ready);
int __wrap_uv_poll_start(uv_poll_t *poll, int events, uv_poll_cb ready);
void __real_uv_close(uv_handle_t *handle, uv_close_cb closed);
void __wrap_uv_close(uv_handle_t *handle, uv_close_cb closed);

int __wrap_uv_poll_start(uv_poll_t *poll, int events, uv_poll_cb ready) {
    return atomic_exchange(&refuses_polls, false) ? UV_ENOMEM
                                                  : __real_uv_poll_start(poll, events, ready);
}

void __wrap_uv_close(uv_handle_t *handle, uv_close_cb closed) {
    int descriptor;
    if (handle->type == UV_POLL && uv_fileno(handle, &descriptor) == 0 &&
        fcntl(descriptor, F_GETFD) < 0)
        atomic_fetch_add(&polls_closed_late, 1);
    __real_uv_close(handle, closed);
}

/* Last, since it leaves a detached thread, whose work a later fork would not be ordered after. */
TEST(the_descriptor_of_a_child_that_fails_or_is_left_running_is_closed_after_its_handle) {
    quern_process_config config = {.arguments = (const char *[]){"true", NULL}};
    quern_process *process;
    quern_handle *input;
    runtime();
    atomic_store(&polls_closed_late, 0);
    atomic_store(&refuses_polls, true);
    assert_status(quern_process_spawn(pool(), &config, &process, NULL), QUERN_ENOMEM);
    assert_int_equal(atomic_load(&polls_closed_late), 0);

    process = spawn_reader(&input);
    pid_t id = (pid_t)quern_process_id(process);
    quern_process_destroy(process);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_int_equal(atomic_load(&polls_closed_late), 0);
    assert_eventually(kill(id, 0) < 0); /* Its input has ended. */
}
