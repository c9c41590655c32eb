/* How signal watches take a signal over and give it back. */
#include "child.h"

#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static quern_signal *new_watch(int number) {
    quern_signal *watch = NULL;
    assert_ok(quern_signal_create(runtime(), number, &watch));
    return watch;
}

static void check_arrival(quern_signal *watch) {
    struct probe *probe = new_probe();
    assert_ok(quern_signal_wait(&probe->op, watch, pool(), probe_done));
    assert_transfers(probe, 1);
}

static void do_nothing(int number) {
    (void)number;
}

static void set_handler(int number, void (*handler)(int)) {
    assert_int_equal(sigaction(number, &(struct sigaction){.sa_handler = handler}, NULL), 0);
}

static void send_hang_ups(void *stop) {
    /* A thread that wakes often runs at once, and so in the middle of others' work. */
    while (!atomic_load((atomic_bool *)stop)) {
        kill(getpid(), SIGHUP);
        nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL);
    }
}

static void watch_again_and_again(void *is_ignored) {
    set_handler(SIGHUP, *(bool *)is_ignored ? SIG_IGN : do_nothing);
    runtime();
    atomic_bool *stop = NEW(atomic_bool);
    struct thread *sender = start_thread(send_hang_ups, stop);
    for (int i = 0; i < 1000; i++)
        quern_signal_destroy(new_watch(SIGHUP));
    atomic_store(stop, true);
    join_thread(sender);
}

TEST(an_ignored_signal_never_kills_while_watches_come_and_go) {
    assert_true(child_succeeds(watch_again_and_again, &(bool){true}));
}

TEST(a_handled_signal_never_kills_while_watches_come_and_go) {
    assert_true(child_succeeds(watch_again_and_again, &(bool){false}));
}

static void watch_blocked_signal(void *unused) {
    (void)unused;
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    quern_signal *watch = new_watch(SIGUSR1);
    kill(getpid(), SIGUSR1);
    check_arrival(watch);
    quern_signal_destroy(watch);
    /* Now it is the program's again, and would end the process if a thread of Quern's took it. */
    kill(getpid(), SIGUSR1);
    settle();
    int number;
    assert_int_equal(sigwait(&set, &number), 0);
}

TEST(a_watch_gets_a_signal_that_all_of_the_programs_threads_block) {
    assert_true(child_succeeds(watch_blocked_signal, NULL));
}

static void close_on_arrival(uv_signal_t *handle, int number) {
    (void)number;
    uv_close((uv_handle_t *)handle, NULL);
}

static void share_with_libuv(void *watch_is_first) {
    uv_loop_t *loop = NEW(uv_loop_t);
    uv_signal_t *handle = NEW(uv_signal_t);
    assert_int_equal(uv_loop_init(loop), 0);
    uv_signal_init(loop, handle);
    quern_signal *watch = *(bool *)watch_is_first ? new_watch(SIGUSR1) : NULL;
    assert_int_equal(uv_signal_start(handle, close_on_arrival, SIGUSR1), 0);
    if (!watch)
        watch = new_watch(SIGUSR1);
    raise(SIGUSR1);
    uv_run(loop, UV_RUN_DEFAULT);
    check_arrival(watch);
    raise(SIGUSR1);
    check_arrival(watch);
}

TEST(a_watch_shares_a_signal_with_a_libuv_handle_and_outlasts_it) {
    assert_true(child_succeeds(share_with_libuv, &(bool){true}));
    assert_true(child_succeeds(share_with_libuv, &(bool){false}));
}

TEST(a_signal_sent_right_after_a_fork_ends_the_child) {
    /* ThreadSanitizer holds a signal back, and drops it if its handler has gone meanwhile. */
    if (DEFERS_SIGNALS)
        skip();
    new_watch(SIGTERM);
    for (int i = 0; i < 20; i++) {
        pid_t child = fork();
        assert_true(child >= 0);
        if (child == 0) {
            uv_sleep((unsigned)(PATIENCE_NS / QUERN_MILLISECOND));
            _exit(0);
        }
        kill(child, SIGTERM);
        int status;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
    }
}
