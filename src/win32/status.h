/* Turning Windows and Winsock error codes into the statuses that Unix systems give. */
#ifndef WIN32_STATUS_H
#define WIN32_STATUS_H

#include <uv.h>

int status_from_windows(DWORD error);

static inline int last_status(void) {
    return status_from_windows(GetLastError());
}

#endif
