/* The child shares this process's memory until its program is loaded, so the cost of a spawn does
 * not grow with that memory. */
#include "posix/spawn.h"

#include "base/compiler.h"
#include "base/memory.h"
#include "base/status.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <quern/local.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __APPLE__
#include <crt_externs.h>
#define environ (*_NSGetEnviron())
#elif !defined(__linux__)
extern char **environ;
#endif

/* A spawn holds this for writing, and a close for reading. So does a fork, whose child would
 * otherwise keep the spawn's pipe open. */
static pthread_rwlock_t spawn_lock = PTHREAD_RWLOCK_INITIALIZER;

/* ThreadSanitizer turns a vfork into a fork, which runs the handlers below with the lock held. */
static THREAD_LOCAL bool spawning;

static void lock_for_reading(void) {
    if (!spawning)
        pthread_rwlock_rdlock(&spawn_lock);
}

static void unlock(void) {
    if (!spawning)
        pthread_rwlock_unlock(&spawn_lock);
}

static void reset_lock(void) {
    spawn_lock = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER;
}

static int fork_error;

static void install_fork_handlers(void) {
    fork_error = pthread_atfork(lock_for_reading, unlock, reset_lock);
}

static int watch_forks(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_fork_handlers);
    return fork_error;
}

int spawn_close_descriptor(int descriptor) {
    watch_forks();
    lock_for_reading();
    int result = close(descriptor), error = errno;
    unlock();
    errno = error;
    return result;
}

int quern_descriptor_close(int descriptor) {
    return spawn_close_descriptor(descriptor) == 0 || errno == EINTR ? 0
                                                                     : status_from_system(errno);
}

/* Unless it says otherwise, each function below returns 0 or an errno value. */

struct command {
    const char *path;
    char *const *arguments;
    char *const *environment;
    const char *directory;
    const int *descriptors;
};

#if defined(__APPLE__) || defined(__FreeBSD__) || (defined(__linux__) && defined(QUERN_BASIC_POSIX))

static int add_stream(posix_spawn_file_actions_t *actions, int from, int to) {
    if (from == CHILD_NULL_DEVICE)
        return posix_spawn_file_actions_addopen(actions, to, "/dev/null", O_RDWR, 0);
#ifdef __APPLE__
    if (from == to)
        return posix_spawn_file_actions_addinherit_np(actions, to);
#endif
    return posix_spawn_file_actions_adddup2(actions, from, to);
}

static void reset_signals(posix_spawnattr_t *attributes) {
    sigset_t set;
    sigemptyset(&set);
    posix_spawnattr_setsigmask(attributes, &set);
    sigfillset(&set);
    sigdelset(&set, SIGKILL);
    sigdelset(&set, SIGSTOP);
    posix_spawnattr_setsigdefault(attributes, &set);
    short flags = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF;
#ifdef POSIX_SPAWN_CLOEXEC_DEFAULT
    flags |= POSIX_SPAWN_CLOEXEC_DEFAULT; /* macOS cannot make a socket close-on-exec at once. */
#endif
    posix_spawnattr_setflags(attributes, flags);
}

static int create_child(const struct command *command, int error_pipe, pid_t *id) {
    (void)error_pipe;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    int error = posix_spawn_file_actions_init(&actions);
    if (error != 0)
        return error;
    for (int i = 0; i < CHILD_STREAM_COUNT && error == 0; i++)
        error = add_stream(&actions, command->descriptors[i], i);
    if (error == 0 && command->directory)
        error = posix_spawn_file_actions_addchdir_np(&actions, command->directory);
    if (error == 0 && (error = posix_spawnattr_init(&attributes)) == 0) {
        reset_signals(&attributes);
        error = posix_spawn(id, command->path, &actions, &attributes, command->arguments,
                            command->environment);
        posix_spawnattr_destroy(&attributes);
    }
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

#else

/* These are the steps that posix_spawn takes. It will not do on the remaining systems, where it may
 * be unable to change the directory; nor on Linux, where it blocks SIGCHLD in the calling thread,
 * so that an earlier child which ends meanwhile interrupts the program (see sigchld.c). */

enum {
    LAST_SIGNAL = 128
};

static bool set_stream(int from, int to) {
    if (from == CHILD_NULL_DEVICE)
        from = open("/dev/null", O_RDWR | O_CLOEXEC);
    return from >= 0 && dup2(from, to) == to && fcntl(to, F_SETFD, 0) == 0;
}

/* It shares the parent's memory, so no handler of the parent's may run here. */
static _Noreturn void run_child(const struct command *command, int error_pipe) {
    struct sigaction action = {.sa_handler = SIG_DFL};
    sigemptyset(&action.sa_mask);
    for (int number = 1; number <= LAST_SIGNAL; number++)
        sigaction(number, &action, NULL);
    bool ready = !command->directory || chdir(command->directory) == 0;
    for (int i = 0; i < CHILD_STREAM_COUNT && ready; i++)
        ready = set_stream(command->descriptors[i], i);
    if (ready && sigprocmask(SIG_SETMASK, &action.sa_mask, NULL) == 0)
        execve(command->path, command->arguments, command->environment);
    int error = errno;
    _exit(write(error_pipe, &error, sizeof error) < 0 ? 126 : 127);
}

static int create_child(const struct command *command, int error_pipe, pid_t *id) {
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all, SIGCHLD); /* It is blocked already, unless it has no handler. */
    pthread_sigmask(SIG_BLOCK, &all, &before);
    /* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): see above. */
    pid_t created = vfork();
    if (created == 0)
        run_child(command, error_pipe); /* NOLINT(clang-analyzer-unix.Vfork): it never returns. */
    int error = created < 0 ? errno : 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    *id = created;
    return error;
}

#endif

/* Linux resumes the parent before it closes the child's descriptors, one by one, so the end of the
 * pipe shows only that it has begun. Opening the child's memory map waits for the rest of the exec.
 */
static void wait_for_exec(pid_t id) {
#ifdef __linux__
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/maps", (int)id);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file >= 0)
        close(file);
#else
    (void)id;
#endif
}

/* `ends` is a pipe that closes on exec, and that carries the error of a child that got no further.
 */
static int run_with_pipe(const struct command *command, const int ends[2], pid_t *id) {
    int error = create_child(command, ends[1], id);
    close(ends[1]);
    if (error == 0) {
        while (read(ends[0], &error, sizeof error) < 0 && errno == EINTR)
            continue;
        while (error != 0 && waitpid(*id, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    close(ends[0]);
    if (error == 0)
        wait_for_exec(*id);
    return error;
}

static int run(const struct command *command, pid_t *id) {
    int ends[2];
    pthread_rwlock_wrlock(&spawn_lock);
    spawning = true;
    int error = -uv_pipe(ends, 0, 0);
    if (error == 0)
        error = run_with_pipe(command, ends, id);
    spawning = false;
    unlock();
    return error;
}

/* As execvp does, this takes an executable file of no known format for a shell script. */
static int run_script(struct command command, const quern_allocator *allocator, pid_t *id) {
    size_t count = 1;
    while (command.arguments[count])
        count++;
    const char **arguments = memory_allocate(allocator, (count + 2) * sizeof *arguments);
    if (!arguments)
        return ENOMEM;
    arguments[0] = "/bin/sh";
    arguments[1] = command.path;
    memcpy(arguments + 2, command.arguments + 1, count * sizeof *arguments);
    command.path = arguments[0];
    command.arguments = (char *const *)arguments;
    int error = run(&command, id);
    memory_release(allocator, arguments);
    return error;
}

/* A relative path starts from the child's directory. */
static int check_program(const char *directory, const char *path) {
    char joined[PATH_MAX];
    if (directory && path[0] != '/') {
        if (snprintf(joined, sizeof joined, "%s/%s", directory, path) >= (int)sizeof joined)
            return ENAMETOOLONG;
        path = joined;
    }
    struct stat facts;
    if (stat(path, &facts) < 0 || faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) < 0)
        return errno;
    return S_ISREG(facts.st_mode) ? 0 : EACCES;
}

static const char *search_path_of(char *const *environment) {
    for (; *environment; environment++)
        if (strncmp(*environment, "PATH=", strlen("PATH=")) == 0)
            return *environment + strlen("PATH=");
    return "/bin:/usr/bin";
}

/* posix_spawnp would search this process's PATH, and not the child's. */
static int find_program(struct command *command, char found[PATH_MAX]) {
    const char *name = command->path;
    if (strchr(name, '/'))
        return check_program(command->directory, name);
    int failure = ENOENT;
    for (const char *entry = search_path_of(command->environment); *name; entry++) {
        size_t length = strcspn(entry, ":");
        int error = ENAMETOOLONG;
        if (length < PATH_MAX && snprintf(found, PATH_MAX, "%.*s/%s", length ? (int)length : 1,
                                          length ? entry : ".", name) < PATH_MAX)
            error = check_program(command->directory, found);
        if (error == 0) {
            command->path = found;
            return 0;
        }
        if (error == EACCES)
            failure = EACCES;
        entry += length;
        if (*entry == '\0')
            break;
    }
    return failure;
}

int spawn_program(const struct child_options *options, pid_t *id) {
    static char *const no_variables[] = {NULL};
    const quern_process_config *config = options->config;
    char *const *environment = config->environment ? (char *const *)config->environment : environ;
    struct command command = {config->arguments[0], (char *const *)config->arguments,
                              environment ? environment : no_variables, config->directory,
                              options->descriptors};
    char found[PATH_MAX];
    int error = watch_forks();
    if (error == 0)
        error = find_program(&command, found);
    if (error == 0)
        error = run(&command, id);
    if (error == ENOEXEC)
        error = run_script(command, options->allocator, id);
    return error == E2BIG     ? QUERN_EMSGSIZE
           : error == ETXTBSY ? QUERN_EBUSY
                              : status_from_system(error);
}
