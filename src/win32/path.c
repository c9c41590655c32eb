#include "win32/path.h"

#include "base/memory.h"
#include "win32/status.h"

enum {
    PREFIX_ROOM = 16,
    /* A directory must leave room for a name of the form 8.3. */
    LONGEST_PLAIN_PATH = MAX_PATH - 12 - 1,
    LONGEST_PIPE_PATH = 256
};

static int widen(const quern_allocator *allocator, const char *path, wchar_t **wide) {
    int length = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, NULL, 0);
    if (length == 0)
        return last_status();
    *wide = memory_allocate(allocator, (size_t)length * sizeof **wide);
    if (!*wide)
        return QUERN_ENOMEM;
    MultiByteToWideChar(CP_UTF8, 0, path, -1, *wide, length);
    return 0;
}

/* Leaves room for a prefix, and for a suffix of two characters. */
static int make_full(const quern_allocator *allocator, const char *path, wchar_t **full) {
    wchar_t *given = NULL;
    *full = NULL;
    int status = *path ? widen(allocator, path, &given) : QUERN_ENOENT;
    DWORD room = status < 0 ? 0 : GetFullPathNameW(given, 0, NULL, NULL);
    if (status == 0 && room == 0)
        status = last_status();
    if (status == 0) {
        *full = memory_allocate(allocator, (PREFIX_ROOM + (size_t)room) * sizeof **full);
        status = *full ? 0 : QUERN_ENOMEM;
    }
    if (status == 0) {
        DWORD length = GetFullPathNameW(given, room, *full, NULL);
        status = length != 0 && length < room ? 0 : QUERN_ENAMETOOLONG;
    }
    memory_release(allocator, given);
    return status;
}

static void replace_start(wchar_t *path, size_t dropped, const wchar_t *prefix) {
    size_t length = wcslen(prefix);
    wmemmove(path + length, path + dropped, wcslen(path + dropped) + 1);
    wmemcpy(path, prefix, length);
}

static bool names_device(const wchar_t *full) {
    return wcsncmp(full, L"\\\\.\\", 4) == 0 || wcsncmp(full, L"\\\\?\\", 4) == 0;
}

/* Windows takes a long path only if it begins with `\\?\`, or `\\?\UNC\` for a share. */
int win32_file_path(const quern_allocator *allocator, const char *path, wchar_t **wide) {
    int status = make_full(allocator, path, wide);
    if (status == 0 && wcslen(*wide) > LONGEST_PLAIN_PATH && !names_device(*wide)) {
        bool is_share = **wide == L'\\';
        replace_start(*wide, is_share, is_share ? L"\\\\?\\UNC" : L"\\\\?\\");
    }
    return status;
}

int win32_pipe_path(const quern_allocator *allocator, const char *path, wchar_t **wide) {
    int status = make_full(allocator, path, wide);
    if (status != 0)
        return status;
    if (!names_device(*wide) || _wcsnicmp(*wide + 4, L"pipe\\", 5) != 0)
        replace_start(*wide, 0, L"\\\\.\\pipe\\");
    return wcslen(*wide) > LONGEST_PIPE_PATH ? QUERN_ENAMETOOLONG : 0;
}
