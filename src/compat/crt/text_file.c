/* Opening a file as text. The system's streams have no text mode, so one that only reads a file
 * with CRLF line endings is given a temporary copy that has plain newlines. */
#include "compat/io/file.h"

#include <quern_port.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

/* The first line decides, if it ends early enough. */
static bool has_crlf(FILE *file) {
    char start[4096];
    const char *end = memchr(start, '\n', fread(start, 1, sizeof start, file));
    return end && end != start && end[-1] == '\r';
}

/* `path` becomes the copy's. Leaves nothing behind if it fails. */
static bool copy_lines(FILE *file, char path[PATH_MAX]) {
    static const char name[] = "/quern-text-XXXXXX";
    size_t length = PATH_MAX - sizeof name;
    if (uv_os_tmpdir(path, &length) < 0)
        return false;
    memcpy(path + length, name, sizeof name);
    int descriptor = mkstemp(path);
    if (descriptor < 0)
        return false;
    FILE *copy = fdopen(descriptor, "w");
    bool written = copy && fseek(file, 0, SEEK_SET) == 0;
    for (int last = getc(file), next; written && last != EOF; last = next) {
        next = getc(file);
        if (last != '\r' || next != '\n')
            written = putc(last, copy) != EOF;
    }
    if ((copy ? fclose(copy) : close(descriptor)) == 0 && written && !ferror(file))
        return true;
    unlink(path);
    return false;
}

int quern_iocp_open_path(const char *path, int reads_text,
                         void (*open)(const char *native, void *context), void *context) {
    char *native = compat_path(path), copy[PATH_MAX];
    if (!native) {
        errno = path ? ENOENT : EINVAL;
        return false;
    }
    struct stat facts;
    FILE *file = reads_text && stat(native, &facts) == 0 && S_ISREG(facts.st_mode)
                     ? fopen(native, "re")
                     : NULL;
    bool copies = file && has_crlf(file), ready = !copies || copy_lines(file, copy);
    if (file)
        fclose(file);
    if (ready)
        open(copies ? copy : native, context);
    int error = errno;
    if (ready && copies)
        unlink(copy);
    free(native);
    errno = error;
    return ready;
}
