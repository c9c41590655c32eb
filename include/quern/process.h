/** @file
 *  Child processes.
 *
 *  @snippet processes.c process.h
 *
 *  On Unix, Quern installs no handler for `SIGCHLD`, and collects only its own children. The
 *  program may handle, block or ignore that signal. */
#ifndef QUERN_PROCESS_H
#define QUERN_PROCESS_H

#include <quern/local.h>
#include <quern/signal.h>

QUERN_BEGIN_DECLS

/** A child process. */
typedef struct quern_process quern_process;

/** What one of a child's standard streams is attached to. */
typedef enum quern_stdio {
    QUERN_STDIO_INHERIT, /**< This process's own. */
    QUERN_STDIO_IGNORE,  /**< The null device. */
    QUERN_STDIO_PIPE     /**< A pipe, whose other end is a stream of Quern's. */
} quern_stdio;

/** What to run. Zero means the default. All text is UTF-8. */
typedef struct quern_process_config {
    /** The program and then its arguments, ending in NULL. They pass through no shell. A program
     *  named without a directory is looked for in the child's `PATH`. */
    const char *const *arguments;
    /** The whole environment as `NAME=value`, ending in NULL; this process's by default. */
    const char *const *environment;
    /** Where the child starts; this process's directory by default. */
    const char *directory;
    /** Its standard streams, by ::quern_standard_descriptor. */
    quern_stdio stdio[3];
    /** Room to grow. Leave it zero. */
    uint64_t reserved[8];
} quern_process_config;

/** How a child ended. */
typedef struct quern_exit {
    int64_t code; /**< Its exit code, or -1 if a signal ended it. */
    int signal;   /**< The signal that ended it, or 0. */
} quern_exit;

/** Starts a child, and returns once its program is loaded. @p streams gets, by
 *  ::quern_standard_descriptor, this process's end of each pipe and otherwise NULL. Their callbacks
 *  run on @p executor; close each with quern_close(). It may be NULL if nothing is piped. On
 *  failure there is nothing to close or destroy. Any thread.
 *  @return 0; `QUERN_ENOENT` if there is no such program; `QUERN_ENOTDIR` if there is no such
 *  directory; `QUERN_EACCES`; `QUERN_EBUSY` if the program's file is open for writing;
 *  `QUERN_EMSGSIZE` if the arguments and environment are too long; `QUERN_ECANCELED` once shutdown
 *  cancels; `QUERN_EINVAL`; `QUERN_ENOMEM`; `QUERN_EFORKED`; or another error of the OS. */
QUERN_API int quern_process_spawn(quern_executor *executor, const quern_process_config *config,
                                  quern_process **process, quern_handle *streams[3]);

/** Starts waiting until the child has ended, which it may have already. Any number of waits may be
 *  pending, and cancelling one leaves the child alone. What the child wrote may still be in its
 *  pipes; and a child whose pipe is full cannot end until it is read.
 *  @completion `op->status` is 0, whatever the exit code, and @p result says how the child ended.
 *  Otherwise it is `QUERN_ECLOSED` if the process is destroyed meanwhile; or `QUERN_ESRCH` if other
 *  code collected the child, as `waitpid(-1, ...)` does, and the OS has forgotten how it ended. */
QUERN_API int quern_process_wait(quern_op *op, quern_process *process, quern_exit *result,
                                 quern_executor *executor, quern_op_fn *done);

/** Sends the child the signal @p number; 0 only asks whether it runs. It never reaches another
 *  process that has the same ID later. On Windows ::QUERN_SIGINT, ::QUERN_SIGTERM and
 *  ::QUERN_SIGKILL all end it at once. Any thread.
 *  @return 0; `QUERN_ESRCH` if it has ended; `QUERN_EINVAL`; `QUERN_EFORKED`; or the OS's error. */
QUERN_API int quern_process_kill(quern_process *process, int number);

/** The OS's ID for the child. Any thread. */
QUERN_API int64_t quern_process_id(const quern_process *process);

/** Completes the waits with `QUERN_ECLOSED` and releases @p process; no new call on it may begin. A
 *  child that still runs goes on, even past shutdown, and is collected when it ends. On Windows it
 *  ends with this process at the latest.
 *
 *  When shutdown starts cancelling, it kills and collects the child of each ::quern_process that
 *  has not been destroyed, and destroys it. NULL is ignored. Any thread. */
QUERN_API void quern_process_destroy(quern_process *process);

QUERN_END_DECLS

#endif
