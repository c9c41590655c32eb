/** @file
 *  Open files.
 *
 *  @snippet storage.c file.h
 *
 *  Operations on one file run side by side, except as appends and syncs promise, and so do their
 *  callbacks unless the file was given a strand. None blocks a worker. One that the OS has begun
 *  cannot be cancelled: it finishes late, with its true result. Closing a file cancels its reads
 *  and waiting locks, but lets what changes it finish, unless it is closed abortively. */
#ifndef QUERN_FILE_H
#define QUERN_FILE_H

#include <quern/op.h>

QUERN_BEGIN_DECLS

/** How to open a file. Combine them with `|`. */
enum quern_open_flags {
    QUERN_OPEN_READ = 1 << 0,     /**< For reading. */
    QUERN_OPEN_WRITE = 1 << 1,    /**< For writing. */
    QUERN_OPEN_CREATE = 1 << 2,   /**< Create it if it is missing, with mode 0666 less the umask. */
    QUERN_OPEN_TRUNCATE = 1 << 3, /**< Empty it. */
    QUERN_OPEN_EXCLUSIVE = 1 << 4, /**< Create it, or fail with `QUERN_EEXIST`. */
    /** For writing by appends only, which then never overwrite those of other handles and
     *  processes. Writes at an offset fail with `QUERN_EBADF`. */
    QUERN_OPEN_APPEND = 1 << 5,
    /** Bypass the page cache. Memory, offsets and sizes must then be multiples of
     *  ::QUERN_DIRECT_ALIGNMENT. `QUERN_ENOTSUP` if the file system cannot. */
    QUERN_OPEN_DIRECT = 1 << 6,
    QUERN_OPEN_PRIVATE = 1 << 7 /**< If it is created, give it mode 0600. Not on Windows. */
};

/** An alignment that suits direct I/O on every common device. */
#define QUERN_DIRECT_ALIGNMENT 4096

/** Starts opening the file at @p path (UTF-8, copied), whose callbacks, @p done first, run on
 *  @p executor. @p flags are ::quern_open_flags.
 *  @completion `op->opened` is the file, which you close, or NULL after a failure. `op->status` is
 *  0; `QUERN_ENOENT`; `QUERN_EACCES`; `QUERN_EEXIST`; `QUERN_EISDIR` for a directory;
 *  `QUERN_ESPIPE` for a pipe; `QUERN_EINVAL` if @p flags are unknown, neither read nor write, or
 *  truncate without writing; or another error of the OS. */
QUERN_API int quern_file_open(quern_op *op, quern_executor *executor, const char *path,
                              unsigned flags, quern_op_fn *done);

/** Takes over an open file; on Windows, one opened for overlapped I/O. @p flags say whether it was
 *  opened as with `QUERN_OPEN_APPEND` or `QUERN_OPEN_DIRECT`. On failure it is still the caller's.
 *  Any thread.
 *  @return 0; `QUERN_EBADF`; `QUERN_EINVAL`; `QUERN_ENOMEM`; `QUERN_EFORKED`. */
QUERN_API int quern_file_adopt(quern_executor *executor, quern_native native, unsigned flags,
                               quern_handle **file);

/** Starts reading @p size bytes at @p offset.
 *  @completion `op->bytes` is how many were read: on success, fewer than @p size only at the end of
 *  the file. `op->status` is 0; `QUERN_EBADF` if it is not open for reading; `QUERN_EINVAL` if the
 *  range passes `INT64_MAX`; `QUERN_EIO`; or another error of the OS. */
QUERN_API int quern_file_read(quern_op *op, quern_handle *file, void *data, size_t size,
                              uint64_t offset, quern_op_fn *done);

/** Like quern_file_read(), into any number of slices. The array must stay valid too.
 *  @completion As for quern_file_read(). */
QUERN_API int quern_file_read_vectored(quern_op *op, quern_handle *file, const quern_slice *slices,
                                       size_t count, uint64_t offset, quern_op_fn *done);

/** Starts writing all @p size bytes at @p offset.
 *  @completion `op->bytes` is how many were written, also after a failure. `op->status` is 0;
 *  `QUERN_ENOSPC`; `QUERN_EFBIG`; `QUERN_EBADF` if it is not open for writing, or only for appends;
 *  `QUERN_EINVAL` if the range passes `INT64_MAX`; `QUERN_EIO`; or another error of the OS. */
QUERN_API int quern_file_write(quern_op *op, quern_handle *file, const void *data, size_t size,
                               uint64_t offset, quern_op_fn *done);

/** Like quern_file_write(), from any number of slices. The array must stay valid too.
 *  @completion As for quern_file_write(). */
QUERN_API int quern_file_write_vectored(quern_op *op, quern_handle *file, const quern_slice *slices,
                                        size_t count, uint64_t offset, quern_op_fn *done);

/** Starts writing at the end of the file. Appends land in call order, and those that wait go in one
 *  system call.
 *
 *  When one fails, is cancelled or times out, so does every later one that was started before its
 *  callback began, so that the file has no gap. If it was written in part, all later ones fail too
 *  until the file has been truncated, so that no record follows a torn one.
 *  @completion `op->offset` is where the first byte landed, and `op->bytes` is how many were
 *  written, also after a failure. `op->status` is 0; `QUERN_ENOSPC`; `QUERN_EFBIG`; `QUERN_EBADF`
 *  if it is not open for writing; `QUERN_EIO`; or another error of the OS. */
QUERN_API int quern_file_append(quern_op *op, quern_handle *file, const void *data, size_t size,
                                quern_op_fn *done);

/** Like quern_file_append(), from any number of slices. The array must stay valid too.
 *  @completion As for quern_file_append(). */
QUERN_API int quern_file_append_vectored(quern_op *op, quern_handle *file,
                                         const quern_slice *slices, size_t count,
                                         quern_op_fn *done);

/** How much a sync makes durable. */
typedef enum quern_sync {
    QUERN_SYNC_ALL, /**< The data and all metadata. */
    QUERN_SYNC_DATA /**< The data, and only the metadata needed to read it back. */
} quern_sync;

/** Starts making durable every write, append, truncation and preallocation that was started on this
 *  handle before it, finished or not. Syncs that wait share one system call. Once a sync has
 *  failed, every later one on the handle fails the same way, since the OS may have dropped the
 *  data. A new file's name also needs quern_directory_sync().
 *  @completion `op->status` is 0 once the changes are durable; `QUERN_EINVAL` for an unknown
 *  @p what; or the OS's error, such as `QUERN_EIO` or `QUERN_ENOSPC`. */
QUERN_API int quern_file_sync(quern_op *op, quern_handle *file, quern_sync what, quern_op_fn *done);

/** Starts cutting the file to @p size bytes, or extending it with zeros.
 *  @completion `op->status` is 0; `QUERN_EINVAL` for a size above `INT64_MAX`; or the OS's error,
 *  such as `QUERN_EFBIG`. */
QUERN_API int quern_file_truncate(quern_op *op, quern_handle *file, uint64_t size,
                                  quern_op_fn *done);

/** Starts reserving space for the first @p size bytes, and extends the file with zeros if it is
 *  shorter.
 *  @completion `op->status` is 0; `QUERN_ENOSPC`; `QUERN_ENOTSUP` if the file system cannot; or an
 *  error of quern_file_truncate(). */
QUERN_API int quern_file_preallocate(quern_op *op, quern_handle *file, uint64_t size,
                                     quern_op_fn *done);

/** What to do with a file's lock: one of the first three, perhaps with `| QUERN_LOCK_WAIT`. */
enum quern_lock_flags {
    QUERN_LOCK_RELEASE = 0,   /**< Give it up. */
    QUERN_LOCK_SHARED = 1,    /**< Hold it beside other sharers. */
    QUERN_LOCK_EXCLUSIVE = 2, /**< Hold it alone. */
    QUERN_LOCK_WAIT = 4       /**< Try again every 20 ms, in place of failing with `QUERN_EBUSY`. */
};

/** Starts taking, changing or releasing this handle's advisory lock on the whole file. Handles
 *  exclude each other within a process too, and closing releases the lock. A change between shared
 *  and exclusive may release it in between. @p flags are ::quern_lock_flags.
 *  @completion `op->status` is 0; `QUERN_EBUSY` if another handle's lock is in the way;
 *  `QUERN_EINVAL` for bad @p flags; or another error of the OS. */
QUERN_API int quern_file_lock(quern_op *op, quern_handle *file, unsigned flags, quern_op_fn *done);

/** What a path or handle refers to. */
typedef enum quern_file_type {
    QUERN_FILE_OTHER,     /**< A device, a pipe, a socket... */
    QUERN_FILE_REGULAR,   /**< A file. */
    QUERN_FILE_DIRECTORY, /**< A directory. */
    QUERN_FILE_LINK       /**< A symbolic link. */
} quern_file_type;

/** Facts about a file. */
typedef struct quern_file_info {
    quern_file_type type; /**< What it is. */
    uint32_t permissions; /**< The low twelve bits of its Unix mode. */
    uint64_t size;        /**< In bytes. */
    int64_t modified_ns;  /**< Since the start of 1970. */
    uint64_t device;      /**< With #inode, tells whether two names are one file. */
    uint64_t inode;       /**< Its number on that device. */
    uint64_t links;       /**< How many names it has. */
    uint64_t reserved[4]; /**< Room to grow. */
} quern_file_info;

/** Starts filling in @p info.
 *  @completion `op->status` is 0, or the OS's error. */
QUERN_API int quern_file_stat(quern_op *op, quern_handle *file, quern_file_info *info,
                              quern_op_fn *done);

/** How data will be used. An OS that cannot act on advice ignores it. */
typedef enum quern_advice {
    QUERN_ADVICE_NORMAL,     /**< Nothing in particular. */
    QUERN_ADVICE_SEQUENTIAL, /**< In order: read far ahead. */
    QUERN_ADVICE_RANDOM,     /**< In no order: do not read ahead. */
    QUERN_ADVICE_NEEDED,     /**< Soon: start reading it. */
    QUERN_ADVICE_NOT_NEEDED  /**< Not soon: its cache may go. No data is lost. */
} quern_advice;

/** Starts giving advice on @p size bytes at @p offset; a @p size of 0 means up to the end.
 *  @completion `op->status` is 0; `QUERN_EINVAL` for unknown advice; or the OS's error. */
QUERN_API int quern_file_advise(quern_op *op, quern_handle *file, uint64_t offset, uint64_t size,
                                quern_advice advice, quern_op_fn *done);

/** Part of a file, in memory. It outlives the handle and the runtime. Touching it can block on the
 *  disk, and faults if the file has been cut short meanwhile. */
typedef struct quern_mapping {
    void *data;  /**< The first byte, or NULL if it is empty. */
    size_t size; /**< How many bytes. */
} quern_mapping;

/** Starts mapping up to @p size bytes at any @p offset, as far as the end of the file; so
 *  `SIZE_MAX` means all the rest. If @p writable, stores go to the file. Undo it with
 *  quern_unmap().
 *  @completion The result is in @p mapping, which is empty after a failure. `op->status` is 0;
 *  `QUERN_EBADF` if the file is not open for that access; or another error of the OS. */
QUERN_API int quern_file_map(quern_op *op, quern_handle *file, uint64_t offset, size_t size,
                             bool writable, quern_mapping *mapping, quern_op_fn *done);

/** Removes @p mapping, and empties it. Any thread. */
QUERN_API void quern_unmap(quern_mapping *mapping);

/** Gives advice on @p size bytes at @p offset in @p mapping, as far as its end. It does not wait
 *  for the data, but can wait for the device's queue. Any thread.
 *  @return 0; `QUERN_EINVAL`; or the OS's error. */
QUERN_API int quern_mapping_advise(const quern_mapping *mapping, size_t offset, size_t size,
                                   quern_advice advice);

QUERN_END_DECLS

#endif
