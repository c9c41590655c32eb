/* Paths on Unix systems, by libuv's synchronous calls. */
#include "base/status.h"
#include "posix/calls.h"

#include <stdio.h>
#include <sys/stat.h>

void posix_file_info(const uv_stat_t *stat, quern_file_info *info) {
    uint64_t format = stat->st_mode & S_IFMT;
    *info = (quern_file_info){
        .type = format == S_IFREG   ? QUERN_FILE_REGULAR
                : format == S_IFDIR ? QUERN_FILE_DIRECTORY
                : format == S_IFLNK ? QUERN_FILE_LINK
                                    : QUERN_FILE_OTHER,
        .permissions = (uint32_t)(stat->st_mode & 07777),
        .size = stat->st_size,
        .modified_ns = (int64_t)((uint64_t)stat->st_mtim.tv_sec * QUERN_SECOND +
                                 (uint64_t)stat->st_mtim.tv_nsec),
        .device = stat->st_dev,
        .inode = stat->st_ino,
        .links = stat->st_nlink,
    };
}

/* Systems differ in which of two errors they give for a denied permission. */
static int finish(uv_fs_t *request, int result) {
    uv_fs_req_cleanup(request);
    return result == UV_EPERM ? QUERN_EACCES : status_from_uv(SMALLER(result, 0));
}

static int stat_path(struct backend *backend, const char *path, bool follow_links,
                     quern_file_info *info) {
    (void)backend;
    uv_fs_t request;
    int result = (follow_links ? uv_fs_stat : uv_fs_lstat)(NULL, &request, path, NULL);
    if (result == 0)
        posix_file_info(&request.statbuf, info);
    return finish(&request, result);
}

/* Of the name itself; QUERN_FILE_OTHER if that cannot be told. */
static quern_file_type type_at(const char *path) {
    quern_file_info info = {.type = QUERN_FILE_OTHER};
    stat_path(NULL, path, false, &info);
    return info.type;
}

static int rename_path(struct backend *backend, const char *path, const char *new_path) {
    (void)backend;
    uv_fs_t request;
    return finish(&request, uv_fs_rename(NULL, &request, path, new_path, NULL));
}

static int remove_path(struct backend *backend, const char *path, quern_file_type type) {
    (void)backend;
    uv_fs_t request;
    if (type == QUERN_FILE_DIRECTORY) {
        int status = finish(&request, uv_fs_rmdir(NULL, &request, path, NULL));
        return status == QUERN_EEXIST ? QUERN_ENOTEMPTY : status; /* POSIX allows either. */
    }
    int status = finish(&request, uv_fs_unlink(NULL, &request, path, NULL));
    /* Only Linux says EISDIR by itself. */
    return status == QUERN_EACCES && type_at(path) == QUERN_FILE_DIRECTORY ? QUERN_EISDIR : status;
}

static int make_directory(struct backend *backend, const char *path) {
    (void)backend;
    uv_fs_t request;
    return finish(&request, uv_fs_mkdir(NULL, &request, path, 0777, NULL));
}

/* Some file systems do not give types with their names. */
static quern_file_type type_of(const char *directory, const uv_dirent_t *entry) {
    char path[4096];
    if (entry->type == UV_DIRENT_UNKNOWN &&
        (size_t)snprintf(path, sizeof path, "%s/%s", directory, entry->name) < sizeof path)
        return type_at(path);
    return entry->type == UV_DIRENT_FILE   ? QUERN_FILE_REGULAR
           : entry->type == UV_DIRENT_DIR  ? QUERN_FILE_DIRECTORY
           : entry->type == UV_DIRENT_LINK ? QUERN_FILE_LINK
                                           : QUERN_FILE_OTHER;
}

static int list_directory(struct backend *backend, const char *path, struct listing *listing) {
    (void)backend;
    uv_fs_t request;
    int result = uv_fs_scandir(NULL, &request, path, 0, NULL);
    /* libuv leaks the last name unless it is read to the end, even after a failure. */
    bool has_all = true;
    for (uv_dirent_t entry; result > 0 && uv_fs_scandir_next(&request, &entry) == 0;)
        has_all = has_all && listing_add(listing, entry.name, type_of(path, &entry));
    return finish(&request, has_all ? result : UV_ENOMEM);
}

const struct path_calls posix_path_calls = {stat_path, rename_path, remove_path, make_directory,
                                            list_directory};
