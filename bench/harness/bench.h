/* What a benchmark case is written against.
 *
 * To add a case, put a file in cases/ that defines a bench_case and passes it to BENCH_REGISTER;
 * cases/task_submit.c is a short one to copy. A case is a list of variants, and a variant names two
 * functions that do the same work, one with Quern and one with the peer. Each call of one is a
 * *trial*, and runs in a process of its own: it may keep state in statics, pin itself and leave its
 * memory to the exit. It checks its results, and calls bench_fail() if they are wrong.
 *
 * A case that needs a library also has cases/NAME.cmake, which links it to the target quern-bench,
 * and cases/NAME.packages, which names Debian's packages, one a line. For Go and Rust, see peer.h.
 */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include <quern.h>

#include <sys/types.h>

QUERN_BEGIN_DECLS

#define BENCH_COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum {
    BENCH_MAX_METRICS = 6,
    BENCH_NO_TARGET = -1,
    BENCH_SKIPPED = 77 /* The exit status of bench_skip(). */
};

typedef enum bench_better {
    BENCH_LOWER,
    BENCH_HIGHER,
    BENCH_NEITHER /* Shown for context, without a ratio. */
} bench_better;

/* One figure that every trial of a case yields. */
typedef struct bench_metric {
    const char *name; /* Part of its JSON keys. */
    const char *unit;
    bench_better better;
    bool targeted; /* The variant's target applies to it. It always does to the first metric. */
    double target; /* Replaces that for this metric, unless 0. */
} bench_metric;

/* The ways to use Quern. Only the cases in sweep/ run through any but the first. */
typedef enum bench_interface {
    BENCH_CALLBACK,
    BENCH_PORT,
    BENCH_BRIDGE,
    BENCH_WIN32,
    BENCH_INTERFACE_COUNT
} bench_interface;

typedef struct bench_trial {
    const char *backend; /* For quern_config::backend; NULL in the peer's trials. */
    long parameter;      /* The variant's. */
    const void *plan;    /* Likewise. */
    bench_interface interface;
} bench_trial;

/* Stores one value for each of the case's metrics, in their order. */
typedef void bench_trial_fn(const bench_trial *trial, double *values);

typedef struct bench_variant {
    const char *name;    /* "main" if the case's first target applies. */
    const char *setting; /* Tells variants of one name apart; may be NULL. */
    long parameter;
    bench_trial_fn *quern;
    bench_trial_fn *peer;
    const char *peer_name;
    double target;         /* The least ratio that meets the target, or 0 for none. */
    double epoll_target;   /* Replaces it on epoll, unless 0. May be BENCH_NO_TARGET. */
    double limit;          /* The most that Quern's first metric may be, or 0 for no limit. */
    const void *plan;      /* For a variant that one number cannot describe. */
    bench_trial_fn *win32; /* In the sweep, the same work on the Win32 layer; may be NULL. */
    unsigned omitted;      /* In the sweep, `1 << interface` for each that cannot do this work. */
} bench_variant;

typedef struct bench_case {
    const char *name;
    const char *summary;
    bool per_backend; /* Rows for every backend, rather than for the default one. */
    int rounds;       /* Few enough for the whole case to take under 40 s. */
    bench_metric metrics[BENCH_MAX_METRICS];
    const bench_variant *variants;
    size_t variant_count;
    bool wide; /* Part of the sweep. */
} bench_case;

void bench_register(const bench_case *definition);

#define BENCH_REGISTER(definition)                                                                 \
    __attribute__((constructor)) static void register_##definition(void) {                         \
        bench_register(&(definition));                                                             \
    }

/* Suspends this trial while the other sides of the round each run up to their own next call. Trials
 * that measure in short slices between such calls meet the same drift of the machine, which a
 * target of a few percent needs. Any server that the trial has started must be idle. */
void bench_pass_turn(void);

/* Prints a line on standard error and ends this process with status 1. Any thread. */
__attribute__((noreturn, format(printf, 1, 2))) void bench_fail(const char *format, ...);

/* The same, for a trial that this machine cannot run: its row is left out, and nothing fails. */
__attribute__((noreturn, format(printf, 1, 2))) void bench_skip(const char *format, ...);

/* Each fails, naming `what`, if a result of Quern, libuv or the OS is negative. */
static inline void bench_check(int status, const char *what) {
    if (status < 0)
        bench_fail("%s: %s", what, quern_strerror(status));
}
void bench_check_uv(int status, const char *what);
long bench_check_os(long result, const char *what);

/* Like malloc, but it fails the trial in place of returning NULL. */
void *bench_malloc(size_t size);

/* Zeroed memory whose pages are already mapped, so that no fault lands in a timing. */
void *bench_allocate(size_t count, size_t size);

/* TMPDIR, or else /var/tmp: /tmp is often in memory. */
const char *bench_scratch_folder(void);

/* The descriptor of a new file there, which has no name. */
int bench_scratch_file(void);

/* Drops the file's first `size` bytes from the page cache, and fails if any stay. */
void bench_evict(int file, size_t size);

/* Fails if the runtime does not start. */
quern_runtime *bench_configured_runtime(quern_config config);

/* A runtime with the default config, on the trial's backend. */
quern_runtime *bench_runtime(const bench_trial *trial);

/* The first two CPUs that the program was allowed when it started. */
typedef enum bench_cores {
    BENCH_SERVER_CORE = 1,
    BENCH_LOAD_CORE = 2,
    BENCH_BOTH_CORES = BENCH_SERVER_CORE | BENCH_LOAD_CORE,
    BENCH_ALL_CORES /* Those two and the rest. */
} bench_cores;

/* How many CPUs the program was allowed when it started. */
long bench_cpu_count(void);

/* Pins the calling thread, and the threads that it starts from now on. A trial begins on both. */
void bench_pin(bench_cores cores);

/* Like bench_runtime(), but the runtime sees both CPUs while its threads stay on `cores`. Given
 * both, it gets one worker on each: some kernels leave a short trial's threads on a single core. */
quern_runtime *bench_pinned_runtime(const bench_trial *trial, bench_cores cores);
/* The same, with any config. */
quern_runtime *bench_pin_runtime(quern_config config, bench_cores cores);

/* Forks a child that dies with its parent. The caller must have no other threads. */
pid_t bench_fork(void);

uint64_t bench_now_ns(void);
void bench_sleep_until(uint64_t deadline_ns);
void bench_sleep(uint64_t delay_ns);

/* User and system time of all threads of `process` (0 is this one), io_uring's workers included.
 * For a thread that is running on another CPU, the kernel's count lags by up to a tick. */
uint64_t bench_cpu_ns(pid_t process);

/* Calls `work(count)`, and stores the time and this process's CPU time for each of `units`. */
void bench_measure(void (*work)(uint64_t count), uint64_t count, uint64_t units, double *values);

uint64_t bench_resident_bytes(pid_t process);

/* Sorts `values`, and interpolates the one that `fraction` of them lie below. */
double bench_quantile(double *values, size_t count, double fraction);

/* A number below `limit`, cheap enough to draw inside a timing. Any seed will do. */
static inline uint32_t bench_random(uint64_t *state, uint32_t limit) {
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(((*state >> 32) * limit) >> 32);
}

QUERN_END_DECLS

#endif
