/** @file
 *  Semaphores whose waits are operations. Waiters are served in order, so a large request does not
 *  starve.
 *
 *  @snippet coordination.c semaphore.h */
#ifndef QUERN_SEMAPHORE_H
#define QUERN_SEMAPHORE_H

#include <quern/op.h>

QUERN_BEGIN_DECLS

/** A count of permits. */
typedef struct quern_semaphore quern_semaphore;

/** Creates a semaphore with @p permits free. Any thread.
 *  @return 0; `QUERN_EINVAL`; `QUERN_ENOMEM`; `QUERN_EFORKED`. */
QUERN_API int quern_semaphore_create(quern_runtime *runtime, uint64_t permits,
                                     quern_semaphore **semaphore);

/** Frees @p semaphore. Waiting operations complete with `QUERN_ECLOSED`. NULL is ignored. Any
 *  thread. */
QUERN_API void quern_semaphore_destroy(quern_semaphore *semaphore);

/** Starts taking @p permits. If it fails, it has taken none.
 *  @completion `op->status` is 0, or `QUERN_ECLOSED` if the semaphore is destroyed meanwhile. */
QUERN_API int quern_semaphore_acquire(quern_op *op, quern_semaphore *semaphore, uint64_t permits,
                                      quern_executor *executor, quern_op_fn *done);

/** Takes @p permits if they are free and nobody waits. Any thread.
 *  @return 0; `QUERN_EAGAIN`; `QUERN_EINVAL`; `QUERN_EFORKED`. */
QUERN_API int quern_semaphore_try_acquire(quern_semaphore *semaphore, uint64_t permits);

/** Adds @p permits. Any thread.
 *  @return 0; `QUERN_EINVAL` if the count would overflow; `QUERN_EFORKED`. */
QUERN_API int quern_semaphore_release(quern_semaphore *semaphore, uint64_t permits);

QUERN_END_DECLS

#endif
