/* A limit on CPU time, as a container has. */
#ifndef BENCH_QUOTA_H
#define BENCH_QUOTA_H

#include "bench.h"

QUERN_BEGIN_DECLS

/* Makes a cgroup with a quota of one CPU below this process's own, or skips the trial. The group is
 * removed once this process and its later children have ended. The caller has no other threads. */
void quota_create(void);

/* Moves the calling process into that group. */
void quota_join(void);

QUERN_END_DECLS

#endif
