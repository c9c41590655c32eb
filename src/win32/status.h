/* Turning Windows and Winsock error codes into the statuses that Unix systems give. */
#ifndef WIN32_STATUS_H
#define WIN32_STATUS_H

#include "stream/backend.h"

#include <uv.h>

int status_from_windows(DWORD error);

static inline int last_status(void) {
    return status_from_windows(GetLastError());
}

/* The status of a call that has just returned. */
static inline int checked(bool succeeded) {
    return succeeded ? 0 : last_status();
}

/* For reading or writing a file or a pipe, whose end is no error to a reader. */
int transfer_status(DWORD error, enum direction direction);

#endif
