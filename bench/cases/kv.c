/* kv: examples/kv_server against redis-server, each on one core and loaded by redis-benchmark from
 * the other. That tool is slower than either server, so the figure is the server's CPU time.
 *
 * Neither keeps a log, except in the variant "durable", where both sync before they reply. Each
 * trial has a network namespace of its own. */
#include "server.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define PORT "6379"
#define KEYS "10000"

struct plan {
    char *command, *pipelined, *requests;
    bool is_durable;
};

static void enter_private_network(void) {
    if (unshare(CLONE_NEWNET) < 0 && unshare(CLONE_NEWUSER | CLONE_NEWNET) < 0)
        bench_skip("kv needs a network namespace of its own");
    struct ifreq loopback = {.ifr_name = "lo"};
    loopback.ifr_flags = IFF_UP;
    int any = (int)bench_check_os(socket(AF_INET, SOCK_DGRAM, 0), "socket");
    bench_check_os(ioctl(any, SIOCSIFFLAGS, &loopback), "starting the loopback");
    close(any);
}

/* redis-benchmark warns that kv_server has no CONFIG, so the output is dropped. */
static pid_t start(char *const *words, bench_cores core) {
    pid_t process = bench_fork();
    if (process == 0) {
        bench_pin(core);
        int nothing = (int)bench_check_os(open("/dev/null", O_WRONLY | O_CLOEXEC), "/dev/null");
        dup2(nothing, STDOUT_FILENO);
        dup2(nothing, STDERR_FILENO);
        _exit(execvp(words[0], words));
    }
    return process;
}

static bool succeeds(char *const *words) {
    int status;
    bench_check_os(waitpid(start(words, BENCH_LOAD_CORE), &status, 0), "waitpid");
    return status == 0;
}

/* It fails at the first error that the server replies with. */
static void load(char *command, char *pipelined, char *requests) {
    if (!succeeds((char *[]){"redis-benchmark", "-p", PORT, "-q", "-r", KEYS, "-t", command, "-P",
                             pipelined, "-n", requests, NULL}))
        bench_fail("redis-benchmark failed");
}

static void measure(char *const *words, const struct plan *plan, double *values) {
    enter_private_network();
    bench_server server = {.process = start(words, BENCH_SERVER_CORE)};
    for (int tries = 0; !succeeds((char *[]){"redis-cli", "-e", "-p", PORT, "PING", NULL});) {
        if (++tries == 500)
            bench_fail("%s did not answer redis-cli", words[0]);
        bench_sleep(10 * QUERN_MILLISECOND);
    }
    load("set", "64", "64000"); /* So that nearly every key is there. */
    uint64_t cpu_ns = bench_server_cpu_ns(&server), start_ns = bench_now_ns();
    load(plan->command, plan->pipelined, plan->requests);
    double requests = strtod(plan->requests, NULL);
    values[1] = requests * 1e9 / (double)(bench_now_ns() - start_ns);
    values[0] = (double)(bench_server_cpu_ns(&server) - cpu_ns) / requests;
    bench_server_stop(&server);
}

static char folder[PATH_MAX];

static int remove_one(const char *path, const struct stat *facts, int type, struct FTW *place) {
    (void)facts, (void)type, (void)place;
    return remove(path);
}

static void measure_in_folder(char *const *words, const struct plan *plan, double *values) {
    snprintf(folder, sizeof folder, "%s/quern-kv-XXXXXX", bench_scratch_folder());
    bench_check_os(mkdtemp(folder) ? 0 : -1, folder);
    measure(words, plan, values);
    nftw(folder, remove_one, 4, FTW_DEPTH | FTW_PHYS);
}

static void with_quern(const bench_trial *trial, double *values) {
    const struct plan *plan = trial->plan;
    bench_check_os(trial->backend ? setenv("QUERN_BACKEND", trial->backend, 1) : 0, "setenv");
    measure_in_folder((char *[]){KV_SERVER_PATH, "--port", PORT, "--dir", folder,
                                 plan->is_durable ? NULL : "--no-log", NULL},
                      plan, values);
}

static void with_redis(const bench_trial *trial, double *values) {
    const struct plan *plan = trial->plan;
    measure_in_folder((char *[]){"redis-server", "--bind", "127.0.0.1", "--port", PORT, "--dir",
                                 folder, "--save", "", "--latency-tracking", "no", "--appendonly",
                                 plan->is_durable ? "yes" : "no", "--appendfsync", "always", NULL},
                      plan, values);
}

#define VARIANT(label, text, goal, ...)                                                            \
    {                                                                                              \
        .name = (label), .setting = (text), .plan = &(const struct plan){__VA_ARGS__},             \
        .quern = with_quern, .peer = with_redis, .peer_name = "Redis", .target = (goal)            \
    }

static const bench_variant variants[] = {
    VARIANT("main", "SET", 1, "set", "1", "40000", false),
    VARIANT("main", "GET", 1, "get", "1", "40000", false),
    VARIANT("pipelined", "16 SET", 1.5, "set", "16", "400000", false),
    VARIANT("pipelined", "16 GET", 1.5, "get", "16", "400000", false),
    VARIANT("durable", "SET", 0, "set", "1", "10000", true),
};

static const bench_case kv = {
    .name = "kv",
    .summary = "redis-benchmark against a server on one core: 50 connections, 10,000 keys",
    .rounds = 3,
    .metrics = {{.name = "cpu", .unit = "ns/request"},
                {.name = "rate", .unit = "requests/s", .better = BENCH_HIGHER}},
    .variants = variants,
    .variant_count = BENCH_COUNT(variants),
};
BENCH_REGISTER(kv)
