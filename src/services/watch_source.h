/* Where a file watch's events come from: inotify on Linux, and libuv elsewhere.
 *
 * An OS watches a file, but a source watches a path: when the path comes to name another file, or
 * none, the source reports that and moves on to the new one. Everything here runs on the thread of
 * the timer's loop. */
#ifndef SERVICES_WATCH_SOURCE_H
#define SERVICES_WATCH_SOURCE_H

#include "base/memory.h"

#include <quern/watch.h>
#include <stdbool.h>
#include <uv.h>

struct watch_state;

/* Its owner fills in all but `state`, and initialises and closes the timer. */
struct watch_source {
    const char *path;
    const quern_allocator *allocator;
    uv_timer_t timer; /* For looking the path up again. */
    struct watch_state *state;
};

/* Returns a status. */
int watch_source_start(struct watch_source *source);

/* Also needed after a start that failed. */
void watch_source_stop(struct watch_source *source);

/* A source calls these. `changes` is a set of quern_watch_change, in which an overflow stands
 * alone. */
void watch_source_report(struct watch_source *source, unsigned changes, const char *name);
/* The path cannot be watched any longer, and nothing more will be reported. */
void watch_source_fail(struct watch_source *source, int status);

/* Reports that the path, whose last part is `name`, has come to name another file or none. What
 * happened in a new directory before it was watched is unknown, which is what an overflow says. */
static inline void watch_source_report_replacement(struct watch_source *source, const char *name,
                                                   bool exists, bool is_directory) {
    bool is_file = exists && !is_directory;
    watch_source_report(source, QUERN_WATCH_RENAMED | (is_file ? QUERN_WATCH_CHANGED : 0), name);
    if (exists && is_directory)
        watch_source_report(source, QUERN_WATCH_OVERFLOW, "");
}

/* What the libuv source must know about the OS. Each OS folder that uses it defines these. */
extern const char watch_path_separators[];
extern const bool watch_overflow_has_no_name;

#endif
