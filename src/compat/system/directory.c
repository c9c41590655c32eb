/* Directories, and copying and moving files. */
#include "compat/io/file.h"
#include "compat/system/path_text.h"

#include <fcntl.h>
#include <shlwapi.h>
#include <unistd.h>

static char *full_path(const char *path) {
    char folder[PATH_MAX] = "";
    if (!path || !*path)
        return compat_fail_null(ERROR_INVALID_NAME);
    if (!compat_is_slash(*path) && !getcwd(folder, sizeof folder))
        return compat_fail_null(ERROR_PATH_NOT_FOUND);
    return compat_path_join(folder, path);
}

DWORD GetCurrentDirectoryA(DWORD size, LPSTR path) {
    return GetFullPathNameA(".", size, path, NULL);
}

DWORD GetCurrentDirectoryW(DWORD size, LPWSTR path) {
    return GetFullPathNameW(u".", size, path, NULL);
}

DWORD GetFullPathNameA(LPCSTR path, DWORD size, LPSTR full, LPSTR *name) {
    DWORD length = compat_hand_over(full_path(path), full, size);
    if (name && full && length != 0 && length < size)
        *name = full[length - 1] == '\\' ? NULL : PathFindFileNameA(full);
    return length;
}

DWORD GetFullPathNameW(LPCWSTR path, DWORD size, LPWSTR full, LPWSTR *name) {
    char *narrow;
    DWORD length =
        compat_narrow(path, &narrow) ? compat_hand_over_wide(full_path(narrow), full, size) : 0;
    free(narrow);
    if (name && full && length != 0 && length < size)
        *name = full[length - 1] == '\\' ? NULL : PathFindFileNameW(full);
    return length;
}

static int make_directory(const char *path) {
    return mkdir(path, 0777);
}

/* `if_exists` is the error for a directory that is there already, or has files. */
static BOOL on_directory(const char *given, int (*call)(const char *), DWORD if_exists) {
    char *path = compat_path(given);
    BOOL done = path && call(path) == 0;
    if (path && !done) {
        int error = errno;
        if (error == EEXIST || error == ENOTEMPTY)
            SetLastError(if_exists);
        else if (error == ENOTDIR && access(path, F_OK) == 0)
            SetLastError(ERROR_DIRECTORY);
        else
            compat_path_fail(path, error);
    }
    free(path);
    return done;
}

BOOL SetCurrentDirectoryA(LPCSTR path) {
    return on_directory(path, chdir, 0);
}

BOOL CreateDirectoryA(LPCSTR path, LPSECURITY_ATTRIBUTES security) {
    if (security && security->lpSecurityDescriptor)
        return compat_fail(ERROR_NOT_SUPPORTED);
    return on_directory(path, make_directory, ERROR_ALREADY_EXISTS);
}

BOOL RemoveDirectoryA(LPCSTR path) {
    return on_directory(path, rmdir, ERROR_DIR_NOT_EMPTY);
}

static bool copy_contents(HANDLE source, HANDLE target) {
    enum {
        CHUNK = 1 << 18
    };
    char *chunk = malloc(CHUNK);
    DWORD size = 1, written;
    bool going = chunk || compat_fail(ERROR_NOT_ENOUGH_MEMORY);
    while (going && size != 0)
        going = ReadFile(source, chunk, CHUNK, &size, NULL) &&
                WriteFile(target, chunk, size, &written, NULL);
    free(chunk);
    return going;
}

/* The permissions come first, so that private contents are never open to others. */
static bool copy_file(HANDLE source, HANDLE target) {
    struct file *from = compat_handle_get(source, KIND_FILE);
    struct file *to = compat_handle_get(target, KIND_FILE);
    struct stat facts;
    bool known = fstat(from->cached.descriptor, &facts) == 0;
    if (known) /* Some file systems keep neither these nor the time. */
        (void)fchmod(to->cached.descriptor, facts.st_mode & 0777);
    bool copied = copy_contents(source, target);
    if (known)
        (void)futimens(to->cached.descriptor,
                       (struct timespec[]){{.tv_nsec = UTIME_OMIT}, {.tv_sec = facts.st_mtime}});
    compat_release(from);
    compat_release(to);
    return copied;
}

/* Through handles, whose share modes refuse to copy a file onto itself. */
BOOL CopyFileA(LPCSTR from, LPCSTR to, BOOL fail_if_exists) {
    HANDLE source =
        CreateFileA(from, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                    NULL, OPEN_EXISTING, 0, NULL);
    if (source == INVALID_HANDLE_VALUE)
        return FALSE;
    HANDLE target = CreateFileA(to, GENERIC_WRITE, 0, NULL,
                                fail_if_exists ? CREATE_NEW : CREATE_ALWAYS, 0, NULL);
    bool opened = target != INVALID_HANDLE_VALUE;
    bool is_new = opened && GetLastError() != ERROR_ALREADY_EXISTS;
    bool copied = opened && copy_file(source, target);
    DWORD error = GetLastError();
    if (opened)
        CloseHandle(target);
    if (is_new && !copied)
        DeleteFileA(to);
    CloseHandle(source);
    return copied || compat_fail(error);
}

static bool claim_removal(struct claim *claim, const struct stat *facts) {
    *claim = (struct claim){.uses = FILE_SHARE_DELETE, .shares = MAXDWORD};
    return compat_claim_add(claim, facts);
}

static BOOL rename_file(char *from, char *to, const struct stat *source, bool replaces) {
    struct stat target;
    struct claim claim;
    if (lstat(to, &target) == 0 &&
        (target.st_dev != source->st_dev || target.st_ino != source->st_ino)) {
        if (!replaces)
            return compat_fail(ERROR_ALREADY_EXISTS);
        if (S_ISDIR(target.st_mode) || !claim_removal(&claim, &target))
            return compat_fail(ERROR_ACCESS_DENIED);
        compat_claim_remove(&claim);
    }
    if (rename(from, to) == 0)
        return TRUE;
    return errno == EXDEV ? compat_fail(ERROR_NOT_SAME_DEVICE) : compat_path_fail(to, errno);
}

BOOL MoveFileExA(LPCSTR given_from, LPCSTR given_to, DWORD flags) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* Two moves may have one target. */
    if (flags & ~(DWORD)(MOVEFILE_REPLACE_EXISTING | MOVEFILE_COPY_ALLOWED))
        return compat_fail(ERROR_NOT_SUPPORTED);
    struct stat facts;
    struct claim claim;
    bool replaces = flags & MOVEFILE_REPLACE_EXISTING;
    char *from = compat_path(given_from), *to = from ? compat_path(given_to) : NULL;
    BOOL done = to && (lstat(from, &facts) == 0 || compat_path_fail(from, errno)) &&
                (claim_removal(&claim, &facts) || compat_fail(ERROR_SHARING_VIOLATION));
    if (done) {
        pthread_mutex_lock(&lock);
        done = rename_file(from, to, &facts, replaces);
        pthread_mutex_unlock(&lock);
        compat_claim_remove(&claim);
        if (!done && GetLastError() == ERROR_NOT_SAME_DEVICE && (flags & MOVEFILE_COPY_ALLOWED))
            done = CopyFileA(given_from, given_to, !replaces) && DeleteFileA(given_from);
    }
    free(from);
    free(to);
    return done;
}

BOOL MoveFileA(LPCSTR from, LPCSTR to) {
    return MoveFileExA(from, to, MOVEFILE_COPY_ALLOWED);
}

BOOL SetCurrentDirectoryW(LPCWSTR path) {
    WITH_NARROW(BOOL, path, FALSE, SetCurrentDirectoryA(narrow));
}

BOOL CreateDirectoryW(LPCWSTR path, LPSECURITY_ATTRIBUTES security) {
    WITH_NARROW(BOOL, path, FALSE, CreateDirectoryA(narrow, security));
}

BOOL RemoveDirectoryW(LPCWSTR path) {
    WITH_NARROW(BOOL, path, FALSE, RemoveDirectoryA(narrow));
}

BOOL CopyFileW(LPCWSTR from, LPCWSTR to, BOOL fail_if_exists) {
    WITH_TWO_NARROW(BOOL, from, to, FALSE, CopyFileA(first, second, fail_if_exists));
}

BOOL MoveFileExW(LPCWSTR from, LPCWSTR to, DWORD flags) {
    WITH_TWO_NARROW(BOOL, from, to, FALSE, MoveFileExA(first, second, flags));
}

BOOL MoveFileW(LPCWSTR from, LPCWSTR to) {
    return MoveFileExW(from, to, MOVEFILE_COPY_ALLOWED);
}
