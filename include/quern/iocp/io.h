/* The C runtime's calls on descriptors and paths. Descriptors have no text mode. */
#ifndef QUERN_IOCP_IO_H
#define QUERN_IOCP_IO_H

#include <fcntl.h>
#include <sys/stat.h>

#include "corecrt.h"

#define _O_RDONLY O_RDONLY
#define _O_WRONLY O_WRONLY
#define _O_RDWR O_RDWR
#define _O_APPEND O_APPEND
#define _O_CREAT O_CREAT
#define _O_TRUNC O_TRUNC
#define _O_EXCL O_EXCL
#define _O_BINARY 0
#define O_BINARY 0
#define _S_IFMT S_IFMT
#define _S_IFDIR S_IFDIR
#define _S_IFREG S_IFREG
#define _S_IREAD S_IRUSR
#define _S_IWRITE S_IWUSR
/* For _setmode. Wide text is written as UTF-8 in every mode. */
#define _O_TEXT 0x4000
#define _O_WTEXT 0x10000
#define _O_U16TEXT 0x20000
#define _O_U8TEXT 0x40000

QUERN_IOCP_API int _open(const char *path, int flags, ...);
QUERN_IOCP_API int _close(int descriptor);
QUERN_IOCP_API int _read(int descriptor, void *data, unsigned size);
QUERN_IOCP_API int _write(int descriptor, const void *data, unsigned size);
QUERN_IOCP_API int64_t _lseeki64(int descriptor, int64_t offset, int origin);
QUERN_IOCP_API int64_t _filelengthi64(int descriptor);
QUERN_IOCP_API int _isatty(int descriptor);
QUERN_IOCP_API int _setmode(int descriptor, int mode);
QUERN_IOCP_API int _access(const char *path, int mode);
QUERN_IOCP_API int _waccess(const quern_wchar *path, int mode);
QUERN_IOCP_API int quern_iocp_stat(const char *path, struct stat *facts);
QUERN_IOCP_API int _wstat(const quern_wchar *path, struct stat *facts);
#define _lseek _lseeki64
#define _filelength _filelengthi64
#define _stat stat
#define _stat64 stat
#define _stati64 stat
#define _wstat64 _wstat
#define _fstat fstat
#define _fstat64 fstat

#endif
