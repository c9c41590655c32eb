/* Paths as text, directories, and copying and moving files. */
#include "harness.h"

#include <shlwapi.h>

static const char *inside(const char *folder, const char *name) {
    char *path = scratch(MAX_PATH);
    assert_non_null(PathCombineA(path, folder, name));
    return path;
}

static const char *new_folder(void) {
    const char *folder = new_path();
    assert_succeeds(CreateDirectoryA(folder, NULL));
    return folder;
}

TEST(a_path_comes_apart_and_goes_together) {
    char path[MAX_PATH] = "C:\\logs.d\\a.tar.gz";
    assert_string_equal(PathFindFileNameA(path), "a.tar.gz");
    assert_string_equal(PathFindExtensionA(path), ".gz");
    assert_string_equal(PathFindExtensionA("logs.d\\a"), "");
    assert_true(PathRemoveFileSpecA(path) && PathAppendA(path, "\\..\\etc\\.\\b.ini"));
    assert_string_equal(path, "C:\\etc\\b.ini");
    assert_true(PathRemoveFileSpecA(path) && PathRemoveFileSpecA(path));
    assert_false(PathRemoveFileSpecA(path));
    assert_string_equal(path, "C:\\");
    assert_true(PathIsRelativeA("a\\b") && !PathIsRelativeA("\\a"));
    char *long_name = memset(scratch(MAX_PATH), 'n', MAX_PATH - 2);
    assert_null(PathCombineA(path, "folder", long_name));

    WCHAR wide[MAX_PATH] = u"\u00e9t\u00e9\\\U0001F600\\n\u00e9.txt";
    assert_ptr_equal(PathFindFileNameW(wide), wide + 7);
    PathRemoveExtensionW(wide);
    PathStripPathW(wide);
    assert_ptr_equal(PathAddBackslashW(wide), wide + 3);
    assert_memory_equal(wide, u"n\u00e9\\", 4 * sizeof *wide);
}

TEST(a_pattern_matches_in_any_letter_case) {
    assert_true(PathMatchSpecA("Server.LOG", "*.txt; s*r.l?g"));
    assert_true(PathMatchSpecA("README", "*.*"));
    assert_false(PathMatchSpecA("server.log.1", "*.log"));
    assert_string_equal(StrStrIA("Content-Length: 5", "LENGTH"), "Length: 5");
}

TEST(a_directory_is_listed_in_order_and_removed_once_it_is_empty) {
    const char *folder = new_folder(), *names[] = {"a.log", "B.LOG", "c.txt"};
    assert_fails(CreateDirectoryA(folder, NULL), ERROR_ALREADY_EXISTS);
    assert_fails(CreateDirectoryA(inside(folder, "no\\such"), NULL), ERROR_PATH_NOT_FOUND);
    assert_true(PathIsDirectoryA(folder));
    for (size_t i = ARRAYSIZE(names); i-- > 0;)
        assert_succeeds(MoveFileA(file_with("12345", (DWORD)i + 1), inside(folder, names[i])));

    WIN32_FIND_DATAA found;
    HANDLE search = FindFirstFileA(inside(folder, "*.log"), &found);
    assert_string_equal(found.cFileName, "a.log");
    assert_succeeds(FindNextFileA(search, &found));
    assert_string_equal(found.cFileName, "B.LOG");
    assert_int_equal(found.nFileSizeLow, 2);
    assert_fails(FindNextFileA(search, &found), ERROR_NO_MORE_FILES);
    assert_succeeds(FindClose(search));
    assert_succeeds(FindClose(FindFirstFileA(inside(folder, "*.*"), &found)));
    assert_string_equal(found.cFileName, ".");
    assert_true(found.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY);
    assert_fails(FindFirstFileA(inside(folder, "*.ini"), &found) != INVALID_HANDLE_VALUE,
                 ERROR_FILE_NOT_FOUND);
    assert_fails(FindFirstFileA(inside(folder, "no\\*"), &found) != INVALID_HANDLE_VALUE,
                 ERROR_PATH_NOT_FOUND);

    assert_fails(RemoveDirectoryA(folder), ERROR_DIR_NOT_EMPTY);
    for (size_t i = 0; i < ARRAYSIZE(names); i++)
        assert_succeeds(DeleteFileA(inside(folder, names[i])));
    assert_succeeds(RemoveDirectoryA(folder));
    assert_false(PathFileExistsA(folder));
}

TEST(a_full_path_starts_from_the_current_directory) {
    char folder[MAX_PATH], full[MAX_PATH], *name = NULL;
    DWORD length = GetCurrentDirectoryA(sizeof folder, folder);
    assert_int_equal(GetCurrentDirectoryA(length, full), length + 1);
    assert_int_not_equal(GetFullPathNameA("no/../a.ini", sizeof full, full, &name), 0);
    assert_string_equal(full, inside(folder, "a.ini"));
    assert_string_equal(name, "a.ini");
    assert_succeeds(SetCurrentDirectoryA(folder));
    assert_fails(SetCurrentDirectoryA(file_with("", 0)), ERROR_DIRECTORY);
}

static DWORD size_of(const char *path) {
    WIN32_FILE_ATTRIBUTE_DATA data;
    assert_succeeds(GetFileAttributesExA(path, GetFileExInfoStandard, &data));
    return data.nFileSizeLow;
}

TEST(copying_and_moving_overwrite_only_when_asked) {
    const char *source = file_with(pattern(MIB + 1), MIB + 1), *target = file_with("old", 3);
    assert_fails(CopyFileA(source, target, TRUE), ERROR_FILE_EXISTS);
    assert_fails(MoveFileA(source, target), ERROR_ALREADY_EXISTS);
    assert_fails(CopyFileA(source, source, FALSE), ERROR_SHARING_VIOLATION);
    assert_int_equal(size_of(target), 3);
    assert_succeeds(CopyFileA(source, target, FALSE));
    HANDLE copy = open_file(target, GENERIC_READ, FILE_SHARE_READ, OPEN_EXISTING, 0);
    char *data = scratch(MIB + 1);
    assert_succeeds(ReadFile(copy, data, MIB + 1, NEW(DWORD), NULL));
    assert_memory_equal(data, pattern(MIB + 1), MIB + 1);
    assert_fails(MoveFileA(target, new_path()), ERROR_SHARING_VIOLATION);
    close_handle(copy);
    assert_succeeds(MoveFileExA(file_with("x", 1), target, MOVEFILE_REPLACE_EXISTING));
    assert_int_equal(size_of(target), 1);
}
