/* Child processes in a program that has its own ideas about signals, children and descriptors. */
#include "child.h"
#include "connection.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORDS(...) ((const char *[]){__VA_ARGS__, NULL})
#define SHELL(script) WORDS("sh", "-c", script)

static quern_process *spawn(quern_process_config config) {
    quern_process *process = NULL;
    assert_ok(quern_process_spawn(pool(), &config, &process, NULL));
    return process;
}

static struct probe *start_wait(quern_process *process) {
    struct probe *probe = new_probe();
    quern_exit *result = probe->op.context = NEW(quern_exit);
    assert_ok(quern_process_wait(&probe->op, process, result, pool(), probe_done));
    return probe;
}

static quern_exit exit_of(quern_process *process) {
    struct probe *wait = start_wait(process);
    assert_completes(wait, QUERN_OK);
    return *(quern_exit *)wait->op.context;
}

static int64_t code_of(quern_process_config config) {
    return exit_of(spawn(config)).code;
}

/* A child that exits with 7 once `*gate` is closed, which the runtime's end does not do. */
static quern_process *spawn_gated(int *gate) {
    int ends[2];
    assert_int_equal(uv_pipe(ends, 0, 0), 0);
    int input = dup(STDIN_FILENO);
    dup2(ends[0], STDIN_FILENO);
    quern_process *process = spawn((quern_process_config){.arguments = SHELL("read line; exit 7")});
    dup2(input, STDIN_FILENO);
    close(input);
    close(ends[0]);
    *gate = ends[1];
    return process;
}

static sigset_t block(int number) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    pthread_sigmask(SIG_BLOCK, &only, NULL);
    return only;
}

static bool is_blocked(int number) {
    sigset_t set;
    pthread_sigmask(SIG_BLOCK, NULL, &set);
    return sigismember(&set, number) == 1;
}

static bool is_pending(int number) {
    sigset_t set;
    return sigpending(&set) == 0 && sigismember(&set, number) == 1;
}

static bool sigchld_action_is(void (*handler)(int)) {
    struct sigaction action;
    return sigaction(SIGCHLD, NULL, &action) == 0 && action.sa_handler == handler;
}

static void wait_with_sigchld_blocked(void *unused) {
    (void)unused;
    block(SIGCHLD);
    int gate;
    quern_process *process = spawn_gated(&gate);
    assert_true(sigchld_action_is(SIG_DFL));
    close(gate);
    assert_int_equal(exit_of(process).code, 7);
    assert_eventually(is_pending(SIGCHLD));
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
}

TEST(a_program_that_blocks_sigchld_gets_both_the_exit_code_and_the_signal) {
    assert_true(child_succeeds(wait_with_sigchld_blocked, NULL));
}

static void wait_with_sigchld_ignored(void *unused) {
    (void)unused;
    signal(SIGCHLD, SIG_IGN);
    int gate;
    quern_process *process = spawn_gated(&gate);
    for (int i = 0; i < 10; i++)
        assert_int_equal(code_of((quern_process_config){.arguments = SHELL("exit 3")}), 3);
    pid_t own = fork();
    if (own == 0)
        _exit(0);
    close(gate);
    assert_int_equal(exit_of(process).code, 7);
    assert_true(sigchld_action_is(SIG_IGN));
    assert_eventually(kill(own, 0) != 0);
}

TEST(a_program_that_ignores_sigchld_gets_exit_codes_and_no_zombies) {
    assert_true(child_succeeds(wait_with_sigchld_ignored, NULL));
}

TEST(a_wait_ends_when_the_program_collects_the_child_itself) {
    /* The two race for the child, and the program usually wins. */
    for (int round = 0; round < 20; round++) {
        int gate;
        quern_process *process = spawn_gated(&gate);
        struct probe *wait = start_wait(process);
        close(gate);
        bool stolen = waitpid((pid_t)quern_process_id(process), NULL, 0) > 0;
        assert_status(quern_process_kill(process, 0), QUERN_ESRCH);
        int status = probe_wait(wait);
        assert_true(status == QUERN_OK || (stolen && status == QUERN_ESRCH));
        assert_int_equal(((quern_exit *)wait->op.context)->code, status == QUERN_OK ? 7 : -1);
    }
}

static void give_up_a_child(void *unused) {
    (void)unused;
    int gate;
    quern_process *process = spawn_gated(&gate);
    pid_t id = (pid_t)quern_process_id(process);
    quern_process_destroy(process);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_int_equal(waitpid(id, NULL, WNOHANG), 0);
    close(gate);
    assert_eventually(kill(id, 0) != 0);
}

TEST(a_child_that_was_given_up_outlives_the_runtime_and_leaves_no_zombie) {
    assert_true(child_succeeds(give_up_a_child, NULL));
}

static void destroy_process(quern_op *op) {
    quern_process_destroy(op->context);
    probe_done(op);
}

TEST(shutdown_kills_a_child_whose_cancelled_wait_destroys_it) {
    int gate;
    struct probe *wait = new_probe();
    quern_process *process = wait->op.context = spawn_gated(&gate);
    pid_t id = (pid_t)quern_process_id(process);
    assert_ok(quern_process_wait(&wait->op, process, NEW(quern_exit), pool(), destroy_process));
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_int_equal(kill(id, 0), -1);
    close(gate);
}

TEST(a_stopped_child_has_not_ended) {
    int gate;
    quern_process *process = spawn_gated(&gate);
    assert_ok(quern_process_kill(process, SIGSTOP));
    close(gate);
    assert_pending(start_wait(process));
    assert_ok(quern_process_kill(process, SIGCONT));
    assert_int_equal(exit_of(process).code, 7);
}

static void kill_a_childs_self(void *unused) {
    (void)unused;
    signal(SIGTERM, SIG_IGN);
    block(SIGTERM);
    quern_process *process = spawn((quern_process_config){.arguments = SHELL("kill -TERM $$")});
    assert_int_equal(exit_of(process).signal, SIGTERM);
}

TEST(a_child_starts_with_no_signal_blocked_or_ignored) {
    assert_true(child_succeeds(kill_a_childs_self, NULL));
}

static void write_program(const char *path, const char *text, mode_t mode) {
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file) | chmod(path, mode), 0);
}

TEST(a_program_is_looked_for_in_the_childs_path_from_the_childs_directory) {
    const char *folder = new_folder();
    assert_int_equal(mkdir(path_in(folder, "data"), 0700) | mkdir(path_in(folder, "bin"), 0700), 0);
    write_program(path_in(folder, "data/tool"), "#!/bin/sh\nexit 1\n", 0600);
    write_program(path_in(folder, "bin/tool"), "#!/bin/sh\nexit 2\n", 0700);
    write_program(path_in(folder, "tool"), "#!/bin/sh\nexit 3\n", 0700);
    quern_process_config config = {.arguments = WORDS("tool"), .directory = folder};
    config.environment = WORDS("PATH=/none:data:bin:");
    assert_int_equal(code_of(config), 2);
    config.environment = WORDS("PATH=data:");
    assert_int_equal(code_of(config), 3);
    quern_process *process;
    config.environment = WORDS("PATH=data:/none");
    assert_status(quern_process_spawn(pool(), &config, &process, NULL), QUERN_EACCES);
    config.arguments = WORDS("sh");
    assert_status(quern_process_spawn(pool(), &config, &process, NULL), QUERN_ENOENT);
    config.arguments = WORDS("");
    assert_status(quern_process_spawn(pool(), &config, &process, NULL), QUERN_ENOENT);
    config.arguments = WORDS("bin/tool");
    assert_int_equal(code_of(config), 2);
}

TEST(a_child_inherits_the_descriptors_that_the_program_left_inheritable) {
    int kept = fcntl(STDERR_FILENO, F_DUPFD, 3);
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", kept);
    int64_t code = code_of((quern_process_config){.arguments = WORDS("test", "-e", path)});
    close(kept);
    assert_int_equal(code, 0);
}

TEST(a_child_that_has_ended_holds_no_descriptor) {
    code_of((quern_process_config){.arguments = WORDS("true")});
    for (int i = 0; i < 40; i++)
        assert_int_equal(code_of((quern_process_config){.arguments = WORDS("true")}), 0);
    int open = 0;
    for (int descriptor = 0; descriptor < 256; descriptor++)
        open += fcntl(descriptor, F_GETFD) >= 0;
    assert_true(open < 40);
}

struct spawner {
    quern_executor *executor;
    struct counter spawned, gate;
};

static void spawn_until_told(void *argument) {
    struct spawner *spawner = argument;
    quern_process_config config = {.arguments = WORDS("true")};
    quern_process *process;
    while (!gate_is_open(&spawner->gate) &&
           quern_process_spawn(spawner->executor, &config, &process, NULL) == 0)
        counter_add(&spawner->spawned);
}

TEST(a_close_frees_its_lock_while_another_thread_spawns) {
    const char *path = temporary_path("lock");
    struct spawner *spawner = NEW(struct spawner);
    spawner->executor = pool();
    struct thread *thread = start_thread(spawn_until_told, spawner);
    assert_reaches(&spawner->spawned, 1);
    for (int round = 0; round < 300; round++) {
        quern_handle *file = open_file(pool(), path, QUERN_OPEN_WRITE | QUERN_OPEN_CREATE);
        struct probe *lock = new_probe();
        assert_ok(quern_file_lock(&lock->op, file, QUERN_LOCK_EXCLUSIVE, probe_done));
        assert_completes(lock, QUERN_OK);
        assert_completes(start_close(file), QUERN_OK);
    }
    counter_add(&spawner->gate);
    join_thread(thread);
}

static void use_services_without_standard_streams(void *closes_first) {
    if (!*(bool *)closes_first)
        runtime();
    for (int descriptor = 0; descriptor < 3; descriptor++)
        close(descriptor);
    for (quern_stdio how = QUERN_STDIO_INHERIT; how <= QUERN_STDIO_PIPE; how++) {
        quern_process_config config = {.arguments = SHELL("echo text"), .stdio = {how, how, how}};
        quern_process *process;
        quern_handle *streams[3];
        assert_ok(quern_process_spawn(pool(), &config, &process, streams));
        assert_int_equal(exit_of(process).code != 0, how == QUERN_STDIO_INHERIT);
    }
    close(STDIN_FILENO);
    quern_watch *watch;
    assert_ok(quern_watch_create(runtime(), ".", 0, &watch));
    assert_true(write(STDOUT_FILENO, "12345678", 8) < 0 && errno == EBADF);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
}

TEST(closed_standard_streams_stay_unusable_and_harm_nothing) {
    assert_true(child_succeeds(use_services_without_standard_streams, &(bool){true}));
    assert_true(child_succeeds(use_services_without_standard_streams, &(bool){false}));
}

static void wait_for_signal_blocked_late(void *unused) {
    (void)unused;
    hold_blocking_job(runtime());
    int gate;
    spawn_gated(&gate);
    assert_false(is_blocked(SIGTERM));
    sigset_t only = block(SIGTERM);
    assert_int_equal(kill(getpid(), SIGTERM), 0);
    settle();
    int number;
    assert_int_equal(sigwait(&only, &number), 0);
}

TEST(no_thread_of_the_runtime_takes_a_signal_that_the_program_waits_for) {
    assert_true(child_succeeds(wait_for_signal_blocked_late, NULL));
}

static void fork_and_look(void *status) {
    pid_t id = fork();
    if (id == 0)
        _exit(is_blocked(SIGTERM));
    if (is_blocked(SIGTERM) && !is_blocked(SIGSEGV))
        waitpid(id, status, 0);
}

TEST(a_process_forked_in_a_callback_gets_its_signals_back) {
    int *status = NEW(int);
    *status = -1;
    run_on(pool(), fork_and_look, status);
    assert_int_equal(*status, 0);
}

/* libuv's destructor makes this call in exit(), while other threads may still be at work. */
static void spawn_after_clean_up(void *unused) {
    (void)unused;
    assert_int_equal(code_of((quern_process_config){.arguments = WORDS("true")}), 0);
    uv_library_shutdown();
    assert_int_equal(code_of((quern_process_config){.arguments = WORDS("true")}), 0);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
}

TEST(spawning_works_while_the_process_exits) {
    assert_true(child_succeeds(spawn_after_clean_up, NULL));
}

static void watch_signals_for_ever(void *owner) {
    for (quern_signal *watch;;)
        if (quern_signal_create(owner, SIGUSR1, &watch) == 0)
            quern_signal_destroy(watch);
}

static void exit_while_watching(void *unused) {
    (void)unused;
    start_thread(watch_signals_for_ever, runtime());
    uv_sleep(2);
    exit(0);
}

/* The race is short, so it is tried many times; fewer where a sanitizer makes each exit slow. */
TEST(a_program_can_exit_while_another_thread_makes_signal_watches) {
    uint64_t enough_ns = quern_now() + 3 * QUERN_SECOND;
    for (int round = 0; round < 150 && quern_now() < enough_ns; round++)
        assert_true(child_succeeds(exit_while_watching, NULL));
}
