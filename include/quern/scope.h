/** @file
 *  Scopes: sets of operations and fibers that end together.
 *
 *  @snippet fibers.c scope.h
 *
 *  Cancelling a scope, or passing its deadline, cancels all that is inside it, nested scopes
 *  included. That stays in force: an operation that starts there later fails at once and has no
 *  effect. Only a close, of a handle or of a scope, is never cancelled by a scope. */
#ifndef QUERN_SCOPE_H
#define QUERN_SCOPE_H

#include <quern/op.h>

QUERN_BEGIN_DECLS

/** A scope. Its members are operations, fibers, and nested scopes that have not been closed. */
typedef struct quern_scope quern_scope;

/** How to set up a scope. Zero means the default, in every field. */
typedef struct quern_scope_config {
    /** For dumps. It must stay valid until the scope has closed. */
    const char *name;
    /** The scope is cancelled with `QUERN_ETIMEDOUT` this long from now; never by default. */
    uint64_t timeout_ns;
    /** The same, at this time on the clock of quern_now(). The earlier of the two holds. */
    uint64_t deadline_ns;
    /** It ignores the cancels and deadlines of the scopes around it, as clean-up must. Shutdown
     *  still cancels its operations. */
    bool shielded;
    /** It is cancelled when one of its fibers returns an error. */
    bool cancel_on_failure;
    /** Room to grow. Leave it zero. */
    uint64_t reserved[4];
} quern_scope_config;

/** Creates a scope inside @p parent. @p parent and @p config may be NULL. End it with
 *  quern_scope_close(). Any thread.
 *  @return 0; `QUERN_EINVAL`; `QUERN_ENOMEM`; `QUERN_EFORKED`. */
QUERN_API int quern_scope_create(quern_runtime *runtime, quern_scope *parent,
                                 const quern_scope_config *config, quern_scope **scope);

/** Makes the next start of @p op a member of @p scope, which must be valid at that start and belong
 *  to the same runtime.
 *  @return 0; `QUERN_EINFLIGHT`; `QUERN_EINVAL`. */
QUERN_API int quern_op_set_scope(quern_op *op, quern_scope *scope);

/** Cancels @p scope with `QUERN_ECANCELED`, unless it has been cancelled already. Any thread. */
QUERN_API void quern_scope_cancel(quern_scope *scope);

/** Whether @p scope has been cancelled: itself, through a scope around it, or by shutdown. Any
 *  thread.
 *  @return 0; `QUERN_ECANCELED`; `QUERN_ETIMEDOUT`. */
QUERN_API int quern_scope_cancelled(const quern_scope *scope);

/** Starts waiting until the callbacks and fibers of all members have returned, and frees @p scope.
 *  So @p done is the place to free what they share. It cancels nothing, and cannot be cancelled.
 *  Once it has started, only members may use @p scope. A member must not await it.
 *  @completion `op->status` is 0, or the first error that a fiber of the scope returned.
 *  `QUERN_ECANCELED` is reported only if there was no other error. A fiber that is to be joined
 *  reports to its join instead. */
QUERN_API int quern_scope_close(quern_op *op, quern_scope *scope, quern_executor *executor,
                                quern_op_fn *done);

QUERN_END_DECLS

#endif
