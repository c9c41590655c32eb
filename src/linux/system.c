/* The parts of base/system.h that are Linux's own. */
#include "base/system.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <uv.h>

/* Reads the start of the file at a formatted path as a string, which is empty on failure. */
PRINTF_LIKE(3, 4) static char *read_text(char *text, size_t size, const char *format, ...) {
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, text, size - 1);
    text[length < 0 ? 0 : length] = '\0';
    if (file >= 0)
        close(file);
    return text;
}

/* One group's quota in whole CPUs, in either version of cgroups; UINT32_MAX if it has none. */
static uint32_t group_quota(const char *group, bool unified) {
    char text[64], *rest;
    long long quota, period;
    if (unified) {
        quota = strtoll(read_text(text, sizeof text, "/sys/fs/cgroup%s/cpu.max", group), &rest, 10);
        period = strtoll(rest, NULL, 10);
    } else {
        const char *format = "/sys/fs/cgroup/cpu%s/cpu.cfs_%s_us";
        quota = strtoll(read_text(text, sizeof text, format, group, "quota"), NULL, 10);
        period = strtoll(read_text(text, sizeof text, format, group, "period"), NULL, 10);
    }
    if (quota <= 0 || period <= 0)
        return UINT32_MAX;
    return (uint32_t)SMALLER(LARGER(quota / period, 1), UINT32_MAX);
}

/* A quota may be set on any group above the process's own. */
static uint32_t hierarchy_quota(char *group, bool unified) {
    uint32_t least = UINT32_MAX;
    for (;;) {
        uint32_t quota = group_quota(group, unified);
        least = SMALLER(least, quota);
        char *slash = strrchr(group, '/');
        if (!slash)
            return least;
        *slash = '\0';
    }
}

/* libuv before 1.49 knows the affinity mask but not the quota. */
uint32_t system_cpu_count(void) {
    uint32_t count = uv_available_parallelism();
    char text[4096], *lines;
    read_text(text, sizeof text, "/proc/self/cgroup");
    for (char *line = strtok_r(text, "\n", &lines); line; line = strtok_r(NULL, "\n", &lines)) {
        bool unified = strncmp(line, "0::", 3) == 0;
        if (unified || strstr(line, ":cpu,") || strstr(line, ":cpu:") || strstr(line, ",cpu:")) {
            char *group = strchr(line, '/');
            uint32_t quota = group ? hierarchy_quota(group, unified) : UINT32_MAX;
            count = SMALLER(count, quota);
        }
    }
    return count;
}

/* Since Linux 6.12 a short slice lets a waking thread run before a busy one's slice has ended.
 * Earlier kernels ignore it. The policy and the nice value stay as they are. */
void system_prefer_latency(void) {
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) == 0 &&
        attributes.policy == SCHED_OTHER) {
        attributes.runtime_ns = 100000;
        syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
}

void system_probe_open(struct thread_probe *probe) {
    clockid_t clock = CLOCK_MONOTONIC;
    pthread_getcpuclockid(pthread_self(), &clock);
    *probe = (struct thread_probe){clock, syscall(SYS_gettid)};
}

uint64_t system_probe_cpu_ns(const struct thread_probe *probe) {
    struct timespec used = {0};
    clock_gettime((clockid_t)probe->clock, &used);
    return (uint64_t)used.tv_sec * 1000000000 + (uint64_t)used.tv_nsec;
}

int system_probe_is_runnable(const struct thread_probe *probe) {
    char text[64];
    /* The state follows the thread's name, which may itself hold parentheses. */
    const char *end =
        strrchr(read_text(text, sizeof text, "/proc/self/task/%ld/stat", (long)probe->id), ')');
    return end ? strncmp(end, ") R", 3) == 0 : -1;
}

/* From linux/membarrier.h, which a musl toolchain may lack. */
enum {
    MEMBARRIER_PRIVATE_EXPEDITED = 1 << 3,
    MEMBARRIER_REGISTER_PRIVATE_EXPEDITED = 1 << 4
};

bool system_barrier_prepare(void) {
    return syscall(SYS_membarrier, MEMBARRIER_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
}

bool system_barrier(void) {
    return syscall(SYS_membarrier, MEMBARRIER_PRIVATE_EXPEDITED, 0, 0) == 0;
}
