/* The C runtime's calls on directories. */
#ifndef QUERN_IOCP_DIRECT_H
#define QUERN_IOCP_DIRECT_H

#include "corecrt.h"

QUERN_IOCP_API int _mkdir(const char *path);
QUERN_IOCP_API int _wmkdir(const quern_wchar *path);
QUERN_IOCP_API int _rmdir(const char *path);
QUERN_IOCP_API int _chdir(const char *path);
QUERN_IOCP_API char *_getcwd(char *path, int size);

#endif
