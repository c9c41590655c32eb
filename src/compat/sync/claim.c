/* A claim is a lock on one byte of an empty file, so it leaves nothing behind after a crash. The
 * folder does not follow TMPDIR, since processes with different environments must find each other.
 */
#include "compat/sync/claim.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char folder[CLAIM_PATH_SIZE / 2];
static int claims = -1; /* Never closed, which would end them all. */

uint64_t compat_name_key(const char *name) {
    uint64_t hash = 14695981039346656037u; /* FNV-1a */
    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * 1099511628211u;
    return (hash ^ hash >> 62) % (UINT64_C(1) << 62);
}

static DWORD system_error(void) {
    return compat_to_win32(compat_from_errno(errno));
}

static DWORD open_claims(void) {
    struct stat facts;
    char path[CLAIM_PATH_SIZE];
    snprintf(folder, sizeof folder, "/tmp/quern-iocp-%u", (unsigned)geteuid());
    if ((mkdir(folder, 0700) < 0 && errno != EEXIST) || lstat(folder, &facts) < 0)
        return system_error();
    /* Another user may have made it first. */
    if (!S_ISDIR(facts.st_mode) || facts.st_uid != geteuid() || (facts.st_mode & 077))
        return ERROR_ACCESS_DENIED;
    snprintf(path, sizeof path, "%s/names", folder);
    claims = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return claims < 0 ? system_error() : 0;
}

static DWORD prepare(void) {
    pthread_mutex_lock(&lock);
    DWORD error = claims < 0 ? open_claims() : 0;
    pthread_mutex_unlock(&lock);
    return error;
}

static DWORD control(uint64_t key, int command, short type) {
    struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = (off_t)key, .l_len = 1};
    DWORD error = prepare();
    if (error != 0)
        return error;
    if (fcntl(claims, command, &range) < 0)
        return errno == EAGAIN || errno == EACCES ? ERROR_ALREADY_EXISTS : system_error();
    return command == F_GETLK && range.l_type != F_UNLCK ? ERROR_ALREADY_EXISTS : 0;
}

DWORD compat_name_claim(uint64_t key) {
    return control(key, F_SETLK, F_WRLCK);
}

DWORD compat_name_probe(uint64_t key) {
    return control(key, F_GETLK, F_WRLCK);
}

void compat_name_unclaim(uint64_t key) {
    control(key, F_SETLK, F_UNLCK);
}

DWORD compat_name_path(uint64_t key, char path[CLAIM_PATH_SIZE]) {
    DWORD error = prepare();
    if (error == 0)
        snprintf(path, CLAIM_PATH_SIZE, "%s/%016llx", folder, (unsigned long long)key);
    return error;
}
