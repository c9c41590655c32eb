/* Operations on the names in directories. */
#ifndef WIN32_DIRECTORY_H
#define WIN32_DIRECTORY_H

#include "win32/iocp.h"

/* Members of `struct system_calls`. */
extern const struct path_calls win32_path_calls;
int win32_sync_directory(struct backend *backend, const char *path);

#endif
