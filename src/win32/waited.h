/* Calls that their own thread waits for, on any handle, and that send no packet to the port. */
#ifndef WIN32_WAITED_H
#define WIN32_WAITED_H

#include "stream/backend.h"

#include <uv.h>

/* These return a Windows error code, or 0. Only a begin that succeeded is ended. */
DWORD waited_begin(OVERLAPPED *call, uint64_t offset);
DWORD waited_end(OVERLAPPED *call, HANDLE handle, bool succeeded, DWORD *bytes);

/* One read or write, from its begin to its end. */
DWORD waited_transfer(OVERLAPPED *call, HANDLE handle, enum direction direction, quern_slice slice,
                      uint64_t offset, DWORD *bytes);

#endif
