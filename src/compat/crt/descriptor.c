/* The C runtime's calls on descriptors, paths and directories. They report through errno. */
#include "compat/io/file.h"
#include "compat/system/path_text.h"

#include <direct.h>
#include <io.h>
#include <unistd.h>

/* Returns `call`, which is to use `native`. */
#define WITH_NATIVE(path, call)                                                                    \
    char *native = compat_path(path);                                                              \
    int result = native ? (call) : -1, error = native ? errno : ENOENT;                            \
    free(native);                                                                                  \
    errno = error;                                                                                 \
    return result

/* Windows knows only whether a file may be written. */
int _open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = (flags & O_CREAT) && (va_arg(rest, int) & S_IWUSR) ? 0666 : 0444;
    va_end(rest);
    WITH_NATIVE(path, open(native, flags | O_CLOEXEC, mode));
}

int _close(int descriptor) {
    return close(descriptor);
}

int _read(int descriptor, void *data, unsigned size) {
    return (int)read(descriptor, data, min(size, INT_MAX));
}

int _write(int descriptor, const void *data, unsigned size) {
    return (int)write(descriptor, data, min(size, INT_MAX));
}

int64_t _lseeki64(int descriptor, int64_t offset, int origin) {
    return lseek(descriptor, offset, origin);
}

int64_t _filelengthi64(int descriptor) {
    struct stat facts;
    return fstat(descriptor, &facts) == 0 ? facts.st_size : -1;
}

int _isatty(int descriptor) {
    return isatty(descriptor);
}

int _setmode(int descriptor, int mode) {
    (void)mode;
    return fcntl(descriptor, F_GETFD) < 0 ? -1 : _O_BINARY;
}

int _access(const char *path, int mode) {
    WITH_NATIVE(path, access(native, (mode & 2 ? W_OK : 0) | (mode & 4 ? R_OK : 0)));
}

int _waccess(const WCHAR *path, int mode) {
    WITH_NARROW(int, path, -1, _access(narrow, mode));
}

int quern_iocp_stat(const char *path, struct stat *facts) {
    WITH_NATIVE(path, stat(native, facts));
}

int _wstat(const WCHAR *path, struct stat *facts) {
    WITH_NARROW(int, path, -1, quern_iocp_stat(narrow, facts));
}

int _unlink(const char *path) {
    WITH_NATIVE(path, unlink(native));
}

int _wremove(const WCHAR *path) {
    WITH_NARROW(int, path, -1, _unlink(narrow));
}

int _mkdir(const char *path) {
    WITH_NATIVE(path, mkdir(native, 0777));
}

int _wmkdir(const WCHAR *path) {
    WITH_NARROW(int, path, -1, _mkdir(narrow));
}

int _rmdir(const char *path) {
    WITH_NATIVE(path, rmdir(native));
}

int _chdir(const char *path) {
    WITH_NATIVE(path, chdir(native));
}

char *_getcwd(char *path, int size) {
    char *result = getcwd(path, (size_t)max(size, 0));
    for (char *slash = result; slash && (slash = strchr(slash, '/'));)
        *slash = '\\';
    return result;
}
