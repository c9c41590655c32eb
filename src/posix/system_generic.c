/* The parts of base/system.h that Linux does its own way, for every other Unix system. */
#if defined(__sun) && !defined(_LP64)
#undef _FILE_OFFSET_BITS /* procfs.h refuses large files. */
#endif

#include "base/system.h"

#include <pthread.h>
#include <time.h>
#include <unistd.h>
#include <uv.h>

uint32_t system_cpu_count(void) {
    return uv_available_parallelism();
}

/* These systems offer only a higher priority, which is the program's to choose. */
void system_prefer_latency(void) {
}

bool system_barrier_prepare(void) {
    return false;
}

bool system_barrier(void) {
    return false;
}

#if defined(__APPLE__)

#include <mach/mach.h>

void system_probe_open(struct thread_probe *probe) {
    *probe = (struct thread_probe){.id = pthread_mach_thread_np(pthread_self())};
}

/* All zeros on failure. */
static thread_basic_info_data_t examine(const struct thread_probe *probe) {
    thread_basic_info_data_t details = {0};
    mach_msg_type_number_t count = THREAD_BASIC_INFO_COUNT;
    thread_info((thread_act_t)probe->id, THREAD_BASIC_INFO, (thread_info_t)&details, &count);
    return details;
}

static uint64_t nanoseconds_in(time_value_t time) {
    return (uint64_t)time.seconds * 1000000000 + (uint64_t)time.microseconds * 1000;
}

uint64_t system_probe_cpu_ns(const struct thread_probe *probe) {
    thread_basic_info_data_t details = examine(probe);
    return nanoseconds_in(details.user_time) + nanoseconds_in(details.system_time);
}

int system_probe_is_runnable(const struct thread_probe *probe) {
    return examine(probe).run_state == TH_STATE_RUNNING;
}

#elif defined(__sun)

#include <fcntl.h>
#include <procfs.h>
#include <stdio.h>

/* A thread's number is that of its lightweight process. */
void system_probe_open(struct thread_probe *probe) {
    *probe = (struct thread_probe){.id = pthread_self()};
}

/* All zeros on failure. */
static lwpsinfo_t examine(const struct thread_probe *probe) {
    lwpsinfo_t details = {0};
    char path[64];
    snprintf(path, sizeof path, "/proc/self/lwp/%ld/lwpsinfo", (long)probe->id);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        if (read(file, &details, sizeof details) < 0)
            details = (lwpsinfo_t){0};
        close(file);
    }
    return details;
}

uint64_t system_probe_cpu_ns(const struct thread_probe *probe) {
    lwpsinfo_t details = examine(probe);
    return (uint64_t)details.pr_time.tv_sec * 1000000000 + (uint64_t)details.pr_time.tv_nsec;
}

int system_probe_is_runnable(const struct thread_probe *probe) {
    char state = examine(probe).pr_sname;
    return state == 'O' || state == 'R';
}

#else

void system_probe_open(struct thread_probe *probe) {
    clockid_t clock = CLOCK_MONOTONIC;
    pthread_getcpuclockid(pthread_self(), &clock);
    *probe = (struct thread_probe){.clock = clock};
}

uint64_t system_probe_cpu_ns(const struct thread_probe *probe) {
    struct timespec used = {0};
    clock_gettime((clockid_t)probe->clock, &used);
    return (uint64_t)used.tv_sec * 1000000000 + (uint64_t)used.tv_nsec;
}

/* POSIX has no way to ask. */
int system_probe_is_runnable(const struct thread_probe *probe) {
    (void)probe;
    return false;
}

#endif
