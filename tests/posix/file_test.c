/* Files where Unix has more to say: modes, links, limits and failing syncs. */
#include "child.h"
#include "files.h"
#include "os.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static void limit_file_size(rlim_t size) {
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
    limit.rlim_cur = size < limit.rlim_max ? size : limit.rlim_max;
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

static void tear_an_append(void *path) {
    use_one_blocking_thread();
    quern_handle *file = open_file(pool(), path, QUERN_OPEN_APPEND | QUERN_OPEN_CREATE);
    limit_file_size(1000);
    struct hold *hold = hold_blocking_job(runtime());
    struct probe *whole = start_append(new_probe(), file, 600, 0);
    struct probe *torn = start_append(new_probe(), file, 600, 600);
    struct probe *behind = start_append(new_probe(), file, 1, 1200);
    release_hold(hold);
    assert_transfers(whole, 600);
    assert_completes(torn, QUERN_EFBIG);
    assert_int_equal(torn->op.bytes, 400);
    assert_int_equal(torn->op.offset, 600);
    assert_completes(behind, QUERN_EFBIG);
    assert_int_equal(behind->op.bytes, 0);

    limit_file_size(RLIM_INFINITY);
    assert_completes(start_append(new_probe(), file, 1, 1000), QUERN_EFBIG);
    assert_completes(start_sync(new_probe(), file, QUERN_SYNC_DATA), QUERN_OK);
    assert_completes(start_truncate(new_probe(), file, torn->op.offset), QUERN_OK);
    assert_transfers(start_append(new_probe(), file, 600, 600), 600);

    /* One that wrote nothing leaves nothing to repair. */
    limit_file_size(1200);
    assert_completes(start_append(new_probe(), file, 100, 1200), QUERN_EFBIG);
    limit_file_size(RLIM_INFINITY);
    assert_transfers(start_append(new_probe(), file, 100, 1200), 100);
    assert_true(end_all_runtimes());
}

TEST(no_record_follows_a_torn_one_until_the_file_is_truncated) {
    const char *path = temporary_path("log");
    assert_true(child_succeeds(tear_an_append, (void *)path));
    assert_true(file_is_pattern(path, 1300));
}

/* A pipe, which cannot be synced, stands in for the file during one sync. */
TEST(a_failed_sync_stays_failed) {
    const char *path = make_file(temporary_path("log"), 10);
    quern_handle *file = open_file(pool(), path, OPEN_BOTH_WAYS);
    quern_native native;
    int ends[2];
    assert_ok(quern_handle_native(file, &native));
    assert_int_equal(pipe(ends), 0);
    int saved = dup((int)native);
    assert_int_equal(dup2(ends[1], (int)native), native);
    int failure = probe_wait(start_sync(new_probe(), file, QUERN_SYNC_DATA));
    assert_int_equal(dup2(saved, (int)native), native);
    close(saved);
    close(ends[0]);
    close(ends[1]);

    assert_true(failure < 0 && failure != PROBE_STUCK);
    assert_transfers(start_append(new_probe(), file, 10, 10), 10);
    assert_completes(start_sync(new_probe(), file, QUERN_SYNC_DATA), failure);
    assert_completes(start_sync(new_probe(), file, QUERN_SYNC_ALL), failure);
    assert_completes(
        start_sync(new_probe(), open_file(pool(), path, OPEN_BOTH_WAYS), QUERN_SYNC_ALL), QUERN_OK);
}

static quern_file_info *stat_path(const char *path, bool follow_links, int expected) {
    quern_file_info *info = NEW(quern_file_info);
    struct probe *probe = new_probe();
    assert_ok(quern_stat(&probe->op, pool(), path, follow_links, info, probe_done));
    assert_completes(probe, expected);
    return info;
}

static void restore_mask(void *mask) {
    umask(*(mode_t *)mask);
}

TEST(new_files_and_directories_get_their_documented_modes) {
    const char *folder = new_folder(), *inner = path_in(folder, "inner");
    mode_t *mask = NEW(mode_t);
    *mask = umask(002);
    defer(restore_mask, mask);
    quern_handle *open = open_file(pool(), path_in(folder, "open"), OPEN_BOTH_WAYS);
    quern_handle *secret =
        open_file(pool(), path_in(folder, "secret"), OPEN_BOTH_WAYS | QUERN_OPEN_PRIVATE);
    assert_int_equal(info_of(open)->permissions, 0664);
    assert_int_equal(info_of(secret)->permissions, 0600);
    struct probe *make = new_probe();
    assert_ok(quern_mkdir(&make->op, pool(), inner, probe_done));
    assert_completes(make, QUERN_OK);
    assert_int_equal(stat_path(inner, true, QUERN_OK)->permissions & 0777, 0775);
}

TEST(links_are_followed_only_when_asked) {
    const char *folder = new_folder(), *file = make_file(path_in(folder, "file"), 10);
    const char *soft = path_in(folder, "soft"), *loop = path_in(folder, "loop");
    assert_int_equal(link(file, path_in(folder, "hard")), 0);
    assert_int_equal(symlink("file", soft), 0);
    assert_int_equal(symlink("loop", loop), 0);
    assert_int_equal(mkfifo(path_in(folder, "pipe"), 0600), 0);
    assert_int_equal(stat_path(soft, false, QUERN_OK)->type, QUERN_FILE_LINK);
    assert_memory_equal(stat_path(soft, true, QUERN_OK), stat_path(file, false, QUERN_OK),
                        sizeof(quern_file_info));
    assert_int_equal(stat_path(file, false, QUERN_OK)->links, 2);
    stat_path(loop, true, QUERN_ELOOP);
    assert_completes(start_open(new_probe(), loop, QUERN_OPEN_READ), QUERN_ELOOP);
    assert_completes(start_open(new_probe(), soft, QUERN_OPEN_WRITE | QUERN_OPEN_EXCLUSIVE),
                     QUERN_EEXIST);

    const quern_file_type types[] = {QUERN_FILE_REGULAR, QUERN_FILE_REGULAR, QUERN_FILE_LINK,
                                     QUERN_FILE_OTHER, QUERN_FILE_LINK};
    quern_listing **listing = NEW(quern_listing *);
    struct probe *list = new_probe(), *remove = new_probe();
    assert_ok(quern_directory_list(&list->op, pool(), folder, listing, probe_done));
    assert_completes(list, QUERN_OK);
    assert_int_equal((*listing)->count, COUNT_OF(types));
    for (size_t i = 0; i < COUNT_OF(types); i++)
        assert_int_equal((*listing)->entries[i].type, types[i]);
    quern_listing_free(*listing);
    assert_ok(quern_unlink(&remove->op, pool(), soft, probe_done));
    assert_completes(remove, QUERN_OK);
    assert_true(file_is_pattern(file, 10));
}

TEST(opening_a_named_pipe_fails_and_does_not_wait) {
    const char *path = temporary_path("pipe");
    assert_int_equal(mkfifo(path, 0600), 0);
    assert_completes(start_open(new_probe(), path, QUERN_OPEN_READ), QUERN_ESPIPE);
    assert_completes(start_open(new_probe(), path, QUERN_OPEN_WRITE), QUERN_ESPIPE);
    assert_completes(start_open(new_probe(), path, OPEN_BOTH_WAYS), QUERN_ESPIPE);
}

static void allow_again(void *folder) {
    os_obey_permissions(false);
    chmod(folder, 0700);
}

TEST(a_closed_directory_denies_every_path_operation) {
    const char *folder = new_folder(), *path = make_file(path_in(folder, "file"), 10);
    const char *other = path_in(folder, "other");
    assert_int_equal(chmod(folder, 0), 0);
    defer(allow_again, (void *)folder);
    os_obey_permissions(true);
    if (geteuid() == 0)
        skip();
    struct probe *probes = NEW_ARRAY(struct probe, 8);
    assert_ok(quern_rename(&probes[0].op, pool(), path, other, probe_done));
    assert_ok(quern_unlink(&probes[1].op, pool(), path, probe_done));
    assert_ok(quern_mkdir(&probes[2].op, pool(), other, probe_done));
    assert_ok(quern_rmdir(&probes[3].op, pool(), other, probe_done));
    assert_ok(quern_directory_sync(&probes[4].op, pool(), folder, probe_done));
    assert_ok(
        quern_directory_list(&probes[5].op, pool(), folder, NEW(quern_listing *), probe_done));
    assert_ok(quern_local_connect(&probes[6].op, pool(), other, probe_done));
    start_open(&probes[7], other, OPEN_BOTH_WAYS);
    for (size_t i = 0; i < 8; i++)
        assert_completes(&probes[i], QUERN_EACCES);
    stat_path(path, true, QUERN_EACCES);
    assert_status(quern_local_listen(pool(), other, NEW(quern_handle *)), QUERN_EACCES);
}

TEST(a_local_listener_removes_no_file_that_is_not_a_socket) {
    const char *path = make_file(temporary_path("name"), 10);
    quern_handle *listener;
    assert_status(quern_local_listen(pool(), path, &listener), QUERN_EADDRINUSE);
    assert_true(file_is_pattern(path, 10));
    assert_int_equal(unlink(path), 0);
    assert_ok(quern_local_listen(pool(), path, &listener));
    assert_int_equal(unlink(path), 0);
    make_file(path, 10);
    assert_completes(start_close(listener), QUERN_OK);
    assert_true(file_is_pattern(path, 10));
}

TEST(an_adopted_file_is_read_and_then_closed) {
    int descriptor = open(make_file(temporary_path("file"), 100), O_RDONLY);
    quern_handle *file = NULL;
    assert_status(quern_file_adopt(pool(), -1, 0, &file), QUERN_EBADF);
    assert_status(quern_file_adopt(pool(), descriptor, ~0u, &file), QUERN_EINVAL);
    assert_ok(quern_file_adopt(pool(), descriptor, 0, &file));
    check_read(file, 200, 10, 90);
    struct probe *closing = new_probe();
    assert_ok(quern_close(&closing->op, file, probe_done));
    assert_completes(closing, QUERN_OK);
    assert_int_equal(fcntl(descriptor, F_GETFD), -1);
}
