/** @file
 *  Operations: starting, deadlines, cancelling and results.
 *
 *  @snippet core.c op.h
 *
 *  Every function that takes a quern_op first and a quern_op_fn last *starts* that operation, and
 *  follows these rules:
 *
 *  - Any thread may call it, and may exit while the operation is pending.
 *  - It returns 0 if the operation started. It then completes exactly once, never on the starting
 *    call's stack, though another thread may complete it before the call returns. Failures, even
 *    immediate ones, arrive in quern_op::status.
 *  - It returns an error only for misuse, and then starts nothing: `QUERN_EINFLIGHT`,
 *    `QUERN_EFORKED`, or `QUERN_EINVAL` for a NULL argument.
 *  - The operation, and the data that it transfers, must stay valid until it completes. From the
 *    moment that its callback starts, the runtime never touches it again.
 *  - The callback may be NULL only if the completion goes to a port, which hands it out as a
 *    packet.
 *
 *  Each such function has a paragraph *On completion*, which names the fields that hold its result
 *  and the statuses to expect. It may leave out those that all operations share:
 *
 *  - `QUERN_ECANCELED`: by a ticket, a scope, the close of its handle, or shutdown.
 *  - `QUERN_ETIMEDOUT`: its deadline has passed, or that of its scope or a timeout option.
 *  - `QUERN_ENOMEM`.
 *  - On a handle: `QUERN_ECLOSED` once a close has started, `QUERN_ENOTSUP` if the handle is of the
 *    wrong kind, and `QUERN_EBUSY` if a transport is stacked on it. */
#ifndef QUERN_OP_H
#define QUERN_OP_H

#include <quern/types.h>

QUERN_BEGIN_DECLS

/** One asynchronous operation. Embed it in your own struct. */
typedef struct quern_op quern_op;

/** A completion callback. It may free the operation, or start it again. */
typedef void quern_op_fn(quern_op *op);

/** An operation and its result. The caller owns it, zeroes it before its first use, and may reuse
 *  it for any kind of operation once it has completed. */
struct quern_op {
    /** 0, or a negative ::quern_status. */
    int status;
    /** Details of the result that some operations document; otherwise 0. */
    uint32_t flags;
    /** How many bytes were transferred, also when the operation failed part-way. */
    size_t bytes;
    /** The handle that the operation was started on, if any. */
    quern_handle *handle;
    union {
        /** The new handle of an accept, connect or open, or NULL if it failed. Close it. */
        quern_handle *opened;
        /** The buffer of a pooled receive, or NULL if no bytes came. Release it. Sends, writes and
         *  closes leave this field alone. */
        quern_buffer *buffer;
        /** Where an append landed. */
        uint64_t offset;
    };
    /** Yours. The runtime never changes it. */
    void *context;
    /** Private. */
    uint64_t internal[10];
};

/** Names one start of an operation. It is a plain value, safe to use until the runtime is
 *  destroyed. A zeroed ticket names nothing. */
typedef struct quern_ticket {
    void *record;        /**< Private. */
    uint64_t generation; /**< Private. */
} quern_ticket;

/** Gives the next start of @p op a deadline on the clock of quern_now(). If it passes first, the
 *  operation is cancelled as by quern_cancel(), with `QUERN_ETIMEDOUT`. An operation that starts
 *  after its deadline times out and has no effect, even if it would not have had to wait.
 *  @return 0, or `QUERN_EINFLIGHT`. */
QUERN_API int quern_op_set_deadline(quern_op *op, uint64_t deadline_ns);

/** Like quern_op_set_deadline(), @p timeout_ns from now. */
QUERN_API int quern_op_set_timeout(quern_op *op, uint64_t timeout_ns);

/** Makes the next start of @p op fill in @p ticket, before the operation can complete.
 *  @return 0, or `QUERN_EINFLIGHT`. */
QUERN_API int quern_op_set_ticket(quern_op *op, quern_ticket *ticket);

/** Sends the completion of the next start of @p op to @p executor, in place of its handle's. It is
 *  then not serialised with the handle's other callbacks. @p executor must be valid at that start,
 *  and belong to the same runtime.
 *  @return 0, or `QUERN_EINFLIGHT`. */
QUERN_API int quern_op_set_executor(quern_op *op, quern_executor *executor);

/** Cancels the start that @p ticket names, in constant time. The operation still completes once,
 *  and tells what really happened: `QUERN_ECANCELED`, or its true result if it had finished or
 *  cannot be interrupted. It may overtake operations queued before it. A late or repeated cancel
 *  does nothing, even if the operation was freed or started again. Any thread. */
QUERN_API void quern_cancel(quern_ticket ticket);

/** Like quern_cancel(), but what it ends at once on quern_io_executor() completes on this thread,
 *  before the call returns. That saves waking a worker when the caller is going to wait for the
 *  completion. The caller must hold no lock that those callbacks take. Any thread. */
QUERN_API void quern_cancel_inline(quern_ticket ticket);

/** Work that may block. It returns the operation's status, and may set `op->bytes`. */
typedef int quern_blocking_fn(quern_op *op);

/** Starts an operation that runs @p work on the blocking pool, then @p done on @p executor. It can
 *  be cancelled until @p work begins.
 *  @completion `op->status` is what @p work returned, and `op->bytes` what it set; or the status is
 *  `QUERN_ENOBUFS` if quern_config::blocking_queue_limit operations are already waiting. */
QUERN_API int quern_run_blocking(quern_op *op, quern_executor *executor, quern_blocking_fn *work,
                                 quern_op_fn *done);

QUERN_END_DECLS

#endif
