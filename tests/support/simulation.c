#include "simulation.h"

#include "harness.h"

#include <quern/sim.h>
#include <stdio.h>

/* How far the simulation runs before a waiter that is no fiber looks again. */
#define SLICE_NS (50 * QUERN_MICROSECOND)
/* A worker that spins takes a step every few microseconds. */
#define RESTING_STEPS 1000

/* A fiber in simulation_wait(). */
struct waiter {
    struct waiter *next;
    quern_ticket ticket;
};

static struct {
    quern_sim *sim;
    quern_runtime *runtime;
    void (*body)(void);
    bool body_has_returned;
    struct waiter *waiters;
    unsigned folders;
} current;

bool is_simulated(void) {
    static atomic_int answer = -1;
    if (atomic_load_explicit(&answer, memory_order_relaxed) < 0) {
        const char *backend = getenv("QUERN_BACKEND");
        atomic_store_explicit(&answer, backend && strcmp(backend, "sim") == 0,
                              memory_order_relaxed);
    }
    return atomic_load_explicit(&answer, memory_order_relaxed);
}

const char *simulation_lacks(const char *test) {
    static const char *const left_out[][2] = {
        {"a_graceful_close_learns_that_a_pipe_did_not_take_copied_bytes",
         "the simulator has no pipes"},
        {"a_relay_into_a_pipe_ends_without_a_half_close", "the simulator has no pipes"},
        {"hundreds_of_sockets_that_become_ready_unwatched_are_all_served",
         "the simulator has no stand-in threads"},
        {"a_file_is_sent_from_beyond_four_gibibytes", "the simulator has no sparse files"}};
    for (size_t i = 0; i < COUNT_OF(left_out); i++)
        if (strcmp(test, left_out[i][0]) == 0)
            return left_out[i][1];
    return NULL;
}

static int run_body(void *unused) {
    (void)unused;
    current.body();
    current.body_has_returned = true;
    gates_force_open(true); /* A callback that still waits is above the main program. */
    return 0;
}

void simulation_run(const char *test, void (*body)(void)) {
    /* The seed also picks the kind of backend, which should differ from test to test. */
    quern_sim_config config = {.seed = random_seed(0)};
    for (const char *letter = test; *letter; letter++)
        config.seed = config.seed * 31 + (unsigned char)*letter;
    assert_ok(quern_sim_create(&config, &current.sim));
    assert_ok(quern_runtime_create(&(quern_config){.workers = 1, .fiber_stack_size = MIB},
                                   &current.runtime));
    current.body = body;
    uv_os_setenv("CMOCKA_TEST_ABORT", "1");
    simulation_join(simulation_spawn(run_body, NULL));
    uv_os_unsetenv("CMOCKA_TEST_ABORT");
}

void simulation_end(void) {
    if (current.sim && (!current.body_has_returned || quern_runtime_destroy(current.runtime) < 0 ||
                        quern_sim_destroy(current.sim) < 0))
        abort();
    memset(&current, 0, sizeof current);
}

quern_executor *simulation_pool(void) {
    return quern_pool(current.runtime);
}

quern_fiber *simulation_spawn(quern_fiber_fn *run, void *argument) {
    quern_fiber *fiber = NULL;
    assert_ok(quern_fiber_spawn(simulation_pool(), QUERN_NO_SCOPE, run, argument, &fiber));
    return fiber;
}

void simulation_join(quern_fiber *fiber) {
    quern_op op = {0};
    assert_ok(QUERN_AWAIT(quern_fiber_join, &op, fiber, simulation_pool()));
}

void simulation_wait(uint64_t deadline_ns) {
    if (!quern_current_executor()) {
        quern_sim_run(current.sim, SLICE_NS);
        return;
    }
    struct waiter waiter = {.next = current.waiters};
    current.waiters = &waiter;
    quern_op op = {0};
    quern_op_set_ticket(&op, &waiter.ticket);
    quern_op_set_deadline(&op, deadline_ns);
    QUERN_AWAIT(quern_sleep, &op, simulation_pool(), NEVER_NS);
    struct waiter **link = &current.waiters;
    while (*link != &waiter)
        link = &(*link)->next;
    *link = waiter.next;
}

void simulation_wake(void) {
    for (const struct waiter *waiter = current.waiters; waiter; waiter = waiter->next)
        quern_cancel(waiter->ticket);
}

void simulation_sleep(uint64_t delay_ns) {
    for (uint64_t end_ns = quern_now() + delay_ns; quern_now() < end_ns;)
        simulation_wait(end_ns);
}

void simulation_note_done(quern_op *op) {
    op->context = &current;
    simulation_wake();
}

int simulation_wait_for(quern_op *op, int status) {
    if (status < 0)
        return op->status = status;
    op->context = NULL;
    for (uint64_t end_ns = quern_now() + PATIENCE_NS; !op->context; simulation_wait(end_ns))
        assert_true(quern_now() < end_ns);
    return op->status;
}

bool simulation_rests(void) {
    uint64_t before = quern_sim_steps(current.sim);
    simulation_sleep(100 * QUERN_MILLISECOND);
    return quern_sim_steps(current.sim) - before < RESTING_STEPS;
}

const char *simulation_new_folder(void) {
    const size_t size = 32;
    char *path = scratch(size);
    snprintf(path, size, "/quern-test-%u", ++current.folders);
    quern_op op = {0};
    assert_ok(QUERN_AWAIT(quern_mkdir, &op, simulation_pool(), path));
    return path;
}

void simulation_write_file(const char *path, const void *data, size_t size) {
    quern_handle *file = open_file(simulation_pool(), path,
                                   QUERN_OPEN_WRITE | QUERN_OPEN_CREATE | QUERN_OPEN_TRUNCATE);
    quern_op op = {0};
    assert_ok(QUERN_AWAIT(quern_file_write, &op, file, data, size, 0));
    assert_ok(QUERN_AWAIT(quern_close, &op, file));
}

int simulation_read_file(const char *path, void *data, size_t size) {
    quern_handle *file = open_file(simulation_pool(), path, QUERN_OPEN_READ);
    quern_op read = {0}, close = {0};
    assert_ok(QUERN_AWAIT(quern_file_read, &read, file, data, size, 0));
    assert_ok(QUERN_AWAIT(quern_close, &close, file));
    return (int)read.bytes;
}
