/* Operations on paths: the backend's calls, on the blocking pool. */
#include "op/blocking.h"
#include "stream/handle.h"

#include <quern/path.h>
#include <stdlib.h>

static struct io *io_of_op(quern_op *op) {
    return io_of(op_state(op)->executor);
}

static int do_stat(quern_op *op) {
    const struct path_arguments *given = blocking_path_arguments(op);
    struct io *io = io_of_op(op);
    return io->calls->paths->stat(io->backend, given->path, given->flags, given->result);
}

static int do_rename(quern_op *op) {
    const struct path_arguments *given = blocking_path_arguments(op);
    struct io *io = io_of_op(op);
    return io->calls->paths->rename(io->backend, given->path, given->second_path);
}

static int do_remove(quern_op *op) {
    const struct path_arguments *given = blocking_path_arguments(op);
    struct io *io = io_of_op(op);
    return io->calls->paths->remove(io->backend, given->path, (quern_file_type)given->flags);
}

static int do_mkdir(quern_op *op) {
    struct io *io = io_of_op(op);
    return io->calls->paths->mkdir(io->backend, blocking_path_arguments(op)->path);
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
    for (size_t i = 0; i < count; i++, name += strlen(name) + 1) {
        listing->entries[i].type = (quern_file_type)*name++;
        listing->entries[i].name = name;
    }
    qsort(listing->entries, count, sizeof *listing->entries, compare_names);
    listing->head.entries = listing->entries;
    return 0;
}

static int do_list(quern_op *op) {
    const struct path_arguments *given = blocking_path_arguments(op);
    const quern_allocator *allocator = quern_runtime_allocator(quern_executor_runtime(given->home));
    struct listing *listing = memory_zeroed(allocator, sizeof *listing);
    if (!listing)
        return QUERN_ENOMEM;
    listing->allocator = *allocator;
    struct io *io = io_of_op(op);
    int status = io->calls->paths->list(io->backend, given->path, listing);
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
    struct path_arguments arguments = {.path = path, .flags = QUERN_FILE_REGULAR};
    return start(op, executor, do_remove, arguments, done);
}

int quern_mkdir(quern_op *op, quern_executor *executor, const char *path, quern_op_fn *done) {
    return start(op, executor, do_mkdir, (struct path_arguments){.path = path}, done);
}

int quern_rmdir(quern_op *op, quern_executor *executor, const char *path, quern_op_fn *done) {
    struct path_arguments arguments = {.path = path, .flags = QUERN_FILE_DIRECTORY};
    return start(op, executor, do_remove, arguments, done);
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
