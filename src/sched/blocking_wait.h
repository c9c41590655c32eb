/* Quern's own blocking calls, which must not take the last thread that could end them.
 *
 * The workers of a group with their stand-ins, and the blocking pool, are each a limited set of
 * threads. If the whole set has been in such calls for a second while tasks wait for it, one call
 * fails, and its thread can go on to those tasks. */
#ifndef SCHED_BLOCKING_WAIT_H
#define SCHED_BLOCKING_WAIT_H

#include "base/thread.h"

/* The blocking calls of one set of threads. */
struct blocking_waits {
    atomic_uint begun, ended;
    _Atomic uint64_t fail_until_ns; /* Soon after a deadlock, the next is not waited out. */
};

/* With `mutex` held, waits on `condition` until `is_done`. Any thread.
 * Returns 0, QUERN_ETIMEDOUT or QUERN_EDEADLK. */
int blocking_wait(uv_cond_t *condition, uv_mutex_t *mutex, uint64_t deadline_ns,
                  bool (*is_done)(void *context), void *context);

#endif
