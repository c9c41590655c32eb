/* The parts of base/system.h that all Unix systems share. */
#include "base/system.h"

#include "base/spin.h"
#include "base/status.h"

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#ifdef __sun
/* Older headers hide it from a program that asks for the X/Open interfaces. */
int madvise(void *address, size_t size, int advice);
#endif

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

size_t system_page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* Only Linux drops pages at once. The others take them when they run short. */
void system_zero_pages(void *pages, size_t size) {
#ifdef __linux__
    madvise(pages, size, MADV_DONTNEED);
#else
    (void)pages, (void)size;
#endif
}

void system_discard_pages(void *pages, size_t size) {
#if !defined(__linux__) && defined(MADV_FREE)
    madvise(pages, size, MADV_FREE);
#else
    system_zero_pages(pages, size);
#endif
}

/* No Unix probe holds anything. */
void system_probe_close(struct thread_probe *probe) {
    (void)probe;
}

void system_yield(void) {
    sched_yield();
}

void system_sleep(uint64_t duration_ns) {
    struct timespec left = {(time_t)(duration_ns / 1000000000), (long)(duration_ns % 1000000000)};
    nanosleep(&left, NULL);
}
