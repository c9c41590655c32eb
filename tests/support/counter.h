/* Counters that any thread may add to or wait for. A zeroed one is ready to use. */
#ifndef QUERN_TESTS_COUNTER_H
#define QUERN_TESTS_COUNTER_H

#include <quern/types.h>

#include <stdatomic.h>

/* How long a test waits for what must happen. Only a failing test takes this long. */
#define PATIENCE_NS (30 * QUERN_SECOND)

struct counter {
    atomic_size_t value;
    /* The lowest value that a thread waits for, or 0. */
    atomic_size_t awaited;
};

void counters_init(void);
/* Adds one, and returns the new value. */
size_t counter_add(struct counter *counter);
size_t counter_value(struct counter *counter);
/* Whether the counter reached @p target within PATIENCE_NS. */
bool counter_wait(struct counter *counter, size_t target);

/* A gate is a counter that is open once it is not zero. Waiting for one has no time limit, so that
 * a test cannot pass because a gate gave way; the harness opens them all when the test ends. */
void gate_wait(struct counter *gate);
bool gate_is_open(struct counter *gate);
void gates_force_open(bool open);

#endif
