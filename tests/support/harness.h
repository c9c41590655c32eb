/* What every suite is written with.
 *
 * CMocka's assertions jump out of the test, so only the main thread may assert: callbacks record,
 * and the test looks afterwards. For the same reason, whatever a runtime may still touch comes from
 * scratch() and not from the stack. After each test the harness opens the gates, destroys the
 * runtimes, and checks that no memory or thread is left and that no probe completed twice.
 *
 * A suite takes one optional argument: a test's name, or a pattern with `*`; a leading `-` leaves
 * out what the pattern matches. QUERN_TEST_SEED changes the seed of the property tests. See
 * simulation.h for QUERN_BACKEND=sim. */
#ifndef QUERN_TESTS_HARNESS_H
#define QUERN_TESTS_HARNESS_H

#include <quern.h>
#include <uv.h>

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "cmocka_compat.h"

#include "counter.h"
#include "simulation.h"

/* Defines a test. CMake finds it by this line. */
#define TEST(name)                                                                                 \
    static void name##_body(void);                                                                 \
    void name(void **state);                                                                       \
    void name(void **state) {                                                                      \
        (void)state;                                                                               \
        harness_run(#name, name##_body);                                                           \
    }                                                                                              \
    static void name##_body(void)

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define KIB ((size_t)1024)
#define MIB (KIB * KIB)
/* A time that a test is willing to see pass, and one that it never reaches. */
#define SOON_NS (5 * QUERN_MILLISECOND)
#define NEVER_NS (3600 * QUERN_SECOND)

#define assert_status(actual, expected) assert_true(status_is(actual, expected))
#define assert_ok(actual) assert_status(actual, QUERN_OK)
#define assert_reaches(counter, target) assert_true(counter_wait(counter, target))
#define assert_completes(probe, expected) assert_status(probe_wait(probe), expected)
#define assert_transfers(probe, size) assert_int_equal(probe_wait_bytes(probe), size)
#define assert_pending(probe) assert_true(probe_stays_pending(probe))
/* Waits up to PATIENCE_NS for a condition that nothing announces. */
#define assert_eventually(condition)                                                               \
    for (uint64_t give_up_ns = quern_now() + PATIENCE_NS; !(condition); sleep_ms(1))               \
    assert_true(quern_now() < give_up_ns)
/* QUERN_AWAIT() for a test that also runs in the simulator. There it is a fiber of another runtime,
 * and a fiber can await only the operations of its own. This uses `op->context`. */
#define WAIT_FOR(start, op, ...)                                                                   \
    (is_simulated() ? simulation_wait_for(op, (start)(op, __VA_ARGS__, simulation_note_done))      \
                    : QUERN_AWAIT(start, op, __VA_ARGS__))

bool harness_start(int argc, char **argv, const struct CMUnitTest *tests, size_t count);
void harness_run(const char *test, void (*body)(void));
int harness_end(void **state);
bool status_is(int actual, int expected);
/* The hook that the harness sets, since tests misuse the API on purpose. */
void ignore_misuse(int status, const char *message, void *context);

/* Zeroed memory that outlives the test's runtimes. Main thread only. */
void *scratch(size_t size);
#define NEW(type) ((type *)scratch(sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)scratch(sizeof(type) * (count)))

/* Runs @p clean_up after the test, once its runtimes are gone. Main thread only. */
void defer(void (*clean_up)(void *), void *argument);

/* Sleeps, in a simulation for virtual time. */
void sleep_ms(unsigned delay_ms);
/* Gives what must not happen the time to happen. Nothing may rely on it having been enough. */
void settle(void);
/* Whether the process uses less than half a CPU while the caller sleeps. */
bool process_rests(void);
/* A small number that differs between threads. */
unsigned this_thread(void);

/* The program's own threads. The harness joins those that the test does not. */
struct thread *start_thread(void (*run)(void *), void *argument);
void join_thread(struct thread *thread);

/* A generator for property tests; each @p stream gives another sequence from the same seed. */
uint64_t random_seed(unsigned stream);
size_t random_below(uint64_t *state, size_t bound);

/* An endless run of test bytes; the result is valid for PATTERN_SPAN of them. */
#define PATTERN_SPAN (4 * MIB)
char *pattern_at(uint64_t offset);
bool is_pattern(const void *data, size_t size, uint64_t offset);

/* An empty folder, which is removed after the test with all that it then holds. */
const char *new_folder(void);
const char *path_in(const char *folder, const char *name);
/* A path in a new folder. */
const char *temporary_path(const char *name);
/* Removes a file, or a folder and all that it holds. */
void remove_path(const char *path);

/* Runtimes: runtimes.c. */

/* Creates a runtime with the counting allocator, the counting hooks unless @p config has its own,
 * and two workers unless it names workers. It checks that QUERN_BACKEND was obeyed. */
quern_runtime *start_runtime(quern_config config);
/* The same, with @p config's worker count as it is, and returning the status. */
int try_start_runtime(quern_config config, quern_runtime **created);
/* quern_runtime_shutdown(), for a runtime of the harness. */
int end_runtime(quern_runtime *ending, uint64_t drain_ns, uint64_t cancel_ns,
                quern_shutdown_report *report);
bool end_all_runtimes(void);
/* The test's first runtime, started on demand, and its normal lane. */
quern_runtime *runtime(void);
quern_executor *pool(void);
quern_executor *new_strand(quern_executor *target);
quern_port *new_port(void);

#define ROLE_COUNT 3
#define ROLE_NONE (-1)
/* What the test's runtimes have used. */
extern struct usage {
    atomic_size_t allocations, live_blocks, live_bytes;
    /* If not 0, allocation fails from the one with this number on. */
    atomic_size_t failing_from;
    /* If set, the next allocation by a thread with ROLE_NONE waits for this hold's gate. */
    struct hold *_Atomic allocation_hold;
    struct counter started[ROLE_COUNT], stopped[ROLE_COUNT];
} usage;
/* Lets @p count more allocations succeed, and fails the rest. */
void fail_allocations_after(size_t count);
/* The calling thread's quern_thread_role, or ROLE_NONE. */
int this_role(void);

/* Probes: probe.c. */

/* One operation or task, and a record of its one completion. */
struct probe {
    quern_op op;
    quern_task task;
    quern_ticket ticket;
    char *data;
    struct counter completions;
    /* Its place among the completions of all probes, and where and when it ran. */
    size_t order;
    unsigned thread;
    int role;
    uint64_t completed_ns;
};

struct probe *new_probe(void);
struct probe *ticketed_probe(void);
struct probe *timed_probe(uint64_t timeout_ns);
void probe_done(quern_op *op);
void probe_run(quern_task *task);
/* The probe's status once it has completed; PROBE_STUCK if it never does. */
#define PROBE_STUCK (-1000)
int probe_wait(struct probe *probe);
/* Its byte count once it has succeeded; otherwise SIZE_MAX. */
size_t probe_wait_bytes(struct probe *probe);
bool probe_stays_pending(struct probe *probe);
bool probes_completed_at_most_once(void);

/* For quern_run_blocking(). */
int empty_work(quern_op *op);

struct probe *post_probe(quern_executor *executor);
struct probe *start_sleep(struct probe *probe, quern_executor *executor, uint64_t delay_ns);
struct probe *start_close(quern_handle *handle);
/* Opens @p path, which must work. */
quern_handle *open_file(quern_executor *executor, const char *path, unsigned flags);
/* A file, open both ways, that holds the first @p size bytes of the pattern. */
quern_handle *pattern_file(quern_executor *executor, size_t size);
struct probe *start_read(struct probe *probe, quern_handle *file, size_t size, uint64_t offset);
/* Calls @p function in a task on @p executor, and waits until it has returned. */
void run_on(quern_executor *executor, void (*function)(void *), void *argument);

/* A task or blocking job that keeps its thread until it is released. */
struct hold {
    struct probe probe;
    struct counter entered, gate;
    enum hold_kind {
        BLOCKING,
        COMPUTING
    } kind;
};

/* Waits in the given way until @p gate opens. */
void occupy_thread(struct counter *gate, enum hold_kind kind);
/* Each returns once the thread is held. */
struct hold *hold_thread(quern_executor *executor, enum hold_kind kind);
struct hold *hold_blocking_job(quern_runtime *owner);
void release_hold(struct hold *hold);
/* Starts the test's runtime with one worker, whose only stand-in is held for good. However long the
 * OS keeps that worker from its CPU, no other thread runs a task in its place. */
void start_unaided_worker(quern_config config);
/* Starts the test's runtime with one worker, and stops the monitor until the test ends. No other
 * thread then runs that worker's tasks or starts its transfers. */
void start_unmonitored_worker(void);

/* Notices callbacks that overlap. It orders nothing, so that it hides no race from a sanitizer. */
struct overlap {
    atomic_int inside, seen;
};

void overlap_enter(struct overlap *overlap);
void overlap_leave(struct overlap *overlap);

#endif
