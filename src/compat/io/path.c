/* Names of files, and the share modes that guard them within the process. */
#include "compat/io/file.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    BUCKETS = 4096
};

static pthread_mutex_t claims_lock = PTHREAD_MUTEX_INITIALIZER;
static struct claim *claims[BUCKETS];

bool compat_claim_add(struct claim *claim, const struct stat *facts) {
    claim->device = facts->st_dev;
    claim->inode = facts->st_ino;
    struct claim **bucket = &claims[claim->inode % BUCKETS];
    bool allowed = true;
    pthread_mutex_lock(&claims_lock);
    for (const struct claim *other = *bucket; other && allowed; other = other->next)
        allowed = other->device != claim->device || other->inode != claim->inode ||
                  !((claim->uses & ~other->shares) | (other->uses & ~claim->shares));
    if (allowed) {
        claim->next = *bucket;
        *bucket = claim;
    }
    pthread_mutex_unlock(&claims_lock);
    return allowed;
}

void compat_claim_remove(struct claim *claim) {
    pthread_mutex_lock(&claims_lock);
    struct claim **place = &claims[claim->inode % BUCKETS];
    while (*place != claim)
        place = &(*place)->next;
    *place = claim->next;
    pthread_mutex_unlock(&claims_lock);
}

char *compat_path(const char *path) {
    if (!path || !*path)
        return compat_fail_null(ERROR_PATH_NOT_FOUND);
    if (strncmp(path, "\\\\", 2) == 0) /* Devices and other machines. */
        return compat_fail_null(ERROR_NOT_SUPPORTED);
    char *copy = strdup(strcasecmp(path, "NUL") == 0 ? "/dev/null" : path);
    for (char *slash = copy; slash && (slash = strchr(slash, '\\'));)
        *slash = '/';
    return copy ? copy : compat_fail_null(ERROR_NOT_ENOUGH_MEMORY);
}

BOOL compat_path_fail(char *path, int error) {
    char *slash = strrchr(path, '/');
    if (error == ENOENT && slash && slash != path) {
        *slash = '\0';
        error = access(path, F_OK) < 0 ? ENOTDIR : ENOENT;
        *slash = '/';
    }
    return compat_win32_result(compat_from_errno(error));
}

BOOL DeleteFileA(LPCSTR given) {
    struct claim claim = {.uses = FILE_SHARE_DELETE, .shares = MAXDWORD};
    struct stat facts;
    char *path = compat_path(given);
    BOOL done = path && (lstat(path, &facts) == 0 || compat_path_fail(path, errno)) &&
                (compat_claim_add(&claim, &facts) || compat_fail(ERROR_SHARING_VIOLATION));
    if (done) {
        done = unlink(path) == 0 || compat_path_fail(path, errno);
        compat_claim_remove(&claim);
    }
    free(path);
    return done;
}

DWORD GetTempPathA(DWORD size, LPSTR path) {
    char folder[4096];
    size_t length = sizeof folder;
    if (uv_os_tmpdir(folder, &length) < 0)
        return compat_fail(ERROR_PATH_NOT_FOUND);
    return !path || length + 2 > size ? (DWORD)length + 2
                                      : (DWORD)snprintf(path, size, "%s/", folder);
}

UINT GetTempFileNameA(LPCSTR folder, LPCSTR prefix, UINT number, LPSTR path) {
    if (!folder || !*folder || !path)
        return compat_fail(ERROR_INVALID_PARAMETER);
    const char *slash = strchr("/\\", folder[strlen(folder) - 1]) ? "" : "/";
    UINT first = number != 0 ? number : (UINT)(quern_now() / QUERN_MICROSECOND);
    for (UINT tries = 0; tries < MAXWORD; tries++) {
        UINT next = number != 0 ? LOWORD(number) : (first + tries) % MAXWORD + 1;
        if (snprintf(path, MAX_PATH, "%s%s%.3s%X.tmp", folder, slash, prefix ? prefix : "", next) >=
            MAX_PATH)
            return compat_fail(ERROR_FILENAME_EXCED_RANGE);
        if (number != 0)
            return number;
        char *native = compat_path(path);
        int file = native ? open(native, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
        if (native && file < 0)
            compat_path_fail(native, errno);
        free(native);
        if (file >= 0)
            quern_descriptor_close(file);
        if (file >= 0 || GetLastError() != ERROR_FILE_EXISTS)
            return file >= 0 ? next : 0;
    }
    return 0;
}
