/* Files. These are members of `struct system_calls`. */
#ifndef WIN32_FILE_H
#define WIN32_FILE_H

#include "io/backend.h"

int win32_file_open(struct backend *backend, const char *path, unsigned flags,
                    struct endpoint *endpoint);
void win32_file_transfer(struct backend *backend, struct request *request);

#endif
