/* File watches. The queue is a ring of bytes, in which an event is its changes, its name and a
 * terminator. */
#include "base/files.h"
#include "services/service_handle.h"
#include "services/watch_source.h"

#include <quern/watch.h>
#include <stdio.h>

enum {
    DEFAULT_QUEUE_SIZE = 16 * 1024,
    DIRECTORY_SIZE = 4096,
    EVENT_OVERHEAD = 2
};

struct quern_watch {
    struct service_handle base;
    struct watch_source source;
    size_t size;
    /* Guarded by the service handle's lock. */
    size_t first;
    size_t used;
    size_t newest_size; /* Of the last event, if any is queued. */
    bool overflowed;
    int error;
    char queue[]; /* The path follows it. */
};

static quern_watch *watch_of(struct service_handle *base) {
    return QUERN_CONTAINER_OF(base, quern_watch, base);
}

static char *byte_at(quern_watch *watch, size_t index) {
    size_t position = watch->first + index;
    return &watch->queue[position >= watch->size ? position - watch->size : position];
}

static bool merge_with_newest(quern_watch *watch, unsigned changes, const char *name, size_t size) {
    if (watch->used == 0 || watch->newest_size != size)
        return false;
    size_t start = watch->used - size;
    for (size_t i = 1; i < size; i++)
        if (*byte_at(watch, start + i) != name[i - 1])
            return false;
    *byte_at(watch, start) = (char)(*byte_at(watch, start) | changes);
    return true;
}

static void enqueue(quern_watch *watch, unsigned changes, const char *name) {
    size_t length = strlen(name), size = length + EVENT_OVERHEAD;
    watch->overflowed |= changes == QUERN_WATCH_OVERFLOW;
    if (watch->overflowed || merge_with_newest(watch, changes, name, size))
        return;
    watch->overflowed = length >= QUERN_WATCH_NAME_SIZE || size > watch->size - watch->used;
    if (watch->overflowed)
        return;
    *byte_at(watch, watch->used++) = (char)changes;
    for (size_t i = 0; i <= length; i++)
        *byte_at(watch, watch->used++) = name[i];
    watch->newest_size = size;
}

static char dequeue_byte(quern_watch *watch) {
    char byte = watch->queue[watch->first];
    watch->first = watch->first + 1 == watch->size ? 0 : watch->first + 1;
    watch->used--;
    return byte;
}

static bool take(void *base, quern_op *op) {
    quern_watch *watch = watch_of(base);
    quern_watch_event *event = op_state(op)->data;
    if (watch->used != 0) {
        event->changes = (unsigned char)dequeue_byte(watch);
        for (char *next = event->name; (*next = dequeue_byte(watch)) != '\0';)
            next++;
        return true;
    }
    if (watch->overflowed) {
        watch->overflowed = false;
        event->changes = QUERN_WATCH_OVERFLOW;
        event->name[0] = '\0';
        return true;
    }
    op->status = watch->error;
    return watch->error != 0;
}

void watch_source_report(struct watch_source *source, unsigned changes, const char *name) {
    quern_watch *watch = QUERN_CONTAINER_OF(source, quern_watch, source);
    spin_lock(&watch->base.waiting.lock);
    enqueue(watch, changes, name);
    service_handle_serve_and_unlock(&watch->base);
}

void watch_source_fail(struct watch_source *source, int status) {
    quern_watch *watch = QUERN_CONTAINER_OF(source, quern_watch, source);
    spin_lock(&watch->base.waiting.lock);
    watch->error = status;
    service_handle_serve_and_unlock(&watch->base);
}

static int start(struct service_handle *base, uv_loop_t *loop, const void *unused) {
    (void)unused;
    struct watch_source *source = &watch_of(base)->source;
    uv_timer_init(loop, &source->timer);
    return watch_source_start(source);
}

static void stop(struct service_handle *base) {
    watch_source_stop(&watch_of(base)->source);
}

/* The path is looked up again and again, so it must not depend on the working directory. It stays
 * as it is if it means nothing below that directory: it may begin with a drive, for instance. */
static void copy_as_absolute(char *copy, size_t size, const char *directory, const char *path) {
    uv_stat_t facts;
    snprintf(copy, size, "%s/%s", directory, path);
    if (*directory == '\0' || path_stat(copy, &facts) < 0)
        snprintf(copy, size, "%s", path);
}

int quern_watch_create(quern_runtime *runtime, const char *path, size_t queue_size,
                       quern_watch **watch) {
    static const struct service_handle_type type = {.start = start, .take = take, .stop = stop};
    int status = path && watch ? runtime_check(runtime) : QUERN_EINVAL;
    if (status < 0)
        return status;
    char directory[DIRECTORY_SIZE];
    size_t directory_size = sizeof directory;
    if (*path == '\0' || *path == '/' || *path == '\\' || uv_cwd(directory, &directory_size) < 0)
        *directory = '\0';
    size_t path_size = strlen(directory) + strlen(path) + sizeof "/";
    size_t size = queue_size != 0 ? queue_size : DEFAULT_QUEUE_SIZE;
    const quern_allocator *allocator = scheduler_of(runtime)->allocator;
    quern_watch *created =
        size > SIZE_MAX / 4 ? NULL : memory_allocate(allocator, sizeof *created + size + path_size);
    if (!created)
        return QUERN_ENOMEM;
    memset(created, 0, sizeof *created);
    created->size = size;
    copy_as_absolute(created->queue + size, path_size, directory, path);
    created->source.path = created->queue + size;
    created->source.allocator = allocator;
    status = service_handle_start(runtime, &created->base, &type, &created->source.timer, NULL);
    if (status == 0)
        *watch = created;
    return status;
}

int quern_watch_next(quern_op *op, quern_watch *watch, quern_watch_event *event,
                     quern_executor *executor, quern_op_fn *done) {
    return service_handle_wait(watch && event ? &watch->base : NULL, op, event, executor, done);
}

void quern_watch_destroy(quern_watch *watch) {
    service_handle_destroy(watch ? &watch->base : NULL);
}
