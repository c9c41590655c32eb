/* Windows's own path calls: long paths, and names whose files are open or read-only. */
#include "files.h"

typedef int path_fn(quern_op *op, quern_executor *executor, const char *path, quern_op_fn *done);

static int run_on_path(path_fn *start, const char *path) {
    struct probe *probe = new_probe();
    assert_ok(start(&probe->op, pool(), path, probe_done));
    return probe_wait(probe);
}

static int stat_path(const char *path, quern_file_info *info) {
    struct probe *probe = new_probe();
    assert_ok(quern_stat(&probe->op, pool(), path, false, info, probe_done));
    return probe_wait(probe);
}

static int rename_path(const char *path, const char *new_path) {
    struct probe *probe = new_probe();
    assert_ok(quern_rename(&probe->op, pool(), path, new_path, probe_done));
    return probe_wait(probe);
}

static void check_only_entry(const char *folder, const char *name) {
    struct probe *probe = new_probe();
    quern_listing **listing = NEW(quern_listing *);
    assert_ok(quern_directory_list(&probe->op, pool(), folder, listing, probe_done));
    assert_completes(probe, QUERN_OK);
    assert_int_equal((*listing)->count, 1);
    assert_string_equal((*listing)->entries[0].name, name);
    quern_listing_free(*listing);
}

static void use_every_call_in(const char *folder) {
    const char *path = path_in(folder, "a"), *renamed = path_in(folder, "b");
    quern_file_info *info = NEW(quern_file_info);
    assert_ok(run_on_path(quern_mkdir, folder));
    quern_handle *file = open_file(pool(), path, OPEN_BOTH_WAYS);
    assert_transfers(start_write(new_probe(), file, 10, 0), 10);
    assert_completes(start_close(file), QUERN_OK);
    assert_ok(rename_path(path, renamed));
    assert_ok(run_on_path(quern_directory_sync, folder));
    assert_ok(stat_path(renamed, info));
    assert_int_equal(info->size, 10);
    check_only_entry(folder, "b");
    check_only_entry(path_in(folder, ""), "b");
    assert_ok(run_on_path(quern_unlink, renamed));
    assert_ok(run_on_path(quern_rmdir, folder));
    assert_status(stat_path(folder, info), QUERN_ENOENT);
}

/* The calls of Windows have different limits, which all lie in this range. */
TEST(every_path_call_works_at_each_length_around_max_path) {
    const char *parent = new_folder();
    for (size_t length = MAX_PATH - 16; length < MAX_PATH + 4; length++) {
        size_t name_length = length - strlen(parent) - 1;
        use_every_call_in(path_in(parent, memset(scratch(name_length + 1), 'n', name_length)));
    }
}

TEST(every_path_call_works_far_past_max_path) {
    const char *name = memset(scratch(201), 'n', 200), *folders[4] = {new_folder()};
    for (size_t i = 1; i < COUNT_OF(folders); i++) {
        folders[i] = path_in(folders[i - 1], name);
        assert_ok(run_on_path(quern_mkdir, folders[i]));
    }
    use_every_call_in(path_in(folders[COUNT_OF(folders) - 1], name));
    for (size_t i = COUNT_OF(folders) - 1; i > 0; i--)
        assert_ok(run_on_path(quern_rmdir, folders[i]));
}

TEST(a_rename_replaces_a_file_that_is_open) {
    const char *folder = new_folder(), *path = make_file(path_in(folder, "current"), 10);
    quern_handle *old = open_file(pool(), path, QUERN_OPEN_READ);
    assert_ok(rename_path(make_file(path_in(folder, "next"), 20), path));
    assert_true(file_is_pattern(path, 20));
    check_read(old, 30, 0, 10);
}

TEST(the_name_of_an_open_file_is_free_as_soon_as_it_is_removed) {
    const char *path = make_file(temporary_path("file"), 10);
    quern_handle *old = open_file(pool(), path, QUERN_OPEN_READ);
    assert_ok(run_on_path(quern_unlink, path));
    assert_int_equal(info_of(open_file(pool(), path, OPEN_BOTH_WAYS | QUERN_OPEN_EXCLUSIVE))->size,
                     0);
    check_read(old, 30, 0, 10);
}

TEST(a_read_only_file_can_be_removed) {
    const char *path = make_file(temporary_path("file"), 10);
    quern_file_info *info = NEW(quern_file_info);
    uv_fs_t request;
    assert_int_equal(uv_fs_chmod(NULL, &request, path, 0444, NULL), 0);
    uv_fs_req_cleanup(&request);
    assert_ok(stat_path(path, info));
    assert_int_equal(info->permissions, 0444);
    assert_ok(run_on_path(quern_unlink, path));
    assert_status(stat_path(path, info), QUERN_ENOENT);
}

TEST(a_device_is_neither_a_file_nor_a_directory) {
    assert_int_equal(info_of(open_file(pool(), "NUL", QUERN_OPEN_WRITE))->type, QUERN_FILE_OTHER);
}
