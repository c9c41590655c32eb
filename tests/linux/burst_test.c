/* Bursts of signals and file events that pile up while the service thread cannot run. */
#include "child.h"
#include "files.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* More than a pipe of 64 KiB can report. */
#define SIGNAL_COUNT 5000

/* `victim` stops itself once it is ready, and goes on after `burst`. */
static void run_stopped(void (*victim)(void), void (*burst)(void)) {
    pid_t id = fork();
    assert_true(id >= 0);
    if (id == 0) {
        victim();
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(id, &status, WUNTRACED), id);
    assert_true(WIFSTOPPED(status));
    burst();
    kill(id, SIGCONT);
    assert_int_equal(waitpid(id, &status, 0), id);
    assert_int_equal(status, 0);
}

static size_t await_arrivals(quern_signal *watch) {
    struct probe *probe = new_probe();
    assert_ok(quern_signal_wait(&probe->op, watch, pool(), probe_done));
    assert_completes(probe, QUERN_OK);
    return probe->op.bytes;
}

static atomic_bool is_held;

static void hold_thread_in_handler(int number) {
    (void)number;
    atomic_store(&is_held, true);
    while (atomic_load(&is_held))
        uv_sleep(1);
}

/* Only the service thread accepts a watched signal that the program blocks. */
static void hold_service_thread(void) {
    quern_signal *watch;
    assert_ok(quern_signal_create(runtime(), SIGHUP, &watch));
    sigaction(SIGHUP, &(struct sigaction){.sa_handler = hold_thread_in_handler}, NULL);
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    kill(getpid(), SIGHUP);
    assert_eventually(atomic_load(&is_held));
}

static void run_signal_burst(void *unused) {
    (void)unused;
    /* ThreadSanitizer runs handlers at times of its own choosing. */
    if (DEFERS_SIGNALS)
        child_skip();
    quern_signal *noisy, *quiet;
    assert_ok(quern_signal_create(runtime(), SIGUSR1, &noisy));
    assert_ok(quern_signal_create(runtime(), SIGUSR2, &quiet));
    hold_service_thread();
    for (int i = 0; i < SIGNAL_COUNT; i++)
        raise(SIGUSR1);
    raise(SIGUSR2);
    atomic_store(&is_held, false);
    assert_int_equal(await_arrivals(quiet), 1);
    assert_int_equal(await_arrivals(noisy), SIGNAL_COUNT);
}

TEST(a_burst_of_one_signal_is_counted_and_hides_no_other) {
    assert_true(child_succeeds(run_signal_burst, NULL));
}

struct awaited_event {
    struct probe *probe;
    quern_watch_event *event;
};

static struct awaited_event ask_for_event(quern_watch *watch) {
    struct awaited_event next = {new_probe(), NEW(quern_watch_event)};
    assert_ok(quern_watch_next(&next.probe->op, watch, next.event, pool(), probe_done));
    return next;
}

static unsigned changes_of(struct awaited_event next) {
    assert_completes(next.probe, QUERN_OK);
    return next.event->changes;
}

static long kernel_queue_length;

static void await_overflow(void) {
    quern_watch *busy, *quiet;
    assert_ok(quern_watch_create(runtime(), "busy", 0, &busy));
    assert_ok(quern_watch_create(runtime(), "quiet", 0, &quiet));
    /* Asked for in advance, since an overflow that nobody has taken covers later events too. */
    struct awaited_event first = ask_for_event(quiet), second = ask_for_event(quiet);
    raise(SIGSTOP);
    assert_int_equal(changes_of(first), QUERN_WATCH_OVERFLOW);
    /* The file's replacement was among the lost events. */
    assert_true(changes_of(second) & QUERN_WATCH_RENAMED);
    make_file("quiet", 1);
    assert_int_equal(changes_of(ask_for_event(quiet)), QUERN_WATCH_CHANGED);
}

static void flood_kernel_queue(void) {
    /* The kernel merges an event with an equal one just before it. */
    for (long i = 0; i <= kernel_queue_length; i++)
        chmod(i % 2 ? "busy/a" : "busy/b", 0600);
    rename("draft", "quiet");
}

static void run_event_burst(void *unused) {
    (void)unused;
    char text[32];
    FILE *limit = fopen("/proc/sys/fs/inotify/max_queued_events", "r");
    if (!limit || !fgets(text, sizeof text, limit) ||
        (kernel_queue_length = strtol(text, NULL, 10)) > 1 << 20)
        child_skip();
    assert_int_equal(chdir(new_folder()), 0);
    assert_int_equal(mkdir("busy", 0700), 0);
    const char *files[] = {"busy/a", "busy/b", "quiet", "draft"};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        make_file(files[i], 0);
    run_stopped(await_overflow, flood_kernel_queue);
}

TEST(an_overflow_of_the_kernels_queue_is_reported_to_every_watch) {
    assert_true(child_succeeds(run_event_burst, NULL));
}
