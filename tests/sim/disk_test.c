/* The simulated disk, and each of its faults. */
#include "support.h"

enum {
    FILE_BYTES = 2048
};

static quern_executor *pool;
static char bytes[2 * FILE_BYTES];

static quern_handle *open_file(const char *path) {
    unsigned flags = QUERN_OPEN_READ | QUERN_OPEN_WRITE | QUERN_OPEN_CREATE;
    assert_int_equal(AWAIT(quern_file_open, pool, path, flags), 0);
    return op.opened;
}

static quern_handle *fill(const char *path, char letter, bool sync) {
    quern_handle *file = open_file(path);
    memset(bytes, letter, FILE_BYTES);
    assert_int_equal(AWAIT(quern_file_write, file, bytes, FILE_BYTES, 0), 0);
    if (sync)
        assert_int_equal(AWAIT(quern_file_sync, file, QUERN_SYNC_DATA), 0);
    return file;
}

/* How many of the file's bytes are `letter`. */
static size_t count_of(const char *path, char letter) {
    quern_handle *file = open_file(path);
    assert_int_equal(AWAIT(quern_file_read, file, bytes, sizeof bytes, 0), 0);
    size_t count = 0;
    for (size_t i = 0; i < op.bytes; i++)
        count += bytes[i] == letter;
    return count;
}

static bool exists(const char *path) {
    quern_file_info info;
    return AWAIT(quern_stat, pool, path, true, &info) == 0;
}

static void begin_disk(uint64_t seed, quern_sim_faults faults) {
    begin(seed, faults);
    pool = start_host(1);
}

static void restart(void) {
    quern_sim_power_loss(sim, 1);
    assert_int_equal(quern_runtime_destroy(quern_executor_runtime(pool)), 0);
    pool = start_host(1);
}

static void paths_behave_as_on_a_real_disk(void **state) {
    (void)state;
    begin_disk(1, (quern_sim_faults){0});
    quern_listing *listing;
    assert_int_equal(AWAIT(quern_mkdir, pool, "/top"), 0);
    assert_int_equal(AWAIT(quern_mkdir, pool, "top/inner/"), 0);
    assert_int_equal(AWAIT(quern_mkdir, pool, "top"), QUERN_EEXIST);
    assert_int_equal(AWAIT(quern_mkdir, pool, "none/inner"), QUERN_ENOENT);
    fill("top/./inner/../caf\xc3\xa9 menu", 'a', false);
    assert_int_equal(AWAIT(quern_directory_list, pool, "top", &listing), 0);
    assert_int_equal(listing->count, 2);
    assert_string_equal(listing->entries[0].name, "caf\xc3\xa9 menu");
    assert_int_equal(listing->entries[1].type, QUERN_FILE_DIRECTORY);
    quern_listing_free(listing);
    assert_int_equal(AWAIT(quern_rmdir, pool, "top"), QUERN_ENOTEMPTY);
    assert_int_equal(AWAIT(quern_unlink, pool, "top"), QUERN_EISDIR);
    assert_int_equal(AWAIT(quern_file_open, pool, "top", QUERN_OPEN_READ), QUERN_EISDIR);
    assert_int_equal(AWAIT(quern_rename, pool, "top", "top/inner/top"), QUERN_EINVAL);
    assert_int_equal(AWAIT(quern_rename, pool, "top/caf\xc3\xa9 menu", "menu"), 0);
    assert_int_equal(count_of("menu", 'a'), FILE_BYTES);
    assert_int_equal(AWAIT(quern_rmdir, pool, "menu"), QUERN_ENOTDIR);
    assert_int_equal(AWAIT(quern_rmdir, pool, "top/inner"), 0);
    assert_false(exists("top/inner"));
    pool = start_host(2);
    assert_false(exists("menu"));
}

static void a_disk_fills_up_and_fails(void **state) {
    (void)state;
    begin_disk(1, (quern_sim_faults){.disk_bytes = FILE_BYTES + 100});
    quern_handle *first = fill("first", 'a', true), *second = open_file("second");
    assert_int_equal(AWAIT(quern_file_write, second, bytes, 300, 0), QUERN_ENOSPC);
    assert_int_equal(op.bytes, 100);
    assert_int_equal(AWAIT(quern_file_preallocate, second, 300), QUERN_ENOSPC);
    assert_int_equal(AWAIT(quern_file_truncate, first, 0), 0);
    assert_int_equal(AWAIT(quern_file_append, second, bytes, 300), 0);
    assert_int_equal(op.offset, 100);
    quern_sim_set_faults(sim, &(quern_sim_faults){.disk_errors = 1});
    assert_int_equal(AWAIT(quern_file_read, second, bytes, 1, 0), QUERN_EIO);
    assert_int_equal(AWAIT(quern_file_write, second, bytes, 1, 0), QUERN_EIO);
    assert_int_equal(AWAIT(quern_file_sync, second, QUERN_SYNC_ALL), QUERN_EIO);
}

static void power_loss_frees_locks_and_cuts_off_the_old_runtime(void **state) {
    (void)state;
    begin_disk(1, (quern_sim_faults){0});
    quern_handle *first = open_file("file"), *second = open_file("file");
    assert_int_equal(AWAIT(quern_directory_sync, pool, "."), 0);
    assert_int_equal(AWAIT(quern_file_lock, first, QUERN_LOCK_SHARED), 0);
    assert_int_equal(AWAIT(quern_file_lock, second, QUERN_LOCK_EXCLUSIVE), QUERN_EBUSY);
    quern_sim_power_loss(sim, 1);
    assert_int_equal(AWAIT(quern_file_write, first, "a", 1, 0), QUERN_EIO);
    pool = start_host(1);
    second = open_file("file");
    assert_int_equal(AWAIT(quern_file_lock, second, QUERN_LOCK_EXCLUSIVE), 0);
}

static void what_was_not_synced_is_kept_lost_or_torn(void **state) {
    int kept = 0, lost = 0, torn = 0, nameless = 0;
    for (uint64_t seed = 1; seed <= 100; seed++) {
        begin_disk(seed, (quern_sim_faults){0});
        fill("overwritten", 'a', true);
        open_file("new");
        assert_int_equal(AWAIT(quern_directory_sync, pool, "/"), 0);
        fill("overwritten", 'b', false);
        fill("new", 'c', false);
        fill("unlisted", 'd', true);
        restart();
        size_t old = count_of("overwritten", 'a');
        assert_int_equal(old + count_of("overwritten", 'b'), FILE_BYTES);
        kept += old == 0;
        torn += old != 0 && old != FILE_BYTES;
        lost += count_of("new", 'c') == 0;
        nameless += !exists("unlisted");
        end(state);
    }
    assert_true(kept && lost && torn && nameless);
}

static void a_rename_survives_whole_or_not_at_all(void **state) {
    int undone = 0;
    for (uint64_t seed = 1; seed <= 30; seed++) {
        begin_disk(seed, (quern_sim_faults){0});
        fill("file", 'a', true);
        assert_int_equal(AWAIT(quern_directory_sync, pool, "/"), 0);
        fill("temporary", 'b', true);
        assert_int_equal(AWAIT(quern_rename, pool, "temporary", "file"), 0);
        restart();
        bool is_old = count_of("file", 'a') == FILE_BYTES;
        assert_true(is_old || (count_of("file", 'b') == FILE_BYTES && !exists("temporary")));
        undone += is_old;
        end(state);
    }
    assert_in_range(undone, 1, 29);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SIM_TEST(paths_behave_as_on_a_real_disk),
        SIM_TEST(a_disk_fills_up_and_fails),
        SIM_TEST(power_loss_frees_locks_and_cuts_off_the_old_runtime),
        SIM_TEST(what_was_not_synced_is_kept_lost_or_torn),
        SIM_TEST(a_rename_survives_whole_or_not_at_all),
    };
    return cmocka_run_group_tests_name("sim_disk", tests, NULL, NULL);
}
