/** @file
 *  Events that merge notifications, and locks that can be awaited.
 *
 *  @snippet coordination.c event.h */
#ifndef QUERN_EVENT_H
#define QUERN_EVENT_H

#include <quern/op.h>

QUERN_BEGIN_DECLS

/** An event. Notifications that come between two waits count as one, as with `uv_async_send`. */
typedef struct quern_event quern_event;

/** Creates an event that has not been notified. Any thread.
 *  @return 0; `QUERN_EINVAL`; `QUERN_ENOMEM`; `QUERN_EFORKED`. */
QUERN_API int quern_event_create(quern_runtime *runtime, quern_event **event);

/** Completes the waits with `QUERN_ECLOSED`, and frees @p event. NULL is ignored. Any thread. */
QUERN_API void quern_event_destroy(quern_event *event);

/** Completes the oldest wait, or else the next one. That wait's callback sees what the caller has
 *  written. It cannot fail. Any thread, but not a signal handler. */
QUERN_API void quern_event_notify(quern_event *event);

/** Starts waiting for a notification, which may have come already. A wait that fails takes none.
 *  @completion `op->status` is 0, or `QUERN_ECLOSED` if the event is destroyed meanwhile. */
QUERN_API int quern_event_wait(quern_op *op, quern_event *event, quern_executor *executor,
                               quern_op_fn *done);

/** A lock that a fiber may hold across awaits. Waiters get it in order. It has no owner: any thread
 *  may release it, and acquiring it twice waits for ever. */
typedef struct quern_lock quern_lock;

/** Creates a lock that is free. Any thread.
 *  @return 0; `QUERN_EINVAL`; `QUERN_ENOMEM`; `QUERN_EFORKED`. */
QUERN_API int quern_lock_create(quern_runtime *runtime, quern_lock **lock);

/** Completes the waits with `QUERN_ECLOSED`, and frees @p lock. NULL is ignored. Any thread. */
QUERN_API void quern_lock_destroy(quern_lock *lock);

/** Starts acquiring @p lock.
 *  @completion `op->status` is 0, and only then does the caller hold the lock; or `QUERN_ECLOSED`
 *  if the lock is destroyed meanwhile. */
QUERN_API int quern_lock_acquire(quern_op *op, quern_lock *lock, quern_executor *executor,
                                 quern_op_fn *done);

/** Acquires @p lock if it is free. Any thread.
 *  @return 0; `QUERN_EAGAIN`; `QUERN_EINVAL`; `QUERN_EFORKED`. */
QUERN_API int quern_lock_try_acquire(quern_lock *lock);

/** Releases @p lock. Any thread.
 *  @return 0; `QUERN_EINVAL` if it was free; `QUERN_EFORKED`. */
QUERN_API int quern_lock_release(quern_lock *lock);

QUERN_END_DECLS

#endif
