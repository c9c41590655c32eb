#include "linux/inotify.h"

#include "base/compiler.h"
#include "base/status.h"

#include <errno.h>
#include <quern/types.h>
#include <search.h>
#include <stdalign.h>
#include <unistd.h>

enum {
    READ_SIZE = 8192
};

struct inotify {
    uv_poll_t poll;
    const quern_allocator *allocator;
    int descriptor;
    struct link users;
    void *files; /* A tsearch tree of marked_file. */
};

struct marked_file {
    int watch; /* The kernel's number, which it does not use again until the numbers wrap around. */
    struct link marks;
};

/* That of the calling thread's loop, while it has users. */
static THREAD_LOCAL struct inotify *shared;

static int compare_files(const void *left, const void *right) {
    return ((const struct marked_file *)left)->watch - ((const struct marked_file *)right)->watch;
}

static struct marked_file *find_file(struct inotify *instance, int watch) {
    void *const *found =
        tfind(&(struct marked_file){.watch = watch}, &instance->files, compare_files);
    return found ? *found : NULL;
}

static void report_loss(struct inotify *instance, int status) {
    FOR_EACH_IN_LIST(struct inotify_user, user, &instance->users, link)
        user->lost(user, status);
}

static void dispatch(struct inotify *instance, const struct inotify_event *event) {
    if (event->mask & IN_Q_OVERFLOW) {
        report_loss(instance, 0);
        return;
    }
    struct marked_file *file = find_file(instance, event->wd);
    if (!file)
        return;
    FOR_EACH_IN_LIST(struct inotify_mark, mark, &file->marks, link)
        mark->notify(mark, event);
}

/* One read at a time, so that a flood of events cannot keep the loop from its other work. */
static void read_events(uv_poll_t *poll, int poll_error, int events) {
    (void)events;
    struct inotify *instance = QUERN_CONTAINER_OF(poll, struct inotify, poll);
    alignas(struct inotify_event) char buffer[READ_SIZE];
    ssize_t size = read(instance->descriptor, buffer, sizeof buffer);
    if (poll_error < 0 || (size < 0 && errno != EAGAIN && errno != EINTR)) {
        int status = poll_error < 0 ? status_from_uv(poll_error) : status_from_system(errno);
        uv_poll_stop(poll);
        report_loss(instance, status);
        return;
    }
    for (ssize_t offset = 0; offset < size;) {
        const struct inotify_event *event = (const void *)(buffer + offset);
        dispatch(instance, event);
        offset += (ssize_t)(sizeof *event + event->len);
    }
}

static int open_instance(uv_loop_t *loop, const quern_allocator *allocator) {
    struct inotify *instance = memory_zeroed(allocator, sizeof *instance);
    if (!instance)
        return QUERN_ENOMEM;
    instance->allocator = allocator;
    list_init(&instance->users);
    instance->descriptor = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    int status = instance->descriptor < 0
                     ? status_from_system(errno)
                     : status_from_uv(uv_poll_init(loop, &instance->poll, instance->descriptor));
    if (status == 0) {
        shared = instance;
        return 0;
    }
    if (instance->descriptor >= 0)
        close(instance->descriptor);
    memory_release(allocator, instance);
    return status;
}

int inotify_join(struct inotify_user *user, uv_loop_t *loop, const quern_allocator *allocator) {
    int status = shared ? 0 : open_instance(loop, allocator);
    if (!shared)
        return status;
    if (!uv_is_active((uv_handle_t *)&shared->poll))
        uv_poll_start(&shared->poll, UV_READABLE, read_events);
    user->instance = shared;
    list_append(&shared->users, &user->link);
    return 0;
}

static void free_instance(uv_handle_t *poll) {
    struct inotify *instance = QUERN_CONTAINER_OF(poll, struct inotify, poll);
    close(instance->descriptor);
    memory_release(instance->allocator, instance);
}

void inotify_leave(struct inotify_user *user) {
    link_remove(&user->link);
    if (list_is_empty(&user->instance->users)) {
        assert(!user->instance->files);
        uv_close((uv_handle_t *)&user->instance->poll, free_instance);
        shared = NULL;
    }
}

static struct marked_file *add_file(struct inotify *instance, int watch) {
    struct marked_file *file = memory_allocate(instance->allocator, sizeof *file);
    if (file) {
        file->watch = watch;
        list_init(&file->marks);
        if (tsearch(file, &instance->files, compare_files))
            return file;
    }
    memory_release(instance->allocator, file);
    inotify_rm_watch(instance->descriptor, watch);
    return NULL;
}

int inotify_add_mark(struct inotify *instance, struct inotify_mark *mark, const char *path,
                     uint32_t mask) {
    int watch = inotify_add_watch(instance->descriptor, path, mask | IN_MASK_ADD);
    if (watch < 0)
        return status_from_system(errno);
    mark->file = find_file(instance, watch);
    if (!mark->file)
        mark->file = add_file(instance, watch);
    if (!mark->file)
        return QUERN_ENOMEM;
    list_append(&mark->file->marks, &mark->link);
    return 0;
}

void inotify_remove_mark(struct inotify *instance, struct inotify_mark *mark) {
    link_remove(&mark->link);
    if (!list_is_empty(&mark->file->marks))
        return;
    /* This fails, harmlessly, if the kernel has ended the watch because the file is gone. */
    inotify_rm_watch(instance->descriptor, mark->file->watch);
    tdelete(mark->file, &instance->files, compare_files);
    memory_release(instance->allocator, mark->file);
}
