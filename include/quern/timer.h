/** @file
 *  The clock, timers and sleeping.
 *
 *  @snippet scheduling.c timer.h */
#ifndef QUERN_TIMER_H
#define QUERN_TIMER_H

#include <quern/op.h>

QUERN_BEGIN_DECLS

/** Nanoseconds on a monotonic clock with an arbitrary origin. Any thread. */
QUERN_API uint64_t quern_now(void);

/** A re-armable timer. Arming and stopping take constant time. It never fires early, and its
 *  callbacks never overlap. An armed timer does not delay shutdown. */
typedef struct quern_timer quern_timer;

/** A timer's callback. It may start, stop or destroy the timer. */
typedef void quern_timer_fn(quern_timer *timer, void *context);

/** Creates a stopped timer whose callback runs on @p executor. Any thread.
 *  @return 0; `QUERN_EINVAL`; `QUERN_ENOMEM`; `QUERN_EFORKED`. */
QUERN_API int quern_timer_create(quern_executor *executor, quern_timer_fn *fire, void *context,
                                 quern_timer **timer);

/** Arms @p timer to fire at @p deadline_ns, replacing any earlier setting and any firing that has
 *  not begun. If @p period_ns is not 0 it fires again at each `deadline_ns + n * period_ns`, so it
 *  does not drift; periods missed meanwhile merge into one firing. Any thread.
 *  @return 0, or `QUERN_EFORKED`. */
QUERN_API int quern_timer_start_at(quern_timer *timer, uint64_t deadline_ns, uint64_t period_ns);

/** Like quern_timer_start_at(), @p delay_ns from now. */
QUERN_API int quern_timer_start(quern_timer *timer, uint64_t delay_ns, uint64_t period_ns);

/** Stops @p timer. Stopped on its strand, it never fires afterwards. From elsewhere, one callback
 *  that has already begun may still be running. Any thread. */
QUERN_API void quern_timer_stop(quern_timer *timer);

/** Stops @p timer as quern_timer_stop() does, and frees it. NULL is ignored. Any thread. */
QUERN_API void quern_timer_destroy(quern_timer *timer);

/** Starts an operation that completes on @p executor after @p delay_ns.
 *  @completion `op->status` is 0 if the whole delay has passed. */
QUERN_API int quern_sleep(quern_op *op, quern_executor *executor, uint64_t delay_ns,
                          quern_op_fn *done);

QUERN_END_DECLS

#endif
