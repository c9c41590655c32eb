/* Signal watches and child processes, where Unix can show more than the contract. */
#include "child.h"
#include "connection.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_int own_arrivals;

static void own_handler(int number, siginfo_t *info, void *context) {
    (void)number, (void)info, (void)context;
    atomic_fetch_add(&own_arrivals, 1);
}

static void reset_signals(void *unused) {
    (void)unused;
    signal(SIGUSR1, SIG_DFL);
    signal(SIGUSR2, SIG_DFL);
}

static void install_own_handler(int number) {
    struct sigaction action = {.sa_sigaction = own_handler, .sa_flags = SA_SIGINFO};
    sigemptyset(&action.sa_mask);
    assert_int_equal(sigaction(number, &action, NULL), 0);
    defer(reset_signals, NULL);
}

static struct sigaction action_of(int number) {
    struct sigaction action;
    assert_int_equal(sigaction(number, NULL, &action), 0);
    return action;
}

static bool has_own_handler(int number) {
    struct sigaction action = action_of(number);
    return (action.sa_flags & SA_SIGINFO) && action.sa_sigaction == own_handler;
}

static quern_signal *new_watch(quern_runtime *owner, int number) {
    quern_signal *watch = NULL;
    assert_ok(quern_signal_create(owner, number, &watch));
    return watch;
}

static struct probe *start_wait(struct probe *probe, quern_runtime *owner, quern_signal *watch) {
    assert_ok(quern_signal_wait(&probe->op, watch, quern_pool(owner), probe_done));
    return probe;
}

TEST(each_watch_sees_a_signal_and_none_is_lost_between_waits) {
    quern_runtime *first = runtime(), *second = start_runtime((quern_config){0});
    quern_signal *eager = new_watch(first, SIGUSR1), *lazy = new_watch(second, SIGUSR1);
    struct probe *other = start_wait(new_probe(), first, new_watch(first, SIGUSR2));
    for (int i = 0; i < 5; i++) {
        struct probe *wait = start_wait(new_probe(), first, eager);
        assert_int_equal(kill(getpid(), SIGUSR1), 0);
        assert_transfers(wait, 1);
    }
    size_t total = 0;
    while (total < 5) {
        struct probe *wait = start_wait(new_probe(), second, lazy);
        assert_completes(wait, QUERN_OK);
        total += wait->op.bytes;
    }
    assert_int_equal(total, 5);
    assert_pending(other);
    assert_pending(start_wait(new_probe(), second, lazy));
}

TEST(the_earlier_handling_returns_with_the_last_watch_and_no_other_changes) {
    install_own_handler(SIGUSR1);
    signal(SIGUSR2, SIG_IGN);
    quern_runtime *first = runtime(), *second = start_runtime((quern_config){0});
    quern_signal *one = new_watch(first, SIGUSR1), *two = new_watch(second, SIGUSR1);
    assert_true(action_of(SIGUSR2).sa_handler == SIG_IGN);
    quern_signal_destroy(one);
    int before = atomic_load(&own_arrivals);
    raise(SIGUSR1);
    assert_transfers(start_wait(new_probe(), second, two), 1);
    assert_int_equal(atomic_load(&own_arrivals), before);
    quern_signal_destroy(two);
    assert_true(has_own_handler(SIGUSR1));

    new_watch(second, SIGUSR2);
    assert_true(action_of(SIGUSR2).sa_handler != SIG_IGN);
    assert_ok(end_runtime(second, 0, PATIENCE_NS, NULL));
    assert_true(action_of(SIGUSR2).sa_handler == SIG_IGN);
    assert_status(quern_signal_create(first, SIGSTOP, &one), QUERN_EINVAL);
}

static void close_on_arrival(uv_signal_t *handle, int number) {
    (void)number;
    uv_close((uv_handle_t *)handle, NULL);
}

TEST(a_watch_shares_a_signal_with_the_programs_own_libuv_loop) {
    uv_loop_t *loop = NEW(uv_loop_t);
    uv_signal_t *handle = NEW(uv_signal_t);
    assert_int_equal(uv_loop_init(loop), 0);
    for (int quern_goes_first = 0; quern_goes_first < 2; quern_goes_first++) {
        uv_signal_init(loop, handle);
        assert_int_equal(uv_signal_start(handle, close_on_arrival, SIGUSR1), 0);
        quern_signal *watch = new_watch(runtime(), SIGUSR1);
        if (quern_goes_first)
            quern_signal_destroy(watch);
        raise(SIGUSR1);
        uv_run(loop, UV_RUN_DEFAULT);
        if (!quern_goes_first)
            quern_signal_destroy(watch);
        assert_true(action_of(SIGUSR1).sa_handler == SIG_DFL);
    }
    assert_int_equal(uv_loop_close(loop), 0);
}

static quern_process *spawn_shell(const char *script, quern_handle **streams) {
    quern_process_config config = {.arguments = (const char *[]){"sh", "-c", script, NULL}};
    for (int i = 0; streams && i < 3; i++)
        config.stdio[i] = QUERN_STDIO_PIPE;
    quern_process *process = NULL;
    assert_ok(quern_process_spawn(pool(), &config, &process, streams));
    return process;
}

static int64_t exit_code_of(quern_process *process) {
    struct probe *probe = new_probe();
    quern_exit *result = NEW(quern_exit);
    assert_ok(quern_process_wait(&probe->op, process, result, pool(), probe_done));
    assert_completes(probe, QUERN_OK);
    return result->code;
}

struct inheritance {
    quern_runtime *runtime;
    quern_signal *signal;
    quern_watch *watch;
    quern_process *process;
};

static void use_inheritance(void *argument) {
    struct inheritance *old = argument, made;
    quern_executor *executor = quern_pool(old->runtime);
    quern_op *op = NEW(quern_op);
    quern_process_config config = {.arguments = (const char *[]){"true", NULL}};
    const int results[] = {
        quern_signal_create(old->runtime, SIGUSR1, &made.signal),
        quern_signal_wait(op, old->signal, executor, probe_done),
        quern_watch_create(old->runtime, ".", 0, &made.watch),
        quern_watch_next(op, old->watch, NEW(quern_watch_event), executor, probe_done),
        quern_process_spawn(executor, &config, &made.process, NULL),
        quern_process_wait(op, old->process, NEW(quern_exit), executor, probe_done),
        quern_process_kill(old->process, SIGKILL),
        quern_resolve(op, executor, "localhost", 1, 0, NEW(quern_address), 1, probe_done),
        quern_connect_by_name(op, executor, "localhost", 1, NULL, probe_done),
    };
    for (size_t i = 0; i < COUNT_OF(results); i++)
        assert_status(results[i], QUERN_EFORKED);
    quern_signal_destroy(old->signal);
    quern_watch_destroy(old->watch);
    quern_process_destroy(old->process);
    assert_true(has_own_handler(SIGUSR1));
    raise(SIGUSR1);
    /* A sanitizer's or qemu-user's own state does not survive a fork while other threads run. */
    if (INSTRUMENTED)
        return;
    quern_runtime *fresh = start_runtime((quern_config){0});
    struct probe *wait = start_wait(new_probe(), fresh, new_watch(fresh, SIGUSR1));
    raise(SIGUSR1);
    assert_transfers(wait, 1);
    assert_ok(end_runtime(fresh, 0, PATIENCE_NS, NULL));
    assert_true(has_own_handler(SIGUSR1));
}

TEST(a_forked_child_gets_its_own_signals_and_cannot_use_its_parents_services) {
    install_own_handler(SIGUSR1);
    quern_handle *streams[3];
    struct inheritance old = {runtime(), new_watch(runtime(), SIGUSR1), NULL,
                              spawn_shell("read line", streams)};
    assert_ok(quern_watch_create(runtime(), ".", 0, &old.watch));
    struct probe *wait = start_wait(new_probe(), runtime(), old.signal);
    assert_true(child_succeeds(use_inheritance, &old));
    assert_pending(wait);
    assert_ok(quern_process_kill(old.process, 0));
    raise(SIGUSR1);
    assert_transfers(wait, 1);
}

static size_t count_open(void) {
    size_t count = 0;
    for (int descriptor = 0; descriptor < 256; descriptor++)
        count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

static void spawn_in_every_way(void) {
    quern_handle *streams[3];
    assert_int_equal(exit_code_of(spawn_shell("exit 3", streams)), 3);
    spawn_shell("trap '' TERM; read line", streams);
    quern_process_config config = {.arguments = (const char *[]){"/dev/null", NULL},
                                   .stdio = {QUERN_STDIO_PIPE, QUERN_STDIO_PIPE, QUERN_STDIO_PIPE}};
    quern_process *process;
    assert_status(quern_process_spawn(pool(), &config, &process, streams), QUERN_EACCES);
    assert_int_equal(harness_end(NULL), 0);
}

TEST(no_child_zombie_or_descriptor_outlives_the_runtime) {
    /* libuv keeps a few descriptors for the life of the process. */
    spawn_in_every_way();
    size_t open = count_open();
    spawn_in_every_way();
    assert_int_equal(count_open(), open);
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
    assert_int_equal(errno, ECHILD);
}

TEST(a_child_that_was_given_up_is_collected_when_it_ends) {
    quern_handle *streams[3];
    quern_process *process = spawn_shell("read line", streams);
    pid_t id = (pid_t)quern_process_id(process);
    quern_process_destroy(process);
    assert_completes(start_close(streams[QUERN_STDIN]), QUERN_OK);
    /* A zombie can still be signalled. */
    assert_eventually(kill(id, 0) != 0);
}

TEST(many_children_that_end_together_each_report_their_own_code) {
    const char *scripts[] = {"exit 0", "exit 1", "exit 255"};
    const int codes[] = {0, 1, 255};
    quern_process *processes[24];
    for (size_t i = 0; i < COUNT_OF(processes); i++)
        processes[i] = spawn_shell(scripts[i % 3], NULL);
    for (size_t i = 0; i < COUNT_OF(processes); i++)
        assert_int_equal(exit_code_of(processes[i]), codes[i % 3]);
}

TEST(arguments_past_the_systems_limit_are_refused) {
    char *text = memset(scratch(16 * MIB + 1), 'x', 16 * MIB);
    quern_process_config config = {.arguments = (const char *[]){"/bin/sh", text, NULL}};
    quern_process *process;
    assert_status(quern_process_spawn(pool(), &config, &process, NULL), QUERN_EMSGSIZE);
}

TEST(idle_services_use_no_processor) {
    quern_handle *streams[3];
    quern_watch *watch;
    spawn_shell("read line", streams);
    start_wait(new_probe(), runtime(), new_watch(runtime(), SIGUSR1));
    assert_ok(quern_watch_create(runtime(), "/bin/sh", 0, &watch));
    assert_true(process_rests());
}
