/* base/process_state.h for Unix systems. */
#include "base/process_state.h"

#include "base/compiler.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

/* All signals but those that a thread brings on itself: by a fault, by its own reads and writes, or
 * by using the processor while a profiler runs. Blocking those would change what they do.
 * SIGXFSZ is blocked all the same: a write past RLIMIT_FSIZE then fails, and kills nothing. */
static void get_process_signals(sigset_t *set) {
    static const int own[] = {SIGSEGV, SIGBUS,  SIGFPE,  SIGILL,  SIGTRAP, SIGSYS,
                              SIGABRT, SIGPIPE, SIGTTIN, SIGTTOU, SIGPROF, SIGVTALRM};
    sigfillset(set);
    for (size_t i = 0; i < sizeof own / sizeof *own; i++)
        sigdelset(set, own[i]);
}

/* The thread inherits the mask, so there is no moment at which it could take a signal. */
int process_state_create_thread(uv_thread_t *thread, const uv_thread_options_t *options,
                                uv_thread_cb run, void *argument) {
    sigset_t blocked, before;
    get_process_signals(&blocked);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    int error = uv_thread_create_ex(thread, options, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

static THREAD_LOCAL bool unblocks_after_fork;

static void unblock_in_child(void) {
    if (!unblocks_after_fork)
        return;
    unblocks_after_fork = false;
    sigset_t blocked;
    get_process_signals(&blocked);
    pthread_sigmask(SIG_UNBLOCK, &blocked, NULL);
}

static void install_fork_handler(void) {
    pthread_atfork(NULL, NULL, unblock_in_child);
}

void process_state_unblock_after_fork(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_fork_handler);
    unblocks_after_fork = true;
}

/* Each placeholder is open in the direction that its stream is not used in. It gets the lowest free
 * number, which is the closed one unless another thread has just taken that. */
void process_state_fill_standard_descriptors(void) {
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        if (fcntl(descriptor, F_GETFD) >= 0 || errno != EBADF)
            continue;
        int placeholder = open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY);
        if (placeholder > STDERR_FILENO)
            close(placeholder);
    }
}
