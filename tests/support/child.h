/* Running part of a test in a forked child, for what would harm or outlast the test's process. */
#ifndef QUERN_TESTS_CHILD_H
#define QUERN_TESTS_CHILD_H

#include "harness.h"

/* Whether @p body returned in a child with no failed assertion, and printed nothing. Skips the
 * test if the body calls child_skip(). */
bool child_succeeds(void (*body)(void *), void *argument);
void child_skip(void);

#endif
