/* A file is only ever opened one name at a time, following no link. Where that fails, the links are
 * resolved, and their target is opened in the same way. */
#include "beneath.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The first two need no right to list the folder. */
#if defined(O_PATH)
#define FOLDER_FLAGS (O_PATH | O_DIRECTORY)
#elif defined(O_SEARCH)
#define FOLDER_FLAGS (O_SEARCH | O_DIRECTORY)
#else
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY)
#endif
/* Opening a pipe must not wait for a writer. */
#define FILE_FLAGS (O_RDONLY | O_NONBLOCK | O_NOCTTY)

/* Links are followed only in the first `trusted` bytes of `path`. */
static uv_file walk(const char *path, size_t trusted) {
    char *copy = strdup(path);
    if (copy == NULL)
        return UV_ENOMEM;
    int folder = AT_FDCWD;
    char *name = copy, *rest = copy + trusted + strspn(copy + trusted, "/");
    uv_file opened;
    do {
        rest = strchr(rest, '/');
        if (rest != NULL)
            *rest++ = '\0';
        int flags = rest != NULL ? FOLDER_FLAGS : FILE_FLAGS;
        opened = openat(folder, name, flags | O_NOFOLLOW | O_CLOEXEC);
        if (opened < 0)
            opened = uv_translate_sys_error(errno);
        if (folder != (int)AT_FDCWD) /* Solaris defines it as unsigned. */
            close(folder);
        folder = opened;
        name = rest;
    } while (opened >= 0 && rest != NULL);
    free(copy);
    return opened;
}

static uv_file walk_if_inside(const char *real_root, const char *real_path) {
    size_t length = strcmp(real_root, "/") == 0 ? 0 : strlen(real_root);
    bool inside = strncmp(real_root, real_path, length) == 0 &&
                  (real_path[length] == '/' || real_path[length] == '\0');
    return inside ? walk(real_path, length) : UV_EACCES;
}

uv_file beneath_open(const char *root, const char *path) {
    uv_file file = walk(path, strlen(root));
    /* Systems differ in the error that they give for a link. */
    if (file >= 0 || file == UV_ENOENT)
        return file;
    char *real_root = realpath(root, NULL);
    char *real_path = real_root != NULL ? realpath(path, NULL) : NULL;
    file = real_path != NULL ? walk_if_inside(real_root, real_path) : uv_translate_sys_error(errno);
    free(real_root);
    free(real_path);
    return file;
}

int beneath_adopt(quern_executor *executor, uv_file descriptor, quern_handle **file) {
    int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return QUERN_EMFILE;
    /* Some systems would fail a non-blocking read that has to wait for the disk. */
    int status =
        fcntl(copy, F_SETFL, 0) == 0 ? quern_file_adopt(executor, copy, 0, file) : QUERN_EIO;
    if (status < 0)
        close(copy);
    return status;
}
