#include "compat/crt/wide.h"
#include "compat/system/ini.h"

enum {
    LARGEST_FILE = 64 << 20
};

static const char narrow_mark[] = "\xEF\xBB\xBF";
static const WCHAR wide_mark = 0xFEFF;

static bool decode(struct ini *ini) {
    if (ini->size >= sizeof wide_mark && memcmp(ini->text, &wide_mark, sizeof wide_mark) == 0) {
        const WCHAR *wide = (const WCHAR *)(void *)ini->text;
        size_t count = ini->size / sizeof *wide;
        char *narrow = malloc(3 * count);
        if (!narrow)
            return compat_fail(ERROR_NOT_ENOUGH_MEMORY);
        size_t size = compat_utf16_to_utf8(wide, count, narrow, 3 * count).written;
        free(ini->text);
        *ini = (struct ini){.text = narrow, .size = size, .is_wide = true};
    }
    size_t length = sizeof narrow_mark - 1;
    ini->mark_size =
        ini->size >= length && memcmp(ini->text, narrow_mark, length) == 0 ? length : 0;
    return true;
}

bool compat_ini_load(const char *path, struct ini *ini) {
    *ini = (struct ini){0};
    if (!path) /* It stands for win.ini. */
        return compat_fail(ERROR_FILE_NOT_FOUND);
    HANDLE file =
        CreateFileA(path, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                    NULL, OPEN_EXISTING, 0, NULL);
    if (file == INVALID_HANDLE_VALUE)
        return false;
    LARGE_INTEGER size;
    DWORD count = 0;
    bool loaded =
        GetFileSizeEx(file, &size) &&
        (size.QuadPart <= LARGEST_FILE || compat_fail(ERROR_FILE_TOO_LARGE)) &&
        ((ini->text = malloc(size.LowPart + 1)) || compat_fail(ERROR_NOT_ENOUGH_MEMORY)) &&
        ReadFile(file, ini->text, size.LowPart, &count, NULL);
    CloseHandle(file);
    ini->size = count;
    if (loaded && ini->text && decode(ini))
        return true;
    free(ini->text);
    *ini = (struct ini){0};
    return false;
}

/* In place, as on Windows, so that the file keeps its owner and links. What is new at its end is
 * written first: a full disk then leaves the old contents whole. */
static bool overwrite(const char *path, const char *data, DWORD size) {
    HANDLE file = CreateFileA(path, GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE, NULL,
                              OPEN_ALWAYS, 0, NULL);
    if (file == INVALID_HANDLE_VALUE)
        return false;
    DWORD before = GetFileSize(file, NULL), kept = min(before, size), count;
    bool done = WriteFile(file, data + kept, size - kept, &count, &(OVERLAPPED){.Offset = kept}) &&
                WriteFile(file, data, kept, &count, &(OVERLAPPED){0});
    DWORD error = GetLastError();
    SetFilePointer(file, (LONG)(done ? size : before), NULL, FILE_BEGIN);
    done = done ? SetEndOfFile(file) : (SetEndOfFile(file), compat_fail(error));
    CloseHandle(file);
    return done;
}

bool compat_ini_store(const char *path, const struct ini *ini) {
    size_t count = ini->is_wide ? compat_utf8_to_utf16(ini->text, ini->size, NULL, 0).needed : 0;
    if (max(ini->size, count * sizeof(WCHAR)) > LARGEST_FILE)
        return compat_fail(ERROR_FILE_TOO_LARGE);
    if (!ini->is_wide)
        return overwrite(path, ini->text, (DWORD)ini->size);
    WCHAR *wide = malloc((count + 1) * sizeof *wide);
    if (!wide)
        return compat_fail(ERROR_NOT_ENOUGH_MEMORY);
    compat_utf8_to_utf16(ini->text, ini->size, wide, count);
    bool done = overwrite(path, (const char *)wide, (DWORD)(count * sizeof *wide));
    free(wide);
    return done;
}
