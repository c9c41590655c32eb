/** @file
 *  Fibers: functions that wait for operations without holding a thread.
 *
 *  @snippet fibers.c fiber.h
 *
 *  A fiber has a stack of its own and runs on an executor. Between two awaits it is like a
 *  callback: it holds its strand, and should not block. At an await it releases the strand, and it
 *  may resume on another thread. So hold no OS mutex across an await, and use no thread-local
 *  variable in a function that awaits. `errno` is safe, because this header redefines it.
 *
 *  Each fiber is a member of a scope, and has a scope of its own. What it awaits, and the fibers
 *  that it spawns, are members of that. When its function returns, whatever is left there is
 *  cancelled and waited for. */
#ifndef QUERN_FIBER_H
#define QUERN_FIBER_H

#include <errno.h>
#include <quern/fair.h>
#include <quern/runtime.h>
#include <quern/scope.h>
#include <quern/status.h>

QUERN_BEGIN_DECLS

/** A fiber that is to be joined. */
typedef struct quern_fiber quern_fiber;

/** A fiber's function. It returns an error, or a result of 0 or more. No C++ exception or `longjmp`
 *  may leave it. */
typedef int quern_fiber_fn(void *argument);

/** Calls `start(op, ..., callback)`, which may be any function that starts an operation, and waits
 *  until that has completed. The value is `op->status`, or the error that @p start returned if it
 *  started nothing. @p op is evaluated more than once.
 *
 *  On a thread of the program's own, such as `main`, it blocks the thread. In a plain callback it
 *  starts nothing, and gives `QUERN_EDEADLK`. */
#define QUERN_AWAIT(start, op, ...)                                                                \
    quern_await_started((quern_op *)(op), QUERN_AWAIT_CALL(start, op, __VA_ARGS__))

/** Like QUERN_AWAIT(), but does not wait. The value is 0, or the error that @p start returned. Pass
 *  @p op to quern_await() or to a race afterwards, in the same fiber or thread: only then are its
 *  results there, and only then may it be freed. */
#define QUERN_START(start, op, ...)                                                                \
    quern_await_note_start((quern_op *)(op), QUERN_AWAIT_CALL(start, op, __VA_ARGS__))

/** Waits for an operation that QUERN_START() started, unless it has been waited for.
 *  @return `op->status`; `QUERN_EINVAL` if it is in flight and the caller did not start it with
 *  QUERN_START(). */
QUERN_API int quern_await(quern_op *op);

/** Waits until one of the @p count operations that QUERN_START() started has completed. The others
 *  go on. NULL entries are ignored.
 *  @return Its index, or `QUERN_EINVAL`. */
QUERN_API int quern_await_any(quern_op *const *ops, size_t count);

/** Like quern_await_any(), but then cancels the others and waits for them too. Race fibers by
 *  starting quern_fiber_run() for each.
 *
 *  Each operation keeps its true result. One that lost may still have succeeded, and then holds
 *  the bytes that it received or the handle that it opened. */
QUERN_API int quern_race(quern_op *const *ops, size_t count);

/** Like quern_race(), but the winner is the first to succeed.
 *  @return Its index; the status of the first in @p ops if all failed; `QUERN_EINVAL`. */
QUERN_API int quern_race_for_success(quern_op *const *ops, size_t count);

/** Makes a runtime, runs @p run as a fiber on its pool, and shuts the runtime down. The first
 *  SIGINT or SIGTERM cancels the fiber; later ones are handled as they were before this call.
 *  @p config may be NULL. Only on a thread of the program's own.
 *  @return What @p run returned, or the error that kept it from running. */
QUERN_API int quern_main(const quern_config *config, quern_fiber_fn *run, void *argument);

/** For quern_fiber_spawn(): the new fiber is in no scope, and may outlive the caller. */
#define QUERN_NO_SCOPE ((quern_scope *)(uintptr_t)1)

/** Starts a fiber on @p executor, as a member of @p scope. In a fiber, either may be NULL for the
 *  caller's own; elsewhere a NULL @p scope is ::QUERN_NO_SCOPE. Any thread.
 *
 *  It runs even if @p scope has been cancelled, so that it can free @p argument. If @p fiber is not
 *  NULL, join it exactly once. Otherwise its error goes to whoever closes @p scope.
 *  @return 0; `QUERN_EINVAL`; `QUERN_ENOMEM`; `QUERN_ENOSTACK`; `QUERN_EFORKED`. */
QUERN_API int quern_fiber_spawn(quern_executor *executor, quern_scope *scope, quern_fiber_fn *run,
                                void *argument, quern_fiber **fiber);

/** Starts waiting until @p fiber has ended, and frees it.
 *
 *  Cancelling the join cancels the fiber, and the join still waits for it. A fiber that tries to
 *  join itself, or a fiber that it is inside, gets `QUERN_EDEADLK` and nothing starts.
 *  @completion `op->status` is the error that the fiber returned, or else that of a fiber that it
 *  left running. Otherwise it is 0, and `op->bytes` is the fiber's result. */
QUERN_API int quern_fiber_join(quern_op *op, quern_fiber *fiber, quern_executor *executor,
                               quern_op_fn *done);

/** Spawns a fiber on @p executor and joins it, as one operation, so that a function can be raced or
 *  given a deadline like any other. If it starts in a cancelled scope or after its deadline, @p run
 *  is not called.
 *  @completion As for quern_fiber_join(); or `op->status` is an error of quern_fiber_spawn(). */
QUERN_API int quern_fiber_run(quern_op *op, quern_executor *executor, quern_fiber_fn *run,
                              void *argument, quern_op_fn *done);

/** The scope that @p fiber has for itself, through which it can be cancelled. It is valid until the
 *  join starts, and must not be closed. It is cancelled when the fiber returns. Any thread. */
QUERN_API quern_scope *quern_fiber_scope(quern_fiber *fiber);

/** The executor of the calling fiber, or NULL outside one. */
QUERN_API quern_executor *quern_current_executor(void);

/** The scope that the calling fiber's operations join, or NULL outside a fiber. */
QUERN_API quern_scope *quern_current_scope(void);

/** Names the calling fiber in dumps and traces. The first 55 bytes of @p name are copied.
 *  Outside a fiber it does nothing. */
QUERN_API void quern_fiber_set_name(const char *name);

/** Creates a scope inside the calling fiber's current one, and makes it current. @p config may be
 *  NULL.
 *  @return 0; `QUERN_EINVAL` outside a fiber; `QUERN_ENOMEM`. */
QUERN_API int quern_scope_enter(const quern_scope_config *config);

/** Closes the scope that the calling fiber entered last, and waits for that.
 *  @return The status of quern_scope_close(); `QUERN_EINVAL` if it has entered none. */
QUERN_API int quern_scope_leave(void);

/** Lets other work run. Inside quern_fiber_compute() it does so only when the job should yield, and
 *  otherwise takes a few nanoseconds.
 *  @return quern_scope_cancelled() of the current scope; 0 outside a fiber. */
QUERN_API int quern_yield(void);

/** Calls @p compute on the calling fiber, as a job with the weight and size in @p spec, which may
 *  be NULL. It runs on the fiber's lane, or on the normal one if the fiber has none, and does not
 *  hold the fiber's strand. It should call quern_yield() often, and return once that gives an
 *  error. It may await.
 *  @return What @p compute returned; the error for which the job never ran, as of
 *  quern_job_submit(); `QUERN_EINVAL` outside a fiber, or inside another computation. */
QUERN_API int quern_fiber_compute(const quern_job_spec *spec, quern_fiber_fn *compute,
                                  void *argument);

/** @cond INTERNAL */
#define QUERN_AWAIT_CALL(start, op, ...)                                                           \
    (quern_await_prepare((quern_op *)(op)) ? (start)((op), __VA_ARGS__, quern_await_done)          \
                                           : quern_await_refusal((quern_op *)(op)))
QUERN_API bool quern_await_prepare(quern_op *op);
QUERN_API int quern_await_refusal(quern_op *op);
QUERN_API void quern_await_done(quern_op *op); /* NOLINT(readability-redundant-declaration) */
QUERN_API int quern_await_note_start(quern_op *op, int status);
QUERN_API int quern_await_started(quern_op *op, int status);

/* The C libraries of Unix let a compiler keep the address of errno across a call. */
QUERN_API int *quern_errno_location(void);
#if !defined(_WIN32) && !defined(QUERN_KEEP_ERRNO)
#undef errno
#define errno (*quern_errno_location())
#endif

/* The Itanium C++ ABI keeps the exceptions that are being handled with the thread. Given this
 * function, fibers take theirs along. */
QUERN_API int quern_fiber_use_exceptions(void *(*get_globals)(void));
#if defined(__cpp_exceptions) && defined(__GXX_ABI_VERSION) && !defined(_MSC_VER)
#define QUERN_QUOTE_TOKENS(tokens) #tokens
#define QUERN_QUOTE(macro) QUERN_QUOTE_TOKENS(macro)
void *quern_cxa_get_globals(void) __asm__(QUERN_QUOTE(__USER_LABEL_PREFIX__) "__cxa_get_globals");
/* NOLINTNEXTLINE(cert-err58-cpp) */
static const int quern_fibers_use_exceptions __attribute__((unused)) =
    quern_fiber_use_exceptions(quern_cxa_get_globals);
#endif
/** @endcond */

QUERN_END_DECLS

#endif
