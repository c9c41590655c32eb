/* Listing a directory. As on NTFS, the names come in order, without regard to letter case. */
#include "compat/handle.h"
#include "compat/io/file.h"
#include "compat/system/calendar.h"
#include "compat/system/path_text.h"

#include <dirent.h>

struct search {
    struct object object;
    char *path; /* The folder with its slash, and then the pattern. */
    size_t folder_length;
    struct dirent **entries;
    int count;
    atomic_int next;
};

static bool describe(char *path, WIN32_FILE_ATTRIBUTE_DATA *data) {
    uv_fs_t request;
    int status = uv_fs_stat(NULL, &request, path, NULL);
    if (status < 0) { /* A link may lead nowhere. */
        uv_fs_req_cleanup(&request);
        status = uv_fs_lstat(NULL, &request, path, NULL);
    }
    const uv_stat_t *facts = &request.statbuf;
    if (status == 0) {
        uint64_t size = S_ISDIR(facts->st_mode) ? 0 : facts->st_size;
        uv_timespec_t born = facts->st_birthtim.tv_sec != 0 ? facts->st_birthtim : facts->st_mtim;
        *data = (WIN32_FILE_ATTRIBUTE_DATA){
            S_ISDIR(facts->st_mode)    ? FILE_ATTRIBUTE_DIRECTORY
            : S_ISLNK(facts->st_mode)  ? FILE_ATTRIBUTE_REPARSE_POINT
            : facts->st_mode & S_IWUSR ? FILE_ATTRIBUTE_NORMAL
                                       : FILE_ATTRIBUTE_READONLY,
            compat_unix_time(born.tv_sec, born.tv_nsec),
            compat_unix_time(facts->st_atim.tv_sec, facts->st_atim.tv_nsec),
            compat_unix_time(facts->st_mtim.tv_sec, facts->st_mtim.tv_nsec),
            (DWORD)(size >> 32),
            (DWORD)size};
    }
    uv_fs_req_cleanup(&request);
    return status == 0 || compat_path_fail(path, -status);
}

BOOL GetFileAttributesExA(LPCSTR given, GET_FILEEX_INFO_LEVELS level, LPVOID data) {
    if (level != GetFileExInfoStandard || !data)
        return compat_fail(ERROR_INVALID_PARAMETER);
    char *path = compat_path(given);
    BOOL done = path && describe(path, data);
    free(path);
    return done;
}

DWORD GetFileAttributesA(LPCSTR path) {
    WIN32_FILE_ATTRIBUTE_DATA data = {.dwFileAttributes = INVALID_FILE_ATTRIBUTES};
    GetFileAttributesExA(path, GetFileExInfoStandard, &data);
    return data.dwFileAttributes;
}

BOOL GetFileAttributesExW(LPCWSTR path, GET_FILEEX_INFO_LEVELS level, LPVOID data) {
    WITH_NARROW(BOOL, path, FALSE, GetFileAttributesExA(narrow, level, data));
}

static void destroy(struct object *object) {
    struct search *search = (struct search *)object;
    for (int i = 0; i < search->count; i++)
        free(search->entries[i]);
    free(search->entries);
    free(search->path);
}

static int rank_of(const char *name) {
    return strcmp(name, ".") == 0 ? 0 : strcmp(name, "..") == 0 ? 1 : 2;
}

static int compare(const struct dirent **first, const struct dirent **second) {
    const char *a = (*first)->d_name, *b = (*second)->d_name;
    return rank_of(a) != rank_of(b) ? rank_of(a) - rank_of(b) : strcasecmp(a, b);
}

static bool list(struct search *search) {
    const char *slash = strrchr(search->path, '/');
    search->folder_length = slash ? (size_t)(slash + 1 - search->path) : 0;
    char *folder = slash ? strndup(search->path, search->folder_length) : strdup(".");
    search->count = folder ? scandir(folder, &search->entries, NULL, compare) : -1;
    if (search->count < 0)
        compat_win32_result(compat_from_errno(errno == ENOENT ? ENOTDIR : errno));
    free(folder);
    return search->count >= 0;
}

/* It passes over a file that has gone since the search began. */
static bool find_next(struct search *search, LPWIN32_FIND_DATAA found, DWORD error_at_end) {
    const char *pattern = search->path + search->folder_length;
    for (int i; (i = atomic_fetch_add(&search->next, 1)) < search->count;) {
        const char *name = search->entries[i]->d_name;
        char path[PATH_MAX];
        WIN32_FILE_ATTRIBUTE_DATA data;
        if (!compat_name_matches(name, pattern, strlen(pattern)))
            continue;
        if (snprintf(path, sizeof path, "%.*s%s", (int)search->folder_length, search->path, name) >=
                (int)sizeof path ||
            strlen(name) >= MAX_PATH)
            return compat_fail(ERROR_FILENAME_EXCED_RANGE);
        if (describe(path, &data)) {
            memcpy(memset(found, 0, sizeof *found), &data, sizeof data);
            memcpy(found->cFileName, name, strlen(name) + 1);
            return true;
        }
        if (GetLastError() != ERROR_FILE_NOT_FOUND && GetLastError() != ERROR_PATH_NOT_FOUND)
            return false;
    }
    return compat_fail(error_at_end);
}

HANDLE FindFirstFileA(LPCSTR pattern, LPWIN32_FIND_DATAA found) {
    static const struct object_type type = {.kind = KIND_SEARCH, .destroy = destroy};
    struct search *search = compat_object_create(&type, sizeof *search);
    if (!search || !(search->path = compat_path(pattern)) || !list(search) ||
        !find_next(search, found, ERROR_FILE_NOT_FOUND)) {
        compat_release(search);
        return INVALID_HANDLE_VALUE;
    }
    HANDLE handle = compat_handle_open(search);
    return handle ? handle : INVALID_HANDLE_VALUE;
}

BOOL FindNextFileA(HANDLE handle, LPWIN32_FIND_DATAA found) {
    struct search *search = compat_handle_get(handle, KIND_SEARCH);
    BOOL done =
        search ? find_next(search, found, ERROR_NO_MORE_FILES) : compat_fail(ERROR_INVALID_HANDLE);
    compat_release(search);
    return done;
}

BOOL FindClose(HANDLE search) {
    return compat_handle_close(search, KIND_SEARCH) || compat_fail(ERROR_INVALID_HANDLE);
}

static void widen(const WIN32_FIND_DATAA *narrow, LPWIN32_FIND_DATAW found) {
    memcpy(memset(found, 0, sizeof *found), narrow, offsetof(WIN32_FIND_DATAA, cFileName));
    compat_copy_wide(narrow->cFileName, found->cFileName, MAX_PATH);
}

HANDLE FindFirstFileW(LPCWSTR pattern, LPWIN32_FIND_DATAW found) {
    WIN32_FIND_DATAA data;
    char *narrow;
    HANDLE search =
        compat_narrow(pattern, &narrow) ? FindFirstFileA(narrow, &data) : INVALID_HANDLE_VALUE;
    free(narrow);
    if (search != INVALID_HANDLE_VALUE)
        widen(&data, found);
    return search;
}

BOOL FindNextFileW(HANDLE search, LPWIN32_FIND_DATAW found) {
    WIN32_FIND_DATAA data;
    BOOL done = FindNextFileA(search, &data);
    if (done)
        widen(&data, found);
    return done;
}
