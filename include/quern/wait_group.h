/** @file
 *  Wait groups: waiting until a number of things are done.
 *
 *  @snippet coordination.c wait_group.h */
#ifndef QUERN_WAIT_GROUP_H
#define QUERN_WAIT_GROUP_H

#include <quern/op.h>

QUERN_BEGIN_DECLS

/** A count of unfinished things. It can be reused after it reaches zero. */
typedef struct quern_wait_group quern_wait_group;

/** Creates a group whose count is zero. Any thread.
 *  @return 0; `QUERN_EINVAL`; `QUERN_ENOMEM`; `QUERN_EFORKED`. */
QUERN_API int quern_wait_group_create(quern_runtime *runtime, quern_wait_group **group);

/** Frees @p group. No thread may be blocked on it. Pending
 *  quern_wait_group_await() operations complete with `QUERN_ECLOSED`. NULL is ignored. */
QUERN_API void quern_wait_group_destroy(quern_wait_group *group);

/** Adds @p count unfinished things. Any thread. */
QUERN_API void quern_wait_group_add(quern_wait_group *group, size_t count);

/** Finishes one thing. What the caller did before is visible to the waiters. Any thread.
 *  @return 0; `QUERN_EINVAL` if the count was already zero; `QUERN_EFORKED`. */
QUERN_API int quern_wait_group_done(quern_wait_group *group);

/** Blocks until the count reaches zero. In a callback, prefer quern_wait_group_await(). Any thread.
 *  @return 0; `QUERN_ETIMEDOUT`; `QUERN_EFORKED`; `QUERN_EDEADLK` if for a second every thread that
 *  could run the caller's lane or pool has been in such a wait, while tasks were queued there. The
 *  things that were waited for are then still unfinished. */
QUERN_API int quern_wait_group_wait(quern_wait_group *group, uint64_t timeout_ns);

/** Starts an operation that completes on @p executor when the count reaches zero.
 *  @completion `op->status` is 0, or `QUERN_ECLOSED` if the group is destroyed meanwhile. */
QUERN_API int quern_wait_group_await(quern_op *op, quern_wait_group *group,
                                     quern_executor *executor, quern_op_fn *done);

QUERN_END_DECLS

#endif
