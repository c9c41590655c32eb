/* Runs threads one at a time, and lets a seed choose which goes on at each switch point.
 *
 * Plain variables are safe between switch points, so scenarios keep their accounts in those. Memory
 * is sequentially consistent here: a missing fence is for the stress tests to find. */
#ifndef QUERN_TESTS_EXPLORER_H
#define QUERN_TESTS_EXPLORER_H

#include <quern.h>

enum {
    MOST_THREADS = 64
};

struct scenario {
    const char *name;
    void (*run)(void);
};

/* Runs @p scenario until all its threads have ended. Returns a hash of the switches made. */
uint64_t explore(const struct scenario *scenario, uint64_t seed);

/* Says how to replay the run, and ends the process. */
_Noreturn void explorer_fail(const char *why);
#define REQUIRE(condition) ((condition) ? (void)0 : explorer_fail("not true: " #condition))

/* A number below @p bound, from the seed. */
int choose(int bound);

/* Returns the new thread's number. */
int spawn(void (*function)(void *), void *argument);
void join(int thread);
int explorer_self(void);
bool explorer_is_runnable(int thread);
void explorer_at_exit(void (*function)(void *), void *argument);

/* Blocks until `*value` has reached @p target, or the deadline has passed. */
void await_until(const int *value, int target, uint64_t deadline_ns);
static inline void await(const int *value, int target) {
    await_until(value, target, QUERN_FOREVER);
}

/* The virtual clock, which each reading moves on a little. */
uint64_t explorer_now(void);
/* While it is slowed, readings move it far less, so that tasks are brief. */
void slow_clock(bool slowed);
/* While deadlines are held, no timed wait ends. That keeps the monitor from covering for a lost
 * wake-up, which then shows as a deadlock. */
void hold_deadlines(bool held);

#endif
