/** @file
 *  Finding mistakes: a dump of what a runtime is waiting for, and reports of misuse from debug and
 *  sanitizer builds of Quern.
 *
 *  @snippet core.c debug.h */
#ifndef QUERN_DEBUG_H
#define QUERN_DEBUG_H

#include <quern/types.h>

QUERN_BEGIN_DECLS

/** Receives a dump. @p text is valid until it returns. */
typedef void quern_dump_fn(const char *text, void *context);

/** Describes the scopes, fibers, pending operations, jobs and open handles of @p runtime, a line
 *  each, with their names and ages. The text is for people, and its form may change. It goes to
 *  @p receive, or to standard error if that is NULL.
 *
 *  Work goes on meanwhile, so the lines are from slightly different moments. Any thread.
 *  @return 0; `QUERN_EINVAL`; `QUERN_ENOMEM`; `QUERN_EIO`; `QUERN_EFORKED`. */
QUERN_API int quern_runtime_dump(quern_runtime *runtime, quern_dump_fn *receive, void *context);

/** Is called when an operation cannot be started, or a task is posted twice. It runs inside the
 *  call that is about to return @p status, so a backtrace shows the mistake. It is also called,
 *  with `QUERN_EINFLIGHT`, when a fiber waits or ends after it has left a pending operation in a
 *  function that has returned. @p message is one line, and is valid until it returns. */
typedef void quern_misuse_fn(int status, const char *message, void *context);

/** Sets the hook of the whole process, since a call that is given NULL has no runtime. NULL
 *  restores the default, which prints the message on standard error. Any thread; a report that is
 *  under way may still use the old hook. */
QUERN_API void quern_set_misuse_hook(quern_misuse_fn *report, void *context);

/** Whether this build of Quern looks for misuse. Other builds never call the hook. Any thread. */
QUERN_API bool quern_checks_misuse(void);

QUERN_END_DECLS

#endif
