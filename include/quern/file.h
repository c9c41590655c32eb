/** @file
 *  Files.
 *
 *  Operations on one file run side by side, and so do their callbacks unless the file was given a
 *  strand. One that the OS has begun cannot be cancelled: it finishes late, with its true result.
 */
#ifndef QUERN_FILE_H
#define QUERN_FILE_H

#include <quern/op.h>

QUERN_BEGIN_DECLS

/** How to open a file. Combine them with `|`. */
enum quern_open_flags {
    QUERN_OPEN_READ = 1 << 0,    /**< For reading. */
    QUERN_OPEN_WRITE = 1 << 1,   /**< For writing. */
    QUERN_OPEN_CREATE = 1 << 2,  /**< Create it if it is missing, with mode 0666 less the umask. */
    QUERN_OPEN_TRUNCATE = 1 << 3 /**< Empty it. */
};

/** Starts opening the file at @p path (UTF-8, copied) into `op->opened`, whose callbacks, @p done
 *  first, run on @p executor. @p flags are ::quern_open_flags. */
QUERN_API int quern_file_open(quern_op *op, quern_executor *executor, const char *path,
                              unsigned flags, quern_op_fn *done);

/** Starts reading @p size bytes at @p offset. Fewer come only at the end of the file. It never
 *  blocks a worker. */
QUERN_API int quern_file_read(quern_op *op, quern_handle *file, void *data, size_t size,
                              uint64_t offset, quern_op_fn *done);

/** Starts writing @p size bytes at @p offset. It completes whole, or fails and says in `op->bytes`
 *  how many were written. */
QUERN_API int quern_file_write(quern_op *op, quern_handle *file, const void *data, size_t size,
                               uint64_t offset, quern_op_fn *done);

QUERN_END_DECLS

#endif
