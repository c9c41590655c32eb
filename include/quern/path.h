/** @file
 *  Operations on paths. Each path is UTF-8, and is copied. They run on the blocking pool, and can
 *  be cancelled until they begin.
 *
 *  @snippet storage.c path.h */
#ifndef QUERN_PATH_H
#define QUERN_PATH_H

#include <quern/file.h>

QUERN_BEGIN_DECLS

/** Starts filling in @p info for @p path. If that is a symbolic link and @p follow_links is set, it
 *  describes the link's target.
 *  @completion `op->status` is 0; `QUERN_ENOENT`; `QUERN_ENOTDIR`; `QUERN_EACCES`; `QUERN_ELOOP`;
 *  or another error of the OS. */
QUERN_API int quern_stat(quern_op *op, quern_executor *executor, const char *path,
                         bool follow_links, quern_file_info *info, quern_op_fn *done);

/** Starts giving @p path the name @p new_path, in one step, replacing any file of that name.
 *  @completion `op->status` is 0; `QUERN_ENOENT`; `QUERN_EACCES`; `QUERN_EXDEV` across file
 *  systems; or another error of the OS. */
QUERN_API int quern_rename(quern_op *op, quern_executor *executor, const char *path,
                           const char *new_path, quern_op_fn *done);

/** Starts removing a file or a link.
 *  @completion `op->status` is 0; `QUERN_ENOENT`; `QUERN_EACCES`; `QUERN_EISDIR` for a directory;
 *  or another error of the OS. */
QUERN_API int quern_unlink(quern_op *op, quern_executor *executor, const char *path,
                           quern_op_fn *done);

/** Starts creating a directory, with mode 0777 less the umask.
 *  @completion `op->status` is 0; `QUERN_EEXIST`; `QUERN_ENOENT` if the parent is missing;
 *  `QUERN_EACCES`; or another error of the OS. */
QUERN_API int quern_mkdir(quern_op *op, quern_executor *executor, const char *path,
                          quern_op_fn *done);

/** Starts removing an empty directory.
 *  @completion `op->status` is 0; `QUERN_ENOTEMPTY`; `QUERN_ENOENT`; `QUERN_EACCES`; or another
 *  error of the OS. */
QUERN_API int quern_rmdir(quern_op *op, quern_executor *executor, const char *path,
                          quern_op_fn *done);

/** Starts making durable the names that were created, renamed or removed in a directory.
 *  @completion `op->status` is 0; `QUERN_ENOENT`; `QUERN_EIO`; or another error of the OS. */
QUERN_API int quern_directory_sync(quern_op *op, quern_executor *executor, const char *path,
                                   quern_op_fn *done);

/** One name in a directory. */
typedef struct quern_directory_entry {
    const char *name;     /**< Without the directory. */
    quern_file_type type; /**< Links are not followed. */
} quern_directory_entry;

/** The names in a directory, sorted by their bytes. It leaves out `.` and `..`. */
typedef struct quern_listing {
    size_t count;                         /**< How many. */
    const quern_directory_entry *entries; /**< The names. */
} quern_listing;

/** Starts listing a directory.
 *  @completion `*listing` has the names, or is NULL after a failure. Free it with
 *  quern_listing_free(). `op->status` is 0; `QUERN_ENOENT`; `QUERN_ENOTDIR`; `QUERN_EACCES`; or
 *  another error of the OS. */
QUERN_API int quern_directory_list(quern_op *op, quern_executor *executor, const char *path,
                                   quern_listing **listing, quern_op_fn *done);

/** Frees @p listing, which may outlive its runtime. NULL is ignored. Any thread. */
QUERN_API void quern_listing_free(quern_listing *listing);

QUERN_END_DECLS

#endif
