/* Paths as text, and shlwapi.h. */
#include "compat/system/path_text.h"

#include <shlwapi.h>

DWORD compat_hand_over(char *text, char *to, DWORD size) {
    if (!text)
        return 0;
    DWORD length = (DWORD)strlen(text);
    bool fits = to && length < size;
    if (fits)
        memcpy(to, text, length + 1);
    free(text);
    return length + !fits;
}

DWORD compat_hand_over_wide(char *text, WCHAR *to, DWORD size) {
    DWORD result = text ? compat_give_wide(text, to, to ? size : 0) : 0;
    free(text);
    return result;
}

/* Its length: of `C:\`, `C:`, `\\` or `\`. */
static size_t root_of(const char *path) {
    if (isalpha((unsigned char)path[0]) && path[1] == ':')
        return compat_is_slash(path[2]) ? 3 : 2;
    return !compat_is_slash(path[0]) ? 0 : path[0] == '\\' && path[1] == '\\' ? 2 : 1;
}

static void simplify(char *path) {
    char *root = path + root_of(path), *end = root;
    for (char *slash = path; (slash = strchr(slash, '/'));)
        *slash = '\\';
    char *floor = root; /* Past any `..` with which a relative path begins. */
    bool is_folder = *root && root[strlen(root) - 1] == '\\';
    for (char *part = root, *next; *part; part = next) {
        size_t length = strcspn(part, "\\");
        bool is_up = length == 2 && part[0] == '.' && part[1] == '.';
        next = part + length + (part[length] != '\0');
        if (is_up && (end > floor || root != path)) {
            while (end > floor && *--end != '\\') {
            }
        } else if (length > 1 || (length == 1 && *part != '.')) {
            if (end > root)
                *end++ = '\\';
            end = (char *)memmove(end, part, length) + length;
            floor = is_up ? end : floor;
        }
    }
    if (is_folder && end > root)
        *end++ = '\\';
    *end = '\0';
}

char *compat_path_join(const char *folder, const char *name) {
    size_t length = root_of(name) == 0 ? strlen(folder) : 0, size = length + strlen(name) + 2;
    char *path = malloc(size);
    if (!path)
        return compat_fail_null(ERROR_NOT_ENOUGH_MEMORY);
    bool divides = length != 0 && *name && !compat_is_slash(folder[length - 1]);
    snprintf(path, size, "%s%s%s", length != 0 ? folder : "", divides ? "\\" : "", name);
    simplify(path);
    return path;
}

static const char *next_character(const char *text) {
    while ((*++text & 0xC0) == 0x80) {
    }
    return text;
}

bool compat_name_matches(const char *name, const char *pattern, size_t length) {
    const char *end = pattern + length, *after_star = NULL, *retry = NULL;
    while (*name) {
        if (pattern < end && *pattern == '*') {
            after_star = ++pattern;
            retry = name;
        } else if (pattern < end && (*pattern == '?' || strncasecmp(pattern, name, 1) == 0)) {
            name = *pattern++ == '?' ? next_character(name) : name + 1;
        } else if (after_star) {
            pattern = after_star;
            name = retry = next_character(retry);
        } else {
            return false;
        }
    }
    while (pattern < end && *pattern == '*')
        pattern++;
    /* A name with no extension fits `.*`. */
    return pattern == end || (end - pattern == 2 && pattern[0] == '.' && pattern[1] == '*');
}

BOOL PathMatchSpecA(LPCSTR name, LPCSTR patterns) {
    for (size_t length; name && patterns && *patterns; patterns += length) {
        patterns += strspn(patterns, "; ");
        length = strcspn(patterns, ";");
        if (compat_name_matches(name, patterns, length))
            return TRUE;
    }
    return FALSE;
}

BOOL PathFileExistsA(LPCSTR path) {
    return GetFileAttributesA(path) != INVALID_FILE_ATTRIBUTES;
}

BOOL PathIsDirectoryA(LPCSTR path) {
    DWORD attributes = GetFileAttributesA(path);
    return attributes == INVALID_FILE_ATTRIBUTES ? FALSE
                                                 : (BOOL)(attributes & FILE_ATTRIBUTE_DIRECTORY);
}

BOOL PathIsRelativeA(LPCSTR path) {
    return !path || root_of(path) == 0;
}

LPSTR PathFindFileNameA(LPCSTR path) {
    for (const char *at = path; at && *at; at++)
        if ((compat_is_slash(*at) || *at == ':') && at[1] && !compat_is_slash(at[1]))
            path = at + 1;
    return (LPSTR)path;
}

LPSTR PathFindExtensionA(LPCSTR path) {
    const char *dot = NULL;
    for (; path && *path; path++)
        dot = *path == '.' ? path : compat_is_slash(*path) || *path == ' ' ? NULL : dot;
    return (LPSTR)(dot ? dot : path);
}

LPSTR StrStrIA(LPCSTR text, LPCSTR part) {
    for (size_t length = part ? strlen(part) : 0; length != 0 && text && *text; text++)
        if (strncasecmp(text, part, length) == 0)
            return (LPSTR)text;
    return NULL;
}

/* Where the path of the folder ends. */
static LPSTR end_of_folderA(LPCSTR path) {
    const char *end = path ? path + root_of(path) : NULL;
    for (const char *at = end; at && *at; at++)
        if (compat_is_slash(*at))
            end = at;
    return (LPSTR)end;
}

/* The place in `wide` that `place` is in its narrow form. */
static LPWSTR place_in(LPCWSTR wide, const char *narrow, const char *place) {
    return place ? (LPWSTR)wide +
                       compat_utf8_to_utf16(narrow, (size_t)(place - narrow), NULL, 0).needed
                 : NULL;
}

static LPWSTR find_wide(LPCWSTR path, LPSTR (*find)(LPCSTR)) {
    WITH_NARROW(LPWSTR, path, NULL, place_in(path, narrow, find(narrow)));
}

LPWSTR PathFindFileNameW(LPCWSTR path) {
    return find_wide(path, PathFindFileNameA);
}

LPWSTR PathFindExtensionW(LPCWSTR path) {
    return find_wide(path, PathFindExtensionA);
}

LPWSTR StrStrIW(LPCWSTR text, LPCWSTR part) {
    WITH_TWO_NARROW(LPWSTR, text, part, NULL, place_in(text, first, StrStrIA(first, second)));
}

static LPWSTR end_of_folderW(LPCWSTR path) {
    return find_wide(path, end_of_folderA);
}

static char *combined(const char *folder, const char *name) {
    return folder || name ? compat_path_join(folder ? folder : "", name ? name : "") : NULL;
}

static DWORD combineA(LPSTR path, LPCSTR folder, LPCSTR name) {
    return compat_hand_over(combined(folder, name), path, MAX_PATH);
}

static DWORD combineW(LPWSTR path, LPCWSTR folder, LPCWSTR name) {
    WITH_TWO_NARROW(DWORD, folder, name, 0,
                    compat_hand_over_wide(combined(first, second), path, MAX_PATH));
}

/* The calls that change a path where it is. */
#define DEFINE_EDITS(form, text, constant)                                                         \
    BOOL PathRemoveFileSpec##form(text path) {                                                     \
        text end = end_of_folder##form(path);                                                      \
        if (!end || !*end)                                                                         \
            return FALSE;                                                                          \
        *end = 0;                                                                                  \
        return TRUE;                                                                               \
    }                                                                                              \
    void PathRemoveExtension##form(text path) {                                                    \
        text dot = PathFindExtension##form(path);                                                  \
        if (dot)                                                                                   \
            *dot = 0;                                                                              \
    }                                                                                              \
    void PathStripPath##form(text path) {                                                          \
        text name = PathFindFileName##form(path);                                                  \
        if (name)                                                                                  \
            memmove(path, name, ((size_t)lstrlen##form(name) + 1) * sizeof *name);                 \
    }                                                                                              \
    text PathAddBackslash##form(text path) {                                                       \
        int length = lstrlen##form(path);                                                          \
        if (length != 0 && !compat_is_slash(path[length - 1])) {                                   \
            if (length + 1 >= MAX_PATH)                                                            \
                return NULL;                                                                       \
            path[length++] = '\\';                                                                 \
            path[length] = 0;                                                                      \
        }                                                                                          \
        return path ? path + length : NULL;                                                        \
    }                                                                                              \
    text PathCombine##form(text path, constant folder, constant name) {                            \
        DWORD length = path ? combine##form(path, folder, name) : 0;                               \
        if (length != 0 && length < MAX_PATH)                                                      \
            return path;                                                                           \
        if (path)                                                                                  \
            *path = 0;                                                                             \
        return NULL;                                                                               \
    }                                                                                              \
    BOOL PathAppend##form(text path, constant more) {                                              \
        return more && PathCombine##form(path, path, more + compat_is_slash(*more));               \
    }

DEFINE_EDITS(A, LPSTR, LPCSTR)
DEFINE_EDITS(W, LPWSTR, LPCWSTR)

BOOL PathMatchSpecW(LPCWSTR name, LPCWSTR patterns) {
    WITH_TWO_NARROW(BOOL, name, patterns, FALSE, PathMatchSpecA(first, second));
}

BOOL PathFileExistsW(LPCWSTR path) {
    WITH_NARROW(BOOL, path, FALSE, PathFileExistsA(narrow));
}

BOOL PathIsDirectoryW(LPCWSTR path) {
    WITH_NARROW(BOOL, path, FALSE, PathIsDirectoryA(narrow));
}

BOOL PathIsRelativeW(LPCWSTR path) {
    WITH_NARROW(BOOL, path, FALSE, PathIsRelativeA(narrow));
}
