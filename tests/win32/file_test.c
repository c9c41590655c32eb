/* Paths, sharing and errors, which must come out as on Unix. */
#include "harness.h"

#include <stdio.h>

#define EVERY_FLAG (QUERN_OPEN_READ | QUERN_OPEN_WRITE | QUERN_OPEN_CREATE | QUERN_OPEN_TRUNCATE)

static int open_status(const char *path, unsigned flags) {
    struct probe *open = new_probe();
    assert_ok(quern_file_open(&open->op, pool(), path, flags, probe_done));
    return probe_wait(open);
}

static void write_pattern(quern_handle *file, size_t size, uint64_t offset) {
    struct probe *write = new_probe();
    assert_ok(quern_file_write(&write->op, file, pattern_at(offset), size, offset, probe_done));
    assert_transfers(write, size);
}

static wchar_t *widen(const char *prefix, const char *path) {
    char text[1024];
    wchar_t *wide = NEW_ARRAY(wchar_t, sizeof text);
    snprintf(text, sizeof text, "%s%s", prefix, path);
    for (char *slash; (slash = strchr(text, '/'));)
        *slash = '\\';
    assert_int_not_equal(MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, sizeof text), 0);
    return wide;
}

TEST(a_path_longer_than_max_path_opens_with_and_without_its_prefix) {
    char name[251] = "", prefixed[1024];
    const char *path = temporary_path(memset(name, 'n', sizeof name - 1));
    assert_true(strlen(path) > MAX_PATH);
    quern_handle *file = open_file(pool(), path, EVERY_FLAG);
    write_pattern(file, 10, 0);
    wchar_t *wide = widen("\\\\?\\", path);
    WideCharToMultiByte(CP_UTF8, 0, wide, -1, prefixed, sizeof prefixed, NULL, NULL);
    file = open_file(pool(), prefixed, QUERN_OPEN_READ);
    assert_transfers(start_read(new_probe(), file, 20, 0), 10);
    assert_true(DeleteFileW(wide));
}

TEST(a_path_that_is_empty_or_not_utf8_is_refused) {
    assert_status(open_status("", QUERN_OPEN_READ), QUERN_ENOENT);
    assert_status(open_status(temporary_path("caf\xe9"), EVERY_FLAG), QUERN_EINVAL);
    assert_status(open_status(temporary_path("missing/file"), EVERY_FLAG), QUERN_ENOENT);
}

TEST(an_open_file_can_be_renamed_and_removed) {
    const char *path = temporary_path("before"), *renamed = temporary_path("after");
    quern_handle *file = open_file(pool(), path, EVERY_FLAG);
    write_pattern(file, 10, 0);
    assert_true(MoveFileW(widen("", path), widen("", renamed)));
    assert_true(DeleteFileW(widen("", renamed)));
    assert_transfers(start_read(new_probe(), file, 20, 0), 10);
}

TEST(a_hidden_file_can_be_truncated) {
    const char *path = temporary_path("hidden");
    write_pattern(open_file(pool(), path, EVERY_FLAG), 10, 0);
    assert_true(SetFileAttributesW(widen("", path), FILE_ATTRIBUTE_HIDDEN));
    assert_transfers(start_read(new_probe(), open_file(pool(), path, EVERY_FLAG), 20, 0), 0);
}

TEST(a_file_that_another_program_keeps_to_itself_is_busy) {
    const char *path = temporary_path("locked");
    HANDLE other = CreateFileW(widen("", path), GENERIC_WRITE, 0, NULL, CREATE_NEW, 0, NULL);
    int status = open_status(path, QUERN_OPEN_READ);
    assert_true(CloseHandle(other));
    assert_status(status, QUERN_EBUSY);
}

TEST(an_offset_keeps_its_upper_half) {
    quern_handle *file = pattern_file(pool(), 10);
    assert_transfers(start_read(new_probe(), file, 10, UINT64_C(1) << 32), 0);
}
