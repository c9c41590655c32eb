/* Runs a suite in the simulator, if QUERN_BACKEND is "sim". The rest of the harness calls this
 * where it would call the OS.
 *
 * Each test has a simulation of its own, seeded by QUERN_TEST_SEED and the test's name. Beside the
 * test's runtimes, and on the same host, is one of the harness. It owns the peers' sockets, and
 * runs the test and the test's threads as fibers. A callback that waits for a gate runs the
 * simulation from its own stack: it keeps its worker while the test goes on, which a test on the
 * main stack could not do. An assertion cannot jump out of a fiber, so the first failure ends the
 * suite. */
#ifndef QUERN_TESTS_SIMULATION_H
#define QUERN_TESTS_SIMULATION_H

#include <quern.h>

bool is_simulated(void);
/* Why @p test cannot run in the simulator, or NULL. */
const char *simulation_lacks(const char *test);

/* Creates the simulation, and runs it until @p body has returned. */
void simulation_run(const char *test, void (*body)(void));
/* Destroys it, if there is one. The test's own runtimes must be gone. */
void simulation_end(void);

/* The pool of the harness's runtime. */
quern_executor *simulation_pool(void);
quern_fiber *simulation_spawn(quern_fiber_fn *run, void *argument);
void simulation_join(quern_fiber *fiber);

/* Lets virtual time pass. The first returns early after simulation_wake(), and may do so anyway. */
void simulation_wait(uint64_t deadline_ns);
void simulation_sleep(uint64_t delay_ns);
void simulation_wake(void);
/* For WAIT_FOR(). @p status is what the start of @p op returned. */
void simulation_note_done(quern_op *op);
int simulation_wait_for(quern_op *op, int status);
/* Whether next to nothing runs while the caller sleeps. */
bool simulation_rests(void);

/* As new_folder(), make_file() and read_descriptor() from the start, on the simulated disk. */
const char *simulation_new_folder(void);
void simulation_write_file(const char *path, const void *data, size_t size);
int simulation_read_file(const char *path, void *data, size_t size);

#endif
