/* Quern's signal handler.
 *
 * libuv's handler is not enough, for two reasons. It reports through a pipe, and drops what does
 * not fit. And libuv sets the default action when a signal's last handle stops, so a signal that
 * was ignored or handled before could end the process at that moment. The handler here counts
 * arrivals instead, and the earlier action is put back in one step.
 *
 * The program's own uv_signal_t handles may want the same signal, and libuv replaces the handler
 * whenever its first handle starts or its last one stops. So where the default action would return
 * anyway, which is when the earlier action is that or libuv's, the signal is shared: each hook
 * keeps a libuv handle started, and the handler here calls libuv's. */
#include "services/signal_hook.h"

#include "base/spin.h"
#include "base/status.h"

#include <errno.h>
#include <pthread.h>
#include <quern/types.h>
#include <signal.h>
#include <unistd.h>

enum {
    LAST_SIGNAL = 128
};

typedef void handler_fn(int number);

/* Guards everything below. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct link inherited_hooks; /* Those that were started before a fork. */
static struct caught_signal {
    struct spin lock; /* For the handler. A change of `hooks` takes it after the mutex. */
    struct link hooks;
    atomic_bool is_shared;
    struct sigaction earlier; /* libuv's, if it is shared. */
} signals[LAST_SIGNAL + 1];
static handler_fn *_Atomic libuv_handler; /* NULL until it has been seen. */
static _Atomic pid_t forking_process;     /* 0 except during a fork. */

static int fork_error;

/* Blocks all signals, so that the handler cannot wait for a lock that its own thread holds. Returns
 * the mask from before. */
static sigset_t lock(void) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_mutex_lock(&mutex);
    return before;
}

static void unlock(const sigset_t *mask) {
    pthread_mutex_unlock(&mutex);
    pthread_sigmask(SIG_SETMASK, mask, NULL);
}

/* As the process exits, libuv's destructor closes a pipe, after which starting or stopping one of
 * its signal handles aborts. This runs after the program's destructors and before those of the
 * shared libraries that Quern needs, and makes other threads wait for the exit instead. */
__attribute__((destructor(101))) static void lock_until_exit(void) {
    pthread_mutex_lock(&mutex);
}

static void restore_action_in_child(int number) {
    static const struct sigaction default_action = {.sa_handler = SIG_DFL};
    struct caught_signal *caught = &signals[number];
    sigaction(number, atomic_load(&caught->is_shared) ? &default_action : &caught->earlier, NULL);
}

static void count_arrival(int number) {
    struct caught_signal *caught = &signals[number];
    spin_lock(&caught->lock);
    FOR_EACH_IN_LIST(struct signal_hook, hook, &caught->hooks, link) {
        atomic_fetch_add(&hook->arrivals, 1);
        uv_async_send(&hook->waker);
    }
    spin_unlock(&caught->lock);
    handler_fn *next = atomic_load(&caught->is_shared) ? atomic_load(&libuv_handler) : NULL;
    if (next)
        next(number);
}

static void handle_signal(int number) {
    int saved_errno = errno;
    pid_t parent = atomic_load(&forking_process);
    if (parent != 0 && getpid() != parent) {
        /* It has reached a new child ahead of the fork handler. */
        restore_action_in_child(number);
        raise(number);
    } else {
        count_arrival(number);
    }
    errno = saved_errno;
}

static struct sigaction action_of(int number) {
    struct sigaction action = {0};
    sigaction(number, NULL, &action);
    return action;
}

/* The program may have installed another handler since, which is then left in place. */
static bool is_handled_here(int number) {
    return action_of(number).sa_handler == handle_signal;
}

static void begin_fork(void) {
    pthread_mutex_lock(&mutex);
    atomic_store(&forking_process, getpid());
}

static void end_fork(void) {
    atomic_store(&forking_process, 0);
    pthread_mutex_unlock(&mutex);
}

static void end_fork_in_child(void) {
    for (int number = 1; number <= LAST_SIGNAL; number++) {
        struct caught_signal *caught = &signals[number];
        if (!list_is_empty(&caught->hooks) && is_handled_here(number))
            restore_action_in_child(number);
        while (!list_is_empty(&caught->hooks))
            list_append(&inherited_hooks, list_take_first(&caught->hooks));
        caught->lock = (struct spin){0}; /* Another thread's handler may have held it. */
    }
    end_fork();
}

static void set_up(void) {
    list_init(&inherited_hooks);
    for (int number = 1; number <= LAST_SIGNAL; number++)
        list_init(&signals[number].hooks);
    fork_error = pthread_atfork(begin_fork, end_fork, end_fork_in_child);
}

/* Returns a status. */
static int start_shared(struct signal_hook *hook, uv_signal_cb caught, int number) {
    /* Left until a forked child needs it, since calling libuv is not safe right after a fork. */
    FOR_EACH_IN_LIST(struct signal_hook, inherited, &inherited_hooks, link)
        if (inherited->number == number)
            uv_signal_stop(&inherited->shared);
    bool was_default = action_of(number).sa_handler == SIG_DFL;
    int status = status_from_uv(uv_signal_start(&hook->shared, caught, number));
    handler_fn *installed = action_of(number).sa_handler;
    if (was_default && installed != SIG_DFL)
        atomic_store(&libuv_handler, installed);
    return status;
}

/* libuv does not export its handler. To see it, this has libuv catch, for a moment, a signal whose
 * present action is to do nothing. Returns a status. */
static int find_libuv_handler(struct signal_hook *hook, uv_signal_cb caught) {
    static const int harmless[] = {SIGURG, SIGWINCH, SIGCONT};
    int status = 0;
    for (size_t i = 0; i < sizeof harmless / sizeof *harmless && status == 0; i++) {
        if (atomic_load(&libuv_handler) || action_of(harmless[i]).sa_handler != SIG_DFL)
            continue;
        status = start_shared(hook, caught, harmless[i]);
        uv_signal_stop(&hook->shared);
    }
    return status;
}

/* For a signal's first hook. Returns a status. */
static int decide_sharing(struct signal_hook *hook, uv_signal_cb caught, int number) {
    handler_fn *earlier = action_of(number).sa_handler;
    int status = earlier == SIG_DFL || earlier == SIG_IGN ? 0 : find_libuv_handler(hook, caught);
    atomic_store(&signals[number].is_shared,
                 earlier == SIG_DFL || earlier == atomic_load(&libuv_handler));
    return status;
}

static void remove_hook(struct signal_hook *hook, struct caught_signal *from) {
    spin_lock(&from->lock);
    link_remove(&hook->link);
    spin_unlock(&from->lock);
    uv_signal_stop(&hook->shared);
}

/* With the mutex held. Returns a status. */
static int add_hook(struct signal_hook *hook, uv_signal_cb caught, int number) {
    struct caught_signal *to = &signals[number];
    bool is_first = list_is_empty(&to->hooks);
    int status = is_first ? decide_sharing(hook, caught, number) : 0;
    spin_lock(&to->lock);
    list_append(&to->hooks, &hook->link);
    spin_unlock(&to->lock);
    if (status == 0 && atomic_load(&to->is_shared))
        status = start_shared(hook, caught, number);
    struct sigaction action = {.sa_handler = handle_signal, .sa_flags = SA_RESTART};
    sigfillset(&action.sa_mask);
    if (status == 0 && is_first && sigaction(number, &action, &to->earlier) != 0)
        status = status_from_system(errno);
    if (status < 0)
        remove_hook(hook, to);
    return status;
}

int signal_hook_start(struct signal_hook *hook, uv_signal_cb caught, int number) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (number > LAST_SIGNAL || number == SIGBUS)
        return QUERN_EINVAL;
    pthread_once(&once, set_up);
    if (fork_error != 0)
        return status_from_system(fork_error);

    sigset_t mask = lock();
    int status = add_hook(hook, caught, number);
    if (status == 0) {
        hook->number = number;
        /* This thread accepts the signal, since all of the program's threads may block it. */
        sigdelset(&mask, number);
    }
    unlock(&mask);
    return status;
}

static bool has_hook_on(const uv_loop_t *loop, struct link *hooks) {
    FOR_EACH_IN_LIST(struct signal_hook, hook, hooks, link)
        if (hook->waker.loop == loop)
            return true;
    return false;
}

void signal_hook_stop(struct signal_hook *hook) {
    if (hook->number == 0)
        return;
    struct caught_signal *caught = &signals[hook->number];
    sigset_t mask = lock();
    /* If this puts libuv's handler back, libuv then sets the default action, unless the program
     * still has a handle. */
    if (caught->hooks.next == caught->hooks.previous && is_handled_here(hook->number))
        sigaction(hook->number, &caught->earlier, NULL);
    remove_hook(hook, caught);
    if (!has_hook_on(hook->waker.loop, &caught->hooks))
        sigaddset(&mask, hook->number);
    hook->number = 0;
    unlock(&mask);
}
