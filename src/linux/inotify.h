/* One inotify instance that a loop's file watches share, since a user may have only a few.
 *
 * The kernel has one watch for each file, however often it is asked. A mark is one user's interest
 * in such a watch, which ends with its last mark. Everything runs on the loop's thread. */
#ifndef LINUX_INOTIFY_H
#define LINUX_INOTIFY_H

#include "base/list.h"
#include "base/memory.h"

#include <sys/inotify.h>
#include <uv.h>

struct inotify;
struct marked_file;

/* Neither callback may add or remove marks or users. */
struct inotify_user {
    struct link link;
    struct inotify *instance;
    /* Events were dropped. `status` is 0 for an overflow, or else the error that ended them all. */
    void (*lost)(struct inotify_user *user, int status);
};

struct inotify_mark {
    struct link link;
    struct marked_file *file; /* The same for all marks on one file. */
    /* Called for each of the file's events, including those that only other marks asked for. */
    void (*notify)(struct inotify_mark *mark, const struct inotify_event *event);
};

/* Returns a status. */
int inotify_join(struct inotify_user *user, uv_loop_t *loop, const quern_allocator *allocator);

/* The user's marks must have been removed. */
void inotify_leave(struct inotify_user *user);

/* `mask` is inotify_add_watch's. Returns a status. */
int inotify_add_mark(struct inotify *instance, struct inotify_mark *mark, const char *path,
                     uint32_t mask);
void inotify_remove_mark(struct inotify *instance, struct inotify_mark *mark);

#endif
