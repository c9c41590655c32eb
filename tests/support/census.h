/* What the process holds, as Linux's /proc tells it. */
#ifndef QUERN_TESTS_CENSUS_H
#define QUERN_TESTS_CENSUS_H

#include <stdbool.h>
#include <stddef.h>

size_t census_descriptors(void);
size_t census_threads(void);
/* Those that do not sleep, the caller included. */
size_t census_running_threads(void);
/* Whether @p count is at most @p limit within PATIENCE_NS. The OS lists a thread for a moment after
 * it was joined, and the monitor opens a file now and then. */
bool census_falls_to(size_t (*count)(void), size_t limit);

#endif
