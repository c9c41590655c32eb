/** @file
 *  Reports of misuse, from debug and sanitizer builds of Quern. */
#ifndef QUERN_DEBUG_H
#define QUERN_DEBUG_H

#include <quern/types.h>

QUERN_BEGIN_DECLS

/** Hears of a start that failed, or of a task that was posted twice. It runs inside the call that
 *  is about to return @p status, so a backtrace shows the mistake. @p message is one line, and is
 *  valid until it returns. */
typedef void quern_misuse_fn(int status, const char *message, void *context);

/** Sets the hook of the whole process, since a call that is given NULL has no runtime. NULL
 *  restores the default, which prints the message on standard error. Any thread; a report that is
 *  under way may still use the old hook. */
QUERN_API void quern_set_misuse_hook(quern_misuse_fn *report, void *context);

/** Whether this build of Quern looks for misuse. Other builds never call the hook. Any thread. */
QUERN_API bool quern_checks_misuse(void);

QUERN_END_DECLS

#endif
