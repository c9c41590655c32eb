/* The default worker count. The linker sends open() here, so that the files that describe control
 * groups can be made up. */
#include "child.h"
#include "connection.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

static uint32_t default_workers(void) {
    quern_runtime *created;
    assert_ok(try_start_runtime((quern_config){0}, &created));
    uint32_t workers = quern_runtime_workers(created);
    check_round_trip(new_connection(pool()));
    assert_int_equal(harness_end(NULL), 0);
    return workers;
}

static void start_on_one_cpu(void *argument) {
    (void)argument;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(default_workers(), 1);
}

TEST(the_default_worker_count_follows_the_affinity_mask) {
    assert_true(child_succeeds(start_on_one_cpu, NULL));
}

struct machine {
    struct {
        const char *path, *text;
    } files[3];
};

static const struct machine *_Atomic pretended;

static int open_pretended(const struct machine *machine, const char *path) {
    for (size_t i = 0; i < COUNT_OF(machine->files) && machine->files[i].path; i++) {
        if (strcmp(path, machine->files[i].path) != 0)
            continue;
        int file = memfd_create("pretended", MFD_CLOEXEC);
        if (pwrite(file, machine->files[i].text, strlen(machine->files[i].text), 0) < 0)
            abort();
        return file;
    }
    errno = ENOENT;
    return -1;
}

int __wrap_open(const char *path, int flags, ...);
int __wrap_open64(const char *path, int flags, ...) __attribute__((alias("__wrap_open")));

int __wrap_open(const char *path, int flags, ...) {
    const struct machine *machine = atomic_load(&pretended);
    if (machine && strstr(path, "/cgroup"))
        return open_pretended(machine, path);
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return openat(AT_FDCWD, path, flags, mode);
}

static void stop_pretending(void *argument) {
    (void)argument;
    atomic_store(&pretended, NULL);
}

static uint32_t default_workers_on(const struct machine *machine) {
    atomic_store(&pretended, machine);
    defer(stop_pretending, NULL);
    return default_workers();
}

TEST(the_default_worker_count_follows_the_cpu_quota_but_is_at_least_one) {
    static const struct machine limited[] = {
        {{{"/proc/self/cgroup", "0::/\n"}, {"/sys/fs/cgroup/cpu.max", "100000 100000\n"}}},
        {{{"/proc/self/cgroup", "0::/parent/own\n"},
          {"/sys/fs/cgroup/parent/own/cpu.max", "max 100000\n"},
          {"/sys/fs/cgroup/parent/cpu.max", "10000 100000\n"}}},
        {{{"/proc/self/cgroup", "5:memory:/other\n4:cpu,cpuacct:/own\n"},
          {"/sys/fs/cgroup/cpu/own/cpu.cfs_quota_us", "50000\n"},
          {"/sys/fs/cgroup/cpu/own/cpu.cfs_period_us", "100000\n"}}},
    };
    static const struct machine generous[] = {
        {{{"/proc/self/cgroup", "0::/own\n"}, {"/sys/fs/cgroup/own/cpu.max", "max 100000\n"}}},
        {{{"/proc/self/cgroup", "0::/own\n"}, {"/sys/fs/cgroup/own/cpu.max", "9000000 1000\n"}}},
    };
    for (size_t i = 0; i < COUNT_OF(limited); i++)
        assert_int_equal(default_workers_on(&limited[i]), 1);
    for (size_t i = 0; i < COUNT_OF(generous); i++)
        assert_int_equal(default_workers_on(&generous[i]), uv_available_parallelism());
}
