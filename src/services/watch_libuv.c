/* The source of file watches where there is no inotify.
 *
 * libuv stays with the file that it first found, and not every OS tells it when that file loses its
 * name. So the path is looked up again soon after each event, and once a second. */
#include "base/files.h"
#include "services/watch_source.h"

#include <quern/types.h>
#include <string.h>

enum {
    SOON_MS = 10,
    PERIOD_MS = 1000
};

/* One file that the path named. Each has a new handle, since on Windows a stopped handle still has
 * a request pending and cannot be started again. */
struct watch_state {
    uv_fs_event_t handle;
    const quern_allocator *allocator;
    struct watch_source *source;
    uv_stat_t file;
    int error; /* What stopped the handle. */
};

static const char *last_part(const char *path) {
    for (const char *separator; (separator = strpbrk(path, watch_path_separators)) != NULL;)
        path = separator + 1;
    return path;
}

static void check_path(uv_timer_t *timer);

static void note_event(uv_fs_event_t *handle, const char *name, int events, int error) {
    struct watch_state *state = QUERN_CONTAINER_OF(handle, struct watch_state, handle);
    struct watch_source *source = state->source;
    if (uv_timer_get_due_in(&source->timer) > SOON_MS)
        uv_timer_start(&source->timer, check_path, SOON_MS, PERIOD_MS);
    unsigned changes = (events & UV_RENAME ? QUERN_WATCH_RENAMED : 0) |
                       (events & UV_CHANGE ? QUERN_WATCH_CHANGED : 0);
    if (error < 0) {
        /* Windows would report the same error for ever. */
        uv_fs_event_stop(handle);
        state->error = status_from_uv(error);
    } else if (name) {
        /* On Windows, a directory's own removal comes with its whole path. */
        watch_source_report(source, changes, last_part(name));
    } else {
        watch_source_report(source, watch_overflow_has_no_name ? QUERN_WATCH_OVERFLOW : changes,
                            "");
    }
}

static void free_state(uv_handle_t *handle) {
    struct watch_state *state = QUERN_CONTAINER_OF(handle, struct watch_state, handle);
    memory_release(state->allocator, state);
}

void watch_source_stop(struct watch_source *source) {
    if (source->state)
        uv_close((uv_handle_t *)&source->state->handle, free_state);
    source->state = NULL;
}

/* `file` was looked up first, so a replacement in between is noticed later. Returns a status. */
static int attach(struct watch_source *source, const uv_stat_t *file) {
    struct watch_state *state = memory_zeroed(source->allocator, sizeof *state);
    if (!state)
        return QUERN_ENOMEM;
    state->allocator = source->allocator;
    state->source = source;
    state->file = *file;
    source->state = state;
    uv_fs_event_init(source->timer.loop, &state->handle);
    int status = status_from_uv(uv_fs_event_start(&state->handle, note_event, source->path, 0));
    if (status < 0)
        watch_source_stop(source);
    return status;
}

/* Windows refuses, with EPERM, to open a file that is being removed. */
static bool means_absent(int status) {
    return status == QUERN_ENOENT || status == QUERN_ENOTDIR || status == QUERN_EPERM;
}

static void check_path(uv_timer_t *timer) {
    struct watch_source *source = QUERN_CONTAINER_OF(timer, struct watch_source, timer);
    const struct watch_state *old = source->state;
    uv_stat_t file;
    int status = path_stat(source->path, &file);
    bool is_same =
        old && status == 0 && file.st_dev == old->file.st_dev && file.st_ino == old->file.st_ino;
    if (is_same && old->error == 0)
        return;
    bool existed = old != NULL;
    if (is_same && !means_absent(old->error))
        status = old->error;
    watch_source_stop(source);
    if (status == 0)
        status = attach(source, &file);
    if (status < 0 && !means_absent(status)) {
        uv_timer_stop(timer);
        watch_source_fail(source, status);
    } else if (existed || status == 0) {
        watch_source_report_replacement(source, last_part(source->path), status == 0,
                                        status == 0 && (file.st_mode & S_IFMT) == S_IFDIR);
    }
}

int watch_source_start(struct watch_source *source) {
    uv_stat_t file;
    int status = path_stat(source->path, &file);
    if (status == 0)
        status = attach(source, &file);
    if (status == 0)
        uv_timer_start(&source->timer, check_path, PERIOD_MS, PERIOD_MS);
    return status;
}
