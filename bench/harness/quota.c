#include "quota.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* No longer than a slice, or the time between turns would pay for any excess. */
#define PERIOD_US "4000"

static char group[PATH_MAX];

static bool write_setting(const char *name, const char *value) {
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", group, name);
    int file = open(path, O_WRONLY | O_CLOEXEC);
    return file >= 0 && write(file, value, strlen(value)) >= 0 && close(file) == 0;
}

/* Returns whether it is in the unified hierarchy, whose line comes last. */
static bool name_group(void) {
    FILE *file = fopen("/proc/self/cgroup", "re");
    char line[PATH_MAX / 2];
    while (file && fgets(line, sizeof line, file)) {
        bool unified = strncmp(line, "0::", 3) == 0;
        char *own = strchr(line, '/');
        if (own && (unified || strstr(line, ":cpu:") || strstr(line, ":cpu,"))) {
            own[strcspn(own, "\n")] = '\0';
            snprintf(group, sizeof group, "/sys/fs/cgroup%s%s/quern-bench-%d",
                     unified ? "" : "/cpu", own, (int)getpid());
            fclose(file);
            return unified;
        }
    }
    bench_skip("leaving out a CPU quota: this process is in no CPU cgroup");
}

/* By a process that outlives the trial however that ends. It learns of the end from a pipe. */
static void arrange_removal(void) {
    int ends[2];
    bench_check_os(pipe2(ends, O_CLOEXEC), "pipe2");
    if (bench_check_os(fork(), "fork") != 0)
        return;
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
    close(ends[1]);
    bench_check_os(read(ends[0], &(char){0}, 1), "read");
    for (int tries = 0; rmdir(group) < 0 && errno != ENOENT; tries++) {
        if (tries == 1000)
            bench_fail("cannot remove %s: %s", group, strerror(errno));
        bench_sleep(QUERN_MILLISECOND);
    }
    _exit(0);
}

void quota_create(void) {
    bool unified = name_group();
    if (mkdir(group, 0755) < 0)
        bench_skip("leaving out a CPU quota: cannot make %s: %s", group, strerror(errno));
    arrange_removal();
    if (unified ? !write_setting("cpu.max", PERIOD_US " " PERIOD_US)
                : !write_setting("cpu.cfs_period_us", PERIOD_US) ||
                      !write_setting("cpu.cfs_quota_us", PERIOD_US))
        bench_skip("leaving out a CPU quota: cannot set it on %s: %s", group, strerror(errno));
}

void quota_join(void) {
    if (!write_setting("cgroup.procs", "0"))
        bench_fail("cannot join %s: %s", group, strerror(errno));
}
