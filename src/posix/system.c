/* The parts of base/system.h that all Unix systems share. */
#include "base/system.h"

#include "base/spin.h"
#include "base/status.h"

#include <pthread.h>
#include <sched.h>
#include <time.h>
#include <unistd.h>

unsigned system_fork_generation;

static int fork_error;

static void note_fork(void) {
    system_fork_generation++;
}

static void install_fork_handler(void) {
    fork_error = pthread_atfork(NULL, NULL, note_fork);
}

int system_watch_forks(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_fork_handler);
    return status_from_system(fork_error);
}

bool system_at_thread_exit(void (*run)(void *argument), void *argument) {
    static struct spin lock;
    static bool created;
    static pthread_key_t key;
    spin_lock(&lock);
    bool usable = created = created || pthread_key_create(&key, run) == 0;
    spin_unlock(&lock);
    return usable && pthread_setspecific(key, argument) == 0;
}

bool system_is_privileged(void) {
    return getuid() != geteuid() || getgid() != getegid();
}

void system_yield(void) {
    sched_yield();
}

void system_sleep(uint64_t duration_ns) {
    struct timespec left = {(time_t)(duration_ns / 1000000000), (long)(duration_ns % 1000000000)};
    nanosleep(&left, NULL);
}
