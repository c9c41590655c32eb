/** @file
 *  Watching a file or a directory for changes.
 *
 *  @snippet storage.c watch.h
 *
 *  Systems differ in how many events one change makes, and of which kind. Take an event as a reason
 *  to look at what it names. */
#ifndef QUERN_WATCH_H
#define QUERN_WATCH_H

#include <quern/op.h>

QUERN_BEGIN_DECLS

/** A watch on one path, with a bounded queue of events. */
typedef struct quern_watch quern_watch;

/** What happened. An event may have both of the first two. */
enum quern_watch_change {
    QUERN_WATCH_RENAMED = 1, /**< The name appeared or went: created, moved or removed. */
    QUERN_WATCH_CHANGED = 2, /**< Its contents or attributes changed. */
    QUERN_WATCH_OVERFLOW = 4 /**< Events may be missing here. Look at everything again. */
};

/** Enough room for any name within a directory, with its terminator. */
#define QUERN_WATCH_NAME_SIZE 768

/** One event. */
typedef struct quern_watch_event {
    /** A set of ::quern_watch_change. */
    unsigned changes;
    /** The name, without its directory. Empty if the OS does not say, and for an overflow. */
    char name[QUERN_WATCH_NAME_SIZE];
} quern_watch_event;

/** Starts watching a file, or a directory's own entries (not those of its subdirectories). Changes
 *  made after it returns are seen. @p path is UTF-8, and a relative one is taken from the working
 *  directory at the time of this call.
 *
 *  The watch follows the path, not the file. When the path comes to name another file or none, an
 *  event with ::QUERN_WATCH_RENAMED gives its last part, and the watch goes on with whatever is
 *  there, now or later. A new directory also brings a ::QUERN_WATCH_OVERFLOW.
 *
 *  Events wait in a queue of @p queue_size bytes, or 16 KiB for 0. Each takes 2 bytes more than its
 *  name, and merges with the one before it if they have the same name. Once one does not fit, all
 *  are dropped until the queue has been read, up to an event of ::QUERN_WATCH_OVERFLOW. An
 *  overflow of the OS's own queue is reported in the same way. Any thread.
 *  @return 0; `QUERN_ENOENT`; `QUERN_EACCES`; `QUERN_ENOSPC` if the OS allows no more watches;
 *  `QUERN_EINVAL`; `QUERN_ENOMEM`; `QUERN_EFORKED`; or another error of the OS. */
QUERN_API int quern_watch_create(quern_runtime *runtime, const char *path, size_t queue_size,
                                 quern_watch **watch);

/** Starts taking the oldest event into @p event, waiting if there is none. Several waits are served
 *  in order.
 *  @completion `op->status` is 0; `QUERN_ECLOSED` if the watch is destroyed meanwhile; or the OS's
 *  error if it can no longer watch the path. */
QUERN_API int quern_watch_next(quern_op *op, quern_watch *watch, quern_watch_event *event,
                               quern_executor *executor, quern_op_fn *done);

/** Completes the waits with `QUERN_ECLOSED` and frees @p watch; no new call on it may begin.
 *  Shutdown destroys the watches that are left. NULL is ignored. Any thread. */
QUERN_API void quern_watch_destroy(quern_watch *watch);

QUERN_END_DECLS

#endif
