/* What the process holds, as Linux's /proc tells it. */
#ifndef QUERN_TESTS_CENSUS_H
#define QUERN_TESTS_CENSUS_H

#include <stddef.h>

size_t census_descriptors(void);
size_t census_threads(void);

#endif
