/* The helpers that trials call: failing, pinning, clocks and process figures. */
#include "bench.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>
#include <uv.h>

__attribute__((noreturn, format(printf, 2, 0))) static void leave(int status, const char *format,
                                                                  va_list arguments) {
    char text[512];
    vsnprintf(text, sizeof text, format, arguments);
    fprintf(stderr, "quern-bench: %s\n", text);
    _exit(status);
}

void bench_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    leave(1, format, arguments);
}

void bench_skip(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    leave(BENCH_SKIPPED, format, arguments);
}

void bench_check_uv(int status, const char *what) {
    if (status < 0)
        bench_fail("%s: %s", what, uv_strerror(status));
}

long bench_check_os(long result, const char *what) {
    if (result < 0)
        bench_fail("%s: %s", what, strerror(errno));
    return result;
}

void *bench_malloc(size_t size) {
    void *memory = malloc(size);
    if (!memory)
        bench_fail("out of memory");
    return memory;
}

void *bench_allocate(size_t count, size_t size) {
    void *memory = bench_malloc(count * size);
    explicit_bzero(memory, count * size);
    return memory;
}

static cpu_set_t allowed;

/* The first call comes before any thread or trial is started. */
long bench_cpu_count(void) {
    if (CPU_COUNT(&allowed) == 0)
        bench_check_os(sched_getaffinity(0, sizeof allowed, &allowed), "sched_getaffinity");
    return CPU_COUNT(&allowed);
}

void bench_pin(bench_cores cores) {
    if (bench_cpu_count() < 2)
        bench_fail("needs two CPUs, but may use only one");

    cpu_set_t chosen;
    CPU_ZERO(&chosen);
    unsigned core = BENCH_SERVER_CORE;
    for (int cpu = 0; core <= BENCH_LOAD_CORE; cpu++) {
        if (!CPU_ISSET(cpu, &allowed))
            continue;
        if (cores & core)
            CPU_SET(cpu, &chosen);
        core <<= 1;
    }
    if (cores == BENCH_ALL_CORES)
        chosen = allowed;
    bench_check_os(sched_setaffinity(0, sizeof chosen, &chosen), "sched_setaffinity");
}

quern_runtime *bench_configured_runtime(quern_config config) {
    char cause[256] = "";
    config.error_text = cause;
    config.error_text_size = sizeof cause;
    quern_runtime *runtime;
    if (quern_runtime_create(&config, &runtime) < 0)
        bench_fail("%s", cause);
    return runtime;
}

quern_runtime *bench_runtime(const bench_trial *trial) {
    return bench_configured_runtime((quern_config){.backend = trial->backend});
}

static void pin_thread(quern_thread_role role, void *cores) {
    static atomic_uint workers;
    bench_cores chosen = (bench_cores)(uintptr_t)cores;
    if (chosen == BENCH_BOTH_CORES && role == QUERN_THREAD_WORKER)
        chosen = atomic_fetch_add(&workers, 1) % 2 ? BENCH_LOAD_CORE : BENCH_SERVER_CORE;
    bench_pin(chosen);
}

quern_runtime *bench_pin_runtime(quern_config config, bench_cores cores) {
    bench_pin(BENCH_BOTH_CORES);
    config.on_thread_start = pin_thread;
    config.context = (void *)(uintptr_t)cores;
    return bench_configured_runtime(config);
}

quern_runtime *bench_pinned_runtime(const bench_trial *trial, bench_cores cores) {
    return bench_pin_runtime((quern_config){.backend = trial->backend}, cores);
}

pid_t bench_fork(void) {
    pid_t parent = getpid();
    fflush(NULL);
    pid_t child = (pid_t)bench_check_os(fork(), "fork");
    if (child == 0) {
        bench_check_os(prctl(PR_SET_PDEATHSIG, SIGKILL), "prctl");
        if (getppid() != parent)
            _exit(1);
    }
    return child;
}

static uint64_t read_clock(clockid_t clock) {
    struct timespec time;
    bench_check_os(clock_gettime(clock, &time), "clock_gettime");
    return (uint64_t)time.tv_sec * QUERN_SECOND + (uint64_t)time.tv_nsec;
}

uint64_t bench_now_ns(void) {
    return read_clock(CLOCK_MONOTONIC);
}

void bench_sleep_until(uint64_t deadline_ns) {
    struct timespec deadline = {.tv_sec = (time_t)(deadline_ns / QUERN_SECOND),
                                .tv_nsec = (long)(deadline_ns % QUERN_SECOND)};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL) == EINTR)
        continue;
}

void bench_sleep(uint64_t delay_ns) {
    bench_sleep_until(bench_now_ns() + delay_ns);
}

uint64_t bench_cpu_ns(pid_t process) {
    clockid_t clock;
    int error = clock_getcpuclockid(process, &clock);
    if (error != 0)
        bench_fail("clock_getcpuclockid: %s", strerror(error));
    return read_clock(clock);
}

void bench_measure(void (*work)(uint64_t count), uint64_t count, uint64_t units, double *values) {
    uint64_t cpu_ns = bench_cpu_ns(0), start_ns = bench_now_ns();
    work(count);
    values[0] = (double)(bench_now_ns() - start_ns) / (double)units;
    bench_sleep(QUERN_MILLISECOND); /* CPU time is exact once the threads sleep. */
    values[1] = (double)(bench_cpu_ns(0) - cpu_ns) / (double)units;
}

uint64_t bench_resident_bytes(pid_t process) {
    /* This file counts the pages; statm and status give an estimate. */
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/smaps_rollup", (int)process);
    FILE *file = fopen(path, "re");
    if (!file)
        bench_fail("%s: %s", path, strerror(errno));
    char line[256];
    uint64_t kibibytes = 0;
    while (kibibytes == 0 && fgets(line, sizeof line, file))
        if (strncmp(line, "Rss:", 4) == 0)
            kibibytes = strtoull(line + 4, NULL, 10);
    fclose(file);
    if (kibibytes == 0)
        bench_fail("%s gives no resident size", path);
    return kibibytes * 1024;
}

static int compare_doubles(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

double bench_quantile(double *values, size_t count, double fraction) {
    qsort(values, count, sizeof *values, compare_doubles);
    double position = fraction * (double)(count - 1);
    size_t below = (size_t)position;
    if (below + 1 >= count)
        return values[count - 1];
    return values[below] + (position - (double)below) * (values[below + 1] - values[below]);
}
