/* Watching files and directories. */
#include "harness.h"

#include <stdio.h>

/* Creates it if need be. */
static const char *write_file(const char *folder, const char *name) {
    const char *path = path_in(folder, name);
    quern_handle *file = open_file(pool(), path, QUERN_OPEN_WRITE | QUERN_OPEN_CREATE);
    struct probe *probe = new_probe();
    assert_ok(quern_file_write(&probe->op, file, "text", 4, 0, probe_done));
    assert_transfers(probe, 4);
    assert_completes(start_close(file), QUERN_OK);
    return path;
}

static quern_watch *new_watch(const char *path, size_t queue_size) {
    quern_watch *watch = NULL;
    assert_ok(quern_watch_create(runtime(), path, queue_size, &watch));
    return watch;
}

static struct probe *start_next(struct probe *probe, quern_watch *watch) {
    quern_watch_event *event = probe->op.context = NEW(quern_watch_event);
    assert_ok(quern_watch_next(&probe->op, watch, event, pool(), probe_done));
    return probe;
}

static const quern_watch_event *event_of(struct probe *probe) {
    assert_completes(probe, QUERN_OK);
    return probe->op.context;
}

/* Passes over other events, since systems differ in how many a change makes. */
static void await_event(quern_watch *watch, const char *name, unsigned change) {
    const quern_watch_event *event;
    do {
        event = event_of(start_next(new_probe(), watch));
        assert_false(event->changes & QUERN_WATCH_OVERFLOW);
    } while (strcmp(event->name, name) != 0 || !(event->changes & change));
}

TEST(a_directorys_watch_names_what_is_created_changed_and_removed) {
    const char *folder = new_folder(), *name = "r\xC3\xA9sum\xC3\xA9 1.txt";
    const char *old = write_file(folder, "old"), *gone = write_file(folder, "gone");
    quern_watch *watch = new_watch(folder, 0);
    struct probe *waiting = start_next(new_probe(), watch);
    assert_pending(waiting);
    write_file(folder, name);
    assert_string_equal(event_of(waiting)->name, name);
    assert_true(event_of(waiting)->changes & QUERN_WATCH_RENAMED);
    write_file(folder, strrchr(old, '/') + 1);
    await_event(watch, "old", QUERN_WATCH_CHANGED);
    remove_path(gone);
    await_event(watch, "gone", QUERN_WATCH_RENAMED);
    quern_watch_destroy(watch);
}

TEST(a_files_watch_sees_its_changes_and_not_its_neighbours) {
    const char *folder = new_folder();
    quern_watch *watch = new_watch(write_file(folder, "settings"), 0);
    write_file(folder, "neighbour");
    write_file(folder, "settings");
    const quern_watch_event *event = event_of(start_next(new_probe(), watch));
    assert_string_equal(event->name, "settings");
    assert_true(event->changes & QUERN_WATCH_CHANGED);
}

static void rename_path(const char *from, const char *to) {
    uv_fs_t request;
    assert_int_equal(uv_fs_rename(NULL, &request, from, to, NULL), 0);
    uv_fs_req_cleanup(&request);
}

static void make_folder(const char *path) {
    uv_fs_t request;
    assert_int_equal(uv_fs_mkdir(NULL, &request, path, 0700, NULL), 0);
    uv_fs_req_cleanup(&request);
}

/* Reads events until none comes for a while. */
static void drain(quern_watch *watch) {
    int status;
    while ((status = probe_wait(start_next(timed_probe(10 * SOON_NS), watch))) == QUERN_OK)
        continue;
    assert_status(status, QUERN_ETIMEDOUT);
}

TEST(a_files_watch_follows_its_name_when_the_file_is_replaced_or_made_again) {
    const char *folder = new_folder(), *path = write_file(folder, "settings");
    quern_watch *watch = new_watch(path, 0);
    for (int round = 0; round < 3; round++) {
        if (round < 2) {
            rename_path(write_file(folder, "draft"), path);
        } else {
            remove_path(path);
            drain(watch);
            write_file(folder, "settings");
        }
        await_event(watch, "settings", QUERN_WATCH_RENAMED);
        drain(watch);
        write_file(folder, "settings");
        await_event(watch, "settings", QUERN_WATCH_CHANGED);
    }
}

TEST(a_directorys_watch_asks_for_a_new_look_when_the_directory_is_made_again) {
    const char *path = temporary_path("spool");
    make_folder(path);
    quern_watch *watch = new_watch(path, 0);
    /* It is moved, since Wine puts a removal off, unannounced, until the directory is closed. */
    rename_path(path, temporary_path("old"));
    await_event(watch, "spool", QUERN_WATCH_RENAMED);
    make_folder(path);
    while (event_of(start_next(new_probe(), watch))->changes != QUERN_WATCH_OVERFLOW)
        continue;
    write_file(path, "job");
    await_event(watch, "job", QUERN_WATCH_RENAMED);
}

TEST(events_keep_their_order_as_a_small_queue_wraps_around) {
    const char *folder = new_folder();
    quern_watch *watch = new_watch(folder, 61);
    for (int i = 0; i < 20; i += 2) {
        char first[32], second[32];
        snprintf(first, sizeof first, "file %d", i);
        snprintf(second, sizeof second, "file %d", i + 1);
        write_file(folder, first);
        write_file(folder, second);
        await_event(watch, first, QUERN_WATCH_RENAMED);
        await_event(watch, second, QUERN_WATCH_RENAMED);
    }
}

TEST(a_full_queue_gives_what_it_kept_then_an_overflow_and_then_works_again) {
    const char *folder = new_folder();
    quern_watch *watch = new_watch(folder, 2 * (strlen("a") + 2));
    quern_watch *witness = new_watch(folder, 0);
    const char *names[] = {"a", "b", "c", "d", "e"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        write_file(folder, names[i]);
    await_event(witness, "e", QUERN_WATCH_CHANGED);
    /* This waits for the thread that records events. */
    quern_watch_destroy(witness);
    assert_string_equal(event_of(start_next(new_probe(), watch))->name, "a");
    assert_string_equal(event_of(start_next(new_probe(), watch))->name, "b");
    const quern_watch_event *overflow = event_of(start_next(new_probe(), watch));
    assert_int_equal(overflow->changes, QUERN_WATCH_OVERFLOW);
    assert_string_equal(overflow->name, "");
    write_file(folder, "f");
    await_event(watch, "f", QUERN_WATCH_RENAMED);
}

TEST(a_wait_for_a_change_ends_by_cancel_deadline_destroy_or_shutdown) {
    quern_watch *watch = new_watch(new_folder(), 0), *left = new_watch(new_folder(), 0);
    struct probe *cancelled = start_next(ticketed_probe(), watch);
    struct probe *closed = start_next(new_probe(), watch), *last = start_next(new_probe(), left);
    quern_cancel(cancelled->ticket);
    assert_completes(cancelled, QUERN_ECANCELED);
    assert_completes(start_next(timed_probe(SOON_NS), watch), QUERN_ETIMEDOUT);
    quern_watch_destroy(watch);
    assert_completes(closed, QUERN_ECLOSED);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_completes(last, QUERN_ECANCELED);
}

TEST(a_watch_that_cannot_start_names_its_cause) {
    quern_watch *watch;
    assert_status(quern_watch_create(runtime(), temporary_path("none"), 0, &watch), QUERN_ENOENT);
    assert_status(quern_watch_create(runtime(), "", 0, &watch), QUERN_ENOENT);
    assert_status(quern_watch_create(runtime(), NULL, 0, &watch), QUERN_EINVAL);
    assert_status(quern_watch_create(runtime(), new_folder(), SIZE_MAX, &watch), QUERN_ENOMEM);
}
