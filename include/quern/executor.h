/** @file
 *  Executors: the places where tasks and completions run.
 *
 *  @snippet scheduling.c executor.h */
#ifndef QUERN_EXECUTOR_H
#define QUERN_EXECUTOR_H

#include <quern/types.h>

QUERN_BEGIN_DECLS

/** The pool's priority lanes, most urgent first. No lane starves. */
typedef enum quern_lane {
    QUERN_LANE_HIGH,   /**< Runs before the others. */
    QUERN_LANE_NORMAL, /**< The default. */
    QUERN_LANE_LOW,    /**< Background work. */
    QUERN_LANE_COUNT   /**< How many lanes there are. */
} quern_lane;

/** The pool's normal lane. It lives as long as @p runtime. Any thread. */
QUERN_API quern_executor *quern_pool(quern_runtime *runtime);

/** One lane of the pool, or NULL if @p lane is not one. It lives as long as @p runtime.
 *  Any thread. */
QUERN_API quern_executor *quern_pool_lane(quern_runtime *runtime, quern_lane lane);

/** The most urgent lane that is not isolated, or the high one if all are. It suits a library's own
 *  short tasks, which must not wait behind the work that a program has set apart. Any thread. */
QUERN_API quern_executor *quern_shared_lane(quern_runtime *runtime);

/** The elastic pool for work that is known to block. It starts threads as needed, up to
 *  quern_config::blocking_threads, and retires idle ones. It lives as long as @p runtime.
 *  Any thread. */
QUERN_API quern_executor *quern_blocking_pool(quern_runtime *runtime);

/** An executor for a library that only passes completions on, to a queue of its own for example.
 *  A completion runs on whichever thread did the transfer, straight after it: a worker, a thread
 *  that waits on a port, or one of the runtime's own. That saves waking a worker, but holds up
 *  other transfers, so callbacks must be short and must not block. Any other work that it is given
 *  runs on quern_shared_lane(). It lives as long as @p runtime. Any thread. */
QUERN_API quern_executor *quern_io_executor(quern_runtime *runtime);

/** Creates a strand: an executor that runs its work on @p target one piece at a time, in the order
 *  posted. Handles, timers and tasks that share a strand need no lock between them.
 *
 *  The caller owns one reference; drop it with quern_executor_release(). Any thread.
 *  @return 0; `QUERN_EINVAL` if @p target is itself a strand; `QUERN_ENOMEM`; `QUERN_EFORKED`. */
QUERN_API int quern_strand_create(quern_executor *target, quern_executor **strand);

/** Adds a reference to a strand or a port. Other executors need none. Any thread.
 *  @return @p executor. */
QUERN_API quern_executor *quern_executor_retain(quern_executor *executor);

/** Drops a reference. A strand is freed once it has none and its queued work has run; handles,
 *  timers and operations hold their own. Any thread. */
QUERN_API void quern_executor_release(quern_executor *executor);

/** The runtime that @p executor belongs to. Any thread. */
QUERN_API quern_runtime *quern_executor_runtime(const quern_executor *executor);

QUERN_END_DECLS

#endif
