#ifndef COMPAT_EXCEPTION_H
#define COMPAT_EXCEPTION_H

#include "compat/status.h"

/* For misuse at which Windows raises an exception: prints `cause`, calls the unhandled-exception
 * filter and aborts. */
_Noreturn void compat_raise(NTSTATUS code, const char *cause);

#endif
