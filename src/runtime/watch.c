/* File watches. The queue is a ring of bytes, in which an event is its changes, its name and a
 * terminator. */
#include "base/status.h"
#include "runtime/resident.h"

#include <quern/watch.h>

enum {
    DEFAULT_QUEUE_SIZE = 16 * 1024,
    EVENT_OVERHEAD = 2
};

struct quern_watch {
    struct resident resident;
    uv_fs_event_t handle;
    size_t size;
    /* Guarded by the resident's lock. */
    size_t first;
    size_t used;
    size_t newest_size; /* Of the last event, if any is queued. */
    bool overflowed;
    int error;
    char queue[];
};

static quern_watch *watch_of(struct resident *resident) {
    return QUERN_CONTAINER_OF(resident, quern_watch, resident);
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

static bool take(struct resident *resident, quern_op *op) {
    quern_watch *watch = watch_of(resident);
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

static void note_event(uv_fs_event_t *handle, const char *name, int events, int error) {
    quern_watch *watch = QUERN_CONTAINER_OF(handle, quern_watch, handle);
    unsigned changes = (events & UV_RENAME ? QUERN_WATCH_RENAMED : 0) |
                       (events & UV_CHANGE ? QUERN_WATCH_CHANGED : 0);
    /* Windows would report the same error for ever. */
    if (error < 0)
        uv_fs_event_stop(handle);
    spin_lock(&watch->resident.waiting.lock);
    if (error < 0)
        watch->error = status_from_uv(error);
    else
        enqueue(watch, changes, name ? name : "");
    resident_serve_and_unlock(&watch->resident);
}

static int start(struct resident *resident, uv_loop_t *loop, const void *path) {
    uv_fs_event_t *handle = &watch_of(resident)->handle;
    int error = uv_fs_event_init(loop, handle);
    return status_from_uv(error < 0 ? error : uv_fs_event_start(handle, note_event, path, 0));
}

int quern_watch_create(quern_runtime *runtime, const char *path, size_t queue_size,
                       quern_watch **watch) {
    static const struct resident_type type = {.start = start, .take = take};
    int status = path && watch ? runtime_check(runtime) : QUERN_EINVAL;
    if (status < 0)
        return status;
    size_t size = queue_size != 0 ? queue_size : DEFAULT_QUEUE_SIZE;
    quern_watch *created =
        size > SIZE_MAX / 4 ? NULL
                            : memory_allocate(&runtime->config.allocator, sizeof *created + size);
    if (!created)
        return QUERN_ENOMEM;
    memset(created, 0, sizeof *created);
    created->size = size;
    status = resident_start(runtime, &created->resident, &type, &created->handle, path);
    if (status == 0)
        *watch = created;
    return status;
}

int quern_watch_next(quern_op *op, quern_watch *watch, quern_watch_event *event,
                     quern_executor *executor, quern_op_fn *done) {
    return resident_wait(watch && event ? &watch->resident : NULL, op, event, executor, done);
}

void quern_watch_destroy(quern_watch *watch) {
    resident_destroy(watch ? &watch->resident : NULL);
}
