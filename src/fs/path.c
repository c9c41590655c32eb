/* Operations on paths: libuv's synchronous calls, on the blocking pool. */
#include "base/status.h"
#include "fs/file_info.h"
#include "op/blocking.h"
#include "stream/handle.h"

#include <quern/path.h>
#include <stdio.h>
#include <stdlib.h>

/* Systems differ in which of two errors they give for a denied permission. */
static int status_of(int result) {
    return result == UV_EPERM ? QUERN_EACCES : status_from_uv(SMALLER(result, 0));
}

static int finish(uv_fs_t *request, int result) {
    uv_fs_req_cleanup(request);
    return status_of(result);
}

static int stat_path(const char *path, bool follow_links, quern_file_info *info) {
    uv_fs_t request;
    int result = (follow_links ? uv_fs_stat : uv_fs_lstat)(NULL, &request, path, NULL);
    if (result == 0)
        file_info_from_uv(&request.statbuf, info);
    return finish(&request, result);
}

static struct io *io_of_op(quern_op *op) {
    return io_of(op_state(op)->executor);
}

static int do_stat(quern_op *op) {
    const struct path_arguments *given = blocking_path_arguments(op);
    struct io *io = io_of_op(op);
    if (io->calls->paths)
        return io->calls->paths->stat(io->backend, given->path, given->flags, given->result);
    return stat_path(given->path, given->flags, given->result);
}

static int do_rename(quern_op *op) {
    const struct path_arguments *given = blocking_path_arguments(op);
    struct io *io = io_of_op(op);
    if (io->calls->paths)
        return io->calls->paths->rename(io->backend, given->path, given->second_path);
    uv_fs_t request;
    return finish(&request, uv_fs_rename(NULL, &request, given->path, given->second_path, NULL));
}

/* Only Linux says EISDIR by itself. */
static int do_unlink(quern_op *op) {
    const char *path = blocking_path_arguments(op)->path;
    struct io *io = io_of_op(op);
    if (io->calls->paths)
        return io->calls->paths->remove(io->backend, path, QUERN_FILE_REGULAR);
    uv_fs_t request;
    quern_file_info info = {0};
    int status = finish(&request, uv_fs_unlink(NULL, &request, path, NULL));
    if (status == QUERN_EACCES && stat_path(path, false, &info) == 0 &&
        info.type == QUERN_FILE_DIRECTORY)
        return QUERN_EISDIR;
    return status;
}

static int do_mkdir(quern_op *op) {
    struct io *io = io_of_op(op);
    if (io->calls->paths)
        return io->calls->paths->mkdir(io->backend, blocking_path_arguments(op)->path);
    uv_fs_t request;
    return finish(&request,
                  uv_fs_mkdir(NULL, &request, blocking_path_arguments(op)->path, 0777, NULL));
}

static int do_rmdir(quern_op *op) {
    const char *path = blocking_path_arguments(op)->path;
    struct io *io = io_of_op(op);
    if (io->calls->paths)
        return io->calls->paths->remove(io->backend, path, QUERN_FILE_DIRECTORY);
    uv_fs_t request;
    int status = finish(&request, uv_fs_rmdir(NULL, &request, path, NULL));
    return status == QUERN_EEXIST ? QUERN_ENOTEMPTY : status; /* POSIX allows either. */
}

static int do_sync(quern_op *op) {
    struct io *io = io_of_op(op);
    return io->calls->sync_directory(io->backend, blocking_path_arguments(op)->path);
}

/* A listing grows in two blocks, and is freed without its runtime. */
struct listing {
    quern_listing head;
    quern_allocator allocator;
    quern_directory_entry *entries;
    char *names; /* Each is preceded by a byte that holds its type. */
    size_t names_size;
    size_t names_room;
};

bool listing_add(struct listing *listing, const char *name, quern_file_type type) {
    size_t size = 1 + strlen(name) + 1;
    if (size > listing->names_room - listing->names_size) {
        listing->names_room = 2 * (listing->names_room + size);
        char *names = memory_allocate(&listing->allocator, listing->names_room);
        if (!names)
            return false;
        if (listing->names)
            memcpy(names, listing->names, listing->names_size);
        memory_release(&listing->allocator, listing->names);
        listing->names = names;
    }
    listing->names[listing->names_size] = (char)type;
    memcpy(listing->names + listing->names_size + 1, name, size - 1);
    listing->names_size += size;
    listing->head.count++;
    return true;
}

/* Some file systems do not give types with their names. */
static quern_file_type type_of(const char *directory, const uv_dirent_t *entry) {
    char path[4096];
    quern_file_info info = {0};
    switch (entry->type) {
    case UV_DIRENT_FILE:
        return QUERN_FILE_REGULAR;
    case UV_DIRENT_DIR:
        return QUERN_FILE_DIRECTORY;
    case UV_DIRENT_LINK:
        return QUERN_FILE_LINK;
    case UV_DIRENT_UNKNOWN:
        if ((size_t)snprintf(path, sizeof path, "%s/%s", directory, entry->name) < sizeof path &&
            stat_path(path, false, &info) == 0)
            return info.type;
        return QUERN_FILE_OTHER;
    default:
        return QUERN_FILE_OTHER;
    }
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const quern_directory_entry *)a)->name,
                  ((const quern_directory_entry *)b)->name);
}

/* Makes the entries, once the names have stopped moving. */
static int seal(struct listing *listing) {
    size_t count = listing->head.count;
    listing->entries = memory_allocate(&listing->allocator, (count + 1) * sizeof *listing->entries);
    if (!listing->entries)
        return QUERN_ENOMEM;
    const char *name = listing->names;
    bool sorted = true; /* On Unix, libuv has seen to that. */
    for (size_t i = 0; i < count; i++, name += strlen(name) + 1) {
        listing->entries[i].type = (quern_file_type)*name++;
        listing->entries[i].name = name;
        sorted = sorted && (i == 0 || strcmp(listing->entries[i - 1].name, name) < 0);
    }
    if (!sorted)
        qsort(listing->entries, count, sizeof *listing->entries, compare_names);
    listing->head.entries = listing->entries;
    return 0;
}

static int fill(struct listing *listing, uv_fs_t *request, const char *directory) {
    for (uv_dirent_t entry; uv_fs_scandir_next(request, &entry) == 0;)
        if (!listing_add(listing, entry.name, type_of(directory, &entry)))
            return QUERN_ENOMEM;
    return 0;
}

static int list_by_libuv(struct listing *listing, const char *path) {
    uv_fs_t request;
    int count = uv_fs_scandir(NULL, &request, path, 0, NULL);
    int status = count < 0 ? status_of(count) : fill(listing, &request, path);
    /* libuv leaks the last name unless it is asked for one more. */
    for (uv_dirent_t entry; count > 0 && uv_fs_scandir_next(&request, &entry) == 0;) {
    }
    uv_fs_req_cleanup(&request);
    return status;
}

static int do_list(quern_op *op) {
    const struct path_arguments *given = blocking_path_arguments(op);
    const quern_allocator *allocator = given->copied.home->scheduler->allocator;
    struct listing *listing = memory_zeroed(allocator, sizeof *listing);
    if (!listing)
        return QUERN_ENOMEM;
    listing->allocator = *allocator;
    struct io *io = io_of_op(op);
    int status = io->calls->paths ? io->calls->paths->list(io->backend, given->path, listing)
                                  : list_by_libuv(listing, given->path);
    if (status == 0)
        status = seal(listing);
    if (status < 0)
        quern_listing_free(&listing->head);
    else
        *(quern_listing **)given->result = &listing->head;
    return status;
}

void quern_listing_free(quern_listing *listing) {
    if (listing) {
        struct listing *whole = QUERN_CONTAINER_OF(listing, struct listing, head);
        quern_allocator allocator = whole->allocator;
        memory_release(&allocator, whole->entries);
        memory_release(&allocator, whole->names);
        memory_release(&allocator, whole);
    }
}

static int start(quern_op *op, quern_executor *executor, quern_blocking_fn *work,
                 struct path_arguments arguments, quern_op_fn *done) {
    int status = arguments.path ? op_prepare(op, OP_PATH, executor, done) : BAD_ARGUMENT;
    return status < 0 ? status : blocking_start_with_path(op, executor, work, &arguments);
}

int quern_stat(quern_op *op, quern_executor *executor, const char *path, bool follow_links,
               quern_file_info *info, quern_op_fn *done) {
    struct path_arguments arguments = {.path = path, .flags = follow_links, .result = info};
    return info ? start(op, executor, do_stat, arguments, done) : BAD_ARGUMENT;
}

int quern_rename(quern_op *op, quern_executor *executor, const char *path, const char *new_path,
                 quern_op_fn *done) {
    struct path_arguments arguments = {.path = path, .second_path = new_path};
    return new_path ? start(op, executor, do_rename, arguments, done) : BAD_ARGUMENT;
}

int quern_unlink(quern_op *op, quern_executor *executor, const char *path, quern_op_fn *done) {
    return start(op, executor, do_unlink, (struct path_arguments){.path = path}, done);
}

int quern_mkdir(quern_op *op, quern_executor *executor, const char *path, quern_op_fn *done) {
    return start(op, executor, do_mkdir, (struct path_arguments){.path = path}, done);
}

int quern_rmdir(quern_op *op, quern_executor *executor, const char *path, quern_op_fn *done) {
    return start(op, executor, do_rmdir, (struct path_arguments){.path = path}, done);
}

int quern_directory_sync(quern_op *op, quern_executor *executor, const char *path,
                         quern_op_fn *done) {
    return start(op, executor, do_sync, (struct path_arguments){.path = path}, done);
}

int quern_directory_list(quern_op *op, quern_executor *executor, const char *path,
                         quern_listing **listing, quern_op_fn *done) {
    int status = path && listing ? op_prepare(op, OP_PATH, executor, done) : BAD_ARGUMENT;
    if (status < 0)
        return status;
    *listing = NULL;
    return blocking_start_with_path(op, executor, do_list,
                                    &(struct path_arguments){.path = path, .result = listing});
}
