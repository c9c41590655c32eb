/* Turning other error codes into Quern's. */
#ifndef BASE_STATUS_H
#define BASE_STATUS_H

#include <quern/status.h>

/* Values that are not negative pass through. */
int status_from_uv(int error);

/* From `errno`, or on Windows from GetLastError or WSAGetLastError. */
int status_from_system(int error);

#endif
