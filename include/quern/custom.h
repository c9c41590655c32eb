/** @file
 *  Operations of your own.
 *
 *  @snippet extending.c custom.h
 *
 *  Begin one with quern_op_begin(), say how it is cancelled, and end it with quern_op_complete().
 *  Its callers then have deadlines, tickets, ports, statistics, shutdown and the simulator, as they
 *  do for Quern's operations.
 *
 *  One that is made of other operations passes itself to quern_op_set_parent() before each of them,
 *  and needs nothing else to be cancelled. One that waits for anything else gives a function to
 *  quern_op_on_cancel(). */
#ifndef QUERN_CUSTOM_H
#define QUERN_CUSTOM_H

#include <quern/op.h>

QUERN_BEGIN_DECLS

/** Starts @p op, and zeroes its results. @p done will run on @p executor, unless the caller of your
 *  function has used quern_op_set_executor(). @p name, which must be static, shows in traces. Any
 *  thread.
 *
 *  @p status is what your function should return: 0, or an error for misuse, in which case nothing
 *  started.
 *  @return true if you must now call quern_op_complete(), exactly once. False after misuse, and
 *  also when the operation has been completed for you because it must have no effect: its deadline
 *  has passed, its parent has been cancelled, shutdown is cancelling, or memory has run out. */
QUERN_API bool quern_op_begin(quern_op *op, quern_executor *executor, const char *name,
                              quern_op_fn *done, int *status);

/** Asks for @p op to be ended early. @p status is `QUERN_ECANCELED` or `QUERN_ETIMEDOUT`. It may
 *  complete the operation, or leave that to work that cannot be interrupted. */
typedef void quern_cancel_fn(quern_op *op, int status, void *context);

/** Has @p cancel run on @p executor if @p op is cancelled, or already has been: by its ticket, its
 *  deadline, its parent or shutdown. Call this at most once, between quern_op_begin() and
 *  quern_op_complete(). Any thread.
 *
 *  @p cancel runs at most once, never on the canceller's stack, and does not begin once
 *  quern_op_complete() has been called. So if @p executor is a strand, and you complete the
 *  operation there too, you need no lock. Otherwise @p cancel may be running while another thread
 *  completes; the operation's callback then waits for it, and @p context must stay valid until that
 *  callback. */
QUERN_API void quern_op_on_cancel(quern_op *op, quern_executor *executor, quern_cancel_fn *cancel,
                                  void *context);

/** Makes the next start of @p step a part of @p parent, which you have begun and must not complete
 *  before that start. The step gets the parent's deadline, if that is earlier than its own, and is
 *  cancelled when the parent is cancelled or completed. If the parent has been cancelled already,
 *  the step fails at once and has no effect, so a cancel between two steps is not lost.
 *  @return 0; `QUERN_EINFLIGHT`; `QUERN_EINVAL` if @p parent is not in flight. */
QUERN_API int quern_op_set_parent(quern_op *step, quern_op *parent);

/** Whether an operation that you have begun has been cancelled. Any thread.
 *  @return 0; `QUERN_ECANCELED`; `QUERN_ETIMEDOUT`. */
QUERN_API int quern_op_cancelled(quern_op *op);

/** The deadline of an operation that you have begun, or ::QUERN_FOREVER. Any thread. */
QUERN_API uint64_t quern_op_deadline(quern_op *op);

/** Ends an operation that you have begun, with 0 or an error. Set its other results first, and do
 *  not touch it afterwards. Its callback never runs on this call's stack. Any thread. */
QUERN_API void quern_op_complete(quern_op *op, int status);

/** Like quern_op_complete() with 0, for an operation that opens @p handle. As after
 *  quern_connect(), that is in `op->opened` and `op->handle`, the callback runs on its executor,
 *  and it is closed if the completion goes to a port that has closed. */
QUERN_API void quern_op_complete_opened(quern_op *op, quern_handle *handle);

/** Lets shutdown free an object of your own that the program has not destroyed. Embed it. */
typedef struct quern_cleanup {
    uint64_t internal[8]; /**< Private. */
} quern_cleanup;

/** Frees the object around @p cleanup. If shutdown calls it, the runtime's handles, strands and
 *  timers are gone, and so are objects that were made after this one: use only the allocator. */
typedef void quern_cleanup_fn(quern_cleanup *cleanup);

/** Has @p run called once: by quern_cleanup_run(), or else as @p runtime is freed. Any thread.
 *  @return 0; `QUERN_EINVAL`; `QUERN_EFORKED`. */
QUERN_API int quern_cleanup_add(quern_cleanup *cleanup, quern_runtime *runtime,
                                quern_cleanup_fn *run);

/** Has the object around @p cleanup close what it holds, while the runtime still works: it may post
 *  tasks and close handles, but other operations are cancelled. It must not block.
 *  @return Whether shutdown must go on waiting for the object. */
typedef bool quern_cleanup_close_fn(quern_cleanup *cleanup);

/** Has shutdown call @p close on its own thread, whenever it has cancelled everything and finds no
 *  task or operation left. Call it after quern_cleanup_add(), and before quern_cleanup_run(). Any
 *  thread. */
QUERN_API void quern_cleanup_set_close(quern_cleanup *cleanup, quern_cleanup_close_fn *close);

/** Calls the function of @p cleanup now; during a shutdown, perhaps a little later on another
 *  thread. At most once. Any thread. */
QUERN_API void quern_cleanup_run(quern_cleanup *cleanup);

QUERN_END_DECLS

#endif
