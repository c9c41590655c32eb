/* UTF-8 paths, as Windows takes them. */
#ifndef WIN32_PATH_H
#define WIN32_PATH_H

#include <quern/runtime.h>
#include <wchar.h>

/* Each returns a status. Release `*wide`, which may be NULL, also on failure. It has room for two
 * more characters. */
int win32_file_path(const quern_allocator *allocator, const char *path, wchar_t **wide);

/* A path that is not a pipe's stands for the pipe that is named after its full form. */
int win32_pipe_path(const quern_allocator *allocator, const char *path, wchar_t **wide);

#endif
