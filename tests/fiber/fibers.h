/* Running a test's body on a fiber. */
#ifndef QUERN_TESTS_FIBERS_H
#define QUERN_TESTS_FIBERS_H

#include "connection.h"

/* CMocka's assertions cannot leave a fiber. This notes the failure and returns. */
#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return note_failure(__FILE__, __LINE__, #condition);                                   \
    } while (0)
int note_failure(const char *file, int line, const char *condition);

/* Runs it on the executor that QUERN_TEST_FIBERS names, and asserts that it returns 0 and that no
 * check of any fiber failed. */
void run_fiber(quern_fiber_fn *run, void *argument);
void run_fiber_on(quern_executor *executor, quern_fiber_fn *run, void *argument);
bool fibers_migrate(void);

/* On a fiber. */
int nap(uint64_t delay_ns);
int join_fiber(quern_fiber *fiber);

/* Functions for fibers. The second adds to a counter, if it is given one, once it has been woken.
 */
int return_argument(void *result);
int sleep_until_cancelled(void *counter);

#endif
