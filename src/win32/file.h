/* Files. */
#ifndef WIN32_FILE_H
#define WIN32_FILE_H

#include "win32/iocp.h"

#define SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)

/* Fills in `info`, and returns a status. */
int win32_stat_handle(HANDLE file, quern_file_info *info);

int win32_resize(HANDLE file, uint64_t size);

/* Closes a handle that may be a file's, and returns a status. It may block. */
int win32_close_file(HANDLE file);

/* Does a file's request, on the blocking pool. */
void win32_file_perform(struct iocp *iocp, struct request *request);

/* Members of `struct system_calls`. */
int win32_open_file(struct backend *backend, const char *path, unsigned flags,
                    struct endpoint *endpoint);
int win32_control_file(const struct endpoint *endpoint, const struct file_control *control);

#endif
