/** @file
 *  Watching a descriptor that belongs to another library.
 *
 *  @snippet integration.c poll.h
 *
 *  On Unix it may be any descriptor that `poll` can wait on, and on Windows a socket. Quern never
 *  transfers on it, closes it or changes its modes. Only one poll or quern_wait_ready() at a time
 *  may watch a descriptor, and no handle may have it. */
#ifndef QUERN_POLL_H
#define QUERN_POLL_H

#include <quern/op.h>

QUERN_BEGIN_DECLS

/** What to watch for. After an error or a hang-up, a descriptor is ready for what would fail. */
enum quern_poll_event {
    QUERN_READABLE = 1, /**< A read or an accept would not block. */
    QUERN_WRITABLE = 2  /**< A write would not block, or a connect has ended. */
};

/** A persistent, level-triggered watch on one descriptor at a time. Its callbacks never overlap.
 *  It is not an operation: shutdown does not wait for a descriptor to become ready, and stops the
 *  poll when it begins to cancel. */
typedef struct quern_poll quern_poll;

/** A poll's callback. It runs again and again while the descriptor is ready, and now and then when
 *  it no longer is. It may start, stop or destroy the poll.
 *
 *  @p events is a set of ::quern_poll_event, within the poll's interest. Or it is a negative
 *  ::quern_status, if the OS cannot watch the descriptor; the poll has then been stopped. */
typedef void quern_poll_fn(quern_poll *poll, int events, void *context);

/** Creates a stopped poll whose callback runs on @p executor. Any thread.
 *  @return 0; `QUERN_EINVAL`; `QUERN_ENOMEM`; `QUERN_EFORKED`. */
QUERN_API int quern_poll_create(quern_executor *executor, quern_poll_fn *ready, void *context,
                                quern_poll **poll);

/** Watches @p native for @p events, a set of ::quern_poll_event that may be empty. Call it again to
 *  change either. The callback never runs on this call's stack. Any thread.
 *  @return 0; `QUERN_EINVAL`; `QUERN_EFORKED`; or, with the poll stopped, `QUERN_EBADF`,
 *  `QUERN_ECANCELED` once shutdown is cancelling, `QUERN_ENOMEM` or the OS's error. */
QUERN_API int quern_poll_start(quern_poll *poll, quern_native native, unsigned events);

/** Stops watching the descriptor before it returns. Call it before the owner closes the descriptor.
 *
 *  Stopped on its strand or in its callback, the poll never calls back afterwards. From elsewhere,
 *  one callback that has already begun may still be running. NULL is ignored. Any thread. */
QUERN_API void quern_poll_stop(quern_poll *poll);

/** Stops @p poll as quern_poll_stop() does, and frees it. Shutdown destroys the polls that are
 *  left. NULL is ignored. Any thread. */
QUERN_API void quern_poll_destroy(quern_poll *poll);

/** Starts waiting once until @p native is ready for any of @p events, which must not be empty. It
 *  may be so already.
 *
 *  The descriptor is no longer watched when the operation completes, so this suits a library that
 *  may close or replace it in any call.
 *  @completion `op->flags` has the events for which it is ready. `op->status` is 0, or an error of
 *  quern_poll_start(). */
QUERN_API int quern_wait_ready(quern_op *op, quern_executor *executor, quern_native native,
                               unsigned events, quern_op_fn *done);

QUERN_END_DECLS

#endif
