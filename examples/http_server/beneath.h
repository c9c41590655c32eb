/* Opening a file that must lie beneath a folder, even while someone moves links about in there.
 * Resolving a path and then opening it would leave them a moment in between. These calls block. */
#ifndef HTTP_SERVER_BENEATH_H
#define HTTP_SERVER_BENEATH_H

#include <quern.h>

#include <uv.h>

/* Opens `path`, which is `root`, a slash and a name with no `..` in it, for reading. Returns a
 * descriptor or libuv's error: `UV_EACCES` if a link leads out of `root`. */
uv_file beneath_open(const char *root, const char *path);

/* Makes a handle for the same file. The descriptor stays the caller's. Returns a status. */
int beneath_adopt(quern_executor *executor, uv_file descriptor, quern_handle **file);

#endif
