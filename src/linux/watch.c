/* The source of file watches on Linux.
 *
 * Besides the target, which is the file that the path names now, a source marks what could make the
 * path name another:
 *
 * - Each directory and symbolic link on the way, for its own move or removal. Its entries are not
 *   watched, so a busy directory further up costs nothing.
 * - The entry of the last part that exists, in its parent, because the kernel does not report a
 *   file's own removal while somebody has it open.
 * - The entry of the first part that does not exist, if there is one.
 *
 * An event of any of these starts the timer, which makes all the marks anew. A file is marked
 * before it is examined, and the old marks go only after the new ones are in place, so no change
 * falls in between. */
#include "base/status.h"
#include "linux/inotify.h"
#include "services/watch_source.h"

#include <limits.h>
#include <quern/types.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LINK_LIMIT = 40, /* The kernel's. */
    SELF_EVENTS = IN_MOVE_SELF | IN_DELETE_SELF,
    ENTRY_EVENTS = IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO,
    CONTENT_EVENTS = IN_MODIFY | IN_ATTRIB,
    GONE_EVENTS = SELF_EVENTS | IN_UNMOUNT | IN_IGNORED
};

struct step {
    struct inotify_mark mark;
    struct watch_state *state;
    struct step *next;
    char entry[]; /* The name that matters in the marked directory, or empty. */
};

struct watch_state {
    struct inotify_user user;
    struct watch_source *source;
    const char *name;
    struct step *steps;
    struct step *target; /* Among the steps, or NULL while the path names nothing. */
    bool failed;
};

static void follow_path(uv_timer_t *timer);

static void follow_path_soon(struct watch_state *state) {
    if (!state->failed)
        uv_timer_start(&state->source->timer, follow_path, 0, 0);
}

static void fail(struct watch_state *state, int status) {
    uv_timer_stop(&state->source->timer);
    state->failed = true;
    watch_source_fail(state->source, status);
}

static void note_event(struct inotify_mark *mark, const struct inotify_event *event) {
    struct step *step = QUERN_CONTAINER_OF(mark, struct step, mark);
    struct watch_state *state = step->state;
    bool is_target = step == state->target && !state->failed;
    /* If the target's entry could not be marked, only a change of attributes shows its removal. */
    bool lacks_entry = is_target && (!step->next || step->next->entry[0] == '\0');
    /* Some file systems ignore case. */
    if (event->len != 0 ? event->mask & ENTRY_EVENTS && strcasecmp(event->name, step->entry) == 0
                        : event->mask & (GONE_EVENTS | (lacks_entry ? IN_ATTRIB : 0)))
        follow_path_soon(state);
    unsigned changes = (event->mask & (ENTRY_EVENTS | IN_MOVE_SELF) ? QUERN_WATCH_RENAMED : 0) |
                       (event->mask & CONTENT_EVENTS ? QUERN_WATCH_CHANGED : 0);
    if (is_target && changes != 0)
        watch_source_report(state->source, changes, event->len != 0 ? event->name : state->name);
}

static void note_loss(struct inotify_user *user, int status) {
    struct watch_state *state = QUERN_CONTAINER_OF(user, struct watch_state, user);
    if (state->failed)
        return;
    if (status < 0) {
        fail(state, status);
    } else {
        watch_source_report(state->source, QUERN_WATCH_OVERFLOW, "");
        follow_path_soon(state);
    }
}

/* The new step is the first of the list. Returns a status. */
static int add_step(struct watch_state *state, const char *path, uint32_t mask, const char *entry) {
    size_t entry_size = strlen(entry) + 1;
    struct step *step = memory_allocate(state->source->allocator, sizeof *step + entry_size);
    if (!step)
        return QUERN_ENOMEM;
    step->mark.notify = note_event;
    int status = inotify_add_mark(state->user.instance, &step->mark, path, mask);
    if (status < 0) {
        memory_release(state->source->allocator, step);
        return status;
    }
    memcpy(step->entry, entry, entry_size);
    step->state = state;
    step->next = state->steps;
    state->steps = step;
    return 0;
}

static void remove_steps(struct watch_state *state, struct step *step) {
    for (struct step *next; step; step = next) {
        next = step->next;
        inotify_remove_mark(state->user.instance, &step->mark);
        memory_release(state->source->allocator, step);
    }
}

static bool means_absent(int status) {
    return status == QUERN_ENOENT || status == QUERN_ENOTDIR;
}

/* Other errors on the way, such as a directory that may be searched but not read, need not keep the
 * target from being watched. */
static bool is_shortage(int status) {
    return status == QUERN_ENOMEM || status == QUERN_ENOSPC;
}

/* Marks the entry of the last part of `path` in its parent, and cuts that part off. */
static int mark_entry(struct watch_state *state, char *path) {
    char *slash = strrchr(path, '/');
    if (!slash)
        return 0;
    *slash = '\0';
    int status = add_step(state, *path ? path : "/", ENTRY_EVENTS | IN_ONLYDIR, slash + 1);
    if (status == QUERN_ENOENT)
        follow_path_soon(state);
    return is_shortage(status) ? status : 0;
}

/* Marks the two entries around the first part that does not exist, which ends `path`. */
static int mark_absence(struct watch_state *state, const char *path, char *scratch) {
    memcpy(scratch, path, strlen(path) + 1);
    int status = mark_entry(state, scratch);
    if (status == 0)
        status = mark_entry(state, scratch);
    struct stat file;
    if (lstat(path, &file) == 0)
        follow_path_soon(state);
    return status;
}

/* Resolves the path one part at a time, as the kernel does, and marks the way. Returns a status. */
static int mark_way(struct watch_state *state) {
    /* `done` has no symbolic links, and is empty for the root. */
    char done[PATH_MAX], rest[PATH_MAX], link[PATH_MAX];
    const char *next = state->source->path;
    size_t length = (size_t)snprintf(done, sizeof done, "%s", *next == '/' ? "" : ".");
    for (int links = 0; *(next += strspn(next, "/")) != '\0';) {
        const char *part = next;
        size_t part_length = strcspn(part, "/"), parent_length = length;
        next += part_length;
        if (part_length == 1 && *part == '.')
            continue;
        if (length + 1 + part_length >= sizeof done)
            return 0;
        length +=
            (size_t)snprintf(done + length, sizeof done - length, "/%.*s", (int)part_length, part);
        int status = add_step(state, done, SELF_EVENTS | IN_DONT_FOLLOW, "");
        if (is_shortage(status))
            return status;
        if (means_absent(status))
            return mark_absence(state, done, link);
        ssize_t link_length = readlink(done, link, sizeof link);
        if (link_length <= 0)
            continue;
        size_t next_size = strlen(next) + 1;
        if (++links > LINK_LIMIT || (size_t)link_length + next_size > sizeof rest)
            return 0;
        memmove(rest + link_length, next, next_size);
        next = memcpy(rest, link, (size_t)link_length);
        length = *next == '/' ? 0 : parent_length;
        done[length] = '\0';
    }
    return mark_entry(state, done);
}

/* Returns a status, and sets `replaced` if the target is another than before. */
static int renew_marks(struct watch_state *state, bool *replaced) {
    struct step *old_steps = state->steps;
    const struct marked_file *old_file = state->target ? state->target->mark.file : NULL;
    state->steps = NULL;
    int status = mark_way(state);
    if (status == 0)
        status =
            add_step(state, state->source->path, SELF_EVENTS | ENTRY_EVENTS | CONTENT_EVENTS, "");
    state->target = status == 0 ? state->steps : NULL;
    *replaced = old_file != (state->target ? state->target->mark.file : NULL);
    remove_steps(state, old_steps);
    return status;
}

static void follow_path(uv_timer_t *timer) {
    struct watch_source *source = QUERN_CONTAINER_OF(timer, struct watch_source, timer);
    bool replaced;
    int status = renew_marks(source->state, &replaced);
    struct stat file;
    if (status < 0 && !means_absent(status))
        fail(source->state, status);
    else if (replaced)
        watch_source_report_replacement(source, source->state->name, status == 0,
                                        stat(source->path, &file) == 0 && S_ISDIR(file.st_mode));
}

int watch_source_start(struct watch_source *source) {
    struct watch_state *state = memory_zeroed(source->allocator, sizeof *state);
    if (!state)
        return QUERN_ENOMEM;
    source->state = state;
    state->source = source;
    const char *slash = strrchr(source->path, '/');
    state->name = slash ? slash + 1 : source->path;
    state->user.lost = note_loss;
    int status = inotify_join(&state->user, source->timer.loop, source->allocator);
    bool replaced;
    return status < 0 ? status : renew_marks(state, &replaced);
}

void watch_source_stop(struct watch_source *source) {
    struct watch_state *state = source->state;
    if (state && state->user.instance) {
        remove_steps(state, state->steps);
        inotify_leave(&state->user);
    }
    memory_release(source->allocator, state);
    source->state = NULL;
}
