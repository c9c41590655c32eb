/* Operations on paths. */
#include "files.h"

#include <stdio.h>
#include <time.h>

#define ACCENTED "d\xc3\xa9j\xc3\xa0 vu \xe6\x97\xa5\xf0\x9f\x8c\xbe"

typedef int path_fn(quern_op *op, quern_executor *executor, const char *path, quern_op_fn *done);

static int run_on_path(path_fn *start, const char *path) {
    struct probe *probe = new_probe();
    assert_ok(start(&probe->op, pool(), path, probe_done));
    return probe_wait(probe);
}

static int stat_path(const char *path, bool follow_links, quern_file_info *info) {
    struct probe *probe = new_probe();
    assert_ok(quern_stat(&probe->op, pool(), path, follow_links, info, probe_done));
    return probe_wait(probe);
}

static int rename_path(const char *path, const char *new_path) {
    struct probe *probe = new_probe();
    assert_ok(quern_rename(&probe->op, pool(), path, new_path, probe_done));
    return probe_wait(probe);
}

static int list(const char *path, quern_listing **listing) {
    struct probe *probe = new_probe();
    assert_ok(quern_directory_list(&probe->op, pool(), path, listing, probe_done));
    return probe_wait(probe);
}

TEST(stat_gives_the_same_facts_by_path_and_by_handle) {
    const char *folder = new_folder(), *path = make_file(path_in(folder, ACCENTED), 1234);
    quern_file_info *info = NEW(quern_file_info), *other = NEW(quern_file_info);
    assert_ok(stat_path(path, true, info));
    assert_int_equal(info->type, QUERN_FILE_REGULAR);
    assert_int_equal(info->size, 1234);
    assert_int_equal(info->links, 1);
    assert_int_equal(info->permissions & ~0177u, 0600);
    assert_in_range(info->modified_ns / (int64_t)QUERN_SECOND, time(NULL) - 3600,
                    time(NULL) + 3600);
    assert_memory_equal(info_of(open_file(pool(), path, QUERN_OPEN_READ)), info, sizeof *info);
    assert_ok(stat_path(folder, false, other));
    assert_int_equal(other->type, QUERN_FILE_DIRECTORY);
    assert_true(other->device == info->device && other->inode != info->inode);
}

TEST(a_missing_path_is_enoent_for_every_operation) {
    const char *folder = new_folder(), *missing = path_in(folder, "missing");
    quern_listing **listing = NEW(quern_listing *);
    *listing = NEW(quern_listing);
    assert_status(stat_path(missing, true, NEW(quern_file_info)), QUERN_ENOENT);
    assert_status(rename_path(missing, path_in(folder, "other")), QUERN_ENOENT);
    assert_status(run_on_path(quern_unlink, missing), QUERN_ENOENT);
    assert_status(run_on_path(quern_rmdir, missing), QUERN_ENOENT);
    assert_status(run_on_path(quern_mkdir, path_in(missing, "inner")), QUERN_ENOENT);
    assert_status(run_on_path(quern_directory_sync, missing), QUERN_ENOENT);
    assert_status(list(missing, listing), QUERN_ENOENT);
    assert_null(*listing);
}

TEST(a_file_and_a_directory_are_not_taken_for_each_other) {
    const char *folder = new_folder(), *path = make_file(path_in(folder, "file"), 10);
    assert_status(run_on_path(quern_unlink, folder), QUERN_EISDIR);
    assert_status(run_on_path(quern_rmdir, path), QUERN_ENOTDIR);
    assert_status(run_on_path(quern_directory_sync, path), QUERN_ENOTDIR);
    assert_status(list(path, NEW(quern_listing *)), QUERN_ENOTDIR);
    assert_status(run_on_path(quern_mkdir, path), QUERN_EEXIST);
    assert_true(file_is_pattern(path, 10));
}

TEST(a_directory_is_made_synced_and_removed_once_it_is_empty) {
    const char *folder = path_in(new_folder(), ACCENTED);
    assert_ok(run_on_path(quern_mkdir, folder));
    assert_status(run_on_path(quern_mkdir, folder), QUERN_EEXIST);
    const char *path = make_file(path_in(folder, " a file"), 10);
    assert_ok(run_on_path(quern_directory_sync, folder));
    assert_status(run_on_path(quern_rmdir, folder), QUERN_ENOTEMPTY);
    assert_ok(run_on_path(quern_unlink, path));
    assert_ok(run_on_path(quern_rmdir, folder));
    assert_status(stat_path(folder, false, NEW(quern_file_info)), QUERN_ENOENT);
}

TEST(rename_replaces_its_target_and_copies_both_paths) {
    use_one_blocking_thread();
    const char *folder = new_folder();
    const char *paths[] = {make_file(path_in(folder, "new"), 20),
                           make_file(path_in(folder, ACCENTED), 10)};
    char *copies[2];
    for (size_t i = 0; i < 2; i++)
        copies[i] = memcpy(scratch(strlen(paths[i]) + 1), paths[i], strlen(paths[i]) + 1);
    struct hold *hold = hold_blocking_job(runtime());
    struct probe *probe = new_probe();
    assert_ok(quern_rename(&probe->op, pool(), copies[0], copies[1], probe_done));
    *copies[0] = *copies[1] = 0;
    release_hold(hold);
    assert_completes(probe, QUERN_OK);
    assert_true(file_is_pattern(paths[1], 20));
    assert_status(stat_path(paths[0], false, NEW(quern_file_info)), QUERN_ENOENT);
}

TEST(an_open_file_can_be_renamed_and_removed) {
    const char *folder = new_folder(), *path = make_file(path_in(folder, "file"), 10);
    const char *moved = path_in(folder, "moved");
    quern_handle *file = open_file(pool(), path, OPEN_BOTH_WAYS);
    assert_ok(rename_path(path, moved));
    assert_transfers(start_append(new_probe(), file, 10, 10), 10);
    assert_true(file_is_pattern(moved, 20));
    assert_ok(run_on_path(quern_unlink, moved));
    check_read(file, 30, 0, 20);
}

TEST(a_listing_is_sorted_by_bytes_and_outlives_its_runtime) {
    const char *names[] = {".hidden", "Zebra", "a folder", "apple", ACCENTED};
    const char *folder = new_folder();
    quern_listing **empty = NEW(quern_listing *), **listing = NEW(quern_listing *);
    assert_ok(list(folder, empty));
    assert_int_equal((*empty)->count, 0);
    quern_listing_free(*empty);
    quern_listing_free(NULL);
    for (size_t i = COUNT_OF(names); i-- > 0;) {
        if (i == 2)
            assert_ok(run_on_path(quern_mkdir, path_in(folder, names[i])));
        else
            make_file(path_in(folder, names[i]), 0);
    }
    assert_ok(list(folder, listing));
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_int_equal((*listing)->count, COUNT_OF(names));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_string_equal((*listing)->entries[i].name, names[i]);
        assert_int_equal((*listing)->entries[i].type,
                         i == 2 ? QUERN_FILE_DIRECTORY : QUERN_FILE_REGULAR);
    }
    quern_listing_free(*listing);
}

TEST(a_listing_is_whole_or_fails_when_memory_runs_out) {
    enum {
        FILES = 100
    };
    const char *folder = new_folder();
    char name[32];
    for (int i = 0; i < FILES; i++) {
        snprintf(name, sizeof name, "file number %03d", i);
        make_file(path_in(folder, name), 0);
    }
    quern_listing **listing = NEW(quern_listing *);
    assert_ok(run_on_path(quern_directory_sync, folder));
    int status = QUERN_ENOMEM;
    for (size_t allowed = 0; status == QUERN_ENOMEM; allowed++) {
        assert_null(*listing);
        fail_allocations_after(allowed);
        status = list(folder, listing);
    }
    assert_ok(status);
    assert_int_equal((*listing)->count, FILES);
    assert_string_equal((*listing)->entries[FILES - 1].name, name);
    quern_listing_free(*listing);
}

TEST(a_path_operation_can_be_cancelled_until_it_begins) {
    use_one_blocking_thread();
    const char *path = make_file(temporary_path("file"), 10);
    struct hold *hold = hold_blocking_job(runtime());
    struct probe *cancelled = ticketed_probe(), *late = timed_probe(SOON_NS);
    assert_ok(quern_unlink(&cancelled->op, pool(), path, probe_done));
    assert_ok(quern_unlink(&late->op, pool(), path, probe_done));
    quern_cancel(cancelled->ticket);
    assert_completes(cancelled, QUERN_ECANCELED);
    assert_completes(late, QUERN_ETIMEDOUT);
    release_hold(hold);
    assert_ok(stat_path(path, true, NEW(quern_file_info)));
}

TEST(path_operations_refuse_misuse) {
    const char *path = temporary_path("file");
    quern_op *op = &new_probe()->op;
    assert_status(quern_mkdir(op, pool(), NULL, probe_done), QUERN_EINVAL);
    assert_status(quern_mkdir(op, NULL, path, probe_done), QUERN_EINVAL);
    assert_status(quern_rename(op, pool(), path, NULL, probe_done), QUERN_EINVAL);
    assert_status(quern_stat(op, pool(), path, true, NULL, probe_done), QUERN_EINVAL);
    assert_status(quern_directory_list(op, pool(), path, NULL, probe_done), QUERN_EINVAL);
    quern_listing *listing = NEW(quern_listing);
    op = &start_sleep(new_probe(), pool(), NEVER_NS)->op;
    assert_status(quern_directory_list(op, pool(), path, &listing, probe_done), QUERN_EINFLIGHT);
    assert_non_null(listing);
}
