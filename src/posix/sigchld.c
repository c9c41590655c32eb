#include "posix/sigchld.h"

#include "base/process_lock.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

static struct process_lock lock;
/* Guarded by the lock. */
static size_t children;
static bool replaced;
static struct sigaction earlier;

static struct sigaction current_action(void) {
    struct sigaction action = {0};
    sigaction(SIGCHLD, NULL, &action);
    return action;
}

void sigchld_keep_exit_codes(void) {
    if (process_lock(&lock))
        children = 0;
    children++;
    struct sigaction action = current_action();
    if (action.sa_handler == SIG_IGN) {
        earlier = action;
        replaced = true;
        sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    }
    process_unlock(&lock);
}

void sigchld_release_exit_codes(void) {
    process_lock(&lock);
    if (--children == 0 && replaced) {
        replaced = false;
        /* The program counts on the system to collect its own children that ended meanwhile. */
        if (current_action().sa_handler == SIG_DFL && sigaction(SIGCHLD, &earlier, NULL) == 0)
            while (waitpid(-1, NULL, WNOHANG) > 0)
                continue;
    }
    process_unlock(&lock);
}

#ifdef __linux__

/* Linux drops a signal whose action is to do nothing only if the thread that it is meant for does
 * not block it. Otherwise it wakes another thread, whose epoll_wait then fails with EINTR. So the
 * parent thread unblocks SIGCHLD, unless the program handles it, or blocks it in order to wait for
 * it. A program that waits for a signal blocks it in every thread, and so in its main one. */
static bool program_wants_sigchld(void) {
    if (current_action().sa_handler != SIG_DFL)
        return true;
    static const char field[] = "SigBlk:";
    unsigned long long blocked = ~0ull;
    char line[128];
    FILE *status = fopen("/proc/self/status", "re");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, field, strlen(field)) == 0)
            blocked = strtoull(line + strlen(field), NULL, 16);
    if (status)
        fclose(status);
    return blocked >> (SIGCHLD - 1) & 1;
}

#else

static bool program_wants_sigchld(void) {
    return true;
}

#endif

static THREAD_LOCAL size_t own_children;
static THREAD_LOCAL bool unblocked;

static void set_unblocked(bool wanted) {
    if (wanted == unblocked)
        return;
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, SIGCHLD);
    pthread_sigmask(wanted ? SIG_UNBLOCK : SIG_BLOCK, &only, NULL);
    unblocked = wanted;
}

void sigchld_begin_parenting(void) {
    own_children++;
    set_unblocked(!program_wants_sigchld());
}

void sigchld_end_parenting(void) {
    if (--own_children == 0)
        set_unblocked(false);
}
