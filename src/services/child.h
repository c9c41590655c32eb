/* Starting, signalling and collecting one child process. Each OS folder implements it. All of these
 * run on the service thread. */
#ifndef SERVICES_CHILD_H
#define SERVICES_CHILD_H

#include <quern/process.h>
#include <quern/runtime.h>
#include <stdbool.h>
#include <uv.h>

enum {
    CHILD_STREAM_COUNT = 3,
    CHILD_NULL_DEVICE = -1
};

struct child_options {
    const quern_process_config *config;
    const quern_allocator *allocator;
    int descriptors[CHILD_STREAM_COUNT]; /* Each may be CHILD_NULL_DEVICE. */
};

struct child {
    union {
        uv_handle_t any;
        uv_process_t process; /* On Windows. */
        uv_poll_t poll;       /* On Unix. */
    } handle;
    /* Called once the child has been collected, and must close the handle and call child_release().
     * `status` is QUERN_ESRCH if it is not known how the child ended. */
    void (*ended)(struct child *child, int status, quern_exit result);
    int64_t id;
    /* On Unix: what becomes readable when the child ends. Unless it is a pidfd, `waiter` sees to
     * that. */
    int descriptor;
    bool has_pidfd;
    uv_thread_t waiter;
};

/* `child` is zeroed, but for `ended`. Returns a status. After a failure no child runs. If the
 * handle has a loop then, the caller closes it and calls child_release(). */
int child_start(struct child *child, uv_loop_t *loop, const struct child_options *options);

/* Gives up the child's descriptor, which closing the handle still uses. */
void child_release(struct child *child);

/* These two are for a child whose `ended` has not been called. */

/* Returns a status. */
int child_signal(struct child *child, int number);

/* Lets the child outlive the loop, and leave no zombie. The caller then closes the handle and calls
 * child_release(). */
void child_detach(struct child *child);

#endif
