/* libuv sets a signal to its default action when the last handle stops, whatever it was before. And
 * in a forked child its handler would report the child's signals to the parent's loop. So the
 * earlier action is kept here, and put back in both cases. */
#include "base/signal_hook.h"

#include "base/status.h"

#include <pthread.h>
#include <quern/status.h>
#include <quern/types.h>
#include <signal.h>

enum {
    LAST_SIGNAL = 128
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
/* Guarded by the mutex. */
static struct link hooks = {&hooks, &hooks};
static bool hooks_are_inherited;
static struct {
    unsigned hooks;
    struct sigaction earlier;
} signals[LAST_SIGNAL + 1];

static int fork_error;

static void lock(void) {
    pthread_mutex_lock(&mutex);
}

static void unlock(void) {
    pthread_mutex_unlock(&mutex);
}

static void restore_in_child(void) {
    for (int number = 1; number <= LAST_SIGNAL; number++) {
        if (signals[number].hooks != 0)
            sigaction(number, &signals[number].earlier, NULL);
        signals[number].hooks = 0;
    }
    hooks_are_inherited = true;
    unlock();
}

static void install_fork_handlers(void) {
    fork_error = pthread_atfork(lock, unlock, restore_in_child);
}

/* Left until the child wants signals itself, since calling libuv is not safe right after a fork. */
static void forget_inherited_hooks(void) {
    for (struct link *link = hooks.next; link != &hooks; link = link->next) {
        uv_signal_t *handle = &QUERN_CONTAINER_OF(link, struct signal_hook, link)->handle;
        int number = handle->signum;
        struct sigaction current;
        sigaction(number, NULL, &current);
        uv_signal_stop(handle);
        sigaction(number, &current, NULL);
    }
    list_init(&hooks);
    hooks_are_inherited = false;
}

int signal_hook_start(struct signal_hook *hook, uv_signal_cb caught, int number) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (number > LAST_SIGNAL || number == SIGBUS)
        return QUERN_EINVAL;
    pthread_once(&once, install_fork_handlers);
    if (fork_error != 0)
        return status_from_system(fork_error);

    lock();
    if (hooks_are_inherited)
        forget_inherited_hooks();
    struct sigaction before = {0}, after = {0};
    sigaction(number, NULL, &before);
    int status = status_from_uv(uv_signal_start(&hook->handle, caught, number));
    sigaction(number, NULL, &after);
    if (status == 0) {
        list_append(&hooks, &hook->link);
        /* If libuv had it already, for the program's own loop, its handler must not come back. */
        if (before.sa_handler == after.sa_handler)
            before.sa_handler = SIG_DFL;
        if (signals[number].hooks++ == 0)
            signals[number].earlier = before;
    }
    unlock();
    return status;
}

void signal_hook_stop(struct signal_hook *hook) {
    int number = hook->handle.signum;
    if (number == 0)
        return;
    lock();
    link_remove(&hook->link);
    uv_signal_stop(&hook->handle);
    /* Any other action means that a loop of the program's still watches it. */
    struct sigaction current;
    if (--signals[number].hooks == 0 && sigaction(number, NULL, &current) == 0 &&
        current.sa_handler == SIG_DFL)
        sigaction(number, &signals[number].earlier, NULL);
    unlock();
}
