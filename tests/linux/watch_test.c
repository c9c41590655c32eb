/* A watch follows its path, whichever part of the path changes. */
#include "child.h"
#include "files.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define assert_done(call) assert_int_equal(call, 0)

static quern_watch *new_watch(const char *path) {
    quern_watch *watch = NULL;
    assert_ok(quern_watch_create(runtime(), path, 0, &watch));
    return watch;
}

static struct probe *start_next(struct probe *probe, quern_watch *watch) {
    quern_watch_event *event = probe->op.context = NEW(quern_watch_event);
    assert_ok(quern_watch_next(&probe->op, watch, event, pool(), probe_done));
    return probe;
}

/* Passes over events until one has all of `changes`. */
static const char *await_changes(quern_watch *watch, unsigned changes) {
    for (;;) {
        struct probe *probe = start_next(new_probe(), watch);
        assert_completes(probe, QUERN_OK);
        const quern_watch_event *event = probe->op.context;
        if ((event->changes & changes) == changes)
            return event->name;
    }
}

/* The watch has moved to the directory that `path` names now, and hears from it. */
static void check_followed(quern_watch *watch, const char *path) {
    await_changes(watch, QUERN_WATCH_OVERFLOW);
    assert_done(mkdir(path_in(path, "proof"), 0700));
    while (strcmp(await_changes(watch, QUERN_WATCH_RENAMED), "proof") != 0)
        continue;
}

static const char *make_folders(const char *top, const char *outer, const char *inner) {
    assert_done(mkdir(path_in(top, outer), 0700));
    const char *path = path_in(path_in(top, outer), inner);
    assert_done(mkdir(path, 0700));
    return path;
}

TEST(a_watch_follows_when_a_directory_above_it_is_swapped_or_made_again) {
    const char *top = new_folder(), *path = make_folders(top, "site", "pages");
    quern_watch *watch = new_watch(path);
    make_folders(top, "next", "pages");
    assert_done(rename(path_in(top, "site"), path_in(top, "old")));
    assert_done(rename(path_in(top, "next"), path_in(top, "site")));
    check_followed(watch, path);

    remove_path(path_in(top, "site"));
    while (strcmp(await_changes(watch, QUERN_WATCH_RENAMED), "pages") != 0)
        continue;
    make_folders(top, "site", "pages");
    check_followed(watch, path);

    struct probe *waiting = start_next(new_probe(), watch);
    make_file(path_in(top, "old/pages/stale"), 1);
    assert_pending(waiting);
}

TEST(a_watch_follows_when_a_symbolic_link_on_its_way_is_pointed_elsewhere) {
    const char *top = new_folder(), *path = path_in(top, "pages");
    make_folders(top, "1", "pages");
    make_folders(top, "2", "pages");
    assert_done(symlink("1", path_in(top, "current")));
    assert_done(symlink(path_in(top, "1/../current/./pages"), path));
    quern_watch *watch = new_watch(path);
    assert_done(symlink("2", path_in(top, "next")));
    assert_done(rename(path_in(top, "next"), path_in(top, "current")));
    check_followed(watch, path);
}

TEST(a_watch_follows_although_the_old_directory_is_still_open) {
    const char *top = new_folder(), *path = make_folders(top, "site", "pages");
    int held = open(path, O_RDONLY | O_CLOEXEC);
    quern_watch *watch = new_watch(path);
    assert_done(rmdir(path));
    assert_done(mkdir(path, 0700));
    check_followed(watch, path);
    close(held);
}

TEST(a_watch_whose_path_can_no_longer_be_followed_fails_with_the_cause) {
    const char *top = new_folder(), *path = make_file(path_in(top, "settings"), 1);
    quern_watch *watch = new_watch(path);
    assert_done(symlink("settings", path_in(top, "loop")));
    assert_done(rename(path_in(top, "loop"), path));
    int status;
    while ((status = probe_wait(start_next(new_probe(), watch))) == QUERN_OK)
        continue;
    assert_status(status, QUERN_ELOOP);
}

TEST(watches_that_share_a_directory_outlast_each_other) {
    const char *top = new_folder(), *path = make_folders(top, "site", "pages");
    /* More than the 128 inotify instances that a user may have by default. */
    quern_watch *watches[200];
    for (size_t i = 0; i < COUNT_OF(watches); i++)
        watches[i] = new_watch(i % 2 ? path_in(top, "site") : path);
    for (size_t i = 1; i < COUNT_OF(watches); i++)
        quern_watch_destroy(watches[i]);
    assert_done(rename(path, path_in(top, "old")));
    assert_done(mkdir(path, 0700));
    check_followed(watches[0], path);
}

static void change_directory(void *unused) {
    (void)unused;
    const char *top = new_folder(), *path = make_folders(top, "site", "pages");
    assert_done(chdir(top));
    quern_watch *watch = new_watch("site/pages");
    assert_done(chdir("/"));
    assert_done(rmdir(path));
    assert_done(mkdir(path, 0700));
    check_followed(watch, path);
}

TEST(a_relative_path_keeps_its_meaning_when_the_working_directory_changes) {
    assert_true(child_succeeds(change_directory, NULL));
}

static void withhold_permissions(void *unused) {
    (void)unused;
    const uid_t nobody = 65534;
    assert_done(chdir(new_folder()));
    /* Root may read everything. */
    if (geteuid() == 0 && (chown(".", nobody, nobody) != 0 || setuid(nobody) != 0))
        child_skip();
    assert_done(mkdir("hidden", 0300));
    quern_watch *plain = new_watch(make_file("plain", 1));
    quern_watch *hidden = new_watch(make_file("hidden/file", 1));

    assert_done(chmod("plain", 0));
    await_changes(plain, QUERN_WATCH_CHANGED);
    settle();
    assert_done(chmod("plain", 0600));
    await_changes(plain, QUERN_WATCH_CHANGED);

    assert_true(open("hidden/file", O_RDONLY | O_CLOEXEC) >= 0);
    assert_done(rename("plain", "hidden/file"));
    await_changes(hidden, QUERN_WATCH_RENAMED | QUERN_WATCH_CHANGED);
    assert_done(chmod("hidden", 0700));
}

TEST(a_watch_goes_on_while_its_file_or_its_directory_may_not_be_read) {
    assert_true(child_succeeds(withhold_permissions, NULL));
}
