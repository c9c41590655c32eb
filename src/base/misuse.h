/* Reports of a program's mistakes. Only debug and sanitizer builds, which define QUERN_CHECKS, look
 * for them. */
#ifndef BASE_MISUSE_H
#define BASE_MISUSE_H

#include "base/compiler.h"

#include <quern/status.h>

#ifndef QUERN_CHECKS
#define QUERN_CHECKS 0
#endif

/* Calls the program's hook, or else prints. */
void misuse_report(int status, const char *format, ...) PRINTF_LIKE(2, 3);

/* Returns `status`, with which the start of an operation fails. `what` names the call or the kind
 * of operation. */
static inline int misuse_start(int status, const char *what, const char *cause) {
    if (QUERN_CHECKS)
        misuse_report(status, "'%s' did not start, so no callback will follow: %s", what, cause);
    return status;
}

/* What a start returns for one of its own arguments. */
#define BAD_ARGUMENT misuse_start(QUERN_EINVAL, __func__, "an argument is NULL or not valid")

#endif
