/** @file
 *  Signals, as operations.
 *
 *  @snippet processes.c signal.h */
#ifndef QUERN_SIGNAL_H
#define QUERN_SIGNAL_H

#include <quern/op.h>

QUERN_BEGIN_DECLS

/** Signals that have the same number everywhere. Any other from `<signal.h>` may be used too. */
enum quern_signal_number {
    QUERN_SIGHUP = 1,  /**< Hang-up; on Windows, the console is closing. */
    QUERN_SIGINT = 2,  /**< Interrupt: Ctrl+C. */
    QUERN_SIGKILL = 9, /**< Ends a process; it cannot be watched. */
    QUERN_SIGTERM = 15 /**< A request to end. Windows never delivers it. */
};

/** A watch on one signal. It counts arrivals, so none is lost between waits. */
typedef struct quern_signal quern_signal;

/** Starts catching the signal @p number, in place of whatever the process did with it. Other
 *  signals, and the masks of the program's threads, are left alone; a signal that is sent to the
 *  process arrives even if they all block it. Each watch of a signal, in any runtime, sees each
 *  arrival. Any thread.
 *  @return 0; `QUERN_EINVAL` if it is no signal, cannot be caught, or reports a fault (such as
 *  `SIGSEGV`); `QUERN_ENOMEM`; `QUERN_EFORKED`; or the OS's error. */
QUERN_API int quern_signal_create(quern_runtime *runtime, int number, quern_signal **watch);

/** Starts waiting for the signal, which may have come already. Of several waits, the oldest gets
 *  it.
 *  @completion `op->bytes` is how many times it came since the last wait that succeeded; the OS
 *  merges arrivals that are close together. `op->status` is 0, or `QUERN_ECLOSED` if the watch is
 *  destroyed meanwhile. */
QUERN_API int quern_signal_wait(quern_op *op, quern_signal *watch, quern_executor *executor,
                                quern_op_fn *done);

/** Completes the waits with `QUERN_ECLOSED` and frees @p watch; no new call on it may begin. When
 *  the last watch of a signal goes, the signal is handled as it was before the first. Shutdown
 *  destroys the watches that are left. NULL is ignored. Any thread. */
QUERN_API void quern_signal_destroy(quern_signal *watch);

QUERN_END_DECLS

#endif
