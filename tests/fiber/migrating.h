/* An executor that gives each task to the thread after the one that ran it last. */
#ifndef QUERN_TESTS_MIGRATING_H
#define QUERN_TESTS_MIGRATING_H

#include <quern/types.h>

/* It belongs to the runtime of @p pool. */
quern_executor *migrating_start(quern_executor *pool);
/* Does nothing if @p executor is another. */
void migrating_stop(quern_executor *executor);

#endif
